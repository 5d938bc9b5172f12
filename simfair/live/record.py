"""What happened in a run. Merit and every metric are computed from this, whichever process caused it."""

from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from simfair.arrays import Bools, Floats, Ints
from simfair.data.log import Log
from simfair.errors import SimfairError
from simfair.live.traffic import Traffic
from simfair.strategies.slate import EMPTY


class Slates(NamedTuple):
    """What became of each request of the traffic."""

    item: Ints  # requests × slots, as are `click` and `random`. A user who stayed away has only EMPTY slots
    click: Ints
    random: Bools
    depth: Ints  # how many slots the platform sees as read
    expected: Floats  # the true expectation of its clicks
    appeal: Floats  # the sum of its items' true chances, weighted by position
    before: Ints  # how many slates were served before it; one more entry counts them all

    @classmethod
    def empty(cls, n: int, slate: int) -> Self:
        by_slot = (
            np.full((n, slate), EMPTY, np.int32),
            np.zeros((n, slate), np.int8),
            np.zeros((n, slate), np.bool_),
        )
        return cls(*by_slot, np.zeros(n, np.int32), np.zeros(n), np.zeros(n), np.zeros(n + 1, np.int64))

    @property
    def served(self) -> Bools:
        return np.diff(self.before) > 0


class Delivered(NamedTuple):
    """The feedback that the platform has had, in order of delivery. Only the first `size[0]` rows are filled."""

    user: Ints
    item: Ints
    time: Floats  # of the exposure
    click: Ints
    attention: Floats
    random: Bools
    size: Ints

    @classmethod
    def starting_from(cls, history: Log, room: int) -> Self:
        n, given = len(history), (history.user, history.item, history.time, history.click, 1, False)
        columns = [np.empty(n + room, kind) for kind in ("i4", "i4", "f8", "i1", "f4", "?")]
        for column, values in zip(columns, given, strict=True):
            column[:n] = values
        return cls._make([*columns, np.array([n])])

    @property
    def log(self) -> Log:
        whole = Log(self.user, self.item, self.time, self.click, attention=self.attention)
        return whole.take(slice(self.size[0]))


class Turnover(NamedTuple):
    """The items, or the users, that came and went, in order. All were there before the first change."""

    made: Ints  # how many requests had been made
    time: Floats
    code: Ints
    sign: Ints  # 1 if it came, and -1 if it went

    def present(self, n: int, now: float) -> Bools:
        own = slice(np.searchsorted(self.time, now, side="right"))
        return np.bincount(self.code[own], self.sign[own], n) == 0


class Roster:
    """Which items, or which users, are on the platform, and every change to that."""

    def __init__(self, n: int) -> None:
        self._present, self._changes = bytearray([True]) * n, array("d")  # both are quick one at a time
        self.present = np.frombuffer(self._present, np.bool_)

    def set(self, code: int, present: bool, made: int, time: float) -> bool:
        """Returns whether that is a change."""
        if self._present[code] == present:
            return False
        self._present[code] = present
        self._changes.extend((made, time, code, 1 if present else -1))
        return True

    @property
    def turnover(self) -> Turnover:
        made, time, code, sign = np.array(self._changes).reshape(-1, 4).T
        return Turnover(made.astype(np.int64), time.copy(), code.astype(np.int64), sign.astype(np.int64))


class Listing:
    """An item is on offer while it is alive and no process has removed it. One that was driven away stays owed."""

    KEPT, DRIVEN_AWAY, REMOVED = range(3)

    def __init__(self, n: int) -> None:
        self.offered, self.owed = Roster(n), Roster(n)
        self.alive, self.standing = bytearray([True]) * n, bytearray(n)

    def update(self, item: int, made: int, time: float) -> bool:
        """Follow a change to `alive` or `standing`. Returns whether the item came or went."""
        standing = self.standing[item] if self.alive[item] else self.REMOVED
        self.owed.set(item, standing != self.REMOVED, made, time)
        return self.offered.set(item, standing == self.KEPT, made, time)


def codes_of(noun: str, ids: pd.Index, given: Iterable[Any]) -> list[int]:
    return [code_of(noun, ids, one) for one in (given if is_list_like(given) else [given])]


def code_of(noun: str, ids: pd.Index, one: Any) -> int:
    try:
        return int(ids.get_loc(one))
    except (KeyError, TypeError, pd.errors.InvalidIndexError):
        raise SimfairError(
            f"The world has no {noun} {one!r}. Its {noun}s begin {ids[:3].tolist()}."
        ) from None


class Record(NamedTuple):
    traffic: Traffic
    attention: Floats  # by slot
    slates: Slates
    items: Turnover
    users: Turnover
    owed: Turnover  # as `items`, but those that were driven away stay
    end: float  # in seconds


def earnings(items: Turnover, before: Ints, requests: slice, utility: Floats, listed: Floats) -> Floats:
    """What each item earns over these requests, when each slate is shared among the items then on offer by utility.

    `before` is that of the `Slates`. `listed`, 1 for each item on offer as they begin, is brought up to their end.
    """
    own = slice(*np.searchsorted(items.made, [requests.start, requests.stop]))
    item, sign = items.code[own], items.sign[own]
    slates = np.diff(before[np.r_[requests.start, items.made[own], requests.stop]])
    offered = utility @ listed + np.append(0, np.cumsum(sign * utility[item]))
    clock = np.cumsum(
        np.divide(slates, offered, out=np.zeros(len(slates)), where=offered > 1e-9 * utility.sum())
    )
    listed += np.bincount(item, sign, len(listed))
    spells = listed * clock[-1] - np.bincount(item, sign * clock[:-1], len(listed))
    return utility * np.where(spells > 1e-12 * clock[-1], spells, 0)
