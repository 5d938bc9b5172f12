"""Our re-distribution strategy: fairness picks the group, and expected clicks pick the item."""

from dataclasses import dataclass

from simfair.strategies.base import Formulas, Strategy, parameter
from simfair.strategies.wang import UNFAIRNESS


def discounted(ctr: float, exposures: float, discount: float) -> float:
    """An item's expected CTR, marked down for the exposure it has had."""
    return ctr / (1 + exposures) ** discount


@dataclass(frozen=True)
class TwoLevel(Strategy):
    """The most under-exposed group, then its item with the highest `discounted` CTR.

    A replay takes the item's posterior mean CTR, starting from `prior` exposures at the CTR of the other items
    of its group. The live simulation takes the recommender's prediction for the user at hand.
    """

    name = "two_level"
    discount: float = parameter(0.075)
    prior: float = parameter(30.0, low=0.01)

    def formulas(self) -> Formulas:
        return Formulas(weights=UNFAIRNESS, item_score=discounted, parameter=self.discount, prior=self.prior)
