"""The exposure that each item is owed: a share, by its worth, of the traffic that passed while it was on offer."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Log
from simfair.errors import SimfairError
from simfair.utility.counts import rate

UNSEEN_REACH = (
    3.0  # Chao's estimate is a lower bound; the true number is taken to be at most this many times it
)
LEAST_VALUE = 0.001  # of a click, over the mean click's, so that every ratio is finite
VALUE_PRIOR = 0.1  # where the variance of items' and of groups' relative values starts


class Merit(NamedTuple):
    """What each group is owed. The errors are those of its logarithm."""

    share: Floats
    variance: Floats  # of the errors that are a group's own
    shifts: Floats  # causes × groups: what one standard deviation of a shared cause adds

    @property
    def error(self) -> Floats:
        """The standard error of the logarithm of each share."""
        own = (1 - 2 * self.share) * self.variance + self.share**2 @ self.variance
        shared = self.shifts - (self.shifts @ self.share)[:, None]
        return np.sqrt(np.maximum(own, 0) + (shared**2).sum(axis=0))

    def draw(self, rng: np.random.Generator) -> Floats:
        """Shares that are as plausible, given the errors."""
        errors = rng.normal(0, np.sqrt(self.variance)) + rng.standard_normal(len(self.shifts)) @ self.shifts
        drawn = self.share * np.exp(errors)
        return drawn / drawn.sum()


class Offers(NamedTuple):
    """When items were on offer. The log's time is cut into spells, in each of which the offer stays the same."""

    first: Ints  # by item, its first spell
    end: Ints  # by item, the spell after its last
    starts: Ints  # by spell, its first row of the log

    @classmethod
    def of(cls, log: Log, catalogue: Catalogue, timed: bool = True) -> "Offers":
        """An item is on offer from its upload to its expiry, and in any case from its first row to its last."""
        first, end = np.zeros(catalogue.n_items, np.int64), np.full(catalogue.n_items, len(log))
        if timed and catalogue.upload is not None:
            first = np.searchsorted(log.time, np.nan_to_num(catalogue.upload, nan=-np.inf))
            np.minimum.at(first, log.item, np.arange(len(log)))
        if timed and catalogue.expires is not None:
            end = np.searchsorted(log.time, catalogue.expires)
            np.maximum.at(end, log.item, np.arange(1, len(log) + 1))
        end = np.maximum(first, end)
        edges = np.unique(np.concatenate([[0, len(log)], first, end]))
        return cls(np.searchsorted(edges, first), np.searchsorted(edges, end), edges[:-1])

    def traffic(self, log: Log, rows: Ints | None = None) -> Floats:
        """The exposure in each spell, of the whole log or of some of its rows, in order."""
        edges = np.append(self.starts, len(log))
        if rows is not None:
            edges = np.searchsorted(rows, edges)
        if log.attention is None:
            return np.diff(edges).astype(float)
        attention = log.attention if rows is None else log.attention[rows]
        return np.diff(np.append(0, np.cumsum(attention, dtype=float))[edges])

    def owed(self, worth: Floats, traffic: Floats) -> Floats:
        """By item. Each spell's traffic is shared among the items then on offer, so the sum is all the traffic."""
        size = len(traffic) + 1
        offered = np.cumsum(np.bincount(self.first, worth, size) - np.bincount(self.end, worth, size))[:-1]
        each = np.divide(traffic, offered, out=np.zeros(len(traffic)), where=offered > 1e-12 * worth.sum())
        so_far = np.append(0, np.cumsum(each))
        return worth * (so_far[self.end] - so_far[self.first])


def unseen_items(rows: Ints, catalogue: Catalogue) -> tuple[Floats, Floats]:
    """By group, how many items were never shown, going by those shown once and twice: a guess, and the most."""
    once, twice = (catalogue.totals(rows == times) for times in (1, 2))
    guess = once * np.maximum(once - 1, 0) / (2 * twice + 2)  # Chao's, corrected for bias
    return guess, UNSEEN_REACH * (once + 2 * np.sqrt(once)) ** 2 / (2 * twice + 2)


def click_values(log: Log, clicks: Ints, value: Floats, catalogue: Catalogue) -> tuple[Floats, Floats]:
    """What a click on each item is worth, over the mean click, and the variance of each group's log worth.

    An item's mean is drawn towards its group's, and that towards 1. `clicks` and `value` are sums by item.
    """
    clicked = log.take(np.flatnonzero(log.click))
    values = pd.Series(clicked.value, dtype=float) * clicks.sum() / value.sum()
    within = values - values.groupby(clicked.item).transform("mean")
    scatter = (within @ within + VALUE_PRIOR) / (len(clicked) - len(np.unique(clicked.item)) + 1)
    group, size = catalogue.group, np.bincount(catalogue.group)
    observed = np.nan_to_num(rate(value, clicks)) * clicks.sum() / value.sum()
    of_items = of_groups = VALUE_PRIOR
    for _ in range(10):
        precision = clicks / (scatter + clicks * of_items)
        known = catalogue.totals(precision) + 1 / of_groups
        mean = (catalogue.totals(precision * observed) + 1 / of_groups) / known
        trust = precision * of_items
        worth = mean[group] + trust * (observed - mean[group])
        variance = (
            catalogue.totals(1 - trust) * of_items + catalogue.totals(1 - trust) ** 2 / known
        ) / size**2
        of_items = (np.sum((worth - mean[group]) ** 2) + VALUE_PRIOR) / (trust.sum() + 1)
        of_groups = (np.sum((mean - 1) ** 2) + VALUE_PRIOR) / (np.sum(1 - 1 / (known * of_groups)) + 1)
    worth = np.maximum(worth, LEAST_VALUE)
    return worth, np.minimum(variance / (catalogue.totals(worth) / size) ** 2, 1)


def given_merit(source: object, names: pd.Index) -> Floats:
    """By group code, from a Series or mapping by group, or a file or DataFrame with the columns group and merit."""
    from simfair.data.reading.columns import Column, read_columns

    if isinstance(source, pd.Series | Mapping):
        source = pd.Series(source).rename_axis("group").reset_index(name="merit")
    if not isinstance(source, pd.DataFrame) and not Path(str(source)).expanduser().exists():
        raise SimfairError(f"merit is {source!r}. Give utility, size, equal, or a table of group and merit.")
    columns = {"group": Column("group", "text"), "merit": Column("merit", "number")}
    table = read_columns(source, columns, what="merit").frame
    given = pd.Series(table["merit"].to_numpy(float), table["group"].astype(str))
    if len(twice := given.index[given.index.duplicated()]):
        raise SimfairError(f"merit has the group {twice[0]!r} twice. Give one number for each group.")
    given = given.reindex(names.astype(str))
    if len(bad := given.index[~given.between(0, np.inf, inclusive="neither")]):
        raise SimfairError(
            f"merit lacks a number above 0 for {len(bad):,} of the {len(names):,} groups, first {bad[0]!r}."
        )
    return given.to_numpy()
