"""The surface that a researcher extends: worlds, outside processes and plug-ins."""

import traceback

import numpy as np
import pandas as pd
import pytest
import simpy
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from simfair import Platform, SimfairError, World
from simfair.cli import settings_for
from simfair.settings.platform import Conditions
from simfair.strategies import FairCo, FairnessOnly, PriceStrategy, SlateStrategy, System
from simfair.strategies.grouped import for_slates

RNG = np.random.default_rng(0)
CHANCE = (RNG.beta(2, 6, (30, 40)) * np.linspace(1, 0.4, 40)).astype(np.float32)
GROUPS = RNG.permutation(np.repeat(["art", "news", "sport", "tech"], 10))
SMALL = {"slate": 3, "requests": 1200, "days": 4, "recommender": "oracle", "utility": "true"}


def platform(strategy="system", **changes):
    return Platform(World(CHANCE, GROUPS, np.arange(1, 31)), strategy, **SMALL | changes)


def act(on, *steps):
    """Each step is an hour, a method and its ids."""

    def process():
        for hour, method, ids in sorted(steps, key=lambda step: step[0]):
            yield on.env.timeout(hour - on.env.now)
            getattr(on, method)(ids)

    on.env.process(process())
    return on


class Best(SlateStrategy):
    def start(self, setup):
        self.setup, self.heard, self.ranked_items = setup, [], 0

    def rank(self, request):
        self.ranked_items += request.slate
        return np.argsort(-request.scores, kind="stable")[: request.slate]

    def observe(self, feedback):
        self.heard.append(feedback)


def test_a_hand_worked_run():
    """One user. Item 0 (chance 1) leads, and item 1 (chance 0.5) is second. Merit is 1 : 0.75."""
    world = World([[1, 0.5, 0.25]], ["a", "b", "b"])
    tables = Platform(world, recommender="oracle", attention=[1, 0.5], requests=100).run().tables
    row = tables["summary"].iloc[0]
    assert tables["groups"]["exposure_share"].tolist() == pytest.approx([2 / 3, 1 / 3])
    assert tables["groups"]["utility_share"].tolist() == pytest.approx([4 / 7, 3 / 7])
    assert (row.expected_clicks, row.worst_ratio, row.regret) == pytest.approx((125, 7 / 9, 0))
    backwards = Platform(world, recommender=[[0, 1, 2]], attention=[1, 0.5], requests=100).run().tables
    assert backwards["summary"].at[0, "regret"] == pytest.approx(1 - 0.5 / 1.25)


STEPS = st.lists(
    st.tuples(
        st.floats(0, 95),
        st.sampled_from(["add_items", "remove_items", "add_users", "remove_users"]),
        st.lists(st.integers(0, 28), max_size=25),
    ),
    max_size=8,
)


@hypothesis_settings(max_examples=25)
@given(STEPS, st.sampled_from([0, 9]))
def test_merit_and_regret_follow_whatever_an_outside_process_does(steps, no_repeat):
    tables = act(platform(requests=300, no_repeat=no_repeat), *steps).run().tables
    exposures, merit = tables["exposures"], np.zeros(40)
    for _, slate in exposures.groupby("request"):
        there = {"items": np.ones(40), "users": np.ones(30)}
        for hour, method, ids in sorted(steps, key=lambda step: step[0]):
            if hour * 3600 < slate["time"].iloc[0]:
                there[method[-5:]][ids] = method.startswith("add")
        assert there["items"][slate["item"]].all()
        assert there["users"][slate["user"]].all()
        utility = (there["users"] * np.arange(1, 31)) @ CHANCE * there["items"]
        merit += utility / utility.sum()
    expected = pd.Series(merit / merit.sum()).groupby(GROUPS).sum()
    assert tables["groups"]["utility_share"].tolist() == pytest.approx(expected.tolist(), rel=1e-4)
    assert tables["summary"].at[0, "regret"] == 0


def test_the_oracle_is_found_even_where_most_favourites_are_gone():
    chance = np.tile(np.linspace(1, 0, 500), (3, 1)).round(1)
    on = Platform(World(chance, np.arange(500) % 4), **SMALL)
    on.remove_items(range(400))
    assert on.run().tables["summary"].at[0, "regret"] == 0


def test_the_agents_merit_is_the_true_one_when_it_knows_utility():
    on = act(platform(FairCo(1)), (10, "remove_items", range(15)), (60, "add_items", range(8)))
    tables = on.run().tables
    assert on.merit().tolist() == pytest.approx(tables["groups"]["utility_share"].tolist())
    assert tables["summary"].at[0, "worst_ratio"] > 0.99


def test_a_group_that_left_still_counts():
    on = platform(recommender=np.tile(GROUPS != "art", (30, 1)))
    row = act(on, (24, "remove_items", on.items_of("art"))).run().tables["summary"].iloc[0]
    assert (row.worst_ratio, row.n_groups, row.groups_on_offer, row.items_on_offer) == (0, 4, 3, 30)


def test_a_removed_item_stays_away_and_an_added_one_keeps_to_its_life():
    lives = np.r_[30, 30, np.zeros(38)], np.r_[np.inf, np.inf, 10, np.full(37, np.inf)]
    on = act(platform(lives=lives), (5, "remove_items", [0, 1, 2]), (20, "add_items", [1, 2]))
    on.env.run(until=25)
    assert on.items[0] == 3
    on.run()
    assert on.items[:2].tolist() == [1, 3]


