import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, linprog

from simfair.errors import SimfairError
from simfair.metrics.fairness import group_fairness
from simfair.strategies import LP, PMMF, Custom, FairCo, FairnessOnly, Linear, Price, System, TwoLevel
from simfair.strategies.pmmf import limit_subsidies
from simfair.strategies.slate import Request, Setup
from tests.live.worlds import STILL, Logits, run, utility, world
from tests.reference import live as reference

LOGITS = world(seed=5).factors.logits(np.arange(40))
FIXED = {"recommender": Logits(LOGITS), "requests": 400, **STILL}


def started(strategy, merit, exposure, attention=(1.0,)):
    merit, rng = np.array(merit, float), np.random.default_rng(0)
    totals = np.array([merit.sum(), 1.0])
    strategy.start(
        Setup(merit / merit.sum(), np.array(exposure, float), np.array(attention), rng, 10, totals)
    )
    return strategy


def prices_of(strategy, merit, exposure):
    strategy.price(started(strategy, merit, exposure).state)
    return strategy.state.prices


def project(values, limit):
    def short(lift):
        return np.minimum(values + lift, 0).sum() + limit

    lift = brentq(short, 0, -values.min(), xtol=1e-15) if short(0) < 0 else 0
    return np.where(values < 0, np.minimum(values + lift, 0), values)


def evenness_gradient(exposure, utility):
    """By central differences, with respect to the shares of exposure."""
    share, steps = exposure / exposure.sum(), 1e-6 * np.eye(len(exposure))
    up, down = (
        [group_fairness(share + step, utility)["evenness"] for step in side] for side in (steps, -steps)
    )
    return np.subtract(up, down) / 2e-6


@pytest.mark.parametrize(
    "policy", [System(), FairCo(0.02), Price(0.7), PMMF(0.02, 1, 32, 0.01), PMMF(1, 0.2, 50, 1e-4)], ids=repr
)
def test_slates_match_a_plain_loop(policy):
    record, true = run(policy, **FIXED).record, utility(world())
    prices = {
        "system": lambda exposure, _: 0 * exposure,
        "fairco": reference.fairco(0.02),
        "pmmf": reference.pmmf(policy, record.attention.sum(), project),
        "price": lambda shown, due: (
            0.7 * true.mean() * evenness_gradient(shown, due) if shown.any() else shown
        ),
    }[policy.name]
    slates, _ = reference.serve(
        world(), record, LOGITS.astype(float).__getitem__, true, prices, 6, lambda *_: 0
    )
    assert np.array_equal(record.slates.item, slates)


@pytest.mark.parametrize("strategy", [FairnessOnly(), Linear(0.8), TwoLevel(discount=0.3)], ids=repr)
def test_a_strategy_chooses_the_group_and_then_the_users_best_item(strategy):
    record = run(strategy, feedback_hours=0.0, no_repeat=0, **FIXED).record
    group, weights, formulas = world().catalogue.group, record.attention, strategy.formulas()
    predicted, owed = 1 / (1 + np.exp(-LOGITS.astype(float))), np.bincount(group, utility(world()))
    shown, (exposure, looks, clicks) = np.zeros(60), np.zeros((3, 4))
    for user, slate, click in zip(record.traffic.user, record.slates.item, record.slates.click, strict=True):
        for slot, item in enumerate(slate):
            if looks.all():
                quality, unfairness = clicks / looks, owed / exposure
                scores = np.dot(formulas.weights, [quality / quality.mean(), unfairness / unfairness.mean()])
                worth = (formulas.item_score or (lambda ctr, *_: ctr))(
                    predicted[user], shown, formulas.parameter
                )
                allowed = (group == scores.argmax()) & ~np.isin(np.arange(60), slate[:slot])
                assert item == np.where(allowed, worth, -1).argmax()
            shown[item] += 1
            exposure[group[item]] += weights[slot]
        looks += np.bincount(group[slate], weights, 4)
        clicks += np.bincount(group[slate], click, 4)
    assert looks.all()


