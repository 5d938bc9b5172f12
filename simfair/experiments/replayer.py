"""Replay one trial under any arm, and tabulate what happened in the user's own ids."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.compiled import threads
from simfair.experiments.arms import Arm, Rows
from simfair.experiments.trials import Trial
from simfair.metrics.evaluator import Evaluator, group_sizes
from simfair.settings.recommender import title
from simfair.settings.replay import Schema
from simfair.simulation.replay import Replay
from simfair.simulation.schedule import snapshots, warmup_records
from simfair.utility.belief import Belief, observed
from simfair.utility.fair import fair_utility

METRICS = ["hr", "ctr", "inverse_hhi", "inverse_max_diff", "item_gini", "coverage"]


class Replayer:
    """The `Simulator` of a replay: the warm-up, the utility fits and the evaluator of one trial."""

    def __init__(self, trial: Trial, settings: Schema) -> None:
        log, dataset, catalogue = trial.log, trial.dataset, trial.dataset.catalogue
        self.trial, self.seed, self.together, self._settings = trial, trial.seed, threads(), settings
        self.fair = fair_utility(dataset, trial.seed)
        warmup = warmup_records(log, catalogue.n_items, trial.warmup)
        self.replay = Replay(log, catalogue, warmup, snapshots(len(log), settings.until))
        self.evaluator = Evaluator.of(dataset, log, self.fair.evaluator, settings.groups)
        self.beliefs = {"fair": Belief(self.fair.agent)}
        if any(source.name == "observed" for source in settings.sources):
            self.beliefs["observed"] = observed(log, catalogue.n_items, warmup)
        if trial.estimator:
            self.beliefs["predicted"] = trial.estimator.belief(log, catalogue, dataset.n_users)

    def run(self, arm: Arm, wanted: Collection[str]) -> dict[str, pd.DataFrame | Rows]:
        """`final` holds the metrics at `until`. `summary` adds their means after the warm-up, which cost more."""
        replayed = self.replay.run(arm.strategy, self.beliefs.get(arm.source), self.trial.seed)
        order, parameters, tables = replayed.order, arm.strategy.parameters, dict[str, Any]()
        if "final" in wanted:
            tables["final"] = [
                {**next(self.evaluator.measure(order, self.replay.snapshots[-1:])), **parameters}
            ]
        if "summary" in wanted:
            tables["snapshots"], summary = self._measure(order)
            tables["summary"] = [{**summary, "fallbacks": replayed.fallbacks, **parameters}]
        if "groups" in wanted:
            tables["groups"] = self._groups(order)
        if "exposures" in wanted:
            tables["exposures"] = self._exposures(order)
        return tables

    def _measure(self, order: Ints) -> tuple[Rows, dict[str, Any]]:
        n, warmup = len(self.trial.log), len(self.replay.warmup)
        measured = list(self.evaluator.measure(order, self.replay.snapshots))
        after = [snapshot for snapshot in measured if snapshot["exposures"] > warmup] or measured[-1:]
        means = {f"mean_{key}": sum(snapshot[key] for snapshot in after) / len(after) for key in METRICS}
        rows = [
            {"share": round(m["exposures"] / n, 3), **m, "in_warmup": m["exposures"] <= warmup}
            for m in measured
        ]
        return rows, measured[-1] | means

    def _groups(self, order: Ints) -> pd.DataFrame:
        """`closed_at` is the exposure that used up a group's records, if one did."""
        log, catalogue, evaluator = self.trial.log, self.trial.dataset.catalogue, self.evaluator
        group = catalogue.group[log.item[order]]
        exposures, last = np.bincount(group, minlength=catalogue.n_groups), np.zeros(catalogue.n_groups)
        last[group] = np.arange(1.0, len(group) + 1)  # of repeated places, the last stays
        columns = {
            "group": catalogue.group_names,
            "exposures": exposures,
            "clicks": np.bincount(group, log.click[order], catalogue.n_groups).astype(np.int64),
            "exposure_share": exposures / len(group),
            "utility_share": evaluator.utility / evaluator.utility[evaluator.counted].sum(),
            "closed_at": np.where(exposures == self._group_sizes, last, np.nan),
        }
        return pd.DataFrame(columns)[evaluator.counted]

    @cached_property
    def _group_sizes(self) -> Floats:
        return group_sizes(self.trial.log, self.trial.dataset.catalogue)

    def _exposures(self, order: Ints) -> pd.DataFrame:
        log, dataset, item = self.trial.log, self.trial.dataset, self.trial.log.item[order]
        users, catalogue = dataset.user_ids, dataset.catalogue
        columns = {
            "step": np.arange(1, len(order) + 1, dtype=np.int32),
            "user": None if users is None else pd.Categorical.from_codes(log.user[order], users),
            "item": pd.Categorical.from_codes(item, catalogue.item_ids),
            "group": pd.Categorical.from_codes(catalogue.group, catalogue.group_names)[item],
            "time": log.time[order] if dataset.timed else None,
            "click": log.click[order],
        }
        return pd.DataFrame(
            {name: column for name, column in columns.items() if column is not None}, copy=False
        )

    def facts(self) -> dict[str, Any]:
        """What a view states."""
        settings, n = self._settings, len(self.trial.log)
        halves = f"From {settings.halves} half-samples of users, each warmed up, fitted and replayed afresh."
        return {
            "data": self.trial.dataset.name,
            "recommender": title(settings.recommender),
            "records": n,
            "warmup": len(self.replay.warmup),
            "until": settings.until,
            "n_groups": int(self.evaluator.counted.sum()),
            "whole_inverse_hhi": next(self.evaluator.measure(np.arange(n, dtype=np.int32), np.array([n])))[
                "inverse_hhi"
            ],
            "basis": self.fair.basis,
            "intervals": "Paired over seeds, each of which makes new data."
            if settings.fresh_data
            else halves,
        }
