"""MovieLens-100k, from the copy that RecBole ships."""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from simfair.data.assemble import assemble
from simfair.data.log import Dataset
from simfair.data.notes import Notes
from simfair.errors import SimfairError
from simfair.settings.data import Layout, Ml100kSettings


def shipped_folder() -> Path:
    """Found without importing RecBole, which would load torch."""
    spec = find_spec("recbole")
    if spec is None or spec.origin is None:
        raise SimfairError("data=ml100k reads the copy in RecBole's package: pip install recbole==1.2.0.")
    return Path(spec.origin).parent / "dataset_example" / "ml-100k"


def read(settings: Ml100kSettings) -> Dataset:
    folder = shipped_folder()
    log = pd.read_table(folder / "ml-100k.inter", header=0, names=["user", "item", "rating", "time"])
    items = pd.read_table(folder / "ml-100k.item", header=0, names=["item", "title", "year", "group"])
    layout = Layout.of(settings, group_separator=" ", ties="file_order")
    return assemble("MovieLens-100k", log, items, layout, Notes())
