import numpy as np
import pandas as pd
import pytest

from simfair.data.log import Catalogue, Log
from simfair.utility import imitation
from simfair.utility.imitation import imitate

ROWS, USERS, ITEMS = 30_000, 300, 60
GROUP = np.arange(ITEMS, dtype=np.int32) % 3


def catalogue(**lives):
    return Catalogue(pd.RangeIndex(ITEMS), GROUP, pd.Index(list("abc")), **lives)


def shown(weights, attention=None):
    """A log of draws in proportion to `weights(user, time)`, which is rows × items."""
    rng = np.random.default_rng(0)
    user, time = rng.integers(USERS, size=ROWS, dtype=np.int32), np.arange(ROWS, dtype=float)
    item = (weights(user, time) / rng.exponential(size=(ROWS, ITEMS))).argmax(axis=1).astype(np.int32)
    return Log(user, item, time, np.zeros(ROWS, np.int8), attention=attention and attention(item))


@pytest.mark.parametrize("sampled", [False, True])
def test_it_finds_who_is_shown_what(sampled, monkeypatch):
    if sampled:
        for name, value in {"LEAST_PAIRS": 0, "PAIRS_PER_ROW": 0, "LEAST_SAMPLE": 40}.items():
            monkeypatch.setattr(imitation, name, value)
    weights = np.where(np.arange(USERS)[:, None] % 3 == GROUP, 2.5, 0.25)  # their mean is 1
    model = imitate(shown(lambda user, _: weights[user]), catalogue(), USERS)
    affinity = model.affinity(slice(None))
    assert np.abs(affinity - np.log(weights)).mean() < 0.25
    assert np.exp(affinity).mean(axis=1) == pytest.approx(1, abs=0.1 if sampled else 1e-3)
    assert model.of_pairs(np.array([4, 7]), np.array([1, 2])) == pytest.approx(
        affinity[[4, 7], [1, 2]], abs=1e-5
    )


def test_a_system_that_draws_at_random_from_what_is_on_offer_has_no_affinities():
    upload = np.where(GROUP == 0, 0.8 * ROWS, 0.0)
    model = imitate(shown(lambda _, time: time[:, None] >= upload), catalogue(upload=upload), USERS + 1)
    assert np.abs(model.affinity(slice(None))).mean() < 0.1


def test_a_row_counts_with_its_attention():
    log = shown(lambda *_: 1.0, lambda item: np.where(GROUP[item] == 0, 1.0, 0.25).astype(np.float32))
    shares = (
        catalogue().totals(np.exp(imitate(log, catalogue(), USERS).affinity(slice(None))).mean(axis=0))
        / ITEMS
    )
    assert shares == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.02)
