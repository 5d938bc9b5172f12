"""Users who tire, drift and quit."""

import numpy as np
import pytest
from scipy.special import expit, logit

from simfair import Platform, World
from simfair.dynamics import Boredom, Drift, let_quit
from simfair.dynamics.drift import tastes
from simfair.live.users import Slate
from tests.live import worlds

COMPASS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


def show(model, world, user, items, clicked=()):
    items = np.array(items, np.int32)
    chances, luck = world.chances([user])[0, items].astype(float), 1.0 - np.isin(items, clicked)
    return model(Slate(user, items, world.catalogue.group[items], chances, np.ones(len(items)), luck, 0.0))


def test_boredom_grows_with_a_groups_share_of_the_last_thirty_items_and_fades():
    world, model = World(np.full((2, 30), 0.5), ["a"] * 15 + ["b"] * 15), Boredom(0.8)
    model.start(world)
    assert show(model, world, 0, range(15)) == pytest.approx([0.5] * 15)
    assert show(model, world, 0, [0, 15]) == pytest.approx([0.5 * (1 - 0.8 * 15 / 30), 0.5])
    assert show(model, world, 1, [0]) == pytest.approx([0.5])
    show(model, world, 0, range(15, 30))
    show(model, world, 0, range(15, 30))
    assert show(model, world, 0, [0, 15]) == pytest.approx([0.5, 0.5 * (1 - 0.8)])


def test_a_bored_user_clicks_less_and_is_less_satisfied():
    """The only item is always shown, so its chance falls from 1 by 0.02 a request, to 0.4."""
    platform = Platform(World([[1.0]], ["a"]), slate=1, requests=100, click_model=Boredom(0.6))
    clicks = platform.run().tables["summary"]["expected_clicks"][0]
    assert clicks == pytest.approx(30 - 0.02 * sum(range(30)) + 70 * 0.4)
    assert platform.satisfaction[0] == pytest.approx(0.4)


def test_taste_turns_towards_what_was_clicked():
    """Users and items point east, north, west and south. Half a turn from east to north is (0.707, 0.707)."""
    world, model = World(expit(COMPASS @ COMPASS.T), list("abcd")), Drift(0.5)
    model.start(world)
    assert logit(show(model, world, 0, range(4))) == pytest.approx([1, 0, -1, 0], abs=1e-5)
    show(model, world, 0, range(4), clicked=[1])
    assert logit(show(model, world, 0, range(4))) == pytest.approx(0.5**0.5 * np.r_[1, 1, -1, -1], abs=1e-5)
    assert logit(show(model, world, 1, range(4))) == pytest.approx([0, 1, 0, -1], abs=1e-5)


def test_tastes_are_the_same_from_factors_as_from_chances():
    fitted = worlds.world()
    logits = logit(worlds.chances(fitted))
    logits -= logits.mean(axis=0)
    logits -= logits.mean(axis=1, keepdims=True)
    for world in (fitted, World(worlds.chances(fitted), fitted.catalogue.group)):
        assert tastes(world).logits(slice(None)) == pytest.approx(logits, abs=1e-3)


def test_a_world_without_tastes_has_no_drift():
    world, model = World([[0.5, 0.2], [0.5, 0.2]], ["a", "b"]), Drift(1)
    model.start(world)
    show(model, world, 0, [0, 1], clicked=[1])
    assert show(model, world, 0, [0, 1]) == pytest.approx([0.5, 0.2])


def test_moods_of_no_strength_change_no_click():
    plain, chained = (worlds.run("system", click_model=model) for model in ("position", Drift(0, Boredom(0))))
    assert np.array_equal(plain.record.slates.click, chained.record.slates.click)


def test_users_quit_in_step_with_their_dissatisfaction_and_with_the_same_luck():
    """An item half as good as their favourite leaves a weekly risk of 0.4 × 0.5, and a useless one 0.4."""
    world, stayed = World(np.tile([0.8, 0.4, 0], (1000, 1)), list("abc")), []
    for item in range(3):
        scores = np.tile(np.eye(3)[item], (1000, 1))
        platform = Platform(world, recommender=scores, slate=1, requests=30_000, days=8, session_requests=1)
        let_quit(platform, 0.4)
        platform.env.run(until=7.01 * 24)
        stayed.append(set(platform.users))
    assert [len(users) for users in stayed] == pytest.approx([1000, 800, 600], abs=45)
    assert stayed[2] < stayed[1] < stayed[0]
    assert len(stayed[0]) == 1000
