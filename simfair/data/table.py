"""The user's own files, from the command line and from Python."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from simfair.data.attention import attend
from simfair.data.layout import Files, Source
from simfair.data.log import Dataset, Log
from simfair.errors import SimfairError, suggest
from simfair.settings.data import ColumnNames, Layout, TableSettings


def read(settings: TableSettings, by: str | None = None) -> Dataset:
    first = settings.log if isinstance(settings.log, str) else settings.log[0]
    name = Path(first).name + ("" if settings.log in (first, (first,)) else " and others")
    return Files(settings, by=by).dataset(name, settings.log, settings.items, settings.random)


@dataclass(frozen=True, eq=False)
class Frames:
    """What `read_log` found. It unpacks as `log, items`."""

    log: pd.DataFrame  # item, click, and those of user, time (in seconds) and rating that the files have
    items: pd.DataFrame  # item, group and perhaps upload
    random: pd.DataFrame | None  # as `log`
    notes: tuple[str, ...]  # what was skipped, merged or assumed

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter((self.log, self.items))


def read_log(
    log: Source, items: Source | None = None, random: Source | None = None, **settings: Any
) -> Frames:
    """Read a log, an item table and a random-exposure log as `data=table` does, with the same settings.

        log, items = simfair.read_log("impressions.csv", "videos.csv", columns={"item": "video_id"})

    Ids are text, as written, and rows are in order of time. Notes also go to the logger "simfair".
    """
    dataset = Files(_layout(settings), section=None).dataset("the log", log, items, random)
    notes = tuple(note.replace("see data.", "see ") for note in dataset.notes)
    for note in notes:
        logging.getLogger("simfair").warning(note)
    catalogue = dataset.catalogue
    listed = pd.DataFrame({"item": catalogue.item_ids, "group": catalogue.group_names[catalogue.group]})
    if catalogue.upload is not None:
        listed["upload"] = catalogue.upload
    if catalogue.expires is not None:
        listed["expires"] = catalogue.expires
    chance = None if dataset.random is None else _frame(dataset, dataset.random)
    return Frames(_frame(dataset, dataset.log), listed, chance, notes)


def read_dataset(
    log: Source,
    items: Source | None = None,
    random: Source | None = None,
    *,
    by: str | None = None,
    sample: bool = False,
    **settings: Any,
) -> Dataset:
    """A data set from DataFrames or files, with the settings of `data=table`. Small groups stay apart.

    `items` may be a Series of group by item. The ids and groups of a DataFrame keep their type.
    """
    if isinstance(items, pd.Series):
        items = items.rename("group").rename_axis("item").reset_index()
    weights = settings.pop("attention", None)
    layout = _layout({"min_group_items": 0} | settings)
    dataset = attend(Files(layout, section=None, by=by).dataset("the log", log, items, random), weights)
    return replace(dataset, notes=tuple(note.replace("see data.", "see ") for note in dataset.notes))


def _layout(settings: dict[str, Any]) -> Layout:
    try:
        return Layout(**settings)
    except ValidationError as error:
        first = error.errors()[0]
        *within, key = map(str, first["loc"])
        if first["type"] == "extra_forbidden":
            known = (ColumnNames if within else Layout).model_fields
            raise SimfairError(
                f"read_log has no {'column' if within else 'setting'} {key!r}. {suggest(key, known)}"
            ) from None
        raise SimfairError(f"{first['loc'][0]} is {first['input']!r}. {first['msg']}.") from None


def _frame(dataset: Dataset, log: Log) -> pd.DataFrame:
    users = dataset.user_ids
    columns = {
        "user": None if users is None else pd.Categorical.from_codes(log.user, users, validate=False),
        "item": pd.Categorical.from_codes(log.item, dataset.catalogue.item_ids, validate=False),
        "time": log.time if dataset.timed else None,
        "click": log.click,
        "rating": log.rating,
        "request": log.request,
        "position": None if log.position is None else log.position.astype("int32") + 1,
        "value": log.value,
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None}, copy=False)
