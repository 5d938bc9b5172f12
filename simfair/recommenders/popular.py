"""The most-clicked items, the same for everyone."""

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Log
from simfair.recommenders.histories import click_weights
from simfair.recommenders.lists import DEPTH, Candidates, Task


class Popular:
    def __init__(self, n_items: int) -> None:
        self._clicks: Floats = np.zeros(n_items)

    def fit(self, log: Log, epochs: int = 1) -> None:
        clicks = log.take(np.flatnonzero(log.click))
        self._clicks = np.bincount(clicks.item, click_weights(clicks), len(self._clicks)).astype(np.float64)

    def scores(self, users: Ints, now: float) -> Floats:
        return np.tile(self._clicks, (len(users), 1))

    def candidates(self, task: Task) -> Candidates:
        """Each user gets only as many items as can reach their list, and any tied."""
        items = np.argsort(-self._clicks, kind="stable")
        scores, users = self._clicks[items], task.users
        reach = np.minimum(task.seen.lengths + np.maximum(task.wanted, DEPTH), task.n_items)[users]
        stop = np.searchsorted(-scores, -scores[reach - 1], side="right")
        return Candidates(users, np.zeros_like(stop), stop, items, scores)
