from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simfair
from simfair.data.log import Log
from simfair.data.table import read_dataset
from simfair.strategies import Guarantee
from simfair.twin.backtest import backtest
from simfair.twin.forecast import Forecaster
from simfair.twin.model import Twin, chance
from simfair.twin.system import _dealt
from simfair.twin.trials import DAY, ab_test, random_exposures
from simfair.utility.pooling import sigmoid
from tests.platforms import START, made_up

SMALL = {"rows": 40_000, "users": 500, "items": 200, "groups": 5, "candidates": 100, "ctr": 0.1}


@pytest.fixture(scope="module")
def platform():
    return made_up("late items", 3, slate=3, group_spread=0.5, **SMALL)


@pytest.fixture(scope="module")
def world(platform):
    return simfair.World.fit(platform.log, platform.items)


@pytest.fixture(scope="module")
def system(world):
    live = simfair.Platform(world, recommender="logged", requests=12_000)
    return live, live.run().tables


def test_left_alone_the_twin_gives_the_logs_exposure_and_clicks(platform, system):
    live, tables = system
    logged = platform.ratios * platform.merit
    assert (live.exposure() / live.exposure().sum() - logged).abs().sum() / 2 < 0.03
    assert tables["exposures"]["click"].mean() == pytest.approx(platform.log["click"].mean(), rel=0.05)


def test_the_twin_has_the_logs_slates_days_and_uploads(platform, system):
    live = system[0]
    assert (live.slate, round(live.hours / 24)) == (3, 28)
    record = live.record
    time = START + record.traffic.time[:, None]
    item = live.world.catalogue.item_ids.to_numpy()[record.slates.item]
    assert (platform.upload > START).sum() > 20
    assert (platform.upload[item] < time + 3600).all()
    assert (time - 3600 < platform.expires[item]).all()


def test_given_settings_go_before_the_logs(world):
    live = simfair.Platform(world, recommender="logged", slate=7, days=2, requests=100)
    assert (live.slate, live.hours, len(live.run().tables["exposures"])) == (7, 48, 700)


def test_the_forecast_is_what_the_live_platform_gives(world, system):
    twin = world.twin_world.twin
    live = simfair.Platform(
        world, Guarantee(0.9), recommender="logged", requests=12_000, utility=twin.utility
    )
    after = live.run().tables["summary"]["ctr"].iloc[0]
    forecast = Forecaster(twin, live.merit().to_numpy()).at(0.9)
    assert forecast.changed > 0.1
    assert 1 - after / system[1]["summary"]["ctr"].iloc[0] == pytest.approx(forecast.cost, abs=0.02)


def test_a_world_without_a_log_has_no_twin():
    with pytest.raises(simfair.SimfairError, match=r"World\.fit"):
        simfair.Platform(simfair.World(np.full((3, 20), 0.1), np.arange(20) % 2), recommender="logged")


@pytest.mark.parametrize(("ctr", "sign"), [(0.6, 1), (0.02, -1)])
def test_the_system_learns_only_from_exposure_beyond_the_usual(world, ctr, sign):
    twin, rng = world.twin_world.twin, np.random.default_rng(0)
    item = np.array([np.argmax(twin.system.group == group) for group in range(5)]).repeat(2000)
    click = rng.random(len(item)) < np.where(item == item[0], ctr, 0.2)
    history = Log(rng.integers(400, size=len(item)), item, np.zeros(len(item)), click)
    assert not twin.lessons(history, np.full(5, 0.2), 1.0).any()
    lessons = twin.lessons(history, np.array([0.04, 0.24, 0.24, 0.24, 0.24]), 1.0)
    assert sign * lessons[0] > 0.3
    assert not lessons[1:].any()


def test_a_random_log_sets_what_items_earn_from_all_users():
    platform = made_up("sharp", 1, random_rows=40_000, **SMALL)
    twin = Twin(read_dataset(platform.log, platform.items, platform.random))
    assert twin.utility.mean() == pytest.approx(platform.utility.mean(), rel=0.05)


def test_the_backtest_passes_a_steady_platform_and_fails_one_that_changed():
    platform = made_up("moderate", 2, **SMALL)
    log, late = platform.log, platform.log.index >= 0.7 * len(platform.log)
    steady = backtest(read_dataset(log, platform.items))
    assert steady.facts["verdict"] == "passed"
    shares = log["item"][late].map(platform.items["group"]).value_counts(normalize=True)
    assert steady.groups.set_index("group")["exposure_logged"].sub(shares).abs().max() < 1e-3
    for changed in log.assign(item=log["item"].mask(late, 0)), log.assign(click=log["click"].mask(late, 0)):
        assert backtest(read_dataset(changed, platform.items)).facts["verdict"] == "failed"


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 30), st.integers(0, 60), st.floats(0, 4), st.integers(0, 99))
def test_shortlists_hold_different_items_with_the_chances_claimed(size, more, spread, seed):
    rng = np.random.default_rng(seed)
    lists, chances = _dealt(rng.lognormal(0, spread, size + more), 600, size, rng)
    assert (np.diff(np.sort(lists), axis=1) > 0).all()
    assert np.bincount(lists.ravel(), minlength=size + more) / 600 == pytest.approx(chances, abs=0.08)


@pytest.mark.parametrize("logit", [-6.0, -2.0, 0.0, 1.5])
def test_quirks_leave_the_mean_chance_as_it_was(logit):
    quirks = np.random.default_rng(0).standard_normal(200_000)
    assert chance(logit, quirks, 0.7).mean() == pytest.approx(sigmoid(logit), rel=0.03)


def test_an_ab_test_of_the_size_given_has_the_power_promised():
    rng = np.random.default_rng(0)

    def users(n, share=1.0):
        looks = rng.geometric(0.2, n)
        return looks, rng.binomial(looks, share * rng.beta(1, 4, n))

    looks, clicks = users(20_000)
    user = np.arange(20_000).repeat(looks)
    click = np.arange(len(user)) - (np.cumsum(looks) - looks)[user] < clicks[user]
    log = pd.DataFrame(
        {"user": user, "item": 0, "time": START + rng.uniform(0, 7 * DAY, len(user)), "click": click}
    )
    dataset = read_dataset(log, pd.DataFrame({"item": [0], "group": "a"}))
    (size,) = ab_test(dataset, 0.1).itertuples()
    assert (size.days, size.available) == (7, 20_000)

    def ctr(share):
        looks, clicks = users(int(size.users / 2), share)
        return clicks.sum() / looks.sum()

    noise = np.std([ctr(1) - ctr(1) for _ in range(400)])
    assert np.mean([ctr(1) - ctr(0.9) > 1.96 * noise for _ in range(400)]) == pytest.approx(0.8, abs=0.08)
    assert np.isnan(ab_test(replace(dataset, timed=False), 0.1)["days"]).all()


def test_random_exposures_give_the_median_group_400_clicks():
    assert random_exposures(np.array([0.5, 0.2, 0.01]), np.array([0.5, 0.25, 0.25])) == 400 * 0.8 / 0.05


def test_users_who_first_come_in_the_later_part_click_like_the_others():
    platform = made_up("moderate", 2, **SMALL)
    log = platform.log
    newcomers = log.assign(user=log["user"] + 1000 * (log.index >= 0.7 * len(log)))
    facts = backtest(read_dataset(newcomers, platform.items)).facts
    assert facts["ctr_twin"] == pytest.approx(facts["ctr_logged"], rel=0.15)
