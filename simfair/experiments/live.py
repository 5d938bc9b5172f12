"""Compare policies that answer each request, while users react and the recommender retrains."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np

from simfair.data.load import reload
from simfair.data.log import Dataset
from simfair.errors import SimfairError
from simfair.experiments.arms import Arm, Simulator, Tables, arms, over_seeds, run_arms
from simfair.experiments.trials import Inputs, read
from simfair.live.measures import METRICS
from simfair.live.platform import Platform
from simfair.live.world import FittedWorld
from simfair.metrics import intervals
from simfair.metrics.accuracy import auc, calibration, rates
from simfair.progress import progress
from simfair.results.result import Result
from simfair.settings.live import Schema
from simfair.twin.backtest import Backtest, backtest
from simfair.twin.model import obstacle
from simfair.twin.platform import TwinWorld
from simfair.utility.estimators import prepare

__all__ = ["read", "run"]

MOST_ROWS = 30_000_000  # of the table of exposures
AT_ONCE = 20_000_000  # exposures of the runs in progress, which bounds memory however many cores there are


class Live:
    """The `Simulator` of a live comparison: one seed's world, and a new platform in it for each arm."""

    def __init__(self, settings: Schema, dataset: Dataset, seed: int) -> None:
        self.settings, self.dataset, self.seed = settings, dataset, seed
        self.together = 1 if settings.trains_a_network else AT_ONCE // settings.planned  # torch has one seed
        self.is_twin = settings.wants_twin and not (settings.recommender is None and obstacle(dataset))
        self.world: Any = (TwinWorld if self.is_twin else FittedWorld)(dataset, settings.users, seed)
        self._utilities: dict[str, Any] = {"none": "observed", "observed": "observed", "fair": "fair"}
        if (utility := settings.utility).name == "predicted":
            trained = utility.estimator != "audience" and not utility.model
            if trained and dataset.random is None:
                raise SimfairError(
                    f"utility.estimator={utility.estimator} is trained on random exposures, and {dataset.name} has "
                    "none. Give a saved estimator with utility.model=FILE, or use utility.estimator=audience."
                )
            self._utilities["predicted"] = prepare(utility, dataset if trained else None, seed)

    def platform(self, arm: Arm, **changes: Any) -> Platform:
        """Strategies and plug-ins keep state, so each platform has its own."""
        settings = self.settings
        given = {
            "recommender": settings.new_recommender(),
            "click_model": settings.new_click_model(),
            "metrics": settings.own_metrics,
            "utility": self._utilities[arm.source],
            **settings.conditions,
        }
        if self.is_twin:
            given = {key: value for key, value in given.items() if key not in settings.unset} | {
                "recommender": "logged"
            }
        return Platform(self.world, deepcopy(arm.strategy), seed=self.seed, **given | changes)

    def run(self, arm: Arm, wanted: Collection[str]) -> Tables:
        return dict(self.platform(arm).run("exposures" in wanted).tables)

    def fit(self) -> Tables:
        """The world against the rows held out of its fit."""
        if self.is_twin:
            return {"backtest": self._backtest.groups}
        held_out = self.world.held_out
        by_group = rates(held_out, held_out["group"])
        by_group["group"] = self.world.catalogue.group_names[by_group["group"]]
        return {"fit_calibration": calibration(held_out), "fit_groups": by_group}

    @cached_property
    def _backtest(self) -> Backtest:
        return backtest(self.world.twin.dataset, self.seed)

    def facts(self) -> dict[str, Any]:
        area = np.nan if self.is_twin else auc(self.world.held_out)
        facts = {
            "data": self.dataset.name,
            "recommender": self.settings.recommender_title,
            "users": len(self.world.activity),
            "n_groups": self.world.catalogue.n_groups,
            "auc": None if np.isnan(area) else area,
            "metrics": list(self.settings.own_metrics),
            **self.settings.model_dump(include={"requests", "slate", "repeats", "churn"}),
        }
        if self.is_twin:
            facts |= {"recommender": "the logged system's twin", "backtest": self._backtest.facts}
            facts["slate"] = (
                len(self.world.twin.system.attention) if "slate" in self.settings.unset else facts["slate"]
            )
        return facts

    def notes(self) -> list[str]:
        most, n = self.settings.users, self.dataset.n_users
        notes = [*(self.world.twin if self.is_twin else self).dataset.notes]
        if len(self.world.activity) == most != n or (self.is_twin and (most or n) < n):
            notes.append(f"Simulated {len(self.world.activity):,} of the {n:,} users. users=null takes all.")
        if self.settings.wants_twin and not self.is_twin:
            notes.append(
                f"The factor model recommends, as the log cannot support a twin: {obstacle(self.dataset)}"
            )
        return notes


def run(
    settings: Schema,
    inputs: Inputs,
    compared: Sequence[Arm] = (),
    around: Callable[[Live], Simulator] = lambda live: live,
    more: Sequence[str] = (),
) -> Result:
    """An experiment that builds on this gives its own arms, a simulator `around` each seed's, and its `more` tables."""
    compared, parts, notes = compared or arms(settings.compared, settings), list[Tables](), []
    recorded = settings.exposures and len(compared) * settings.planned <= MOST_ROWS
    if settings.exposures and not recorded:
        notes.append(
            f"Left out exposures.parquet, which would pass {MOST_ROWS:,} rows. Run fewer strategies at once."
        )
    with progress("Simulating", len(compared) * settings.repeats) as advance:
        for live in simulators(settings, inputs.dataset):
            first = live.seed == settings.seed
            wanted = ["summary", "snapshots", "groups", *more] + ["exposures"] * (first and recorded)
            parts.append(run_arms(around(live), compared, wanted, advance) | (live.fit() if first else {}))
            if first:
                facts, notes = live.facts(), live.notes() + notes
    tables = over_seeds(parts)
    summary = tables["summary"]
    varies = summary.groupby("seed")["exposures"].nunique().max() > 1 or settings.churn
    tables["differences"] = intervals.differences(
        summary, ["clicks"] * bool(varies) + METRICS + facts["metrics"]
    )
    if summary["intervened_day"].isna().any():
        notes.append("In some runs so many users stayed away that the warm-up never ended.")
    return Result(
        tables, facts, notes, {**inputs.dataset.counts, "fallbacks": int(summary["fallbacks"].sum())}
    )


def simulators(settings: Schema, first: Dataset) -> Iterator[Live]:
    for seed in settings.seeds:
        yield Live(settings, reload(settings.data, first, settings.seed, seed), seed)
