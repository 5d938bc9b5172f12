"""The mixture of rankings with the most utility under a fairness constraint."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simfair.arrays import Floats, Ints
from simfair.errors import SimfairError
from simfair.ranking.items import checked_items
from simfair.ranking.outcome import Outcome
from simfair.ranking.program import Program
from simfair.ranking.solver import solve

LARGEST_MATRIX = 16_384  # items: 2 GiB


@dataclass(frozen=True, eq=False, repr=False)
class FairRanking(Outcome):
    """A probabilistic ranking. It is fair in expectation, so draw afresh for each request."""

    rankings: Ints  # rankings × items: item indices, best first
    weights: Floats  # their probabilities, the largest first
    gap: float  # proven: `utility` falls short of the best fair utility by at most this share of it

    def sample(self, rng: np.random.Generator | int | None = None, size: int | None = None) -> Ints:
        """One ranking, or `size` of them as rows. `rng` is a generator or a seed."""
        drawn = self._cumulative.searchsorted(np.random.default_rng(rng).random(size), side="right")
        return self.rankings.take(drawn, axis=0)

    def matrix(self) -> Floats:
        """The doubly stochastic P, items × positions: the probability of each item at each position."""
        n = self.rankings.shape[1]
        if n > LARGEST_MATRIX:
            raise SimfairError(
                f"The matrix of {n:,} items would take {8 * n * n / 2**30:,.1f} GiB of memory, and the limit is "
                f"{LARGEST_MATRIX:,} items. Use rankings and weights, which say the same."
            )
        matrix = np.zeros((n, n))
        np.add.at(matrix, (self.rankings, np.arange(n)), self.weights[:, None])
        return matrix

    @cached_property
    def _cumulative(self) -> Floats:
        return self.weights.cumsum()[:-1]


def fair_ranking(
    relevance: ArrayLike,
    groups: ArrayLike,
    constraint: str = "disparate_treatment",
    min_ratio: ArrayLike | Mapping[Any, float] = 1.0,
    position_bias: ArrayLike | None = None,
) -> FairRanking:
    """Maximise Σ relevance × exposure while each group gets at least `min_ratio` of what any other gets.

    `constraint` names what is compared: mean exposure (demographic_parity), mean exposure over mean relevance
    (disparate_treatment), or mean expected clicks over mean relevance (disparate_impact).

    `min_ratio` runs from 0, no constraint, to 1, exact fairness. It may also give each group its own, by label
    or in the order of the sorted labels; one of those may exceed 1, to favour its group.

    `position_bias` is the attention that each position gets, by default 1 / log2(1 + position). A vector
    shorter than the items means top-k: later positions get none.

    Raises InfeasibleError, with the best feasible ratio, if no mixture of rankings meets the constraint.
    """
    items = checked_items(relevance, groups, position_bias)
    program = Program(items, constraint)
    best = solve(program, *program.band(min_ratio))
    if best.mixture is None or np.isnan(best.utility[0]):
        raise program.infeasible("at these ratios")
    rankings, weights, exposure = program.rankings(best.mixture)
    cost = float(best.cost[0])
    utility, gap = float(best.utility[0]), float(best.gap[0])
    return FairRanking(items, utility, cost * program.most_utility, cost, exposure, rankings, weights, gap)
