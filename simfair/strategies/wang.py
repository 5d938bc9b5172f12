"""The baselines and strategies of Wang et al. (sections 6.2 and 7.1.1).

A group's quality is its CTR so far (Eq. 6) and its unfairness is its utility per exposure (Eq. 7), so a high
unfairness means under-exposed. Both arrive relative to their means over the open groups.
"""

from dataclasses import dataclass

from simfair.errors import SimfairError
from simfair.strategies.base import Formulas, Strategy, parameter

QUALITY, UNFAIRNESS = (1.0, 0.0), (0.0, 1.0)  # as weights


@dataclass(frozen=True)
class System(Strategy):
    """No intervention: the recommender's own order."""

    name = "system"
    uses_utility = False

    def formulas(self) -> Formulas:
        return Formulas()


@dataclass(frozen=True)
class Random(Strategy):
    """An open group, drawn uniformly."""

    name = "random"
    uses_utility = False

    def formulas(self) -> Formulas:
        return Formulas(at_random=True)


@dataclass(frozen=True)
class QualityOnly(Strategy):
    """The group with the highest CTR."""

    name = "quality_only"
    uses_utility = False

    def formulas(self) -> Formulas:
        return Formulas(weights=QUALITY)


@dataclass(frozen=True)
class FairnessOnly(Strategy):
    """The most under-exposed group."""

    name = "fairness_only"

    def formulas(self) -> Formulas:
        return Formulas(weights=UNFAIRNESS)


@dataclass(frozen=True)
class Linear(Strategy):
    """Weight `alpha` on quality and the rest on unfairness (Eq. 8).

    `normalise=False` adds the raw scores, as Eq. 8 is printed. Unfairness decays with exposure, so quality
    then soon decides alone.
    """

    name = "linear"
    alpha: float = parameter(0.45, high=1)
    normalise: bool = True

    def formulas(self) -> Formulas:
        return Formulas(weights=(self.alpha, 1 - self.alpha), relative=self.normalise)


@dataclass(frozen=True)
class QualityEnsured(Strategy):
    """The most under-exposed of the groups whose CTR exceeds `beta` times the mean (Eq. 9)."""

    name = "quality_ensured"
    beta: float = parameter(0.05, high=1)

    def formulas(self) -> Formulas:
        return Formulas(weights=UNFAIRNESS, floor=self.beta)


@dataclass(frozen=True)
class FairnessEnsured(Strategy):
    """The highest CTR among the groups whose unfairness exceeds `gamma` times the mean (Eq. 10)."""

    name = "fairness_ensured"
    gamma: float = parameter(0.85, high=1)

    def formulas(self) -> Formulas:
        return Formulas(weights=QUALITY, floor=self.gamma)


@dataclass(frozen=True)
class PD(Strategy):
    """Train PD (Zhang et al., 2021) on the warm-up, and expose the rest in descending order of its score."""

    name = "pd"
    uses_utility = False
    uses_users = True

    def formulas(self) -> Formulas:
        raise SimfairError("pd orders a whole log and chooses no group. Use it with +experiment=online.")
