"""The platform, as the processes that act on it see it."""

from __future__ import annotations

import gc
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import simpy
from numpy.typing import ArrayLike

from simfair.arrays import Bools, Floats, Ints
from simfair.data.log import Log
from simfair.errors import SimfairError
from simfair.live import measures, processes
from simfair.live.agent import Agent
from simfair.live.beliefs import belief_for
from simfair.live.recommenders import recommender_for
from simfair.live.record import Delivered, Listing, Record, Roster, code_of, codes_of
from simfair.live.server import ARRIVAL, EVENTS, EXPIRY, FEEDBACK, REQUEST, SHOWN, Server
from simfair.live.traffic import DAY, HOUR, Streams, draw_history, draw_lives, draw_traffic
from simfair.live.world import World, numbers, shares, twin_of
from simfair.metrics.intervals import NO_UTILITY
from simfair.results.result import Result
from simfair.settings.platform import Conditions
from simfair.strategies import Strategy
from simfair.strategies.grouped import for_slates
from simfair.strategies.registry import build

LARGE = 10**6  # exposures


class Platform:
    """Users of a `World` make requests, a recommender scores the items, and `strategy` ranks each slate.

    `env` is the `simpy.Environment`, whose unit is the hour. A process added to it may call any method here.
    `settings` are those of `Conditions`, such as `slate`, `requests` and `days`. docs/live.md describes the rest.
    """

    def __init__(
        self,
        world: World,
        strategy: Strategy | str = "system",
        *,
        recommender: Any = None,
        click_model: Callable[..., ArrayLike] | str = "position",
        utility: Any = "predicted",
        metrics: Mapping[str, measures.Metric] | Iterable[measures.Metric] = (),
        attention: ArrayLike | None = None,
        traffic: ArrayLike | None = None,
        lives: tuple[Floats, Floats] | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        if isinstance(recommender, str) and recommender == "logged":
            world = twin_of(world)
            recommender, attention, traffic, lives, settings = world.as_logged(
                attention, traffic, lives, settings
            )
        if attention is not None:
            settings.setdefault("slate", np.size(attention))
        given, catalogue = Conditions.of(settings), world.catalogue
        if given.slate > catalogue.n_items:
            raise SimfairError(
                f"slate={given.slate} is more than the world's {catalogue.n_items} items. Lower slate."
            )
        if not (callable(click_model) or click_model in ("position", "cascade")):
            raise SimfairError(
                f"There is no click model {click_model!r}. Give position, cascade or a function."
            )
        if not (isinstance(seed, int | np.integer) and seed >= 0):
            raise SimfairError(f"seed is {seed!r}. Give a whole number of 0 or more.")
        if given.planned > LARGE:
            gc.collect()  # a platform and its processes refer to each other, so an earlier one may still hold memory
        self.world, self.seed, self.slate, self.hours = world, int(seed), given.slate, 24 * given.days
        self.requests = given.requests
        self._given, self._streams = given, Streams.of(seed)
        self._source = (
            utility if isinstance(utility, str) else "predicted" if hasattr(utility, "estimate") else "given"
        )
        self._metrics = measures.named(metrics)
        if attention is None:
            attention = np.log2(np.arange(2.0, given.slate + 2)) ** -given.position_decay
        self._attention = numbers("attention", attention, (given.slate,), 1e-12, 1).astype(np.float64)
        belief = belief_for(utility, world, given, self._attention.min(), self._streams.study)
        rates = None if traffic is None else shares("traffic", traffic, None)
        self._traffic = draw_traffic(world.activity, rates, given, self._streams.traffic)
        self.recommender = recommender_for(recommender, world, given)
        self._server = Server(world, self._traffic, self._attention, given, self.recommender, self.seed)
        self._items, self._users = Listing(catalogue.n_items), Roster(len(world.activity))
        self._server.users = self._server.users._replace(present=self._users.present)
        self._queue, self._made = self._server.queue.append, 0
        self._alarms: dict[int, simpy.Event] = {}
        self._intervened, self._trained, self._running = np.inf, False, False
        self._agent = Agent(self._server, belief, self._items.offered, click_model, self.seed)
        self.strategy = strategy
        if hasattr(self.recommender, "start"):
            self.recommender.start(len(world.activity), catalogue, np.random.default_rng([seed, 6]))
        if callable(click_model) and hasattr(click_model, "start"):
            click_model.start(world)
        self.env = simpy.Environment()
        self.intervention = self.env.event()  # it comes when the warm-up ends
        for process in self._cast(lives or draw_lives(catalogue.n_items, given, self._streams.lives)):
            self.env.process(process)
        self.env.process = self._process  # type: ignore[method-assign]

    def _cast(self, lives: tuple[Floats, Floats]) -> Iterator[processes.Process]:
        traffic, hours = self._traffic, self._traffic.time / HOUR
        yield processes.items(self, *map(np.asarray, lives))
        yield processes.recommender(self, self._given.retrain_hours)
        yield processes.agent(self, self._given.warmup_exposures(self.world.catalogue.n_items))
        due = hours + traffic.delay / HOUR
        order = np.argsort(due, kind="stable")[: np.count_nonzero(due < self.hours)]
        yield processes.feedback(self, zip(order.data, due[order].data, strict=True))
        order, start = np.argsort(traffic.user, kind="stable"), 0
        requests, times = order.data, hours[order].data
        for stop in np.unique(np.cumsum(np.bincount(traffic.user))).tolist():
            yield processes.user(self, zip(requests[start:stop], times[start:stop], strict=True))
            start = stop

    def _process(self, generator: Generator[simpy.Event, Any, Any]) -> simpy.Process:
        """Requests are served in batches. A process from outside never finds one waiting, whatever it looks at."""

        def caught_up() -> Generator[simpy.Event, Any, Any]:
            resume: Callable[[Any], simpy.Event] = generator.send
            value = None
            while True:
                self._flush()
                try:
                    event = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = generator.send, (yield event)
                except Exception as error:
                    resume, value = generator.throw, error

        return simpy.Process(self.env, caught_up() if hasattr(generator, "throw") else generator)

    def run(self, exposures: bool = True) -> Result:
        """Run to the end. The tables are `summary`, `snapshots`, `groups` and, if asked for, `exposures`."""
        if self._running:
            raise SimfairError(
                "This platform's run was cut short, so its record has gaps. Make a new platform."
            )
        self._running = True
        if self.env.now < self.hours:
            self.env.run(until=self.hours)
        self._flush()
        self._running = False
        uses = self._strategy.uses_utility
        key = {
            "strategy": self._strategy.name,
            "utility_source": self._source if uses else NO_UTILITY,
            "seed": self.seed,
        }
        record, believed = self.record, self._agent.utility if uses else None
        more = {"fallbacks": self._agent.fallbacks, **self._strategy.parameters}
        tables = measures.tables(self.world, record, self._given, key, self._intervened, believed, more)
        if exposures or self._metrics:
            tables["exposures"] = measures.exposures(self.world, record, key)
        tables["summary"] = tables["summary"].assign(**measures.measure(self._metrics, tables))
        return Result({name: table for name, table in tables.items() if exposures or name != "exposures"})

    # What a process can change

    def add_items(self, ids: Iterable[Any]) -> None:
        """Undo `remove_items`, so remove at first those that are to come later. An item keeps to its `lives`."""
        self._list(codes_of("item", self.world.catalogue.item_ids, ids), self._items.standing, Listing.KEPT)

    def remove_items(self, ids: Iterable[Any], driven_away: bool = False) -> None:
        """Items that were `driven_away` by their treatment are still owed exposure when groups are compared."""
        standing = Listing.DRIVEN_AWAY if driven_away else Listing.REMOVED
        self._list(codes_of("item", self.world.catalogue.item_ids, ids), self._items.standing, standing)

    def _list(self, items: list[int], state: bytearray, value: int) -> None:
        for item in items:
            state[item] = value
            if self._items.update(item, self._made, self.env.now * HOUR):
                self._queue(EVENTS * item + (ARRIVAL if self._items.offered.present[item] else EXPIRY))

    def add_users(self, ids: Iterable[Any]) -> None:
        """Let these users of the world make their requests. All do at first."""
        self._set_users(ids, True)

    def remove_users(self, ids: Iterable[Any]) -> None:
        self._set_users(ids, False)

    def _set_users(self, ids: Iterable[Any], present: bool) -> None:
        self._flush()
        for user in codes_of("user", self.world.user_ids, ids):
            self._users.set(user, present, self._made, self.env.now * HOUR)

    @property
    def strategy(self) -> Strategy:
        """Assign to this to swap it. The new one starts at once, and is told of all exposure so far."""
        return self._strategy

    @strategy.setter
    def strategy(self, strategy: Strategy | str) -> None:
        strategy = build(strategy, {}) if isinstance(strategy, str | Mapping) else strategy
        if not isinstance(strategy, Strategy):
            raise SimfairError(
                f"{strategy!r} is no strategy. Give a name, or an instance of a SlateStrategy."
            )
        for_slates(strategy)  # which refuses one that can only replay
        self._strategy = strategy
        if self._intervened < np.inf:
            self._agent.start(self._strategy)

    # What a process can see

    def items_of(self, group: Any) -> pd.Index:
        """The ids of the group's items, on offer or not."""
        catalogue = self.world.catalogue
        return catalogue.item_ids[catalogue.group == code_of("group", catalogue.group_names, group)]

    @property
    def items(self) -> pd.Index:
        """The ids of the items on offer."""
        return self.world.catalogue.item_ids[self._items.offered.present]

    @property
    def users(self) -> pd.Index:
        """The ids of the users who have not been removed."""
        return self.world.user_ids[self._users.present]

    @property
    def on_offer(self) -> Bools:
        """`items` as a mask over the world's, which is quicker to work with."""
        return self._items.offered.present.copy()

    @property
    def present(self) -> Bools:
        """The same for `users`."""
        return self._users.present.copy()

    def exposure(self, group: Any = None) -> Any:
        """The group's exposure so far, weighted by position. With no group, a Series of all."""
        return self._by_group(self._flush().books.exposure, group)

    def clicks(self, group: Any = None) -> Any:
        """The same for the clicks that have been delivered."""
        return self._by_group(self._flush().books.clicks, group)

    def merit(self, group: Any = None) -> Any:
        """The same for the share of all exposure so far that the agent believes it is owed."""
        self._agent.believe()
        return self._by_group(self._server.books.merit, group)

    @property
    def believed(self) -> pd.Series:
        """By item: the utility that the agent believes."""
        self._agent.believe()
        return pd.Series(self._agent.utility, self.world.catalogue.item_ids, copy=True)

    @property
    def shown(self) -> int:
        """How many exposures there have been."""
        return int(self._flush().stock.counts[SHOWN])

    @property
    def satisfaction(self) -> pd.Series:
        """By user, from 0 to 1: how much their recent slates appealed, beside their favourite item."""
        return pd.Series(self._flush().users.satisfaction, self.world.user_ids, copy=True)

    @property
    def log(self) -> Log:
        """The history, and the feedback delivered so far."""
        return self._flush().delivered.log

    @property
    def record(self) -> Record:
        changes = self._items.offered.turnover, self._users.turnover, self._items.owed.turnover
        return Record(self._traffic, self._attention, self._flush().slates, *changes, self._given.days * DAY)

    def requests_made(self, n: int) -> simpy.Event:
        """An event that comes when users have made n more requests, served or not."""
        return self._alarms.setdefault(self._made + max(int(n), 1), self.env.event())

    # What the platform's own processes do

    def request(self, number: int) -> None:
        self._queue(EVENTS * number + REQUEST)
        self._made += 1
        if self._made in self._alarms:
            self._alarms.pop(self._made).succeed()

    def deliver(self, number: int) -> None:
        self._queue(EVENTS * number + FEEDBACK)

    def set_alive(self, items: list[int], alive: bool) -> None:
        """Begin or end the lives of these items, given as codes."""
        self._list(items, self._items.alive, alive)

    def retrain(self) -> None:
        """Refit the recommender and the agent's utility on the feedback delivered so far."""
        if not self._trained:
            history = draw_history(self.world, self.on_offer, self._given, self._streams.history)
            self._server.delivered = Delivered.starting_from(history, self._given.planned)
        log, self._trained = self.log, True
        if hasattr(self.recommender, "fit"):
            self.recommender.fit(log)
        self._agent.refresh()

    def intervene(self) -> None:
        """From now on the strategy ranks, and no longer the recommender alone."""
        self._intervened = self.env.now * HOUR
        self._agent.start(self._strategy)
        self.intervention.succeed()

    def _flush(self) -> Server:
        self._server.flush()
        return self._server

    def _by_group(self, values: Floats | Ints, group: Any) -> Any:
        names = self.world.catalogue.group_names
        return (
            pd.Series(values, names, copy=True)
            if group is None
            else float(values[code_of("group", names, group)])
        )
