"""Figures of the audit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simfair.metrics.shares import OVER, UNCLEAR, UNDER
from simfair.results.figures.style import MUTED, PALETTE, canvas, plain
from simfair.results.text import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, RED, GREEN = PALETTE[:3]
BAND = "#dcdcdc"
VERDICTS = {UNDER: (RED, "o"), UNCLEAR: (MUTED, "s"), OVER: (BLUE, "D")}
LEGEND: dict[str, Any] = {"loc": "outside lower center", "frameon": False, "fontsize": 8}


def ratios(groups: pd.DataFrame) -> Figure:
    """Each group's ratio and its interval, on an axis that turns logarithmic if there are large ones."""
    figure, panel = canvas(width=6, height=1.6 + 0.22 * len(groups))
    groups = groups.reset_index(drop=True)
    if groups["chance_low"].notna().any():
        band = groups["chance_low"], groups["chance_high"]
        panel.hlines(groups.index, *band, color=BAND, lw=9, label="random sets")
    for verdict, (colour, marker) in VERDICTS.items():
        if len(rows := groups[groups["verdict"] == verdict]):
            panel.hlines(rows.index, rows["low"], rows["high"], color=colour, lw=1.2)
            panel.plot(rows["ratio"], rows.index, marker, color=colour, ms=5, label=verdict, clip_on=False)
    if groups["observed_ratio"].notna().any():
        panel.plot(groups["observed_ratio"], groups.index, "x", color="black", ms=4, label="by observed CTR")
    panel.axvline(1, color=MUTED, lw=0.8)
    right = 1.1 * groups[["ratio", "high", "observed_ratio"]].max().max()
    if right > 4:
        panel.set_xscale("function", functions=(lambda x: np.arcsinh(4 * x), lambda y: np.sinh(y) / 4))
        ticks = [0, 0.25, 0.5, 1, 2, 5, 10, 20, 50] if right < 100 else [0, 1, 10, 100, 1000]
        panel.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    names = [plain(shortened(name, 30)) for name in map(str, groups["group"])]
    panel.set_yticks(groups.index, names)
    panel.set(xlim=(0, right), ylim=(len(groups) - 0.4, -0.6), xlabel="Share of exposure ÷ share of merit")
    figure.legend(ncols=3, **LEGEND)
    return figure


def exposure_curve(ranks: pd.DataFrame) -> Figure:
    """Figure 2 of Wang et al."""
    figure, (counts, cumulative) = canvas(1, 2, width=6.4, height=3)
    shown = ranks[ranks["exposures"] > 0]
    counts.plot(shown["rank"], shown["exposures"])
    counts.set(yscale="log", xlabel="Items, most exposed first", ylabel="Exposures")
    cumulative.plot([0, *ranks["share_of_items"]], [0, *ranks["share_of_exposures"]])
    cumulative.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls=":")
    cumulative.set(xlabel="Share of items", ylabel="Share of exposures")
    for axis in (cumulative.xaxis, cumulative.yaxis):
        axis.set_major_formatter("{x:.0%}")
    return figure


def utility_by_exposure(bins: pd.DataFrame) -> Figure:
    """Figure 3 of Wang et al.: medians and quartiles."""
    figure, panel = canvas(width=6, height=3.4)
    for column, colour, marker in (("observed_utility", BLUE, "o"), ("fair_utility", GREEN, "s")):
        rows = bins[bins["utility"] == column]
        panel.fill_between(rows["bin"], rows["25%"], rows["75%"], color=colour, alpha=0.15, lw=0)
        panel.plot(rows["bin"], rows["50%"], color=colour, marker=marker, label=column.replace("_", " "))
    panel.set_xticks(rows["bin"], [f"{exposures:,.0f}" for exposures in rows["median_exposures"]])
    panel.set(xlabel="Median exposures of the items in each bin", ylabel="Utility", ylim=(0, None))
    figure.legend(ncols=2, **LEGEND)
    return figure


def by_slice(rows: pd.DataFrame) -> Figure:
    """A few groups' ratios and intervals in each slice: lines over time, and otherwise points side by side."""
    figure, panel = canvas(width=6, height=4.2)
    names, n = pd.Index(rows["slice"].unique()), rows["group"].nunique()
    timed = names.str.match(r"\d{4}-").all()
    for number, (group, own) in enumerate(rows.groupby("group", sort=False)):
        places = names.get_indexer(own["slice"]) + (number - (n - 1) / 2) * (0.2 if timed else 0.5) / n
        look = {"color": PALETTE[number], "marker": "osD^vP"[number], "ms": 4, "lw": 1.2 * timed}
        panel.plot(places, own["ratio"], label=plain(shortened(str(group), 20)), **look)
        panel.vlines(places, own["low"], own["high"], color=PALETTE[number], lw=1, alpha=0.5)
    panel.axhline(1, color=MUTED, lw=0.8)
    ticks = range(0, len(names), -(-len(names) // 12))
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(names) > 4 else {}
    panel.set_xticks(ticks, [plain(shortened(names[tick], 20)) for tick in ticks], **slanted)
    panel.set(xlim=(-0.5, len(names) - 0.5), ylim=(0, None), ylabel="Share of exposure ÷ share of merit")
    figure.legend(ncols=3, **LEGEND)
    return figure
