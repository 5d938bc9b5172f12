"""The fairest setting within a limit on CTR, the Pareto front, and Figure 6 of Wang et al."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from simfair.metrics.intervals import ARM
from simfair.results.figures.comparison import arm_label
from simfair.results.figures.frontier import by_parameter, pareto_front
from simfair.results.result import Result
from simfair.results.view import Chart, Table, View
from simfair.results.views import comparison
from simfair.results.views.comparison import STAR, change, number
from simfair.results.views.findings import NO_FORECAST, nothing_to_compare
from simfair.results.views.replay import REPLAYED, scoring, subject, system_is

AS_FAIR = 0.99  # of the fairest setting's 1/HHI
TERMINAL_ROWS = 12


def view(result: Result) -> View:
    facts, differences = result.facts, result.tables["differences"]
    frontier, chosen = result.tables["frontier"], result.tables["chosen"]
    held_out = f"the other half of the {facts['parts']}"
    tables = []
    if len(chosen):
        title = f"Each strategy's choice, measured on {held_out}"
        measured = comparison.metrics_table(differences, ["ctr", "inverse_hhi", "item_gini"], title, STAR)
        settings = {
            (row["strategy"], row["utility_source"]): _setting(row, facts) for _, row in chosen.iterrows()
        }
        arms = differences[ARM].drop_duplicates().itertuples(index=False)
        measured.cells.insert(2, "Setting", [settings.get(tuple(arm)) or "-" for arm in arms])
        tables += [measured, comparison.changes_table(differences, facts["intervals"], REPLAYED)]
    tables.append(_front_table(frontier[frontier["on_front"]], facts))
    front = partial(pareto_front, max_ctr_loss=facts["max_ctr_loss"], chosen=chosen["setting"].tolist())
    charts = [
        Chart(
            "pareto_front",
            "Replayed clicks against fairness",
            frontier,
            front,
            "Every setting, on all of the data.",
        )
    ]
    if any(facts["swept"].values()):
        curves = partial(by_parameter, swept=facts["swept"])
        charts.append(
            Chart("by_parameter", "What each parameter does", frontier, curves, "On all of the data.")
        )
    charts.append(comparison.trade_off_chart(differences, f"The chosen settings on {held_out}"))
    title = f"The frontier of {len(frontier) - 1:,} settings for {subject(facts)}"
    return View(title, _finding(chosen, differences, facts), tables, charts)


def _setting(row: pd.Series, facts: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={row[key]:.4g}" for key in facts["swept"][row["strategy"]])


def _name(row: pd.Series, facts: Mapping[str, Any]) -> str:
    return arm_label(f"{row['strategy']} {_setting(row, facts)}".strip(), row["utility_source"])


def _finding(chosen: pd.DataFrame, differences: pd.DataFrame, facts: Mapping[str, Any]) -> str:
    """Of settings that are as good as equally fair, it leads with the one that gets the most clicks."""
    limit, where = f"{100 * facts['max_ctr_loss']:g}%", f"half of the {facts['parts']}"
    if obstacle := nothing_to_compare(differences, facts["n_groups"]):
        return obstacle
    if chosen.empty:
        return (
            f"{system_is(facts)}. On {where}, no setting is fairer and loses at most {limit} of its CTR. "
            "Raise max_ctr_loss."
        )
    fairest = chosen.iloc[0]
    best = chosen.loc[chosen.loc[chosen["inverse_hhi"] >= AS_FAIR * fairest["inverse_hhi"], "ctr"].idxmax()]
    if best["setting"] == fairest["setting"]:
        choice = (
            f"the fairest setting that loses at most {limit} of its CTR in replay is {_name(best, facts)}."
        )
    else:
        choice = (
            f"the best setting that loses at most {limit} of its CTR in replay is {_name(best, facts)}. "
            f"It is within 1% of the fairest, {_name(fairest, facts)}, and gets more clicks."
        )
    rows = differences.set_index([*ARM, "metric"])
    fairness, ctr = (rows.loc[(*best[ARM], metric)] for metric in ("inverse_hhi", "ctr"))
    allowed = -facts["max_ctr_loss"] * ctr.reference
    if ctr.low >= allowed:
        verdict = "so the limit holds"
    elif ctr.high < allowed:
        verdict = "so the limit does not hold"
    else:
        verdict = (
            f"so the limit {'may not hold' if ctr.difference < allowed else 'seems to hold, within noise'}"
        )
    return (
        f"{system_is(facts)}. Chosen on {where}, {choice} On the other half it takes group fairness (1/HHI) from "
        f"{fairness.reference:.1f} to {fairness.value:.1f} out of {facts['n_groups']:,}"
        f"{'' if fairness.significant else ', which may be noise'}. "
        f"The CTR of its records differs by {change(ctr, relative=True)}, {verdict}. {NO_FORECAST}"
    )


def _front_table(front: pd.DataFrame, facts: Mapping[str, Any]) -> Table:
    rows = [
        {
            "Strategy": row["strategy"],
            "Utility": row["utility_source"],
            "Setting": _setting(row, facts) or "-",
        }
        | {
            "CTR": number("ctr", row["ctr"], front["ctr"].max()),
            "1/HHI": number("inverse_hhi", row["inverse_hhi"]),
        }
        for _, row in front.sort_values("inverse_hhi", ascending=False)
        .drop_duplicates(["ctr", "inverse_hhi"])
        .iterrows()
    ]
    cells = pd.DataFrame(rows).replace({"Utility": {"none": "-"}})
    note = f"The best of many settings is flattered by noise. {scoring(facts)}"
    return Table("The Pareto front, on all of the data", cells, note, terminal=len(cells) <= TERMINAL_ROWS)
