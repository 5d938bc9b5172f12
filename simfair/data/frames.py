"""A `Dataset` from a caller's DataFrames."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats, Ints
from simfair.data.log import Catalogue, Dataset, Log
from simfair.data.order import by_time
from simfair.data.threads import together
from simfair.errors import SimfairError, suggest

DENSE_IDS = 8  # whole-number ids are looked up in an array if it is at most this many times their number


def from_frames(
    log: pd.DataFrame, items: pd.DataFrame | pd.Series, *, keep_order: bool = False, users: bool = True
) -> tuple[Dataset, Ints]:
    """Check and encode a log (item, click, perhaps user and time) and its items (item, group).

    `items` may also be a Series of group by item. Item codes follow its order, and groups are never merged.
    Returns the data set and `order`: its row i is `log.iloc[order[i]]`. Rows are sorted stably by time,
    unless `keep_order` is set, when `time` counts rows. With `users=False` each row counts as its own user.
    """
    if not isinstance(log, pd.DataFrame):
        raise SimfairError(
            f"log must be a DataFrame, not {type(log).__name__}; simfair.read_log reads files."
        )
    catalogue = _catalogue(items)
    if log.empty:
        raise SimfairError("log has no rows.")
    timed = "time" in log and not keep_order
    item, (user, user_ids), click, (ticks, per_second) = together(
        lambda: _item_codes(_column(log, "item", "log"), catalogue.item_ids),
        lambda: _users(_column(log, "user", "log")) if users and "user" in log else (None, None),
        lambda: _clicks(_column(log, "click", "log")),
        lambda: _times(_column(log, "time", "log")) if timed else (np.arange(len(log)), 1),
    )
    order, ticks = by_time(ticks)
    if order is None:
        order = np.arange(len(log))
    else:
        item, click = item.take(order), click.take(order)
        user = None if user is None else user.take(order)
    user = np.arange(len(log), dtype=np.int32) if user is None else user.astype(np.int32)
    time = ticks.astype(np.float64, copy=False) if per_second == 1 else ticks / per_second
    more = {name: column.take(order) for name, column in _slates(log).items()}
    return Dataset("the log", Log(user, item, time, click, **more), catalogue, user_ids, timed), order


def _slates(log: pd.DataFrame) -> dict[str, Ints]:
    found = {}
    if "request" in log:
        found["request"] = _users(log["request"])[0].astype(np.int32)
    if "position" in log and log["position"].dtype.kind in "iu":
        found["position"] = (
            (log["position"] - (log["position"].min() > 0)).clip(0, 2**15 - 1).to_numpy(np.int16)
        )
    return found


def _column(frame: pd.DataFrame, name: str, what: str) -> pd.Series:
    if name not in frame:
        raise SimfairError(f"{what} has no column {name!r}; rename one. {suggest(name, map(str, frame))}")
    if frame[name].ndim > 1:
        raise SimfairError(f"{what} has several columns named {name!r}; keep one.")
    return frame[name]


def _shown(value: Hashable) -> str:
    return repr(value.item() if isinstance(value, np.generic) else value)


def _refuse(bad: Bools, column: pd.Series, problem: str, what: str = "log") -> None:
    if bad.any():
        row = int(bad.argmax())
        raise SimfairError(
            f"{what}, column {column.name!r}, index {_shown(column.index[row])}: "
            f"{_shown(column.iloc[row])} {problem}."
        )


def _catalogue(items: pd.DataFrame | pd.Series) -> Catalogue:
    if isinstance(items, pd.Series):
        items = items.rename("group").rename_axis("item").reset_index()
    if not isinstance(items, pd.DataFrame):
        raise SimfairError(f"items must be a DataFrame of item and group, not {type(items).__name__}.")
    if "item" not in items and items.index.name == "item":
        items = items.reset_index()
    item, group = _column(items, "item", "items"), _column(items, "group", "items")
    for column in item, group:
        _refuse(column.isna().to_numpy(), column, "is missing", "items")
    try:
        codes, names = pd.factorize(group, sort=True)
    except TypeError:
        raise SimfairError("items, column 'group': give each item one group, not a list.") from None
    again = item.duplicated().to_numpy()
    if again.any():
        same = pd.DataFrame({"item": item.array, "group": codes}).duplicated().to_numpy()
        _refuse(again & ~same, item, "is in two groups; give each item one", "items")
    upload, expires = (_offer(items[~again], name) for name in ("upload", "expires"))
    ids = _plain(pd.Index(item[~again]))
    return Catalogue(ids, codes[~again].astype(np.int32), _plain(names), upload, expires=expires)


def _offer(items: pd.DataFrame, name: str) -> Floats | None:
    if name not in items or not (known := items[name].notna() & (items[name] != np.inf)).any():
        return None
    ticks, per_second = _times(items[name][known])
    seconds = np.full(len(items), ticks.min() / per_second if name == "upload" else np.inf)
    seconds[known] = ticks / per_second
    return seconds


def _plain(index: pd.Index) -> pd.Index:
    categorical = isinstance(index, pd.CategoricalIndex)
    return (index.astype(index.categories.dtype) if categorical else index).rename(None)


def _users(column: pd.Series) -> tuple[Ints, pd.Index]:
    codes, ids = pd.factorize(column)
    _refuse(codes < 0, column, "is missing")
    return codes, ids


def _item_codes(column: pd.Series, ids: pd.Index) -> Ints:
    if _dense(column, ids):
        lookup = np.full(int(ids.max()) + 1, -1, np.int32)
        lookup[ids] = np.arange(len(ids))
        codes = lookup.take(column.to_numpy())
    else:
        categorical = isinstance(column.dtype, pd.CategoricalDtype)
        seen, values = (column.array.codes, column.array.categories) if categorical else pd.factorize(column)
        codes = np.append(ids.get_indexer(values), -1).astype(np.int32).take(seen)
    if codes.min(initial=0) < 0:
        _refuse(codes < 0, column, f"is not in items, whose ids have dtype {ids.dtype}")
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
        _refuse(~column.isin([0, 1, False, True]).to_numpy(bool), column, "is not 0, 1, False or True")
    elif values.dtype.kind == "f" or values.min(initial=0) < 0 or values.max(initial=0) > 1:
        _refuse(
            (values != 0) & (values != 1), column, "is not 0 or 1; compare ratings with a threshold first"
        )
    return values.astype(np.int8, copy=False)


def _times(column: pd.Series) -> tuple[Ints | Floats, float]:
    """Numbers in the order of the times, exact where those are, and how many make a second."""
    if column.dtype.kind not in "iufMm":
        parsed = pd.to_datetime(column.astype(str), format="ISO8601", utc=True, errors="coerce")
        _refuse(
            parsed.isna().to_numpy(), column, "is not a number or an ISO time; convert it with pd.to_datetime"
        )
        column = parsed
    if column.hasnans:
        _refuse(column.isna().to_numpy(), column, "is not a time")
    if column.dtype.kind in "Mm":
        times = pd.DatetimeIndex(column) if column.dtype.kind == "M" else pd.TimedeltaIndex(column)
        return times.asi8, np.timedelta64(1, "s") / np.timedelta64(1, times.unit)
    ticks = column.to_numpy()
    if ticks.dtype.kind == "f":
        _refuse(np.isinf(ticks), column, "is not a time")
    return ticks, 1
