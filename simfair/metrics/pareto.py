"""The trade-off between clicks and fairness over many settings."""

import numpy as np

from simfair.arrays import Bools, Floats


def on_front(ctr: Floats, fairness: Floats) -> Bools:
    """Which points no other point matches on both axes and beats on one."""
    points, places = np.unique(np.column_stack([-fairness, -ctr]), axis=0, return_inverse=True)
    best_of_fairer = np.minimum.accumulate(np.append(np.inf, points[:-1, 1]))
    return (points[:, 1] < best_of_fairer)[places]


def fairest_within(ctr: Floats, fairness: Floats, lowest_ctr: float) -> int | None:
    """The fairest point whose CTR is high enough. Of equally fair ones, that with the highest CTR."""
    allowed = np.flatnonzero(ctr >= lowest_ctr)
    return int(allowed[np.lexsort((-ctr[allowed], -fairness[allowed]))[0]]) if len(allowed) else None


def cheapest_mixture(cost: Floats, fairness: Floats, level: float) -> Floats:
    """Weights on the settings: the cheapest point, on a line between two of them, that is as fair as `level`.

    They are NaN if no setting is.
    """
    under, over = np.indices((len(cost), len(cost))).reshape(2, -1)
    under, over = under[fairness[over] >= level], over[fairness[over] >= level]
    if not len(over):
        return np.full(len(cost), np.nan)
    short = fairness[under] < level
    share = np.divide(
        level - fairness[under], fairness[over] - fairness[under], out=np.ones(len(over)), where=short
    )
    best = np.argmin((1 - share) * cost[under] + share * cost[over])
    return np.bincount([under[best], over[best]], [1 - share[best], share[best]], len(cost)).astype(float)
