"""Carter and Louie's fair ranking, solved for each user and sampled for each request."""

from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.strategies.base import parameter
from simfair.strategies.slate import Request, Setup, SlateStrategy

SEATS = 4000


@dataclass
class LP(SlateStrategy):
    """Sample from the best mixture of slates whose groups' exposures per merit are within `min_ratio`.

    A user's mixture is kept until the model retrains. It plans groups, not items, so it outlasts an item's expiry.
    """

    name = "lp"
    min_ratio: float = parameter(0.8, high=1)

    def start(self, setup: Setup) -> None:
        self._setup, self.fallbacks = setup, 0
        self._mixtures: dict[int | None, tuple[Ints, Floats]] = {}

    def refresh(self) -> None:
        self._mixtures.clear()

    def rank(self, request: Request) -> Ints:
        if request.user is None or request.user not in self._mixtures:
            self._mixtures[request.user] = self.mixture(request)
        plans, probabilities = self._mixtures[request.user]
        left, chosen = request.scores.copy(), np.empty(request.slate, np.int64)
        for slot, group in enumerate(self._setup.rng.choice(plans, p=probabilities)[: request.slate]):
            planned = np.where(request.groups == group, left, -np.inf)
            spent = bool(planned.max() == -np.inf)
            chosen[slot] = np.argmax(left if spent else planned)
            left[chosen[slot]] = -np.inf
            self.fallbacks += spent
        return chosen

    def mixture(self, request: Request) -> tuple[Ints, Floats]:
        """Plans, each with a group for every slot, and their probabilities.

        Exposure must follow merit, not this user's scores. Parity shares it by size, so each group is seated in
        proportion to its merit: its best items, then blanks.
        """
        from simfair.ranking import fair_ranking

        attention, groups = self._setup.attention, np.unique(request.groups)
        k, merit = len(attention), self._setup.merit_now[groups] + 1e-12
        seats = np.maximum(np.rint(max(SEATS, 2 * k) * merit / merit.sum()), 1).astype(np.int64)
        relevance, scores = np.zeros(seats.sum()), request.scores - min(request.scores.min(), 0)
        for g, first, room in zip(groups, np.cumsum(seats) - seats, seats, strict=True):
            best = np.sort(scores[request.groups == g])[-min(k, room) :]
            relevance[first : first + len(best)] = best
        seated = np.repeat(groups, seats)
        mixture = fair_ranking(relevance, seated, "demographic_parity", self.min_ratio, attention)
        return seated[mixture.rankings[:, :k]], mixture.weights
