"""Who is shown what: a softmax factor model of the logged system, fitted to exposures with clicks left aside.

    P(u is shown i) ∝ i is on offer × exp(item's bias + user's factors · item's factors)

Users and items take Newton steps by turns, each with a Gaussian posterior, and the priors are learnt, so there is
nothing to tune. A step weighs the pairs that were shown and a sample of the rest, which keeps time linear in rows.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from simfair.arrays import Floats, Ints
from simfair.compiled import in_threads, vectorised
from simfair.data.log import Catalogue, Log
from simfair.progress import progress

FACTORS = 15
SWEEPS = 6
PERIODS = 32  # of equal traffic; within one, an item is on offer for a share of every user's requests
PAIRS_PER_ROW = 8  # a step weighs about this many pairs for each row of the log ...
LEAST_PAIRS = 2**21  # ... or this many ...
LEAST_SAMPLE = 256  # ... and at least this many of the other side
BLOCK = 2**18  # pairs held at once
LONGEST_STEP = 1.5  # in standard deviations of the logits that it moves
WIDTH = FACTORS + 1
PAIRS = WIDTH * (WIDTH + 1) // 2


class Imitation(NamedTuple):
    """An affinity is the log of the chance that the system shows a user an item, over that of a uniform draw.

    It is `users[u] @ items[i]`. The columns are (bias, 1, factors) for users and (1, bias, factors) for items.
    """

    users: Floats
    items: Floats

    def affinity(self, users: Ints | slice) -> Floats:
        """These users × all items, as if all were on offer."""
        return self.users[users] @ self.items.T

    def of_pairs(self, user: Ints, item: Ints) -> Floats:
        return _dots(self.users, self.items, user, item)


def imitate(log: Log, catalogue: Catalogue, n_users: int, seed: int = 0, effort: float = 1.0) -> Imitation:
    """Fit the model, with each row weighed by its attention. Users and items with no rows get their priors.

    Less `effort` takes fewer sweeps over fewer pairs, which is enough for averages over a group.
    """
    rng = np.random.default_rng([seed, 7])
    weight = np.ones(len(log), np.float32) if log.attention is None else log.attention / log.attention.mean()
    shown = sparse.csr_array((weight, (log.user, log.item)), (n_users, catalogue.n_items), np.float32)
    visits, offers = _periods(log, weight, catalogue, n_users)
    users = _Posterior(shown, visits, np.zeros(n_users, np.int32), effort)
    items = _Posterior(shown.T.tocsr(), offers, catalogue.group, effort)
    items.mean[:, 0] = np.log((items.rows + 0.5) / (offers @ visits.sum(axis=0) + 0.5))
    items.centre[:, 0], items.variance[:] = items.mean[:, 0].mean(), [3.0] + [0.1] * FACTORS
    items.mean[:, 1:] = _leading_directions(shown, rng)
    with progress("Imitating the system", sweeps := round(SWEEPS * effort)) as advance:
        for _ in range(sweeps):
            users.step(items, rng)
            items.step(users, rng)
            items.learn_prior()
            advance()
    users.step(items, rng)
    users.step(items, rng, factors=False)
    return Imitation(
        np.insert(users.mean, 1, 1.0, axis=1).astype(np.float32),
        np.insert(items.mean, 0, 1.0, axis=1).astype(np.float32),
    )


def _periods(log: Log, weight: Floats, catalogue: Catalogue, n_users: int) -> tuple[Floats, Floats]:
    """Users × periods and items × periods, whose product is the exposure that uniform draws would give a pair."""
    upload = np.full(catalogue.n_items, -np.inf) if catalogue.upload is None else catalogue.upload
    expires = np.full(catalogue.n_items, np.inf) if catalogue.expires is None else catalogue.expires
    first, last = (np.searchsorted(log.time, times) / len(log) for times in (upload, expires))
    first[np.isnan(upload)] = 0.0
    np.minimum.at(first, log.item, np.arange(len(log)) / len(log))  # an item that was shown was on offer
    np.maximum.at(last, log.item, np.arange(1, len(log) + 1) / len(log))
    periods = PERIODS if first.any() or (last < 1).any() else 1
    edges = np.arange(periods)
    offers = np.clip(last[:, None] * periods - edges, 0, 1) - np.clip(first[:, None] * periods - edges, 0, 1)
    offers = np.maximum(offers, 0) + 1e-6
    period = np.arange(len(log)) * periods // len(log)
    visits = sparse.coo_array((weight, (log.user, period)), (n_users, periods), np.float32).toarray()
    return visits + np.float32(1e-6), (offers / offers.sum(axis=0)).astype(np.float32)


def _leading_directions(shown: sparse.csr_array, rng: np.random.Generator) -> Floats:
    """Item factors to start from: a few rounds of the power method on the table's departure from independence."""
    by_user, by_item = shown.sum(axis=1)[:, None], shown.sum(axis=0)[:, None]
    factors = rng.standard_normal((shown.shape[1], FACTORS), np.float32)
    for _ in range(4):
        tastes = shown @ (factors - (by_item * factors).sum(axis=0) / by_item.sum()) / (by_user + 5)
        factors = shown.T @ tastes / (by_item + 5)
        spread, axes = np.linalg.eigh((by_item * factors).T.astype(float) @ factors / by_item.sum())
        factors = (factors @ axes / np.sqrt(np.abs(spread) + 1e-9)).astype(np.float32)
    return 0.2 * factors / np.sqrt(np.maximum((factors**2).mean(axis=1, keepdims=True), 1))


