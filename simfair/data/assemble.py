"""From a reader's columns to a `Dataset`: ids are coded, rows ordered and groups formed here."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats, Ints
from simfair.data.groups import choose_groups, crossed, merge_tiny, split_labels, tiers
from simfair.data.ids import encode
from simfair.data.log import Catalogue, Dataset, Log, Totals
from simfair.data.notes import Notes, counted
from simfair.data.order import by_time, shuffle_ties, together
from simfair.errors import SimfairError
from simfair.settings.data import Layout

Columns = dict[str, Any]  # arrays under the names of a `Log`'s fields
Timing = tuple[Ints | None, Ints | Floats]  # what `by_time` gives


def assemble(
    name: str, log: pd.DataFrame, items: pd.DataFrame, layout: Layout, notes: Notes, **others: Any
) -> Dataset:
    """Build a data set from checked columns. The `others` are frames like the log: `random` and `sums`.

    A log holds item, either click or a rating, and perhaps user, time (in seconds), request, position, value and
    segment. A row of `sums` stands for `rows` rows of the log that `log` was drawn from. `items` has one row per
    item: item, group (its labels) and perhaps cross, upload and expires.
    """
    frames = {what: frame for what, frame in ({"log": log} | others).items() if frame is not None}
    coded = {what: _plain(frame, layout.threshold) for what, frame in frames.items()}
    frames["items"], coded["items"] = items[["item"]], {}

    def code(role: str) -> pd.Index | None:
        if role not in log:
            return None
        having = [what for what, frame in frames.items() if role in frame]
        codes, ids = encode([frames[what][role] for what in having])
        for what, column in zip(having, codes, strict=True):
            coded[what][role] = column
        return ids

    coding = [partial(code, role) for role in ("user", "item", "segment", "request")]
    timing, user_ids, item_ids, segments, _ = together(partial(_timing, coded["log"]), *coding)
    placed = [columns for columns in coded.values() if "position" in columns]
    top = int(all(columns["position"].min() > 0 for columns in placed))  # positions count from 0 or from 1
    for columns in placed:
        columns["position"] = (columns["position"] - top).clip(0, 2**15 - 2).astype(np.int16)

    items = items.set_axis(coded["items"]["item"]).reindex(range(len(item_ids)))
    _check_listed(items["item"].isna().to_numpy(), coded["log"]["item"], item_ids, notes)
    totals = _totals(frames["sums"], **coded["sums"]) if "sums" in frames else None
    system, random = _log(coded.pop("log"), timing, layout.ties, "log", 0, notes), None
    if "random" in coded:
        random = _log(coded["random"], _timing(coded["random"]), layout.ties, "random log", len(log), notes)
    clicks = (system.item, system.click) if totals is None else (totals.item, totals.clicks)
    catalogue = _catalogue(items, item_ids, clicks, layout, notes)
    more = {"notes": tuple(notes.sentences), "counts": notes.counts, "segments": segments, "totals": totals}
    return Dataset(name, system, catalogue, user_ids, "time" in log, random, **more)


def _plain(frame: pd.DataFrame, threshold: float | None) -> Columns:
    """The columns that need no coding. A row without a click has no value."""
    columns = {role: frame[role].to_numpy(float) for role in ("time", "position", "rating") if role in frame}
    columns["click"] = (frame["rating"] >= threshold if "rating" in frame else frame["click"]).to_numpy(
        np.int8
    )
    if "value" in frame:
        columns["value"] = frame["value"].fillna(0).to_numpy(np.float32) * columns["click"]
    return columns


def _totals(sums: pd.DataFrame, click: Ints, rating: object = None, **columns: Any) -> Totals:
    rows = (sums["rows"] * sums.get("repeats", 1)).to_numpy(np.int64)
    if "value" in columns:
        columns["value"] = columns["value"] * rows
    return Totals(rows=rows, clicks=rows * click, **columns)


def _timing(columns: Columns) -> Timing:
    return by_time(columns["time"] if "time" in columns else np.zeros(len(columns["click"])))


def _log(columns: Columns, timing: Timing, ties: str, what: str, first_user: int, notes: Notes) -> Log:
    """The rows in order of time. Without users, each request or row is one, numbered from `first_user`."""
    size, timed, known = len(columns["item"]), "time" in columns, "user" in columns
    order, time = timing
    columns.pop("time", None)  # `timing` holds it, sorted
    if "request" in columns and known:  # some logs number each user's requests from 1
        pairs = columns["request"].astype(np.int64) << 32 | columns["user"]
        columns["request"] = pd.factorize(pairs, sort=True)[0]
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
    return Log(time=np.require(time, requirements="W") if timed else np.arange(size, dtype=float), **columns)


def _check_listed(unlisted: Bools, shown: Ints, item_ids: pd.Index, notes: Notes) -> None:
    if not unlisted.any():
        return
    example = item_ids[unlisted.argmax()]
    if unlisted[shown].all():
        raise SimfairError(
            f"No item of the log is in the item table: the log has ids like {item_ids[shown[0]]!r}, "
            f"the table like {item_ids[unlisted.argmin()]!r}. Ids are compared as text. Write them alike, or "
            "check data.columns.item and data.columns.catalogue_item. For lists, see data.columns.shown."
        )
    notes.count(
        "items_not_listed",
        unlisted.sum(),
        f"The item table lacks {counted(unlisted.sum(), 'item')}, such as {example!r}, with "
        f"{counted(unlisted[shown].sum(), 'row')} of the log. They are kept, without a label.",
    )


def _catalogue(items: pd.DataFrame, ids: pd.Index, clicks: tuple, layout: Layout, notes: Notes) -> Catalogue:
    """`items` has a row for each item code. `clicks` are item codes, and the clicks of each."""

    def labelled(role: str) -> tuple[list[tuple[str, ...]], Ints]:
        held, cells = pd.factorize(items[role])
        lists = [*split_labels(cells.astype(str).tolist(), layout.group_separator, notes), ()]
        return lists, held % len(lists)

    known = items.dropna(axis="columns", how="all")
    expires = known["expires"].fillna(np.inf).to_numpy(float, copy=True) if "expires" in known else None
    upload = (
        known["upload"].fillna(known["upload"].min()).to_numpy(float, copy=True)
        if "upload" in known
        else None
    )
    unknown = 0 if upload is None else known["upload"].isna().sum()
    said = f"An item with no upload time counts as the oldest ({counted(unknown, 'item')})."
    notes.count("items_without_upload", unknown, said)
    lists, held = labelled("group")
    group, names = choose_groups(lists, held, layout.multi_group, notes)
    if layout.tiers:
        popularity = np.bincount(clicks[0], clicks[1], len(ids))
        group, names = tiers(group, names, layout.tiers, layout.n_tiers, popularity, upload, notes)
    if "cross" in items:
        group, names = crossed(group, names, *choose_groups(*labelled("cross"), layout.multi_group, notes))
    group, names = merge_tiny(group, names, layout.min_group_items, notes)
    return Catalogue(ids, group, names, upload, labels=[lists[i] for i in held.tolist()], expires=expires)
