"""Tables 3 to 6 and Figure 5 of Wang et al., for one log or one recommender."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from simfair.metrics.intervals import ARM, SYSTEM
from simfair.results.figures.comparison import over_time
from simfair.results.result import Result
from simfair.results.view import Chart, Table, View
from simfair.results.views import comparison
from simfair.results.views.comparison import STAR, metrics_table
from simfair.results.views.findings import finding

PAPERS = ["hr", "ctr", "inverse_hhi", "inverse_max_diff"]
REPLAYED = "Difference from system in this replay"
BASES = {
    "known": "true utility, known because the data is synthetic",
    "measured": "fair utility, measured on random exposures",
    "modelled": "fair utility modelled from the log, which has no random exposures",
}


def subject(facts: Mapping[str, Any]) -> str:
    return f"{facts['recommender']} on {facts['data']}" if facts["recommender"] else facts["data"]


def system_is(facts: Mapping[str, Any]) -> str:
    part = f"the first {100 * facts['until']:g}% of " * (facts["until"] < 1)
    return f'Here "system" is {part}the log as it was served'


def scoring(facts: Mapping[str, Any]) -> str:
    return f"Fairness counts {facts['n_groups']} groups and is scored on {BASES[facts['basis']]}."


def view(result: Result) -> View:
    facts, differences = result.facts, result.tables["differences"]
    until = f"{100 * facts['until']:g}%"
    averages = [f"mean_{metric}" for metric in PAPERS]
    tables = [
        metrics_table(
            differences,
            [*PAPERS, "item_gini", "coverage"],
            f"At {until} of the log",
            f"{STAR} {scoring(facts)} HR also depends on how many users a replay reaches.",
        ),
        metrics_table(differences, averages, f"Average till {until}", "Over every 1% after the warm-up."),
    ]
    if (differences["strategy"] != "system").any() and differences["low"].notna().any():
        tables.append(comparison.changes_table(differences, facts["intervals"], REPLAYED))
    if "utility_gains" in result.tables:
        tables.append(_utility_gains(result.tables["utility_gains"], until))
    if "recommender" in result.tables:
        tables.append(_recommender(result.tables["recommender"], facts["recommender"]))
    charts = [
        comparison.trade_off_chart(differences, "Replayed clicks against fairness"),
        Chart(
            "over_time",
            "Metrics over time",
            result.tables["snapshots"],
            over_time,
            "Cumulative, warm-up included.",
        ),
        comparison.groups_chart(result.tables["groups"], differences),
    ]
    title = f"Re-distributing the exposures of {subject(facts)}"
    return View(title, finding(differences, facts["n_groups"], _system(result)), tables, charts)


def _system(result: Result) -> str:
    """What `system` stands for. A log's start can be far more or less fair than its whole."""
    facts = result.facts
    fairness = result.tables["differences"].set_index([*ARM, "metric"]).loc[(*SYSTEM, "inverse_hhi")].value
    text = f"{system_is(facts)}, with a group fairness (1/HHI) of {fairness:.1f} out of {facts['n_groups']:,}"
    if facts["until"] < 1 and (whole := facts.get("whole_inverse_hhi")):
        seed = " first seed's" * (result.tables["summary"]["seed"].nunique() > 1)
        text += f" (the{seed} whole log has {whole:.1f})"
    return text + "."


def _utility_gains(gains: pd.DataFrame, until: str) -> Table:
    """Table 4's comparison, as changes."""
    cells = [f"{row.difference:+.2f}{'*' if row.significant else ' '}" for row in gains.itertuples()]
    table = comparison.by_arm(gains, cells, list(gains["metric"].unique()))
    table.columns = [*table.columns[:4], *(f"Avg {name}" for name in table.columns[4:])]
    note = "* differs from the same strategy with observed utility (p < 0.05, Holm-corrected)."
    return Table(f"Fairness gained over observed utility, at {until} and on average", table, note)


def _recommender(by_seed: pd.DataFrame, name: str) -> Table:
    """Table 6."""
    means = by_seed.drop(columns="seed").mean()
    cells = {key.upper(): f"{value:.3f}" for key, value in means.items() if "@" in key}
    cells |= {
        "Exposures": f"{means['exposures']:,.0f}",
        "Items": f"{means['items']:,.0f}",
        "CTR": f"{means['ctr']:.3f}",
    }
    return Table(f"{name}: accuracy on the test set, and its whole exposure log", pd.DataFrame([cells]))
