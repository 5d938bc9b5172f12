"""From a reader's columns to a `Dataset`: ids are coded, rows ordered and groups formed here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.data.groups import choose_groups, crossed, merge_tiny, split_labels, tiers
from simfair.data.ids import encode
from simfair.data.log import Catalogue, Dataset, Log, Totals
from simfair.data.notes import Notes, counted
from simfair.data.order import by_time, shuffle_ties, together
from simfair.errors import SimfairError
from simfair.settings.source import Grouping

PERIODS = ("day", "week", "month")
Columns = dict[str, Any]  # arrays under the names of a `Log`'s fields


def assemble(
    name: str,
    log: pd.DataFrame,
    items: pd.DataFrame,
    settings: Grouping,
    *,
    random: pd.DataFrame | None = None,
    sums: pd.DataFrame | None = None,
    period: str | None = None,
    threshold: float | None = None,
    separator: str = "|",
    ties: str = "shuffled",
    features: Floats | None = None,
    notes: Notes | None = None,
) -> Dataset:
    """Build a data set from checked columns.

    `log` and `random` hold item, perhaps user, time (in seconds), request, position, value and segment, and either
    click or a rating, which is a click from `threshold` up. A row of `sums` stands for `rows` rows of the log that
    `log` was drawn from. `items` has one row per item: item, group (labels joined by `separator`) and perhaps cross,
    upload and expires; `features` has the same rows. Rows of one time are "shuffled" or in "file_order".
    """
    notes = Notes() if notes is None else notes
    given = {"log": log, "random log": random, "sums": sums}
    frames = {what: frame for what, frame in given.items() if frame is not None}
    coded: dict[str, Columns] = {what: _plain(frame, threshold) for what, frame in frames.items()}

    def code(role: str, *first: pd.Series) -> tuple[list[Ints], pd.Index | None]:
        having = [what for what, frame in frames.items() if role in frame and role in log]
        codes, ids = encode([*first, *(frames[what][role] for what in having)]) if having else ([], None)
        for what, column in zip(having, codes[len(first) :], strict=True):
            coded[what][role] = column
        return codes, ids

    (_, user_ids), ((listed, *_), item_ids), (_, segments), _ = together(
        partial(code, "user"),
        partial(code, "item", items["item"]),
        partial(code, "segment"),
        partial(code, "request"),
    )
    if period:
        if "time" not in log:
            raise SimfairError(f"by={period} needs a time for each row, and {name} has none.")
        dated = [columns for what, columns in coded.items() if what != "random log"]
        codes, segments = periods([columns["time"] for columns in dated], period)
        for columns, segment in zip(dated, codes, strict=True):
            columns["segment"] = segment
    placed = [columns for columns in coded.values() if "position" in columns]
    top = int(all(columns["position"].min() > 0 for columns in placed))  # positions count from 0 or from 1
    for columns in placed:
        columns["position"] = (columns["position"] - top).clip(0, 2**15 - 2).astype(np.int16)

    row_of = np.full(len(item_ids), -1)
    row_of[listed] = np.arange(len(items))
    _check_listed(row_of, coded["log"]["item"], item_ids, notes)
    totals = None if sums is None else _totals(coded["sums"], sums)
    system = _log(coded.pop("log"), ties, "log", 0, notes)
    chance = None if random is None else _log(coded["random log"], ties, "random log", len(log), notes)
    clicks = (system.item, system.click) if totals is None else (totals.item, totals.clicks)
    catalogue = _catalogue(items, row_of, item_ids, clicks, settings, separator, notes)
    if features is not None:
        catalogue = replace(catalogue, features=features[row_of])
    said = tuple(notes.sentences)
    return Dataset(
        name,
        system,
        catalogue,
        user_ids,
        "time" in log,
        chance,
        None,
        said,
        notes.counts,
        segments=segments,
        totals=totals,
    )


def periods(times: Sequence[Floats], period: str) -> tuple[list[Ints], pd.Index]:
    """Each time's day, week or month in UTC, as codes, and their names. A week goes by its Monday."""
    days = np.concatenate(times) // 86_400
    codes, days = pd.factorize(days - (days + 3) % 7 * (period == "week"), sort=True)
    dates = (
        days.astype(np.int64)
        .astype("datetime64[D]")
        .astype(f"datetime64[{'M' if period == 'month' else 'D'}]")
    )
    dates, rank = np.unique(dates, return_inverse=True)
    parts = np.split(rank.astype(np.int32)[codes], np.cumsum([len(time) for time in times[:-1]], dtype=int))
    return parts, pd.Index(dates.astype(str), dtype=str)


