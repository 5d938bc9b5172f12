"""Proportional control of a floor, the baseline of Brantley, Fang, Dean and Joachims (WSDM 2024)."""

from dataclasses import dataclass

from simfair.strategies.base import parameter
from simfair.strategies.controls import total
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class Proportional(PriceStrategy):
    """Add `gain` times the attention that a group lacks to be at `floor` times its merit.

    With `relative`, that shortfall is divided by the group's merit, in which an average merit is 1. A group is boosted
    only while it is short, so it ends below `floor`, by its price over the gain.
    """

    name = "proportional"
    floor: float = parameter(0.8, high=1)
    gain: float = parameter(0.01, high=LARGEST)
    relative: bool = True

    @staticmethod
    def price(state: State) -> None:
        floor, gain, relative = state.settings
        exposure, merit = state.exposure, state.merit
        due = floor * total(exposure)
        for g in range(len(merit)):
            short = due * merit[g] - exposure[g]
            state.prices[g] = gain * short / (len(merit) * merit[g] if relative else 1) if short > 0 else 0.0
