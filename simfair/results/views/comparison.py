"""The tables and charts of any experiment that compares strategies."""

from collections.abc import Sequence
from math import floor, log10
from typing import Any

import pandas as pd

from simfair.metrics.intervals import ARM, PRIMARY, SYSTEM
from simfair.results.figures.comparison import LABELS, exposure_by_group, trade_off
from simfair.results.view import Chart, Table

STAR = "* differs from system (p < 0.05, Holm-corrected). The other differences may be noise."
NEARLY_FAIREST = 0.8  # of the largest gain in 1/HHI


def number(metric: str, value: float, like: float = 1.0) -> str:
    """A rate gets the decimals that show three digits of `like`, so that a column of low CTRs can be compared."""
    if pd.isna(value):
        return "-"
    decimals = 2 if "inverse" in metric else 2 - floor(log10(like)) if 0 < like < 0.1 else 3
    return f"{value:.{decimals}f}"


def change(row: Any, *, relative: bool, short: bool = False) -> str:
    """A row of `differences` as "+3.1% (+1.0% to +5.2%)" or "+3.1% ± 2.1%", or in the metric's own unit."""
    scale, form = (row.reference, "+.1%") if relative and row.reference else (1.0, "+.2f")
    middle, low, high = (format(value / scale, form) for value in (row.difference, row.low, row.high))
    if pd.isna(row.low):
        return middle
    return (
        f"{middle} ± {(row.high - row.difference) / scale:{form[1:]}}"
        if short
        else f"{middle} ({low} to {high})"
    )


def by_arm(differences: pd.DataFrame, cells: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """One row for each arm, in order, and one column of `cells` for each metric."""
    arms = pd.MultiIndex.from_frame(differences[ARM].drop_duplicates())
    wide = differences.assign(cell=cells).pivot(index=ARM, columns="metric", values="cell").reindex(arms)
    wide = wide[list(metrics)].rename(columns=lambda metric: LABELS.get(metric.removeprefix("mean_"), metric))
    wide = wide.reset_index().rename(columns={"strategy": "Strategy", "utility_source": "Utility"})
    return wide.replace({"Utility": {"none": "-"}}).rename_axis(columns=None)


def _star(row: Any) -> str:
    return "*" if row.significant else " "


def metrics_table(
    differences: pd.DataFrame, metrics: Sequence[str], title: str, note: str = STAR, *, terminal: bool = True
) -> Table:
    """Each arm's mean of each metric, starred where it differs from its reference."""
    cells = [number(row.metric, row.value, row.reference) + _star(row) for row in differences.itertuples()]
    shown = [
        metric
        for metric in metrics
        if differences.loc[differences["metric"] == metric, "value"].notna().any()
    ]
    return Table(title, by_arm(differences, cells, shown), note, terminal)


def changes_table(differences: pd.DataFrame, method: str, title: str = "Change from system") -> Table:
    """What each arm changes in CTR and 1/HHI. `method` says where the intervals come from."""
    others = differences[differences["strategy"] != "system"]
    cells = [
        change(row, relative=row.metric == "ctr", short=True) + _star(row) for row in others.itertuples()
    ]
    return Table(f"{title}, with 95% intervals", by_arm(others, cells, PRIMARY), method)


def has_clicks(differences: pd.DataFrame) -> bool:
    return bool((differences.loc[differences["metric"] == "ctr", "value"] > 0).any())


def leader(differences: pd.DataFrame) -> tuple[str, str] | None:
    """Of the arms that are nearly the fairest, the one with the highest CTR. Those clearly fairer come first."""
    fairness, ctr = (differences[differences["metric"] == m].set_index(ARM) for m in ("inverse_hhi", "ctr"))
    gains = fairness["difference"]
    fairest = fairness[(gains > 0) & (gains >= NEARLY_FAIREST * gains.max())]
    if fairest["significant"].any():
        fairest = fairest[fairest["significant"]]
    return ctr.loc[fairest.index, "value"].idxmax() if len(fairest) and has_clicks(differences) else None


def trade_off_chart(differences: pd.DataFrame, title: str = "Clicks against fairness") -> Chart:
    numbers = differences[differences["metric"].isin(PRIMARY)]
    caption = "Up and to the right is better. Bars are 95% intervals for the difference from system."
    return Chart("trade_off", title, numbers, trade_off, caption)


def groups_chart(groups: pd.DataFrame, differences: pd.DataFrame) -> Chart:
    """The system beside the arm that the finding names."""
    shown = pd.MultiIndex.from_frame(groups[ARM]).isin([SYSTEM, leader(differences) or SYSTEM])
    numbers = groups[shown & (groups["seed"] == groups["seed"].min())]
    caption = "At the end of the first seed. The groups that the system under-exposes most come first."
    return Chart(
        "exposure_by_group", "Exposure against utility by group", numbers, exposure_by_group, caption
    )
