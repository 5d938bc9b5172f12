"""Figures that set estimates of utility against their target."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simfair.results.figures.style import MUTED, PALETTE, canvas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE = PALETTE[0]


def against_target(items: pd.DataFrame, target: str) -> Figure:
    """A panel for each column but the first, which holds the target."""
    figure, _ = canvas(1, len(items.columns) - 1, height=3.6, sharex=True, sharey=True)
    for panel, column in zip(figure.axes, items.columns[1:], strict=True):
        panel.plot(items.iloc[:, 0], items[column], ".", ms=4, alpha=0.5, mew=0)
        panel.axline((0, 0), slope=1, color=MUTED, lw=0.8, ls=":")
        panel.set(xlabel=target[0].upper() + target[1:], ylabel=column.replace("_", " ").capitalize())
    figure.axes[0].set(xlim=(0, None), ylim=(0, None))
    return figure


def errors(scores: pd.DataFrame) -> Figure:
    """Each estimator's RMSE and its interval."""
    figure, panel = canvas(width=7.2, height=1.2 + 0.26 * len(scores))
    places = np.arange(len(scores))
    panel.barh(places, scores["rmse"], color=BLUE, alpha=0.7)
    panel.hlines(places, scores["rmse_low"], scores["rmse_high"], color="black", lw=1)
    panel.set_yticks(places, scores["label"])
    panel.set(ylim=(len(scores) - 0.4, -0.6), xlabel="RMSE")
    panel.grid(axis="y", visible=False)
    return figure
