import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import rankdata
from sklearn.metrics import ndcg_score

from simfair.metrics import slates as measure

ATTENTION = 1 / np.log2(np.arange(2, 6))


def test_the_measures_of_spread_by_hand():
    exposure = np.array([4.0, 0, 1, 2, 1])
    assert measure.mmf(exposure) == 1 / 8
    assert measure.entropy(exposure) == pytest.approx(1.75)
    assert measure.gini(exposure) == pytest.approx(36 / 80)
    assert measure.min_max_ratio(exposure) == 0
    assert measure.min_max_ratio(exposure + 1) == 1 / 5


def test_ndcg_is_scikit_learns():
    rng = np.random.default_rng(0)
    scores, ranked_by = rng.random((2, 30, 9))
    starts = np.arange(31) * 9
    slates = np.argsort(-ranked_by)[:, :4] + starts[:-1, None]
    ours = measure.ndcg(starts, scores.ravel(), slates, ATTENTION)
    assert ours.mean() == pytest.approx(ndcg_score(scores, ranked_by, k=4))


def test_equal_scores_share_their_slots_in_requests_of_any_length():
    rng = np.random.default_rng(0)
    requests = [rng.integers(-1, 4, n).astype(float) for n in rng.integers(0, 9, 200)]
    weights = np.append(ATTENTION, np.zeros(5))
    expected = [
        weights[first - 1 : last].mean()
        for scores in requests
        for first, last in zip(*(rankdata(-scores, how).astype(int) for how in ("min", "max")), strict=True)
    ]
    starts = np.cumsum([0, *map(len, requests)])
    assert measure.ideal_exposure(starts, np.concatenate(requests), ATTENTION) == pytest.approx(expected)


def test_awrf_is_one_less_scipys_divergence():
    shown = np.random.default_rng(0).integers(0, 6, (40, 4))
    shown[::3, 2:] = -1
    merit = np.array([0, 1, 2, 3, 4, 5.0])
    had = [np.bincount(row[row >= 0], ATTENTION[row >= 0], 6) for row in shown]
    expected = [1 - jensenshannon(own, merit, 2) ** 2 for own in had]
    assert measure.awrf(shown, ATTENTION, merit) == pytest.approx(expected)


def test_a_stream_by_hand():
    """The first request is shown its two tied runners-up, the second its only candidate, and the third has none."""
    found = measure.slate_metrics(
        starts=np.array([0, 3, 4, 4]),
        scores=np.array([4.0, 2, 2, 1]),
        groups=np.array([0, 0, 1, 1]),
        slates=np.array([[2, 1], [3, -1], [-1, -1]]),
        attention=np.array([1, 0.5]),
        merit=np.array([1 / 3, 2 / 3, 0]),
    )
    divergence = jensenshannon([0, 1], [1, 2], 2) ** 2
    assert found == pytest.approx(
        {
            "ndcg": (3 / 5 + 1) / 2,
            "mmf": 1 / 3,  # exposures are 0.5 and 2, so per merit 1.5 and 3
            "gini": 1 / 6,
            "entropy": np.log2(3) - 2 / 3,
            "min_max_ratio": 0.5,
            "ee_loss": 2 * 0.75**2 / 9,  # the ideal exposures are 1.25 and 1.25
            "ee_disparity": 4.25 / 9,
            "ee_relevance": 2.5 * 1.25 / 9,
            "awrf": 1 - divergence / 2,
        }
    )