def _plain(frame: pd.DataFrame, threshold: float | None) -> Columns:
    """The columns that need no coding. A row without a click has no value."""
    columns = {
        role: frame[role].to_numpy(np.float64) for role in ("time", "position", "rating") if role in frame
    }
    columns["click"] = (frame["click"] if threshold is None else frame["rating"] >= threshold).to_numpy(
        np.int8
    )
    if "value" in frame:
        columns["value"] = frame["value"].fillna(0).to_numpy(np.float32) * columns["click"]
    return columns


def _totals(columns: Columns, sums: pd.DataFrame) -> Totals:
    rows = (sums["rows"] * sums.get("repeats", 1)).to_numpy(np.int64)
    value = columns["value"] * rows if "value" in columns else None
    return Totals(
        columns["item"], rows, rows * columns["click"], columns.get("position"), value, columns.get("segment")
    )


def _log(columns: Columns, ties: str, what: str, first_user: int, notes: Notes) -> Log:
    """The rows in order of time. Without users, each request or row is one, numbered from `first_user`."""
    size, timed, known = len(columns["item"]), "time" in columns, "user" in columns
    order, time = by_time(columns.pop("time") if timed else np.zeros(size))
    if "request" in columns and known:  # some logs number each user's requests from 1
        columns["request"] = pd.factorize(
            columns["request"].astype(np.int64) << 32 | columns["user"], sort=True
        )[0]
    # Without an order the columns are copied, as pandas lends them read-only.
    taken = together(*(c.copy if order is None else partial(c.take, order) for c in columns.values()))
    columns.update(zip(list(columns), taken, strict=True))
    if ties == "shuffled":
        slate = columns.get("request", columns.get("user") if timed and "position" in columns else None)
        roles = "position", "item", "user", "click", "rating", "segment", "value", "request"
        repeats = shuffle_ties(time, [columns[role] for role in roles if role in columns], slate)
        notes.count(
            f"repeated_{what.replace(' ', '_')}_rows",
            repeats * (timed and known),
            f"Kept {counted(repeats, 'row')} of the {what} with the same user, item, time and feedback as another.",
        )
    if "request" in columns:
        columns["request"] = pd.factorize(columns["request"])[0].astype(np.int32)
    if not known:
        columns["user"] = columns.get("request", np.arange(size, dtype=np.int32)) + np.int32(first_user)
    return Log(
        time=np.require(time, requirements="W") if timed else np.arange(size, dtype=np.float64), **columns
    )


def _check_listed(row_of: Ints, shown: Ints, item_ids: pd.Index, notes: Notes) -> None:
    unlisted = row_of < 0
    if not unlisted.any():
        return
    example = item_ids[unlisted.argmax()]
    if unlisted[shown].all():
        raise SimfairError(
            f"No item of the log is in the item table: the log has ids like {item_ids[shown[0]]!r}, "
            f"the table like {item_ids[unlisted.argmin()]!r}. Ids are compared as text. Write them alike, or "
            "check data.columns.item and data.columns.catalogue_item."
        )
    notes.count(
        "items_not_listed",
        unlisted.sum(),
        f"The item table lacks {counted(unlisted.sum(), 'item')}, such as {example!r}, with "
        f"{counted(unlisted[shown].sum(), 'row')} of the log. They are kept, without a label.",
    )


def _catalogue(
    items: pd.DataFrame,
    row_of: Ints,
    item_ids: pd.Index,
    clicks: tuple[Ints, Ints],
    settings: Grouping,
    separator: str,
    notes: Notes,
) -> Catalogue:
    """`row_of` gives each item's row in `items`, or -1, which picks the blank entries appended here."""

    def labelled(role: str) -> tuple[list[tuple[str, ...]], Ints]:
        cells = items[role].astype("category").array
        lists = [*split_labels(cells.categories.astype(str).tolist(), separator, notes), ()]
        return lists, np.append(cells.codes, -1).astype(np.int64)[row_of] % len(lists)

    upload, expires = (
        np.append(items[role].to_numpy(np.float64), np.nan)[row_of]
        if role in items and items[role].notna().any()
        else None
        for role in ("upload", "expires")
    )
    if expires is not None:
        expires[np.isnan(expires)] = np.inf
    if upload is not None:
        unknown = np.isnan(upload)
        notes.count(
            "items_without_upload",
            unknown.sum(),
            f"An item with no upload time counts as the oldest ({counted(unknown.sum(), 'item')}).",
        )
        upload[unknown] = np.nanmin(upload)
    lists, held = labelled("group")
    group, names = choose_groups(lists, held, settings.multi_group, notes)
    if settings.tiers:
        popularity = np.bincount(*clicks, len(item_ids))
        group, names = tiers(group, names, settings.tiers, settings.n_tiers, popularity, upload, notes)
    if "cross" in items:
        group, names = crossed(group, names, *choose_groups(*labelled("cross"), settings.multi_group, notes))
    group, names = merge_tiny(group, names, settings.min_group_items, notes)
    return Catalogue(
        item_ids, group, names, upload, labels=[lists[i] for i in held.tolist()], expires=expires
    )
