"""A logistic factor model of clicks. One fit of it is a world's truth; the live recommender is another.

    P(click) = attention × σ(user's bias + item's bias + user's factors · item's factors)

It is fitted by variational Bayes, with a Gaussian posterior for each user and item, so there is no penalty or
learning rate to tune. An item's prior is centred on its group, which is all that is known of a new item.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, logistic, vectorised
from simfair.data.log import Log
from simfair.errors import SimfairError

WIDTH = 8  # a bias, then the factors
MEANS, COLUMNS = (
    40,
    48,
)  # a row of moments is a lower triangle, then from MEANS a vector; both fill whole registers
LANES = 128  # rows, or posteriors, worked on side by side
BLOCK = 2**20  # numbers held at once of a users × items matrix
FACTOR_VARIANCE = 0.3
BIAS_VARIANCE = 0.01, 4.0  # the least and the most
JITTER = 0.2  # in standard deviations. Factors at zero are a saddle, which more data alone would never leave
PRIOR_WEIGHT = 3.0  # in well-observed users or items, for what a group's centre and a variance start from
REREAD = 1.25  # old rows are read again once the log has grown by this factor
CHECKED_ROWS, WORST_LOSS = 2000, 0.1  # a fit may lose this many nats a row against a constant CTR


class Factors(NamedTuple):
    """A model's logit for user u and item i is `users[u] @ items[i]`."""

    users: Floats
    items: Floats

    def logits(self, users: Ints | slice) -> Floats:
        """These users × all items."""
        return self.users[users] @ self.items.T

    def of_pairs(self, user: Ints, item: Ints) -> Floats:
        logits = np.empty(len(user), np.float32)
        for block in blocks(len(user), self.users.shape[1]):
            logits[block] = np.einsum("ij,ij->i", self.users[user[block]], self.items[item[block]])
        return logits


class Posterior(NamedTuple):
    """Of all users, or of all items. Only those that are `seen` have more than their group's prior."""

    group: Ints
    centre: Floats  # by group
    variance: Floats  # of the prior
    seen: Ints
    mean: Floats
    uncertainty: Floats
    moments: Floats  # of (1, factors), which the other side's update reads
    old: Floats  # the curvature and the right-hand side that the rows of earlier fits add up to
    new: Floats  # the same for the rows of this fit

    @classmethod
    def prior(cls, group: Ints) -> "Posterior":
        n, variance = len(group), np.array([1.0] + [FACTOR_VARIANCE] * (WIDTH - 1))
        by_row = (np.zeros((n, width), np.float32) for width in (WIDTH, WIDTH, COLUMNS, COLUMNS, COLUMNS))
        return cls(
            group.astype(np.int32),
            np.zeros((group.max() + 1, WIDTH)),
            variance,
            np.zeros(n, np.int8),
            *by_row,
        )

    def meet(self, codes: Ints, rng: np.random.Generator, spread: float) -> Ints:
        """The different `codes`. Those not seen before start at a draw about their prior's centre."""
        met = np.flatnonzero(np.bincount(codes, minlength=len(self.seen)))
        fresh = met[self.seen[met] == 0]
        start = self.centre[self.group[fresh]]
        start[:, 1:] += rng.normal(0, spread, (len(fresh), WIDTH - 1))
        self.mean[fresh], self.seen[fresh], start[:, 0] = start, 1, 1.0
        rows, columns = np.tril_indices(WIDTH)
        self.moments[fresh, : len(rows)] = start[:, rows] * start[:, columns]
        self.moments[fresh, MEANS:] = start
        return met


