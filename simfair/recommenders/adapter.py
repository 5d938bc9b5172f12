"""RecBole's `Config`, `Dataset` and its models' batches, fed from simfair's types and kept from side effects."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import yaml
from recbole.config import Config
from recbole.data.dataset import Dataset
from recbole.data.interaction import Interaction
from recbole.utils import FeatureSource, FeatureType, InputType, ModelType

from simfair.arrays import Floats, Ints
from simfair.recommenders.histories import Histories, NegativeSampler

# RecBole's default names for fields, and ours for an item's group and a click's weight.
USER, ITEM, TIME, LABEL, CATEGORY = "user_id", "item_id", "timestamp", "label", "category"
WEIGHT = "weight"
NEGATIVE, ITEMS, TIMES, LENGTH = "neg_item_id", "item_id_list", "timestamp_list", "item_length"
BY_USER = ("CDAE", "DiffRec", "ENMF", "MacridVAE", "MultiDAE", "MultiVAE")  # these train on batches of users
Columns = dict[str, Any]
SMALLEST_BATCH, MOST_STEPS = 256, 1000


class Yaml(yaml.SafeLoader):
    """Reads RecBole's files, in which 1e-12 is a number."""


Yaml.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^[\d.]+e[-+]?\d+$"), list("0123456789"))


class PlainConfig(Config):
    """A model's defaults and the given values. Evaluates no text, and touches no global state."""

    def __init__(self, model: type, values: dict[str, Any], device: torch.device) -> None:
        fixed = {"device": device, "train_neg_sample_args": None, "CATEGORY_FIELD": CATEGORY}
        super().__init__(model, "simfair", config_dict=values | fixed)
        self["train_neg_sample_args"] = {"sample_num": 1}  # given earlier, it bars models with a softmax loss

    def _convert_config_dict(self, config_dict: dict[str, Any]) -> dict[str, Any]:
        """The original passes every string to `eval`."""
        return config_dict

    def _load_cmd_line(self) -> dict[str, Any]:
        return {}

    def _build_yaml_loader(self) -> type:
        return Yaml

    def _init_device(self) -> None:
        """The original overwrites CUDA_VISIBLE_DEVICES."""

    def compatibility_settings(self) -> None:
        """The original patches NumPy, with names that NumPy 2 lacks."""


class Clicks(Dataset):
    """Training clicks and the items' groups. Every code is simfair's plus 1, as RecBole pads with 0."""

    def __init__(self, config: Config, clicks: Histories, group: Ints) -> None:
        self._given = clicks, group
        super().__init__(config)

    def _load_data(self, token: str, dataset_path: str) -> None:
        clicks, group = self._given
        category = np.append(0, group + 1)
        self.inter_feat = interaction({USER: clicks.user + 1, ITEM: clicks.item + 1, TIME: clicks.time})
        weight = np.ones(len(clicks)) if clicks.weight is None else clicks.weight
        # An autoencoder may take a weight for a probability. A solved model's penalty is set for weights of 1.
        scale = weight.max() if self.config["model"] in BY_USER else weight.mean()
        self.inter_feat[WEIGHT] = torch.as_tensor(weight / scale, dtype=torch.float32)
        self.item_feat = interaction({ITEM: np.arange(len(category)), CATEGORY: category})
        self.user_feat = None
        for field, source, count in (
            (USER, FeatureSource.USER_ID, len(clicks.offsets)),
            (ITEM, FeatureSource.ITEM_ID, len(category)),
            (CATEGORY, FeatureSource.ITEM, category.max() + 1),
        ):
            self.set_field_property(field, FeatureType.TOKEN, source, 1)
            self.field2id_token[field] = np.arange(count)
        self.set_field_property(TIME, FeatureType.FLOAT, FeatureSource.INTERACTION, 1)
        self.field2seqlen[ITEMS] = self.config["MAX_ITEM_LIST_LENGTH"]

    def _data_processing(self) -> None:
        """The original renumbers ids, and leaves times to be rounded to float32."""

    def inter_matrix(self, form: str = "coo", value_field: str | None = None) -> Any:
        """A model that is solved from this matrix sees no batches, so it gets the weights here."""
        solved = self.config["MODEL_TYPE"] == ModelType.TRADITIONAL or self.config["model"] == "NCEPLRec"
        return super().inter_matrix(form, WEIGHT if solved else value_field)

    def history_item_matrix(self, value_field: str | None = None, max_history_len: int | None = None) -> Any:
        """And so does one whose batches are of users."""
        by_user = self.config["model"] in BY_USER
        return super().history_item_matrix(WEIGHT if by_user else value_field, max_history_len)


def interaction(columns: dict[str, Any], device: torch.device | None = None) -> Interaction:
    """Given arrays, `Interaction` itself fails on NumPy 2."""
    return Interaction({field: torch.as_tensor(column, device=device) for field, column in columns.items()})


class Batches:
    """An example is a click; for a sequential model, one that follows another; for an autoencoder, a user."""

    def __init__(self, config: Config, clicks: Histories, n_items: int, size: int | str) -> None:
        self._clicks, self._sampler = clicks, NegativeSampler(clicks, np.arange(n_items))
        self._sequential = config["MODEL_TYPE"] == ModelType.SEQUENTIAL
        self._pointwise = config["MODEL_INPUT_TYPE"] == InputType.POINTWISE and not self._sequential
        self._width = config["MAX_ITEM_LIST_LENGTH"]
        first = np.arange(len(clicks)) == clicks.offsets[clicks.user]
        wanted = first if config["model"] in BY_USER else ~first if self._sequential else np.ones_like(first)
        self._by_user, self.rows = config["model"] in BY_USER, np.flatnonzero(wanted)
        # Adam visits every embedding at every step, so a fixed size would make an epoch's cost quadratic.
        self.size = size if isinstance(size, int) else max(SMALLEST_BATCH, -(-len(self.rows) // MOST_STEPS))

    def epoch(self, rng: np.random.Generator) -> Iterator[Columns]:
        """The examples in a new order, each with a new negative. Drawing clicks by weight suits any model's loss."""
        clicks = self._clicks
        order = rng.permutation(self.rows) if self._by_user else clicks.shuffled(self.rows, rng)
        negatives = self._sampler.draw(clicks.user[order], rng) + 1
        for first in range(0, len(order), self.size):
            rows, negative = order[first : first + self.size], negatives[first : first + self.size]
            users, item = clicks.user[rows], clicks.item[rows] + 1
            if self._pointwise and not self._by_user:
                label = np.array([1, 0], np.float32).repeat(len(rows))
                yield {USER: np.tile(users + 1, 2), ITEM: np.append(item, negative), LABEL: label}
            else:
                yield self._context(clicks, users, rows, clicks.time[rows]) | {ITEM: item, NEGATIVE: negative}

    def requests(self, seen: Histories, users: Ints, now: Floats) -> Columns:
        """Each of `users` asks at their time in `now`, after all their clicks in `seen`."""
        return self._context(seen, users, seen.offsets[users + 1], now)

    def _context(self, seen: Histories, users: Ints, ends: Ints, now: Floats) -> Columns:
        if not self._sequential:
            return {USER: users + 1}
        items, times, lengths = seen.windows(users, ends, self._width)
        return {USER: users + 1, TIME: now, ITEMS: items, TIMES: times, LENGTH: lengths}
