"""Coat (Schnabel et al., 2016): two matrices of ratings, users by items, with 0 for unrated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from simfair.arrays import Floats
from simfair.data.assemble import assemble
from simfair.data.log import Dataset
from simfair.data.notes import Notes
from simfair.data.public.download import Archive, folder_of
from simfair.data.reading.files import needed, short
from simfair.errors import SimfairError
from simfair.settings.data import CoatSettings, Layout

ARCHIVE = Archive(
    "Coat",
    "https://www.cs.cornell.edu/~schnabts/mnar/coat.zip",
    "sha256:6073d0b515ed1f6e830e4fead66dc76ad7991a7553eaa58e228b234a9d19daed",
)


def read(settings: CoatSettings) -> Dataset:
    """Self-selected ratings are the log, and ratings of coats shown at random the random log."""
    folder = folder_of(ARCHIVE, settings.path)
    chosen, random, features = (
        _matrix(needed(folder, f"{name}.ascii", "Coat")[0]) for name in ("train", "test", "item_features")
    )
    names = needed(folder, "item_features_map.txt", "Coat")[0].read_text("latin-1").split()
    if chosen.shape != random.shape or features.shape != (chosen.shape[1], len(names)):
        raise SimfairError(f"The matrices in {short(folder)} differ in size. Download Coat again.")
    prefix = f"{settings.group_by}:"
    groups = [
        "|".join(names[i].removeprefix(prefix) for i in np.flatnonzero(row) if names[i].startswith(prefix))
        for row in features
    ]
    items = pd.DataFrame({"item": range(len(groups)), "group": groups})
    layout = Layout.of(settings, group_separator="|")
    dataset = assemble("Coat", _rated(chosen), items, layout, Notes(), random=_rated(random))
    return replace(dataset, catalogue=replace(dataset.catalogue, features=features))


def _matrix(path: Path) -> Floats:
    try:
        return np.loadtxt(path, ndmin=2)
    except ValueError as error:
        raise SimfairError(f"{short(path)} is not a matrix of numbers: {error}") from None


def _rated(matrix: Floats) -> pd.DataFrame:
    user, item = np.nonzero(matrix)
    return pd.DataFrame({"user": user, "item": item, "rating": matrix[user, item]})
