"""The types that every reader produces. Users, items and groups are dense integer codes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats, Ints
from simfair.errors import SimfairError
from simfair.storage import fingerprint


@dataclass(frozen=True, eq=False)
class Log:
    """Exposure records. A data set's logs are in order of time."""

    user: Ints  # int32
    item: Ints  # int32
    time: Floats  # float64 seconds
    click: Ints  # int8, 0 or 1
    rating: Floats | None = None  # the graded feedback that `click` was cut from, if any
    request: Ints | None = None  # int32; the rows of one slate share it
    position: Ints | None = None  # int16, 0 at the top of the slate
    attention: Floats | None = None  # float32: the weight of the row's position. None: every row weighs 1
    value: Floats | None = None  # float32: what the row's click was worth, such as watch time or revenue
    segment: Ints | None = None  # int32: the row's code in `Dataset.segments`

    def __len__(self) -> int:
        return len(self.item)

    def take(self, rows: Ints | Bools | slice) -> Log:
        """The given rows, with all codes unchanged."""
        if not isinstance(rows, slice):  # or each column would work out the same places again
            rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows.astype(np.intp, copy=False)
        return replace(self, **{name: c[rows] for name, c in vars(self).items() if c is not None})


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The items, exposed or not, each in one group."""

    item_ids: pd.Index  # the user's own ids, by item code
    group: Ints  # int32 group code, by item code
    group_names: pd.Index  # by group code; no group is empty
    upload: Floats | None = None  # upload time in seconds, by item code
    features: Floats | None = None  # items × features
    labels: Sequence[tuple[str, ...]] | None = None  # all of an item's labels as listed, by item code
    expires: Floats | None = None  # when each item leaves the offer, in seconds; infinite if it never does

    @property
    def n_items(self) -> int:
        return len(self.group)

    @property
    def n_groups(self) -> int:
        return len(self.group_names)

    def totals(self, by_item: Floats | Ints | Bools) -> Floats:
        """The sum over each group's items."""
        return np.bincount(self.group, by_item, self.n_groups).astype(np.float64, copy=False)


class Totals(NamedTuple):
    """Exact sums over a log too long to hold. Several entries may share an item, position and segment."""

    item: Ints
    rows: Ints
    clicks: Ints
    position: Ints | None = None
    value: Floats | None = None
    segment: Ints | None = None
    time: Floats | None = None  # one of the entry's times, if entries were kept apart by day


class Attention(NamedTuple):
    """The weights behind `Log.attention`."""

    weights: Floats  # by position, the largest being 1
    source: str  # given, random, pairs, items or default
    error: float  # the standard error of a, if the weights should be multiplied by rank ** a


@dataclass(frozen=True, eq=False)
class Dataset:
    """A system's log, its catalogue, and whatever is known of fair utility."""

    name: str  # as shown to the user
    log: Log
    catalogue: Catalogue
    user_ids: pd.Index | None  # None: the source has no users, and each row counts as its own
    timed: bool = True  # False: the source has no times, and `time` counts rows
    random: Log | None = None  # exposures to users drawn at random, in the same codes
    true_utility: Floats | None = None  # by item code; known only for synthetic data
    notes: tuple[str, ...] = ()  # what the reader dropped, merged or assumed, in sentences
    counts: Mapping[str, int] = field(default_factory=dict)  # the same, in numbers
    listed: bool = True  # False: no item table was given, so items never shown are unknown
    segments: pd.Index | None = None  # the values of the column that the log was to be parted by
    attention: Attention | None = None  # None: the logs have no positions
    totals: Totals | None = None  # if `log` holds only a sample of the users, the sums over all of them

    @cached_property
    def n_users(self) -> int:
        if self.user_ids is not None:
            return len(self.user_ids)
        return 1 + max(int(log.user.max(initial=0)) for log in (self.log, self.random) if log is not None)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything that a result can depend on does."""
        items = self.catalogue
        columns = [c for log in (self.log, self.random) if log is not None for c in vars(log).values()]
        labels = [
            None if ids is None else pd.util.hash_pandas_object(ids, categorize=False).to_numpy()
            for ids in (self.user_ids, items.item_ids, items.group_names, self.segments)
        ]
        by_item = items.group, items.upload, items.expires, items.features, self.true_utility
        return fingerprint(*columns, *labels, *by_item, self.listed, *(self.totals or ()))

    def require(self, purpose: str, *, users: bool = False, times: bool = False) -> None:
        """Refuse a purpose that needs a column which the source lacks."""
        for lacking, column in (
            (users and self.user_ids is None, "user"),
            (times and not self.timed, "time"),
        ):
            if lacking:
                raise SimfairError(
                    f"{purpose} needs a {column} for each row, and {self.name} has none. "
                    f"For a table that has such a column, name it with data.columns.{column}=NAME."
                )
