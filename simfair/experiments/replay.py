"""Compare strategies by replaying a log: a recommender's (Wang et al., section 8) or a system's (section 7)."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simfair.compiled import in_threads, threads
from simfair.experiments.arms import Arm, Rows, Tables, arms, over_seeds, run_arms
from simfair.experiments.replayer import METRICS, Replayer
from simfair.experiments.trials import Inputs, Trial, read, trial_of
from simfair.metrics import intervals
from simfair.progress import progress
from simfair.results.result import Result
from simfair.settings.replay import Schema

__all__ = ["read", "run"]

TESTED = [*METRICS, *(f"mean_{metric}" for metric in METRICS[:4])]
FAIRNESS = [metric for metric in TESTED if "inverse" in metric]
AT_ONCE = 8_000_000  # rows of the seeds in progress
Test = Callable[[pd.DataFrame, Sequence[str], pd.DataFrame | None], pd.DataFrame]


def run(settings: Schema, inputs: Inputs) -> Result:
    compared = arms(settings.compared, settings)
    # Making and fitting a seed's data is much of the work, so seeds run side by side if memory allows.
    room = AT_ONCE // len(inputs.dataset.log) if settings.fresh_data and not settings.recommender else 1
    at_once = max(min(room, settings.repeats, threads()), 1)

    def on_seed(seed: int) -> tuple[Result, Rows]:
        trial, first = trial_of(settings, inputs.dataset, seed), seed == settings.seed
        halves, replayer = subsample(trial, compared, settings, seed), Replayer(trial, settings)
        replayer.together = threads() // at_once
        wanted = ["summary", "snapshots", "groups"] + ["exposures"] * (first and settings.exposures)
        tables = run_arms(replayer, compared, wanted, advance) | _recommender(trial)
        return Result(tables, replayer.facts() if first else {}, trial.notes, trial.counts), halves

    with progress("Replaying", settings.repeats * len(compared)) as advance:
        if at_once > 1:
            with threadpool_limits(1, "blas"):
                done = in_threads(on_seed, settings.seeds, at_once)
        else:
            done = list(map(on_seed, settings.seeds))
    first, halves = done[0][0], [row for _, rows in done for row in rows]
    parts = [dict(result.tables) for result, _ in done]
    tables = over_seeds(parts)
    tables["differences"] = compare(settings, tables["summary"], TESTED, halves)
    if len(gains := compare(settings, tables["summary"], FAIRNESS, halves, intervals.utility_gains)):
        tables["utility_gains"] = gains
    counts = {**first.counts, "empty_gates": int(tables["summary"]["fallbacks"].sum())}
    return Result(tables, first.facts, first.notes, counts)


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
        rows = [
            {**arm.columns, "half": number, **replayer.run(arm, ["summary"])["summary"][0]}
            for arm in compared
        ]
        advance()
        return rows

    numbers = (
        range(0) if settings.fresh_data else range(seed - settings.seed, settings.halves, settings.repeats)
    )
    with progress("Replaying half-samples", len(numbers)) as advance:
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
