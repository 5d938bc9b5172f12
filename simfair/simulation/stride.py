"""The compiled inner loop of Algorithm 1 (Wang et al.), from one snapshot to the next.

The records yet to be exposed wait in lanes, each in the system's order: a lane for each group or, when the strategy
also chooses the item, for each item. A group's lanes form a heap, whose top lane gives the group's next record.
"""

from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import inner, jit
from simfair.data.log import Catalogue, Log
from simfair.strategies.base import TOLERANCE
from simfair.strategies.choice import CLOSED, Rule
from simfair.strategies.tournament import enter, next_group, play, replay

GROUP_PRIOR = 50  # exposures' worth of the overall CTR in a group's
# What the agent has seen of an item or a group. `prior` is the CTR expected of an item before its own clicks.
SEEN = np.dtype([(name, np.float64) for name in ("clicks", "exposures", "utility", "prior")])
# A record as it waits. Holding all that a step reads, it comes from memory in one fetch, with those behind it.
WAITING = np.dtype([("row", np.int32), ("item", np.int32), ("click", np.int32)])
LANE = np.dtype(
    [("priority", np.float64), ("row", np.int64), ("head", np.int32), ("end", np.int32)], align=True
)


class Knowledge(NamedTuple):
    items: Any  # of SEEN
    groups: Any

    @classmethod
    def of(cls, seen: Log, catalogue: Catalogue) -> "Knowledge":
        """The counts after a warm-up."""
        known = cls(np.zeros(catalogue.n_items, SEEN), np.zeros(catalogue.n_groups, SEEN))
        for name, weights in (("clicks", seen.click), ("exposures", None)):
            known.learn(name, np.bincount(seen.item, weights, catalogue.n_items), catalogue)
        return known

    def learn(self, name: str, by_item: Floats | Ints, catalogue: Catalogue) -> None:
        self.items[name], self.groups[name] = by_item, catalogue.totals(by_item)

    def expect_from_peers(self, group: Ints) -> None:
        """Each item's prior is the CTR so far of the other items of its group, drawn towards the overall CTR."""
        overall = (self.groups["clicks"].sum() + 1) / (self.groups["exposures"].sum() + 2)
        clicks, exposures = (self.groups[name][group] - self.items[name] for name in ("clicks", "exposures"))
        self.items["prior"] = (clicks + GROUP_PRIOR * overall) / (exposures + GROUP_PRIOR)


class Queues(NamedTuple):
    records: Any  # of WAITING, lane after lane
    lanes: Any  # of LANE: those that are not empty, group after group. `row` is that of the record at `head`
    first: Ints  # by group: where its heap starts
    size: Ints

    def fresh(self) -> "Queues":
        """A copy to consume. The records are shared."""
        return Queues(self.records, self.lanes.copy(), self.first, self.size.copy())


def line_up(log: Log, waiting: Bools, lane_of_item: Ints, group_of_lane: Ints, n_groups: int) -> Queues:
    by_item = np.bincount(log.item[waiting], minlength=len(lane_of_item))
    lengths = np.bincount(lane_of_item, by_item, len(group_of_lane)).astype(np.int64)
    ends, records = lengths.cumsum(), np.empty(lengths.sum(), WAITING)
    _sort_into_lanes(log.item, log.click, waiting, lane_of_item, ends - lengths, records)
    used = np.flatnonzero(lengths)
    used = used[np.argsort(group_of_lane[used], kind="stable")]
    lanes, size = np.zeros(len(used), LANE), np.bincount(group_of_lane[used], minlength=n_groups)
    lanes["head"], lanes["end"] = (ends - lengths)[used], ends[used]
    lanes["row"] = records["row"][lanes["head"]]
    return Queues(records, lanes, size.cumsum() - size, size)


