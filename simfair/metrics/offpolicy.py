"""The clicks that new slates would get, estimated from the clicks on logged ones (Li et al., KDD 2018).

A click is taken to depend on the request, the item and its position, but not on the rest of the slate. Every
placement that the new slates make must have had a chance of being logged.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simfair.arrays import Floats, Ints
from simfair.metrics.intervals import LEVEL

SCORE_BINS = 20
PRIOR_CLICKS = 5.0  # that draw each factor of the click model towards 1
FOLDS = 4


class Logged(NamedTuple):
    """By candidate. Where slots are not known, `slot` is 0 for all that were shown."""

    slot: Ints  # from 0; negative if it was not shown
    click: Floats
    propensity: Floats  # the chance that the logging system would put it there
    positioned: bool  # False: the propensity is that of being shown at all, and order is taken not to matter


class Estimate(NamedTuple):
    clicks: float  # for each request
    errors: Floats  # by unit: its part of the estimate's error, to first order

    def margin(self) -> float:
        """Half the width of the interval."""
        n = len(self.errors)
        return (
            float(stdtrit(n - 1, (1 + LEVEL) / 2) * np.sqrt(n * self.errors.var(ddof=1))) if n > 1 else np.nan
        )


class OffPolicy:
    """`unit` numbers each request's user, or the request itself: errors within a unit may be correlated."""

    def __init__(self, starts: Ints, scores: Floats, groups: Ints, logged: Logged, unit: Ints) -> None:
        self.logged, self.unit = logged, unit
        self.shown = np.flatnonzero(logged.slot >= 0)
        edges = np.quantile(scores[self.shown], np.linspace(0, 1, SCORE_BINS + 1)[1:-1])
        self._features = lambda rows, slots: (np.searchsorted(edges, scores[rows]), groups[rows], slots)
        self._sizes = SCORE_BINS, groups.max() + 1, logged.slot.max() + 1
        folds = unit[np.searchsorted(starts, self.shown, "right") - 1] % FOLDS
        self._models = [self._fit(self.shown[folds != fold]) for fold in range(FOLDS)]

    def _fit(self, rows: Ints) -> list[Floats]:
        """A click's chance as a product of factors for the score, the group and the slot."""
        features, click = self._features(rows, self.logged.slot[rows]), self.logged.click[rows]
        factors = [np.ones(size) for size in self._sizes]
        chance = np.full(len(rows), mean := click.sum() / max(len(rows), 1))
        for _ in range(5):
            for factor, level in zip(factors, features, strict=True):
                chance /= factor[level]
                seen, due = (np.bincount(level, each, len(factor)) + PRIOR_CLICKS for each in (click, chance))
                factor[:] = seen / due
                chance *= factor[level]
        return [factors[0] * mean, *factors[1:]]

    def _modelled(self, rows: Ints, slots: Ints, requests: Ints) -> Floats:
        """Each by the model that did not see its unit."""
        fold, chance = self.unit[requests] % FOLDS, np.ones(len(rows))
        for which, level in enumerate(self._features(rows, np.minimum(slots, self._sizes[2] - 1))):
            chance *= np.array([model[which] for model in self._models])[fold, level]
        return np.minimum(chance, 1)

    def estimates(self, slates: Ints) -> tuple[dict[str, Estimate], dict[str, float]]:
        """Self-normalised IPS and doubly robust estimates, and what the weights say of how far to trust them."""
        logged, requests = self.logged, len(slates)
        request, slot = np.nonzero(slates >= 0)
        rows, slot = slates[request, slot], slot * logged.positioned
        weight = np.divide(
            1, logged.propensity[rows], out=np.zeros(len(rows)), where=logged.slot[rows] == slot
        )
        click, unit = np.where(weight > 0, logged.click[rows], 0), self.unit[request]
        size = np.bincount(self.unit) / requests

        def summed(values: Floats) -> Floats:
            return np.bincount(unit, values, len(size)) / requests

        with np.errstate(invalid="ignore", divide="ignore"):
            total, filled = np.bincount(slot, weight), np.bincount(slot)
            rate = (np.bincount(slot, weight * click) / total)[slot]
            normalised = summed(rate + weight * (click - rate) * (filled / total)[slot])
            effective = weight.sum() ** 2 / (weight @ weight)
        modelled = self._modelled(rows, slot, request)
        robust = summed(modelled + weight * (click - modelled))
        found = {"snips": normalised, "doubly_robust": robust}
        trust = {"effective_rows": float(np.nan_to_num(effective)), "mean_weight": float(weight.mean())}
        return {name: Estimate(by.sum(), by - size * by.sum()) for name, by in found.items()}, trust

    def table(self, slates: dict[str, Ints]) -> pd.DataFrame:
        """A row for each strategy and estimator. `change` is from the first strategy, paired."""
        rows, first = [], None
        for strategy, own in slates.items():
            estimates, trust = self.estimates(own)
            first = first or estimates
            for name, estimate in estimates.items():
                change = Estimate(estimate.clicks - first[name].clicks, estimate.errors - first[name].errors)
                row: dict[str, object] = {"strategy": strategy, "estimator": name}
                for key, (value, margin) in (
                    ("clicks", (estimate.clicks, estimate.margin())),
                    ("change", (change.clicks, change.margin())),
                ):
                    row |= {key: value, f"{key}_low": value - margin, f"{key}_high": value + margin}
                rows.append(row | trust)
        return pd.DataFrame(rows)
