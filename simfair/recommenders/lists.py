"""From scores to each user's ranked list and its accuracy. Seen items are masked here and nowhere else."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import inner, jit
from simfair.data.split import Split
from simfair.recommenders.histories import Histories, offsets_of

CUTOFFS = (5, 10)
DEPTH = max(CUTOFFS)
CELLS = 2**20  # the scores held at once
SEEN, HELD_OUT = 1, 2
FIRST_ROUND, WIDE_ROUND = 16, 256  # items of a `search`


class Candidates(NamedTuple):
    """User `users[k]` may be shown `items[start[k]:stop[k]]`. Of equal scores, the earlier ranks first."""

    users: Ints
    start: Ints
    stop: Ints
    items: Ints
    scores: Floats


def in_batches(users: Ints, n_items: int) -> list[Ints]:
    """So few users at a time that their scores for all items take little memory."""
    step = max(1, CELLS // n_items)
    return [users[first : first + step] for first in range(0, len(users), step)]


def every_item(score: Callable[[Ints], Floats], users: Ints, n_items: int) -> Iterator[Candidates]:
    """The candidates of a model that scores users × all items."""
    batches = in_batches(users, n_items)
    items = np.tile(np.arange(n_items), max(map(len, batches), default=0))
    for batch in batches:
        start = np.arange(len(batch)) * n_items
        yield Candidates(batch, start, start + n_items, items, score(batch).ravel())


def search(
    score: Callable[[Ints, Ints], Floats],
    bounds: Floats,
    users: Ints,
    seen: Histories,
    wanted: Ints,
    bar: Floats,
) -> Candidates:
    """Score each user's items in order of their `bounds`, until none that is left can be among the `wanted` best.

    `score(users, items)` takes a row of items for each user. A user's search also ends once `wanted` items
    beat their `bar`, which is enough to tell that an item of that score is not among the best.
    """
    for row, user in enumerate(users):
        bounds[row, seen.item[seen.offsets[user] : seen.offsets[user + 1]]] = -np.inf
    n_items, scores, scored = bounds.shape[1], np.zeros_like(bounds), np.zeros_like(users)
    rows, done, in_order = np.arange(len(users)), 0, 0
    items = np.argpartition(-bounds, n_items // 8, axis=1)  # most searches need only the first eighth sorted
    while len(rows) and done < n_items:
        end = min(done + max(FIRST_ROUND, min(3 * done, WIDE_ROUND), done // 4), n_items)
        while in_order < min(end + 1, n_items):
            part = slice(in_order, in_order := n_items if in_order else n_items // 8 + 1)
            own = items[rows, part]
            items[rows, part] = np.take_along_axis(own, np.argsort(-bounds[rows[:, None], own]), 1)
        scores[rows, done:end] = score(users[rows], items[rows, done:end])
        # Seen items come last, so one has been scored only if nothing unseen is left.
        next_bound = bounds[rows, items[rows, min(end, n_items - 1)]]
        ahead = (scores[rows, :end] > np.minimum(next_bound, bar[rows])[:, None]).sum(axis=1)
        scored[rows], rows, done = end, rows[ahead < wanted[rows]], end
    start = np.arange(len(users)) * n_items
    return Candidates(users, start, start + scored, items.ravel(), scores.ravel())


@dataclass(frozen=True, eq=False)
class Task:
    """Rank `wanted[u]` items for user u, leaving out `seen`, in the hope of finding `held_out`."""

    seen: Histories
    held_out: Histories
    wanted: Ints
    n_items: int

    @classmethod
    def of(cls, split: Split, n_users: int, n_items: int) -> Task:
        seen, held_out = Histories.of(n_users, split.train, split.valid), Histories.of(n_users, split.test)
        return cls(seen, held_out, np.bincount(split.requests.user, minlength=n_users), n_items)

    @property
    def users(self) -> Ints:
        return np.flatnonzero(self.held_out.lengths)


class Ranked(NamedTuple):
    """User u's list is `items[offsets[u]:offsets[u + 1]]`, and `hits[u, j]` marks a held-out item at place j."""

    offsets: Ints
    items: Ints
    hits: Bools


