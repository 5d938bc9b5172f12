"""Generated problems, against the dense program."""

import numpy as np
import pytest

from simfair import InfeasibleError, SimfairError, cost_curve, fair_ranking, ranking_ratios
from simfair.ranking import CONSTRAINTS, pricing, program, solver
from tests.ranking.problems import assert_fair, problem
from tests.reference.dense_lp import dense_utility, padded_bias


def agrees(given, fewest=True):
    """Check one problem, and say whether it is feasible."""
    expected = dense_utility(**given)
    if expected is None:
        with pytest.raises(InfeasibleError):
            fair_ranking(**given)
        return False
    policy = fair_ranking(**given)
    assert_fair(policy, **given)
    assert policy.utility == pytest.approx(expected, rel=1e-7, abs=0)
    assert expected * (1 - policy.gap) <= policy.utility * (1 + 1e-9)
    assert len(policy.weights) <= (len(set(given["groups"])) + 1 if fewest else len(given["groups"]))
    return True


@pytest.mark.parametrize("first", range(0, 500, 100))
def test_utility_and_feasibility_equal_the_dense_programs(first):
    assert 2 <= sum(not agrees(problem(seed)) for seed in range(first, first + 100)) <= 20


def test_the_master_finishes_what_a_rough_search_leaves(monkeypatch):
    monkeypatch.setattr(solver, "PRECISION", 10.0)
    assert 2 <= sum(not agrees(problem(seed)) for seed in range(500, 600)) <= 20


def test_the_method_for_many_groups_equals_the_dense_program(monkeypatch):
    monkeypatch.setattr(solver, "MANY_GROUPS", 0)
    assert 2 <= sum(not agrees(problem(seed), fewest=False) for seed in range(600, 750)) <= 30


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize(
    ("n", "n_groups", "bias"),
    [
        (1000, 1000, None),
        (3000, 2000, None),
        (2500, 2000, 0.5 ** np.arange(50)),
        (9000, 210, padded_bias(10)),
    ],
)
def test_many_groups_at_the_strictest_ratio_are_fair_and_proven_optimal(n, n_groups, bias, constraint):
    rng = np.random.default_rng(n)
    relevance, groups = rng.beta(0.5, 8, n) + 1e-6, rng.permutation(n) % n_groups
    ratio = cost_curve(relevance, groups, constraint, [0], bias).attrs["best_ratio"]
    given = relevance, groups, constraint, ratio, bias
    assert_fair(fair_ranking(*given), *given)


@pytest.mark.parametrize("seed", [0, 4])
def test_steep_attention_on_which_the_simplex_cycles(seed):
    rng = np.random.default_rng(seed)
    groups = np.append(
        np.arange(40), rng.choice(40, 360, p=rng.dirichlet(np.full(40, rng.choice([0.2, 1, 50]))))
    )
    given = rng.beta(0.5, 8, 400) + 1e-6, groups, "demographic_parity", 0.95, 0.5 ** np.arange(400)
    assert_fair(fair_ranking(*given), *given)


def test_parity_for_single_items_shows_each_alike():
    relevance = np.random.default_rng(0).random(1000)
    policy = fair_ranking(relevance, range(1000), "demographic_parity")
    np.testing.assert_allclose(policy.exposure, padded_bias(1000).mean(), rtol=1e-8)


def test_a_mixture_too_large_to_write_out_is_refused_but_has_a_cost(monkeypatch):
    monkeypatch.setattr(program, "MOST_PLACES", 5000)
    given = np.linspace(0.5, 1, 100), range(100), "demographic_parity"
    with pytest.raises(SimfairError, match="rankings of 100 items"):
        fair_ranking(*given)
    assert cost_curve(*given, [1])["utility"][0] == pytest.approx(0.75 * padded_bias(100).sum())


@pytest.mark.parametrize("seed", range(40))
def test_a_search_in_coarse_runs_ends_at_the_same_optimum(seed, monkeypatch):
    given, found = problem(seed, most_items=3000), []
    for cuts in (10**6, 3):
        monkeypatch.setattr(pricing, "CUTS", cuts)
        try:
            policy = fair_ranking(**given)
        except InfeasibleError:
            found.append(np.nan)
        else:
            assert_fair(policy, **given)
            found.append(policy.utility)
        curve = cost_curve(given["relevance"], given["groups"], given["constraint"], [0.5, 0.95, 1])
        found += curve["utility"].tolist()
    np.testing.assert_allclose(found[4:], found[:4], rtol=1e-7)


