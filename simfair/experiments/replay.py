"""Compare strategies by replaying a log: a recommender's (Wang et al., section 8) or a system's (section 7)."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from simfair.compiled import in_threads
from simfair.experiments.arms import Arm, Rows, Tables, arms, over_seeds, run_arms
from simfair.experiments.replayer import METRICS, Replayer
from simfair.experiments.trials import Inputs, Trial, read, trials
from simfair.metrics import intervals
from simfair.results.result import Result
from simfair.settings.replay import Schema

__all__ = ["read", "run"]

TESTED = [*METRICS, *(f"mean_{metric}" for metric in METRICS[:4])]
FAIRNESS = [metric for metric in TESTED if "inverse" in metric]
Test = Callable[[pd.DataFrame, Sequence[str], pd.DataFrame | None], pd.DataFrame]


def run(settings: Schema, inputs: Inputs) -> Result:
    compared, parts, halves = arms(settings.compared, settings), list[Tables](), []
    for trial in trials(settings, inputs.dataset):
        halves += subsample(trial, compared, settings, trial.seed)
        replayer, first = Replayer(trial, settings), trial.seed == settings.seed
        wanted = ["summary", "snapshots", "groups"] + ["exposures"] * (first and settings.exposures)
        parts.append(run_arms(replayer, compared, wanted) | _recommender(trial))
        if first:
            facts, notes, counts = replayer.facts(), trial.notes, trial.counts
        del trial, replayer  # before the next seed's data is made
    tables = over_seeds(parts)
    tables["differences"] = compare(settings, tables["summary"], TESTED, halves)
    if len(gains := compare(settings, tables["summary"], FAIRNESS, halves, intervals.utility_gains)):
        tables["utility_gains"] = gains
    return Result(tables, facts, notes, {**counts, "empty_gates": int(tables["summary"]["fallbacks"].sum())})


def _recommender(trial: Trial) -> Tables:
    """The recommender's accuracy and its whole log (Wang et al., Table 6), if there is a recommender."""
    if not trial.accuracy:
        return {}
    whole = {
        "exposures": len(trial.log),
        "items": len(np.unique(trial.log.item)),
        "ctr": trial.log.click.mean(),
    }
    return {"recommender": pd.DataFrame([{"seed": trial.seed, **trial.accuracy, **whole}])}


def subsample(trial: Trial, compared: Sequence[Arm], settings: Schema, seed: int) -> Rows:
    """Each arm's summary on the half-samples of users that fall to this seed. Each is warmed up and fitted afresh."""

    def on_half(number: int) -> Rows:
        replayer = Replayer(next(trial.halves(number)), settings)
        return [
            {**arm.columns, "half": number, **replayer.run(arm, ["summary"])["summary"][0]}
            for arm in compared
        ]

    numbers = (
        range(0) if settings.fresh_data else range(seed - settings.seed, settings.halves, settings.repeats)
    )
    return [row for rows in in_threads(on_half, numbers) for row in rows]


def compare(
    settings: Schema,
    summary: pd.DataFrame,
    metrics: Sequence[str],
    halves: Rows,
    test: Test = intervals.differences,
) -> pd.DataFrame:
    """Seeds on one fixed log share its sampling noise, so without halves they give a mean and no interval."""
    if not halves and not settings.fresh_data:
        summary = summary.groupby(intervals.ARM, sort=False, as_index=False)[[*metrics, "seed"]].mean()
    return test(summary, metrics, pd.DataFrame(halves) if halves else None)
