"""The data set that some settings name."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd

from simfair.data.attention import attend
from simfair.data.headers import PERIODS
from simfair.data.log import Dataset
from simfair.errors import SimfairError
from simfair.settings.data import DataSettings

TABLES = ("table", "kuairand", "kwai_fair", "mind", "recbole")  # read by headers, so any column is at hand


def load(
    settings: DataSettings, seed: int, *, merge: bool = True, by: str | None = None, sample: bool = False
) -> Dataset:
    """Read the source with the module of its name. Only synthetic data depends on `seed`.

    With `merge=False`, small groups stay apart unless `min_group_items` is a number. `by`, a column of the log or
    day, week or month, fills `Log.segment`. With `sample`, a very long log gives a sample and `Dataset.totals`.
    """
    name = settings.name
    source = import_module(f"simfair.data.{name if name in ('table', 'synthetic') else f'public.{name}'}")
    if not merge and getattr(settings, "min_group_items", None) == "auto":
        settings = settings.model_copy(update={"min_group_items": 0})
    if name in TABLES:
        dataset = source.read(settings, by=by, sample=sample)
    elif by in (None, *PERIODS):
        dataset = source.generate(settings, seed) if name == "synthetic" else source.read(settings)
    else:
        raise SimfairError(f"by={by}: data={name} has no further columns. Use day, week or month.")
    return attend(parted(dataset, by), settings.attention)


def parted(dataset: Dataset, by: str | None) -> Dataset:
    """With a segment for each day, week or month in UTC, if no column gave them. A week goes by its Monday."""
    if by is None or dataset.segments is not None:
        return dataset
    dataset.require(f"by={by}", times=True)
    log, totals = dataset.log, dataset.totals
    days = np.concatenate([part.time for part in (log, totals) if part]) // 86_400
    codes, days = pd.factorize(days.astype(np.int64))
    dates = (days - (days + 3) % 7 * (by == "week")).astype("datetime64[D]")
    names, rank = np.unique(dates.astype("datetime64[M]") if by == "month" else dates, return_inverse=True)
    own, summed = np.split(rank.astype(np.int32)[codes], [len(log)])
    log, totals = replace(log, segment=own), totals and totals._replace(segment=summed)
    return replace(dataset, log=log, totals=totals, segments=pd.Index(names.astype(str), dtype=str))


def reload(settings: DataSettings, first: Dataset, first_seed: int, seed: int) -> Dataset:
    """The data set of `seed`, given that of a run's first seed."""
    return load(settings, seed) if settings.name == "synthetic" and seed != first_seed else first
