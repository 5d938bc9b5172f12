"""The user's own files and DataFrames, from the command line and from Python."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from simfair.data.attention import attend
from simfair.data.frames import item_table
from simfair.data.headers import matches
from simfair.data.load import parted
from simfair.data.log import Dataset, Log
from simfair.data.reading.logs import Files
from simfair.data.reading.sheet import Source
from simfair.errors import SimfairError, suggest
from simfair.settings.data import ColumnNames, Events, Layout, TableSettings


def read(settings: TableSettings, **options: Any) -> Dataset:
    first = settings.log if isinstance(settings.log, str) else settings.log[0]
    name = Path(first).name + ("" if settings.log in (first, (first,)) else " and others")
    files = Files(settings, **options)
    return files.dataset(name, settings.log, settings.items, settings.random, settings.clicks)


@dataclass(frozen=True, eq=False)
class Frames:
    """What `read_log` found. It unpacks as `log, items`."""

    log: (
        pd.DataFrame
    )  # item, click and any of user, time (seconds), rating, request, position (from 1), value
    items: pd.DataFrame  # item, group and perhaps upload and expires
    random: pd.DataFrame | None  # as `log`
    notes: tuple[str, ...]  # what was skipped or assumed

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter((self.log, self.items))


def read_log(
    log: Source, items: Source | None = None, random: Source | None = None, **settings: Any
) -> Frames:
    """Read a log, an item table and a random-exposure log as `data=table` does, with the same settings.

        log, items = simfair.read_log("impressions.csv", "videos.csv", columns={"item": "video_id"})

    Ids are text, as written, and rows are in order of time. Small groups stay apart unless `min_group_items` is
    given. Notes also go to the logger "simfair".
    """
    dataset = _read(log, items, random, settings)[0]
    for note in dataset.notes:
        logging.getLogger("simfair").warning(note)
    catalogue = dataset.catalogue
    listed = pd.DataFrame({"item": catalogue.item_ids, "group": catalogue.group_names[catalogue.group]})
    for name, times in ("upload", catalogue.upload), ("expires", catalogue.expires):
        if times is not None:
            listed[name] = np.where(np.isinf(times), np.nan, times)
    listed.attrs["listed"] = dataset.listed
    chance = None if dataset.random is None else _frame(dataset, dataset.random)
    return Frames(_frame(dataset, dataset.log), listed, chance, dataset.notes)


def read_dataset(
    log: Source,
    items: Source | pd.Series | None = None,
    random: Source | None = None,
    *,
    by: str | None = None,
    sample: bool = False,
    attention: Any = None,
    **settings: Any,
) -> Dataset:
    """As `load`, for DataFrames or files and the settings of `data=table`. Small groups stay apart.

    `items` may be a Series of group by item. Ids and groups that are integers in a DataFrame stay so.
    """
    items = item_table(items) if isinstance(items, pd.Series) else items
    dataset, files = _read(log, items, random, settings, by=by, sample=sample)

    def as_given(ids: Any, role: str, source: Source | None) -> Any:
        if isinstance(source, pd.DataFrame) and ids is not None:
            head = source.iloc[:99].reset_index(allow_duplicates=True).astype(object)
            for i in matches(list(map(str, head)), files.column(role))[:1]:
                if pd.api.types.infer_dtype(head.iloc[:, i]) == "integer":
                    with suppress(ValueError, OverflowError):  # as for the group of unlabelled items
                        return pd.Index([int(name) for name in ids])
        return ids

    catalogue = replace(
        dataset.catalogue,
        item_ids=as_given(dataset.catalogue.item_ids, "item", log),
        group_names=as_given(dataset.catalogue.group_names, "group", log if items is None else items),
    )
    listed = dataset.listed and getattr(items, "attrs", {}).get("listed", True)
    users = as_given(dataset.user_ids, "user", log)
    dataset = replace(dataset, catalogue=catalogue, user_ids=users, listed=listed)
    return attend(parted(dataset, by), attention)


def _read(
    log: Source, items: Source | None, random: Source | None, settings: dict[str, Any], **options: Any
) -> tuple[Dataset, Files]:
    clicks = settings.pop("clicks", None)
    files = Files(_layout({"min_group_items": 0} | settings), prefix="", **options)
    dataset = files.dataset("the log", log, items, random, clicks)
    return replace(dataset, notes=tuple(note.replace("see data.", "see ") for note in dataset.notes)), files


def _layout(settings: dict[str, Any]) -> Layout:
    try:
        return Layout(**settings)
    except ValidationError as error:
        first = error.errors()[0]
        top, key = str(first["loc"][0]), str(first["loc"][-1])
        if first["type"] == "extra_forbidden" and top != "where":
            known = (ColumnNames if top == "columns" else Events if top == "events" else Layout).model_fields
            what = "column" if top == "columns" else "setting"
            raise SimfairError(f"There is no {what} {key!r}. {suggest(key, known)}") from None
        raise SimfairError(f"{top} is {first['input']!r}. {first['msg']}.") from None


def _frame(dataset: Dataset, log: Log) -> pd.DataFrame:
    users = dataset.user_ids
    columns = {
        "user": None if users is None else pd.Categorical.from_codes(log.user, users, validate=False),
        "item": pd.Categorical.from_codes(log.item, dataset.catalogue.item_ids, validate=False),
        "time": log.time if dataset.timed else None,
        "click": log.click,
        "rating": log.rating,
        "request": log.request,
        "position": None if log.position is None else log.position + np.int32(1),
        "value": log.value,
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None}, copy=False)
