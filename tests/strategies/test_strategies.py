import numba
import pytest

import simfair
from simfair.strategies import Custom, FairnessEnsured, Linear, QualityEnsured, TwoLevel
from simfair.strategies.base import Formulas
from simfair.strategies.registry import build
from tests.simulation.test_replay import DETERMINISTIC, large_log

LOG, ITEMS, _ = large_log(0)


def order(strategy):
    return simfair.redistribute(LOG, ITEMS, strategy).index.tolist()


def mix(quality, unfairness, weight=0.5):
    return weight * quality + (1 - weight) * unfairness


@pytest.mark.parametrize("function", [mix, numba.njit(mix)], ids=["plain", "compiled"])
def test_a_users_function_runs_through_the_same_loop(function):
    assert order(Custom(function, {"weight": 0.8})) == order(Linear(0.8)) != order(Linear(0.5))
    assert order(Custom(function)) == order(Linear(0.5))


def test_a_users_gate():
    own = Custom(lambda q, u: u, {"floor": 0.9}, gate=lambda q, u, floor: q > floor)
    assert order(own) == order(QualityEnsured(0.9))


def test_a_users_item_score():
    def rarest_first(ctr, exposures):
        return -exposures

    replayed = simfair.redistribute(LOG, ITEMS, Custom(mix, item_score=rarest_first), warmup=0)
    assert replayed.groupby(replayed["item"] % 5).head(12)["item"].is_unique  # each group has 12 items


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda q, u: 1 / 0, "ZeroDivisionError"),
        (lambda q, u: float("nan"), "NaN"),
        (lambda q, u: None, "TypeError"),
    ],
)
def test_a_users_mistake_stops_the_replay(function, message):
    with pytest.raises(simfair.SimfairError, match=message):
        order(function)


def test_a_strategy_is_built_from_its_settings_and_the_shared_ones():
    shared = {"alpha": 0.1, "gamma": 0.2}
    assert build("fairness_ensured", shared) == FairnessEnsured(0.2)
    assert build({"name": "linear", "alpha": 0.9}, shared) == Linear(0.9)
    assert build({"name": "mine", "score": f"{__name__}.mix", "weight": 0.3}, shared).parameters == {
        "weight": 0.3
    }


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "linear", "alhpa": 1}, "Did you mean 'alpha'"),
        ({"name": "linear", "alpha": 1.5}, "from 0 to 1"),
        ({"name": "linear", "alpha": "high"}, "from 0 to 1"),
        ({"name": "linear", "normalise": "no"}, "true or false"),
        ({"name": "mine", "score": "no_such_module.f"}, "Cannot load"),
        ({"name": "linear", "score": f"{__name__}.mix"}, "of its own"),
        ({"name": "mine", "score": f"{__name__}.mix", "wieght": 1}, "takes 'wieght'"),
        ({"name": "mine", "score": f"{__name__}.order"}, "takes two numbers"),
    ],
)
def test_wrong_settings_are_named(entry, message):
    with pytest.raises(simfair.SimfairError, match=message):
        build(entry, {})


def test_two_level_refuses_a_negative_discount():
    with pytest.raises(simfair.SimfairError, match="discount"):
        TwoLevel(discount=-1)


@pytest.mark.parametrize("strategy", DETERMINISTIC, ids=repr)
@pytest.mark.parametrize("believed", ["observed", "fixed"])
def test_the_tournament_chooses_as_a_scan_of_all_groups_does(strategy, believed, monkeypatch):
    log, items, utility = large_log(1, n=30_000, n_items=900, n_groups=300)
    options = {"utility": utility if believed == "fixed" else believed, "until": 0.7}
    quick = simfair.redistribute(log, items, strategy, **options)
    formulas = strategy.formulas()
    (a, b), floor = formulas.weights, formulas.floor
    score = numba.njit(lambda quality, unfairness: a * quality + b * unfairness)
    gate = floor and numba.njit(
        lambda quality, unfairness: (unfairness if a else quality) > floor * (1 + 1e-12)
    )
    item_score = formulas.item_score and (
        lambda ctr, shown: formulas.item_score(ctr, shown, formulas.parameter)
    )
    scanning = Formulas(
        score, gate, item_score, relative=formulas.relative, prior=formulas.prior, keywords={}
    )
    monkeypatch.setattr(type(strategy), "formulas", lambda _: scanning)
    assert quick.equals(simfair.redistribute(log, items, strategy, **options))
