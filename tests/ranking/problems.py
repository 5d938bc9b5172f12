"""Small ranking problems with every awkward feature, and an independent check of a policy."""

from heapq import nlargest

import numpy as np
import pytest

from simfair.ranking import CONSTRAINTS
from tests.reference.dense_lp import group_terms, padded_bias

# The ratings that Carter and Louie rank: how many of 1 to 5 each group has.
MOVIELENS_1M = {"Drama": [14, 75, 268, 313, 259], "Action": [11, 48, 106, 81, 15]}
YOW = {"8157": [0, 8, 8, 8, 0], "9": [0, 3, 6, 4, 0]}


def problem(seed, most_items=16):
    """The arguments of `fair_ranking`."""
    rng = np.random.default_rng(seed)
    n_groups = rng.integers(2, 9)
    n = rng.integers(n_groups, most_items + 1)
    extra = rng.choice(
        n_groups, n - n_groups, p=rng.dirichlet(np.ones(n_groups))
    )  # some groups keep one item
    groups = np.concatenate([np.arange(n_groups), extra])
    relevance = [rng.random(n), rng.integers(1, 6, n) / 5, 0.7 + rng.random(n) / 10, rng.lognormal(0, 1.5, n)]
    relevance = relevance[rng.integers(4)]
    relevance[n_groups:] *= rng.random(n - n_groups) > rng.choice([0, 0.4])
    k = rng.integers(1, n + 1)
    bias = [None, padded_bias(k), np.ones(k), 0.5 ** np.arange(n), np.sort(rng.integers(1, 4, k))[::-1] / 3]
    own = rng.uniform(0, 1, n_groups) * (rng.random(n_groups) > 0.2)
    favour = rng.uniform(1, 2.5)
    favoured = np.append(favour, np.minimum(own[1:], 1 / favour))
    ratios = [1.0, 0.8, rng.random(), dict(enumerate(own)), dict(enumerate(favoured))]
    shuffled = rng.permutation(n)
    return {
        "relevance": relevance[shuffled] * rng.choice([1, 1e-6, 1e6]),
        "groups": groups[shuffled],
        "constraint": CONSTRAINTS[rng.integers(3)],
        "min_ratio": ratios[rng.integers(5)],
        "position_bias": bias[rng.integers(5)],
    }


def assert_fair(policy, relevance, groups, constraint, min_ratio=1.0, position_bias=None):
    """The rankings and weights alone give the stated exposure and utility, and meet the constraint."""
    n = len(relevance)
    assert (np.sort(policy.rankings) == np.arange(n)).all()
    assert policy.weights.min() > 0
    assert policy.weights.sum() == pytest.approx(1, abs=1e-12)
    exposure = policy.weights @ padded_bias(n, position_bias)[np.argsort(policy.rankings)]
    np.testing.assert_allclose(policy.exposure, exposure, rtol=1e-9)
    assert policy.utility == pytest.approx(relevance @ exposure, rel=1e-9, abs=0)
    x = {g: f @ exposure for g, f in group_terms(relevance, groups, constraint).items()}
    most, second = nlargest(2, x, key=x.get)
    for g in x:
        ratio = min_ratio[g] if isinstance(min_ratio, dict) else min_ratio
        assert x[g] >= ratio * x[second if g == most else most] - 1e-7 * x[most]
    assert 0 <= policy.gap <= 1e-7


def from_counts(counts):
    """Relevance and groups, from each group's number of ratings of 1 to 5."""
    relevance = np.concatenate([np.repeat(np.arange(1, 6) / 5, own) for own in counts.values()])
    return relevance, np.repeat(list(counts), [sum(own) for own in counts.values()])
