"""A `Dataset` from a caller's DataFrames."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats, Ints
from simfair.data.headers import NOBODY, ROLES, matches
from simfair.data.log import Catalogue, Dataset, Log
from simfair.data.order import by_time, together
from simfair.errors import SimfairError, suggest

DENSE_IDS = 8  # whole-number ids are looked up in an array if it is at most this many times their number


def from_frames(
    log: pd.DataFrame, items: pd.DataFrame | pd.Series, *, keep_order: bool = False, users: bool = True
) -> tuple[Dataset, Ints]:
    """Check and encode a log (item, click, perhaps user and time) and its items (item, group).

    Columns are found as in files. `items` may also be a Series of group by item. Item codes follow its order,
    and groups are never merged.
    Returns the data set and `order`: its row i is `log.iloc[order[i]]`. Rows are sorted stably by time,
    unless `keep_order` is set, when `time` counts rows. With `users=False` each row counts as its own user.
    """
    if not isinstance(log, pd.DataFrame):
        raise SimfairError(
            f"log must be a DataFrame, not {type(log).__name__}; simfair.read_log reads files."
        )
    catalogue = catalogue_of(items)
    if log.empty:
        raise SimfairError("log has no rows.")
    people = _find(log, "user", "log") if users else None
    when = None if keep_order else _find(log, "time", "log")
    timed = when is not None
    item, (user, user_ids), click, (ticks, per_second) = together(
        lambda: item_codes(column_of(log, "item", "log"), catalogue.item_ids),
        lambda: (None, None) if people is None else _users(people),
        lambda: _clicks(column_of(log, "click", "log")),
        lambda: (np.arange(len(log)), 1) if when is None else _times(when),
    )
    order, ticks = by_time(ticks)
    if order is None:
        order = np.arange(len(log))
    else:
        item, click = item.take(order), click.take(order)
        user = None if user is None else user.take(order)
    user = np.arange(len(log), dtype=np.int32) if user is None else user.astype(np.int32)
    time = ticks.astype(np.float64, copy=False) if per_second == 1 else ticks / per_second
    return Dataset("the log", Log(user, item, time, click), catalogue, user_ids, timed), order


def item_table(groups: pd.Series) -> pd.DataFrame:
    """Item and group, from a Series of group by item."""
    index = groups.index
    counted = isinstance(index, pd.RangeIndex) or (
        index.dtype.kind == "i" and not index.is_monotonic_increasing and index.max() == len(index) - 1
    )
    if counted and index.name is None and groups.name is not None:
        raise SimfairError(
            f"items is the column {groups.name!r}, whose index seems to number rows. Give the whole DataFrame, "
            "or if that index does hold the item ids, say so with .rename_axis('item')."
        )
    return groups.rename("group").rename_axis("item").reset_index()


def _find(frame: pd.DataFrame, role: str, what: str) -> pd.Series | None:
    found = matches(list(map(str, frame)), ROLES[role])
    if len(found) > 1:
        raise SimfairError(f"{what} has several columns named {frame.columns[found[0]]!r}; keep one.")
    return frame.iloc[:, found[0]] if found else None


def column_of(frame: pd.DataFrame, role: str, what: str) -> pd.Series:
    if (column := _find(frame, role, what)) is None:
        raise SimfairError(f"{what} has no column {role!r}; rename one. {suggest(role, map(str, frame))}")
    return column


def _factorized(column: pd.Series, what: str, holds: str = "id", sort: bool = False) -> tuple[Ints, pd.Index]:
    try:
        return pd.factorize(column, sort=sort)
    except (TypeError, NotImplementedError):
        raise SimfairError(
            f"{what}, column {column.name!r}: give each row one {holds}, not a list."
        ) from None


def _shown(value: Hashable) -> str:
    return repr(value.item() if isinstance(value, np.generic) else value)


def refuse_rows(bad: Bools, column: pd.Series, problem: str, what: str = "log") -> None:
    if bad.any():
        row = int(bad.argmax())
        raise SimfairError(
            f"{what}, column {column.name!r}, index {_shown(column.index[row])}: "
            f"{_shown(column.iloc[row])} {problem}."
        )


def catalogue_of(items: pd.DataFrame | pd.Series) -> Catalogue:
    if isinstance(items, pd.Series):
        items = item_table(items)
    if not isinstance(items, pd.DataFrame):
        raise SimfairError(f"items must be a DataFrame of item and group, not {type(items).__name__}.")
    if _find(items, "item", "items") is None and items.index.name is not None:
        items = items.reset_index()
    item, group = column_of(items, "item", "items"), column_of(items, "group", "items")
    for column in item, group:
        refuse_rows(column.isna().to_numpy(), column, "is missing", "items")
    codes, names = _factorized(group, "items", "group", sort=True)
    again = pd.Index(_factorized(item, "items")[0]).duplicated()
    if again.any():
        same = pd.DataFrame({"item": item.array, "group": codes}).duplicated().to_numpy()
        refuse_rows(again & ~same, item, "is in two groups; give each item one", "items")
    return Catalogue(_plain(pd.Index(item[~again])), codes[~again].astype(np.int32), _plain(names))


def _plain(index: pd.Index) -> pd.Index:
    categorical = isinstance(index, pd.CategoricalIndex)
    return (index.astype(index.categories.dtype) if categorical else index).rename(None)


def _users(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row of a logged-out user is a user of its own."""
    codes, ids = _factorized(column, "log")
    nobody = np.append(np.zeros(len(ids), bool) if ids.dtype.kind in "iuf" else ids.isin(NOBODY), True)
    if len(rows := np.flatnonzero(nobody[codes]) if nobody[:-1].any() or codes.min() < 0 else ()):
        codes[rows] = len(ids) + np.arange(len(rows))
        ids = ids.astype(object).append(pd.Index([f"(log row {row})" for row in rows], object))
    return codes, ids


