"""Fair utility with its uncertainty, for comparing groups."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from simfair.arrays import Floats
from simfair.data.log import Catalogue, Dataset, Log
from simfair.utility.counts import Counts, count, rate
from simfair.utility.pooling import WIDE, Pooled, Prior, logit, pool, sigmoid
from simfair.utility.preferences import HIDDEN_SPREAD, Lift, by_exposure

# What the model misses, as standard deviations of a group's log utility. They were set on made-up platforms.
MISSED_TARGETING = 0.095  # under the sharpest targeting
MISSED_CORRECTION = 0.4  # of the typical correction that was made for audiences
MISSED_SLOPE, MISSED_OF_SLOPE = 0.25, 0.6  # the slope is off by the first, or by this share of itself
MISSED_EAGERNESS = 0.4  # of the correction for it, as a user's few rows tell only part
UNSEEN_TARGETING = 0.2  # where users have too few rows to show any
TELLING_ROWS = 3  # a user with so many more rows than one shows half of how they were targeted


class Estimate(NamedTuple):
    """The errors are those of the logarithm of each group's sum."""

    utility: Floats  # by item
    variance: Floats  # by group, of the errors that are its own
    shifts: Floats  # causes × groups: what one standard deviation of a shared cause adds

    @classmethod
    def exact(cls, utility: Floats, catalogue: Catalogue) -> "Estimate":
        return cls(utility, np.zeros(catalogue.n_groups), np.zeros((0, catalogue.n_groups)))


def telling(log: Log) -> float:
    """From 0 to 1, how much of the system's targeting the rows of its users can reveal."""
    rows = np.bincount(log.user)
    return float(rows @ ((rows - 1) / (rows - 1 + TELLING_ROWS)) / len(log))


class Inference(NamedTuple):
    """`counts` are those of the whole log, and `offered` is each item's share of the traffic."""

    dataset: Dataset
    counts: Counts
    offered: Floats

    def measured(self) -> Estimate:
        """Random CTR, drawn towards the group's."""
        catalogue, random = self.dataset.catalogue, self.dataset.random
        counts = count(random, catalogue.n_items)
        pooled = pool(counts, catalogue.group, features=catalogue.features, group_prior=WIDE)
        return self._posterior(pooled, pooled.rates, random)

    def predicted(self, utility: Floats) -> Estimate:
        """An estimator's, with the noise of the clicks that it read and the allowance for sharp targeting."""
        estimate = self._posterior(self._observed(), utility, self.dataset.log)
        return estimate._replace(variance=estimate.variance + MISSED_TARGETING**2)

    def modelled(self, lift: Lift | None) -> Estimate:
        """Observed CTR less its audience's lift, calibrated on any random exposures."""
        observed = self._observed()
        utility = sigmoid(observed.logits - (lift.logits if lift else 0))
        _, variance, shifts = self._posterior(observed, utility, self.dataset.log)
        missed = (UNSEEN_TARGETING * (1 - telling(self.dataset.log))) ** 2
        if lift:
            weight, totals = self._weight(utility), self.dataset.catalogue.totals
            merit = totals(utility * self.offered)
            correction = np.log(merit / totals(observed.rates * self.offered))
            spread = np.average((correction - np.average(correction, weights=merit)) ** 2, weights=merit)
            missed += MISSED_TARGETING**2 * lift.targeting + MISSED_CORRECTION**2 * spread
            shifts = np.vstack([shifts, *(totals(weight * doubt) for doubt in _doubts(lift))])
        estimate = Estimate(utility, variance + missed, shifts)
        return self._calibrated(estimate, missed, lift) if self.dataset.random else estimate

    def _observed(self) -> Pooled:
        catalogue = self.dataset.catalogue
        terms = by_exposure(self.counts, catalogue)
        return pool(self.counts, catalogue.group, features=catalogue.features, group_prior=WIDE, **terms)

    def _calibrated(self, model: Estimate, missed: float, lift: Lift | None) -> Estimate:
        """Regress random exposures on the model. With few of them, the result stays near the model."""
        catalogue, random = self.dataset.catalogue, self.dataset.random
        counts, logits = count(random, catalogue.n_items), logit(model.utility)
        signals = np.column_stack([0.3 * logits, *(_doubts(lift) if lift else ())])
        signals -= signals.mean(axis=0)
        prior = Prior(missed + 1e-3, WIDE.weight)
        pooled = pool(counts, catalogue.group, offset=logits, signals=signals, group_prior=prior)
        utility, variance, shifts = self._posterior(pooled, pooled.rates, random)
        untold = 1 / (pooled.group_precision * pooled.group_variance)
        return Estimate(utility, variance + untold**2 * (model.variance - missed), shifts)

    def _weight(self, utility: Floats) -> Floats:
        """What a unit of an item's logit adds to the logarithm of its group's sum."""
        catalogue, worth = self.dataset.catalogue, utility * self.offered
        return worth * (1 - utility) / catalogue.totals(worth)[catalogue.group]

    def _posterior(self, pooled: Pooled, utility: Floats, log: Log | None) -> Estimate:
        variance, shifts = pooled.uncertainty(self._weight(utility))
        return Estimate(utility, variance * _design_effect(log, pooled) if log else variance, shifts)


def _doubts(lift: Lift) -> list[Floats]:
    """By item, one standard deviation of each way in which the whole lift may be wrong."""
    return [
        MISSED_EAGERNESS * lift.by_eagerness,
        np.hypot(lift.slope_error, max(MISSED_SLOPE, MISSED_OF_SLOPE * lift.slope)) * lift.by_slope,
        HIDDEN_SPREAD * lift.targeting * lift.by_hidden,
    ]


def _design_effect(log: Log, pooled: Pooled) -> Floats:
    """By group, how much noisier its clicks are than independent ones, since one user's go together (Kish)."""
    residual = log.click - pooled.rates[log.item] * (1 if log.attention is None else log.attention)
    group, n_groups = pooled.group[log.item], len(pooled.group_effect)
    cells = sparse.csr_array((residual, (log.user, group)), (log.user.max() + 1, n_groups))
    together = np.bincount(cells.indices, cells.data**2, n_groups)
    return np.fmax(rate(together, np.bincount(group, residual**2, n_groups)), 1)
