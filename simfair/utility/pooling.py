"""Click rates of items that borrow strength from their group and their features.

logit(rate of i) = offset_i + x_i · w + group effect + item effect, with normal priors whose variances are fitted
to the data. The click model, its calibration and measured utility are all this one regression.
"""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.utility.counts import Counts

STEPS = 12
LARGEST_STEP = 2.0  # in logits; an unbounded Newton step overshoots where an item has all clicks or none
INTERCEPT_PRECISION, SIGNAL_PRECISION = 0.05, 2.0  # beside signals, the intercept counts as one


class Prior(NamedTuple):
    """A variance starts here, and is drawn to it with the weight of so many observations."""

    variance: float
    weight: float


NARROW = Prior(0.05, 1)  # for the best guess at each item
WIDE = Prior(0.25, 6)  # for comparing groups: a few clicks must not prove that they are all alike


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def logit(rate: Floats) -> Floats:
    return np.log(rate / (1 - rate))


class Pooled:
    """The regression, fitted by Newton steps. `weights` are the intercept's, the signals' and the features'.

    Signals are a few columns expected to matter, with a fixed weak prior. Features share a fitted variance.
    """

    def __init__(
        self,
        counts: Counts,
        group: Ints,
        *,
        offset: Floats | float = 0.0,
        signals: Floats | None = None,
        features: Floats | None = None,
        group_prior: Prior = NARROW,
    ) -> None:
        n, n_groups = len(group), int(group.max()) + 1
        self.group, self.offset = group, offset
        self.design = np.column_stack(
            [np.ones(n), *(part for part in (signals, features) if part is not None)]
        )
        self.first_feature = 1 if signals is None else 1 + signals.shape[1]
        clicks, exposures = np.minimum(*counts), counts[1]
        self.logits = logit((clicks + 10 * (clicks.sum() + 0.5) / (exposures.sum() + 1)) / (exposures + 10))
        self.group_prior = group_prior
        self.weights = np.zeros(self.design.shape[1])
        self.group_effect = np.zeros(n_groups)
        self.group_precision: Floats = np.ones(n_groups)
        self.reliability = np.zeros(n)  # from 0 to 1, how far an item's rate rests on its own records
        self.item_variance = self.feature_variance = NARROW.variance
        self.group_variance = group_prior.variance

    @property
    def rates(self) -> Floats:
        return sigmoid(self.logits)

    def step(self, residual: Floats, information: Floats) -> None:
        """One step, given each item's sums of click - p and of p(1 - p) at the present `logits`."""
        group, design, n_groups = self.group, self.design, len(self.group_effect)
        target = self.logits - self.offset + residual / (information + 1e-12)
        precision = information / (1 + self.item_variance * information)  # of `target` about the prior mean
        weighted = design * precision[:, None]

        # Solve for the weights with the group effects eliminated, then for the group effects.
        in_group = np.bincount(group, precision, n_groups)
        self.group_precision = in_group + 1 / self.group_variance
        sums = np.column_stack([np.bincount(group, column, n_groups) for column in weighted.T])
        means = sums / self.group_precision[:, None]
        totals = np.bincount(group, precision * target, n_groups)
        penalty = np.full(design.shape[1], 1 / self.feature_variance)
        penalty[: self.first_feature] = SIGNAL_PRECISION if self.first_feature > 1 else INTERCEPT_PRECISION
        covariance = np.linalg.inv(design.T @ weighted - sums.T @ means + np.diag(penalty))
        self._covariance, self._means = covariance, means
        self.weights = covariance @ (target @ weighted - totals @ means)
        self.group_effect = (totals - sums @ self.weights) / self.group_precision
        prior = design @ self.weights + self.group_effect[group]
        self.reliability = precision * self.item_variance
        item_effect = self.reliability * (target - prior)
        change = self.offset + prior + item_effect - self.logits
        self.logits = self.logits + np.clip(change, -LARGEST_STEP, LARGEST_STEP)

        features = slice(self.first_feature, None)
        self.item_variance = _variance(item_effect, self.reliability)
        self.group_variance = _variance(self.group_effect, in_group / self.group_precision, self.group_prior)
        self.feature_variance = _variance(
            self.weights[features], (1 - penalty * covariance.diagonal())[features]
        )

    def uncertainty(self, weight: Floats) -> tuple[Floats, Floats]:
        """The posterior of each group's sum of `weight` × logit: its own variance, and the shifts that all share.

        A row of shifts is what one standard deviation of an independent cause adds to each group.
        """
        group, unknown = self.group, 1 - self.reliability
        follows = np.bincount(group, weight * unknown)
        variance = np.bincount(group, weight**2 * unknown) * self.item_variance
        sums = np.array([np.bincount(group, weight * unknown * column) for column in self.design.T])
        shifts = np.linalg.cholesky(self._covariance).T @ (sums - follows * self._means.T)
        return variance + follows**2 / self.group_precision, shifts


def _variance(effects: Floats, determined: Floats, prior: Prior = NARROW) -> float:
    """MacKay's update: the sum of squares over the number of effects that the data determine."""
    return float((effects @ effects + prior.weight * prior.variance) / (determined.sum() + prior.weight))


def pool(
    counts: Counts,
    group: Ints,
    *,
    offset: Floats | float = 0.0,
    signals: Floats | None = None,
    features: Floats | None = None,
    group_prior: Prior = NARROW,
) -> Pooled:
    """Fit the regression to counts by item. An item with no exposures gets its prior mean."""
    pooled = Pooled(counts, group, offset=offset, signals=signals, features=features, group_prior=group_prior)
    clicks, exposures = np.minimum(*counts), counts[1]
    for _ in range(STEPS):
        rates = pooled.rates
        pooled.step(clicks - exposures * rates, exposures * rates * (1 - rates))
    return pooled
