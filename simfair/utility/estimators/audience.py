"""The `audience` estimator: the click model, calibrated on random exposures where there are some."""

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from simfair.arrays import Floats
from simfair.data.log import Catalogue, Dataset, Log
from simfair.utility.belief import Belief
from simfair.utility.clicks import fit_clicks
from simfair.utility.counts import count, running_records
from simfair.utility.estimators.base import Estimator, Windows
from simfair.utility.pooling import sigmoid

FIRST_RECORDS = (25, 100, 400, 1600)


class Audience(Estimator):
    """With no parameters, modelled utility as it is.

    The fewer records users have, the less of an audience's lift the model finds, and the more a calibration must
    weigh what it did find. So there is one calibration for the whole training log and one for each item's
    `FIRST_RECORDS`, and a log gets the blend that suits its own records per user.
    """

    name = "audience"

    @classmethod
    def fit(cls, training: Dataset, windows: Windows, seed: int) -> Self:
        catalogue = training.catalogue
        random = count(training.random, catalogue.n_items)
        if not random[1].any():
            return cls({})
        rungs = {}
        for log in _beginnings(training.log, catalogue.n_items):
            model = fit_clicks(log, catalogue, training.n_users)
            rungs[model.density] = model.calibrate(random)
        densities = sorted(rungs)
        return cls(
            {
                "densities": np.array(densities),
                "weights": np.array([rungs[density].weights for density in densities]),
                "group_effects": np.array([rungs[density].group_effect for density in densities]),
                "groups": np.array(catalogue.group_names.astype(str), np.str_),
            }
        )

    @property
    def label(self) -> str:
        return self.name if self.parameters else f"{self.name} (uncalibrated)"

    def estimate(self, log: Log, catalogue: Catalogue, n_users: int) -> Floats:
        return self._estimate(catalogue, n_users, self._group_effects(catalogue), log)

    def belief(self, log: Log, catalogue: Catalogue, n_users: int) -> Belief:
        refit = partial(self._estimate, catalogue, n_users, self._group_effects(catalogue))
        return Belief(refit(log.take(slice(0))), refit=refit)

    def _group_effects(self, catalogue: Catalogue) -> Floats | None:
        """Calibrations × groups, matched by name. A group that training did not have gets none."""
        if not self.parameters:
            return None
        effects = pd.DataFrame(self.parameters["group_effects"], columns=self.parameters["groups"])
        return effects.reindex(columns=catalogue.group_names.astype(str), fill_value=0.0).to_numpy()

    def _estimate(self, catalogue: Catalogue, n_users: int, group_effects: Floats | None, log: Log) -> Floats:
        model = fit_clicks(log, catalogue, n_users)
        if group_effects is None:
            return model.utility
        rungs = np.log(self.parameters["densities"])
        blend = np.array([np.interp(np.log(model.density), rungs, one) for one in np.eye(len(rungs))])
        weights, signals = blend @ self.parameters["weights"], model.signals
        return sigmoid(
            signals[:, 0] + weights[0] + signals @ weights[1:] + (blend @ group_effects)[catalogue.group]
        )


def _beginnings(log: Log, n_items: int) -> Iterator[Log]:
    """Each item's first records, as a replay sees them early on, and last the whole log."""
    exposures = running_records(log, n_items)
    for first in FIRST_RECORDS:
        if len(rows := np.flatnonzero(exposures <= first)) < len(log) / 2:
            yield log.take(rows)
    del exposures
    yield log
