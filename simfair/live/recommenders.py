"""What proposes exposures. All but the oracle learn from delivered feedback alone."""

from typing import Any, Protocol

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Log
from simfair.errors import SimfairError
from simfair.live.world import World, numbers
from simfair.settings.platform import Conditions
from simfair.settings.recommender import RecommenderSettings
from simfair.utility.factors import FactorModel

FIRST_FIT = 3  # times the passes of a refit
LEAST_CORRELATION = 0.05


class Recommender(Protocol):
    """`start` and `fit` may be left out. Two attributes may be added: `log_odds = True` if scores are logits, which
    strategies then see as chances, and `noisy = True` if each request must have its own row of scores."""

    def start(self, n_users: int, catalogue: Catalogue, rng: np.random.Generator) -> None:
        """Forget everything."""

    def fit(self, log: Log) -> None:
        """Retrain on all feedback so far."""

    def scores(self, users: Ints, now: float) -> Floats:
        """Users × items, best as chances of a click. `now` is in seconds, like the log's times."""


def recommender_for(given: Any, world: World, conditions: Conditions) -> Any:
    """None is the factor model. The others are "oracle", a matrix of scores, settings, and a `Recommender`."""
    if given is None:
        return Factorised(conditions.retrain_epochs, conditions.optimism)
    if isinstance(given, str):
        if given != "oracle":
            raise SimfairError(
                f"There is no recommender {given!r}. Give 'logged', 'oracle', a matrix of scores or an object."
            )
        return Oracle(world)
    if hasattr(given, "model_dump"):
        return Calibrated(given, conditions.retrain_epochs)
    if hasattr(given, "scores"):
        return given
    return Fixed(numbers("recommender", given, (len(world.activity), world.catalogue.n_items), low=-np.inf))


class Factorised:
    """The factor model. Each item's bias is raised by `optimism` standard deviations, so that new items get tried."""

    log_odds = trusted = True  # its scores need no check

    def __init__(self, passes: int, optimism: float) -> None:
        self._passes, self._optimism, self._scores = passes, optimism, np.empty((0, 0), np.float32)

    def start(self, n_users: int, catalogue: Catalogue, rng: np.random.Generator) -> None:
        self._model, self._next = FactorModel(n_users, catalogue.group, rng), FIRST_FIT * self._passes

    def fit(self, log: Log) -> None:
        self._model.fit(log, self._next)
        self._factors, self._next = self._model.factors(self._optimism), self._passes

    def scores(self, users: Ints, now: float) -> Floats:
        """The next call overwrites them. With many items, fresh memory would cost as much as the arithmetic."""
        if len(users) > len(self._scores):
            self._scores = np.empty((len(users), len(self._factors.items)), np.float32)
        return np.matmul(self._factors.users[users], self._factors.items.T, out=self._scores[: len(users)])


class Calibrated(Factorised):
    """One of `simfair.recommenders` orders each user's items, and the factor model turns its scores into chances."""

    trusted = False

    def __init__(self, settings: RecommenderSettings, passes: int) -> None:
        super().__init__(passes, 0.0)
        self._settings = settings

    def start(self, n_users: int, catalogue: Catalogue, rng: np.random.Generator) -> None:
        from simfair.recommenders.learner import learner

        super().start(n_users, catalogue, rng)
        self._learner = learner(self._settings, n_users, catalogue, int(rng.spawn(1)[0].integers(2**31)))

    def fit(self, log: Log) -> None:
        self._learner.fit(log, self._next)
        super().fit(log)

    def scores(self, users: Ints, now: float) -> Floats:
        return calibrated(self._learner.scores(users, now), super().scores(users, now))


def calibrated(scores: Floats, logits: Floats) -> Floats:
    """Each user's least-squares line from scores to logits, with a slope that stays positive to keep their order."""
    own, target = (values - values.mean(axis=1, keepdims=True) for values in (scores, logits))
    spread = own.std(axis=1, keepdims=True)
    own /= np.where(spread > 0, spread, 1)
    slope = np.maximum((own * target).mean(axis=1), LEAST_CORRELATION * np.maximum(target.std(axis=1), 1))
    return (logits.mean(axis=1, keepdims=True) + slope[:, None] * own).astype(np.float32)


class Oracle:
    """Ranks by the truth."""

    trusted = True

    def __init__(self, world: World) -> None:
        self._scores = world.factors.logits if hasattr(world, "factors") else world.chances
        self.log_odds = hasattr(world, "factors")

    def scores(self, users: Ints, now: float) -> Floats:
        return self._scores(users)


class Fixed:
    trusted = True

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix

    def scores(self, users: Ints, now: float) -> Floats:
        return self._matrix[users]
