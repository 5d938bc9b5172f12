import os
import random
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from simfair.errors import SimfairError
from simfair.recommenders import recommend, training
from simfair.recommenders.histories import Histories
from simfair.recommenders.lists import Task, rank
from simfair.recommenders.network import Network
from tests.recommenders.worlds import clubs, settings

DATASET, PARTS = clubs()
QUICK = {"epochs": 6, "batch_size": 128, "learning_rate": 0.02, "embedding_size": 16}
OWN = {"buir": QUICK | {"epochs": 25, "momentum": 0.99}, "tisasrec": QUICK, "kda": QUICK}


def validation(dataset, parts):
    users = np.unique(parts.valid.user)
    clicks, valid = (
        Histories.of(dataset.n_users, log).renumbered(users) for log in (parts.train, parts.valid)
    )
    return Task(clicks, valid, np.full(len(users), 12), dataset.catalogue.n_items)


def network_for(task, group=DATASET.catalogue.group, seed=0, name="kda", **changes):
    return Network(settings(name, **QUICK | changes), task.seen, group, np.random.default_rng(seed))


@pytest.mark.parametrize("name", OWN)
def test_a_model_finds_the_clubs_and_repeats_no_click(name):
    lists = recommend(DATASET, PARTS, settings(name, **OWN[name]), 0)
    assert lists.accuracy["hr@10"] > 0.5  # chance is 0.1
    assert np.diff(lists.offsets).tolist() == np.bincount(PARTS.requests.user).tolist()
    shown = set(zip(np.arange(DATASET.n_users).repeat(np.diff(lists.offsets)), lists.items, strict=True))
    assert len(shown) == len(lists.items)
    assert not any(shown & set(zip(log.user, log.item, strict=True)) for log in (PARTS.train, PARTS.valid))


@pytest.mark.parametrize("name", OWN)
def test_lists_depend_on_the_seed_and_not_on_the_held_out_items(name):
    chosen = settings(name, **QUICK | {"epochs": 2} | ({} if name == "buir" else {"dropout": 0.2}))
    other = replace(PARTS, test=replace(PARTS.test, item=PARTS.test.item[::-1].copy()))
    first = recommend(DATASET, PARTS, chosen, 0)
    assert first.items.tolist() == recommend(DATASET, other, chosen, 0).items.tolist()
    assert first.items.tolist() != recommend(DATASET, PARTS, chosen, 1).items.tolist()


@pytest.mark.parametrize("name", ["tisasrec", "kda"])
def test_held_out_times_do_not_reach_the_model(name, monkeypatch):
    weights = []
    monkeypatch.setattr(training, "stop_early", lambda network, *_: weights.append(network.snapshot()[0]))
    later = {
        part: replace(log, time=log.time + 0.25)
        for part, log in (("valid", PARTS.valid), ("test", PARTS.test))
    }
    for parts in (PARTS, replace(PARTS, **later)):
        task = Task.of(parts, DATASET.n_users, DATASET.catalogue.n_items)
        training.train(parts, task, DATASET.catalogue.group, settings(name), 0)
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_training_stops_after_its_patience_and_goes_back_to_the_best_epoch(monkeypatch):
    task, script, seen = validation(DATASET, PARTS), iter([0.1, 0.3, 0.2, 0.3, 0.9]), []
    network = network_for(task, name="buir", patience=2)
    monkeypatch.setattr(training, "validate", lambda *_: seen.append(network.snapshot()[0]) or next(script))
    assert "to epoch 4, and kept epoch 2" in training.stop_early(network, task, task.users)
    torch.testing.assert_close(network.model.state_dict(), seen[1], rtol=0, atol=0)


def test_pruning_changes_neither_validation_nor_lists():
    dataset, parts = clubs(n_clubs=4)
    task = replace(validation(dataset, parts), n_items=900)
    network, results = network_for(task, np.arange(900) // 14), []
    for _ in range(4):
        network.epoch()
    found = next(training.candidates(network, task, task.users))
    assert (found.stop - found.start).min() < 900
    for network.bounded in (True, False):
        lists = rank(task, training.candidates(network, task, task.users)).items.tolist()
        results.append((training.validate(network, task, task.users), lists))
    assert results[0] == results[1]
    assert results[0][0] > 0


def test_training_leaves_the_process_as_it_was(monkeypatch, tmp_path):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return (
            generators,
            torch.get_num_threads(),
            os.environ.get("CUDA_VISIBLE_DEVICES"),
            sys.float_info.min / 2,
        )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["simfair", "--embedding_size=4"])
    before = state()
    network = network_for(validation(DATASET, PARTS), threads=3)
    network.epoch()
    assert state() == before
    assert network.model.width == 16
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"), [({"learning_rate": 1e30}, "diverged"), ({"device": "cuda:99"}, "device=auto")]
)
def test_training_that_cannot_work_says_why(changes, message):
    with pytest.raises(SimfairError, match=message):
        recommend(DATASET, PARTS, settings("kda", **QUICK | changes), 0)


def test_a_time_aware_model_refuses_a_log_without_times():
    with pytest.raises(SimfairError, match="recommender=kda needs a time"):
        recommend(replace(DATASET, timed=False), PARTS, settings("kda"), 0)


def test_by_default_kda_outlasts_an_early_plateau(monkeypatch):
    task, script = validation(DATASET, PARTS), iter([0.05, 0.06] + [0.05] * 25 + [0.09] * 40)
    network = network_for(task, epochs=200)
    monkeypatch.setattr(network, "epoch", lambda: None)
    monkeypatch.setattr(training, "validate", lambda *_: next(script))
    assert "to epoch 58, and kept epoch 28" in training.stop_early(network, task, task.users)
