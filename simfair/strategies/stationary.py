"""The stationary controller (Brantley, Fang, Dean and Joachims, WSDM 2024)."""

from dataclasses import dataclass

from simfair.strategies.base import parameter
from simfair.strategies.controls import adam, shortfall_growth
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class Stationary(PriceStrategy):
    """After each slate, raise a group's price by `step` times what the slate left it short of `floor` times its merit.

    Prices stay between 0 and `penalty` (φ), the score that a unit of shortfall is worth. With `adam` the steps are
    Adam's, as in the authors' release. Score and exposure share one attention curve, so a slate is a sort.
    """

    name = "stationary"
    memory_rows = 4
    floor: float = parameter(0.8, high=1)
    step: float = parameter(0.01, high=LARGEST)
    penalty: float = parameter(1.0, high=LARGEST)
    adam: bool = True

    @staticmethod
    def price(state: State) -> None:
        floor, step, penalty, adaptive = state.settings
        memory, prices, ascent = state.memory, state.prices, state.memory[0]
        if shortfall_growth(state, floor, memory[1], ascent) <= 0:
            return
        if adaptive:
            adam(ascent, memory[2], memory[3], 0.5, max(state.age[0], 1))
        for g in range(len(prices)):
            prices[g] = min(max(prices[g] + step * ascent[g], 0.0), penalty)
