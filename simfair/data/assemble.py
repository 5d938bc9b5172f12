"""From a reader's columns to a `Dataset`: ids are coded, rows ordered and groups formed here."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.data.groups import choose_groups, merge_tiny, split_labels
from simfair.data.ids import encode
from simfair.data.log import Catalogue, Dataset, Log
from simfair.data.notes import Notes, counted
from simfair.data.order import by_time
from simfair.data.threads import together
from simfair.errors import SimfairError
from simfair.settings.source import Grouping

Timing = tuple[Ints | None, Floats]  # what `by_time` returns


def assemble(
    name: str,
    log: pd.DataFrame,
    items: pd.DataFrame,
    settings: Grouping,
    *,
    random: pd.DataFrame | None = None,
    threshold: float | None = None,
    separator: str = "|",
    ties: str = "shuffled",
    features: Floats | None = None,
    notes: Notes | None = None,
) -> Dataset:
    """Build a data set from checked columns.

    `log` and `random` hold item, perhaps user and time (in seconds), and either click or a rating, which is
    a click from `threshold` up. `items` has one row per item: item, group (labels joined by `separator`)
    and perhaps upload; `features` has the same rows. Rows of one time are "shuffled" or in "file_order".
    """
    notes = Notes() if notes is None else notes
    frames = [log] if random is None else [log, random]
    users = [frame["user"] for frame in frames] if all("user" in frame for frame in frames) else []
    timings, (user_codes, user_ids), ((listed, *item_codes), item_ids) = together(
        lambda: [by_time(_times(frame)) for frame in frames],
        lambda: encode(users) if users else ([np.zeros(len(frame), np.int32) for frame in frames], None),
        lambda: encode([frame["item"] for frame in (items, *frames)]),
    )
    row_of = np.full(len(item_ids), -1)
    row_of[listed] = np.arange(len(items))
    _check_listed(row_of, item_codes[0], item_ids, notes)
    catalogue = _catalogue(items, row_of, item_ids, settings, separator, notes)
    if features is not None:
        catalogue = replace(catalogue, features=features[row_of])

    logs, first_user, segments = [], 0, None
    frames = [frame.copy(deep=False) for frame in frames]
    top = min((frame["position"].min() for frame in frames if "position" in frame), default=0) > 0
    for frame in frames:
        if "position" in frame:
            frame["position"] = (frame["position"] - top).clip(0, 2**15 - 1).astype(np.int16)
        if "request" in frame:
            frame["request"] = encode([frame["request"]])[0][0]
        if "value" in frame:
            frame["value"] = frame["value"].fillna(0).astype(np.float32)
        if "segment" in frame:
            (frame["segment"],), segments = encode([frame["segment"]])
    for i, (frame, what) in enumerate(zip(frames, ("log", "random_log"), strict=False)):
        ordered, repeats = _log(frame, user_codes[i], item_codes[i], timings[i], threshold, ties)
        if "time" not in frame:
            ordered = replace(ordered, time=np.arange(len(frame), dtype=np.float64))
        if user_ids is None:
            ordered = replace(ordered, user=np.arange(first_user, first_user + len(frame), dtype=np.int32))
            first_user += len(frame)
        elif "time" in frame:
            notes.count(
                f"repeated_{what}_rows",
                repeats,
                f"Kept {counted(repeats, 'row')} of the {what.replace('_', ' ')} with the same user, item, "
                "time and feedback as another.",
            )
        logs.append(ordered)
    return Dataset(
        name,
        logs[0],
        catalogue,
        user_ids,
        timed="time" in log,
        random=None if random is None else logs[1],
        notes=tuple(notes.sentences),
        counts=notes.counts,
        segments=segments,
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
    settings: Grouping,
    separator: str,
    notes: Notes,
) -> Catalogue:
    """`row_of` gives each item's row in `items`, or -1, which picks the blank entries appended here."""
    cells = items["group"].astype("category").array
    lists = [*split_labels(cells.categories.astype(str).tolist(), separator, notes), ()]
    held = np.append(cells.codes, -1).astype(np.int64)[row_of] % len(lists)
    group, names = choose_groups(lists, held, settings.multi_group, notes)
    group, names = merge_tiny(group, names, settings.min_group_items, notes)
    upload = expires = None
    if "expires" in items and items["expires"].notna().any():
        expires = np.append(items["expires"].to_numpy(np.float64), np.nan)[row_of]
        expires[np.isnan(expires)] = np.inf
    if "upload" in items and items["upload"].notna().any():
        upload = np.append(items["upload"].to_numpy(np.float64), np.nan)[row_of]
        unknown = np.isnan(upload)
        notes.count(
            "items_without_upload",
            unknown.sum(),
            f"An item with no upload time counts as the oldest ({counted(unknown.sum(), 'item')}).",
        )
        upload = np.where(unknown, upload[~unknown].min(), upload)
    return Catalogue(
        item_ids, group, names, upload, labels=[lists[i] for i in held.tolist()], expires=expires
    )


def _times(frame: pd.DataFrame) -> Floats:
    return frame["time"].to_numpy(np.float64) if "time" in frame else np.zeros(len(frame))


def _log(
    frame: pd.DataFrame, user: Ints, item: Ints, timing: Timing, threshold: float | None, ties: str
) -> tuple[Log, int]:
    """The rows in order of time, and where ties are shuffled, how many repeat another."""
    order, time = timing
    feedback = frame["click"].to_numpy(np.int8) if threshold is None else frame["rating"].to_numpy(np.float64)
    if order is None:
        time, feedback = time.copy(), feedback.copy()  # pandas lends them read-only
    else:
        user, item, feedback = together(*(partial(column.take, order) for column in (user, item, feedback)))
    repeats = 0
    more = {
        name: frame[name].to_numpy() for name in ("request", "position", "value", "segment") if name in frame
    }
    if more:
        more = {name: column if order is None else column[order] for name, column in more.items()}
        slate = more.get("request", user) if "request" in more or "position" in more else np.arange(len(time))
        mixed = pd.util.hash_array(slate) ^ pd.util.hash_array(time)
        rows = (
            np.lexsort((item, more.get("position", item), mixed, time))
            if ties == "shuffled"
            else np.arange(len(time))
        )
        click = feedback[rows] if threshold is None else (feedback[rows] >= threshold).astype(np.int8)
        more = {name: column[rows] for name, column in more.items()}
        if "value" in more:
            more["value"] *= click
        return Log(
            user[rows], item[rows], time, click, None if threshold is None else feedback[rows], **more
        ), 0
    if ties == "shuffled" and (time[1:] == time[:-1]).any():
        from simfair.data.ties import shuffle_ties  # loads Numba

        repeats = shuffle_ties(time, user, item, feedback)
    if threshold is None:
        return Log(user, item, time, feedback), repeats
    return Log(user, item, time, (feedback >= threshold).astype(np.int8), feedback), repeats
