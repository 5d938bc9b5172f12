import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simfair
from simfair.strategies import Guarantee, Optimum
from simfair.strategies.wang import System
from tests.serving.streams import exposure, made_up, ratios, worth

CANDIDATES, ITEMS = made_up(6000)
GROUP, WHEN = CANDIDATES["item"] % 8, CANDIDATES["request"] / 6000
BEST = simfair.rerank(CANDIDATES, ITEMS, System())


def scaled(by):
    return CANDIDATES.assign(score=CANDIDATES["score"] * by)


def cost(slates):
    return 1 - worth(slates).sum() / worth(BEST).sum()


@pytest.mark.parametrize("floor", [0.6, 0.8, 0.97])
def test_it_meets_the_floor_at_close_to_the_least_cost(floor):
    slates, best = (simfair.rerank(CANDIDATES, ITEMS, kind(floor)) for kind in (Guarantee, Optimum))
    assert ratios(BEST, ITEMS).min() < 0.3
    assert floor <= ratios(slates, ITEMS).min() < 1.002 * floor
    assert cost(best) <= cost(slates) <= 1.05 * cost(best)


def test_a_floor_that_is_met_anyway_costs_next_to_nothing():
    assert cost(simfair.rerank(CANDIDATES, ITEMS, Guarantee(0.05))) < 1e-4