class FactorModel:
    """Each `fit` goes on from the last, with a log that has only grown since."""

    def __init__(self, n_users: int, group: Ints, rng: np.random.Generator) -> None:
        self.users, self.items = Posterior.prior(np.zeros(n_users, np.int32)), Posterior.prior(group)
        self._rng, self._read, self._reread_at = rng, 0, 0.0

    def fit(self, log: Log, sweeps: int) -> None:
        """Between whole readings only the new rows are swept, so that all fits together cost in step with the log."""
        whole = len(log) >= self._reread_at
        rows, users, items = log.take(slice(0 if whole else self._read, None)), self.users, self.items
        if not len(rows):
            return
        attention = np.ones(len(rows), np.float32) if rows.attention is None else rows.attention
        spread = 0.0 if self._read else FACTOR_VARIANCE**0.5
        active, shown = users.meet(rows.user, self._rng, spread), items.meet(rows.item, self._rng, 0.0)
        if whole:
            users.old[active], items.old[shown], self._reread_at = 0, 0, REREAD * len(log)
            doubt = np.sqrt(users.uncertainty[active, 1:])
            users.moments[active, MEANS + 1 :] += (
                JITTER * doubt * self._rng.standard_normal(doubt.shape, np.float32)
            )
        for _ in range(sweeps):
            _update(items, shown, users, rows.item, rows.user, rows.click, attention)
            _update(users, active, items, rows.user, rows.item, rows.click, attention)
            if whole:
                _learn_prior(items, shown, True)
                _learn_prior(users, active, False)
        for side, met in (users, active), (items, shown):
            side.old[met] += side.new[met]
        self._read = len(log)
        self._check(log.take(slice(None, None, max(len(log) // CHECKED_ROWS, 1))))

    def factors(self, optimism: float = 0.0) -> Factors:
        """The posterior means, with each item's bias raised by `optimism` standard deviations."""
        return Factors(_factors(self.users, 1, 0.0).T.copy(), _factors(self.items, 0, optimism).T)

    def _check(self, log: Log) -> None:
        """Refuse a fit that explains its own rows worse than their mean does."""
        users, items = self.users.mean[log.user], self.items.mean[log.item]
        logits = users[:, 0] + items[:, 0] + np.einsum("ij,ij->i", users[:, 1:], items[:, 1:])
        fitted = chance(logits) * (1 if log.attention is None else log.attention)
        loss, plain = (
            -np.log(np.where(log.click, rate, 1 - rate) + 1e-6).mean() for rate in (fitted, log.click.mean())
        )
        if not loss < plain + WORST_LOSS + 20 / len(log):
            raise SimfairError(
                f"The click model's fit failed: its log loss is {loss:.2f}, and a constant CTR's is {plain:.2f}. "
                "Give it more passes with retrain_epochs."
            )


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """The rows of a matrix that must never be held whole, a few at a time."""
    step = max(1, BLOCK // columns)
    return (slice(start, start + step) for start in range(0, rows, step))


def chance(logits: Floats) -> Floats:
    """The logistic function, by way of tanh, which NumPy vectorises and which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


@vectorised
def _factors(side: Posterior, bias_row: int, optimism: float) -> Floats:
    """(WIDTH + 1) × all: the bias and a 1, to meet the other side's 1 and bias, then the factors."""
    factors = np.ones((WIDTH + 1, len(side.seen)), np.float32)
    for a in range(len(side.seen)):
        seen, g = side.seen[a], side.group[a]
        doubt = side.uncertainty[a, 0] if seen else side.variance[0]
        factors[bias_row, a] = (side.mean[a, 0] if seen else side.centre[g, 0]) + optimism * np.sqrt(doubt)
        for f in range(1, WIDTH):
            factors[1 + f, a] = side.mean[a, f] if seen else side.centre[g, f]
    return factors


@vectorised
def _update(
    side: Posterior, met: Ints, given: Posterior, own: Ints, other: Ints, click: Ints, attention: Floats
) -> None:
    """One damped Newton step for each of the `met`, with the other side held still."""
    for a in met:
        side.new[a] = 0
    reach = _gather(side.mean, side.new, given.mean, given.moments, own, other, click, attention)
    matrix, right, step = np.empty((WIDTH, WIDTH, LANES)), np.empty((WIDTH, LANES)), np.empty(WIDTH)
    for first in range(0, len(met), LANES):
        chunk = met[first : first + LANES]
        _set_out(side, chunk, matrix, right)
        _invert(matrix, len(chunk))
        for lane, a in enumerate(chunk):
            length = 0.0
            for f in range(WIDTH):
                step[f] = -side.mean[a, f]
                for g in range(WIDTH):
                    step[f] += matrix[f, g, lane] * right[g, lane]
                length += step[f] ** 2 if f else 0.0
            # No logit moves further than `moved`, and the loss's curvature grows by at most e to the power of a
            # logit's move (Bach, 2010). So a step cut to log(1 + 2 × moved) always lowers the loss.
            moved = abs(step[0]) + np.sqrt(length) * reach
            share = 1.0 if moved < 1.25 else np.log1p(2 * moved) / moved
            for f in range(WIDTH):
                side.mean[a, f] += share * step[f]
                side.uncertainty[a, f] = matrix[f, f, lane]
                side.moments[a, f * (f + 1) // 2] = side.moments[a, MEANS + f] = side.mean[a, f] if f else 1.0
                for g in range(1, f + 1):
                    side.moments[a, f * (f + 1) // 2 + g] = (
                        side.mean[a, f] * side.mean[a, g] + matrix[f, g, lane]
                    )


@vectorised
def _gather(
    mean: Floats,
    sums: Floats,
    given: Floats,
    moments: Floats,
    own: Ints,
    other: Ints,
    click: Ints,
    attention: Floats,
) -> float:
    """Add up each row's curvature and right-hand side. Returns the length of the longest factors met."""
    part, weight, target, reach = (
        np.empty(LANES, np.float32),
        np.empty(LANES, np.float32),
        np.empty(LANES, np.float32),
        0.0,
    )
    for first in range(0, len(own), LANES):
        n = min(LANES, len(own) - first)
        mine, theirs, clicks, looks = own[first:], other[first:], click[first:], attention[first:]
        for row in range(n):
            a, b = np.uint32(mine[row]), np.uint32(theirs[row])
            dot, square = np.float32(0), np.float32(-1)
            for f in range(WIDTH):
                dot += mean[a, f] * moments[b, MEANS + f]
                square += moments[b, MEANS + f] * moments[b, MEANS + f]
            part[row], weight[row], reach = dot, dot + given[b, 0], max(reach, float(square))
        for row in range(n):
            liked = logistic(min(weight[row], 20.0))
            looked = 1.0 if clicks[row] else looks[row] * (1 - liked) / (1 - looks[row] * liked)
            weight[row] = looked * liked * (1 - liked)
            target[row] = clicks[row] - looked * liked + weight[row] * part[row]
        for row in range(n):
            into, moment, curved, pulled = (
                sums[np.uint32(mine[row])],
                moments[np.uint32(theirs[row])],
                weight[row],
                target[row],
            )
            for column in range(COLUMNS):
                into[column] += (curved if column < MEANS else pulled) * moment[column]
    return np.sqrt(reach)


@inner
def _set_out(side: Posterior, chunk: Ints, matrix: Floats, right: Floats) -> None:
    """Each posterior's precision and right-hand side, in a lane of its own."""
    for lane, a in enumerate(chunk):
        for f in range(WIDTH):
            for g in range(f + 1):
                pair = f * (f + 1) // 2 + g
                matrix[f, g, lane] = matrix[g, f, lane] = side.old[a, pair] + side.new[a, pair]
            matrix[f, f, lane] += 1 / side.variance[f]
            prior = side.centre[side.group[a], f] / side.variance[f]
            right[f, lane] = side.old[a, MEANS + f] + side.new[a, MEANS + f] + prior


@inner
def _invert(matrix: Floats, lanes: int) -> None:
    """Gauss-Jordan in place. At this size a call to LAPACK costs many times the arithmetic."""
    scale = np.empty(lanes)
    for pivot in range(WIDTH):
        for lane in range(lanes):
            scale[lane], matrix[pivot, pivot, lane] = 1 / matrix[pivot, pivot, lane], 1.0
        for g in range(WIDTH):
            for lane in range(lanes):
                matrix[pivot, g, lane] *= scale[lane]
        for f in range(WIDTH):
            if f != pivot:
                for lane in range(lanes):
                    scale[lane], matrix[f, pivot, lane] = matrix[f, pivot, lane], 0.0
                for g in range(WIDTH):
                    for lane in range(lanes):
                        matrix[f, g, lane] -= scale[lane] * matrix[pivot, g, lane]


@vectorised
def _learn_prior(side: Posterior, met: Ints, centres: bool) -> None:
    """MacKay's updates, in which each user or item counts by how much its data have determined it.

    A mean follows its centre as far as the prior determines it. Left behind, it would pass for evidence of a
    wider prior, and that for evidence of a centre further off, without end.
    """
    weight, pull = np.zeros(side.centre.shape), np.zeros(side.centre.shape)
    squares = 0.0
    for a in met:
        g = side.group[a]
        squares += (side.mean[a, 0] - side.centre[g, 0]) ** 2
        for f in range(WIDTH):
            weight[g, f] += 1 - side.uncertainty[a, f] / side.variance[f]
            pull[g, f] += side.mean[a, f] - side.centre[g, f]
    variance = (squares + PRIOR_WEIGHT / 2) / (weight[:, 0].sum() + PRIOR_WEIGHT)
    for f in range(WIDTH if centres else 0):
        total, known = 0.0, PRIOR_WEIGHT
        for g in range(len(weight)):
            total += weight[g, f] * side.centre[g, f] + pull[g, f]
            known += weight[g, f]
        for g in range(len(weight)):
            shift = (pull[g, f] + PRIOR_WEIGHT * (total / known - side.centre[g, f])) / (
                weight[g, f] + PRIOR_WEIGHT
            )
            pull[g, f] = min(max(shift, -1.0), 1.0)
            side.centre[g, f] += pull[g, f]
        for a in met:
            side.mean[a, f] += pull[side.group[a], f] * side.uncertainty[a, f] / side.variance[f]
    side.variance[0] = min(max(variance, BIAS_VARIANCE[0]), BIAS_VARIANCE[1])
