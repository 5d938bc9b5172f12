"""The users' side of the click model, compiled. Records are sorted by user; user u's are bounds[u]:bounds[u + 1]."""

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit, logistic

EAGERNESS_PRECISION = 0.7  # of the normal priors, in logits
TASTE_PRECISION = 6.0
BLOCK = 512  # records whose chances are worked out together, in vector registers
GRID = np.linspace(-6, 6, 49)  # users are counted at these values of eagerness + taste


@jit
def by_user(user: Ints, place: Ints, order: Ints) -> None:
    """A counting sort of the records into `order`. `place` starts as each user's first position."""
    for r in range(len(user)):
        at = place[user[r]]
        place[user[r]], order[at] = at + 1, r


@jit
def sweep(
    bounds: Ints,
    item: Ints,
    click: Ints,
    attention: Floats,
    group: Ints,
    logits: Floats,
    eagerness: Floats,
    taste: Floats,
    sums: Floats,
    by_group: Floats,
    terms: Floats,
) -> None:
    """One Newton step on each user's eagerness and tastes jointly, adding up by item what the items' step needs.

    `taste` is by record, so that only the pairs of user and group that occur take room. `attention` may be empty.
    `sums` gets the score, the information, and the latter times eagerness + taste. `by_group` and `terms` are scratch.
    Indices are unsigned, which spares Numba's test for negative ones.
    """
    start = 0
    while start < len(eagerness):
        stop, base = start + 1, bounds[start]
        while stop < len(eagerness) and bounds[stop + 1] - base <= BLOCK:
            stop += 1
        own = slice(base, bounds[stop])
        items, tastes = item[own], taste[own]
        score, information, mean, variance = terms[0], terms[1], terms[2], terms[3]
        for u in range(start, stop):
            for k in range(np.uint64(bounds[u] - base), np.uint64(bounds[u + 1] - base)):
                score[k] = logits[np.uint32(items[k])] + eagerness[u] + tastes[k]
        _derivatives(score, information, click[own], attention[own])
        for u in range(start, stop):
            records = range(np.uint64(bounds[u] - base), np.uint64(bounds[u + 1] - base))
            gradient, curvature = -EAGERNESS_PRECISION * eagerness[u], EAGERNESS_PRECISION
            for k in records:
                g = np.uint32(group[np.uint32(items[k])])
                by_group[g, 0], by_group[g, 1] = -TASTE_PRECISION * tastes[k], TASTE_PRECISION
            for k in records:
                g = np.uint32(group[np.uint32(items[k])])
                by_group[g, 0] += score[k]
                by_group[g, 1] += information[k]
            for k in records:  # eliminate the tastes, each record taking its part of its group's term
                g = np.uint32(group[np.uint32(items[k])])
                spread = 1 / by_group[g, 1]
                mean[k], variance[k] = by_group[g, 0] * spread, TASTE_PRECISION * spread
                gradient += score[k] - information[k] * mean[k]
                curvature += information[k] * variance[k]
            reach = (
                1.0 if bounds[u + 1] - bounds[u] > 1 else 0.0
            )  # one record cannot tell its user from its item
            step = min(max(gradient / curvature, -reach), reach)
            eagerness[u] += step
            for k in records:
                i, change = np.uint32(items[k]), min(max(mean[k] - (1 - variance[k]) * step, -reach), reach)
                tastes[k] += change
                sums[i, 0] += score[k] - information[k] * (step + change)
                sums[i, 1] += information[k]
                sums[i, 2] += information[k] * (eagerness[u] + tastes[k])
        start = stop


@inner
def _derivatives(score: Floats, information: Floats, click: Ints, attention: Floats) -> None:
    """Turn the records' logits, which arrive in `score`, into the first two derivatives of their likelihoods."""
    for k in range(len(click)):
        p = logistic(min(score[k], 30.0))
        looked = attention[k] if len(attention) else 1.0
        telling = (1 - p) / (1 - looked * p) if len(attention) else 1.0
        score[k], information[k] = (click[k] - looked * p) * telling, looked * p * (1 - p) * telling


@jit
def count_users(
    bounds: Ints, item: Ints, group: Ints, eagerness: Floats, taste: Floats, last_user: Ints, users: Floats
) -> None:
    """Count users on `GRID`: the last row by eagerness alone, and each group's row the changes that tastes make."""
    for u in range(len(eagerness)):
        _add(users, len(users) - 1, eagerness[u], 1.0)
        for r in range(bounds[u], bounds[u + 1]):
            g = group[item[r]]
            if last_user[g] != u:
                last_user[g] = u
                _add(users, g, eagerness[u], -1.0)
                _add(users, g, eagerness[u] + taste[r], 1.0)


@inner
def _add(users: Floats, row: int, value: float, weight: float) -> None:
    """Share `weight` between the two nearest points."""
    at = min(max((value - GRID[0]) / (GRID[1] - GRID[0]), 0.0), len(GRID) - 1.000001)
    users[row, int(at)] += weight * (1 - at + int(at))
    users[row, int(at) + 1] += weight * (at - int(at))
