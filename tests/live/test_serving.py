from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from simfair.live.traffic import DAY, HOUR
from simfair.live.users import draw
from simfair.strategies import (
    LP,
    PMMF,
    FairCo,
    FairnessEnsured,
    Linear,
    Price,
    QualityOnly,
    Random,
    System,
    TwoLevel,
)
from simfair.strategies.slate import EMPTY
from tests.live.worlds import STILL, Logits, chances, run, utility, world

EVERY = [
    System(),
    Random(),
    QualityOnly(),
    Linear(),
    FairnessEnsured(),
    TwoLevel(),
    FairCo(),
    PMMF(),
    Price(),
    LP(),
]
NEVER = 1e12  # hours
FROZEN = np.load(Path(__file__).with_name("frozen_slates.npz"))


def within_noise(observed, expected, n):
    return np.all(np.abs(observed - expected) < 4.5 * np.sqrt(expected * (1 - expected) / n) + 1e-12)


@pytest.mark.parametrize("case", [name for name in FROZEN if "logits" not in name])
def test_slates_and_clicks_are_those_of_the_first_release(case):
    name, kind, seed = case.split()
    changes = {"still": STILL, "turnover": {}, "cascade": {"click_model": "cascade", "churn": 1, **STILL}}[
        kind
    ]
    same = {
        "seed": int(seed),
        "requests": 200,
        "warmup": 0.03,
        "recommender": Logits(FROZEN[f"logits {seed}"]),
    }
    within = world(seed=int(seed))
    exact = within.activity @ chances(within)  # one case has a tie so near that float32's last bit decides it
    slates = run(name, within, utility=exact, **same, **changes).record.slates
    assert np.array_equal(slates.item + 64 * slates.click, FROZEN[case])


def test_random_serving_recovers_true_utility():
    many = {"requests": 40_000, "session_requests": 1, "retrain_hours": NEVER}
    platform = run(System(), random_share=1, position_decay=0, **many, **STILL)
    item, click, true = (
        platform.record.slates.item.ravel(),
        platform.record.slates.click.ravel(),
        platform.world,
    )
    np.testing.assert_allclose(utility(true), true.activity @ chances(true), rtol=1e-5)
    assert within_noise(np.bincount(item) / len(item), 1 / 60, len(item))
    assert within_noise(np.bincount(item, click) / np.bincount(item), utility(true), np.bincount(item))


@pytest.mark.parametrize("decay", [0.0, 1.0])
@pytest.mark.parametrize("model", ["position", "cascade"])
def test_click_rates_by_position_match_the_click_model(model, decay):
    record = run(
        System(), click_model=model, position_decay=decay, requests=10_000, retrain_hours=NEVER
    ).record
    slates = record.slates
    appeal = chances(world())[record.traffic.user[:, None], slates.item]
    expected = appeal / np.log2([2, 3, 4, 5]) ** decay
    if model == "cascade":
        expected[:, 1:] *= np.cumprod(1 - appeal, axis=1)[:, :-1]
        clicked = slates.click.any(axis=1)
        assert slates.click.sum(axis=1).max() == 1
        assert np.array_equal(slates.depth[clicked], slates.click[clicked].argmax(axis=1) + 1)
    assert within_noise(slates.click.mean(axis=0), expected.mean(axis=0), 10_000)
    assert not slates.click.any(axis=1).all()
    np.testing.assert_allclose(slates.expected, expected.sum(axis=1), rtol=1e-5)


@hypothesis_settings(max_examples=40)
@given(
    strategy=st.sampled_from(EVERY),
    sizes=st.lists(st.integers(1, 12), min_size=1, max_size=5).filter(lambda sizes: sum(sizes) >= 5),
    seed=st.integers(0, 99),
    random_share=st.sampled_from([0.0, 0.3]),
    no_repeat=st.sampled_from([0, 5, 1000]),
    history=st.sampled_from([0.0, 5.0]),
)
def test_slates_hold_as_many_different_items_on_offer_as_they_can(strategy, sizes, seed, **changes):
    turnover = {"new_items": 0.4, "expiring_items": 0.6, "requests": 120}
    record = run(strategy, world(sizes, 5, seed), seed=seed, **turnover, **changes).record
    for time, slate in zip(record.traffic.time, record.slates.item, strict=True):
        listed, shown = record.items.present(sum(sizes), time), slate[slate != EMPTY]
        assert len(set(shown)) == len(shown) == min(4, listed.sum())
        assert listed[shown].all()


@pytest.mark.parametrize("strategy", [System(), QualityOnly(), TwoLevel(), Price(), LP()])
def test_a_user_is_not_shown_their_recent_items(strategy):
    record = run(strategy, no_repeat=20, retrain_hours=NEVER).record
    for user in range(40):
        seen = record.slates.item[record.traffic.user == user].ravel()
        assert not any((seen[gap:] == seen[:-gap]).any() for gap in range(1, 21))


