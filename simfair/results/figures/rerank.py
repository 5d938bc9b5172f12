"""Figures of a re-ranking."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.ticker import PercentFormatter

from simfair.results.figures.comparison import legend
from simfair.results.figures.style import MUTED, canvas, colour, marker, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def cost_against_ratio(curves: pd.DataFrame, floor: float, optimum: str) -> Figure:
    """The axis stops at a few times the optimum's highest cost, so that the strategies near it can be told apart."""
    figure, panel = canvas(width=7.2, height=4.8)
    for name, rows in curves.sort_values("worst_ratio").groupby("strategy", sort=False):
        style = {"color": colour(name), "marker": marker(name), "lw": 1.2, "ms": 5}
        panel.plot(
            rows["worst_ratio"], rows["cost"], ls="--" if name == optimum else "-", label=plain(name), **style
        )
    panel.axvline(floor, color=MUTED, lw=0.8, ls=":", label="floor")
    near = curves.loc[curves["strategy"].isin([optimum, "guarantee"]), "cost"].max()
    if 0 < 2.5 * near < curves["cost"].max():
        panel.set_ylim(-0.1 * near, 2.5 * near)
    panel.set(xlabel="Worst group's exposure over its merit", ylabel="Score given up")
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    legend(figure, panel)
    return figure


def losses(users: pd.DataFrame, unit: str) -> Figure:
    figure, panel = canvas(width=7.2, height=4)
    for name, rows in users.groupby("strategy", sort=False):
        panel.plot(rows["quantile"], rows["loss"], color=colour(name), label=plain(name))
    panel.set(xlim=(0, 1), xlabel=f"Share of {unit}s, from the least affected", ylabel="Their score given up")
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    legend(figure, panel)
    return figure
