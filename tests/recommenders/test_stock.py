import pkgutil
from importlib.resources import files

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from simfair.errors import SimfairError
from simfair.recommenders import recommend
from simfair.recommenders.histories import Histories
from simfair.recommenders.network import Network
from simfair.recommenders.stock import stock_model
from simfair.settings.recommender import GENERAL, REFUSED, SEQUENTIAL
from tests.recommenders.worlds import clubs, log_of, settings

DATASET, PARTS = clubs()
SMALL = {
    "GRU4Rec": {"embedding_size": 16, "hidden_size": 16},
    "SASRec": {
        "hidden_size": 16,
        "inner_size": 16,
        "n_layers": 1,
        "loss_type": "BPR",
        "hidden_dropout_prob": 0,
    },
}


def built(model, n_items=12, **changes):
    clicks = Histories.of(12, log_of(np.arange(48) // 4, np.arange(48) * 5 % 12))
    chosen = settings("recbole", model=model, history=5, batch_size=32, **changes)
    return Network(chosen, clicks, np.zeros(n_items, int), np.random.default_rng(0)), clicks


@pytest.mark.parametrize("model", ["BPR", "LightGCN", "EASE", "GRU4Rec", "SASRec", "NeuMF", "MultiDAE"])
def test_a_stock_model_finds_the_clubs(model):
    changes = {
        "epochs": 8,
        "batch_size": 128,
        "learning_rate": 0.02,
        "history": 4,
        "params": SMALL.get(model, {}),
    }
    assert recommend(DATASET, PARTS, settings("recbole", model=model, **changes), 0).accuracy["hr@10"] > 0.5


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")  # RecBole's older calls
@pytest.mark.parametrize("model", GENERAL + SEQUENTIAL)
def test_every_listed_model_trains_and_scores(model):
    network, clicks = built(model, params={"rank": 4} if model == "NCEPLRec" else {})
    network.epoch()
    assert network.scores(clicks, np.full(12, 99.0), np.array([3, 0])).shape == (2, 12)
    assert not torch.is_anomaly_enabled()


def test_every_model_of_recbole_is_listed_or_refused():
    folders = [
        str(files("recbole") / "model" / f"{family}_recommender") for family in ("general", "sequential")
    ]
    shipped = {module.name for module in pkgutil.iter_modules(folders)}
    assert {name.lower() for names in (GENERAL, SEQUENTIAL, *REFUSED.values()) for name in names} == shipped


def test_lightgcn_gets_the_normalised_graph():
    network, clicks = built("LightGCN")
    graph = np.zeros((26, 26))
    graph[clicks.user + 1, clicks.item + 14] = graph[clicks.item + 14, clicks.user + 1] = 1
    scale = np.maximum(graph.sum(axis=0), 1) ** -0.5
    np.testing.assert_allclose(
        network.model.norm_adj_matrix.to_dense(), scale[:, None] * graph * scale, rtol=1e-6
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("LightGNC", "Did you mean 'LightGCN'"),
        ("DIN", "features"),
        ("KDA", "recommender=kda"),
        ("FM", "not one of"),
    ],
)
def test_a_model_that_cannot_run_is_refused_with_the_settings(model, message):
    with pytest.raises(ValidationError, match=message):
        settings("recbole", model=model)


@pytest.mark.parametrize(
    ("model", "params", "message"),
    [
        ("bpr", {"embeding_size": 8}, "Did you mean 'embedding_size'"),
        ("BPR", {"embedding_size": "big"}, "wrong type"),
        ("BPR", {"embedding_size": -1}, "BPR cannot run with these settings"),
        ("NeuMF", {"mf_pretrain_path": "weights"}, "not a setting"),
    ],
)
def test_bad_parameters_are_refused(model, params, message):
    with pytest.raises(SimfairError, match=message):
        built(model, params=params)


def test_text_reaches_a_model_unevaluated():
    assert built("CDAE", params={"loss_type": "1-2"})[0].model.loss_type == "1-2"


def test_a_dense_model_refuses_a_large_catalogue():
    with pytest.raises(SimfairError, match="at most 25,000 items"):
        stock_model("EASE", 10**6)
