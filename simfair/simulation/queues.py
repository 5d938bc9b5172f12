"""The records that a replay has yet to expose.

They wait in lanes, each in the system's order: a lane for each group or, when the strategy also chooses the
item, for each item. A group's lanes form a heap, whose top lane gives the group's next record.
"""

from copy import copy
from typing import NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import inner, jit
from simfair.strategies.choice import CLOSED


class Queues(NamedTuple):
    records: Ints  # lane after lane
    head: Ints  # by lane: where its next record stands in `records`
    end: Ints
    priority: Floats  # by lane
    heap: Ints  # the lanes that are not empty, group after group
    first: Ints  # by group: where its heap starts
    size: Ints

    def fresh(self) -> "Queues":
        """A copy to consume. The records are shared."""
        return Queues(self.records, *map(copy, self[1:]))  # type: ignore[arg-type]


def line_up(item: Ints, waiting: Bools, lane_of_item: Ints, group_of_lane: Ints, n_groups: int) -> Queues:
    """Queue the waiting records. Every lane needs `rebuild` before its group's first `pop`."""
    records, bounds = _sort_into_lanes(item, waiting, lane_of_item, len(group_of_lane))
    lanes = np.flatnonzero(np.diff(bounds))
    size = np.bincount(group_of_lane[lanes], minlength=n_groups)
    heap = lanes[np.argsort(group_of_lane[lanes], kind="stable")]
    return Queues(
        records, bounds[:-1], bounds[1:], np.zeros(len(group_of_lane)), heap, size.cumsum() - size, size
    )


@jit
def _sort_into_lanes(item: Ints, waiting: Bools, lane_of_item: Ints, n_lanes: int) -> tuple[Ints, Ints]:
    bounds = np.zeros(n_lanes + 1, np.int64)
    for record in range(len(item)):
        bounds[lane_of_item[item[record]] + 1] += waiting[record]
    bounds = bounds.cumsum()
    free, records = bounds.copy(), np.empty(bounds[-1], np.int32)
    for record in range(len(item)):
        if waiting[record]:
            lane = lane_of_item[item[record]]
            records[free[lane]] = record
            free[lane] += 1
    return records, bounds


@inner
def peek(queues: Queues, group: int) -> int:
    """The group's next record, or CLOSED."""
    return queues.records[queues.head[queues.heap[queues.first[group]]]] if queues.size[group] else CLOSED


@inner
def pop(queues: Queues, group: int, priority: float) -> None:
    """Remove the group's next record, and give its lane a new priority."""
    top = queues.first[group]
    lane = queues.heap[top]
    queues.head[lane] += 1
    queues.priority[lane] = priority
    if queues.head[lane] == queues.end[lane]:
        queues.size[group] -= 1
        queues.heap[top] = queues.heap[top + queues.size[group]]
    if queues.size[group] > 1:
        _sink(queues, group, 0)


@inner
def rebuild(queues: Queues, group: int) -> None:
    """Restore the group's heap after its priorities were set."""
    for node in range(queues.size[group] // 2 - 1, -1, -1):
        _sink(queues, group, node)


@inner
def _sink(queues: Queues, group: int, start: int) -> None:
    heap, top, size = queues.heap, queues.first[group], queues.size[group]
    node, lane = start, heap[top + start]
    while 2 * node + 1 < size:
        child = 2 * node + 1
        if child + 1 < size and _ahead(queues, heap[top + child + 1], heap[top + child]):
            child += 1
        if not _ahead(queues, heap[top + child], lane):
            break
        heap[top + node] = heap[top + child]
        node = child
    heap[top + node] = lane


@inner
def _ahead(queues: Queues, a: int, b: int) -> bool:
    if queues.priority[a] != queues.priority[b]:
        return queues.priority[a] > queues.priority[b]
    return queues.records[queues.head[a]] < queues.records[queues.head[b]]
