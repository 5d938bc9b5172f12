"""Rows in order of time. Every sort here packs key and row into one integer, which NumPy sorts fastest."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simfair.arrays import Floats, Ints


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Each task's result, from threads, as Arrow and NumPy release the GIL. Arrow's count obeys OMP_NUM_THREADS."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(lambda task: task(), tasks))


def by_time(time: Ints | Floats) -> tuple[Ints | None, Ints | Floats]:
    """A stable argsort, or None if the times are in order, and the sorted times."""
    if (time[1:] >= time[:-1]).all():
        return None, time
    low, high = float(time.min()) / 2, float(time.max()) / 2  # halves, whose difference cannot overflow
    coarse = time / np.float64(2)
    coarse -= low
    coarse /= high - low or 1
    coarse *= 2.0 ** (62 - len(time).bit_length())
    order = _argsort(coarse.astype(np.int64))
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


def shuffle_ties(
    time: Ints | Floats, content: Sequence[Ints | Floats], slate: Ints | None
) -> tuple[Ints, Ints, int]:
    """The rows that share their time, which is sorted; the same rows shuffled; and how many repeat another.

    Sorting them by `content` forgets the file's order, and a fixed random stream then permutes them, so that the
    order owes nothing to ids or clicks. The rows of a `slate` stay together, sorted by content.
    """
    same = time[1:] == time[:-1]
    rows = np.flatnonzero(np.append(same, False) | np.append(False, same))
    if not len(rows):
        return rows, rows, 0
    tied = slice(None) if len(rows) == len(time) else rows
    moment, rng = np.cumsum(~np.append(False, same)[tied], dtype=np.int32), np.random.default_rng(0)
    keys: list[Any] = [
        c[tied] if c.dtype.kind == "i" else pd.factorize(c[tied], sort=True)[0] for c in content
    ]
    if slate is not None:
        return rows, rows[by_keys(moment, rng.permutation(int(slate.max()) + 1)[slate[tied]], *keys)], 0
    order, again = by_keys(moment, *keys), np.flatnonzero(moment[1:] == moment[:-1])
    for key in keys:
        again = again[key[order[again]] == key[order[again + 1]]]
    bits = min(31, 63 - len(rows).bit_length() - int(moment[-1]).bit_length())  # as many as one pass takes
    return (
        rows,
        rows[order[by_keys(moment, rng.integers(2**bits, size=len(rows), dtype=np.int32))]],
        len(again),
    )
