"""What an audit shows of the slices of a log, and of how they differ from the baseline."""

from typing import Any

import pandas as pd

from simfair.metrics.shares import UNDER
from simfair.results.figures.audit import by_slice
from simfair.results.result import Result
from simfair.results.text import between, figure, named
from simfair.results.view import Chart, Section, Table

LINES, LISTED = 6, 15  # groups in the figure, and changes in the table
METRICS = {  # name and format
    "ctr": ("CTR", ".2%"),
    "value": ("Value per row", ",.4g"),
    "inverse_hhi": ("1/HHI", ",.2f"),
    "worst_ratio": ("Worst ratio", ".2f"),
}


def finding(result: Result) -> str:
    by, baseline, rows = result.facts["by"], result.facts["baseline"], result.tables["differences"]
    rows = rows[rows["slice"] != baseline]
    if not (n := rows["slice"].nunique()):
        return f"Every row has the same {by}, {named(baseline)}, so there are no slices to compare."
    moved = _moved(rows)
    largest = "No group's ratio clearly differs."
    if len(moved):
        top = next(moved.itertuples())
        where = f" in {named(top.slice)}" * (n > 1)
        largest = (
            f"The ratio clearly differs for {moved['group'].nunique():,} of {rows['group'].nunique():,} groups, "
            f"most for {named(top.group)}{where}: {top.value:.2f} against {top.reference:.2f}."
        )
    if n > 1:
        differ = rows["significant"][rows["metric"] == "ctr"].sum() or "none"
        return f"Against {by} {named(baseline)}, CTR clearly differs in {differ} of {n:,} other slices. {largest}"
    own = {row.metric: row for row in rows[rows["metric"] != "ratio"].itertuples()}
    effects = [_effect(own[metric]) for metric in ("worst_ratio", "ctr", "value") if metric in own]
    return (
        f"For {by} {named(rows['slice'].iloc[0])} against {named(baseline)}: {'; '.join(effects)}. {largest}"
    )


def _effect(row: Any) -> str:
    name, form = METRICS[row.metric]
    name = name if name.isupper() else name.lower()
    noise = "" if row.significant else ", may be noise"
    return f"{name} {row.value:{form}} against {row.reference:{form}} ({_change(row)}{noise})"


def _change(row: Any) -> str:
    """The interval of a difference: relative for what is counted per row, and otherwise as it is."""
    if row.metric in ("ctr", "value") and row.reference > 0:
        return between(row.low / row.reference, row.high / row.reference, "+.1%")
    return between(row.low, row.high, "+,.2f")


def _moved(rows: pd.DataFrame) -> pd.DataFrame:
    """The clear changes in a group's ratio, the largest first."""
    moved = rows[rows["significant"] & (rows["metric"] == "ratio")]
    size = (moved["value"] ** 0.5 - moved["reference"] ** 0.5).abs()
    return moved.loc[size.sort_values(ascending=False, kind="stable").index]


def section(result: Result) -> Section:
    return Section(f"Slices by {result.facts['by']}", [], [_chart(result)], _tables(result))


def _tables(result: Result) -> list[Table]:
    summary, rows, facts = result.tables["summary"], result.tables["differences"], result.facts
    slices = summary.assign(under=summary["verdict"] == UNDER).groupby("slice", sort=False)
    totals = slices[["exposures", "under"]].sum()
    cells = {"Slice": [*totals.index], "Rows": [*totals["exposures"].map("{:,}".format)]}
    for metric, (name, form) in METRICS.items():
        if own := [*rows[rows["metric"] == metric].itertuples()]:
            cells[name] = [figure(row.value, form) for row in own]
            cells[f"{name} change"] = [_change(row) + " *"[bool(row.significant)] for row in own]
    cells["Groups under-exposed"] = [*totals["under"].map("{:,}".format)]
    note = (
        f"A change is the 95% interval of the difference from {named(facts['baseline'])}; * marks one that stands "
        "after allowing for their number. All slices are held to the same utility."
    )
    shown = [Table("", pd.DataFrame(cells), note)]
    if len(moved := _moved(rows).head(LISTED)):
        changes = {
            "Group": moved["group"],
            "Slice": moved["slice"],
            "Ratio": moved["value"].map(figure),
            "In baseline": moved["reference"].map(figure),
            "Change": [*map(_change, moved.itertuples())],
        }
        shown += [Table("The largest clear changes in a group's ratio", pd.DataFrame(changes))]
    return shown


def _chart(result: Result) -> Chart:
    summary, overall = result.tables["summary"], result.tables["overall"]
    owed = overall.nlargest(LINES, "shortfall")["group"]
    rows = summary.loc[summary["group"].isin(owed), ["slice", "group", "ratio", "low", "high"]]
    caption = f"The {LINES} groups that are owed most. " * (len(overall) > LINES) + "Bars are 95% intervals."
    return Chart("ratio_by_slice", f"Ratios by {result.facts['by']}", rows, by_slice, caption)
