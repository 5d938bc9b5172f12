"""Column generation: mix the rankings at hand, price a better one, and stop when the bound is met.

Its time grows with the cube of the number of groups, so many of them go to the proximal method. So does
a problem on which the simplex stalls.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats
from simfair.ranking.dual import bound, search
from simfair.ranking.master import Master, StalledError
from simfair.ranking.pricing import Queues, coarsened, merge
from simfair.ranking.program import GAP, VIOLATION, Mixture, Program, undecided, within
from simfair.ranking.proximal import best_mixture

MANY_GROUPS = 200  # with more, the proximal method is the quicker; with small groups, from a quarter as many
SMALL_GROUP = 200  # items
PRECISION = 1e-9  # of the search
FEW_GROUPS = 7  # with more, the search's steps understate what is left to gain, so it goes further
POOL = 10  # rankings kept from the search, for each group
BATCH = 512  # bands × groups² in one master
LARGEST_PENALTY = 1e9


class Mixtures(NamedTuple):
    """The best mixture in each of several bands."""

    utility: Floats  # by band, in the caller's units; NaN where it is infeasible
    cost: Floats  # by band: the share of the unconstrained utility that is lost
    gap: Floats  # by band
    mixture: Mixture | None  # meaningful only where there is one band


def solve(program: Program, lower: Floats, upper: Floats) -> Mixtures:
    """The bands' edges are bands × groups. Neighbouring bands should be alike."""
    n = lower.shape[1]
    most = program.by_relevance[n]
    utility, bounds = np.full((2, len(lower)), most)
    mixture: Mixture | None = _priced(program.queues, np.ones(1), np.zeros((1, n)))
    binding = np.flatnonzero(~within(program.by_relevance[None, :n], lower, upper))
    many = n > MANY_GROUPS / (4 if len(program.items.group) <= SMALL_GROUP * n else 1)
    batch = max(1, BATCH // n**2)
    for start in range(0, len(binding), batch):
        bands = binding[start : start + batch]
        if not many:
            with suppress(StalledError):
                utility[bands], bounds[bands], mixture = _generate(program, lower[bands], upper[bands])
                continue
        for band in bands:
            utility[band], bounds[band], mixture = best_mixture(program, lower[band], upper[band])
    cost = 1 - utility / most if most else utility.copy()
    cost[cost < GAP] = 0  # too small to tell from free
    gap = np.maximum(bounds - utility, 0) / np.maximum(bounds, 1e-300)
    return Mixtures(utility * program.unit, cost, gap, mixture)


def _priced(queues: Queues, weights: Floats, prices: Floats) -> Mixture:
    """The mixture of the best rankings at each row of prices."""
    return Mixture(weights, lambda k, ranking: merge(queues, prices[k], np.empty(prices.shape[1]), ranking))


def _searched(
    queues: Queues, lower: Floats, upper: Floats, precision: float
) -> tuple[Master, Floats, Floats]:
    """A master of the last rankings that a search met, and each band's best prices and their bound."""
    blocks, n = lower.shape
    pools, found = np.empty((blocks, POOL * n, 2 * n + 1)), np.zeros(blocks, np.int64)
    centres, bounds = np.zeros((blocks, n)), np.full(blocks, np.inf)
    search(queues, lower, upper, precision, pools, found, centres, bounds)
    master = Master(lower, upper, _penalties(centres, upper))
    filled = np.arange(POOL * n) < found[:, None]
    master.add(pools[filled], filled.nonzero()[0])
    return master, centres, bounds


def _begun(queues: Queues, lower: Floats, upper: Floats) -> tuple[Master, Floats, Floats]:
    """The same. Many items are searched in coarse runs, and only the prices that matter are tried on them all."""
    n, coarse = lower.shape[1], coarsened(queues)
    if coarse is None:
        return _searched(queues, lower, upper, PRECISION * min(1, FEW_GROUPS / n) ** 3)
    rough, centres, bounds = _searched(coarse, lower, upper, PRECISION)
    used = np.flatnonzero(rough.solve()[0])
    block = np.append(np.arange(len(lower)), rough.block[used])
    prices = np.concatenate([centres, rough.columns[used, n + 1 :]])
    columns = np.empty((len(block), 2 * n + 1))
    bounds[:] = np.inf
    for b, own, column in zip(block, prices, columns, strict=True):
        bounds[b] = min(bounds[b], bound(queues, lower[b], upper[b], own, column, np.empty(n)))
    master = Master(lower, upper, _penalties(centres, upper))
    master.add(columns, block)
    return master, centres, bounds


def _penalties(centres: Floats, upper: Floats) -> Floats:
    return np.minimum(10 * np.abs(centres * upper).max(axis=1) + 10, LARGEST_PENALTY)


def _generate(program: Program, lower: Floats, upper: Floats) -> tuple[Floats, Floats, Mixture]:
    blocks, n = lower.shape
    master, centres, bounds = _begun(program.queues, lower, upper)
    penalties = _penalties(centres, upper)
    stalled = np.zeros(blocks, bool)
    while True:
        weights, prices, hurdles = master.solve()
        used = np.flatnonzero(weights)
        mixed = np.zeros((blocks, n + 1))
        np.add.at(mixed, master.block[used], weights[used, None] * master.columns[used, : n + 1])
        fair = within(mixed[:, :n], lower, upper)
        done = stalled | (bounds < 0) | fair & (mixed[:, n] >= bounds * (1 - GAP))
        if done.all():
            fair = within(mixed[:, :n], lower, upper, 100 * VIOLATION)
            if (~fair & (bounds >= 0)).any():
                raise undecided()
            mixture = _priced(program.queues, weights[used], master.columns[used, n + 1 :])
            return np.where(fair, mixed[:, n], np.nan), bounds, mixture
        for b in np.flatnonzero(~done):
            column, slope = np.empty(2 * n + 1), np.empty(n)
            known = master.columns[master.block == b, : n + 1]
            for pull in (0.1, 0.4, 1.0):  # prices near the best so far give the more useful ranking
                trial = centres[b] + pull * (prices[b] - centres[b])
                value = bound(program.queues, lower[b], upper[b], trial, column, slope)
                if value < bounds[b]:
                    bounds[b], centres[b] = value, column[n + 1 :]
                if (
                    column[n] + column[:n] @ prices[b] > hurdles[b]
                    and (known != column[: n + 1]).any(axis=1).all()
                ):
                    master.add(column[None], np.array([b]))
                    break
            else:
                stalled[b] = fair[b] or penalties[b] >= LARGEST_PENALTY
                penalties[b] *= 1 if stalled[b] else 30
                master.penalise(penalties)
