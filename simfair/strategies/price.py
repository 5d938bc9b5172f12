"""Online Frank-Wolfe on group fairness, close to OFFR (Usunier, Do and Dohmatob, FAccT 2022)."""

from dataclasses import dataclass

from simfair.strategies.base import parameter
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class Price(PriceStrategy):
    """Add the gradient of evenness, (1/HHI) / n, with respect to a group's share of exposure.

    It gives up `strength` percent of an average item's CTR for each percent of perfect fairness that it gains.
    """

    name = "price"
    strength: float = parameter(1.0, high=LARGEST)

    @staticmethod
    def price(state: State) -> None:
        exposure, merit, prices = state.exposure, state.merit, state.prices
        n, shown, total, squares = 0, 0.0, 0.0, 0.0
        for g in range(len(prices)):
            prices[g] = ratio = exposure[g] / merit[g] if merit[g] > 0 else 0.0
            n += merit[g] > 0
            shown += exposure[g]
            total += ratio
            squares += ratio * ratio
        if total > 0:
            slope = 2 * state.settings[0] * state.utility[1] * shown * total / (n * squares)
            for g in range(len(prices)):
                prices[g] = slope * (1 - prices[g] * (total / squares)) / merit[g] if merit[g] > 0 else 0.0
