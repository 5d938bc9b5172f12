"""The field's measures of a stream of slates.

Request t has the candidates from `starts[t]` up to `starts[t + 1]`. `slates` is requests × slots: indices into all
candidates, or -1 in an empty slot. `attention` is by slot. Exposure is attention, where FairDiverse (Xu et al.,
SIGIR 2025) counts slots or, by default, sums scores. Pass equal attention to count slots.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.metrics.fairness import gini
from simfair.metrics.shares import share
from simfair.strategies.priced import admit


def slate_metrics(
    starts: Ints, scores: Floats, groups: Ints, slates: Ints, attention: Floats, merit: Floats
) -> dict[str, float]:
    """Every measure of this module. `scores` and `groups` are by candidate, and `merit` by group.

    MMF, Gini, entropy and the min-max ratio are of exposure per merit, over the groups that have any merit. Equal
    merits give FairDiverse's. Expected Exposure is of the groups' mean exposure over requests.
    """
    shown = np.where(slates < 0, -1, groups[slates])
    ideal = ideal_exposure(starts, scores, attention)
    exposure = np.bincount(shown.ravel() + 1, np.tile(attention, len(slates)), len(merit) + 1)[1:]
    target = np.bincount(groups, ideal, len(merit))
    ratio = exposure[merit > 0] / merit[merit > 0]
    expected = expected_exposure(exposure / len(slates), target / len(slates))
    return {
        "ndcg": _mean(ndcg(starts, scores, slates, attention)),
        "mmf": mmf(ratio),
        "gini": gini(ratio),
        "entropy": entropy(ratio),
        "min_max_ratio": min_max_ratio(ratio),
        **{f"ee_{part}": value for part, value in expected._asdict().items()},
        "awrf": _mean(awrf(shown, attention, merit)),
    }


def _mean(values: Floats) -> float:
    """Over the requests for which a measure is defined."""
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def ndcg(starts: Ints, scores: Floats, slates: Ints, attention: Floats) -> Floats:
    """By request: Σ attention × score, over the same for its best candidates. NaN where that is not positive.

    A slate counts in the order shown. FairDiverse sorts it by score first, which hides the cost of its order.
    """
    request = np.repeat(np.arange(len(slates)), np.diff(starts))
    best = np.bincount(request, scores * ideal_exposure(starts, scores, attention), len(slates))
    return np.where(slates < 0, 0.0, scores[slates]) @ attention / np.where(best > 0, best, np.nan)


def mmf(exposure: Floats) -> float:
    """The share held by the lower half of the groups, rounded down: FairDiverse's MMF.

    What the P-MMF paper calls MMF is our `worst_ratio`.
    """
    return float(np.sort(share(exposure))[: len(exposure) // 2].sum())


def entropy(exposure: Floats) -> float:
    """Of the groups' shares, in bits."""
    return float(entr(share(exposure)).sum() / np.log(2))


def min_max_ratio(exposure: Floats) -> float:
    """The least exposed group over the most exposed."""
    return float(exposure.min() / exposure.max()) if exposure.any() else np.nan


class ExpectedExposure(NamedTuple):
    """Diaz et al. (CIKM 2020), not normalised. `loss` is `disparity` − 2 × `relevance` + ‖target‖²."""

    loss: float
    disparity: float
    relevance: float


def expected_exposure(exposure: Floats, target: Floats) -> ExpectedExposure:
    """Compare a policy's mean exposure with `ideal_exposure`. Both are by item, or both are summed by group."""
    miss = exposure - target
    return ExpectedExposure(float(miss @ miss), float(exposure @ exposure), float(exposure @ target))


@jit
def ideal_exposure(starts: Ints, scores: Floats, attention: Floats) -> Floats:
    """By candidate: its attention when each request is ranked by score, and equal scores share their slots."""
    ideal = np.zeros(len(scores))
    for request in range(len(starts) - 1):
        start, stop = starts[request], starts[request + 1]
        slots = min(len(attention), stop - start)
        chosen, best = np.zeros(slots, np.int64), np.full(slots, -np.inf)
        for candidate in range(start, stop):
            if scores[candidate] > best[-1]:
                admit(chosen, best, candidate, scores[candidate])
        first = 0
        for slot in range(slots - 1):
            if best[slot + 1] < best[slot]:
                for tied in chosen[first : slot + 1]:
                    ideal[tied] = attention[first : slot + 1].sum() / (slot + 1 - first)
                first = slot + 1
        ties = 0  # at the lowest score shown, they may reach beyond the slate
        for candidate in range(start, stop):
            ties += scores[candidate] == best[-1]
        for candidate in range(start, stop):
            if scores[candidate] == best[-1]:
                ideal[candidate] = attention[first:slots].sum() / ties
    return ideal


@np.errstate(invalid="ignore")  # an empty slate has no shares
def awrf(shown: Ints, attention: Floats, merit: Floats) -> Floats:
    """By request: 1 − the Jensen–Shannon divergence, in bits, of the groups' shares of its attention from merit.

    This is attention-weighted rank fairness (Sapiezynski et al., 2019) as TREC's Fair Ranking track scores it.
    `shown` is requests × slots of groups, -1 in an empty slot.
    """
    request, slot = np.nonzero(shown >= 0)
    pairs, pair = np.unique(request * len(merit) + shown[request, slot], return_inverse=True)
    request, group = np.divmod(pairs, len(merit))
    weight = (shown >= 0) @ attention
    had, owed = np.bincount(pair, attention[slot]) / weight[request], share(merit)[group]
    overlap = (entr(had) + entr(owed) - entr(had + owed)) / np.log(4)  # 0 for a group that is not shown
    return np.where(weight > 0, np.bincount(request, overlap, len(shown)), np.nan)
