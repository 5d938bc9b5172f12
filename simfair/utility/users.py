"""The users' side of the click model, compiled. Records are sorted by user; user u's are bounds[u]:bounds[u + 1]."""

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit

EAGERNESS_PRECISION = 0.7  # of the normal priors, in logits
TASTE_PRECISION = 6.0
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
    """
    for u in range(len(eagerness)):
        first, n = bounds[u], bounds[u + 1] - bounds[u]
        gradient, curvature = -EAGERNESS_PRECISION * eagerness[u], EAGERNESS_PRECISION
        for k in range(n):
            r, i = first + k, item[first + k]
            by_group[group[i], 0] = -TASTE_PRECISION * taste[r]
            by_group[group[i], 1] = TASTE_PRECISION
            p = 1 / (1 + np.exp(-min(logits[i] + eagerness[u] + taste[r], 30.0)))
            looked = attention[r] if len(attention) else 1.0
            telling = (1 - p) / (1 - looked * p) if len(attention) else 1.0
            terms[k, 0], terms[k, 1] = (click[r] - looked * p) * telling, looked * p * (1 - p) * telling
        for k in range(n):
            g = group[item[first + k]]
            by_group[g, 0] += terms[k, 0]
            by_group[g, 1] += terms[k, 1]
        for k in range(n):  # eliminate the tastes, each record taking its part of its group's term
            g = group[item[first + k]]
            variance = 1 / by_group[g, 1]
            terms[k, 2], terms[k, 3] = by_group[g, 0] * variance, TASTE_PRECISION * variance
            gradient += terms[k, 0] - terms[k, 1] * terms[k, 2]
            curvature += terms[k, 1] * terms[k, 3]
        reach = 1.0 if n > 1 else 0.0  # one record cannot tell its user from its item
        step = min(max(gradient / curvature, -reach), reach)
        eagerness[u] += step
        for k in range(n):
            r, i, information = first + k, item[first + k], terms[k, 1]
            change = min(max(terms[k, 2] - (1 - terms[k, 3]) * step, -reach), reach)
            taste[r] += change
            sums[i, 0] += terms[k, 0] - information * (step + change)
            sums[i, 1] += information
            sums[i, 2] += information * (eagerness[u] + taste[r])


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


@jit
def _add(users: Floats, row: int, value: float, weight: float) -> None:
    """Share `weight` between the two nearest points."""
    at = min(max((value - GRID[0]) / (GRID[1] - GRID[0]), 0.0), len(GRID) - 1.000001)
    users[row, int(at)] += weight * (1 - at + int(at))
    users[row, int(at) + 1] += weight * (at - int(at))
