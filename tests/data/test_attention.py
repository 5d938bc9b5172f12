from dataclasses import replace

import numpy as np
import pytest

from simfair.data.attention import attend
from simfair.errors import SimfairError
from tests.utility.logs import dataset_of, log_of

TRUTH = np.array([1, 0.45, 0.4, 0.2, 0.25])  # no power law, and the last place stands out


def slates(*, noise, users=300, requests=20_000):
    """Each user has tastes of their own, and gets five of 20 items in order of taste, give or take `noise`."""
    rng = np.random.default_rng(0)
    relevance, user = rng.beta(2, 4, (users, 20)), rng.integers(users, size=requests)
    item = np.argsort(-relevance[user] + rng.normal(0, noise, (requests, 20)))[:, :5]
    click = rng.random(item.shape) < relevance[user[:, None], item] * TRUTH
    log = log_of(user.repeat(5), item.ravel(), click.ravel())
    return dataset_of(replace(log, position=np.tile(np.arange(5, dtype=np.int16), requests)), np.zeros(20))


def test_a_system_that_ranks_by_taste_does_not_pass_for_attention():
    data = attend(slates(noise=0.15))
    assert data.attention.source == "pairs"
    assert data.attention.weights == pytest.approx(TRUTH, abs=0.025)
    assert data.log.attention == pytest.approx(data.attention.weights[data.log.position])
    assert "one item at several positions" in data.notes[0]


def test_without_repeated_pairs_items_tell_and_a_random_log_tells_better():
    data = slates(noise=100, users=10**5)
    data = replace(data, log=replace(data.log, user=np.arange(len(data.log), dtype=np.int32)))
    by_items, by_random = attend(data), attend(replace(data, random=data.log))
    assert (by_items.attention.source, by_random.attention.source) == ("items", "random")
    assert by_items.attention.weights == pytest.approx(TRUTH, abs=0.025)
    assert by_random.attention.error < by_items.attention.error / 5
    assert by_random.random.attention is not None


def test_items_that_never_move_get_the_default():
    log = log_of(np.arange(300) // 3, np.arange(300) % 3, np.arange(300) % 2)
    data = attend(dataset_of(replace(log, position=log.item.astype(np.int16)), [0, 0, 0]))
    assert data.attention.weights == pytest.approx([1, 0.6309, 0.5], abs=1e-4)
    assert "cannot tell" in data.notes[0]


def test_given_weights_are_scaled_and_checked():
    data = slates(noise=1, requests=10)
    assert attend(data, [10, 5, 4, 2, 1, 1]).attention.weights.tolist() == [1, 0.5, 0.4, 0.2, 0.1]
    flat = replace(data, log=replace(data.log, position=None))
    assert attend(flat) is flat
    for given, weights, message in [
        (data, [1, 0.5], "has 5 positions"),
        (data, [1, 1, 1, 1, 0], "above 0"),
        (flat, [1], "has none"),
    ]:
        with pytest.raises(SimfairError, match=message):
            attend(given, weights)
