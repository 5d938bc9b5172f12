"""From a team's own log to a decision: who is under-exposed, what a floor costs, and the re-ranker that holds it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simfair.data.load import load
from simfair.data.log import Dataset
from simfair.experiments.audit import Audit, Inputs
from simfair.metrics.intervals import LEVEL
from simfair.metrics.shares import UNDER, share
from simfair.progress import progress
from simfair.results.result import RERANKER, Result
from simfair.serving.reranker import Reranker
from simfair.settings.audit import MERITS, options
from simfair.settings.plan import Options, Schema
from simfair.strategies.guarantee import Guarantee
from simfair.twin.backtest import FAILED, PASSED, Backtest, backtest
from simfair.twin.forecast import Forecast, Forecaster
from simfair.twin.model import Twin, obstacle
from simfair.twin.system import slots
from simfair.twin.trials import DAY, ab_test, random_exposures
from simfair.utility.counts import count, rate
from simfair.utility.heavy import cap_users
from simfair.utility.merit import given_merit

if TYPE_CHECKING:
    from simfair.data.reading.sheet import Source

FLOOR, FLOORS = 0.8, (0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
REACH = 1.96  # standard deviations to each side of a forecast
WIDEST = 0.3  # an interval wider than this is no forecast
UNPROVEN = 1.5  # intervals are so many times as wide if the twin did not pass its backtest
FEW_LOOKS = 30  # a group with fewer was hardly ever shown
LEAST_EFFECT = 0.01  # that an A/B test is sized for
LEAST_HORIZON, HORIZON_PER_GROUP = 10_000, 50
UNTIMED_WEEKS = 4  # that a log without times is taken to cover
DRAWS = 200


def plan(
    log: Source,
    items: Source | pd.Series | None = None,
    random: Source | None = None,
    floor: float | None = None,
    *,
    max_cost: float | None = None,
    merit: str | pd.Series = "utility",
    seed: int = 0,
    **settings: Any,
) -> Result:
    """Forecast what each floor would cost, and choose one. `result.reranker` is ready to rank. Writes nothing.

    `log`, `items` and `random` are DataFrames or files. Give a `floor`, 0.8 by default, or `max_cost`, a share of
    clicks. `merit` is as in `audit`. `settings` are `candidates`, `weeks`, `horizon` and those of `data=table`.
    """
    from simfair.data.table import read_dataset

    own = {name: settings.pop(name) for name in Options.model_fields if name in settings}
    rule = merit if isinstance(merit, str) else "table"
    chosen = options(Options, floor=floor, max_cost=max_cost, merit=rule, seed=seed, **own)
    inputs = _inputs(read_dataset(log, items, random, sample=True, **settings), chosen, merit)
    return replace(run(chosen, inputs), procedure="plan")


def read(settings: Schema) -> Inputs:
    return _inputs(load(settings.data, settings.seed, merge=False, sample=True), settings, settings.merit)


def _inputs(dataset: Dataset, settings: Options, merit: str | pd.Series) -> Inputs:
    return Inputs(
        dataset, merit=None if settings.merit in MERITS else given_merit(merit, dataset.catalogue.group_names)
    )


def run(settings: Options, inputs: Inputs) -> Result:
    dataset, seed = cap_users(inputs.dataset), settings.seed
    with progress("Planning", 4) as advance:
        twin = None if obstacle(dataset) else Twin(dataset, seed, settings.candidates)
        advance()
        lift = twin.preferences.lift if twin else None
        audit = Audit(dataset, options(merit=settings.merit, seed=seed), table=inputs.merit, lift=lift)
        audited = audit.result()
        advance()
        record = backtest(dataset, seed, settings.candidates)
        advance()
        return Plan(settings, audit, audited, twin, record).result()


class Plan:
    """Without a twin, or with one that failed its backtest, there is no forecast; a floor can still be held."""

    def __init__(
        self, settings: Options, audit: Audit, audited: Result, twin: Twin | None, record: Backtest
    ) -> None:
        self.settings, self.audit, self.audited, self.record = settings, audit, audited, record
        self.dataset, self.merit = audit.dataset, audit.merit.share
        self.forecaster = Forecaster(twin, self.merit) if twin and record.facts["verdict"] != FAILED else None
        self.exposure = self.dataset.catalogue.totals(audit.sums.exposure)
        log = self.dataset.log
        span = (log.time[-1] - log.time[0]) / DAY / 7 if self.dataset.timed else 0
        self.weeks_logged = span or UNTIMED_WEEKS

    def forecast(self, floor: float) -> Forecast:
        """With the backtest's errors in its own, and no cost if those are too wide to be of use."""
        if not self.forecaster:
            unknown = np.full(len(self.merit), np.nan)
            return Forecast(floor, np.nan, np.nan, unknown, unknown, np.nan)
        forecast = self.forecaster.at(floor)
        moved = np.abs(forecast.exposure - self.forecaster.today.exposure).sum() / 2
        drift = self.record.drift(floor * self.merit) * min(abs(forecast.cost) / max(moved, 0.01), 1)
        error = np.hypot(forecast.error, drift) * (1 if self.record.facts["verdict"] == PASSED else UNPROVEN)
        return forecast._replace(
            error=error, cost=round(forecast.cost, 5) if 2 * REACH * error <= WIDEST else np.nan
        )

    @cached_property
    def curve(self) -> dict[float, Forecast]:
        """By floor. That of 0 is the platform as it is."""
        clicks = self.dataset.catalogue.totals(self.audit.sums.clicks)
        today = Forecast(0.0, 0.0, 0.0, share(self.exposure), share(clicks), 0.0)
        floors = sorted({*FLOORS, self.settings.floor or FLOOR})
        curve = {0.0: today} | {floor: self.forecast(floor) for floor in floors}
        if (most := self.settings.max_cost) is not None:
            low = round(100 * max(floor for floor in curve if curve[floor].cost <= most))
            high = round(100 * min([floor for floor in curve if 100 * floor > low + 0.5], default=1))
            best = curve[low / 100]
            while high - low > 1 and self.forecaster:
                middle = (low + high) // 2
                if (tried := self.forecast(middle / 100)).cost <= most:
                    low, best = middle, tried
                else:
                    high = middle
            curve[best.floor] = best
        return dict(sorted(curve.items()))

    @cached_property
    def chosen(self) -> Forecast:
        if (most := self.settings.max_cost) is None:
            return self.curve[self.settings.floor or FLOOR]
        return [forecast for forecast in self.curve.values() if forecast.cost <= most][-1]

    def result(self) -> Result:
        dataset, chosen, audit = self.dataset, self.chosen, self.audit.summary
        effect = float(np.fmax(abs(chosen.cost), LEAST_EFFECT))
        tables = {"summary": self._summary(), "audit": audit, "groups": self._groups()}
        tables["backtest"] = self.record.groups
        if chosen.floor and self.forecaster and not np.isnan(chosen.cost):
            weeks = self.forecaster.weeks(chosen.floor, self.settings.weeks, 1 / self.weeks_logged)
            tables["weeks"] = pd.DataFrame(weeks, pd.RangeIndex(1, len(weeks) + 1, name="week")).reset_index()
        if dataset.user_ids is not None:
            tables["ab_test"] = ab_test(dataset, effect)
        attention = slots(dataset)
        weekly = self.exposure.sum() / attention.sum() / self.weeks_logged
        least = max(LEAST_HORIZON, HORIZON_PER_GROUP * len(self.merit))
        horizon = self.settings.horizon or int(max(min(float(f"{weekly:.2g}"), 1e12), least))
        aim = self.settings.floor or FLOOR
        facts = {
            **self.audited.facts,
            "floor": chosen.floor,
            "aim": aim,
            "max_cost": self.settings.max_cost,
            "needed": int(((audit["verdict"] == UNDER) & (audit["ratio"] < aim)).sum()),
            "obstacle": obstacle(dataset),
            "backtest": self.record.facts,
            "effect": effect,
            "horizon": horizon,
            "slate": len(attention),
            "candidates": self.forecaster and self.forecaster.twin.system.candidates,
            **self._lacking(),
        }
        files = {RERANKER: self._reranker(attention, horizon).to_json()} if chosen.floor else {}
        return Result(tables, facts, dataset.notes, dataset.counts, files=files)

    def _summary(self) -> pd.DataFrame:
        rng, owed = np.random.default_rng([self.settings.seed, 14]), self.merit > 0
        exposure = np.array([forecast.exposure[owed] for forecast in self.curve.values()])
        drawn = [(exposure / self.audit.merit.draw(rng)[owed]).min(axis=1) for _ in range(DRAWS)]
        table = pd.DataFrame(self.curve.values())
        worst = (exposure / self.merit[owed]).min(axis=1)
        return table[["floor", "cost"]].assign(
            cost_low=table["cost"] - REACH * table["error"],
            cost_high=table["cost"] + REACH * table["error"],
            worst_ratio=worst,
            worst_ratio_low=np.minimum(np.quantile(drawn, (1 - LEVEL) / 2, axis=0), worst),
            slates_changed=table["changed"],
            chosen=table["floor"] == self.chosen.floor,
        )

    def _groups(self) -> pd.DataFrame:
        """Today beside the chosen floor. Changes are the twin's, so its own errors about today stay out of them."""
        chosen = self.chosen
        today = self.forecaster.today if self.forecaster and chosen.floor else self.curve[0.0]
        columns = {
            "group": self.dataset.catalogue.group_names,
            "merit": self.merit,
            "exposure_before": share(self.exposure),
            "exposure_after": chosen.exposure,
            "ratio_before": rate(share(self.exposure), self.merit),
            "ratio_after": rate(chosen.exposure, self.merit),
            "clicks_before": today.clicks,
            "clicks_after": chosen.clicks + 0 * chosen.cost,
        }
        return pd.DataFrame(columns).sort_values("ratio_before", kind="stable", ignore_index=True)

    def _lacking(self) -> dict[str, int]:
        """The groups to be lifted that were hardly ever shown, and the random exposures that would measure them."""
        catalogue, sums = self.dataset.catalogue, self.audit.sums
        lifted = share(self.exposure) < (self.chosen.floor or FLOOR) * self.merit
        looks = self.exposure + catalogue.totals(count(self.dataset.random, catalogue.n_items)[1])
        size = np.bincount(catalogue.group)
        overall = np.full(catalogue.n_items, (sums.clicks.sum() + 1) / (sums.exposure.sum() + 2))
        ctr = catalogue.totals(self.audit.utility.utility if self.audit.utility else overall) / size
        which = lifted if lifted.any() else slice(None)
        return {
            "lifted": int(lifted.sum()),
            "hardly_shown": int((lifted & (looks < FEW_LOOKS)).sum()),
            "random_needed": random_exposures(ctr[which].clip(1e-6, 0.9), share(size)[which]),
        }

    def _reranker(self, attention: Any, horizon: int) -> Reranker:
        catalogue = self.dataset.catalogue
        return Reranker(
            pd.Series(catalogue.group_names[catalogue.group], catalogue.item_ids),
            Guarantee(self.chosen.floor),
            merit=pd.Series(self.merit, catalogue.group_names),
            slate=len(attention),
            horizon=horizon,
            position_bias=attention,
        )