class _Posterior:
    """Of all users, or of all items. A row of `mean` is a bias, then the factors."""

    def __init__(self, shown: sparse.csr_array, periods: Floats, group: Ints, effort: float) -> None:
        self.shown, self.periods, self.group, self.effort = shown, periods, group, effort
        self.rows = shown.sum(axis=1).astype(float)
        self.mean = np.zeros((len(group), WIDTH), np.float32)
        self.uncertainty = np.zeros_like(self.mean)
        self.centre = np.zeros((group.max() + 1, WIDTH))
        self.variance = np.array([np.inf] + [1.0] * FACTORS)

    def step(self, other: "_Posterior", rng: np.random.Generator, *, factors: bool = True) -> None:
        """One Newton step on the Poisson form of the likelihood. A bias with no prior is a softmax's normaliser."""
        design = np.insert(other.mean[:, 1:], 0, 1.0, axis=1)
        observed = self.shown @ design
        sample, stands_for = other.sample(len(self.mean), rng)
        place = np.full(len(design), -1, np.int32)
        place[sample] = np.arange(len(sample))
        seen, periods = other.mean[sample].T.copy(), (other.periods[sample] * stands_for[:, None]).T.copy()
        moments = _moments(design, other.uncertainty)
        sampled = moments[sample]

        def update(block: slice) -> None:
            mean, mine = self.mean[block], self.periods[block]
            expected = mean[:, 1:] @ seen[1:] + mean[:, :1] + seen[0]
            np.exp(np.clip(expected, -30, 30, out=expected), out=expected)
            expected *= mine @ periods if len(periods) > 1 else mine * periods
            bounds = self.shown.indptr[block.start : block.stop + 1]
            sums = np.zeros((len(mean), moments.shape[1]), np.float32)
            if len(sample) < len(design):
                theirs = other.mean, other.periods, moments, place
                _add_shown(bounds, self.shown.indices, mean, mine, *theirs, expected, sums)
            sums += expected @ sampled
            if np.isinf(self.variance[0]):
                scale = mine.sum(axis=1) / sums[:, 0]
                sums *= scale[:, None]
                mean[:, 0] += np.log(scale)
            if factors:
                centre = self.centre[self.group[block]]
                _newton(sums, observed[block], centre, self.variance, mean, self.uncertainty[block])

        size = max(BLOCK // len(sample), 64)
        in_threads(update, [slice(start, start + size) for start in range(0, len(self.mean), size)])

    def learn_prior(self) -> None:
        """Centre each item's prior on its group, going by the items that were shown enough to tell."""
        trust = self.rows / (self.rows + 20)
        members = sparse.csr_array((trust, (self.group, np.arange(len(trust)))))
        weight, total = members.sum(axis=1)[:, None], members @ self.mean
        self.centre[:, 1:] = ((total + 2 * total.sum(axis=0) / weight.sum()) / (weight + 2))[:, 1:]
        self.variance[1:] = (trust @ ((self.mean - self.centre[self.group]) ** 2 + self.uncertainty))[
            1:
        ] / trust.sum()
        bias, size = self.mean[:, 0], np.bincount(self.group)
        self.centre[:, 0] = (np.bincount(self.group, bias) + 2 * bias.mean()) / (size + 2)
        self.variance[0] = np.mean((bias - self.centre[self.group, 0]) ** 2 + self.uncertainty[:, 0])

    def sample(self, against: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """A systematic sample in proportion to rows, and how many each of its members stands for."""
        pairs = self.effort * max(LEAST_PAIRS, PAIRS_PER_ROW * self.rows.sum())
        size = self.effort * max(LEAST_SAMPLE, pairs / against)
        chance = np.ones(len(self.rows))
        if size < len(chance):
            chance = self.rows + 0.1 * self.rows.mean()
            for _ in range(6):
                chance = np.minimum(chance * size / chance.sum(), 1)
        order = np.lexsort((rng.random(len(chance)), self.group))
        sample = order[np.diff(np.floor(np.cumsum(np.append(rng.random(), chance[order])))) > 0]
        return sample, (1 / chance[sample]).astype(np.float32)


@vectorised
def _moments(design: Floats, uncertainty: Floats) -> Floats:
    """For each row, the lower triangle of its outer product, then its factors' uncertainty."""
    moments = np.empty((len(design), PAIRS + FACTORS), np.float32)
    for row in range(len(design)):
        for f in range(WIDTH):
            for g in range(f + 1):
                moments[row, f * (f + 1) // 2 + g] = design[row, f] * design[row, g]
        for f in range(FACTORS):
            moments[row, PAIRS + f] = uncertainty[row, 1 + f]
    return moments


@vectorised
def _add_shown(
    bounds: Ints,
    partner: Ints,
    mean: Floats,
    periods: Floats,
    their_mean: Floats,
    their_periods: Floats,
    moments: Floats,
    place: Ints,
    sampled: Floats,
    sums: Floats,
) -> None:
    """Count each pair that was shown, and strike it from the sample. Left to chance, rare pairs run away."""
    for row in range(len(mean)):
        for other in partner[bounds[row] : bounds[row + 1]]:
            if place[other] >= 0:
                sampled[row, place[other]] = 0.0
            logit, offered = mean[row, 0] + their_mean[other, 0], np.float32(0)
            for f in range(1, mean.shape[1]):
                logit += mean[row, f] * their_mean[other, f]
            for period in range(periods.shape[1]):
                offered += periods[row, period] * their_periods[other, period]
            expected = offered * np.exp(min(logit, np.float32(30)))
            for column in range(moments.shape[1]):
                sums[row, column] += expected * moments[other, column]


@vectorised
def _newton(
    sums: Floats, observed: Floats, centre: Floats, variance: Floats, mean: Floats, uncertainty: Floats
) -> None:
    """A row of `sums` is the lower triangle of the curvature, then what the other side's uncertainty adds to it."""
    matrix, gradient, step = np.empty((WIDTH, WIDTH)), np.empty(WIDTH), np.empty(WIDTH)
    for row in range(len(mean)):
        for f in range(WIDTH):
            start = f * (f + 1) // 2
            for g in range(f + 1):
                matrix[f, g] = matrix[g, f] = sums[row, start + g]
            doubt = sums[row, PAIRS + f - 1] if f else 0.0
            matrix[f, f] += doubt + 1 / variance[f] + 1e-5 * matrix[f, f]
            pull = doubt * mean[row, f] + (mean[row, f] - centre[row, f]) / variance[f]
            gradient[f] = observed[row, f] - sums[row, start] - pull
        for pivot in range(WIDTH):  # Gauss-Jordan: at this size, LAPACK's call costs more than the arithmetic
            scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
            for g in range(WIDTH):
                step[g] = matrix[pivot, g] * scale
            for f in range(WIDTH):
                scale, matrix[f, pivot] = matrix[f, pivot], 0.0
                for g in range(WIDTH):
                    matrix[f, g] -= scale * step[g]
            for g in range(WIDTH):
                matrix[pivot, g] = step[g]
        length = 0.0
        for f in range(WIDTH):
            total = 0.0
            for g in range(WIDTH):
                total += matrix[f, g] * gradient[g]
            step[f], uncertainty[row, f] = total, matrix[f, f]
            length += total * gradient[f]
        scale = 1 / np.sqrt(1 + length / (sums[row, 0] + 1) / LONGEST_STEP**2)
        for f in range(WIDTH):
            mean[row, f] += scale * step[f]


@vectorised
def _dots(users: Floats, items: Floats, user: Ints, item: Ints) -> Floats:
    dots = np.zeros(len(user), np.float32)
    for row in range(len(user)):
        for f in range(users.shape[1]):
            dots[row] += users[user[row], f] * items[item[row], f]
    return dots
