"""Figures of the live simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from simfair.metrics.intervals import ARM
from simfair.results.figures.comparison import arm_label, legend, look, over_time
from simfair.results.figures.style import MUTED, PALETTE, canvas, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORST_TENTH = "Worst tenth's CTR"


def over_days(snapshots: pd.DataFrame) -> Figure:
    """Clicks, group fairness, item Gini and the worst-off users, averaged over seeds."""
    named = snapshots.rename(columns={"worst_tenth": WORST_TENTH})
    return over_time(named, ("ctr", "inverse_hhi", "item_gini", WORST_TENTH), "day", "Day")


def world_fit(rates: pd.DataFrame) -> Figure:
    """Actual against predicted CTR. The rows with a `tenth` go on the left, and those with a `group` on the right."""
    figure, panels = canvas(1, 2, width=7.6, height=3.8)
    for panel, by, title in zip(
        panels, ("tenth", "group"), ("By tenth of the predictions", "By group"), strict=True
    ):
        rows = rates[rates[by].notna()]
        panel.axline((rows["predicted"].mean(),) * 2, slope=1, color=MUTED, lw=0.8, ls=":")
        panel.scatter(
            rows["predicted"], rows["actual"], s=8 + 50 * rows["rows"] / rows["rows"].max(), c=PALETTE[0]
        )
        panel.set(title=title, xlabel="The world's CTR", ylabel="Held-out CTR")
    return figure


def cost_of_levels(frontier: pd.DataFrame) -> Figure:
    """Each setting's cost against its worst ratio, and against its 1/HHI."""
    figure, panels = canvas(1, 2, width=7.6, height=4.4, sharey=True)
    for panel, measure, label in zip(
        panels, ("worst_ratio", "inverse_hhi"), ("Worst ratio", "1/HHI"), strict=True
    ):
        for arm, rows in frontier.groupby(ARM, sort=False, observed=True):
            panel.plot(
                rows[measure], 100 * rows["cost"], ms=5, lw=1, label=plain(arm_label(*arm)), **look(*arm)
            )
        panel.set_xlabel(label)
    panels[0].set_ylabel("Cost, % of the system's clicks")
    legend(figure, panels[0])
    return figure