def rank(task: Task, batches: Iterable[Candidates]) -> Ranked:
    """All users' lists. A list is short if its candidates run out."""
    room = offsets_of(np.minimum(task.wanted, task.n_items))
    lists = np.full(room[-1], -1, np.int32)
    hits = np.zeros((len(task.wanted), DEPTH), np.bool_)
    seen, held_out = ((h.offsets, h.item) for h in (task.seen, task.held_out))
    status, heap = np.zeros(task.n_items, np.int8), np.empty(task.n_items, np.int64)
    for *layout, scores in batches:
        users, start, stop, items = (np.asarray(part, np.int64) for part in layout)
        _rank(
            users,
            start,
            stop,
            items,
            np.asarray(scores, np.float64),
            seen,
            held_out,
            status,
            heap,
            room,
            lists,
            hits,
        )
    filled = lists >= 0
    return Ranked(offsets_of(filled)[room], lists[filled], hits)


def accuracy(hits: Bools, n_held_out: Ints, weights: Floats | None = None) -> dict[str, float]:
    """HR@k and NDCG@k from `hits[u, j]`: whether place j of user u's list holds one of their held-out items.

    HR@k is the share of users with a hit in the first k places. NDCG@k is the sum of 1/log₂(1 + place) over
    those hits, divided by the most that the user's number of held-out items allows, and averaged over users.
    """
    discount = 1 / np.log2(2 + np.arange(DEPTH))
    metrics = {}
    for k in CUTOFFS:
        ideal = np.cumsum(discount)[np.minimum(n_held_out, k) - 1]
        metrics[f"hr@{k}"] = float(np.average(hits[:, :k].any(axis=1), weights=weights))
        metrics[f"ndcg@{k}"] = float(
            np.average((hits * discount)[:, :k].sum(axis=1) / ideal, weights=weights)
        )
    return metrics


@jit
def _rank(
    users: Ints,
    start: Ints,
    stop: Ints,
    all_items: Ints,
    all_scores: Floats,
    seen: tuple[Ints, Ints],
    held_out: tuple[Ints, Ints],
    status: Ints,
    heap: Ints,
    room: Ints,
    lists: Ints,
    hits: Bools,
) -> None:
    """`status` (by item, all zero) and `heap` are scratch space. Plain loops keep the compile time short."""
    for k in range(len(users)):
        user, items, scores = users[k], all_items[start[k] : stop[k]], all_scores[start[k] : stop[k]]
        _mark(status, held_out, user, np.int8(HELD_OUT))
        _mark(status, seen, user, np.int8(SEEN))
        wanted = room[user + 1] - room[user]
        for place in range(_best(items, scores, status, heap[: max(wanted, DEPTH)])):
            j = heap[place]
            if place < wanted:
                lists[room[user] + place] = items[j]
            if place < DEPTH and status[items[j]] == HELD_OUT:
                # Ties count against a held-out item in the accuracy. The list itself is blind to them.
                last = place
                for rival in range(j + 1, len(items)):
                    last += scores[rival] == scores[j] and status[items[rival]] == 0
                if last < DEPTH:
                    hits[user, last] = True
        _mark(status, held_out, user, np.int8(0))
        _mark(status, seen, user, np.int8(0))


@inner
def _mark(status: Ints, histories: tuple[Ints, Ints], user: int, value: np.int8) -> None:
    offsets, items = histories
    for row in range(offsets[user], offsets[user + 1]):
        status[items[row]] = value


@inner
def _best(items: Ints, scores: Floats, status: Ints, heap: Ints) -> int:
    """Fill `heap` with the positions of the best unseen items, best first, and return how many there are."""
    size = j = 0
    while j < len(items) and size < len(heap):
        heap[size] = j
        size += status[items[j]] != SEEN
        j += 1
    for node in range(size // 2, -1, -1):
        _sink(heap, size, node, scores)
    for later in range(j, len(items)):
        if scores[later] > scores[heap[0]] and status[items[later]] != SEEN:
            heap[0] = later
            _sink(heap, size, np.int64(0), scores)
    for last in range(size - 1, 0, -1):
        heap[0], heap[last] = heap[last], heap[0]
        _sink(heap, last, np.int64(0), scores)
    return size


@inner
def _sink(heap: Ints, size: int, node: int | np.int64, scores: Floats) -> None:
    """Restore a heap that has the worst on top: the lowest score and, among equals, the last position."""
    while True:
        worst = node
        for child in range(2 * node + 1, min(2 * node + 3, size)):
            a, b = heap[child], heap[worst]
            if scores[a] < scores[b] or (scores[a] == scores[b] and a > b):
                worst = child
        if worst == node:
            return
        heap[node], heap[worst] = heap[worst], heap[node]
        node = worst
