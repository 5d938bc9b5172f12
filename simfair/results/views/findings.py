"""What a comparison of strategies shows, in words. A finding claims only what the tests support."""

from typing import Any

import pandas as pd

from simfair.metrics.intervals import ARM, SYSTEM
from simfair.results.figures.comparison import arm_label
from simfair.results.views.comparison import change, has_clicks, leader, number

ONE_GROUP = "All items are in one group, so there are no groups to compare."
NO_CLICKS = (
    "No exposure was clicked, so no strategy can be called best. Check the click column and its threshold."
)
NO_FORECAST = (
    "This CTR is no forecast: a replay picks its records from a finished log, while a shipped policy must serve "
    "whoever asks, and may lose clicks where a replay gains them. +experiment=plan forecasts the cost of shipping."
)


def finding(differences: pd.DataFrame, n_groups: int, replay: str | None = None) -> str:
    """How fair the system is, and which strategy mends that. `replay` opens the finding on a replayed log."""
    if obstacle := nothing_to_compare(differences, n_groups):
        return obstacle
    rows = differences.set_index([*ARM, "metric"])
    fairness, ctr = (rows.loc[(*SYSTEM, metric)] for metric in ("inverse_hhi", "ctr"))
    opening = replay or (
        f"Left alone, the system reaches a group fairness (1/HHI) of {fairness.value:.1f} out of {n_groups:,} "
        f"at a CTR of {number('ctr', ctr.value, ctr.value)}."
    )
    n_others = len(differences[ARM].drop_duplicates()) - 1
    if not (best := leader(differences)):
        return opening + " No strategy is fairer." * bool(n_others)
    highest = "picks the most clicks" if replay else "has the highest CTR"
    among = f"Among the fairest strategies, {{}} {highest}. It" if n_others > 1 else "{}"
    fairness, ctr = (rows.loc[(*best, metric)] for metric in ("inverse_hhi", "ctr"))
    return f"{opening} {among.format(arm_label(*best))} {effects(fairness, ctr, replayed=bool(replay))}"


def nothing_to_compare(differences: pd.DataFrame, n_groups: int | None = None) -> str:
    """Why no strategy can be named, if that is so."""
    return ONE_GROUP if n_groups == 1 else "" if has_clicks(differences) else NO_CLICKS


def effects(fairness: Any, ctr: Any, *, replayed: bool = False) -> str:
    """What an arm does to 1/HHI and CTR, from its two rows of `differences`. The sentence lacks its subject."""
    clicks = ", on records whose CTR differs from system's" if replayed else " and changes CTR"
    both = f"raises fairness to {fairness.value:.1f}{clicks} by {change(ctr, relative=True)}."
    if pd.isna(fairness.low):
        noise = "There are no intervals, so either may be noise."
    elif not fairness.significant:
        noise = f"The gain in fairness {_verdict(fairness)}; more repeats or more data would tell."
    else:
        noise = "" if replayed and ctr.significant else f"The change in CTR {_verdict(ctr)}."
    return " ".join(filter(None, (both, noise, NO_FORECAST * replayed)))


def _verdict(row: Any) -> str:
    if row.significant:
        return "is more than noise"
    return "may be noise" + ", given the number of comparisons" * bool(row.low * row.high > 0)
