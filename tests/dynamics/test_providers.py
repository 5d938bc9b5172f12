"""Providers who leave, upload and arrive, in worlds small enough to solve by hand."""

import numpy as np
import pandas as pd
import pytest

from simfair import Platform, SimfairError, World
from simfair.dynamics import Providers, keep, let_arrive, let_leave, let_upload
from simfair.metrics.payoff import payoff
from simfair.strategies import Guarantee

KNOWING = {"recommender": "oracle", "utility": "true"}


def ladder(groups=("a", "b", "c", "d"), **changes):
    """One user, whose slate is the best three items on offer, with the attention 0.6, 0.3 and 0.1."""
    world = World([np.linspace(1, 0.5, len(groups))], list(groups))
    given = {"attention": [0.6, 0.3, 0.1], "requests": 8000, "days": 28, "session_requests": 1}
    return Platform(world, **KNOWING | given | changes)


def days_left(platform, below, **how):
    providers = Providers(platform, **how)
    let_leave(providers, below)
    platform.run(exposures=False)
    return (providers.left / 24).tolist()


def test_the_starved_leave_after_a_period_and_free_their_slots():
    """The mean provider has 0.25 of a slate. At 0.2 only d, with none, is short. At 0.6 so is c, with 0.1."""
    assert days_left(ladder(), 0.2) == [np.inf, np.inf, np.inf, 7]
    assert days_left(platform := ladder(), 0.6) == [np.inf, np.inf, 7, 7]
    assert platform.items.tolist() == [0, 1]
    assert days_left(ladder(), {"b": 1.5}, period_days=5) == [np.inf, 5, np.inf, np.inf]


def test_providers_may_count_clicks():
    """Clicks a slate are 0.6, 0.25, 0.067 and 0, whose mean is 0.229. c has 0.29 of that, and 0.4 of the exposure."""
    platform = ladder(warmup=0.25, requests=40_000)
    assert days_left(platform, {"c": 0.35}, reward="clicks")[2] == pytest.approx(14, abs=0.3)
    assert days_left(ladder(warmup=0.25, requests=40_000), {"c": 0.35})[2] == np.inf


def test_a_provider_that_left_stays_away_though_its_items_were_due():
    platform = ladder("abcdd", lives=(np.array([0, 0, 0, 0, 400]), np.full(5, np.inf)))
    assert days_left(platform, 0.2)[3] == 7
    assert platform.items.tolist() == [0, 1, 2]


def test_uploads_keep_step_with_the_reward():
    """a has every slot, which is twice the usual, so its 6 items in reserve last half the run. b has none."""
    scores = [np.repeat([1.0, 0.0], 12)]
    platform = ladder("a" * 12 + "b" * 12, recommender=scores, snapshots=4, requests=40_000)
    let_upload(Providers(platform, period_days=5.6), 0.5)
    snapshots = platform.run(exposures=False).tables["snapshots"]
    assert snapshots["items_on_offer"].tolist() == [12 + 2, 12 + 4, 12 + 6, 12 + 6]  # 2.4 in each period
    assert (platform.items >= 12).sum() == 6


def test_a_newcomer_has_a_whole_period_and_merits_only_its_own_time():
    platform = ladder(recommender=[[4, 3, 2, 1]], attention=[1], days=70, seed=2)
    providers = Providers(platform)
    let_arrive(providers, 0.25)
    (new,) = np.flatnonzero(providers.joined)
    let_leave(providers, {"abcd"[new]: 100})
    merit = platform.run().tables["groups"]["utility_share"][new]
    joined, left, utility = providers.joined[new] / 24, providers.left[new] / 24, np.linspace(1, 0.5, 4)
    assert left == 7 * (np.ceil(joined / 7) + 1)
    present = np.diff(np.searchsorted(platform.record.traffic.time / 86_400, [joined, left]))[0] / 8000
    assert merit == pytest.approx(present * utility[new] / utility.sum())


def test_losing_the_worst_treated_makes_no_policy_look_fairer():
    """Ratios are 1.8, 1.08 and 0.45 and 0. Without c and d, those of a and b fall towards theirs."""
    rows = []
    for below in (0, 0.6):
        platform = ladder()
        let_leave(Providers(platform), below)
        rows.append(platform.run().tables["summary"].iloc[0])
    stayed, left = rows
    ratios = np.array([1.8, 1.08, 0.45, 0])
    assert stayed.inverse_hhi == pytest.approx(ratios.sum() ** 2 / (ratios**2).sum())
    assert (left.groups_on_offer, left.n_groups, left.worst_ratio, left.worst_ratio_owed) == (2, 4, 0, 0)
    assert left.inverse_hhi < stayed.inverse_hhi
    assert left.inverse_max_diff < stayed.inverse_max_diff


