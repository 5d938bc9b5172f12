"""The best slates for a whole stream, with each group's exposure between two limits.

It is Carter and Louie's linear program, taken across requests. Its dual has one price for each group. At given
prices each request is one top-k of score + price, and their value bounds the score of every policy within the limits.
The method of multipliers finds the prices, and then single exchanges bring whole slates within the limits.
"""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit
from simfair.strategies.priced import best_priced
from simfair.strategies.slate import EMPTY, Stream

FEWEST_REQUESTS = 1_000  # a shorter stream is repeated, so that one slate is a small step
SWEEPS = 60
ROUNDS = 120


class Problem(NamedTuple):
    stream: Stream
    attention: Floats
    lower: Floats  # by group: the least exposure
    upper: Floats


class Solution(NamedTuple):
    slates: Ints  # requests × slots: indices into the stream's candidates
    prices: Floats  # by group
    bound: float  # on the score of any slates that are as far within the limits as these


def solve(stream: Stream, attention: Floats, lower: Floats, upper: Floats) -> Solution:
    """Where the limits cannot be met, the groups that are furthest below theirs come first."""
    problem, free = Problem(stream, attention, lower, upper), np.zeros(len(lower))
    best, slates, exposure = respond(stream, attention, free)
    if ((lower <= exposure) & (exposure <= upper)).all():
        return Solution(slates, free, best)
    firsts = stream.starts[:-1]
    ranges = np.maximum.reduceat(stream.scores, firsts) - np.minimum.reduceat(stream.scores, firsts)
    reach = float(ranges.max()) or 1.0  # a higher price than this buys nothing more
    last = slates[np.arange(len(slates)), (slates != EMPTY).sum(axis=1) - 1]
    gap = float((stream.scores[slates[:, 0]] - stream.scores[last]).mean()) or float(ranges.mean()) / 4 or 1.0

    prices, slates = _prices(problem, reach, gap)
    exposure = exposure_of(stream, slates, attention, len(lower))
    hopeless = np.abs(prices) >= 2 * reach
    fitting = lower * min(1, 0.999 * exposure.sum() / (lower[~hopeless].sum() or 1)) * (1 - 1e-12)
    reachable = problem._replace(
        lower=np.where(hopeless, np.minimum(lower, exposure * (1 - 1e-9)), fitting),
        upper=np.where(hopeless, np.maximum(upper, exposure * (1 + 1e-9)), upper),
    )
    _mend(reachable, prices, gap, slates, exposure)
    limits = np.select([prices > 0, prices < 0], [np.minimum(lower, exposure), np.maximum(upper, exposure)])
    return Solution(slates, prices, min(respond(stream, attention, prices)[0] - prices @ limits, best))


def exposure_of(stream: Stream, slates: Ints, attention: Floats, n_groups: int) -> Floats:
    filled = slates != EMPTY
    weights = np.broadcast_to(attention, slates.shape)[filled]
    return np.bincount(stream.groups[slates[filled]], weights, n_groups).astype(np.float64)


@jit
def respond(stream: Stream, attention: Floats, prices: Floats) -> tuple[float, Ints, Floats]:
    """Rank every request at fixed prices: the sum of attention × (score + price), the slates and the exposure."""
    value, slates = 0.0, np.full((len(stream.starts) - 1, len(attention)), EMPTY)
    exposure = np.zeros(len(prices))
    for t in range(len(slates)):
        for slot, i in enumerate(_best(stream, t, prices, len(attention))):
            slates[t, slot] = i
            exposure[stream.groups[i]] += attention[slot]
            value += attention[slot] * (stream.scores[i] + prices[stream.groups[i]])
    return value, slates, exposure


@jit
def _best(stream: Stream, request: int, prices: Floats, slate: int) -> Ints:
    start, stop = stream.starts[request], stream.starts[request + 1]
    chosen = best_priced(
        stream.scores[start:stop], stream.groups[start:stop], prices, min(slate, stop - start)
    )
    for slot in range(len(chosen)):
        chosen[slot] += start
    return chosen


