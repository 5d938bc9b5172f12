"""Sweep the strategies' parameters on the live platform, and read off each one's cost at equal fairness."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simfair.arrays import Floats
from simfair.experiments import live
from simfair.experiments.arms import Arm, arms
from simfair.experiments.trials import Inputs, read
from simfair.metrics.intervals import ARM, LEVEL
from simfair.metrics.pareto import cheapest_mixture, on_front
from simfair.results.result import Result
from simfair.settings.live_frontier import Schema

__all__ = ["read", "run"]

GAPS = (0.5, 0.8, 0.95)  # of the way from the system's fairness to the best of any setting
MEASURES = ("worst_ratio", "inverse_hhi")


def run(settings: Schema, inputs: Inputs) -> Result:
    grid: list[Arm] = arms(settings.swept, settings)
    result = live.run(settings, inputs, grid)
    summary = result.tables["summary"]
    summary = summary.assign(setting=np.arange(len(summary)) % len(grid))
    summary["strategy"] = [grid[setting].strategy.name for setting in summary["setting"]]
    summary["cost"] = 1 - summary["expected_clicks"] / summary.groupby("seed")["expected_clicks"].transform(
        "first"
    )
    described = pd.DataFrame(
        {
            "strategy": arm.strategy.name,
            "utility_source": arm.source,
            "label": arm.label,
            **arm.strategy.parameters,
        }
        for arm in grid
    )
    means = summary.groupby("setting")[["ctr", "cost", *MEASURES]].mean()
    frontier = described.join(means).rename_axis("setting").reset_index()
    frontier["on_front"] = on_front(-frontier["cost"].to_numpy(), frontier["inverse_hhi"].to_numpy())
    costs = summary["cost"].to_numpy().reshape(-1, len(grid))
    tables = {
        "summary": summary,
        "frontier": frontier,
        "equal_fairness": pd.DataFrame(_levels(frontier, costs)),
    }
    kept = {name: table for name, table in result.tables.items() if name in ("backtest", "exposures")}
    return replace(result, tables=tables | kept)


def _levels(frontier: pd.DataFrame, costs: Floats) -> Iterator[dict[str, Any]]:
    """Each strategy's cost at each level. `costs` is seeds × settings, and setting 0 is the system."""
    for measure in MEASURES:
        fairness = frontier[measure].to_numpy()
        for gap in GAPS:
            level = fairness[0] + gap * (fairness.max() - fairness[0])
            for arm, rows in frontier[1:].groupby(ARM, sort=False):
                own = np.append(0, rows["setting"])
                by_seed = costs[:, own] @ cheapest_mixture(costs[:, own].mean(axis=0), fairness[own], level)
                margin = stdtrit(len(by_seed) - 1, (1 + LEVEL) / 2) * pd.Series(by_seed).sem()
                cost = {
                    "cost": by_seed.mean(),
                    "low": by_seed.mean() - margin,
                    "high": by_seed.mean() + margin,
                }
                yield {
                    "measure": measure,
                    "gap": gap,
                    "level": level,
                    **dict(zip(ARM, arm, strict=True)),
                    **cost,
                }
