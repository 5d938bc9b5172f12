"""Each user's positives in order of time, and the samples that training draws from them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import jit
from simfair.data.log import Log

FAINTEST = 0.05  # a click where there is less attention counts as if at this, so that no few clicks decide


def click_weights(log: Log) -> Floats | None:
    """The clicks at the top of a slate that a click in each row stands for. None: the log has no positions."""
    return None if log.attention is None else 1 / np.maximum(log.attention, FAINTEST, dtype=np.float64)


def offsets_of(lengths: Ints | Bools | Floats) -> Ints:
    """Where each of several runs starts when they are laid end to end, then where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths)))


def gaps(owner: Ints, time: Floats) -> tuple[Ints, Floats]:
    """The positive gaps between each owner's consecutive events, and whose they are."""
    order = np.lexsort((time, owner))
    owner, gap = owner[order], np.diff(time[order])
    kept = (gap > 0) & (owner[1:] == owner[:-1])
    return owner[1:][kept], gap[kept]


@dataclass(frozen=True, eq=False)
class Histories:
    """User u's events are rows `offsets[u]` up to `offsets[u + 1]`, oldest first."""

    user: Ints
    item: Ints
    time: Floats
    offsets: Ints
    weight: Floats | None = None  # as from `click_weights`

    @classmethod
    def of(cls, n_users: int, *logs: Log) -> Histories:
        """Gather the logs' rows by user. Each user's rows in one log precede their rows in the next."""
        user = np.concatenate([log.user for log in logs], dtype=np.int64)
        item = np.concatenate([log.item for log in logs], dtype=np.int64)
        time = np.concatenate([log.time for log in logs], dtype=np.float64)
        order = np.argsort(user, kind="stable")
        offsets, weights = offsets_of(np.bincount(user, minlength=n_users)), map(click_weights, logs)
        weight = None if logs[0].attention is None else np.concatenate(list(weights))[order]
        return cls(user[order], item[order], time[order], offsets, weight)

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def renumbered(self, users: Ints) -> Histories:
        """The same rows with `users[k]` called k. `users` is sorted, and holds everyone who has a row."""
        offsets = np.append(self.offsets[users], len(self))
        return replace(self, user=np.searchsorted(users, self.user), offsets=offsets)

    def pick(self, users: Ints, rng: np.random.Generator) -> Ints:
        """One row of each of `users`, in proportion to its weight."""
        start, share = self.offsets[users], rng.random(len(users))
        if self.weight is None:
            return start + (share * self.lengths[users]).astype(int)
        edges, stop = offsets_of(self.weight), self.offsets[users + 1]
        points = edges[start] + share * (edges[stop] - edges[start])
        return np.minimum(np.searchsorted(edges, points, side="right"), stop) - 1

    def shuffled(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """As many of `rows` in a new order, each within one of as often as its share of their weight asks."""
        rows = rng.permutation(rows)
        if self.weight is None or not len(rows):
            return rows
        edges = np.cumsum(self.weight[rows])
        points = (np.arange(len(rows)) + rng.random()) * (edges[-1] / len(rows))
        return rng.permutation(rows[np.searchsorted(edges[:-1], points, side="right")])

    def windows(self, users: Ints, ends: Ints, width: int) -> tuple[Ints, Floats, Ints]:
        """Items, times and number of each user's latest `width` events before row `ends`.

        As RecBole lays them out: oldest first, items counted from 1, and padded with zeros on the right.
        """
        lengths = np.minimum(ends - self.offsets[users], width)
        filled = np.arange(width) < lengths[:, None]
        rows = ((ends - lengths)[:, None] + np.arange(width)) * filled
        return (self.item[rows] + 1) * filled, self.time[rows] * filled, lengths


class NegativeSampler:
    """Draws uniformly from the items of `pool` (sorted) that are not among a user's positives."""

    def __init__(self, histories: Histories, pool: Ints) -> None:
        self._pool = pool
        pairs = np.unique(histories.user * len(pool) + np.searchsorted(pool, histories.item))
        user, self._taken = np.divmod(pairs, len(pool))
        self._offsets = np.searchsorted(user, np.arange(len(histories.offsets)))

    def draw(self, users: Ints, rng: np.random.Generator) -> Ints:
        """One item for each of `users`; any item, for a user who has clicked them all."""
        drawn = np.empty(len(users), np.int64)
        _free(drawn, users, rng.random(len(users)), self._taken, self._offsets, len(self._pool))
        return self._pool[drawn]


@jit
def _free(drawn: Ints, users: Ints, uniform: Floats, taken: Ints, offsets: Ints, n_items: int) -> None:
    """Pick the k-th free item by bisection, which unlike rejection stays quick for a user with few left."""
    for row, user in enumerate(users):
        start = offsets[user]
        low, high = 0, (offsets[user + 1] - start) % n_items
        k = int(uniform[row] * (n_items - high))
        while low < high:
            middle = (low + high) // 2
            if taken[start + middle] - middle <= k:
                low = middle + 1
            else:
                high = middle
        drawn[row] = k + low
