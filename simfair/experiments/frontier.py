"""Sweep the strategies' parameters in one job, choose settings on some data, and report them on the rest."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from simfair.compiled import in_threads
from simfair.experiments.bench import METRICS, Arm, Bench, Rows, arms
from simfair.experiments.records import describe
from simfair.experiments.trials import Inputs, Trial, read, trials
from simfair.experiments.uncertainty import compare, numbers_of_halves, subsample
from simfair.metrics.intervals import ARM
from simfair.metrics.pareto import fairest_within, on_front
from simfair.results.result import Result
from simfair.settings.frontier import Schema

__all__ = ["read", "run"]


def run(settings: Schema, inputs: Inputs) -> Result:
    grid = list(arms(settings.swept, settings))
    whole: Rows = []
    choosing: Rows = []
    held_out: list[tuple[int, Trial]] = []
    for trial in trials(settings, inputs.dataset):
        bench = Bench(trial, settings)
        whole += (rows := _sweep(bench, grid, trial.seed))
        if trial.seed == settings.seed:
            facts, notes, counts = describe(bench, settings), trial.notes, trial.counts
        if not settings.fresh_data:
            one, other = replace(trial, seed=settings.seed).halves(0)  # every seed divides the users alike
            choosing += _sweep(Bench(one, settings), grid, trial.seed)
            held_out.append((trial.seed, other))
        elif trial.seed < settings.seed + settings.repeats // 2:
            choosing += rows

    picks = _choose(_means(choosing, grid), settings.max_ctr_loss)
    numbers = [0, *picks["setting"]]  # setting 0 is system
    chosen, halves = [grid[number] for number in numbers], []
    reported = (
        [row for row in whole[len(choosing) :] if row["setting"] in numbers] if settings.fresh_data else []
    )
    for seed, other in held_out:
        reported += _sweep(Bench(other, settings), chosen, seed)
        halves += subsample(other, chosen, settings, numbers_of_halves(settings, seed))

    front = _means(whole, grid)
    front["on_front"] = on_front(front["ctr"].to_numpy(), front["inverse_hhi"].to_numpy())
    tables = {
        "summary": pd.DataFrame(whole),
        "frontier": front,
        "chosen": picks,
        "differences": compare(settings, pd.DataFrame(reported), METRICS, halves),
    }
    facts |= {
        "max_ctr_loss": settings.max_ctr_loss,
        "swept": {
            strategy.name: list(settings.grid.get(strategy.name, ())) for strategy in settings.compared
        },
        "parts": "seeds" if settings.fresh_data else "users",
    }
    if lacking := [name for name in facts["swept"] if name not in {"system", *picks["strategy"]}]:
        notes = (*notes, f"No setting of {' or '.join(lacking)} was both fairer and within the limit.")
    return Result(tables, facts, notes, counts)


def _sweep(bench: Bench, grid: Sequence[Arm], seed: int) -> Rows:
    finals = in_threads(bench.final, grid)
    return [
        {"setting": number, **arm.columns, "seed": seed, **final, **arm.strategy.parameters}
        for number, (arm, final) in enumerate(zip(grid, finals, strict=True))
    ]


def _means(rows: Rows, grid: Sequence[Arm]) -> pd.DataFrame:
    """One row for each setting, over the seeds."""
    described = pd.DataFrame([{**arm.columns, **arm.strategy.parameters} for arm in grid])
    means = described.join(pd.DataFrame(rows).groupby("setting")[METRICS].mean())
    return means.rename_axis("setting").reset_index()


def _choose(means: pd.DataFrame, max_ctr_loss: float) -> pd.DataFrame:
    """For each strategy and utility source, its fairest setting within the limit, if that is fairer than system.

    The fairest of all is first.
    """
    lowest, numbers = means.at[0, "ctr"] * (1 - max_ctr_loss), []
    fairer = (means["inverse_hhi"] > means.at[0, "inverse_hhi"]) & (means["ctr"] > 0)
    for _, own in means[fairer].groupby(ARM, sort=False):
        best = fairest_within(own["ctr"].to_numpy(), own["inverse_hhi"].to_numpy(), lowest)
        numbers += [] if best is None else [own.index[best]]
    return means.loc[numbers].sort_values(["inverse_hhi", "ctr"], ascending=False, ignore_index=True)
