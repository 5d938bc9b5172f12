"""Rows in order of time. Every sort here packs key and row into one integer, which NumPy sorts fastest."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simfair.arrays import Floats, Ints

BLOCK = 2**14  # rows that are shuffled at once, so that they stay in the cache


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Each task's result, from threads, as Arrow and NumPy release the GIL. Arrow's count obeys OMP_NUM_THREADS."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(lambda task: task(), tasks))


def by_time(time: Ints | Floats) -> tuple[Ints | None, Ints | Floats]:
    """A stable argsort, or None if the times are in order, and the sorted times."""
    if (time[1:] >= time[:-1]).all():
        return None, time
    low, high = float(time.min()), float(time.max())
    steps = 2.0 ** (61 - len(time).bit_length())
    step = max(high / steps - low / steps, max(-low, high) / 2**52, 1e-300)  # so that no key overflows
    coarse = np.divide(time, np.float64(step), out=np.empty(len(time), np.int64), casting="unsafe")
    coarse -= coarse.min()
    order = _argsort(coarse)
    time = time[order]
    if (time[1:] < time[:-1]).any():  # times too close for the coarse key; little is left to do
        finer = np.argsort(time, kind="stable")
        return order[finer], time[finer]
    return order, time


def _argsort(key: Ints) -> Ints:
    """Overwrites `key`, an int64 array of values from 0 that leave enough bits for the row."""
    bits = len(key).bit_length()
    key <<= bits
    key |= np.arange(len(key), dtype=np.int32)
    key.sort()
    key &= (1 << bits) - 1
    return key


def by_keys(*keys: Ints) -> Ints:
    """A stable argsort by int32 keys from 0, the first mattering most. One pass takes as many as fit."""
    room, used = 63 - len(keys[0]).bit_length(), 0
    packed, rest = np.zeros(len(keys[0]), np.int64), list(keys)
    while rest and used + (width := int(rest[-1].max()).bit_length()) <= room:
        packed |= np.left_shift(rest.pop(), used, dtype=np.int64)
        used += width
    order = _argsort(packed)
    return order[by_keys(*(key[order] for key in rest))] if rest else order


def shuffle_ties(time: Ints | Floats, content: Sequence[Any], slate: Ints | None = None) -> int:
    """Shuffle in place the rows of each time, which is sorted, and count those that repeat another.

    Sorting them by `content` forgets the file's order, and a fixed random stream then permutes them, so that the
    order owes nothing to ids or clicks. The rows of a `slate`, one of those columns, stay together and sorted.
    """
    turn = None if slate is None else np.random.default_rng(0).permutation(int(slate.max()) + 1)

    def shuffle(start: int, stop: int) -> int:
        same = np.append(False, time[start + 1 : stop] == time[start : stop - 1])
        tied = np.flatnonzero(same | np.append(same[1:], False))
        if not len(tied):
            return 0
        rows, moment, again = start + tied, np.cumsum(~same[tied], dtype=np.int32), np.flatnonzero(same[tied])
        keys = [c[rows] if c.dtype.kind == "i" else pd.factorize(c[rows], sort=True)[0] for c in content]
        if slate is not None and turn is not None:
            order, again = by_keys(moment, turn[slate[rows]], *keys), again[:0]
        else:
            order = by_keys(moment, *keys)
            for key in keys:
                again = again[key[order[again]] == key[order[again - 1]]]
            order = order[by_keys(moment, np.random.default_rng(start).integers(2**24, size=len(rows)))]
        for column in content:
            column[rows] = column[rows[order]]
        return len(again)

    edges = [*np.unique(np.searchsorted(time, time[::BLOCK])).tolist(), len(time)]
    return sum(together(*(partial(shuffle, *ends) for ends in pairwise(edges))))
