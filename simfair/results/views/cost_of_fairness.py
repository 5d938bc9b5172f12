"""Carter and Louie's Figures 1 to 5, for one set of items."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simfair.results.figures.ranking import cost_and_utility, distribution, label
from simfair.results.result import Result
from simfair.results.view import Chart, Headline, Table, View

KEY = "DPR, DTR and DIR: the worst-off group's exposure, exposure per utility and CTR per utility over the best-off's."
BAND = "Lines are medians and bands span all the seeds. An infeasible seed counts as the costliest."
LISTED = 12  # more groups than this are shown only in the report
MOST_ROWS = 50  # of the report's table of groups


def view(result: Result) -> View:
    facts, summary = result.facts, result.tables["summary"]
    groups = result.tables["groups"]
    sizes = groups.groupby("group", sort=False)["items"].first()
    names = {"all": f"all {sizes.sum():,} items", "sample": f"{facts['sample']} items from each group"}
    measure = "Rating" if facts["rated"] else "Relevance"
    draw = partial(distribution, measure=measure)
    charts = [
        Chart("relevance", f"{measure} by group", result.tables["relevance"], draw, "The largest groups.")
    ]
    tables, findings = [], []
    for case, rows in summary.groupby("case", sort=False):
        seeds = rows["seed"].nunique()
        noise = f" with noise of {facts['noise']:g}" if facts["noise"] else ""
        subject = names[case] + noise + (f" (median of {seeds} seeds)" if seeds > 1 else "")
        tables.append(_costs(rows, f"Ranking {subject}", seeds))
        findings.append(f"On {subject}, {_finding(rows, seeds)}.")
        curves = _across_seeds(result.tables["curves"].query("case == @case"))
        title = f"Cost of fairness and utility: {names[case]}"
        charts.append(Chart(f"cost_{case}", title, curves, cost_and_utility, BAND if seeds > 1 else ""))
        if case == "all" and not facts["noise"] and _free_by_ties(rows):
            findings.append("Tied items can swap places at no loss (noise=0.05 breaks the ties).")
    tables.append(_groups(groups, summary["seed"].iloc[0] if facts["noise"] else None))
    return View(
        f"The cost of fairness for {facts['data']}", " ".join([_demand(facts), *findings]), tables, charts
    )


def _demand(facts: Mapping[str, Any]) -> str:
    ratio = facts["min_ratio"]
    if isinstance(ratio, Mapping):
        return "min_ratio is " + ", ".join(f"{value:g} for {group}" for group, value in ratio.items()) + "."
    return (
        "Fairness is exact (min_ratio=1)." if ratio == 1 else f"Fairness is relaxed to min_ratio={ratio:g}."
    )


def _free_by_ties(rows: pd.DataFrame) -> bool:
    """Whether the constraints cost nothing, though they changed the groups' exposure."""
    return bool((rows["relative_cost"] == 0).all() and np.ptp(rows["dpr"]) > 1e-6)


def _quantile(costs: pd.Series, share: float) -> float:
    """An infeasible seed counts as the costliest, since leaving it out would flatter the constraint."""
    value = np.quantile(costs.fillna(np.inf), share, method="inverted_cdf")
    return float(value) if value < np.inf else np.nan


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%" if share >= 1e-3 or not share else f"{100 * share:.2g}%"


def _finding(rows: pd.DataFrame, seeds: int) -> str:
    if (rows["relative_cost"] == 0).all():
        return "no constraint costs anything"
    clauses = []
    for constraint, own in rows[rows["constraint"] != "none"].groupby("constraint", sort=False):
        cost, name = _quantile(own["relative_cost"], 0.5), label(constraint).lower()
        if np.isnan(cost):
            best = np.floor(1000 * own["best_ratio"].median()) / 1000
            clauses.append(f"{name} is infeasible" + (f" above min_ratio={best:g}" if best < 1 else ""))
        else:
            clauses.append(f"{name} costs {_percent(cost) + ' of utility' if cost else 'nothing'}")
        if 0 < (failed := (~own["feasible"]).sum()) < seeds:
            clauses[-1] += f" (infeasible in {failed} of {seeds})"
        elif (worst := own["relative_cost"].max()) > cost:
            clauses[-1] += f" (at worst {_percent(worst)})"
    return "; ".join(clauses)


def _costs(rows: pd.DataFrame, title: str, seeds: int) -> Table:
    most, cells = rows.loc[rows["constraint"] == "none", "utility"].median(), []
    for constraint, own in rows.groupby("constraint", sort=False):
        cost = _quantile(own["relative_cost"], 0.5)
        line = {"Constraint": label(constraint), "Utility": "infeasible", "Cost": "", "Cost %": ""}
        if not np.isnan(cost):
            lost = _quantile(own["cost_of_fairness"], 0.5)
            line |= {
                "Utility": f"{most - lost:.6g}",
                "Cost": f"{lost:.3g}",
                "Cost %": _percent(cost),
            }
        for ratio in ("dpr", "dtr", "dir"):
            line[ratio.upper()] = (
                "" if np.isnan(cost) or own[ratio].isna().all() else f"{own[ratio].median():.3f}"
            )
        if seeds > 1:
            line["Worst"] = _percent(own["relative_cost"].max()) if own["feasible"].all() else "infeasible"
        cells.append(line)
    return Table(title, pd.DataFrame(cells), KEY if rows["case"].iloc[0] == "all" else "")


def _across_seeds(curves: pd.DataFrame) -> pd.DataFrame:
    """The utility shown is what the median cost leaves of the median unconstrained utility."""
    costs = curves.groupby(["constraint", "min_ratio"], sort=False)["relative_cost"]
    shares = {"relative_cost": 0.5, "low": 0.0, "high": 1.0}
    table = pd.DataFrame({name: costs.agg(_quantile, share) for name, share in shares.items()}).reset_index()
    most = (curves["utility"] + curves["cost_of_fairness"]).groupby(curves["seed"]).max().median()
    return table.assign(utility=most * (1 - table["relative_cost"]))


def _groups(groups: pd.DataFrame, seed: int | None) -> Table:
    plain = groups[groups["constraint"] == "none"]
    cells = {
        "Group": plain["group"].tolist(),
        "Items": [f"{size:,}" for size in plain["items"]],
        "Relevance": [f"{utility:.4g}" for utility in plain["utility"]],
    }
    for constraint, own in groups.groupby("constraint", sort=False):
        header = "Unconstrained" if constraint == "none" else constraint.split("_")[1].capitalize()
        cells[header] = [f"{exposure:.4g}" for exposure in own["exposure"]]
    title = "Mean relevance, and mean exposure under each constraint" + (
        "" if seed is None else f" (seed {seed})"
    )
    if len(plain) > MOST_ROWS:
        title += f": the {MOST_ROWS} largest of {len(plain):,} groups"
    shown = plain["items"].reset_index(drop=True).nlargest(MOST_ROWS).index.sort_values()
    return Table(title, pd.DataFrame(cells).loc[shown], terminal=len(plain) <= LISTED)


def _median_costs(tables: Mapping[str, pd.DataFrame], _: Mapping[str, Any]) -> dict[str, float]:
    rows = tables["summary"].query("case == 'all' and constraint != 'none'")
    costs = rows["relative_cost"].fillna(np.inf).groupby(rows["constraint"].map(label), sort=False)
    return dict(costs.agg(np.quantile, 0.5, method="inverted_cdf").replace(np.inf, np.nan))


HEADLINE = Headline(
    "the share of utility lost", "{:.2%}", _median_costs, "On all items. A dash is infeasible."
)
