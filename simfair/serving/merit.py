"""What each group is owed, and the attention of each slot, from what a caller says about them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simfair.arrays import Floats
from simfair.errors import SimfairError, suggest
from simfair.ranking.items import attention

Merit: TypeAlias = str | pd.Series | Mapping[Any, float]
RULES = ("size", "equal", "score")
LONGEST_SLATE = 10_000
NEGATIVE_SCORE = (
    "merit='score' needs scores of 0 or more. Turn them into probabilities, or give another merit."
)


def rule_of(merit: Merit) -> str:
    """One of `RULES`, or "table"."""
    if isinstance(merit, pd.Series | Mapping):
        return "table"
    if not isinstance(merit, str):
        raise SimfairError(f"merit must be a Series by group, or one of {', '.join(RULES)}.")
    if merit not in RULES:
        raise SimfairError(f"There is no merit {merit!r}. {suggest(merit, RULES)} Or give a Series by group.")
    return merit


def by_group(merit: Any, labels: pd.Index, known: Floats | None = None) -> Floats:
    """A table's merit for each of `labels`. The first few may have merits `known` already, and be left out.

    Labels are compared as text, as a file gives them.
    """
    given = pd.Series(merit).rename(index=str)
    if given.index.has_duplicates:
        raise SimfairError(f"merit lists the group {given.index[given.index.duplicated()][0]!r} twice.")
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (bad := ~(np.isfinite(numbers) & (numbers >= 0))).any():
        raise SimfairError(
            f"The merit of {given.index[bad].tolist()[0]!r} is {given[bad].tolist()[0]!r}. Give a number of 0 or more."
        )
    values = np.append(numbers, np.nan)[given.index.get_indexer(list(map(str, labels)))]
    if known is not None:
        values[: len(known)] = np.where(np.isnan(values[: len(known)]), known, values[: len(known)])
    if np.isnan(values).any():
        raise SimfairError(
            f"merit lacks the group {labels[np.isnan(values)].tolist()[0]!r}. Give every group one, 0 if it is owed "
            "nothing."
        )
    if not values.any():
        raise SimfairError("Every group's merit is 0. Give at least one group more.")
    return values


def weights(rule: str, sizes: Floats, amounts: Floats) -> Floats:
    """Merit on any scale. `amounts` are a table's merits or the sums of scores. A group without items has none."""
    return {"size": sizes, "equal": np.ones(len(sizes))}.get(rule, amounts) * (sizes > 0)


def shares(values: Floats) -> Floats:
    return values / (values.sum() or 1.0)


def whole(value: Any, name: str, most: float) -> int:
    if isinstance(value, bool) or not (
        isinstance(value, int | float | np.integer) and 1 <= value <= most and value % 1 == 0
    ):
        raise SimfairError(f"{name} is {value!r}. Give a whole number from 1 to {most:,.0f}.")
    return int(value)


def slots(slate: int, position_bias: ArrayLike | None) -> Floats:
    """The attention of each slot. Those past the end of `position_bias` have none."""
    seen = attention(position_bias, slate := whole(slate, "slate", LONGEST_SLATE))
    return np.pad(seen, (0, slate - len(seen)))