def test_best_ratio_is_the_edge_of_feasibility():
    edges = 0
    for seed in range(60):
        given = problem(seed) | {"constraint": "disparate_treatment", "min_ratio": 1.0}
        if dense_utility(**given) is None:
            with pytest.raises(InfeasibleError) as caught:
                fair_ranking(**given)
            edges += 1
            assert agrees(given | {"min_ratio": caught.value.best_ratio})
            assert not agrees(given | {"min_ratio": caught.value.best_ratio + 1e-4})
    assert edges > 10


@pytest.mark.parametrize("seed", range(12))
def test_a_curve_equals_single_solves_and_never_falls(seed):
    given = problem(seed, most_items=200)
    del given["min_ratio"]
    curve = cost_curve(**given)
    met = curve[curve["feasible"]]
    assert curve["feasible"].tolist() == (curve["min_ratio"] <= curve.attrs["best_ratio"]).tolist()
    assert met["relative_cost"].iloc[0] == 0
    assert (np.diff(met["relative_cost"]) >= 0).all()
    assert met["gap"].max() <= 1e-7
    for row in met.iloc[::-9].itertuples():
        assert fair_ranking(**given, min_ratio=row.min_ratio).utility == pytest.approx(
            row.utility, rel=1e-7, abs=0
        )


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize(("n", "n_groups", "k"), [(20_000, 2, None), (3000, 20, None), (400, 60, 10)])
def test_large_problems_are_fair_and_proven_optimal(n, n_groups, k, constraint):
    rng = np.random.default_rng(n)
    given = rng.random(n), rng.permutation(n) % n_groups, constraint, 0.97, padded_bias(k or n)
    policy = fair_ranking(*given)
    assert_fair(policy, *given)
    assert policy.gap <= 1e-8


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("seed", range(4))
def test_groups_whose_relevance_differs_a_hundred_millionfold(seed, constraint):
    rng = np.random.default_rng(seed)
    groups = np.arange(90) % 9
    given = rng.random(90) * 0.1**groups, groups, constraint, 0.8, padded_bias(5)
    assert_fair(fair_ranking(*given), *given)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_scale_changes_only_the_unit(scale):
    relevance, groups, bias = np.array([5.0, 4, 4, 3, 1, 0]), list("aabbab"), padded_bias(4)
    for constraint in CONSTRAINTS:
        cost = fair_ranking(relevance, groups, constraint, 0.95, bias).relative_cost
        assert fair_ranking(relevance * scale, groups, constraint, 0.95, bias).relative_cost == pytest.approx(
            cost
        )
        assert fair_ranking(relevance, groups, constraint, 0.95, bias * scale).relative_cost == pytest.approx(
            cost
        )


def test_samples_converge_to_the_matrix_and_the_exposure():
    relevance, groups = np.linspace(0.9, 0.5, 12), np.arange(12) // 3
    policy = fair_ranking(relevance, groups, "disparate_impact")
    matrix, drawn = policy.matrix(), policy.sample(0, size=40_000)
    assert len(policy.weights) > 2
    np.testing.assert_allclose([matrix.sum(axis=0), matrix.sum(axis=1)], 1)
    np.testing.assert_allclose(matrix @ padded_bias(12), policy.exposure)
    np.testing.assert_allclose((drawn[:, None, :] == np.arange(12)[:, None]).mean(axis=0), matrix, atol=0.01)
    np.testing.assert_allclose(ranking_ratios(relevance, groups, drawn).exposure, policy.exposure, atol=0.005)
    again = ranking_ratios(relevance, groups, policy.rankings, weights=policy.weights)
    assert (again.utility, *again.ratios) == pytest.approx((policy.utility, *policy.ratios))
    rng = np.random.default_rng(0)
    np.testing.assert_array_equal([policy.sample(rng) for _ in range(50)], drawn[:50])
