"""A request's best candidates, found with few branches that the processor could mispredict."""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit
from simfair.strategies.priced import admit


class Desk(NamedTuple):
    """Room to work on a request."""

    priced: Floats  # by candidate: its score + price
    hoped: Floats  # and its score + the highest price that its group might pay
    near: Ints  # the candidates that might be shown at such a price
    leaders: Ints  # those that might be shown at today's
    heights: Floats  # the leaders' priced scores
    lanes: Floats  # the best of every so many candidates
    order: Ints  # the slate, and the first candidate left out
    values: Floats  # their priced scores


@jit
def desk_for(candidates: int, slots: int) -> Desk:
    lanes = 16 * (slots // 12 + 1)
    return Desk(
        np.empty(candidates),
        np.empty(candidates),
        np.empty(candidates, np.uint32),
        np.empty(candidates, np.uint32),
        np.empty(candidates + lanes),
        np.empty(lanes),
        np.empty(slots + 1, np.int64),
        np.empty(slots + 1),
    )


@inner
def _threshold(priced: Floats, candidates: int, lanes: Floats, wanted: int) -> float:
    """A value that `wanted` candidates reach, and not many more: so many lanes have one that does."""
    width, found = len(lanes), -np.inf
    for lane in range(width):
        lanes[lane] = -np.inf
    for row in range(candidates // width):
        for lane in range(width):
            value = priced[np.uint64(row * width + lane)]
            lanes[lane] = value if value > lanes[lane] else lanes[lane]
    for own in range(width):
        value, reached = lanes[own], 0
        for lane in range(width):
            reached += lanes[lane] >= value
        found = value if (reached >= wanted) & (value > found) else found
    return found


@jit
def choose(desk: Desk, candidates: int, slots: int) -> tuple[int, float]:
    """Fill `order` and `values`. An earlier candidate wins a tie.

    Returns a count and a value: the first so many of `near` are the candidates whose hope reaches the value.
    """
    priced, hoped, near, leaders, heights, lanes, order, values = desk
    threshold, n, m = _threshold(priced, candidates, lanes, slots + 1), 0, 0
    for i in range(candidates):
        near[np.uint64(n)] = i
        n += hoped[i] >= threshold
    for j in range(n):
        leaders[np.uint64(m)], heights[np.uint64(m)] = near[j], priced[near[j]]
        m += priced[near[j]] >= threshold
    for k in range(len(order)):
        order[k], values[k] = 0, -np.inf
    if m > 4 * len(lanes):  # so many are tied that it would be slow to compare each pair
        for j in range(m):
            if heights[j] > values[-1]:
                admit(order, values, leaders[j], heights[j])
        return n, threshold
    for lane in range(len(lanes)):  # whole vectors are quicker than a remainder
        heights[np.uint64(m + lane)] = -np.inf
    for j in range(m):
        k = 0
        for other in range((m + 15) & ~15):
            k += heights[other] > heights[j]
        while k <= slots and values[np.uint64(k)] > -np.inf:
            k += 1
        if k <= slots:
            order[np.uint64(k)], values[np.uint64(k)] = leaders[j], heights[j]
    return n, threshold
