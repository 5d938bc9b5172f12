"""What any price would have bought a group.

A candidate tells what price would have won it each position of its slate. A group's curve is the histogram of those
prices, weighted by the attention gained, so that its running sum is the exposure that a price buys. Prices are in
a unit of the caller's choice. The bins are even up to one unit either side of 0, and then widen with the price.
"""

import numpy as np

from simfair.arrays import Floats
from simfair.compiled import inner

STEPS = 8  # bins for each doubling: the first three bits of a float's fraction
SIDE = 12 * STEPS
BINS = 2 * SIDE


@inner
def bin_of(price: float) -> int:
    """A float's bits are its logarithm, in straight pieces."""
    step = min(int(np.float32(abs(price) + 1).view(np.int32) >> 20) - 127 * STEPS, SIDE - 1)
    return SIDE + step if price >= 0 else SIDE - 1 - step


@inner
def _price_at(place: float) -> float:
    """At the bottom of a bin, or part of the way up."""
    far = abs(place - SIDE) / STEPS
    return np.copysign((1 << int(far)) * (1 + far - int(far)) - 1, place - SIDE)


@inner
def _narrowed(
    curve: Floats, exposure: float, first: int, below: float, parts: int, width: int
) -> tuple[int, float]:
    """Of the `parts` runs of bins from `first`, the one in which the running sum reaches `exposure`, or the last."""
    found, running = first, below
    for part in range(parts - 1):
        total = 0.0
        for b in range(width):
            total += curve[np.uint64(first + part * width + b)]
        running += total
        found += width * (running < exposure)
        below = running if running < exposure else below
    return found, below


@inner
def _reaching(curve: Floats, exposure: float) -> tuple[int, float]:
    """The bin in which the running sum reaches `exposure`, or the last, and the sum below it. It never branches."""
    b, below = _narrowed(curve, exposure, 0, 0.0, BINS // 32, 32)
    b, below = _narrowed(curve, exposure, b, below, 4, 8)
    return _narrowed(curve, exposure, b, below, 8, 1)


@inner
def price_of(curve: Floats, exposure: float) -> float:
    """The price that would have bought `exposure`. It is infinite if none would, or if any would."""
    b, below = _reaching(curve, exposure)
    if b == 0 or b == BINS - 1:
        return np.inf if b else -np.inf
    base = below + curve[b] / 16  # within a bin, exposure is taken to grow exponentially
    part = (
        np.log1p((exposure - below) / base) / np.log1p(curve[b] / base)
        if below + curve[b] > exposure
        else 1.0
    )
    return _price_at(b + part)


@inner
def bound_of(curve: Floats, exposure: float) -> float:
    """`price_of`, rounded up to the end of a bin."""
    b = _reaching(curve, exposure)[0]
    return _price_at(b + 1) if b < BINS - 1 else np.inf


@inner
def exposure_at(curve: Floats, price: float) -> float:
    last, total = bin_of(price), 0.0
    for b in range(last):
        total += curve[b]
    low, high = _price_at(last), _price_at(last + 1)
    return total + curve[last] * min(max((price - low) / (high - low), 0.0), 1.0)
