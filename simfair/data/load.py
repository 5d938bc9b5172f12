"""The data set that some settings name."""

from importlib import import_module

from simfair.data.attention import attend
from simfair.data.log import Dataset
from simfair.errors import SimfairError
from simfair.settings.data import DataSettings


def load(
    settings: DataSettings, seed: int, *, merge: bool = True, by: str | None = None, sample: bool = False
) -> Dataset:
    """Read the source with the module of its name. Only synthetic data depends on `seed`.

    With `merge=False`, small groups stay apart unless `min_group_items` is a number. `by` names a column of
    the log, which fills `Log.segment`.
    """
    source = import_module(f"simfair.data.{settings.name}")
    if not merge and getattr(settings, "min_group_items", None) == "auto":
        settings = settings.model_copy(update={"min_group_items": 0})
    if by is not None:
        if settings.name not in ("table", "kuairand", "kwai_fair", "recbole"):
            raise SimfairError(
                f"by={by}: data={settings.name} has no further columns. Use day, week or month."
            )
        return attend(source.read(settings, by), settings.attention)
    dataset = source.generate(settings, seed) if settings.name == "synthetic" else source.read(settings)
    return attend(dataset, settings.attention)


def reload(settings: DataSettings, first: Dataset, first_seed: int, seed: int) -> Dataset:
    """The data set of `seed`, given that of a run's first seed."""
    return load(settings, seed) if settings.name == "synthetic" and seed != first_seed else first
