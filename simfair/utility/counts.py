"""Clicks and exposure by item. A record's exposure is its attention, or 1 in a log without positions."""

from typing import Any

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.data.log import Log

Counts = tuple[Ints, Ints | Floats]  # clicks, exposure


def count(log: Log | None, n_items: int) -> Counts:
    """Totals by item. A missing log counts as empty."""
    both = np.zeros(2 * n_items, np.int64)
    if log is not None:
        np.add.at(both, 2 * log.item + log.click, 1)
        if log.attention is not None:
            return both[1::2].copy(), np.bincount(log.item, log.attention, n_items)
    return both[1::2].copy(), both[::2] + both[1::2]


def rate(clicks: Ints | Floats, exposure: Ints | Floats) -> Floats:
    """NaN where there is no exposure. A few clicks at low positions can take it above 1."""
    return np.divide(clicks, exposure, out=np.full(len(clicks), np.nan), where=exposure > 0)


def running_counts(log: Log, n_items: int) -> Counts:
    """For each record, its item's totals up to and including it."""
    clicks = _running(log.item, log.click, np.zeros(n_items, np.int32))
    if log.attention is None:
        return clicks, running_records(log, n_items)
    return clicks, _running(log.item, log.attention, np.zeros(n_items))


def running_records(log: Log, n_items: int) -> Ints:
    """For each record, its number among its item's, from 1."""
    return _running(log.item, np.ones(len(log), np.int8), np.zeros(n_items, np.int32))


def _running(item: Ints, amount: Any, totals: Any) -> Any:
    so_far = np.empty(len(item), totals.dtype)
    _accumulate(item, amount, totals, so_far)
    return so_far


@jit
def _accumulate(item: Ints, amount: Any, totals: Any, so_far: Any) -> None:
    for r in range(len(item)):
        totals[item[r]] += amount[r]
        so_far[r] = totals[item[r]]
