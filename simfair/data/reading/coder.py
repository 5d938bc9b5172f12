"""Codes for millions of short ids. Arrow's encoder waits on memory for each row in turn; here the waits overlap."""

import numpy as np
import pyarrow as pa

from simfair.arrays import Ints
from simfair.compiled import SCATTER, jit
from simfair.intrinsics import prefetch

BATCH, AHEAD = 2**16, 16


def code(cells: pa.ChunkedArray, longest: int) -> tuple[Ints, pa.Array]:
    """A code for each row, in order of first appearance, and the text of each. No cell is over `longest` bytes."""
    width, count, done = longest // 8 + 1, 0, 0
    table, codes, values = np.zeros((0, width + 1), np.int64), np.empty(len(cells), np.int32), []
    for batch in pa.table([cells.fill_null("")], ["v"]).to_batches(BATCH):
        text, own = batch["v"], codes[done : done + len(batch)]
        if len(table) < 2 * (count + len(text)):
            known = table[table[:, -1] > 0]
            table = np.zeros((2 << (count + len(text)).bit_length(), width + 1), np.int64)
            _look_up(known[known[:, -1].argsort(), :-1], table, np.empty(count, np.int32), 0)
        offsets = np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)
        data = np.append(
            np.frombuffer(text.buffers()[2], np.uint8)[offsets[0] : offsets[-1]], np.zeros(8, np.uint8)
        )
        words = np.ndarray(len(data) - 7, np.int64, data, strides=(1,))  # one from each byte on
        new = _look_up(_packed(offsets, words, width), table, own, count)
        values.append(text.take(new))
        count, done = count + len(new), done + len(text)
    return codes, pa.concat_arrays(values)


@jit
def _packed(offsets: Ints, words: Ints, width: int) -> Ints:
    """Each text as a row of whole numbers, whose last byte is its length."""
    keys = np.zeros((len(offsets) - 1, width), np.int64)
    for i in range(len(keys)):
        start, size = np.uint32(offsets[i] - offsets[0]), np.uint32(offsets[i + 1] - offsets[i])
        for w in range(size // 8 + 1):
            left = min(int(size) - 8 * w, 8)  # bytes; the mask takes two shifts, as one of 64 is undefined
            keys[i, w] = words[np.uint64(start + 8 * w)] & ((1 << 4 * left << 4 * left) - 1)
        keys[i, np.uint64(width - 1)] |= np.int64(size) << 56
    return keys


@jit
def _look_up(keys: Ints, table: Ints, codes: Ints, count: int) -> Ints:
    """Fill `codes` from a hash table of `count` keys, each before its code + 1. Returns the rows that were added."""
    (n, width), mask, last = keys.shape, len(table) - 1, np.uint64(keys.shape[1])
    rows, new, added = np.zeros(n + AHEAD, np.uint32), np.empty(n, np.int64), 0
    for i in range(n):
        state = 0
        for w in range(width):
            state = (state ^ keys[i, w]) * SCATTER
            state ^= state >> 32
        rows[i] = (state * SCATTER >> 32) & mask
    for i in range(n):
        prefetch(table, rows[i + AHEAD])
        row, w = rows[i], 0
        while w < width and table[row, last]:
            same = table[row, np.uint64(w)] == keys[i, np.uint64(w)]
            row, w = (row, w + 1) if same else (np.uint32((row + 1) & mask), 0)
        if w < width:
            new[added], added = i, added + 1
            for w in range(width):
                table[row, w] = keys[i, w]
            table[row, last] = count + added
        codes[i] = table[row, last] - 1
    return new[:added]
