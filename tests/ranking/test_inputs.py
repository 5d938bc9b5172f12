import numpy as np
import pandas as pd
import pytest

from simfair import InfeasibleError, SimfairError, fair_ranking, ranking_ratios
from simfair.ranking import MOST_GROUPS

GOOD = {"relevance": [0.9, 0.8, 0.7, 0.6], "groups": list("aabb")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"relevance": [1, np.nan, 1, 1]}, r"relevance\[1\] is nan"),
        ({"relevance": [1, 1, np.inf, 1]}, r"relevance\[2\] is inf"),
        ({"relevance": [1, 1, 1, -2]}, r"relevance\[3\] is -2.*raw scores"),
        ({"relevance": [1, 1, "high", 1]}, "only numbers"),
        ({"relevance": [[1, 1], [1, 1]]}, r"shape \(2, 2\)"),
        ({"relevance": [], "groups": []}, "at least one"),
        ({"relevance": [1, 1, 0, 0]}, "Group 'b' has zero utility"),
        ({"relevance": [1, 1, 1e-20, 0], "constraint": "disparate_impact"}, "'b' has almost zero utility"),
        ({"groups": list("aab")}, "4 items but groups has 3"),
        ({"groups": ["a", None, "b", "b"]}, r"groups\[1\] is missing"),
        ({"groups": "aabb"}, "one label for each item"),
        ({"groups": np.zeros((4, 2))}, "one label for each item"),
        ({"relevance": pd.Series([1, 2]), "groups": pd.Series(["a", "b"], [1, 0])}, "different indexes"),
        (
            {"relevance": np.ones(MOST_GROUPS + 1), "groups": range(MOST_GROUPS + 1)},
            f"at most {MOST_GROUPS:,}",
        ),
        ({"constraint": "disparate_impakt"}, "Did you mean 'disparate_impact'"),
        ({"min_ratio": -0.1}, "min_ratio is -0.1"),
        ({"min_ratio": np.nan}, "min_ratio is nan"),
        ({"min_ratio": [1, 1, 1]}, "3 ratios for 2 groups"),
        ({"min_ratio": {"a": 1.2}}, "no ratio for group 'b'"),
        ({"position_bias": [0.5, 1]}, "must not increase"),
        ({"position_bias": [0, 0]}, "all zero"),
        ({"position_bias": [1, -1]}, r"position_bias\[1\] is -1"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(SimfairError, match=message):
        fair_ranking(**GOOD | change)


@pytest.mark.parametrize("min_ratio", [80, {"a": 1.2, "b": 0.9}, [1.1, 1.1], {"a": 0, "b": 50}])
def test_impossible_ratios_are_infeasible(min_ratio):
    with pytest.raises(InfeasibleError) as caught:
        fair_ranking(**GOOD, constraint="disparate_impact", min_ratio=min_ratio)
    assert caught.value.best_ratio == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ranking": [0, 1, 1]}, "item 1 twice"),
        ({"ranking": [1, 2, 3, 4]}, "index 4"),
        ({"ranking": [-1]}, "index -1"),
        ({"ranking": [0.3, 0.2, 0.9, 0.1]}, "argsort"),
        ({"ranking": [[0, 1], [2]]}, "one length"),
        ({"ranking": [[0], [2]], "weights": [1]}, "each of the 2 rankings"),
    ],
)
def test_a_bad_ranking_is_named(change, message):
    with pytest.raises(SimfairError, match=message):
        ranking_ratios(**GOOD, **change)


@pytest.mark.parametrize(
    "groups",
    [
        [1, 1, "1", "1"],
        [("f", 1), ("f", 1), ("m", 0), ("m", 0)],
        np.array([True, True, False, False]),
        np.array(["é", "é", "z", "z"]),
        pd.Categorical(list("aabb"), ["unused", "b", "a"]),
        pd.Series([10**15, 10**15, -3, -3]),
    ],
)
def test_any_labels(groups):
    ratios = {groups[0]: 0.5, groups[2]: 1.1}
    policy = fair_ranking(GOOD["relevance"], groups, min_ratio=ratios)
    assert policy.utility == pytest.approx(fair_ranking(**GOOD, min_ratio=[0.5, 1.1]).utility)
    assert policy.between(groups[2], groups[0]).dtr == pytest.approx(1.1)
    assert set(policy.by_group.index) == set(ratios)


def test_a_list_of_ratios_follows_the_sorted_labels_of_a_categorical():
    groups = pd.Categorical(list("aabb"), ["b", "a"])
    assert fair_ranking(GOOD["relevance"], groups, min_ratio=[0.5, 1.1]).between(
        "b", "a"
    ).dtr == pytest.approx(1.1)


def test_one_group_is_ranked_by_relevance_with_ties_in_order():
    relevance = np.random.default_rng(0).integers(0, 4, 500)
    policy = fair_ranking(relevance, np.zeros(500), position_bias=[1, 1, 0])
    np.testing.assert_array_equal(policy.rankings, [np.argsort(-relevance, kind="stable")])
    assert (policy.cost_of_fairness, policy.gap, policy.dtr) == (0, 0, 1)


@pytest.mark.parametrize("relevance", [[1, 1, 0, 0], [0, 0, 0, 0]])
def test_parity_needs_no_utility(relevance):
    policy = fair_ranking(relevance, GOOD["groups"], "demographic_parity")
    assert policy.dpr == pytest.approx(1)
    assert policy.utility == pytest.approx(policy.exposure @ relevance)
    assert np.isnan(policy.dtr)


def test_the_callers_arrays_are_neither_changed_nor_kept():
    relevance, ratios = np.array(GOOD["relevance"]), np.array([0.5, 1.1])
    policy = fair_ranking(relevance, GOOD["groups"], min_ratio=ratios)
    assert (relevance.tolist(), ratios.tolist()) == (GOOD["relevance"], [0.5, 1.1])
    relevance[0], policy.sample(0)[:] = 100, 0
    assert policy.between("b", "a").dtr == pytest.approx(1.1)
    assert sorted(policy.sample(0)) == [0, 1, 2, 3]


def test_a_huge_matrix_is_refused():
    with pytest.raises(SimfairError, match=r"74\.5 GiB"):
        fair_ranking(np.ones(100_000), np.arange(100_000) % 2).matrix()