@jit
def _sort_into_lanes(
    item: Ints, click: Ints, waiting: Bools, lane_of_item: Ints, free: Ints, records: Any
) -> None:
    for row in range(len(item)):
        if waiting[row]:
            lane = lane_of_item[item[row]]
            record = records[free[lane]]
            record.row, record.item, record.click = row, item[row], click[row]
            free[lane] += 1


@jit
def stride(
    rule: Rule,
    prior_weight: float,
    revealed: Floats,
    known: Knowledge,
    queues: Queues,
    tree: Any,
    draws: Floats,
    out: Ints,
    failed: Bools,
) -> int:
    """Lines 5 to 11: fill `out` with the rows chosen. Returns how often the gate was empty.

    `revealed` is as in `Belief`, or empty.
    """
    (items, groups), (records, lanes, first, size) = known, queues
    for g in range(len(groups)):
        for node in range(size[g] - 1 if rule.rescored else -1, -1, -1):
            lane = lanes[first[g] + node]
            lane.priority = _priority(rule, items[records[lane.head].item], prior_weight)
            _sink(lanes, first[g], size[g], node)
        _enter(rule, tree, g, groups[g], lanes[first[g]].row if size[g] else CLOSED)
    play(tree)
    fallbacks = step = 0
    while step < len(out) and not failed[0]:
        g, empty_gate = next_group(rule, tree, draws[step] if rule.at_random else 0.0)
        top, group = lanes[first[g]], groups[g]
        record = records[top.head]
        item, out[step] = items[record.item], record.row
        _observe(item, group, record.click, revealed[record.row] if len(revealed) else item.utility)
        top.head += 1
        if top.head < top.end:
            top.row = records[top.head].row
            top.priority = _priority(rule, item, prior_weight) if rule.rescored else 0.0
        else:
            size[g] -= 1
            _put(top, _take(lanes[first[g] + size[g]]))
        if size[g] > 1:
            _sink(lanes, first[g], size[g], 0)
        if not (rule.at_random and size[g]):
            replay(tree, _enter(rule, tree, g, group, top.row if size[g] else CLOSED))
        fallbacks, step = fallbacks + empty_gate, step + 1
    return fallbacks


@inner
def _enter(rule: Rule, tree: Any, g: int, seen: Any, pending: int) -> int:
    return enter(rule, tree, g, seen.clicks, seen.exposures, seen.utility, seen.exposures, pending)


@inner
def _observe(item: Any, group: Any, click: int, utility: float) -> None:
    """Line 10: count one exposure and its feedback."""
    item.clicks += click
    item.exposures += 1
    group.clicks += click
    group.exposures += 1
    total = group.utility + (utility - item.utility)
    group.utility = total if total > TOLERANCE * item.utility else 0.0  # rounding must not leave a residue
    item.utility = utility


@inner
def _priority(rule: Rule, item: Any, prior_weight: float) -> float:
    ctr = (item.clicks + prior_weight * item.prior) / (item.exposures + prior_weight)
    return rule.item_score(ctr, item.exposures, rule.parameter)


@inner
def _sink(lanes: Any, top: int, size: int, start: int) -> None:
    """Restore the heap below a node whose priority has changed."""
    node, sinking = start, _take(lanes[top + start])
    while 2 * node + 1 < size:
        child = 2 * node + 1
        child += _is_ahead(_take(lanes[top + min(child + 1, size - 1)]), _take(lanes[top + child]))
        rising = _take(lanes[top + child])
        if _is_ahead(rising, sinking):
            _put(lanes[top + node], rising)
            node = child
        else:
            size = 0
    _put(lanes[top + node], sinking)


@inner
def _take(lane: Any) -> tuple[float, int, int, int]:
    return lane.priority, lane.row, lane.head, lane.end


@inner
def _put(lane: Any, values: tuple[float, int, int, int]) -> None:
    lane.priority, lane.row, lane.head, lane.end = values


@inner
def _is_ahead(a: tuple[float, int, int, int], b: tuple[float, int, int, int]) -> bool:
    return (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
