"""ElasticRank (Xu et al., SIGIR 2025)."""

from dataclasses import dataclass

import numpy as np

from simfair.strategies.base import parameter
from simfair.strategies.controls import STEEPEST, least_without_merit, per_merit, total
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class ElasticRank(PriceStrategy):
    """Add `weight` × (1 − τ)(a^(1−τ) − v^(1−τ)) v^(−τ), where τ is `tax`. At a tax of 1 that is nothing.

    v is a group's share of 1 + exposure per merit, and a is that of the group at the quantile `anchor`.
    FairDiverse sums the scores shown in place of exposure.
    """

    name = "elasticrank"
    weight: float = parameter(1.0, high=LARGEST)
    tax: float = parameter(1.05, high=10)
    anchor: float = parameter(0.1, high=1)

    @staticmethod
    def price(state: State) -> None:
        weight, tax, anchor = state.settings
        merit, prices = state.merit, state.prices
        per_merit(state, prices)
        owed = prices[merit > 0]
        if not len(owed):
            return
        place, whole = min(int(anchor * len(owed)), len(owed) - 1), len(owed) + total(prices)
        level = max((1 + np.partition(owed, place)[place]) / whole, 1e-12) ** (1 - tax)
        for g in range(len(prices)):
            share = max((1 + prices[g]) / whole, 1e-12)
            slope = share**-tax
            prices[g] = min(weight * (1 - tax) * (level - share * slope) * slope, STEEPEST)
        least_without_merit(state)
