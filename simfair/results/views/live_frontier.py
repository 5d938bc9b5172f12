"""What each strategy costs on the live platform, at equal fairness."""

from typing import Any

import pandas as pd

from simfair.metrics.intervals import ARM, NO_UTILITY
from simfair.results.figures.comparison import arm_label
from simfair.results.figures.live import cost_of_levels
from simfair.results.result import Result
from simfair.results.view import Chart, Table, View
from simfair.results.views.findings import ONE_GROUP
from simfair.results.views.live import subject, with_backtest

NAMES = {"worst_ratio": "Worst ratio", "inverse_hhi": "1/HHI"}
LEADING_GAP = 0.8


def view(result: Result) -> View:
    facts, frontier, levels = result.facts, result.tables["frontier"], result.tables["equal_fairness"]
    if (
        frontier.loc[1:, "utility_source"].replace(NO_UTILITY, None).nunique() < 2
    ):  # then names need no source
        frontier, levels = (table.assign(utility_source=NO_UTILITY) for table in (frontier, levels))
    note = (
        "Cost is the share of the system's expected clicks given up, with a 95% interval over the seeds. It is read "
        "from the best line between two settings, chosen on the same seeds. The levels close 50%, 80% and 95% of the "
        "gap between the system and the fairest setting."
    )
    tables = [
        Table(
            f"Cost at equal fairness: {name.lower() if 'ratio' in name else name}",
            _costs(levels, measure),
            note * last,
        )
        for last, (measure, name) in enumerate(NAMES.items())
    ]
    every = {
        "Setting": [arm_label(*row) for row in frontier[["label", "utility_source"]].to_numpy()],
        "Cost": frontier["cost"].map("{:.1%}".format),
        **{name: frontier[measure].map("{:.2f}".format) for measure, name in NAMES.items()},
    }
    tables.append(Table("Every setting", pd.DataFrame(every), "Means over the seeds.", terminal=False))
    chart = Chart(
        "cost_of_levels",
        "Cost against fairness",
        frontier,
        cost_of_levels,
        "Down and to the right is better.",
    )
    finding = ONE_GROUP if facts["n_groups"] == 1 else _finding(frontier, levels)
    title = f"The frontier of {len(frontier) - 1:,} settings {subject(facts)}"
    return with_backtest(View(title, finding, tables, [chart]), result)


def _cost(row: Any) -> str:
    if pd.isna(row.cost):
        return "not reached"
    return f"{row.cost:.1%}" + f" ± {row.high - row.cost:.1%}" * bool(pd.notna(row.high))


def _costs(levels: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = [
        {"Strategy": arm_label(*arm), **{f"At {row.level:.2f}": _cost(row) for row in own.itertuples()}}
        for arm, own in levels[levels["measure"] == measure].groupby(ARM, sort=False, observed=True)
    ]
    return pd.DataFrame(rows)


def _finding(frontier: pd.DataFrame, levels: pd.DataFrame) -> str:
    said = []
    for measure, what in ("worst_ratio", "the worst group's ratio"), ("inverse_hhi", "1/HHI"):
        rows = levels[(levels["measure"] == measure) & (levels["gap"] == LEADING_GAP)].dropna(subset="cost")
        if rows.empty or f"{rows['level'].iloc[0]:.2f}" == f"{frontier.at[0, measure]:.2f}":
            said.append(f"No setting raises {what}.")
            continue
        best, *others = rows.sort_values("cost", kind="stable").itertuples()
        close = [arm_label(row.strategy, row.utility_source) for row in others if not row.low > best.high]
        said.append(
            f"To raise {what} from {frontier.at[0, measure]:.2f} to {best.level:.2f}, "
            f"{arm_label(best.strategy, best.utility_source)} costs {'least, ' * bool(others)}{_cost(best)} of clicks"
            + (f"; {', '.join(close)} may be as cheap." if close else ".")
        )
    return " ".join(said)
