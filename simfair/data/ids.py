"""Ids as text, and their dense codes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simfair.arrays import Ints


def natural(ids: pd.Index) -> pd.Index:
    """Text ids in an order that no file's order can change: whole numbers by value, then the rest by name."""
    return ids[_natural_order(_text(ids))]


def _text(ids: pd.Index) -> pa.Array:
    text = pa.array(ids.astype(str), pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _natural_order(text: pa.Array) -> Ints:
    digits = pc.if_else(pc.ascii_is_decimal(text), pc.binary_length(text), np.iinfo(np.int64).max).to_numpy()
    by_name = pc.sort_indices(text).to_numpy().astype(np.intp)
    return by_name[np.argsort(digits[by_name], kind="stable")]


def encode(columns: Sequence[pd.Series]) -> tuple[list[Ints], pd.Index]:
    """One int32 coding for several columns of ids. Returns each column's codes, and the ids by code."""
    parts = [c.array if c.dtype == "category" else pd.Categorical(c) for c in columns]
    used = [np.zeros(len(part.categories), bool) for part in parts]
    for part, marks in zip(parts, used, strict=True):
        marks[part.codes] = True
    text = pa.concat_arrays([_text(p.categories).filter(marks) for p, marks in zip(parts, used, strict=True)])
    place = np.arange(len(text))
    if len(parts) > 1:
        coded = pc.dictionary_encode(text)
        place, text = coded.indices.to_numpy(), coded.dictionary
    order = _natural_order(text)
    rank = np.empty(len(text), np.int32)
    rank[order] = np.arange(len(text))
    codes, start = [], 0
    for part, marks in zip(parts, used, strict=True):
        lookup = np.zeros(len(marks), np.int32)
        lookup[marks] = rank[place[start : start + marks.sum()]]
        codes.append(lookup[part.codes])
        start += marks.sum()
    return codes, pd.Index(text.take(order).to_pandas(), dtype=str)
