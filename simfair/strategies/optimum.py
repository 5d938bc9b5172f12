"""The least cost at which a requirement can be met, knowing every request beforehand."""

from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.strategies import hindsight
from simfair.strategies.batch import BatchStrategy
from simfair.strategies.guarantee import CAUSES, Requirement
from simfair.strategies.ledger import ABSENT, CROWDED, SCARCE, SLACK
from simfair.strategies.slate import EMPTY, Setup, Stream


@dataclass
class Optimum(Requirement, BatchStrategy):
    """After a run, no slates that meet the requirement as well have a position-weighted score above `bound`.

    The horizons are solved apart. A last one that is cut short is owed its part of each minimum.
    """

    name = "optimum"
    bound = 0.0

    def start(self, setup: Setup) -> None:
        self.bound = 0.0
        self.prices: Floats = np.zeros(setup.n_groups)
        self._short: dict[int, tuple[float, str]] = {}

    def rank_all(self, setup: Setup, stream: Stream) -> Ints:
        self.start(setup)
        return super().rank_all(setup, stream)

    def allocate(self, setup: Setup, stream: Stream, slates: Ints) -> None:
        horizon, attention = int(self.horizon or setup.horizon), setup.attention
        offered, minimum = np.append(0, attention.cumsum()), self.minimums(setup)
        for first in range(0, len(slates), horizon):
            part = stream.between(first, first + horizon)
            merited = setup.merit * offered[np.minimum(np.diff(part.starts), len(attention))].sum()
            lower = np.maximum(self.floor * merited, minimum * (len(part.starts) - 1) / horizon)
            upper = np.where(
                merited > 0, np.maximum((self.ceiling or np.inf) * merited.clip(1e-300), lower), np.inf
            )
            own, self.prices, bound = hindsight.solve(part, attention, lower, upper)
            slates[first : first + horizon] = np.where(own == EMPTY, EMPTY, own + stream.starts[first])
            self.bound += bound
            exposure = hindsight.exposure_of(part, own, attention, setup.n_groups)
            for g, short in _causes(part, own, exposure, lower).items():
                self._short[g] = min(short, self._short.get(g, short))

    def boosts(self) -> Floats:
        """The dual prices of the last horizon."""
        return self.prices

    def shortfalls(self, ever: bool = False) -> dict[int, tuple[float, str]]:
        """Of any horizon."""
        return self._short


def _causes(stream: Stream, slates: Ints, exposure: Floats, lower: Floats) -> dict[int, tuple[float, str]]:
    candidates = np.bincount(stream.groups, minlength=len(lower))
    placed = np.bincount(stream.groups[slates[slates != EMPTY]], minlength=len(lower))
    cause = np.select([candidates == 0, candidates - placed <= placed / 20], [ABSENT, SCARCE], CROWDED)
    short = np.flatnonzero(exposure < lower * (1 - SLACK)).tolist()
    return {g: (float(exposure[g] / lower[g]), CAUSES[cause[g]]) for g in short}