def test_each_refit_sees_exactly_the_feedback_delivered():
    seen = []

    class Spy(Logits):
        def fit(self, log):
            seen.append(np.sort(log.time[log.time >= 0]))

    traffic = run(Price(), recommender=Spy(np.zeros((40, 60))), feedback_hours=20).record.traffic
    assert len(seen) == 5
    for day, times in enumerate(seen):
        assert np.array_equal(times, traffic.time[traffic.time + traffic.delay < day * DAY].repeat(4))


@pytest.mark.parametrize("strategy", EVERY, ids=lambda strategy: strategy.name)
def test_slates_depend_on_the_truth_only_through_delivered_feedback(strategy):
    same = {
        "feedback_hours": 3000,
        "retrain_hours": 12,
        "requests": 300,
        "days": 3,
        "history": 0,
        "utility": "predicted",
    }
    one, other = world(n_users=8), world(n_users=8)
    other.factors = world(n_users=8, seed=1).factors
    first, second = (run(strategy, each, **same).record for each in (one, other))
    early = first.traffic.time < (first.traffic.time + first.traffic.delay).min()
    assert np.array_equal(first.slates.item[early], second.slates.item[early])
    assert not np.array_equal(first.slates.click[early], second.slates.click[early])


@pytest.mark.parametrize("churn", [0.0, 3.0])
def test_the_agent_intervenes_after_k_exposures(churn):
    system, agent = (run(strategy, warmup_count=1002, churn=churn) for strategy in (System(), Random()))
    last = np.flatnonzero(system.record.slates.served)[250]  # the 251st slate passes 1,002 exposures
    day = agent.run().tables["summary"].at[0, "intervened_day"]
    assert day * DAY == pytest.approx(system.record.traffic.time[last])
    same = (agent.record.slates.item == system.record.slates.item).all(axis=1)
    assert same[: last + 1].all()
    assert not same[last + 1 : last + 20].all()


def test_policies_meet_the_same_draws():
    (one, user), (other, _) = (
        (r.slates, r.traffic.user) for r in (run(s, random_share=0.2).record for s in (System(), Price()))
    )
    assert np.array_equal(one.random, other.random)
    assert np.array_equal(one.item[one.random], other.item[one.random])
    keener = np.subtract(*(chances(world())[user[:, None], each.item] for each in (one, other)))
    assert np.all(np.sign(keener) * (one.click - other.click) >= 0)
    assert np.array_equal(one.click[keener == 0], other.click[keener == 0])


def test_draws_are_uniform_and_unrelated():
    with np.errstate(over="ignore"):
        draws = np.array([[draw(7, request, stream) for stream in (0, 1, 2, 10)] for request in range(3000)])
    assert within_noise(np.histogram(draws, 10, (0, 1))[0] / draws.size, 0.1, draws.size)
    assert np.abs(np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T) - np.eye(8)).max() < 0.07


def test_poorly_served_users_come_less_and_skip_whole_sessions():
    good, poor = (run(System(), churn=2, random_share=share).record for share in (0, 1))
    assert poor.slates.served.mean() + 0.1 < good.slates.served.mean() < 1
    assert not poor.slates.click[~poor.slates.served].any()
    for user in range(40):
        own = poor.traffic.user == user
        assert poor.traffic.opens[own][1:][np.diff(poor.slates.served[own])].all()


def test_traffic_follows_activity_in_sessions_and_the_rates_given():
    platform = run(System(), requests=30_000, feedback_hours=2, traffic=[1, 0, 3, 4, 2])
    traffic, history = platform.record.traffic, platform.log.take(platform.log.time < 0)
    assert 0 <= traffic.time[0] <= traffic.time[-1] < 5 * DAY
    assert within_noise(traffic.opens.mean(), 1 / 3, 30_000)
    sessions = traffic.user[traffic.opens]
    assert within_noise(np.bincount(sessions) / len(sessions), platform.world.activity, len(sessions))
    assert np.histogram(traffic.time, 5, (0, 5 * DAY))[0] / 30_000 == pytest.approx(
        [0.1, 0, 0.3, 0.4, 0.2], abs=0.02
    )
    assert traffic.delay.mean() == pytest.approx(2 * HOUR, rel=0.03)
    assert platform.record.items.present(60, 0)[history.item].all()


def test_scoring_in_smaller_batches_changes_nothing(monkeypatch):
    whole = run(Linear()).record.slates
    monkeypatch.setattr("simfair.live.server.BATCH", (0, 7 * 60))
    assert np.array_equal(run(Linear()).record.slates.item, whole.item)
