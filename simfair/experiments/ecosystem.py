"""The long run: the live comparison while providers and users react, at several thresholds for leaving."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simfair import dynamics
from simfair.arrays import Floats
from simfair.data.reading.columns import Column, read_columns
from simfair.experiments import live as comparison
from simfair.experiments import trials
from simfair.experiments.arms import Arm, Tables, arms
from simfair.experiments.live import Live
from simfair.live.platform import Platform
from simfair.live.traffic import DAY
from simfair.metrics.payoff import payoff
from simfair.results.result import Result
from simfair.settings.ecosystem import Schema
from simfair.storage import fingerprint
from simfair.strategies.guarantee import Guarantee

KEEP = "guarantee minimums"
THRESHOLDS = {"group": Column("group", "id"), "below": Column("leave_below", "number", also=("threshold",))}


@dataclass(frozen=True, eq=False)
class Inputs(trials.Inputs):
    thresholds: dict[str, float]  # the user's table


def read(settings: Schema) -> Inputs:
    inputs, own = trials.read(settings), {}  # type: ignore[arg-type]
    if path := settings.providers.thresholds:
        table = read_columns(path, THRESHOLDS, what="providers.thresholds")
        groups, known = table.frame["group"].astype(str), inputs.dataset.catalogue.group_names.astype(str)
        unknown = (
            f"is not a group of the data, whose groups begin {known[:3].tolist()}. "
            "If it was merged into another, set data.min_group_items=0."
        )
        faults = [(table.frame["below"] < 0), groups.duplicated(), ~groups.isin(known)]
        if len(found := np.argwhere(faults)):
            fault, row = found[0]
            problem = ("has a threshold below 0.", "is listed twice. Keep one row.", unknown)[fault]
            raise table.error("group" if fault else "below", row, f"{groups.iloc[row]!r} {problem}")
        own = dict(zip(groups, table.frame["below"].tolist(), strict=True))
    return Inputs(inputs.dataset, fingerprint(inputs.fingerprint, sorted(own.items())), own)


def run(settings: Schema, inputs: Inputs) -> Result:
    result = comparison.run(
        settings,
        inputs,
        _arms(settings),
        lambda live: Ecosystem(live, settings, inputs.thresholds),
        ["sweep"],
    )
    facts = settings.model_dump(include={"days", "floors", "providers", "audience"})
    tables = {**result.tables, "payoff": payoff(result.tables["sweep"])}
    return replace(result, tables=tables, facts={**result.facts, **facts})


def _arms(settings: Schema) -> list[Arm]:
    period = max(round(settings.requests * min(settings.providers.period_days / settings.days, 1)), 1)
    own = {f"guarantee floor={floor:g}": Guarantee(floor, horizon=period) for floor in settings.floors}
    if settings.keep and settings.providers.can_leave:
        own[KEEP] = Guarantee(0)
    given = arms(settings.compared, settings)
    return given + [
        arm._replace(label=label)
        for label, strategy in own.items()
        for arm in arms([strategy], settings)
        if label not in [other.label for other in given]
    ]


class Ecosystem:
    """The `Simulator` that adds the dynamics to each platform of a live one, and runs an arm at every threshold."""

    def __init__(self, live: Live, settings: Schema, thresholds: dict[str, float]) -> None:
        self.live, self.settings, self.seed, self.together = live, settings, live.seed, live.together
        names = live.world.catalogue.group_names
        self.below = pd.Series([thresholds.get(str(n), settings.providers.leave_below) for n in names], names)

    def run(self, arm: Arm, wanted: Collection[str]) -> Tables:
        """Where nobody left, nobody would at a lower threshold, and that run would be the same again."""
        sweep, settled = [], False
        for multiple in self.settings.providers.multiples:
            recorded = multiple == 1 and "exposures" in wanted
            if recorded or not settled:
                tables = self._tables(*self.platform(arm, multiple), recorded)
                settled = arm.label != KEEP and tables["groups"]["left_day"].isna().all()
            sweep.append(tables["snapshots"][["day", "clicks", "providers_active"]].assign(multiple=multiple))
            if multiple == 1:
                own = tables
        return own | {"sweep": pd.concat(sweep, ignore_index=True)}

    def platform(self, arm: Arm, multiple: float = 1) -> tuple[Platform, dynamics.Providers | None]:
        """A dynamic that is off adds nothing to the platform."""
        given, audience = self.settings.providers, self.settings.audience
        platform = self.live.platform(arm, click_model=self._click_model())
        if audience.quitting:
            dynamics.let_quit(platform, audience.quitting)
        if not (given.can_leave or given.uploads or given.arrivals):
            return platform, None
        providers = dynamics.Providers(platform, given.period_days, given.reward)
        dynamics.let_leave(providers, multiple * self.below)
        if given.uploads:
            dynamics.let_upload(providers, given.uploads)
        if given.arrivals:
            dynamics.let_arrive(providers, given.arrivals)
        if arm.label == KEEP:
            dynamics.keep(providers, multiple * self.below)
        return platform, providers

    def _click_model(self) -> Any:
        model, audience = self.settings.new_click_model(), self.settings.audience
        for mood, strength in (dynamics.Boredom, audience.boredom), (dynamics.Drift, audience.drift):
            if strength:
                model = mood(strength, model if callable(model) else None)
        return model

    def _tables(self, platform: Platform, providers: dynamics.Providers | None, recorded: bool) -> Tables:
        tables = dict(platform.run(recorded).tables)
        days, record = tables["snapshots"]["day"].to_numpy(), platform.record
        made = np.searchsorted(record.traffic.time, DAY * np.append(0, days))
        requests, served = np.diff(made), np.diff(record.slates.before[made])
        columns: dict[str, Floats] = {
            "providers_active": np.array(
                [providers.active(24 * d).mean() if providers else 1.0 for d in days]
            ),
            "users_active": np.divide(served, requests, out=np.full(len(days), np.nan), where=requests > 0),
        }
        left = np.where(providers.left < np.inf, providers.left / 24, np.nan) if providers else np.nan
        return tables | {
            "snapshots": tables["snapshots"].assign(**columns),
            "summary": tables["summary"].assign(**{name: values[-1] for name, values in columns.items()}),
            "groups": tables["groups"].assign(left_day=left),
        }
