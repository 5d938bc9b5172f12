"""Replay and its metrics on a caller's DataFrames."""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from simfair.arrays import Floats
from simfair.data.frames import from_frames
from simfair.errors import SimfairError
from simfair.metrics.evaluator import Evaluator
from simfair.settings.warmup import OFFLINE_WARMUP, Warmup
from simfair.simulation.replay import Replay
from simfair.simulation.schedule import snapshots, warmup_records
from simfair.strategies import Custom, Strategy, System
from simfair.strategies.base import Formula
from simfair.strategies.registry import build
from simfair.utility.belief import Belief, observed
from simfair.utility.estimators import Estimator

Items: TypeAlias = pd.DataFrame | pd.Series
Utility: TypeAlias = pd.Series | Mapping[Any, float]


def redistribute(
    log: pd.DataFrame,
    items: Items,
    strategy: Strategy | str | Formula,
    *,
    utility: Utility | Literal["observed"] | Estimator = "observed",
    warmup: float | None = None,
    warmup_count: int | None = None,
    warmup_per_item: int | None = None,
    until: float = 0.2,
    seed: int = 0,
) -> pd.DataFrame:
    """The first `until` of `log`'s rows in the order that `strategy` exposes them (Wang et al., Algorithm 1).

    `log` has the columns item and click, and may have user and time; `items` has item and group. `strategy` is
    a strategy, its name, or a function `score(quality, unfairness)`. The agent believes `utility`: a Series by
    item, "observed" for each item's CTR so far, or an estimator's prediction. It intervenes after a share of
    the log (`warmup`, 3% unless a rule is given), a number of exposures, or a number for each item. The rows
    keep their index and columns.
    """
    strategy = _strategy(strategy)
    rule = Warmup.given(warmup, warmup_count, warmup_per_item) or OFFLINE_WARMUP
    if not (isinstance(until, Real) and 0 < until <= 1):
        raise SimfairError(f"until is {until!r}. Give a share of the log, above 0 and at most 1.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise SimfairError(f"seed is {seed!r}. Give a whole number, 0 or more.")
    dataset, rows = from_frames(log, items, users=strategy.uses_users or isinstance(utility, Estimator))
    records, catalogue = dataset.log, dataset.catalogue
    first = warmup_records(records, catalogue.n_items, rule)
    pauses = snapshots(len(records), until)
    if len(first) >= pauses[-1] and strategy != System():
        warnings.warn(
            f"The warm-up fills until={until:g}, so the agent never acts. Shorten it.", stacklevel=2
        )
    if isinstance(utility, str) and utility == "observed":
        belief = observed(records, catalogue.n_items, first) if strategy.uses_utility else None
    elif isinstance(utility, Estimator):
        belief = utility.belief(records, catalogue, dataset.n_users)
    else:
        belief = Belief(_by_item(utility, catalogue.item_ids, items, ', or "observed"'))
    replayed = Replay(records, catalogue, first, pauses).run(strategy, belief, seed)
    return log.take(rows[replayed.order])


def evaluate(
    exposures: pd.DataFrame,
    items: Items,
    utility: Utility,
    *,
    groups: Literal["catalogue", "log"] = "catalogue",
) -> pd.Series:
    """Quality and fairness of `exposures`, scored on `utility`, a Series by item (Wang et al., section 6.3).

    Fairness counts every group of `items`, or with `groups="log"` only those that occur in `exposures`.
    Without a user column, `hr` is NaN.
    """
    if groups not in ("catalogue", "log"):
        raise SimfairError(f'groups is {groups!r}. Give "catalogue" or "log".')
    dataset, rows = from_frames(exposures, items, keep_order=True)
    evaluator = Evaluator.of(
        dataset, dataset.log, _by_item(utility, dataset.catalogue.item_ids, items), groups
    )
    return pd.Series(next(evaluator.measure(rows.astype(np.int32), np.array([len(rows)]))), dtype=float)


def _strategy(given: Strategy | str | Formula) -> Strategy:
    if isinstance(given, Strategy):
        return given
    if isinstance(given, str):
        return build(given, {})
    if isinstance(given, type) and issubclass(given, Strategy):
        raise SimfairError(f"strategy is the class {given.__name__}. Call it, as in {given.__name__}().")
    if callable(given):
        return Custom(given)
    raise SimfairError(f"strategy is {given!r}. Give one from simfair.strategies, its name, or a function.")


def _by_item(utility: object, ids: pd.Index, items: Items, alternative: str = "") -> Floats:
    if not isinstance(utility, pd.Series | Mapping):
        shown = repr(utility) if isinstance(utility, str) else f"a {type(utility).__name__}"
        raise SimfairError(f"utility is {shown}. Give a Series indexed by item{alternative}.")
    given = pd.Series(utility)
    index = given.index
    numbered = isinstance(utility, pd.Series) and (
        isinstance(index, pd.RangeIndex) or index.equals(items.index)
    )
    if (
        numbered
        and index.name is None
        and isinstance(items, pd.DataFrame)
        and list(index[: len(ids)]) != list(ids)
    ):
        raise SimfairError(
            "The index of utility seems to number rows, not to hold item ids. Index it by item, as with "
            "items.set_index('item')['utility'], or if it does hold the ids, say so with .rename_axis('item')."
        )
    if index.has_duplicates:
        twice = index[index.duplicated()].tolist()[0]
        raise SimfairError(f"utility has the item {twice!r} twice. Give one number for each item.")
    places = index.get_indexer(ids)
    if lacking := ids[places < 0].tolist():
        raise SimfairError(
            f"utility lacks {len(lacking):,} of the {len(ids):,} items, first {lacking[0]!r}. "
            "Index it by item and give each a number, as with utility.reindex(items['item']).fillna(...)."
        )
    given = given.iloc[places]
    values = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        item, value = next(given[bad].items())
        raise SimfairError(f"The utility of the item {item!r} is {value!r}. Give a finite number, 0 or more.")
    return values