def item_codes(column: pd.Series, ids: pd.Index, what: str = "log") -> Ints:
    if _dense(column, ids):
        lookup = np.full(int(ids.max()) + 1, -1, np.int32)
        lookup[ids] = np.arange(len(ids))
        codes = lookup[column.to_numpy()]
    else:
        categorical = isinstance(column.dtype, pd.CategoricalDtype)
        seen, values = (
            (column.array.codes, column.array.categories) if categorical else _factorized(column, what)
        )
        codes = np.append(ids.get_indexer(values), -1).astype(np.int32).take(seen)
    if codes.min(initial=0) < 0:
        refuse_rows(codes < 0, column, f"is not in items, whose ids have dtype {ids.dtype}", what)
    return codes


def _dense(column: pd.Series, ids: pd.Index) -> bool:
    if not all(isinstance(x.dtype, np.dtype) and x.dtype.kind == "i" and len(x) for x in (column, ids)):
        return False
    values = column.to_numpy()
    small = ids.min() >= 0 and ids.max() < DENSE_IDS * len(ids) + len(column)
    return small and values.min() >= 0 and values.max() <= ids.max()


def _clicks(column: pd.Series) -> Ints:
    values = column.to_numpy()
    if values.dtype.kind not in "biuf":
        refuse_rows(~column.isin([0, 1, False, True]).to_numpy(bool), column, "is not 0, 1, False or True")
    elif values.dtype.kind == "f" or values.min(initial=0) < 0 or values.max(initial=0) > 1:
        refuse_rows(
            (values != 0) & (values != 1), column, "is not 0 or 1; compare ratings with a threshold first"
        )
    return values.astype(np.int8, copy=False)


def _times(column: pd.Series) -> tuple[Ints | Floats, float]:
    """Numbers in the order of the times, exact where those are, and how many make a second."""
    if column.dtype.kind not in "iufMm":
        parsed = pd.to_datetime(column.astype(str), format="ISO8601", utc=True, errors="coerce")
        refuse_rows(
            parsed.isna().to_numpy(), column, "is not a number or an ISO time; convert it with pd.to_datetime"
        )
        column = parsed
    if column.hasnans:
        refuse_rows(column.isna().to_numpy(), column, "is not a time")
    if column.dtype.kind in "Mm":
        times = pd.DatetimeIndex(column) if column.dtype.kind == "M" else pd.TimedeltaIndex(column)
        return times.asi8, np.timedelta64(1, "s") / np.timedelta64(1, times.unit)
    ticks = column.to_numpy()
    if ticks.dtype.kind == "f":
        refuse_rows(np.isinf(ticks), column, "is not a time")
    return ticks, 1