def test_a_users_own_strategy_runs_live_and_its_error_is_reported():
    own = run(Custom(lambda quality, unfairness: unfairness), requests=200).record
    assert np.array_equal(own.slates.item, run(FairnessOnly(), requests=200).record.slates.item)
    with pytest.raises(SimfairError, match="raised ZeroDivisionError"):
        run(Custom(lambda quality, unfairness: 1 // 0), requests=200)


@pytest.mark.parametrize(
    "strategy", [FairnessOnly(), FairCo(0.1), PMMF(slack=0.02), Price(100), LP(1)], ids=repr
)
def test_exposure_follows_utility_as_items_come_and_go(strategy):
    groups = run(strategy, world(n_users=10), no_repeat=0).run().tables["groups"]
    np.testing.assert_allclose(groups["exposure_share"], groups["utility_share"], rtol=0.08)


def test_price_buys_fairness_for_fewer_clicks_than_fairness_only():
    compared = System(), Price(0.3), Price(10), FairnessOnly()
    system, mild, strong, strict = (run(strategy).run().tables["summary"].iloc[0] for strategy in compared)
    assert system["evenness"] < mild["evenness"] < 0.99 < strong["evenness"]
    assert system["expected_clicks"] > strong["expected_clicks"] > strict["expected_clicks"]


def test_fairco_prices_by_hand():
    assert prices_of(FairCo(0.1), [2, 2, 1, 0], [6, 2, 0, 0]) == pytest.approx([0, 0.2, 0.3, 0])


def test_fair_exposure_has_no_price():
    assert prices_of(Price(5), [1, 3, 0], [10, 30, 0]) == pytest.approx([0, 0, 0])


@given(st.lists(st.floats(-2, 2), min_size=1, max_size=6), st.floats(0, 3))
def test_pmmf_projects_onto_its_dual_domain(values, limit):
    """x is the projection of v if no feasible y has (v - x) · (y - x) > 0. The domain bounds every subset's sum."""
    given, projected = np.array(values), np.array(values)
    limit_subsidies(projected, limit)
    subsets = (np.arange(1, 2 ** len(given))[:, None] >> np.arange(len(given))) & 1
    assert (subsets @ projected).min() >= -limit - 1e-9
    furthest = linprog(projected - given, -subsets, np.full(len(subsets), limit), bounds=(None, None))
    assert -furthest.fun <= (given - projected) @ projected + 1e-6


def test_lp_plans_by_hand():
    """Two slots of weight 2 and 1. A is liked more, but B is due 40%: B leads one slate in five, or else is second."""
    request = Request(np.array([0.9, 0.05, 0.7, 0.05]), np.array([0, 0, 1, 1]), 2, np.arange(4))
    plans, probabilities = started(LP(1), [0.6, 0.4], [0, 0], [2.0, 1.0]).mixture(request)
    assert plans.tolist() == [[0, 1], [1, 0]]
    assert probabilities == pytest.approx([0.8, 0.2])


def test_lp_counts_the_slots_that_a_group_cannot_fill():
    small = {"within": world((1, 20), 5), "no_repeat": 0, "requests": 400, **STILL}
    tables = run(LP(), utility=[1.0] + [0.001] * 20, **small).run().tables
    assert (tables["exposures"]["item"] == 0).sum() == 400
    assert 2.5 * 400 < tables["summary"].at[0, "fallbacks"] <= 3 * 400
    assert run(LP(), **small).run().tables["summary"].at[0, "fallbacks"] == 0


@pytest.mark.parametrize(
    "make", [lambda: Price(-1), lambda: FairCo(1e300), lambda: PMMF(horizon=2.5), lambda: LP(2)]
)
def test_bad_parameters_are_refused(make):
    with pytest.raises(SimfairError, match="Give a"):
        make()