def test_a_process_sees_the_platform_and_its_plug_ins_up_to_date():
    on, seen = platform(strategy := Best(), feedback_hours=0), []

    def watch():
        yield on.env.timeout(30)
        seen.extend([strategy.ranked_items, on.exposure("art"), on.clicks().sum()])

    on.env.process(watch())
    early = on.run().tables["exposures"].query("time < 30 * 3600")
    weight = 1 / np.log2(1.0 + early["position"].astype(float))
    assert seen == pytest.approx([len(early), weight[early["group"] == "art"].sum(), early["click"].sum()])


def test_outside_processes_can_be_interrupted_and_return_values():
    on, told = platform(), []

    def sleeper():
        try:
            yield on.env.timeout(50)
        except simpy.Interrupt as why:
            return why.cause

    def waker(other):
        yield on.requests_made(10)
        other.interrupt(on.shown)
        told.append((yield other))

    on.env.process(waker(on.env.process(sleeper())))
    on.run()
    assert told == [30]


def test_a_swapped_strategy_starts_at_once_and_hears_only_of_its_own_slates():
    on, second = platform("random", feedback_hours=5), Best()

    def swap():
        yield on.env.timeout(48)
        on.strategy = second

    on.env.process(swap())
    mixed, best = (each.run().tables["exposures"] for each in (on, platform()))
    late = mixed["time"] > 48 * 3600
    assert mixed["item"][late].equals(best["item"][late])
    assert not mixed["item"][~late].equals(best["item"][~late])
    assert second.setup.horizon == late.sum() / 3
    assert 0.8 * second.setup.horizon < len(second.heard) < second.setup.horizon


@pytest.mark.parametrize("strategy", [System(), FairCo(), FairnessOnly()], ids=repr)
def test_a_compiled_strategy_ranks_alike_when_called_from_python(strategy):
    class Called(SlateStrategy):
        inner = for_slates(strategy)
        start, rank, observe = inner.start, inner.rank, inner.observe

    changes = {"no_repeat": 5, "new_items": 0.3, "expiring_items": 0.3}
    fast, slow = (
        platform(each, **changes).run().tables["exposures"]["item"] for each in (strategy, Called())
    )
    assert fast.equals(slow)


def test_a_click_model_in_python_meets_the_same_draws():
    def position(slate):
        assert slate.chances.tolist() == CHANCE[slate.user, slate.items].tolist()
        return slate.attention * slate.chances

    ours, own = (platform(click_model=model).run().tables["summary"] for model in ("position", position))
    pd.testing.assert_frame_equal(ours, own)


def test_a_metric_joins_the_summary():
    def clicks_on_top(tables):
        return tables["exposures"].query("position == 1")["click"].sum()

    tables = platform(metrics=[clicks_on_top]).run().tables
    assert tables["summary"].at[0, "clicks_on_top"] == clicks_on_top(tables) > 0


def test_any_object_with_a_worlds_methods_is_one():
    class Own:
        __hash__ = None
        catalogue, user_ids, activity = World(CHANCE, GROUPS).catalogue, pd.RangeIndex(30), np.arange(1.0, 31)

        def chances(self, users):
            return CHANCE[users].astype(float)

    pd.testing.assert_frame_equal(
        Platform(Own(), **SMALL).run().tables["summary"], platform().run().tables["summary"]
    )


def test_python_and_live_share_their_defaults_but_for_what_happens_unasked():
    plain, live = Conditions().model_dump(), settings_for("+experiment=live").conditions
    assert {key for key in plain if plain[key] != live[key]} == {
        "new_items",
        "expiring_items",
        "no_repeat",
        "warmup",
    }


class Twice(SlateStrategy):
    def rank(self, request):
        return [0] * request.slate


class Priceless(PriceStrategy):
    @staticmethod
    def price(state):
        state.prices[0] = np.nan


class Blank:
    def scores(self, users, now):
        return np.full((len(users), 40), np.nan)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: World(CHANCE * 5, GROUPS), "from 0 to 1"),
        (lambda: World(CHANCE, GROUPS[:5]), "each of the 40 columns"),
        (lambda: World(CHANCE[0], GROUPS), "shape"),
        (lambda: World(CHANCE, GROUPS, np.zeros(30)), "all zeros"),
        (lambda: platform(slate=41), "Lower slate"),
        (lambda: platform(request=5), "requests"),
        (lambda: platform(days=-1), "days is -1"),
        (lambda: platform(seed=-1), "seed is -1"),
        (lambda: platform(Best), "no strategy"),
        (lambda: platform("pd"), "orders a whole log"),
        (lambda: platform(recommender=CHANCE.T), "30 × 40"),
        (lambda: platform(utility="ture"), "true"),
        (lambda: platform().remove_items([3, 40]), "no item 40"),
        (lambda: platform().exposure("arts"), "no group 'arts'"),
        (lambda: platform(Twice()).run(), "3 different indices"),
        (lambda: platform(Priceless()).run(), "not a finite number"),
        (lambda: platform(recommender=Blank()).run(), "finite numbers"),
        (lambda: platform(click_model=lambda slate: slate.chances + 1).run(), "chance from 0 to 1"),
        (lambda: platform(metrics={"ctr": len}).run(), "another name"),
        (lambda: act(platform(), (0, "remove_users", range(30))).run(), "No request was served"),
    ],
)
def test_mistakes_are_named(wrong, message):
    with pytest.raises(SimfairError, match=message):
        wrong()


def test_a_strategys_own_error_comes_through_with_its_traceback():
    class Broken(SlateStrategy):
        def rank(self, request):
            return 1 // 0

    broken = platform(Broken())
    with pytest.raises(ZeroDivisionError) as caught:
        broken.run()
    with pytest.raises(SimfairError, match="cut short"):
        broken.run()
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].name == "rank"
