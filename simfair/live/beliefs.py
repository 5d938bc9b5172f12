"""The utility that the agent believes, by item. Its sources correct for position, and see no truth unless given it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue
from simfair.errors import SimfairError, suggest
from simfair.live.record import Delivered
from simfair.live.world import World, appeal, numbers
from simfair.settings.platform import Conditions
from simfair.utility.estimators import Estimator
from simfair.utility.estimators.audience import Audience
from simfair.utility.pooling import pool

GROWTH = 1.5  # an estimator runs again once the log has grown by this factor
SOURCES = ("predicted", "observed", "fair", "true")
Belief = Callable[[Delivered], Floats]  # called at each retraining


def belief_for(
    given: Any, world: World, conditions: Conditions, least: float, rng: np.random.Generator
) -> Belief:
    """`given` names a source, or is an estimator or the utility itself. `least` is the least attention of a slot."""
    catalogue = world.catalogue
    if isinstance(given, Estimator):
        return Predicted(given, catalogue, len(world.activity))
    if isinstance(given, str) and given == "true":
        given = appeal(world).utility
    if not isinstance(given, str):
        utility = numbers("utility", given, (catalogue.n_items,))
        return lambda _: utility
    if given not in SOURCES:
        raise SimfairError(f"There is no utility {given!r}. {suggest(given, SOURCES)}")
    if given == "predicted":
        return Predicted(Audience({}), catalogue, len(world.activity))
    if given == "observed":
        return Observed(catalogue.n_items)
    if not (conditions.random_study or conditions.random_share):
        raise SimfairError(
            "utility=fair is measured on random exposures. Raise random_study or random_share."
        )
    clicks = rng.binomial(conditions.random_study, np.minimum(appeal(world).utility, 1))
    return Measured(catalogue.group, clicks, conditions.random_study, least)


class Observed:
    """Each item's clicks for each look. An item not yet shown counts at the overall rate."""

    def __init__(self, n_items: int) -> None:
        self._clicks, self._looks, self._read = np.zeros(n_items), np.zeros(n_items), 0

    def __call__(self, delivered: Delivered) -> Floats:
        self._count(delivered, slice(self._read, delivered.size[0]))
        overall = np.full(len(self._looks), (self._clicks.sum() + 0.5) / (self._looks.sum() + 1))
        return np.divide(self._clicks, self._looks, out=overall, where=self._looks > 0)

    def _count(self, delivered: Delivered, rows: Ints | slice) -> None:
        self._clicks += np.bincount(delivered.item[rows], delivered.click[rows], len(self._clicks))
        self._looks += np.bincount(delivered.item[rows], delivered.attention[rows], len(self._looks))
        self._read = delivered.size[0]


class Measured(Observed):
    """The same on random exposures alone, those of a study before the run included, drawn towards the group's rate.

    Pooling needs no more clicks than trials, so a trial is the `least` attention that a slot gets.
    """

    def __init__(self, group: Ints, clicks: Ints, looks: int, least: float) -> None:
        super().__init__(len(group))
        self._clicks += clicks
        self._looks += looks
        self._group, self._least = group, least

    def __call__(self, delivered: Delivered) -> Floats:
        self._count(delivered, self._read + np.flatnonzero(delivered.random[self._read : delivered.size[0]]))
        return pool((self._clicks, self._looks / self._least), self._group).rates / self._least  # type: ignore[arg-type]


class Predicted:
    def __init__(self, estimator: Estimator, catalogue: Catalogue, n_users: int) -> None:
        self._estimator, self._catalogue, self._n_users, self._read = estimator, catalogue, n_users, -1

    def __call__(self, delivered: Delivered) -> Floats:
        if delivered.size[0] > GROWTH * self._read:
            self._utility = self._estimator.estimate(delivered.log, self._catalogue, self._n_users)
            self._read = delivered.size[0]
        return self._utility
