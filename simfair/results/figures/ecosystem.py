"""Figures of the long run. Several arms are one strategy's, so each takes a colour by its place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from simfair.metrics.intervals import ARM, SYSTEM
from simfair.results.figures.comparison import arm_label, legend
from simfair.results.figures.style import PALETTE, canvas, colour, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = {
    "providers_active": "Providers active",
    "items_on_offer": "Items on offer",
    "users_active": "Users active, by traffic",
    "lead": "Clicks so far, against the system",
}


def over_days(means: pd.DataFrame) -> Figure:
    """Each of `PANELS` by day."""
    figure, panels = canvas(2, 2, width=7.2, height=5.4, sharex=True)
    for rows, style in _series(means):
        for panel, column in zip(figure.axes, PANELS, strict=True):
            panel.plot(rows["day"], rows[column], **style)
    for panel, (column, title) in zip(figure.axes, PANELS.items(), strict=True):
        panel.set_title(title, fontsize=10, loc="left")
        if column != "lead":
            panel.set_ylim(0, 1.05 * (means[column].max() if column == "items_on_offer" else 1))
        if column != "items_on_offer":
            _percentages(panel)
    for panel in panels[1]:
        panel.set_xlabel("Day")
    legend(figure, figure.axes[0])
    return figure


def by_threshold(payoff: pd.DataFrame) -> Figure:
    """Clicks and providers at the end. The column `threshold` holds text, and `axis` says what it is."""
    figure, (clicks, providers) = canvas(1, 2, width=7.2, height=3.4, sharex=True)
    for rows, style in _series(payoff):
        clicks.plot(rows["threshold"], rows["gain"], marker="o", ms=3, **style)
        clicks.fill_between(
            rows["threshold"], rows["low"], rows["high"], color=style["color"], alpha=0.12, lw=0
        )
        providers.plot(rows["threshold"], rows["providers_active"], marker="o", ms=3, **style)
    for panel, title in (
        (clicks, "All clicks, against the system"),
        (providers, "Providers active at the end"),
    ):
        panel.set_title(title, fontsize=10, loc="left")
        panel.set_xlabel(payoff["axis"].iloc[0])
        _percentages(panel)
    providers.set_ylim(0, 1.05)
    legend(figure, clicks)
    return figure


def _series(table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Dashes differ too, since lines often lie on one another."""
    several = table["utility_source"].nunique() > 2
    for place, (arm, rows) in enumerate(table.groupby(ARM, sort=False)):
        style = {
            "color": colour("system") if arm == SYSTEM else PALETTE[(place - 1) % len(PALETTE)],
            "ls": ("-", "--", "-.", ":", (0, (6, 3)))[place % 5],
            "label": plain(arm_label(*arm) if several else arm[0]),
        }
        yield rows, style | {"lw": 1.4}


def _percentages(panel: Any) -> None:
    panel.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")
