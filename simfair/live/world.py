"""The hidden truth: what each user would click, and how often they come."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Dataset, Log
from simfair.errors import SimfairError
from simfair.utility.factors import FactorModel, Factors, blocks, chance

HELD_OUT = 0.1
SWEEPS = 16
T = TypeVar("T")


class World:
    """`chance[u, i]` is the chance that user u clicks item i on looking at it. Ids are 0, 1, ...

    `groups` names each item's group, and `activity` says how often each user comes, on any scale. A `Platform` takes
    any object with these attributes and `chances`, whose answers must not change during a run.
    """

    catalogue: Catalogue
    user_ids: pd.Index
    activity: Floats  # each user's share of the sessions

    def __init__(self, chance: ArrayLike, groups: ArrayLike, activity: ArrayLike | None = None) -> None:
        self._chance = numbers("chance", chance, (None, None), high=1).astype(np.float32)
        n_users, n_items = self._chance.shape
        codes, names = pd.factorize(pd.Series(groups), sort=True)
        if len(codes) != n_items or codes.min() < 0:
            raise SimfairError(f"groups must name one group for each of the {n_items:,} columns of chance.")
        self.catalogue = Catalogue(pd.RangeIndex(n_items), codes.astype(np.int32), names)
        self.user_ids = pd.RangeIndex(n_users)
        self.activity = shares("activity", np.ones(n_users) if activity is None else activity, n_users)

    @cached_property
    def memory(self) -> dict[str, Any]:
        return {}

    def chances(self, users: Ints) -> Floats:
        """These users × all items."""
        return self._chance[users]

    @staticmethod
    def fit(
        log: pd.DataFrame, items: pd.DataFrame | pd.Series, users: int | None = None, seed: int = 0
    ) -> FittedWorld:
        """A world like the log, with its ids. `users` keeps at most so many, drawn at random."""
        from simfair.data.table import read_dataset

        return FittedWorld(read_dataset(log, items), users, seed)


class FittedWorld(World):
    """A factor model fitted to a log. A platform reads `factors` in place of `chances`, which is quicker."""

    factors: Factors
    met: tuple[Ints, Ints]  # the users and items of the log, without its clicks
    held_out: pd.DataFrame  # the `predicted` chance of each `click` that the fit did not see, by `group`

    def __init__(self, dataset: Dataset, most_users: int | None, seed: int) -> None:
        dataset.require("The live simulation", users=True)
        assert dataset.user_ids is not None
        self._source, rng = (dataset, most_users, seed), np.random.default_rng([seed, 3])
        self.catalogue, code = _by_group(dataset.catalogue)
        log = _every_row(dataset, code)
        held = _held_out(log, rng)
        model = FactorModel(dataset.n_users, self.catalogue.group, rng)
        model.fit(log.take(np.flatnonzero(~held)), SWEEPS)
        truth, test = model.factors(), log.take(np.flatnonzero(held))
        predicted = chance(truth.of_pairs(test.user, test.item)) * np.asarray(test.attention)
        self.held_out = pd.DataFrame(
            {"group": self.catalogue.group[test.item], "click": test.click, "predicted": predicted}
        )

        rows = np.bincount(dataset.log.user, minlength=dataset.n_users)
        users = np.sort(rng.permutation(np.flatnonzero(rows))[:most_users])
        renumbered = np.full(dataset.n_users, -1, np.int32)
        renumbered[users] = np.arange(len(users))
        kept = np.flatnonzero(renumbered[dataset.log.user] >= 0)
        self.met = renumbered[log.user[kept]], log.item[kept]
        self.factors = Factors(truth.users[users], truth.items)
        self.user_ids, self.activity = dataset.user_ids[users], rows[users] / len(kept)

    def chances(self, users: Ints) -> Floats:
        return chance(self.factors.logits(users))

    @cached_property
    def twin_world(self) -> Any:
        from simfair.twin.platform import TwinWorld

        return TwinWorld(*self._source)


def twin_of(world: Any) -> Any:
    """The logged system has its own users, who click as they did for it."""
    if not hasattr(world := getattr(world, "twin_world", world), "as_logged"):
        raise SimfairError("recommender='logged' imitates a log. Give a world from World.fit(log, items).")
    return world


class Appeal(NamedTuple):
    utility: Floats  # by item: the clicks that a look from these users brings, weighted by their activity
    favourite: Floats  # by user: their chance of clicking the item that they like best


def remembered(world: World, name: str, key: Any, work: Callable[[], T]) -> T:
    """`work()`. A world with a `memory` never changes, so it keeps the latest result for the next run on that key."""
    memory = getattr(world, "memory", {})
    known, result = memory.get(name, (None, None))
    if result is None or known != key:
        memory[name] = key, (result := work())
    return result


def appeal(world: World) -> Appeal:
    """With all users present, `utility` is the chance that a random request's user clicks the item."""
    return remembered(world, "appeal", None, lambda: appeal_to(world, np.arange(len(world.activity))))


