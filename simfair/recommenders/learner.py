"""Recommenders for the live loop, which refits them as the log grows."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Log
from simfair.errors import SimfairError
from simfair.recommenders.histories import Histories
from simfair.recommenders.pd import Pd
from simfair.recommenders.popular import Popular
from simfair.settings.recommender import RecommenderSettings, TorchSettings

if TYPE_CHECKING:
    from simfair.recommenders.network import Network

TYPICAL_USERS = 32


class Learner(Protocol):
    def fit(self, log: Log, epochs: int) -> None:
        """Train on the whole log so far, starting from the last fit's weights."""

    def scores(self, users: Ints, now: float) -> Floats:
        """Users × items, for requests at time `now`. Scores order items; they are not probabilities."""


def learner(settings: RecommenderSettings, n_users: int, catalogue: Catalogue, seed: int) -> Learner:
    if settings.name == "scores":
        raise SimfairError(
            "recommender=scores is a fixed table, which cannot be retrained in a live run. "
            "Use it with +experiment=offline_kda, or choose another recommender."
        )
    if settings.name == "popular":
        return Popular(catalogue.n_items)
    if settings.name == "pd":
        return Pd(settings, n_users, catalogue.n_items, seed)
    return Neural(settings, n_users, catalogue, seed)


class Neural:
    """A RecBole model. A user with no click yet gets the mean scores of a sample of those with one."""

    def __init__(self, settings: TorchSettings, n_users: int, catalogue: Catalogue, seed: int) -> None:
        self._settings, self._n_users, self._group = settings, n_users, catalogue.group
        self._rng = np.random.default_rng(seed)
        self._network: Network | None = None

    def fit(self, log: Log, epochs: int) -> None:
        from simfair.recommenders.network import Network

        rows = np.flatnonzero(log.click)
        if not len(rows):
            return
        self._clicks = Histories.of(self._n_users, log.take(rows[np.argsort(log.time[rows], kind="stable")]))
        self._typical = self._rng.permutation(np.flatnonzero(self._clicks.lengths))[:TYPICAL_USERS]
        self._network = Network(self._settings, self._clicks, self._group, self._rng, self._network)
        for _ in range(epochs):
            self._network.epoch()

    def scores(self, users: Ints, now: float) -> Floats:
        scores = np.zeros((len(users), len(self._group)), np.float32)
        if self._network and len(users):
            known = self._clicks.lengths[users] > 0
            asking = np.append(users[known], self._typical[: 0 if known.all() else None])
            times = np.broadcast_to(np.float64(now), self._n_users)
            own, typical = np.split(self._network.scores(self._clicks, times, asking), [known.sum()])
            scores[known] = own
            if len(typical):
                scores[~known] = typical.mean(axis=0)
        return scores
