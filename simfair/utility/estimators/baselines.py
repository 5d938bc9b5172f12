"""What an estimator must beat."""

from typing import Self

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Dataset, Log
from simfair.utility.belief import Belief
from simfair.utility.counts import count, rate, running_counts
from simfair.utility.estimators.base import Estimator, Windows, bounded, targets


class Constant(Estimator):
    """The training items' mean fair utility, for every item."""

    name = "constant"

    @classmethod
    def fit(cls, training: Dataset, windows: Windows, seed: int) -> Self:
        return cls({"mean": np.array(np.nanmean(targets(training)))})

    def estimate(self, log: Log, catalogue: Catalogue, n_users: int) -> Floats:
        return bounded(np.full(catalogue.n_items, self.parameters["mean"]))

    def belief(self, log: Log, catalogue: Catalogue, n_users: int) -> Belief:
        return Belief(self.estimate(log, catalogue, n_users))


class RecalibratedCtr(Estimator):
    """The least-squares line from observed CTR to fair utility. An item not yet shown gets the training mean."""

    name = "ctr"

    @classmethod
    def fit(cls, training: Dataset, windows: Windows, seed: int) -> Self:
        target = targets(training)
        clicks, exposures = count(training.log, len(target))
        both, mean = np.isfinite(target) & (exposures > 0), np.nanmean(target)
        line = np.array([0.0, mean])
        if len(np.unique(ctr := np.minimum(clicks[both] / exposures[both], 1))) > 1:
            line = np.polyfit(ctr, target[both], 1)
        return cls({"line": line, "mean": np.array(mean)})

    def estimate(self, log: Log, catalogue: Catalogue, n_users: int) -> Floats:
        return self._from_counts(*count(log, catalogue.n_items))

    def belief(self, log: Log, catalogue: Catalogue, n_users: int) -> Belief:
        initial = self.estimate(log.take(slice(0)), catalogue, n_users)
        return Belief(initial, self._from_counts(*running_counts(log, catalogue.n_items)))

    def _from_counts(self, clicks: Ints, exposures: Ints | Floats) -> Floats:
        on_line = np.polyval(self.parameters["line"], np.minimum(rate(clicks, exposures), 1))
        return bounded(np.where(exposures > 0, on_line, self.parameters["mean"]))