def appeal_to(world: World, users: Ints) -> Appeal:
    n_items, weight = (
        world.catalogue.n_items,
        (world.activity[users] / world.activity.sum()).astype(np.float32),
    )
    utility, favourite = np.zeros(n_items), np.empty(len(users))
    for block in blocks(len(users), n_items):
        chances = world.chances(users[block])
        utility += weight[block] @ chances
        favourite[block] = chances.max(axis=1)
    return Appeal(utility, favourite)


def numbers(
    name: str, given: Any, shape: tuple[int | None, ...], low: float = 0, high: float = np.inf
) -> Floats:
    """A user's array, checked. None in `shape` is any length."""
    try:
        values = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise SimfairError(f"{name} is not an array of numbers: {error}.") from None
    fits = values.ndim == len(shape) and all(
        n in (None, size) for n, size in zip(shape, values.shape, strict=True)
    )
    if not (fits and values.size):
        wanted = " × ".join("any" if n is None else f"{n:,}" for n in shape)
        raise SimfairError(f"{name} has the shape {values.shape}. Give an array of {wanted} numbers.")
    least, most = values.min(), values.max()
    if not (low <= least and most <= high and np.isfinite([least, most]).all()):
        span = "finite numbers" + f" from {low:g}" * (low > -np.inf) + f" to {high:g}" * (high < np.inf)
        raise SimfairError(f"{name} runs from {least:g} to {most:g}. Give {span}.")
    return values


def shares(name: str, given: Any, length: int | None) -> Floats:
    values = numbers(name, given, (length,)).astype(np.float64)
    if not values.any():
        raise SimfairError(f"{name} is all zeros. Give at least one positive number.")
    return values / values.sum()


def _every_row(dataset: Dataset, code: Ints) -> Log:
    """The system's log, and then the random one."""
    logs = [log for log in (dataset.log, dataset.random) if log is not None]
    user, item, time, click = (
        np.concatenate([getattr(log, name) for log in logs]) for name in ("user", "item", "time", "click")
    )
    if click.min() == click.max():
        raise SimfairError(
            f"{'Every' if click[0] else 'No'} row of {dataset.name} is a click, so it cannot show what users prefer. "
            "Give a log with both clicks and misses, or for ratings change data.threshold."
        )
    looks = [np.ones(len(log), np.float32) if log.attention is None else log.attention for log in logs]
    return Log(user, code[item], time, click, attention=np.concatenate(looks))


def _held_out(log: Log, rng: np.random.Generator) -> Any:
    """Whole pairs of a user and an item, so that no held-out row has a duplicate among those fitted."""
    pairs = log.user.astype(np.int64) << 32 | log.item
    return pd.util.hash_array(pairs ^ rng.integers(2**62)) < np.uint64(HELD_OUT * 2**64)


def _by_group(catalogue: Catalogue) -> tuple[Catalogue, Ints]:
    """The catalogue in order of group, which is quickest to serve, and each item's code in it."""
    order = np.argsort(catalogue.group, kind="stable")
    moved = replace(
        catalogue,
        item_ids=catalogue.item_ids[order],
        group=catalogue.group[order],
        upload=None,
        expires=None,
        features=None if catalogue.features is None else catalogue.features[order],
        labels=None if catalogue.labels is None else [catalogue.labels[item] for item in order],
    )
    return moved, np.argsort(order).astype(np.int32)
