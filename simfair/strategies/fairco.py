"""FairCo (Morik, Singh, Hong and Joachims, SIGIR 2020)."""

from dataclasses import dataclass

from simfair.strategies.base import parameter
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class FairCo(PriceStrategy):
    """Add `gain` (λ) times a group's lag behind the most exposed, in exposure per unit of utility."""

    name = "fairco"
    gain: float = parameter(0.01, high=LARGEST)

    @staticmethod
    def price(state: State) -> None:
        exposure, merit, prices = state.exposure, state.merit, state.prices
        for g in range(len(prices)):
            prices[g] = exposure[g] / merit[g] if merit[g] > 0 else 0.0
        gain, most = state.settings[0] / state.utility[0], prices.max()
        for g in range(len(prices)):
            prices[g] = gain * (most - prices[g]) * (merit[g] > 0)