def _prices(problem: Problem, reach: float, gap: float) -> tuple[Floats, Ints]:
    """Prices near the dual's best, and slates near the limits. Each group's step grows until it overshoots."""
    stream, attention, lower, upper = problem
    n, requests = len(lower), len(stream.starts) - 1
    copies = -(-FEWEST_REQUESTS // requests)
    turns = np.random.default_rng(0).permutation(requests * copies)
    lower, upper = lower * copies, upper * copies
    repeated = Problem(stream, attention, lower, upper)
    prices, before, settled = np.zeros(n), np.zeros(n), 0
    _, slates, exposure = respond(stream, attention, prices)
    slates, exposure = np.tile(slates, (copies, 1)), exposure * copies
    gain = gap / 2 / np.maximum(exposure.clip(lower, upper), 8 * attention[0])
    for _ in range(SWEEPS):
        _sweep(repeated, turns, prices, gain, slates, exposure)
        wanted = np.maximum(prices + gain * (lower - exposure), 0) + np.minimum(
            prices + gain * (upper - exposure), 0
        )
        short = np.maximum(1 - exposure / np.maximum(lower, 1e-300), 0)
        step = np.clip(wanted, -2 * reach, reach * (2 + 8 * short)) - prices
        prices += step
        far = np.abs(step) > gain * attention[0]  # by more than a slot, which is as near as slates can come
        settled += not (far & (np.abs(step) > gain * (3 * attention[0] + 1e-4 * lower))).any()
        if settled > 4:
            break
        creeping = far & (step * before > 0) & (np.abs(step) > 0.5 * np.abs(before))
        gain *= np.select([step * before < 0, creeping], [0.7, 1.5], 1)
        before = step
    return prices, slates[:requests]


@jit
def _sweep(
    problem: Problem, turns: Ints, multipliers: Floats, gain: Floats, slates: Ints, exposure: Floats
) -> None:
    """Rank each request again, at prices that answer to what all the others now give each group."""
    stream, attention, lower, upper = problem
    prices = np.empty(len(lower))

    def add(g: int, amount: float) -> None:
        exposure[g] += amount
        prices[g] = max(multipliers[g] + gain[g] * (lower[g] - exposure[g]), 0.0)
        if exposure[g] > lower[g] and upper[g] < np.inf:
            prices[g] += min(multipliers[g] + gain[g] * (upper[g] - exposure[g]), 0.0)

    for g in range(len(prices)):
        add(g, 0.0)
    for turn in turns:
        for slot, i in enumerate(slates[turn]):
            if i != EMPTY:
                add(stream.groups[i], -attention[slot])
        for slot, i in enumerate(_best(stream, turn % (len(stream.starts) - 1), prices, len(attention))):
            slates[turn, slot] = i
            add(stream.groups[i], attention[slot])


class Terms(NamedTuple):
    """By group: what a unit of exposure is worth in an exchange."""

    prices: Floats
    urge: Floats  # its penalty outside the limits
    thrift: Floats  # its penalty beyond the limit that has a price


def _mend(problem: Problem, prices: Floats, gap: float, slates: Ints, exposure: Floats) -> None:
    """Raise the penalties little by little, so that the cheapest exchanges are made first."""
    urge = np.full(len(prices), gap * 1e-3)
    for turn in range(ROUNDS):
        heat = gap * 1e-3 * 1.3**turn
        _exchange(problem, Terms(prices, urge, np.minimum(heat, np.abs(prices))), slates, exposure)
        outside = (exposure < problem.lower) | (exposure > problem.upper)
        if not outside.any() and heat > np.abs(prices).max() * min(
            1, 100 * np.count_nonzero(prices) / exposure.sum()
        ):
            break
        urge = np.maximum(urge * np.where(outside, 1.5, 1), min(heat, gap))


@inner
def _gain(problem: Problem, terms: Terms, g: int, exposure: float, more: float) -> float:
    lower, upper, price, total = problem.lower[g], problem.upper[g], terms.prices[g], 0.0
    for sign, e in ((1.0, exposure + more), (-1.0, exposure)):
        spare = e - lower if price > 0 else upper - e if price < 0 else 0.0
        outside = max(lower - e, 0.0) + max(e - upper, 0.0)
        total -= sign * (terms.urge[g] * outside + terms.thrift[g] * max(spare, 0.0))
    return total + price * more


@inner
def _trade(problem: Problem, terms: Terms, exposure: Floats, gains: int, loses: int, amount: float) -> bool:
    """Move `amount` of attention from one candidate to another, if that is worth while."""
    scores, g, h = problem.stream.scores, problem.stream.groups[gains], problem.stream.groups[loses]
    change = amount * (scores[gains] - scores[loses])
    if g != h:
        change += _gain(problem, terms, g, exposure[g], amount) + _gain(
            problem, terms, h, exposure[h], -amount
        )
    if change > 0:
        exposure[g] += amount
        exposure[h] -= amount
    return change > 0


@jit
def _exchange(problem: Problem, terms: Terms, slates: Ints, exposure: Floats) -> None:
    """In each slate, try to replace the last candidate, and to swap each pair of neighbours."""
    (starts, scores, groups, _), attention = problem.stream, problem.attention
    most = np.empty(len(exposure))  # that a unit of exposure can be worth to each group
    for g in range(len(most)):
        most[g] = _gain(problem, terms, g, exposure[g], 1e-4) * 1e4
    for t, slate in enumerate(slates):
        last = min(len(slate), starts[t + 1] - starts[t]) - 1
        while attention[last] == 0:
            last -= 1
        h = groups[slate[last]]
        bar = scores[slate[last]] - _gain(problem, terms, h, exposure[h], -attention[last]) / attention[last]
        for i in range(starts[t], starts[t + 1]):
            wanted = scores[i] + most[groups[i]] > bar and i not in slate
            if wanted and _trade(problem, terms, exposure, i, slate[last], attention[last]):
                slate[last] = i
        for slot in range(last, 0, -1):
            if _trade(
                problem, terms, exposure, slate[slot], slate[slot - 1], attention[slot - 1] - attention[slot]
            ):
                slate[slot], slate[slot - 1] = slate[slot - 1], slate[slot]
