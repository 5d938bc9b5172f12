"""A recommender learns what users like, and not what the logged system put on top."""

from dataclasses import replace

import numpy as np
import pytest

from simfair.data.split import split
from simfair.recommenders import recommend
from simfair.recommenders.histories import Histories
from simfair.recommenders.learner import learner
from tests.recommenders.worlds import LEAVE_ONE_OUT, dataset_of, log_of, settings

BURIED = 20  # items from this one on are liked twice as much, and get a fifth of the attention
QUICK = {"epochs": 3, "batch_size": 256, "learning_rate": 0.02}
MODELS = {
    "popular": settings("popular"),
    "pd": settings("pd", batch_size=256, embedding_size=4, epochs=5),
    "kda": settings("kda", embedding_size=8, history=3, **QUICK),
    "tisasrec": settings("tisasrec", embedding_size=8, history=3, **QUICK),
    "BPR": settings("recbole", model="BPR", params={"embedding_size": 4}, **QUICK),
    "EASE": settings("recbole", model="EASE", **QUICK),
    "MultiDAE": settings("recbole", model="MultiDAE", params={"mlp_hidden_size": [8]}, **QUICK),
}


def buried_log(n_users=500):
    rng = np.random.default_rng(0)
    item = rng.random((n_users, 2 * BURIED)).argsort()[:, :16].ravel()
    attention, liking = np.where(item < BURIED, [[1.0], [0.45]], [[0.2], [0.9]])
    log = log_of(np.arange(n_users).repeat(16), item, rng.random(len(item)) < attention * liking)
    return replace(log, attention=np.float32(attention))


@pytest.mark.parametrize("name", MODELS)
def test_lists_lead_with_the_better_items_that_were_shown_low(name):
    def share_buried(log):
        dataset = dataset_of(log, 2 * BURIED)
        lists = recommend(dataset, split(dataset, LEAVE_ONE_OUT), MODELS[name], 0)
        return np.mean(lists.items[lists.offsets[:-1][np.diff(lists.offsets) > 0]] >= BURIED)

    log = buried_log()
    assert share_buried(replace(log, attention=None)) < 0.5
    assert share_buried(log) > 0.6


@pytest.mark.parametrize("name", ["popular", "pd", "BPR"])
def test_a_live_refit_scores_them_higher(name):
    dataset = dataset_of(buried_log(), 2 * BURIED)
    model = learner(MODELS[name], dataset.n_users, dataset.catalogue, 0)
    model.fit(dataset.log, 5)
    scores = model.scores(np.arange(dataset.n_users), 1e6).mean(axis=0)
    assert scores[BURIED:].mean() > scores[:BURIED].mean()


def test_clicks_are_drawn_by_their_capped_weights():
    log = replace(log_of([0, 0, 1, 1], range(4)), attention=np.float32([1, 0.25, 0.2, 0]))
    clicks, rng = Histories.of(2, log), np.random.default_rng(0)
    assert np.bincount(clicks.shuffled(np.tile(range(4), 3000), rng)) == pytest.approx(
        [400, 1600, 2000, 8000], rel=0.1
    )
    assert np.bincount(clicks.pick(np.tile([0, 1], 5000), rng)) == pytest.approx([1000, 4000] * 2, rel=0.1)
