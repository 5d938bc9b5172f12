"""A sweep of an experiment that compares strategies: clicks against fairness, for every setting."""

import pandas as pd

from simfair.metrics.intervals import ARM, PRIMARY
from simfair.results.figures.comparison import LABELS, arm_label
from simfair.results.figures.sweep import trade_offs
from simfair.results.sweep.jobs import Jobs
from simfair.results.view import Chart, Table, View
from simfair.results.views import comparison
from simfair.results.views.findings import effects, nothing_to_compare

NUMBERS = ["value", "reference", "difference", "low", "high"]
_IN_THE_ARM = ["strategy.name", "utility.name"]


def view(jobs: Jobs, title: str) -> View:
    rows = _by_setting(jobs)
    seeds = " Values and bounds are means over the seeds." if "seed" in jobs.varied else ""
    caption = f"Up and to the right is better. Bars are 95% intervals for the difference from system.{seeds}"
    note = (
        "Changes are from the same job's system, with 95% intervals. "
        f"* p < 0.05, Holm-corrected within each job but not across jobs.{seeds}"
    )
    if rows.loc[rows["strategy"] != "system", "low"].isna().all():
        caption, note = (
            f"Up and to the right is better.{seeds}",
            f"Changes are from the same job's system.{seeds}",
        )
    chart = Chart("trade_off", "Clicks against fairness", _points(rows), trade_offs, caption)
    return View(title, _finding(rows, jobs), [Table("Each setting", _cells(rows), note)], [chart])


def _by_setting(jobs: Jobs) -> pd.DataFrame:
    """A row for each arm, metric and `setting`, averaged over seeds. `path` is the setting but for one number."""
    rows = jobs.table("differences")
    rows = rows[rows["metric"].isin(PRIMARY)]
    rows = rows.sort_values("strategy", key=lambda names: names != "system", kind="stable")
    parts = []
    for _, arm in rows.groupby(ARM, sort=False, observed=True):
        settings = jobs.varied.loc[arm["job"]].set_axis(arm.index)
        keys = _that_matter(settings, arm)
        numbers = settings[keys].apply(pd.to_numeric, errors="coerce").dropna(axis=1)
        along = max(numbers, key=lambda key: numbers[key].nunique(), default=None)
        order = numbers[along].sort_values(kind="stable").index if along else arm.index
        named = {"setting": keys, "path": [key for key in keys if key != along]}
        parts.append(arm.assign(**{n: arm["job"].map(jobs.labels(k)) for n, k in named.items()}).loc[order])
    groups = pd.concat(parts).groupby([*ARM, "setting", "path", "metric"], sort=False, observed=True)
    return groups.agg(dict.fromkeys(NUMBERS, "mean") | {"significant": "all"}).reset_index()


def _that_matter(settings: pd.DataFrame, arm: pd.DataFrame) -> list[str]:
    """The settings that are the arm's own or move its numbers. A sweep of alpha repeats `random` unchanged."""
    keys = list(settings)
    for key in sorted(keys, key=lambda key: key not in _IN_THE_ARM):
        own = key.startswith("strategy.") and key not in _IN_THE_ARM and (arm["strategy"] != "system").all()
        others = [settings[other] for other in keys if other != key]
        if key != "seed" and not own and (arm.groupby([arm["metric"], *others])["value"].nunique() < 2).all():
            keys.remove(key)
    return [key for key in keys if key != "seed"]


def _sides(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    ctr, fairness = (rows[rows["metric"] == metric].reset_index(drop=True) for metric in PRIMARY)
    return ctr, fairness


def _points(rows: pd.DataFrame) -> pd.DataFrame:
    sides = _sides(rows)
    points = sides[0][[*ARM, "setting", "path"]].assign(
        label=sides[0]["setting"].str.replace("strategy.", "")
    )
    for metric, side in zip(PRIMARY, sides, strict=True):
        points[metric] = side["value"]
        points[f"{metric}_low"], points[f"{metric}_high"] = (
            side["reference"] + side[end] for end in ("low", "high")
        )
    return points


def _cells(rows: pd.DataFrame) -> pd.DataFrame:
    sides = dict(zip(PRIMARY, _sides(rows), strict=True))
    arms = sides["ctr"]
    cells = {"Strategy": arms["strategy"], "Utility": arms["utility_source"].replace("none", "-")}
    if arms["setting"].any():
        cells["Setting"] = arms["setting"].str.replace("strategy.", "").replace("", "-")
    for metric, side in sides.items():
        cells[LABELS[metric]] = [
            comparison.number(metric, value, side["value"].max()) for value in side["value"]
        ]
    for metric, side in sides.items():
        cells[f"{LABELS[metric]} change"] = [
            "- "
            if row.strategy == "system"
            else comparison.change(row, relative=metric == "ctr", short=True)
            + ("*" if row.significant else " ")
            for row in side.itertuples()
        ]
    return pd.DataFrame(cells)


def _finding(rows: pd.DataFrame, jobs: Jobs) -> str:
    if obstacle := nothing_to_compare(rows):
        return obstacle
    ctr, fairness = _sides(rows)
    replayed = jobs.runs[0].record["procedure"] in ("replay", "frontier")
    low, high = (
        comparison.number("ctr", end, ctr["value"].max()) for end in ctr["value"].agg(["min", "max"])
    )
    spread = (
        f"{jobs.across()}, group fairness (1/HHI) runs from {fairness['value'].min():.1f} "
        f"to {fairness['value'].max():.1f} and CTR from {low} to {high}."
    )
    best = comparison.leader(pd.concat([side.assign(strategy=side.index) for side in (ctr, fairness)]))
    if best is None:
        return f"{spread} No setting is fairer than system."
    clicks, fair = ctr.loc[best[0]], fairness.loc[best[0]]
    name = arm_label(fair.strategy, fair.utility_source) + (f" with {fair.setting}" if fair.setting else "")
    return (
        f"{spread} Among the fairest settings, {name} has the highest CTR, on the data that picked it. "
        f"Against system's {fair.reference:.1f}, it {effects(fair, clicks, replayed=replayed)}"
    )
