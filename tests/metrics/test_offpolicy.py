import numpy as np
import pytest

from simfair.metrics.offpolicy import Logged, OffPolicy

DEPTH, ATTENTION = 5, np.array([1, 0.5])


def trial(seed, requests=1500):
    """The log shows the best two, or half of the time any two. Clicks follow a taste that the scores miss."""
    rng, each = np.random.default_rng(seed), np.arange(requests)[:, None]
    user = np.arange(requests) // 10
    scores = -np.sort(-rng.random((requests, DEPTH)))
    chance = scores**2 * rng.uniform(0.2, 1, (user[-1] + 1, DEPTH))[user]
    shown = np.where(rng.random((requests, 1)) < 0.5, [0, 1], rng.random(scores.shape).argsort()[:, :2])
    slot, click, propensity = np.full(scores.shape, -1), np.zeros(scores.shape), np.zeros(scores.shape)
    slot[each, shown], click[each, shown] = [0, 1], rng.random(shown.shape) < chance[each, shown] * ATTENTION
    propensity[each, shown] = 0.5 / DEPTH + 0.5 * (shown == [0, 1])
    logged = Logged(slot.ravel(), click.ravel(), propensity.ravel(), True)
    estimator = OffPolicy(
        np.arange(requests + 1) * DEPTH, scores.ravel(), np.tile(np.arange(DEPTH), requests), logged, user
    )
    return estimator.table({"system": each * DEPTH + [0, 1], "new": each * DEPTH + [2, 0]})


def test_intervals_cover_the_truth():
    """The k-th best of five uniform scores has a mean square of (6 − k)(7 − k) / 42."""
    system, new = 0.6 * (30 + 20 / 2) / 42, 0.6 * (12 + 30 / 2) / 42
    tables = [trial(seed).query("strategy == 'new'") for seed in range(120)]
    for column, truth in ("clicks", new), ("change", new - system):
        low, value, high = (np.array([t[column + end] for t in tables]) for end in ("_low", "", "_high"))
        assert value.mean(axis=0) == pytest.approx(truth, abs=0.01)
        assert ((low < truth) & (truth < high)).mean(axis=0) == pytest.approx(0.95, abs=0.045)
    assert np.mean([t["effective_rows"] for t in tables]) == pytest.approx(300, rel=0.03)
    assert np.mean([t["mean_weight"] for t in tables]) == pytest.approx(1, abs=0.02)


def test_a_hand_worked_case():
    """The new slates match the log in the first and last requests, with weights of 2 and 4."""
    logged = Logged(
        np.array([0, -1, -1, 0, 0, -1]),
        np.array([1.0, 0, 0, 1, 0, 0]),
        np.array([0.5, 0, 0, 0.5, 0.25, 0]),
        False,
    )
    estimator = OffPolicy(np.array([0, 2, 4, 6]), np.ones(6), np.zeros(6, int), logged, np.arange(3))
    estimates, trust = estimator.estimates(np.array([[0], [2], [4]]))
    assert estimates["snips"].clicks == pytest.approx(2 / 6)
    assert trust == pytest.approx({"effective_rows": 36 / 20, "mean_weight": 2})
