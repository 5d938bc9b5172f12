"""The live simulation: how the policies compare, and how well its world fits the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simfair.results.figures.live import WORST_TENTH, over_days, world_fit
from simfair.results.result import Result
from simfair.results.view import Chart, Table, View
from simfair.results.views import comparison
from simfair.results.views.backtest import backtest_caveat, backtest_tables
from simfair.results.views.comparison import ARM, STAR
from simfair.results.views.findings import finding

SHOWN = ["ctr", "worst_ratio", "inverse_hhi", "item_gini", "worst_tenth", "regret"]
MOST_GROUPS = 30
HEADERS = {"worst_ratio": "Worst ratio", "worst_tenth": WORST_TENTH, "regret": "Regret"}


def view(result: Result) -> View:
    facts, tables, differences = result.facts, result.tables, result.tables["differences"]
    shown = [_at_the_end(differences, facts)]
    if (differences["strategy"] != "system").any() and differences["low"].notna().any():
        shown.append(comparison.changes_table(differences, f"Paired over {facts['repeats']} seeds."))
    if tables["summary"]["utility_error"].notna().any():
        shown.append(_agent(tables["summary"]))
    charts = [
        comparison.trade_off_chart(differences),
        Chart(
            "over_time", "Metrics over time", tables["snapshots"], over_days, "Cumulative, warm-up included."
        ),
        comparison.groups_chart(result.tables["groups"], differences),
    ]
    if facts["auc"] is not None:
        shown += _fit(tables["fit_calibration"], tables["fit_groups"], facts["auc"])
        rates = pd.concat([tables["fit_calibration"], tables["fit_groups"]], ignore_index=True)
        charts.append(
            Chart("world_fit", "The world against held-out data", rates, world_fit, "Larger dots: more rows.")
        )
    answer = finding(differences, facts["n_groups"]) + _worst_ratios(differences)
    return with_backtest(View(f"Live policies {subject(facts)}", answer, shown, charts), result)


def subject(facts: Mapping[str, Any]) -> str:
    return f"over {facts['recommender'] or 'the factor model'}, in a world fitted to {facts['data']}"


def with_backtest(shown: View, result: Result) -> View:
    """A run on a twin says how well that twin foretold the log."""
    if not (record := result.facts.get("backtest")):
        return shown
    tables = [*shown.tables, *backtest_tables(result.tables["backtest"])]
    return replace(shown, finding=shown.finding + backtest_caveat(record), tables=tables)


def _worst_ratios(differences: pd.DataFrame) -> str:
    rows, best = (
        differences[differences["metric"] == "worst_ratio"].set_index(ARM),
        comparison.leader(differences),
    )
    if best not in rows.index:
        return ""
    row = rows.loc[best]
    return f" The worst group then gets {row.value:.0%} of what it merits, against {row.reference:.0%}."


def _at_the_end(differences: pd.DataFrame, facts: Mapping[str, Any]) -> Table:
    title = (
        f"After {facts['requests']:,} requests of {facts['users']:,} users for {facts['slate']} items each"
    )
    note = (
        f"{STAR} Fairness counts {facts['n_groups']} groups, weighs exposure by position and is scored on true "
        "utility, while a policy steers by the utility that it believes. The worst tenth are the users with the "
        "lowest expected CTR. Regret is against ranking by the truth."
    )
    table = comparison.metrics_table(differences, [*SHOWN, *facts.get("metrics", ())], title, note)
    cells = table.cells.rename(columns=HEADERS)
    if facts["churn"]:  # otherwise every policy serves the same slots, and CTR says it all
        clicks = differences[differences["metric"] == "clicks"]
        cells.insert(
            2, "Clicks", [f"{row.value:,.0f}{'*' if row.significant else ' '}" for row in clicks.itertuples()]
        )
    return Table(title, cells, note)


def _agent(summary: pd.DataFrame) -> Table:
    means = (
        summary.groupby(ARM, sort=False, observed=True)[["utility_error", "fallbacks"]]
        .mean()
        .dropna()
        .reset_index()
    )
    cells = {
        "Strategy": means["strategy"],
        "Utility": means["utility_source"],
        "Error in utility": means["utility_error"].map("{:.1%}".format),
        "Fallbacks": means["fallbacks"].map("{:,.0f}".format),
    }
    note = (
        "The error is in a group's share of utility as the agent believed it at the end, on average. "
        "A fallback is a slot for which no group passed the gate, or the planned group had nothing to show."
    )
    return Table("What the agent believed", pd.DataFrame(cells), note, terminal=False)


def _fit(calibration: pd.DataFrame, groups: pd.DataFrame, auc: float) -> list[Table]:
    def gap(rates: pd.DataFrame) -> str:
        return f"{np.average((rates['predicted'] - rates['actual']).abs(), weights=rates['rows']):.3f}"

    def mean(column: str) -> str:
        return f"{np.average(groups[column], weights=groups['rows']):.3f}"

    overall = {
        "Rows": f"{groups['rows'].sum():,}",
        "AUC": f"{auc:.3f}",
        "CTR": mean("actual"),
        "World's CTR": mean("predicted"),
        "Calibration error": gap(calibration),
        "Error by group": gap(groups),
    }
    note = (
        "For the first seed. The errors are mean gaps in CTR, over tenths of the predictions and over groups."
    )
    cut = f"The {MOST_GROUPS} with most rows; fit_groups.parquet has all." * (len(groups) > MOST_GROUPS)
    groups = groups.nlargest(MOST_GROUPS, "rows").sort_index()
    by_group = {
        "Group": groups["group"].astype(str),
        "Rows": groups["rows"].map("{:,}".format),
        "CTR": groups["actual"].map("{:.3f}".format),
        "World's CTR": groups["predicted"].map("{:.3f}".format),
    }
    return [
        Table("The world against the tenth of the data held out of its fit", pd.DataFrame([overall]), note),
        Table("Held-out CTR by group", pd.DataFrame(by_group), cut, terminal=False),
    ]
