"""The long run: whether a floor pays for itself, after how long, and at which thresholds."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from simfair.metrics.intervals import ARM, SYSTEM
from simfair.results.figures.comparison import arm_label
from simfair.results.figures.ecosystem import PANELS, by_threshold, over_days
from simfair.results.result import Result
from simfair.results.text import between, figure
from simfair.results.view import Chart, Table, View
from simfair.results.views.backtest import backtest_caveat, backtest_tables

FLOOR, CHANGE = "guarantee floor=", "+z.1%"
NAMES = {"guarantee minimums": "A guarantee of what each provider needs"}
STAR = "* differs from the system (p < 0.05, Holm-corrected at each threshold)."
NEVER = "never overtakes the system's clicks"
PAYS, UNSURE, LOSES = "pays", "is ahead within noise", "does not pay"
Facts = Mapping[str, Any]


def view(result: Result) -> View:
    facts, payoff = result.facts, _labelled(result.tables["payoff"], result.facts)
    own = payoff[payoff["multiple"] == 1]
    charts = [Chart("over_time", "Over the months", _means(result), over_days, _caption(facts))]
    tables = [_clicks(own, facts), _providers(own, result.tables["summary"])]
    if payoff["multiple"].nunique() > 1:
        caption = "A higher threshold is a provider that needs more. Bands are 95% intervals, paired by seed."
        charts.append(Chart("thresholds", "If providers need more, or less", payoff, by_threshold, caption))
        tables.append(_sweep(payoff))
    title = f"The long run under {facts['recommender'] or 'the factor model'}, in a world fitted to {facts['data']}"
    answer, tables = _finding(payoff, facts), [*tables, _assumed(facts)]
    if record := facts.get("backtest"):
        answer, tables = answer + backtest_caveat(record), tables + backtest_tables(result.tables["backtest"])
    return View(title, answer, tables, charts)


def _labelled(payoff: pd.DataFrame, facts: Facts) -> pd.DataFrame:
    given, several = facts["providers"], payoff["utility_source"].nunique() > 2
    scale, sign = (1, "×") if given["thresholds"] else (given["leave_below"], "")
    return payoff.assign(
        policy=[arm_label(*arm) if several else arm[0] for arm in payoff[ARM].to_numpy()],
        threshold=[f"{multiple * scale:.4g}{sign}" for multiple in payoff["multiple"]],
        axis="Multiple of your thresholds" if sign else "Threshold (leave_below)",
    )


def _finding(payoff: pd.DataFrame, facts: Facts) -> str:
    given, system = facts["providers"], payoff[payoff["multiple"] == 1].iloc[0]
    others = payoff[payoff["strategy"] != "system"].dropna(subset="gain")
    is_floor, here = others["strategy"].str.startswith(FLOOR), others["multiple"] == 1
    where = "your thresholds" if given["thresholds"] else f"a threshold of {system.threshold}"
    said = [
        f"At {where}, the system keeps {system.providers_active:.0%} of {facts['n_groups']:,} providers over "
        f"{facts['days']:g} days."
        if given["leave_below"] or given["thresholds"]
        else f"No provider can leave in these {facts['days']:g} days."
    ]
    for rows in others[here & is_floor], others[here & ~is_floor]:
        said += [_outcome(best) for best in rows.nlargest(1, "gain").itertuples()]
    said += [
        f"The floor with the most clicks in the last quarter is {best.policy.removeprefix(FLOOR)} "
        f"({best.late_gain:{CHANGE}})."
        for best in others[here & is_floor].dropna(subset="late_gain").nlargest(1, "late_gain").itertuples()
        if (here & is_floor).sum() > 1
    ]
    if (is_floor & ~here).any():
        said.append(f"Over the thresholds tried, a floor {_ranges(others[is_floor])}.")
    said += ["One seed gives no intervals, so any of this may be noise."] * (facts["repeats"] == 1)
    return " ".join([*said, "How providers and users react is assumed, and no log can confirm it."])


def _outcome(row: Any) -> str:
    who = NAMES.get(
        row.policy, row.policy.replace(FLOOR, "The best floor, ") + "," * row.policy.startswith(FLOOR)
    )
    interval = "" if np.isnan(row.low) else f" ({between(row.low, row.high, CHANGE)})"
    when = f"overtakes the system's clicks on {_day(row.overtakes_day)}"
    doubt = ", which may be noise" * (row.gain > 0 and bool(interval) and not row.significant)
    return (
        f"{who} keeps {row.providers_active:.0%}, {when if row.gain > 0 else NEVER} and ends "
        f"at {row.gain:{CHANGE}}{interval}{doubt}."
    )


def _day(day: float) -> str:
    return "never" if np.isnan(day) else f"day {round(day, 1):g}"


def _ranges(floors: pd.DataFrame) -> str:
    """As in "does not pay from 0 to 0.2, and pays at 0.4"."""
    ahead = floors[floors["gain"] > 0]
    verdicts = dict.fromkeys(floors["threshold"], LOSES) | dict.fromkeys(ahead["threshold"], UNSURE)
    verdicts |= dict.fromkeys(ahead.loc[ahead["significant"], "threshold"], PAYS)
    parts = []
    for verdict, run in groupby(verdicts, verdicts.__getitem__):
        first, *rest = run
        parts.append(f"{verdict} from {first} to {rest[-1]}" if rest else f"{verdict} at {first}")
    return ", ".join(parts[:-1]) + ", and " * (len(parts) > 1) + parts[-1]


def _means(result: Result) -> pd.DataFrame:
    columns = [*PANELS][:-1]
    means = result.tables["snapshots"].groupby([*ARM, "day"], sort=False)[[*columns, "clicks"]].mean()
    system = means.loc[SYSTEM[0]].loc[SYSTEM[1], "clicks"].replace(0, np.nan)
    means = means.reset_index().sort_values("day", kind="stable")
    return means.assign(lead=means["clicks"] / means["day"].map(system) - 1)


def _caption(facts: Facts) -> str:
    seeds = f"Means of {facts['repeats']} seeds. " * (facts["repeats"] > 1)
    return f"{seeds}A policy has paid for itself once its clicks so far stay above the system's."


def _starred(rows: pd.DataFrame) -> list[str]:
    return [figure(row.gain, CHANGE) + ("*" if row.significant else " ") for row in rows.itertuples()]


def _clicks(own: pd.DataFrame, facts: Facts) -> Table:
    cells = pd.DataFrame(
        {
            "Policy": own["policy"],
            "Clicks": own["clicks"].map("{:,.0f}".format),
            "Change": _starred(own),
            "95% interval": [between(row.low, row.high, CHANGE) for row in own.itertuples()],
            "Last quarter": [figure(gain, CHANGE) for gain in own["late_gain"]],
            "Overtakes": own["overtakes_day"].map(_day),
        }
    )
    cells.iloc[0, 2:] = "-"
    note = f"{STAR} Intervals are uncorrected. To overtake is to stay ahead in total clicks."
    return Table(f"Clicks from {facts['requests']:,} requests of {facts['users']:,} users", cells, note)


def _providers(own: pd.DataFrame, summary: pd.DataFrame) -> Table:
    shown = {
        "providers_active": ("Providers", ".0%"),
        "items_on_offer": ("Items", ",.0f"),
        "users_present": ("Users", ",.0f"),
        "worst_ratio": ("Worst ratio", ".2f"),
        "worst_ratio_owed": ("With leavers", ".2f"),
        "inverse_hhi": ("1/HHI", ",.1f"),
    }
    means = summary.groupby(ARM, sort=False)[[*shown]].mean()
    cells = {title: [figure(value, form) for value in means[name]] for name, (title, form) in shown.items()}
    note = (
        "The worst ratio of exposure to merit counts each provider for the time that it was present. "
        "With leavers, and in 1/HHI, one that left is still owed its share."
    )
    return Table("Who is left at the end", pd.DataFrame({"Policy": own["policy"].tolist(), **cells}), note)


def _sweep(payoff: pd.DataFrame) -> Table:
    others = payoff[payoff["strategy"] != "system"]
    wide = others.assign(cell=_starred(others)).pivot(index="policy", columns="threshold", values="cell")
    cells = wide.reindex(index=others["policy"].unique(), columns=payoff["threshold"].unique())
    cells = cells.rename_axis(index="Policy", columns=None).reset_index()
    return Table("Change in all clicks, by threshold", cells, STAR)


def _assumed(facts: Facts) -> Table:
    given, audience = facts["providers"], facts["audience"]
    below = f"{given['leave_below']:g} times the mean provider's at the start"
    below = f"their own threshold, or else {below}" if given["thresholds"] else below
    rows = [
        (
            "Providers leave",
            given["leave_below"] or given["thresholds"],
            f"with {given['reward']} in {given['period_days']:g} days under {below}",
        ),
        (
            "Providers upload",
            given["uploads"],
            f"{given['uploads']:.0%} of their items, as they are rewarded",
        ),
        ("Providers arrive", given["arrivals"], f"{given['arrivals']:.0%} of them, at random times"),
        ("Users tire", audience["boredom"], f"of a group, by up to {audience['boredom']:.0%} of its appeal"),
        ("Tastes drift", audience["drift"], f"by {audience['drift']:g} towards each slate's clicks"),
        (
            "Users quit",
            audience["quitting"],
            f"weekly, with the chance {audience['quitting']:g} × (1 − satisfaction)",
        ),
        ("Users miss sessions", facts["churn"], f"coming with the chance satisfaction ** {facts['churn']:g}"),
    ]
    cells = pd.DataFrame(
        [(name, how if on else "off") for name, on, how in rows], columns=["Dynamic", "Assumed"]
    )
    return Table("What was assumed", cells, terminal=False)
