"""Steps that several price functions share."""

import numpy as np

from simfair.arrays import Floats
from simfair.compiled import inner
from simfair.strategies.priced import State

STEEPEST = 1e9  # of a power of exposure, so that a score still counts beside it


@inner
def per_merit(state: State, values: Floats) -> None:
    """Set `values` to exposure over merit, in which an average merit is 1. A group of no merit gets 0."""
    merit, n = state.merit, 0
    for g in range(len(merit)):
        n += merit[g] > 0
    for g in range(len(merit)):
        values[g] = state.exposure[g] / (n * merit[g]) if merit[g] > 0 else 0.0


@inner
def least_without_merit(state: State) -> None:
    """Price a group of no merit like the most exposed."""
    merit, prices, least = state.merit, state.prices, np.inf
    for g in range(len(merit)):
        if merit[g] > 0 and prices[g] < least:
            least = prices[g]
    for g in range(len(merit)):
        if merit[g] <= 0:
            prices[g] = least if least < np.inf else 0.0


@inner
def total(values: Floats) -> float:
    summed = 0.0
    for g in range(len(values)):
        summed += values[g]
    return summed


@inner
def shortfall_growth(state: State, floor: float, before: Floats, growth: Floats) -> float:
    """Set `growth` to how much further each group is below `floor` than at the exposures `before`, then update those.

    Returns the attention shown in between: one slate's, unless other servers' has been counted too.
    """
    shown = 0.0
    for g in range(len(before)):
        growth[g], before[g] = before[g] - state.exposure[g], state.exposure[g]
        shown -= growth[g]
    for g in range(len(before)):
        growth[g] += floor * state.merit[g] * shown
    return shown


@inner
def adam(gradient: Floats, mean: Floats, square: Floats, decay: float, steps: int) -> None:
    """Replace `gradient` by Adam's direction (Kingma and Ba, 2015). `decay` is β₁, and `steps` counts from 1."""
    mean_scale, square_scale = 1 / (1 - decay**steps), 1 / (1 - 0.999**steps)
    for g in range(len(gradient)):
        slope = gradient[g] + 1e-100  # keeps the moments of an idle group clear of slow, subnormal numbers
        mean[g] += (1 - decay) * (slope - mean[g])
        square[g] += 0.001 * (slope * slope - square[g])
        gradient[g] = mean[g] * mean_scale / (np.sqrt(square[g] * square_scale) + 1e-8)
