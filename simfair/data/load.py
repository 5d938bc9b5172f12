"""The data set that some settings name."""

from dataclasses import replace
from importlib import import_module

from simfair.data.assemble import PERIODS, periods
from simfair.data.attention import attend
from simfair.data.log import Dataset
from simfair.errors import SimfairError
from simfair.settings.data import DataSettings

TABLES = (
    "table",
    "kuairand",
    "kwai_fair",
    "mind",
    "recbole",
)  # read by their headers, so any column is at hand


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
        return attend(source.read(settings, by=by, sample=sample), settings.attention)
    if by not in (None, *PERIODS):
        raise SimfairError(f"by={by}: data={name} has no further columns. Use day, week or month.")
    dataset = source.generate(settings, seed) if name == "synthetic" else source.read(settings)
    if by:
        dataset.require(f"by={by}", times=True)
        (segment,), segments = periods([dataset.log.time], by)
        dataset = replace(dataset, log=replace(dataset.log, segment=segment), segments=segments)
    return attend(dataset, settings.attention)


def reload(settings: DataSettings, first: Dataset, first_seed: int, seed: int) -> Dataset:
    """The data set of `seed`, given that of a run's first seed."""
    return load(settings, seed) if settings.name == "synthetic" and seed != first_seed else first
