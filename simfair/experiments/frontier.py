"""Sweep the strategies' parameters in one job, choose settings on some data, and report them on the rest."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from simfair.experiments.arms import Arm, Rows, arms, run_arms
from simfair.experiments.replay import compare, subsample
from simfair.experiments.replayer import METRICS, Replayer
from simfair.experiments.trials import Inputs, Trial, read, trials
from simfair.metrics.intervals import ARM
from simfair.metrics.pareto import fairest_within, on_front
from simfair.results.result import Result
from simfair.settings.frontier import Schema

__all__ = ["read", "run"]


def run(settings: Schema, inputs: Inputs) -> Result:
    grid = arms(settings.swept, settings, labelled=False)
    whole: Rows = []
    choosing: Rows = []
    held_out: list[tuple[int, Trial]] = []
    for trial in trials(settings, inputs.dataset):
        replayer = Replayer(trial, settings)
        whole += (rows := _sweep(replayer, grid, trial.seed))
        if trial.seed == settings.seed:
            facts, notes, counts = replayer.facts(), trial.notes, trial.counts
        if not settings.fresh_data:
            one, other = replace(trial, seed=settings.seed).halves(0)  # every seed divides the users alike
            choosing += _sweep(Replayer(one, settings), grid, trial.seed)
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
        reported += _sweep(Replayer(other, settings), chosen, seed)
        halves += subsample(other, chosen, settings, seed)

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


def _sweep(replayer: Replayer, grid: Sequence[Arm], seed: int) -> Rows:
    finals = run_arms(replayer, grid, ["final"])["final"].assign(seed=seed)
    return finals.rename_axis("setting").reset_index().to_dict("records")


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
