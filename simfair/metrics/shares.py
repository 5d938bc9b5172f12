"""Each group's share of exposure against its share of merit, with the noise of that ratio."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit

from simfair.arrays import Floats, Ints
from simfair.metrics.intervals import LEVEL

UNDER, OVER, UNCLEAR, ABSENT = "under-exposed", "over-exposed", "within noise", "not on offer"
LOTS = 512  # users are dealt into so many lots, and a half-sample takes or leaves each lot
WIDEST = 1.0  # standard error of a log merit. An interval then spans a factor of 75
SHUFFLED, RANDOM_GROUPS = 1_000_000, 2000  # about so many items are shuffled to draw so many groups of a size


def share(totals: Floats | Ints) -> Floats:
    return totals / (totals.sum(axis=-1, keepdims=True) + 1e-300)


class Halves(NamedTuple):
    """Half-samples of a log's users. A half, doubled, varies about the whole as that does about the population."""

    lot: Ints  # by row
    signs: Floats  # halves × lots

    @classmethod
    def of(cls, unit: Ints, halves: int, seed: int) -> "Halves":
        """`unit` is by row: the codes of its user, or of whatever else goes together."""
        rng, present = np.random.default_rng([seed, 5]), np.flatnonzero(np.bincount(unit))
        lot = np.zeros(present[-1] + 1, np.int16)
        lot[present] = rng.permutation(len(present)) % LOTS
        signs = rng.choice([-1.0, 1.0], (halves, LOTS))
        return cls(lot[unit], signs)

    def degrees(self, rows: Ints | slice) -> int:
        """Of freedom, in a spread over these rows."""
        return max(min(len(self.signs), int(np.count_nonzero(np.bincount(self.lot[rows])))) - 1, 1)

    def deviations(self, rows: Ints | slice, code: Ints, weight: Floats | None, size: int) -> Floats:
        """Halves × codes: how far each half's sums of `weight` lie from those of all these rows."""
        weight = np.ones(len(code)) if weight is None else weight
        cells = sparse.coo_array((weight, (code, self.lot[rows])), (size, LOTS))
        return ((cells.toarray() if size * LOTS < len(code) else cells.tocsr()) @ self.signs.T).T


class Ratios(NamedTuple):
    """By group. Exposure's noise is taken on the ratio's square root, where it does not depend on a count's size.

    Merit's is taken on its logarithm, written as 2(a - b)/(a + b) so that a ratio of 0 has an interval too.
    """

    least: Floats  # what items that were never shown could make of the ratio
    most: Floats
    noise: Floats  # the standard error of the root
    error: Floats  # that of the log merit
    degrees: int

    def interval(self) -> tuple[Floats, Floats]:
        t = stdtrit(self.degrees, (1 + LEVEL) / 2)
        k = np.minimum((t * np.minimum(self.error, WIDEST) / 4) ** 2, 0.9)

        def end(ratio: Floats, side: int) -> Floats:
            reach = np.sqrt(4 * k * ratio + (1 - k) * (t * self.noise) ** 2)
            return np.maximum((np.sqrt(ratio) * (1 + k) + side * reach) / (1 - k), 0) ** 2

        return end(self.least, -1), end(self.most, 1)

    def p_values(self, against: float) -> Floats:
        """Two-sided and uncorrected, of each ratio being `against`."""
        a, b = np.sqrt(np.clip(against, self.least, self.most)), np.sqrt(against)
        spread = np.hypot(self.noise, np.minimum(self.error, WIDEST) * (a + b) / 4)
        return 2 * stdtr(self.degrees, -np.abs(a - b) / (spread + 1e-9))


def chance_band(exposure: Floats, owed: Floats, sizes: Ints, rng: np.random.Generator) -> Floats:
    """2 × groups: the ratios between which 95% of groups of these sizes lie, if their items are drawn by lot."""
    n, (distinct, place) = len(exposure), np.unique(sizes, return_inverse=True)
    shuffles = int(np.clip(SHUFFLED // n, 10, RANDOM_GROUPS // 4))
    order = rng.permuted(np.tile(np.arange(n, dtype=np.int32), (shuffles, 1)), axis=1)
    starts = rng.integers(n, size=(shuffles, RANDOM_GROUPS // shuffles, 1))
    laps, ends = np.divmod(starts + distinct, n)  # a group is a run of a shuffle, which may wrap round
    which = np.arange(shuffles)[:, None, None]

    def sums(by_item: Floats) -> Floats:
        before = np.cumsum(dealt := share(by_item)[order], axis=1) - dealt
        return np.maximum(before[which, ends] + laps - before[which, starts], 0).reshape(-1, len(distinct))

    ratios = sums(exposure) / (sums(owed) + 1e-12)
    return np.quantile(ratios, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)[:, place]
