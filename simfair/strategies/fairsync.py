"""FairSync (Xu et al., WWW 2024), over given candidates where the paper retrieves them."""

from dataclasses import dataclass

from simfair.strategies.base import parameter
from simfair.strategies.controls import adam, shortfall_growth
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class FairSync(PriceStrategy):
    """Seek `floor` times each group's merit, by an Adam step of size `step` on the dual after every `batch` requests.

    The exposure above the floors is assigned to the groups with the lowest price. The floor is not guaranteed.
    """

    name = "fairsync"
    memory_rows = 4
    floor: float = parameter(0.8, high=1)
    step: float = parameter(0.1, high=LARGEST)
    batch: int = parameter(1, low=1)

    @staticmethod
    def price(state: State) -> None:
        floor, step, batch = state.settings
        memory, prices, ascent = state.memory, state.prices, state.memory[0]
        if state.age[0] % batch:
            return
        shown = shortfall_growth(state, floor, memory[1], ascent)
        if shown <= 0:
            return
        lowest, ties = prices.min(), 0
        for g in range(len(prices)):
            ties += prices[g] == lowest
        spare = (1 - floor) * shown / ties
        for g in range(len(prices)):
            ascent[g] += spare if prices[g] == lowest else 0.0
        adam(ascent, memory[2], memory[3], 0.9, max(int(state.age[0] // batch), 1))
        for g in range(len(prices)):
            prices[g] += step * ascent[g]
