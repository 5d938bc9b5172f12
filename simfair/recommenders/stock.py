"""RecBole's own general and sequential models."""

import re
from collections.abc import Mapping
from importlib import import_module
from importlib.resources import files
from typing import Any

import numpy as np
import torch
import yaml

from simfair.errors import SimfairError, suggest
from simfair.recommenders.adapter import Yaml
from simfair.settings.recommender import GENERAL

DENSE, DENSE_ITEMS = ("ADMMSLIM", "EASE"), 25_000  # these invert an items × items matrix
RESERVED = re.compile("path|pretrain|train_method|transform")  # these load pickles, or change the batches


def stock_model(name: str, n_items: int) -> type:
    if name in DENSE and n_items > DENSE_ITEMS:
        raise SimfairError(
            f"{name} inverts an items × items matrix, so it takes at most {DENSE_ITEMS:,} items, and the data "
            f"has {n_items:,}. Use recommender.model=BPR or LightGCN."
        )
    family = "general" if name in GENERAL else "sequential"
    # The import turns anomaly detection on for good, which slows all training.
    with torch.autograd.set_detect_anomaly(False):
        model: type = getattr(import_module(f"recbole.model.{family}_recommender.{name.lower()}"), name)
    return type(name, (model,), {"get_norm_adj_mat": _adjacency}) if name in ("LightGCN", "NGCF") else model


def checked(name: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """RecBole ignores an unknown key and checks no type, so hold `params` to the model's own defaults."""
    file = files("recbole") / "properties" / "model" / f"{name}.yaml"
    defaults = yaml.load(file.read_text("utf-8"), Yaml) if file.is_file() else None
    defaults = {key: value for key, value in (defaults or {}).items() if not RESERVED.search(key)}
    for key, value in params.items():
        if key not in defaults:
            known = suggest(key, defaults) if defaults else "It has none."
            raise SimfairError(f"recommender.params.{key} is not a setting of {name}. {known}")
        kinds = {type(defaults[key]), type(value)}
        if len(kinds) > 1 and kinds != {int, float} and defaults[key] is not None:
            raise SimfairError(
                f"recommender.params.{key}={value!r} is of the wrong type. "
                f"Give a value like {name}'s default, {defaults[key]!r}."
            )
    return dict(params)


def _adjacency(self: Any) -> torch.Tensor:
    """D^-½ A D^-½ for the graph of users and items. The original calls a method that SciPy has dropped."""
    clicks, size = self.interaction_matrix.tocsr().tocoo(), self.n_users + self.n_items
    ends = np.stack([clicks.row, clicks.col + self.n_users]).astype(np.int64)
    ends = np.concatenate([ends, ends[::-1]], axis=1)
    weights = np.bincount(ends[0], minlength=size)[ends].prod(axis=0) ** -0.5
    edges = torch.from_numpy(ends), torch.from_numpy(weights).float()
    return torch.sparse_coo_tensor(*edges, (size, size), check_invariants=True).coalesce()
