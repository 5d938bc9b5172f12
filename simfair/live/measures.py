"""From the record of a run to its tables. Exposure is weighted by position, and scored on true utility."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.errors import SimfairError
from simfair.live.oracle import best_appeal
from simfair.live.record import Record, earnings
from simfair.live.traffic import DAY
from simfair.live.world import World, appeal, appeal_to
from simfair.metrics.fairness import group_fairness, item_fairness
from simfair.settings.platform import Conditions
from simfair.strategies.slate import EMPTY

METRICS = ["ctr", "inverse_hhi", "inverse_max_diff", "item_gini", "worst_tenth", "worst_ratio", "regret"]
Tables = dict[str, pd.DataFrame]
Metric = Callable[[Mapping[str, pd.DataFrame]], float]


def tables(
    world: World,
    record: Record,
    given: Conditions,
    key: Mapping[str, Any],
    intervened: float,
    believed: Floats | None,
    more: Mapping[str, Any],
) -> Tables:
    """`key` leads every row, and `more` ends the summary: the last snapshot, and the means after the warm-up."""
    catalogue = world.catalogue
    if not record.slates.before[-1]:
        raise SimfairError("No request was served, since the platform never had both users and items.")
    *_, (_, exposure, merit) = moments = list(_snapshots(world, record, given))
    snapshots = pd.DataFrame([{**key, **snapshot} for snapshot, *_ in moments])
    groups = {
        "group": catalogue.group_names,
        "exposure_share": exposure / exposure.sum(),
        "utility_share": merit,
    }
    after = snapshots[snapshots["day"] >= min(intervened, record.end) / DAY]
    last = {
        **snapshots.drop(columns="day").tail(1).to_dict("records")[0],
        **after[METRICS].mean().add_prefix("mean_"),
        "utility_error": np.nan if believed is None else _utility_error(world, record, believed, merit),
        "intervened_day": intervened / DAY if intervened < np.inf else np.nan,
    }
    summary = pd.DataFrame([last | {name: value for name, value in more.items() if name not in last}])
    return {"summary": summary, "snapshots": snapshots, "groups": pd.DataFrame({**key, **groups})}


def _snapshots(
    world: World, record: Record, given: Conditions
) -> Iterator[tuple[dict[str, Any], Floats, Floats]]:
    """At even intervals: the metrics of the run so far, and each group's exposure and share of merit."""
    catalogue, slates, n_users = world.catalogue, record.slates, len(world.activity)
    times = np.linspace(0, record.end, given.snapshots + 1)[1:]
    stops = np.append(np.searchsorted(record.traffic.time, times[:-1]), len(slates.depth))
    best = best_appeal(world, record, given.recent_items(catalogue.n_items))
    exposure, shown, expected = np.zeros(catalogue.n_items), np.zeros(n_users), np.zeros(n_users)
    clicks, got, attainable = 0, 0.0, 0.0
    for now, (new, earned, claimed) in zip(times, _earned(world, record, stops), strict=True):
        _tally(slates.item[new], record.traffic.user[new], record.attention, exposure, shown)
        expected += np.bincount(record.traffic.user[new], slates.expected[new], n_users)
        clicks += int(np.count_nonzero(slates.click[new]))
        got, attainable = got + slates.appeal[new].sum(), attainable + best[new].sum()
        if not (exposures := int(shown.sum())):
            continue
        merit, by_group = catalogue.totals(earned) / (earned.sum() or 1), catalogue.totals(exposure)
        by_user, listed = (
            np.sort(expected[shown > 0] / shown[shown > 0]),
            record.items.present(len(earned), now),
        )
        owed = merit > 0 if merit.any() else by_group > 0
        claim = catalogue.totals(claimed) / (claimed.sum() or 1)
        claims = owed | (claim > 0)
        with np.errstate(divide="ignore", invalid="ignore"):  # where nothing is ever clicked, nothing is owed
            fairness = group_fairness(by_group[claims], claim[claims])
            worst_claim = (by_group[claims] / claim[claims]).min() / by_group.sum()
            worst_ratio = (by_group[owed] / merit[owed]).min() / by_group.sum()
        snapshot = {
            "day": now / DAY,
            "clicks": clicks,
            "expected_clicks": expected.sum(),
            "ctr": clicks / exposures,
            **fairness,
            **item_fairness(exposure[listed | (earned > 0) | (exposure > 0)]),
            "worst_tenth": by_user[: -(-len(by_user) // 10)].mean(),
            "worst_ratio": worst_ratio,
            "worst_ratio_owed": worst_claim,
            "regret": round(1 - got / attainable, 6) + 0.0 if attainable else 0.0,  # chances are float32
            "exposures": exposures,
            "items_on_offer": int(listed.sum()),
            "groups_on_offer": int(np.count_nonzero(np.bincount(catalogue.group[listed]))),
            "users_present": int(record.users.present(n_users, now).sum()),
        }
        yield snapshot, by_group, merit


def _earned(world: World, record: Record, stops: Ints) -> Iterator[tuple[slice, Floats, Floats]]:
    """The requests up to each stop, and what each item has earned by then. Utility is that to the users present.

    Last comes what it would have earned had none been driven away, so that to lose the worst treated is no gain.
    """
    users, utility, start, last = record.users, appeal(world).utility, 0, 0
    turnovers = [record.items] + [record.owed] * (not all(map(np.array_equal, record.items, record.owed)))
    listed, earned = np.ones((len(turnovers), len(utility))), np.zeros((len(turnovers), len(utility)))
    for stop in stops.tolist():
        for end in np.unique(
            np.append(users.made[(users.made > start) & (users.made < stop)], stop)
        ).tolist():
            changed = slice(*np.searchsorted(users.made, [start, min(start + 1, end)]))
            for sign in np.unique(users.sign[changed]):
                moved = appeal_to(world, users.code[changed][users.sign[changed] == sign]).utility
                utility = np.maximum(utility + sign * moved, 0)
            for own, items in enumerate(turnovers):
                earned[own] += earnings(items, record.slates.before, slice(start, end), utility, listed[own])
            start = end
        yield slice(last, last := stop), earned[0], earned[-1]


@jit
def _tally(slates: Ints, user: Ints, attention: Floats, exposure: Floats, shown: Floats) -> None:
    for request in range(len(slates)):
        for slot in range(len(attention)):
            if slates[request, slot] != EMPTY:
                exposure[slates[request, slot]] += attention[slot]
                shown[user[request]] += 1


def _utility_error(world: World, record: Record, believed: Floats, merit: Floats) -> float:
    """The mean over groups of how far, relatively, the believed share of merit is from the true one."""
    whole = slice(0, len(record.slates.depth))
    ours = world.catalogue.totals(
        earnings(record.items, record.slates.before, whole, believed, np.ones(len(believed)))
    )
    return (
        float(np.abs(ours[merit > 0] / ours.sum() / merit[merit > 0] - 1).mean()) if merit.any() else np.nan
    )


def exposures(world: World, record: Record, key: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each slot served, in the user's own ids. Text is categorical, as there may be many millions."""
    slates, catalogue, k = record.slates, world.catalogue, len(record.attention)
    filled = slates.item != EMPTY
    request = np.arange(len(filled), dtype=np.int32).repeat(filled.sum(axis=1))
    item, one = slates.item[filled], np.zeros(len(request), np.int8)
    columns = {
        **{name: pd.Categorical.from_codes(one, [key[name]]) for name in ("strategy", "utility_source")},
        "seed": np.full(len(item), key["seed"], np.min_scalar_type(key["seed"])),
        "request": request,
        "position": np.broadcast_to(np.arange(1, k + 1, dtype=np.min_scalar_type(-k - 1)), filled.shape)[
            filled
        ],
        "user": pd.Categorical.from_codes(record.traffic.user[request], world.user_ids),
        "item": pd.Categorical.from_codes(item, catalogue.item_ids),
        "group": pd.Categorical.from_codes(catalogue.group, catalogue.group_names)[item],
        "time": record.traffic.time[request],
        "click": slates.click[filled],
        "random": slates.random[filled],
    }
    return pd.DataFrame(columns, copy=False)


def named(metrics: Mapping[str, Metric] | Iterable[Metric]) -> dict[str, Metric]:
    """A user's metrics, by their columns in the summary."""
    if not isinstance(metrics, Mapping):
        listed = [metrics] if callable(metrics) or isinstance(metrics, str) else metrics
        metrics = {getattr(metric, "__name__", type(metric).__name__): metric for metric in listed}
    if not all(map(callable, metrics.values())):
        raise SimfairError(
            "Each of metrics must be a function that takes a run's tables and returns a number."
        )
    return dict(metrics)


def measure(metrics: Mapping[str, Metric], run: Tables) -> dict[str, float]:
    if taken := metrics.keys() & set(run["summary"]):
        raise SimfairError(f"The summary has a column {min(taken)!r} already. Give your metric another name.")
    return {
        name: float(metric({k: table.copy(deep=False) for k, table in run.items()}))
        for name, metric in metrics.items()
    }