def test_a_floor_holds_while_providers_come_and_go():
    rng = np.random.default_rng(0)
    world = World(rng.beta(2, 6, (50, 120)) * np.linspace(1, 0.5, 120), np.arange(120) // 15)
    platform = Platform(world, Guarantee(0.8, horizon=1000), requests=8000, days=56, slate=3, **KNOWING)
    providers = Providers(platform)
    let_leave(providers, {0: 100, 7: 100})
    let_upload(providers, 0.4)
    let_arrive(providers, 0.25)
    tables = platform.run().tables
    groups = tables["groups"].assign(ratio=lambda g: g["exposure_share"] / g["utility_share"])
    assert (providers.left < np.inf).any()
    assert 0.799 < groups.loc[providers.left == np.inf, "ratio"].min() < 0.83
    assert tables["summary"]["worst_ratio"][0] == pytest.approx(groups["ratio"].min())
    assert groups["ratio"].min() > 0.75  # a provider may leave in the middle of a horizon


def two_providers(chance, floor, below):
    """Four in five requests are the first user's. Returns the payoff, and each arm's clicks a request at the end."""
    parts, rates = [], {}
    for name, strategy in {
        "system": "system",
        "floor": Guarantee(floor, horizon=2500),
        "keep": "system",
    }.items():
        world, given = World(chance, ["a", "b"], [4, 1]), {"requests": 10_000, "days": 28, "snapshots": 28}
        platform = Platform(world, strategy, slate=1, session_requests=1, **KNOWING, **given)
        providers = Providers(platform)
        let_leave(providers, below)
        if name == "keep":
            keep(providers, below)
        days = platform.run(exposures=False).tables["snapshots"]
        late = days[["expected_clicks", "exposures"]].diff(14).iloc[-1]
        rates[name] = late.expected_clicks / late.exposures
        parts.append(days.assign(strategy=name, providers_active=days["groups_on_offer"] / 2))
    sweep = pd.concat(parts).assign(multiple=1, utility_source="none", clicks=lambda t: t["expected_clicks"])
    return payoff(sweep).set_index("strategy"), rates


def test_a_floor_keeps_the_provider_that_a_myopic_system_loses():
    """As in Mladenov et al. b needs 0.3 of the requests and has 0.2, the second user's, who likes nothing else.

    The system earns 0.9 for a week and then 0.72. b merits 0.82 / 1.54, so a floor of 0.7 gives it 0.373, and
    0.173 of the requests lose 0.1: 0.883. A week's loss of 0.017 a day is made up at 0.163 a day, by day 7.74.
    The minimum of 0.3 is paid in four fifths of a week, and the last fifth adds 0.04, for 0.886.
    """
    table, rates = two_providers([[0.9, 0.8], [0, 0.9]], 0.7, 0.6)
    assert rates["system"] == pytest.approx(0.72, abs=0.015)
    assert rates["floor"] == pytest.approx(0.883, abs=0.002)
    assert rates["keep"] == pytest.approx(0.886, abs=0.002)
    assert table["providers_active"].tolist() == [0.5, 1, 1]
    assert table.loc["floor", "overtakes_day"] == 8
    assert table.loc["floor", "gain"] == pytest.approx(0.883 / (0.9 / 4 + 0.72 * 3 / 4) - 1, abs=0.015)


def test_a_floor_never_pays_for_a_provider_that_nobody_would_miss():
    """Without b the system earns 0.89. b merits 0.42 / 1.31, so a floor of 0.9 moves 0.089 of requests, losing 0.6."""
    table, rates = two_providers([[0.9, 0.3], [0.85, 0.9]], 0.9, 0.5)
    assert (rates["system"], rates["floor"]) == pytest.approx((0.89, 0.847), abs=0.008)
    assert table["providers_active"].tolist() == [0.5, 1, 1]
    assert table["overtakes_day"].isna().all()


@pytest.mark.parametrize("reward", ["exposure", "clicks"])
def test_minimums_keep_every_provider_that_the_system_would_lose(reward):
    rng = np.random.default_rng(1)
    world = World(rng.beta(4, 6, (50, 100)) * np.linspace(1, 0.4, 100), np.arange(100) // 10)
    lost = []
    for kept in (False, True):
        platform = Platform(world, requests=6000, days=42, slate=4, warmup=0.05, churn=0.5, **KNOWING)
        providers = Providers(platform, reward=reward)
        let_leave(providers, 0.2)
        if kept:
            keep(providers, 0.2)
        platform.run(exposures=False)
        lost.append((providers.left < np.inf).sum())
    assert lost[0] >= 4
    assert lost[1] == 0


def test_where_not_all_can_be_kept_the_nearest_are():
    """Each needs 0.3 of the exposure, and 0.95 may be promised: a, b and c."""
    platform = ladder(warmup=0.02)
    providers = Providers(platform)
    let_leave(providers, 1.2)
    keep(providers, 1.2)
    platform.env.run(until=10 * 24)
    assert providers.active(10 * 24).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda p: Providers(p, reward="money"), "Give exposure or clicks"),
        (lambda p: Providers(p, period_days=0), "period_days"),
        (lambda p: let_leave(Providers(p), {"e": 1}), "no group 'e'"),
        (lambda p: let_leave(Providers(p), -1), "below runs from -1"),
        (lambda p: let_upload(Providers(p), 2), "share runs from 2"),
        (lambda p: (Providers(p, reward="clicks"), p.run()), "Raise warmup"),
    ],
)
def test_mistakes_are_named(wrong, message):
    with pytest.raises(SimfairError, match=message):
        wrong(ladder())
