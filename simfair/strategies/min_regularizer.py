"""The min-regularizer, a baseline of P-MMF's paper (Xu et al., WWW 2023)."""

from dataclasses import dataclass

import numpy as np

from simfair.strategies.base import parameter
from simfair.strategies.controls import least_without_merit, per_merit
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class MinRegularizer(PriceStrategy):
    """Subtract `weight` (λ) times a group's lead over the least exposed, per merit and per request of the horizon."""

    name = "min_regularizer"
    weight: float = parameter(30.0, high=LARGEST)

    @staticmethod
    def price(state: State) -> None:
        prices, least = state.prices, np.inf
        per_merit(state, prices)
        for g in range(len(prices)):
            if state.merit[g] > 0 and prices[g] < least:
                least = prices[g]
        gain = state.settings[0] / max(state.horizon, 1)
        for g in range(len(prices)):
            prices[g] = gain * (least - prices[g])
        least_without_merit(state)
