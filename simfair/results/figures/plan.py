"""Figures of a plan. They are narrow, so that a phone can show them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simfair.results.figures.audit import BLUE, LEGEND, RED
from simfair.results.figures.style import MUTED, canvas, plain
from simfair.results.text import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 5.6


def cost_against_floor(summary: pd.DataFrame) -> Figure:
    figure, panel = canvas(width=WIDTH, height=3.5)
    chosen = summary[summary["chosen"]]
    band = summary["floor"], summary["cost_low"], summary["cost_high"]
    panel.fill_between(*band, color=BLUE, alpha=0.15, lw=0, label="95% interval")
    panel.plot(summary["floor"], summary["cost"], ".-", color=BLUE, label="forecast")
    panel.plot(chosen["floor"], chosen["cost"], "o", color=RED, ms=8, label="chosen", clip_on=False)
    panel.axhline(0, color=MUTED, lw=0.8)
    panel.set(xlim=(0, 1), xlabel="Floor: share of merited exposure", ylabel="Clicks given up")
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(ncols=3, **LEGEND)
    return figure


def before_and_after(groups: pd.DataFrame, floor: float) -> Figure:
    figure, panel = canvas(width=WIDTH, height=1.4 + 0.24 * len(groups))
    places, before, after = range(len(groups)), groups["ratio_before"], groups["ratio_after"]
    panel.hlines(places, before, after, color=MUTED, lw=1)
    panel.plot(before, places, "o", color=MUTED, mfc="white", label="today", clip_on=False)
    panel.plot(after, places, "o", color=BLUE, ms=5, label="with the floor", clip_on=False)
    panel.axvline(floor, color=RED, lw=1, ls="--", label="floor")
    panel.set_yticks(places, [plain(shortened(str(name), 24)) for name in groups["group"]])
    panel.set(xlim=(0, None), ylim=(len(groups) - 0.4, -0.6), xlabel="Share of merited exposure")
    panel.xaxis.set_major_locator(MaxNLocator(5))
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(ncols=3, **LEGEND)
    return figure


def over_weeks(weeks: pd.DataFrame) -> Figure:
    figure, (ratio, cost) = canvas(2, width=WIDTH, height=4.2, sharex=True)
    ratio.plot(weeks["week"], weeks["worst_ratio"], "o-", color=BLUE, ms=4, label="with the re-ranker")
    ratio.plot(
        weeks["week"], weeks["worst_ratio_without"], "s--", color=MUTED, ms=4, label="if it were then removed"
    )
    ratio.set(ylim=(0, 1.05), ylabel="Worst group's share\nof merited exposure")
    cost.plot(weeks["week"], weeks["cost"], "o-", color=BLUE, ms=4)
    cost.axhline(0, color=MUTED, lw=0.8)
    cost.set(xlabel="Week", ylabel="Clicks given up")
    cost.margins(y=0.15)
    cost.xaxis.set_major_locator(MaxNLocator(integer=True))
    for panel in (ratio, cost):
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(ncols=2, **LEGEND)
    return figure
