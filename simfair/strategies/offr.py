"""OFFR, online Frank-Wolfe for fair ranking (Usunier, Do and Dohmatob, FAccT 2022), on groups in place of items."""

from dataclasses import dataclass

import numpy as np

from simfair.strategies.base import parameter
from simfair.strategies.controls import STEEPEST, total
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class OFFR(PriceStrategy):
    """Add `weight` (β) times the gradient of an objective at the exposure so far. β rises over `pacing` requests.

    With r a group's ratio and η the `smoothing`, the two-sided objective's is ((η + 1) / (η + r))^`curvature`. Users'
    utility counts linearly. The quality-weighted objective's is −z / √(η + mean z²), with z a group's attention per
    request less its merit's share of a slate.
    """

    name = "offr"
    weight: float = parameter(1.0, high=LARGEST)
    two_sided: bool = True
    curvature: float = parameter(1.0, high=100)
    smoothing: float = parameter(1.0, low=1e-9, high=LARGEST)
    pacing: int = parameter(0)

    @staticmethod
    def price(state: State) -> None:
        weight, two_sided, curvature, smoothing, pacing = state.settings
        exposure, merit, prices = state.exposure, state.merit, state.prices
        shown = total(exposure)
        if shown <= 0:
            return
        if state.age[0] < pacing:
            weight *= state.age[0] / pacing
        if two_sided:
            for g in range(len(prices)):
                ratio = exposure[g] / (shown * merit[g]) if merit[g] > 0 else np.inf
                prices[g] = weight * min(((smoothing + 1) / (smoothing + ratio)) ** curvature, STEEPEST)
            return
        squares = 0.0
        for g in range(len(prices)):
            prices[g] = state.slate_weight * (merit[g] - exposure[g] / shown)
            squares += prices[g] ** 2
        prices *= weight / np.sqrt(smoothing + squares / len(prices))
