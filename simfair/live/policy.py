"""Connects a strategy and a click model to the server's loop. Compiled ones run inside it, and others are called."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import Callbacks
from simfair.data.log import Catalogue
from simfair.errors import SimfairError
from simfair.live.traffic import HOUR
from simfair.live.users import Slate
from simfair.strategies import System
from simfair.strategies.choice import Rule, rule_of
from simfair.strategies.grouped import ByScore, Grouped
from simfair.strategies.priced import PriceStrategy
from simfair.strategies.slate import Feedback, Request, Setup, SlateStrategy

if TYPE_CHECKING:
    from simfair.live.server import Server

BY_PRICE, BY_RULE, BY_CALL = range(3)
Call = Callable[[float, float, float], float]


class Books(NamedTuple):
    """All that the agent knows: what has been shown, the feedback delivered, and the utility that it believes."""

    group: Ints  # by item
    utility: Floats  # by place
    shown: Floats  # by place: its number of exposures
    exposure: Floats  # by group, as are the next six
    clicks: Floats
    looks: Floats  # the attention behind those clicks
    on_offer: Floats  # the utility of its items now listed
    n_on_offer: Ints
    merit: Floats
    merit_now: Floats
    totals: Floats  # the utility of all listed items, and of an average one
    fallbacks: Ints  # one number

    @classmethod
    def empty(cls, catalogue: Catalogue) -> Self:
        """It believes all items alike."""
        n, sizes = catalogue.n_items, np.bincount(catalogue.group)
        known = np.ones(n), np.zeros(n), *np.zeros((3, len(sizes))), sizes * 1.0, sizes, sizes / n, sizes / n
        return cls._make(
            [catalogue.group.astype(np.int32), *known, np.array([n, 1.0]), np.zeros(1, np.int64)]
        )


class Desk(NamedTuple):
    """Working memory for the request at hand."""

    attention: Floats  # by slot
    open_attention: Floats  # the same for the slots that the strategy fills
    luck: Floats
    chances: Floats
    slots: Ints  # the places of the random items
    chosen: Ints
    rivals: Ints
    scores: Floats  # by candidate, as are the rest
    places: Ints
    groups: Ints
    items: Ints

    @classmethod
    def empty(cls, attention: Floats, n_items: int) -> Self:
        by_slot = *np.zeros((3, len(attention))), *np.zeros((3, len(attention)), np.int64)
        return cls._make([attention, *by_slot, np.zeros(n_items), *np.zeros((3, n_items), np.int32)])


class Policy(NamedTuple):
    kind: int
    rule: Rule
    rank: Call
    observes: bool
    observe: Call
    refuse_prices: Call
    cascade: bool
    own_clicks: bool
    click: Call


class Host:
    """One strategy, from its start. `kernel` holds the last arguments of the server's loop."""

    def __init__(
        self, strategy: SlateStrategy, setup: Setup, click_model: Any, server: "Server", first_request: int
    ) -> None:
        self.strategy, self._setup, self._click_model = strategy, setup, click_model
        self._desk, self._traffic, self._slates = server.desk, server.traffic, server.slates
        self._group, self._first_request = server.books.group, first_request
        self.callbacks, kind = Callbacks(), type(strategy)
        strategy.start(setup)
        priced = (
            strategy if isinstance(strategy, PriceStrategy) and kind.rank is PriceStrategy.rank else ByScore()
        )
        if priced is not strategy:
            priced.start(setup)
        grouped, wrap = strategy.strategy if isinstance(strategy, Grouped) else None, self.callbacks.wrap
        policy = Policy(
            BY_PRICE if priced is strategy else BY_RULE if grouped else BY_CALL,
            rule_of(grouped or System(), self.callbacks),
            wrap(self._rank),
            not grouped and kind.observe is not SlateStrategy.observe,
            wrap(self._observe),
            wrap(self._refuse_prices),
            click_model == "cascade",
            callable(click_model),
            wrap(self._click),
        )
        self.kernel = policy, priced.function(), priced.state, self.callbacks.failed

    def _rank(self, user: float, candidates: float, slate: float) -> float:
        desk, n, k = self._desk, int(candidates), int(slate)
        desk.chosen[:k] = self.strategy.ranked(
            Request(desk.scores[:n], desk.groups[:n], k, desk.items[:n], int(user))
        )
        return 0.0

    def _observe(self, number: float, *_: float) -> float:
        if (request := int(number)) >= self._first_request:  # a strategy hears only of its own slates
            slates, n = self._slates, self._slates.depth[request]
            items, clicks = slates.item[request, :n].copy(), slates.click[request, :n].copy()
            looks = np.ones(n) if self._click_model == "cascade" else self._setup.attention[:n]
            self.strategy.observe(
                Feedback(self._group[items], clicks, looks, items, int(self._traffic.user[request]))
            )
        return 0.0

    def _refuse_prices(self, *_: float) -> float:
        raise SimfairError(f"{self.strategy.name} set a price that is not a finite number.")

    def _click(self, number: float, slots: float, _: float) -> float:
        request, n, desk = int(number), int(slots), self._desk
        items, user = self._slates.item[request, :n].copy(), int(self._traffic.user[request])
        own = desk.chances[:n].copy(), desk.attention[:n].copy(), desk.luck[:n].copy()
        chances = np.asarray(
            self._click_model(
                Slate(user, items, self._group[items], *own, self._traffic.time[request] / HOUR)
            )
        )
        if chances.shape != (n,) or not all(0 <= chance <= 1 for chance in chances.tolist()):
            raise SimfairError(
                f"The click model gave {chances!r}. Return a chance from 0 to 1 for each of {n} slots."
            )
        desk.chances[:n] = chances
        return 0.0
