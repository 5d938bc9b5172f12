"""The agent's side of a platform: the merit that it believes, and the strategy that ranks for it."""

from typing import Any

import numpy as np

from simfair.arrays import Floats
from simfair.live.beliefs import Belief
from simfair.live.policy import Host
from simfair.live.record import Roster, earnings
from simfair.live.server import MADE, STALE, Server
from simfair.strategies import Strategy, System
from simfair.strategies.grouped import for_slates
from simfair.strategies.slate import Setup

LEAST_UTILITY = 1e-6  # a group without utility would have no fair share to steer to


class Agent:
    """Until it is told to `start` a strategy, the recommender ranks alone."""

    def __init__(self, server: Server, belief: Belief, items: Roster, click_model: Any, seed: int) -> None:
        self._server, self._belief, self._items = server, belief, items
        self._click_model, self._seed, self._stale = click_model, seed, False
        self.utility: Floats = np.ones(len(items.present))  # as believed, by item
        self._host(System(), 0)

    @property
    def fallbacks(self) -> int:
        return int(self._server.books.fallbacks[0] + self._server.host.strategy.fallbacks)

    def start(self, strategy: Strategy) -> None:
        self._server.flush()
        self._server.books.fallbacks[0] = self.fallbacks
        if strategy.uses_utility:
            self.believe()
        self._host(strategy, int(self._server.stock.counts[MADE]))

    def _host(self, strategy: Strategy, made: int) -> None:
        server, books, rng = self._server, self._server.books, np.random.default_rng([self._seed, 9])
        labels, left = server.world.catalogue.group_names.tolist(), max(len(server.traffic.user) - made, 1)
        attention = server.desk.attention.copy()
        setup = Setup(
            books.merit, books.exposure, attention, rng, left, books.totals, labels, books.merit_now
        )
        server.host = Host(for_slates(strategy), setup, self._click_model, server, made)

    def refresh(self) -> None:
        """The recommender has retrained, so it is time to think again."""
        self._stale = True
        if self._server.host.strategy.uses_utility:
            self.believe()
        self._server.host.strategy.refresh()

    def believe(self) -> None:
        """Once for each retraining, and only if asked: estimate utility, and the merit so far that follows from it."""
        server, books, catalogue = self._server, self._server.books, self._server.world.catalogue
        server.flush()
        if not self._stale:
            return
        utility = np.maximum(self._belief(server.delivered), LEAST_UTILITY).astype(np.float64)
        books.utility[:] = utility[server.stock.item]
        books.on_offer[:] = catalogue.totals(utility * self._items.present)
        so_far = self._items.turnover, server.slates.before, slice(0, server.stock.counts[MADE])
        earned = catalogue.totals(earnings(*so_far, utility, np.ones(catalogue.n_items)))
        books.merit_now[:] = books.on_offer / (books.on_offer.sum() or 1)
        books.merit[:] = earned / earned.sum() if earned.any() else books.merit_now
        self.utility, self._stale, server.stock.counts[STALE] = utility, False, True
