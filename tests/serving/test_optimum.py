import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import simfair
from simfair.strategies import Optimum
from tests.serving.streams import WEIGHTS, exposure, made_up, ratios, worth


def dense_optimum(candidates, items, weights, floor, ceiling):
    """The linear program, with a variable for each candidate in each slot."""
    n, k = len(candidates), len(weights)
    slots = sparse.kron(pd.get_dummies(candidates["request"], dtype=float).T, sparse.eye(k))
    once = sparse.kron(sparse.eye(n), np.ones((1, k)))
    shown = sparse.kron(pd.get_dummies(items["group"][candidates["item"]], dtype=float).T, weights[None])
    due = np.bincount(items["group"]) / len(items) * weights.sum() * candidates["request"].nunique()
    limits = np.concatenate([np.ones(n), -floor * due, (ceiling or 1e3) * due])
    gain = np.outer(candidates["score"], weights).ravel()
    return -linprog(-gain, sparse.vstack([once, -shown, shown]), limits, slots, np.ones(slots.shape[0])).fun


@pytest.mark.parametrize(
    ("slate", "floor", "ceiling"),
    [(1, 0.8, None), (3, 0.8, None), (3, 0.95, None), (3, 0.5, 1.2), (5, 0, 1.1)],
)
@pytest.mark.parametrize("requests", [60, 300])
def test_it_agrees_with_the_dense_program(requests, slate, floor, ceiling):
    candidates, items = made_up(requests, groups=4, depth=10, seed=slate)
    weights, optimum = WEIGHTS[:slate], Optimum(floor, ceiling)
    slates = simfair.rerank(candidates, items, optimum, slate=slate)
    exact, own = dense_optimum(candidates, items, weights, floor, ceiling), worth(slates).sum()
    assert ratios(slates, items).between(floor - 1e-9, (ceiling or np.inf) + 1e-9).all()
    assert own <= exact + 1e-7 <= optimum.bound + 2e-7
    assert optimum.bound - own < 0.6 * exact / requests  # whole slates cannot do as well as fractions


def test_a_hand_worked_case():
    """B is owed one of the three slots, and is cheapest in the second request."""
    items = pd.DataFrame({"item": ["a", "b"], "group": ["A", "B"]})
    slates = simfair.rerank(np.array([[9, 1], [5, 4], [7, 2]]), items, Optimum(0.6), slate=1)
    assert slates["item"].tolist() == ["a", "b", "a"]


def test_each_horizon_meets_the_floor():
    candidates, items = made_up(1200)
    slates = simfair.rerank(candidates, items, Optimum(0.9), horizon=500)
    assert all(
        ratios(part, items).min() >= 0.9 - 1e-9 for _, part in slates.groupby(slates["request"] // 500)
    )


def test_minimums():
    candidates, items = made_up(500)
    assert 400 <= exposure(simfair.rerank(candidates, items, Optimum(minimum={7: 400})), items)[7] < 401


def test_a_scarce_group_gets_all_it_can_and_the_others_their_floor():
    candidates, items = made_up(1000)
    candidates = candidates[(candidates["item"] % 8 < 7) | (candidates.index % 100 == 0)]
    with pytest.warns(UserWarning, match="7 got .* too few candidates"):
        slates = simfair.rerank(candidates, items, Optimum())
    assert (slates["item"] % 8 == 7).sum() == (candidates["item"] % 8 == 7).sum()
    assert ratios(slates, items).drop(7).min() >= 0.8 - 1e-9
