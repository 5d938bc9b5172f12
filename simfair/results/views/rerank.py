"""What a floor costs on scored candidates, who gains and who pays, and what to ship."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from simfair.results.figures.plan import before_and_after
from simfair.results.figures.rerank import cost_against_ratio, losses
from simfair.results.result import Result
from simfair.results.text import between, figure, named
from simfair.results.view import Chart, Headline, Section, Table, View

HEADLINE = Headline(
    "the cost", "{:.2%}", lambda tables, _: tables["summary"].set_index("strategy")["cost"].to_dict()
)
GROUPS_SHOWN = 30
FEW_ROWS = 100  # an effective sample below this gives intervals that are too narrow
MEASURES = {"ndcg": "NDCG", "mmf": "MMF", "gini": "Gini", "entropy": "Entropy", "min_max_ratio": "Min/max"}
MEASURES |= {"ee_loss": "EE loss", "awrf": "AWRF"}
SERVE = """import simfair

reranker = simfair.Reranker.load("reranker.json")
slate = reranker.rank(item_ids, scores)"""


def view(result: Result) -> View:
    facts, tables = result.facts, result.tables
    summary = tables["summary"]
    main = _outcomes(summary).assign(
        **{"Over the optimum": [_cost(r.excess_cost) if r.reached else "-" for r in summary.itertuples()]},
        Settings=summary["settings"],
    )
    note = "Cost is the share of position-weighted score given up. Knobs are as given; the chart turns them."
    measures = pd.DataFrame({title: summary[key].map("{:.4f}".format) for key, title in MEASURES.items()})
    measures.insert(0, "Strategy", summary["strategy"])
    shown = [
        Table(
            f"{facts['requests']:,} requests, {facts['n_groups']:,} groups, merit by {facts['merit']}",
            main,
            note,
        ),
        Table(
            "On the later half of the requests",
            _outcomes(tables["later_half"]),
            "Boosts were fitted on the earlier.",
        ),
        *([_clicks(tables["clicks"])] if "clicks" in tables else []),
        Table("The field's measures", measures, "Fairness is of exposure per merit.", terminal=False),
    ]
    curve = partial(cost_against_ratio, floor=facts["floor"], optimum=facts["optimum"])
    sections = [
        Section(
            "What does each floor cost?",
            [
                "Each line is one strategy at several floors, or with its knob turned up and down. The "
                "optimum knows every request beforehand, and no strategy can lie below it."
            ],
            [Chart("cost_against_floor", "Cost against the floor reached", tables["curves"], curve)],
        ),
        _groups(tables["groups"], facts),
        _users(tables["users"], facts),
        Section("What do I ship?", [_shipping(tables["later_half"], facts["floor"])], code=SERVE),
    ]
    return View(f"Re-ranking {facts['data']}", _finding(summary, facts), shown, sections=sections)


def _cost(share: float) -> str:
    return f"{round(share, 7) + 0.0:.{2 if abs(share) >= 0.01 else 3}%}"


def _outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Strategy": rows["strategy"],
            "Worst ratio": rows["worst_ratio"].map("{:.3f}".format),
            "Cost": rows["cost"].map(_cost),
        }
    )


def _finding(summary: pd.DataFrame, facts: Mapping[str, Any]) -> str:
    rows, floor = summary.set_index("strategy"), facts["floor"]
    today, own, best = rows.iloc[0], rows.loc[facts["chosen"]], rows.loc[facts["optimum"]]
    opening = (
        f"By score alone, the worst group gets {today['worst_ratio']:.0%} of the exposure that it merits."
    )
    if today["worst_ratio"] >= floor and best["cost"] <= 0:
        return f"{opening} That already meets the floor of {floor:g}."
    done = f"{own.name} brings that to {own['worst_ratio']:.0%}, for {_cost(own['cost'])} of the score."
    if not best["reached"]:
        return f"{opening} These candidates cannot meet a floor of {floor:g}; the notes say why. {done}"
    return (
        f"{opening} {done} No policy meets a floor of {floor:g} for less than {_cost(facts['least_cost'])}."
    )


def _groups(groups: pd.DataFrame, facts: Mapping[str, Any]) -> Section:
    before, after = (
        groups[groups["strategy"] == name].set_index("group") for name in ("system", facts["chosen"])
    )
    moved = ((after["exposure"] - before["exposure"]) / before["exposure"].sum()).sort_values()
    text = f"Under {facts['chosen']} no group's exposure changes."
    if moved.iloc[-1] > 0:
        text = (
            f"Under {facts['chosen']}, {(moved > 0).sum():,} of the {len(moved):,} groups gain and "
            f"{(moved < 0).sum():,} pay, and {moved[moved > 0].sum():.1%} of all exposure moves. "
            f"{named(moved.index[-1])} gains the most of it, "
            f"{moved.iloc[-1]:.1%}, and {named(moved.index[0])} pays the most, {-moved.iloc[0]:.1%}."
        )
    ratios = pd.DataFrame({"ratio_before": before["ratio"], "ratio_after": after["ratio"]}).dropna()
    ratios, caption = ratios.sort_values("ratio_before").reset_index(), ""
    if len(ratios) > GROUPS_SHOWN:
        ratios = pd.concat([ratios[: GROUPS_SHOWN - 10], ratios[-10:]])
        caption = (
            f"The {GROUPS_SHOWN - 10} least exposed groups and the 10 most. groups.parquet has them all."
        )
    chart = Chart(
        "groups",
        "Each group, before and after",
        ratios,
        partial(before_and_after, floor=facts["floor"]),
        caption,
    )
    return Section("Which groups gain, and which pay?", [text], [chart])


def _users(users: pd.DataFrame, facts: Mapping[str, Any]) -> Section:
    unit, shown = facts["unit"], users[users["strategy"].isin([facts["chosen"], facts["optimum"]])]
    loss = users[users["strategy"] == facts["chosen"]].set_index("quantile")["loss"]
    text = (
        f"Under {facts['chosen']} the median {unit} loses {_cost(loss[0.5])} of the score, one in a hundred loses "
        f"{_cost(loss[0.99])} or more, and the worst {_cost(loss[1.0])}. "
        "Guarantee's max_loss bounds each request's loss."
    )
    chart = Chart("losses", f"How the cost falls on {unit}s", shown, partial(losses, unit=unit))
    return Section(f"Which {unit}s pay?", [text], [chart])


def _shipping(later: pd.DataFrame, floor: float) -> str:
    fixed, online = (row for _, row in later[:2].iterrows())
    return (
        f"boosts.csv has a number to add to the scores of each group, fitted on the earlier half of the requests. On "
        f"the later half it leaves the worst group at {fixed['worst_ratio']:.3f}, against a floor of {floor:g}, for "
        f"{_cost(fixed['cost'])} of the score. reranker.json adjusts its boosts as it serves, and ends there at "
        f"{online['worst_ratio']:.3f} for {_cost(online['cost'])}."
    )


def _clicks(clicks: pd.DataFrame) -> Table:
    rows = list(clicks.itertuples())
    cells = {
        "Strategy": clicks["strategy"],
        "Estimator": clicks["estimator"].map({"snips": "SNIPS", "doubly_robust": "DR"}),
        "Clicks": [figure(row.clicks, ".3g") for row in rows],
        "95% interval": [between(row.clicks_low, row.clicks_high, ".3g") for row in rows],
        "Change": [
            "-" if row.strategy == "system" else between(row.change_low, row.change_high, "+.2g")
            for row in rows
        ],
        "Effective rows": clicks["effective_rows"].map("{:,.0f}".format),
    }
    note = "By self-normalised IPS and the doubly robust estimator. Change is from system, as a 95% interval."
    doubt = (clicks["mean_weight"] - 1).abs() > 0.02 + 4 / clicks["effective_rows"] ** 0.5
    if (clicks["effective_rows"] < FEW_ROWS).any():
        note += f" Do not trust rows with fewer than {FEW_ROWS} effective rows."
    if doubt.any():
        first = clicks[doubt].iloc[0]
        note += (
            f" The weights of {first.strategy} average {first.mean_weight:.2f}, not "
            "1: the propensities are wrong, or the log could never have made some of its placements."
        )
    return Table("Clicks for each request, estimated from the log", pd.DataFrame(cells), note)
