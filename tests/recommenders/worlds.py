"""Small data sets with a pattern to find, and settings without the command line's delay."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from omegaconf import OmegaConf
from pydantic import TypeAdapter

from simfair.data.log import Catalogue, Dataset, Log
from simfair.data.split import split
from simfair.settings.recommender import RecommenderSettings

CONF = Path(__file__).parents[2] / "conf" / "recommender"
LAST_SHARE = SimpleNamespace(split="last_share", test_share=0.2)
LEAVE_ONE_OUT = SimpleNamespace(split="leave_one_out", test_share=0.2)
SETTINGS = TypeAdapter(RecommenderSettings)


def settings(name, **changes):
    return SETTINGS.validate_python(OmegaConf.to_container(OmegaConf.load(CONF / f"{name}.yaml")) | changes)


def log_of(user, item, click=None, time=None):
    time = np.arange(len(user)) if time is None else time
    click = np.ones(len(user)) if click is None else click
    return Log(np.int32(user), np.int32(item), np.asarray(time, np.float64), np.int8(click))


def dataset_of(log, n_items, n_groups=1):
    """Users are "u0", "u1", …, items "000", "001", …, and groups are blocks of neighbouring items."""
    group = np.arange(n_items, dtype=np.int32) * n_groups // n_items
    catalogue = Catalogue(pd.Index([f"{i:03}" for i in range(n_items)]), group, pd.RangeIndex(n_groups))
    return Dataset("toy", log, catalogue, pd.Index([f"u{u}" for u in range(log.user.max() + 1)]))


def clubs(n_users=96, n_clubs=8, size=14, seed=0):
    """User u clicks most items of club u mod `n_clubs`, and passes over others. User 0 is too idle to keep."""
    rng, rows = np.random.default_rng(seed), [(0, 0, 1)]
    for user in range(1, n_users):
        own = user % n_clubs * size
        rows += [(user, own + item, 1) for item in rng.permutation(size)[: rng.integers(7, 12)]]
        rows += [(user, (own + size + item) % (n_clubs * size), 0) for item in rng.permutation(size)[:3]]
    user, item, click = rng.permutation(rows).T
    time = 1.7e9 + np.cumsum(np.floor(rng.lognormal(1, 3, len(user))))
    dataset = dataset_of(log_of(user, item, click, time), n_clubs * size, n_clubs)
    return dataset, split(dataset, LEAVE_ONE_OUT)
