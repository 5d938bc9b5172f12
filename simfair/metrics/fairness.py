"""How evenly exposure is shared, among groups and among items."""

import numpy as np

from simfair.arrays import Floats, Ints


def group_fairness(exposure: Floats | Ints, utility: Floats) -> dict[str, float]:
    """Wang et al.'s Eqs. 11 and 12, from each group's total exposure and total (positive) utility.

    `inverse_hhi` runs from 1 to the number of groups, and `evenness` is its share of that number.
    `inverse_max_diff` is infinite when exposure is exactly proportional to utility.
    """
    ratio = exposure / utility
    share = ratio / ratio.sum()
    inverse_hhi = 1 / float(share @ share)
    max_diff = float(share.max() - share.min())
    return {
        "inverse_hhi": inverse_hhi,
        "inverse_max_diff": 1 / max_diff if max_diff else np.inf,
        "max_diff": max_diff,
        "n_groups": len(share),
        "evenness": inverse_hhi / len(share),
    }


def item_fairness(exposure: Floats | Ints) -> dict[str, float]:
    """The Gini coefficient of exposure over the whole catalogue, and the share of items shown at all."""
    return {"item_gini": gini(exposure), "coverage": int(np.count_nonzero(exposure)) / len(exposure)}


def gini(values: Floats | Ints) -> float:
    """The mean absolute difference between two values, over twice their mean."""
    n = len(values)
    return float(np.einsum("i,i", np.arange(1.0 - n, n, 2), np.sort(values)) / (n * values.sum()))
