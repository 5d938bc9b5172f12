"""CPFair (Naghiaei, Rahmani and Deldjoo, SIGIR 2022), in the online form of FairDiverse (Xu et al., SIGIR 2025)."""

from dataclasses import dataclass

from simfair.strategies.base import parameter
from simfair.strategies.controls import least_without_merit, per_merit, total
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class CPFair(PriceStrategy):
    """Add `weight` (λ) times the other groups' share of exposure per merit.

    The paper's own method is a knapsack over two groups of users and two of items.
    """

    name = "cpfair"
    weight: float = parameter(1.0, high=LARGEST)

    @staticmethod
    def price(state: State) -> None:
        prices = state.prices
        per_merit(state, prices)
        weight, share = state.settings[0], 1 / (total(prices) + 1e-5)
        for g in range(len(prices)):
            prices[g] = weight * (1 - prices[g] * share)
        least_without_merit(state)
