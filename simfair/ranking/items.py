"""The items to rank, checked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simfair.arrays import Floats, Ints
from simfair.errors import SimfairError


@dataclass(frozen=True, eq=False)
class Items:
    relevance: Floats
    group: Ints  # each item's index in `labels`
    labels: list[Any]  # sorted
    bias: Floats  # of the positions that get any attention

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.group)

    def by_group(self, values: Floats) -> Floats:
        """The sum of the items' `values` in each group."""
        return np.asarray(np.bincount(self.group, values), np.float64)


def checked_items(relevance: ArrayLike, groups: ArrayLike, position_bias: ArrayLike | None) -> Items:
    values = amounts(relevance, "relevance", "Turn raw scores into probabilities or ratings first.")
    group, labels = _coded(groups)
    if len(group) != len(values):
        raise SimfairError(
            f"relevance has {len(values):,} items but groups has {len(group):,}. Give one label for each item."
        )
    if (
        isinstance(relevance, pd.Series)
        and isinstance(groups, pd.Series)
        and not groups.index.equals(relevance.index)
    ):
        raise SimfairError("relevance and groups have different indexes. Pass groups.loc[relevance.index].")
    return Items(values, group, labels, attention(position_bias, len(values)))


def amounts(given: Any, name: str, remedy: str = "", *, lone: bool = False) -> Floats:
    """A copy of `given` as a vector of finite numbers, none negative. A `lone` number gives one."""
    try:
        values = np.array([given] if lone else given, np.float64)
    except (TypeError, ValueError) as error:
        raise SimfairError(f"{name} must hold only numbers: {error}.") from None
    if values.ndim != 1 or not len(values):
        raise SimfairError(f"{name} must be a list of at least one number, but has shape {values.shape}.")
    if not (values.min() >= 0 and values.max() < np.inf):
        first = np.argmin((values >= 0) & (values < np.inf))
        place = name if lone else f"{name}[{first}]"
        raise SimfairError(
            f"{place} is {values[first]:g}, but it must be finite and not negative. "
            f"{remedy if values[first] < 0 else ''}".strip()
        )
    return values


def _coded(groups: Any) -> tuple[Ints, list[Any]]:
    if isinstance(groups, list | tuple | range):
        groups = np.fromiter(groups, object, len(groups))  # NumPy would turn [1, "1"] into one label
    try:
        if getattr(groups, "ndim", 0) != 1:  # pandas 2 would make something of it
            raise TypeError
        group, labels = pd.factorize(groups, sort=True)
    except (TypeError, ValueError):
        raise SimfairError(
            "groups must be a list with one label for each item, such as ['a', 'a', 'b']."
        ) from None
    if len(group) and group.min() < 0:
        raise SimfairError(f"groups[{group.argmin()}] is missing. Give the item a group, or leave it out.")
    if isinstance(labels.dtype, pd.CategoricalDtype):  # which sorts by category
        recoded, labels = pd.factorize(labels.astype(object), sort=True)
        group = recoded[group]
    return group, labels.tolist()


def attention(position_bias: ArrayLike | None, n: int) -> Floats:
    """The bias of those of `n` positions that get any."""
    if position_bias is None:
        bias = np.arange(2.0, n + 2)
        return np.reciprocal(np.log2(bias, out=bias), out=bias)
    bias = amounts(position_bias, "position_bias")
    rises = np.flatnonzero(bias[1:] > bias[:-1])
    if len(rises):
        j = rises[0] + 1
        raise SimfairError(
            f"position_bias must not increase, but position_bias[{j}] is {bias[j]} after {bias[j - 1]}. "
            "List the positions from the most seen to the least."
        )
    if bias[0] == 0:
        raise SimfairError(
            "position_bias is all zero, so no item is seen. Give the first position some weight."
        )
    return bias[: min(n, np.count_nonzero(bias))]
