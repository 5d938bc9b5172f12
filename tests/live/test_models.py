import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from simfair import World
from simfair.data.log import Log
from simfair.errors import SimfairError
from simfair.live.recommenders import calibrated
from simfair.metrics.accuracy import auc, calibration
from simfair.strategies import FairnessOnly, Price
from simfair.utility.factors import FactorModel, chance
from tests.live.worlds import STILL, chances, run, utility, world


def exposures(true, n, attention=(1.0,), items=60):
    rng = np.random.default_rng(0)
    user, item = (rng.integers(size, size=n, dtype=np.int32) for size in (len(true.activity), items))
    looked = np.array(attention, np.float32)[item % len(attention)]
    click = (rng.random(n) < looked * chances(true)[user, item]).astype(np.int8)
    return Log(user, item, np.zeros(n), click, attention=looked)


def fitted(log, true):
    model = FactorModel(40, true.catalogue.group, np.random.default_rng(0))
    model.fit(log, 20)
    return model


def test_the_model_recovers_preferences_through_position_bias():
    true = world()
    model = fitted(exposures(true, 150_000, attention=(1.0, 0.3)), true)
    error = chance(model.factors().logits(slice(None))) - chances(true)
    assert np.abs(error).mean() < 0.04
    assert abs(error[:, 1::2].mean()) < 0.01  # the items that were seldom looked at


def test_refits_on_new_rows_come_close_to_one_whole_fit():
    true = world()
    log, model = exposures(true, 60_000), FactorModel(40, true.catalogue.group, np.random.default_rng(0))
    for stop in range(2000, 60_001, 2000):
        model.fit(log.take(slice(stop)), 2)
    stepwise, whole = (
        np.abs(chance(m.factors().logits(slice(None))) - chances(true)).mean()
        for m in (model, fitted(log, true))
    )
    assert stepwise < 1.15 * whole


@pytest.mark.parametrize("seed", range(4))
def test_the_model_does_not_diverge_on_lopsided_logs(seed):
    """A few items take nearly all rows, and some users click everything or nothing."""
    rng = np.random.default_rng(seed)
    user, item = (np.minimum(rng.zipf(1.3, 30_000) - 1, n - 1).astype(np.int32) for n in (40, 60))
    rate = rng.choice([0, 0.02, 1], 40)[user] * rng.choice([0, 1, 1], 60)[item]
    log = Log(user, item, np.zeros(len(user)), (rng.random(len(user)) < rate).astype(np.int8))
    model = FactorModel(40, world().catalogue.group, rng)
    for stop in range(100, 30_001, 1300):
        model.fit(log.take(slice(stop)), 2)
    assert np.abs(chance(model.factors().of_pairs(user, item)) - rate).mean() < 0.03


def test_a_new_item_starts_from_its_group_with_room_to_prove_itself():
    true = world()
    model = fitted(exposures(true, 30_000, items=59), true)
    plain, hopeful = (model.factors(optimism).items[:, 0] for optimism in (0, 1))
    assert plain[59] == pytest.approx(plain[30:59].mean(), abs=0.1)
    assert hopeful[59] - plain[59] > 3 * (hopeful - plain)[:59].max()


def test_calibration_keeps_each_users_order_and_takes_the_models_level():
    scores = np.array([[1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [5.0, 5.0, 5.0]])
    logits = calibrated(scores, np.array([[-2.0, 0.0, 2.0], [1.0, 0.0, -1.0], [0.0, 1.0, 2.0]]))
    assert logits[0] == pytest.approx([-2, 0, 2])
    assert (np.diff(logits[1]) > 0).all()
    assert logits[2] == pytest.approx([1, 1, 1])


def frames(log, true):
    items = pd.DataFrame({"item": np.arange(60), "group": true.catalogue.group})[::-1]
    return pd.DataFrame({"user": log.user, "item": log.item, "click": log.click}), items


def test_a_fitted_world_is_like_the_one_that_made_its_log():
    true = world(n_users=200)
    found = World.fit(*frames(exposures(true, 300_000), true), users=25)
    expected, held_out = chances(true)[np.ix_(found.user_ids, found.catalogue.item_ids)], found.held_out
    assert expected.shape == (25, 60)
    assert np.abs(found.chances(np.arange(25)) - expected).mean() < 0.04
    assert np.array_equal(found.catalogue.group, true.catalogue.group[found.catalogue.item_ids])
    assert len(held_out) == pytest.approx(30_000, rel=0.1)
    assert auc(held_out) == pytest.approx(roc_auc_score(held_out["click"], held_out["predicted"]))
    tenths = calibration(held_out)
    assert tenths["tenth"].tolist() == [*range(1, 11)]
    np.testing.assert_allclose(tenths["predicted"], tenths["actual"], atol=0.05)


def test_duplicate_rows_do_not_flatter_the_held_out_auc():
    true = world(n_users=400)
    log, items = frames(exposures(true, 8000), true)
    once, often = (auc(World.fit(pd.concat([log] * copies), items).held_out) for copies in (1, 6))
    assert often < once + 0.02


def test_a_log_of_clicks_alone_is_refused():
    log, items = frames(exposures(world(), 100), world())
    with pytest.raises(SimfairError, match="Every row of the log is a click"):
        World.fit(log.assign(click=1), items)


@pytest.mark.parametrize("model", ["position", "cascade"])
@pytest.mark.parametrize("name", ["observed", "fair", "predicted"])
def test_every_belief_finds_true_utility_from_random_exposures(name, model):
    many = {
        "requests": 12_000,
        "random_share": 1,
        "random_study": 0,
        "history": 0,
        "click_model": model,
        **STILL,
    }
    platform = run(Price(), utility=name, **many)
    assert platform.believed.mean() == pytest.approx(utility(platform.world).mean(), rel=0.07)
    assert platform.run().tables["summary"].at[0, "utility_error"] < 0.04


def test_observed_utility_is_inflated_by_targeting_and_fair_utility_is_not():
    mixed = {"requests": 12_000, "random_share": 0.2, "random_study": 0, "history": 0, **STILL}
    runs = (run(FairnessOnly(), utility=name, **mixed) for name in ("observed", "fair"))
    observed, measured = (
        (p.believed.to_numpy() - utility(p.world))[p.record.slates.item].mean() for p in runs
    )
    assert observed > 2 * abs(measured)
