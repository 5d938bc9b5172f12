"""A strategy in a serving process."""

import copy
import os
import threading
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.data.frames import catalogue_of
from simfair.errors import SimfairError
from simfair.serving import merit as merits
from simfair.serving import state
from simfair.serving.inventory import Inventory
from simfair.serving.table import shortfalls_of, slate_strategy
from simfair.storage import atomic
from simfair.strategies import BUILT_IN
from simfair.strategies.base import Strategy
from simfair.strategies.guarantee import Guarantee
from simfair.strategies.registry import built_in
from simfair.strategies.slate import Feedback, Request, Setup, SlateStrategy

FORMAT = 1
LONGEST_HORIZON = 1e15  # counts of requests stay exact as floats


class Reranker:
    """Ranks one request at a time by the caller's own ids, and keeps count of the exposure. Threads may share it.

    `items` has the columns item and group. `merit` is a Series by group on any scale, or "size", "equal" or "score".
    A floor holds over each run of `horizon` requests. A call that raises has changed nothing.
    """

    def __init__(
        self,
        items: pd.DataFrame | pd.Series,
        strategy: Strategy | None = None,
        *,
        merit: merits.Merit = "size",
        slate: int = 10,
        horizon: int = 100_000,
        position_bias: ArrayLike | None = None,
        seed: int = 0,
    ) -> None:
        catalogue, rule = catalogue_of(items), merits.rule_of(merit)
        if not catalogue.n_items:
            raise SimfairError("items has no rows.")
        labels = catalogue.group_names
        self._open(
            Inventory(catalogue.item_ids.tolist(), catalogue.group, labels.tolist()),
            Guarantee() if strategy is None else strategy,
            rule,
            merits.by_group(merit, labels) if rule == "table" else np.zeros(len(labels)),
            merits.slots(slate, position_bias),
            merits.whole(horizon, "horizon", LONGEST_HORIZON),
            np.random.default_rng(seed),
        )

    def _open(
        self,
        inventory: Inventory,
        strategy: Strategy,
        rule: str,
        amounts: Floats,
        attention: Floats,
        horizon: int,
        rng: np.random.Generator,
    ) -> None:
        self._lock, self._given, self._rule = threading.Lock(), copy.copy(strategy), rule
        self._inventory, self._amounts, self._attention = inventory, amounts, attention
        self._banked: Floats | None = None  # the exposure that each group had merited when merit last changed
        self.requests = 0
        if type(slate_strategy(strategy)).rank is SlateStrategy.rank:
            raise SimfairError(
                f"{strategy.name} needs every request at once, so it cannot serve. Use simfair.rerank."
            )
        if type(strategy).__module__.startswith("simfair."):  # so that no real request waits for the compiler
            self._setup, self.strategy = self._started(inventory, amounts, horizon, np.random.default_rng(0))
            inventory.candidates(np.zeros(0, np.int64), np.zeros(0))
            self._rank(inventory.ids[:1], np.zeros(1), True)
            self.requests = 0
        self._setup, self.strategy = self._started(inventory, amounts, horizon, rng)

    def _started(
        self, inventory: Inventory, amounts: Floats, horizon: int, rng: np.random.Generator
    ) -> tuple[Setup, SlateStrategy]:
        now = merits.shares(merits.weights(self._rule, inventory.sizes, amounts))
        exposure, strategy = np.zeros(len(now)), slate_strategy(copy.copy(self._given))
        setup = Setup(
            now.copy(), exposure, self._attention, rng, horizon, labels=inventory.labels, merit_now=now
        )
        strategy.start(setup)
        return setup, strategy

    def rank(self, item_ids: ArrayLike, scores: ArrayLike, *, count: bool = True) -> Any:
        """The slate's ids, best first: a list if `item_ids` is one, else an array. Few candidates give a short slate.

        With `count=False` the strategy learns from the candidates, but the slate is not taken to be shown.
        """
        ids = _vector(item_ids)
        try:
            values = np.array(scores, np.float64)
        except (TypeError, ValueError) as error:
            raise SimfairError(f"scores must be numbers: {error}.") from None
        if values.shape != (len(ids),):
            raise SimfairError(
                f"There are {len(ids):,} item ids, and scores has shape {values.shape}. Give one each."
            )
        with self._lock:
            chosen = self._rank(ids, values, count)
        return ids[chosen] if isinstance(ids, np.ndarray) else [ids[i] for i in chosen.tolist()]

    def _rank(self, ids: Any, scores: Floats, count: bool) -> Ints:
        codes, groups = self._inventory.candidates(ids, scores)
        if not len(codes):
            return codes
        if self._rule == "score":
            if scores.min() < 0:
                raise SimfairError(merits.NEGATIVE_SCORE)
            self._amounts += np.bincount(groups, scores, len(self._amounts))
            self._setup.merit[:] = self._setup.merit_now[:] = merits.shares(self._amounts)
        chosen = self.strategy.ranked(Request(scores, groups, min(len(self._attention), len(codes)), codes))
        if count:
            _add(self._setup.exposure, groups, chosen, self._attention)
            self._served(1)
        else:
            self.strategy.elapse(-1)
        return chosen

    def _served(self, requests: int) -> None:
        self.requests += requests
        if self._banked is not None and (total := self._setup.exposure.sum()):
            self._setup.merit[:] = (
                self._banked + self._setup.merit_now * (total - self._banked.sum())
            ) / total

    def count(self, item_ids: ArrayLike, positions: ArrayLike | None = None) -> None:
        """Count exposure that was served elsewhere: one slate in order, or the rows of many with `positions` from 1.

        Each row in position 1 is one request.
        """
        ids = _vector(item_ids)
        places = self._places(len(ids), positions)
        with self._lock:
            np.add.at(
                self._setup.exposure,
                self._inventory.group[self._inventory.codes(ids)],
                self._attention[places],
            )
            self._served(requests := int(np.count_nonzero(places == 0)))
            self.strategy.elapse(requests)

    def observe(self, item_ids: ArrayLike, clicks: ArrayLike) -> None:
        """Pass on one slate's clicks, for a strategy that learns from them."""
        ids, clicked = _vector(item_ids), np.asarray(clicks)
        if clicked.shape != (len(ids),) or not np.isin(clicked, (0, 1)).all():
            raise SimfairError(f"clicks must be a 0 or a 1 for each of the {len(ids):,} items.")
        attention = self._attention[self._places(len(ids), None)]
        with self._lock:
            codes = self._inventory.codes(ids)
            self.strategy.observe(
                Feedback(self._inventory.group[codes], clicked.astype(np.int8), attention, codes)
            )

    def _places(self, rows: int, positions: ArrayLike | None) -> Ints:
        slate = len(self._attention)
        places = np.arange(1, rows + 1) if positions is None else np.asarray(positions)
        if places.shape != (rows,) or not np.isin(places, np.arange(1, slate + 1)).all():
            raise SimfairError(
                f"Give one slate of at most {slate} items, or for each of the {rows:,} a position from 1 to {slate}."
            )
        return places.astype(np.int64) - 1

    def boosts(self) -> pd.Series:
        """By group, in the units of the scores: what to add to a candidate's score before taking the best."""
        with self._lock:
            return pd.Series(self.strategy.boosts(), self._labels(), name="boost")

    def exposure(self) -> pd.DataFrame:
        """By group, since the start: its exposure, its share of merit, and the ratio of the two shares."""
        with self._lock:
            table = pd.DataFrame(
                {"exposure": self._setup.exposure, "merit": self._setup.merit}, self._labels()
            )
        return table.assign(
            ratio=table["exposure"] / table["exposure"].sum() / table["merit"].replace(0, np.nan)
        )

    def shortfalls(self) -> pd.DataFrame:
        """The groups that fell short in the last whole horizon: the share of their due that was `met`, and why."""
        with self._lock:
            return shortfalls_of(self.strategy, self._labels())

    def _labels(self) -> pd.Index:
        return pd.Index(self._inventory.labels, name="group", tupleize_cols=False)

    def add_items(self, items: pd.DataFrame | pd.Series, merit: merits.Merit | None = None) -> None:
        """Offer more items, in old groups or new. `merit` sets that of new groups or old, where merit is a table."""
        catalogue = catalogue_of(items)
        with self._lock:
            inventory = self._inventory.extended(catalogue) if catalogue.n_items else self._inventory
            if self._rule == "table":
                amounts = merits.by_group(
                    {} if merit is None else merit, pd.Index(inventory.labels), self._amounts
                )
            elif merit is None:
                amounts = np.pad(self._amounts, (0, len(inventory.labels) - len(self._amounts)))
            else:
                raise SimfairError(f"Merit here follows the rule {self._rule!r}, so add_items takes none.")
            self._change(inventory, amounts)

    def remove_items(self, item_ids: ArrayLike) -> None:
        """These items earn no more merit, nor does a group that is left with none. They may still be ranked."""
        with self._lock:
            self._inventory.offered[self._inventory.codes(_vector(item_ids))] = False
            self._change(self._inventory, self._amounts)

    def _change(self, inventory: Inventory, amounts: Floats) -> None:
        """Merit changes from now on. What was merited so far stands."""
        old, more = self._setup, len(amounts) - len(self._amounts)
        if more:
            setup, strategy = self._started(inventory, amounts, old.horizon, old.rng)
            state.restore(strategy, state.state_of(self.strategy))
            setup.exposure[:], setup.merit[:] = np.pad(old.exposure, (0, more)), np.pad(old.merit, (0, more))
            self._setup, self.strategy = setup, strategy
        self._inventory, self._amounts, setup = inventory, amounts, self._setup
        if self._rule != "score":
            setup.merit_now[:] = merits.shares(merits.weights(self._rule, inventory.sizes, amounts))
            if total := setup.exposure.sum():
                self._banked = setup.merit * total
            else:
                setup.merit[:] = setup.merit_now

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file, whole or not at all. A copy loaded from it ranks exactly as this one does."""
        text = self.to_json()
        with atomic(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())

    def to_json(self) -> str:
        """What `save` writes."""
        given = self._given
        settings = {
            key: {str(k): float(v) for k, v in value.items()}
            if isinstance(value, dict)
            else state.frozen(value, key)
            for key, value in (given.settings if _is_built_in(given) else {}).items()
        }
        with self._lock:
            setup, inventory = self._setup, self._inventory
            parts = {
                "requests": self.requests,
                "horizon": setup.horizon,
                "merit": self._rule,
                "attention": self._attention.tolist(),
                "groups": inventory.labels,
                "items": inventory.ids,
                "item_groups": inventory.group,
                "offered": inventory.offered,
                "amounts": self._amounts,
                "banked": self._banked,
                "exposure": setup.exposure,
                "merit_so_far": setup.merit,
                "merit_now": setup.merit_now,
                "random": setup.rng,
            }
            own = {key: state.frozen(value, key) for key, value in parts.items()}
            held = {
                key: state.frozen(v, f"{given.name}.{key}")
                for key, v in state.state_of(self.strategy).items()
            }
        strategy = {"name": given.name, "built_in": _is_built_in(given), "settings": settings}
        return state.dumps({"format": FORMAT, "strategy": strategy, **own, "state": held})

    @classmethod
    def load(cls, path: str | os.PathLike[str], strategy: Strategy | None = None) -> Self:
        """Read what `save` wrote. A file runs no code, so a strategy of your own must be given again."""
        try:
            return cls.from_json(Path(path).read_text(encoding="utf-8-sig"), strategy)
        except (OSError, UnicodeError, SimfairError) as error:
            raise SimfairError(f"Cannot load {path}: {error}") from None

    @classmethod
    def from_json(cls, text: str, strategy: Strategy | None = None) -> Self:
        try:
            return cls.__new__(cls)._read(state.loads(text), strategy)
        except SimfairError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, EOFError, zlib.error) as error:
            raise SimfairError(
                f"it is damaged, or no saved Reranker ({type(error).__name__}: {error})."
            ) from None

    def _read(self, saved: dict[str, Any], strategy: Strategy | None) -> Self:
        if saved["format"] != FORMAT:
            raise SimfairError(
                f"it has format {saved['format']!r}, and this simfair reads {FORMAT}. Upgrade simfair."
            )
        name = saved["strategy"]["name"]
        if strategy is None and saved["strategy"]["built_in"]:
            strategy = built_in(name)(**saved["strategy"]["settings"])
        if strategy is None or strategy.name != name:
            raise SimfairError(
                f"it was saved with the strategy {name!r}. Pass one of that kind as `strategy`."
            )
        ids, group, labels = saved["items"], saved["item_groups"], saved["groups"]
        if len(ids) != len(group) or not 0 <= group.min() <= group.max() < len(labels) == len(
            saved["amounts"]
        ):
            raise ValueError("its items and groups do not match")
        inventory, rng = Inventory(ids, group, labels, saved["offered"]), np.random.default_rng()
        attention = merits.slots(len(saved["attention"]), saved["attention"])
        self._open(inventory, strategy, saved["merit"], saved["amounts"], attention, saved["horizon"], rng)
        if lacking := state.state_of(self.strategy).keys() - saved["state"].keys():
            raise ValueError(f"it lacks {min(lacking)}")
        state.restore(self.strategy, saved["state"])
        rng.bit_generator.state, self._banked, self.requests = (
            saved["random"],
            saved["banked"],
            saved["requests"],
        )
        self._setup.exposure[:], self._setup.merit[:] = saved["exposure"], saved["merit_so_far"]
        self._setup.merit_now[:] = saved["merit_now"]
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(), self._given)

    def __repr__(self) -> str:
        inventory = self._inventory
        return (
            f"<Reranker of {len(inventory.ids):,} items in {len(inventory.labels):,} groups by {self._given!r}, "
            f"after {self.requests:,} requests>"
        )


def _is_built_in(strategy: Strategy) -> bool:
    return strategy.name in BUILT_IN and type(strategy) is built_in(strategy.name)


def _vector(ids: Any) -> Any:
    """A list as it is, and anything else as an array."""
    if type(ids) is list:
        return ids
    if not isinstance(ids, np.ndarray) and isinstance(ids, Sequence) and not isinstance(ids, str | bytes):
        return list(ids)
    if (array := np.asarray(ids)).ndim != 1:
        raise SimfairError(f"item_ids must be a flat list of ids, but has shape {array.shape}.")
    return array


@jit
def _add(exposure: Floats, groups: Ints, chosen: Ints, attention: Floats) -> None:
    for slot, i in enumerate(chosen):
        exposure[groups[i]] += attention[slot]
