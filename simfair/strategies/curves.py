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
def price_of(curve: Floats, exposure: float) -> float:
    """The price that would have bought `exposure`. It is infinite if none would, or if any would."""
    below = 0.0
    for first in range(0, BINS, STEPS):
        octave = 0.0
        for b in range(STEPS):
            octave += curve[first + b]
        if below + octave < exposure:
            below += octave
            continue
        for b in range(first, min(first + STEPS, BINS - 1)):
            if below + curve[b] >= exposure and curve[b] > 0:
                base = below + curve[b] / 16  # within a bin, exposure is taken to grow exponentially
                part = np.log1p((exposure - below) / base) / np.log1p(curve[b] / base)
                return _price_at(b + part) if b else -np.inf
            below += curve[b]
    return np.inf


@inner
def exposure_at(curve: Floats, price: float) -> float:
    last, total = bin_of(price), 0.0
    for b in range(last):
        total += curve[b]
    low, high = _price_at(last), _price_at(last + 1)
    return total + curve[last] * min(max((price - low) / (high - low), 0.0), 1.0)