HARD = {
    "drift": scaled(np.exp(-1.5 * WHEN * (GROUP % 2))),
    "jump": scaled(np.where((WHEN > 0.9) & (GROUP < 3), 0.2, 1)),
    "bursts": scaled(np.where(CANDIDATES["request"] // 150 % 8 == GROUP, 3, 1)),
    "new scale": scaled(np.where(WHEN > 0.5, 1000, 1)),
    "ties": CANDIDATES.assign(score=CANDIDATES["score"].round()),
    "all equal": CANDIDATES.assign(score=1.0 - (GROUP == 7)),
    "logits": CANDIDATES.assign(score=np.log(CANDIDATES["score"]) - 20),
    "late": CANDIDATES[(GROUP < 6) | (WHEN > 0.5)],
    "on and off": CANDIDATES[(GROUP < 6) | (CANDIDATES["request"] // 300 % 2 == 0)],
    "rare": CANDIDATES[(GROUP < 7) | (CANDIDATES.index % 9 == 0)],
}


@pytest.mark.parametrize("name", HARD)
def test_the_floor_holds_on_hard_streams(name):
    assert ratios(simfair.rerank(HARD[name], ITEMS, Guarantee()), ITEMS).min() >= 0.995 * 0.8


@pytest.mark.parametrize("by", [2.0**-30, 2.0**30])
def test_the_scale_of_the_scores_does_not_matter(by):
    assert simfair.rerank(scaled(by), ITEMS).index.equals(simfair.rerank(CANDIDATES, ITEMS).index)


def test_many_small_groups():
    candidates, items = made_up(3000, groups=500)
    assert ratios(simfair.rerank(candidates, items), items).min() >= 0.99 * 0.8


@pytest.mark.parametrize("horizon", [100, 1500])
def test_each_horizon_meets_the_floor_and_later_ones_cost_no_more(horizon):
    slates = simfair.rerank(CANDIDATES, ITEMS, horizon=horizon)
    assert min(ratios(part, ITEMS).min() for _, part in slates.groupby(slates["request"] // horizon)) >= 0.795
    losses = (worth(BEST) - worth(slates)).to_numpy().reshape(4, -1).sum(axis=1)
    assert losses[1:].max() < 1.1 * losses[0]


def test_a_ceiling():
    slates, best = (simfair.rerank(CANDIDATES, ITEMS, kind(0.5, 1.3)) for kind in (Guarantee, Optimum))
    assert ratios(slates, ITEMS).between(0.5, 1.3).all()
    assert cost(slates) < 1.05 * cost(best)


def test_minimums_replace_the_floor():
    got = exposure(simfair.rerank(CANDIDATES, ITEMS, Guarantee(minimum={"7": 4000, 6: 0})), ITEMS)
    assert 4000 <= got[7] < 4002
    assert got[6] < exposure(BEST, ITEMS)[6]
    with pytest.raises(simfair.SimfairError, match="names 9, which is no group"):
        simfair.rerank(CANDIDATES, ITEMS, Guarantee(minimum={9: 1}))


def test_no_request_loses_more_than_max_loss():
    slates = simfair.rerank(CANDIDATES, ITEMS, Guarantee(max_loss=0.1))
    assert (
        (worth(slates) / worth(BEST)).min()
        >= 0.9
        > (worth(simfair.rerank(CANDIDATES, ITEMS)) / worth(BEST)).min()
    )
    assert ratios(slates, ITEMS).min() >= 0.795
    with pytest.warns(UserWarning, match="max_loss kept its candidates out"):
        slates = simfair.rerank(CANDIDATES, ITEMS, Guarantee(max_loss=0.01))
    assert (worth(slates) / worth(BEST)).min() >= 0.99
    assert ratios(slates, ITEMS).min() > 1.5 * ratios(BEST, ITEMS).min()


def test_groups_that_cannot_be_served_are_named_and_wreck_nothing():
    candidates = CANDIDATES[(GROUP < 6) | ((GROUP == 6) & (CANDIDATES.index % 100 == 0))]
    with pytest.warns(UserWarning, match="2 groups fell short"):
        slates, best = (simfair.rerank(candidates, ITEMS, kind()) for kind in (Guarantee, Optimum))
    causes = {row["group"]: row["cause"] for row in slates.attrs["shortfalls"]}
    assert causes == {7: "it had no candidates", 6: "it had too few candidates"}
    assert ratios(slates, ITEMS)[:6].min() >= 0.8
    assert exposure(slates, ITEMS)[6] > 0.97 * exposure(best, ITEMS)[6]
    assert cost(slates) < 1.1 * cost(best)


def test_promises_beyond_all_the_attention_are_cut_alike():
    with pytest.warns(UserWarning, match="other groups needed the same slots"):
        slates = simfair.rerank(CANDIDATES, ITEMS, Guarantee(minimum={0: 20_000, 7: 20_000}))
    assert exposure(slates, ITEMS)[0] == pytest.approx(exposure(slates, ITEMS)[7], rel=0.05)


def test_the_floor_holds_for_groups_that_leave_a_platform():
    rng = np.random.default_rng(0)
    group = np.arange(240) % 8
    world = simfair.World(rng.beta(2, 2 + group, (100, 240)), group)
    small = {"recommender": "oracle", "utility": "fair", "requests": 6000, "no_repeat": 0, "warmup_count": 0}
    platform = simfair.Platform(world, Guarantee(), **small)

    def leaving():
        for gone in 0, 7, 6:
            yield platform.env.timeout(80)
            platform.remove_items(np.flatnonzero(group == gone))

    platform.env.process(leaving())
    assert platform.run().tables["summary"]["worst_ratio"].item() >= 0.99 * 0.8


@given(
    st.lists(
        st.lists(st.sampled_from([-1e9, -1.0, 0.0, 0.5, 1e-12, 3.0, -np.inf]), min_size=6, max_size=6),
        min_size=1,
    ),
    st.integers(1, 7),
    st.sampled_from([Guarantee, Optimum]),
    st.sampled_from([(0.8, None), (1.0, 1.0), (0.0, 1.5)]),
    st.sampled_from([None, 1, 3]),
)
@pytest.mark.filterwarnings("ignore:.*fell short")
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_stream_gets_full_slates_of_its_own_candidates(scores, slate, kind, limits, horizon):
    scores, items = np.array(scores), pd.DataFrame({"item": range(6), "group": [0, 0, 0, 1, 2, 3]})
    merit = pd.Series([1, 5, 0, 2])
    slates = simfair.rerank(
        scores, items, kind(*limits), merit=merit, slate=slate, horizon=horizon, position_bias=[1, 1, 0.2]
    )
    assert not slates.duplicated(["request", "item"]).any()
    assert (scores[slates["request"], slates["item"]] == slates["score"]).all()
    filled = np.bincount(slates["request"], minlength=len(scores))
    assert (filled == np.isfinite(scores).sum(axis=1).clip(max=slate)).all()


@pytest.mark.parametrize(
    "settings", [{"floor": 80}, {"ceiling": 0.5}, {"minimum": {"a": -1}}, {"minimum": 5}, {"max_loss": -1}]
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(simfair.SimfairError, match=next(iter(settings))):
        Guarantee(**settings)


def test_an_early_change_of_scale_does_not_set_off_a_bidding_war():
    given = scaled(np.where(CANDIDATES["request"] < 4, 1e-3, 1))
    slates = simfair.rerank(given, ITEMS)
    assert cost(slates.assign(score=CANDIDATES["score"])) < 1.02 * cost(simfair.rerank(CANDIDATES, ITEMS))


def test_many_debts_of_about_one_slot_are_all_paid():
    rng, items = np.random.default_rng(0), pd.DataFrame({"item": range(1000), "group": range(1000)})
    scores = rng.normal(0, 1, 1000) + rng.normal(0, 0.5, (440, 1000))
    slates = simfair.rerank(scores, items, Guarantee(minimum=dict.fromkeys(range(1000), 0.43)))
    assert exposure(slates, items).min() >= 0.43


def test_prices_do_not_chase_bursts_but_follow_a_lasting_change():
    rng, group, when = np.random.default_rng(0), GROUP.to_numpy(), WHEN.to_numpy()
    bursts = rng.normal(0, 0.4, (120, 8))[CANDIDATES["request"] // 50, group]
    lasting = rng.normal(0, 0.4, 8)[group] * (when > 0.3)
    for change, most in (bursts, 1.2), (lasting, 1.3):
        given = scaled(np.exp(change))
        plain, own, best = (
            worth(simfair.rerank(given, ITEMS, kind())).sum() for kind in (System, Guarantee, Optimum)
        )
        assert plain - own < most * (plain - best)


def test_many_small_groups_keep_what_they_learnt_in_the_last_horizon():
    candidates, items = made_up(6000, groups=1000)
    slates, plain = (simfair.rerank(candidates, items, kind(), horizon=2000) for kind in (Guarantee, System))
    losses = (worth(plain) - worth(slates)).to_numpy().reshape(3, -1).sum(axis=1)
    assert losses[1:].max() < 0.9 * losses[0]


def test_a_minimum_costs_the_same_whatever_the_merit():
    strategy, merits = Guarantee(minimum={7: 3000}), (pd.Series([1.0] * 7 + [own]) for own in (1, 1e-9, 0))
    costs = [cost(simfair.rerank(CANDIDATES, ITEMS, strategy, merit=merit)) for merit in merits]
    assert max(costs) < 1.01 * min(costs)
