"""Replay: Algorithm 1 of Wang et al., which exposes the records of a finished log in a new order."""

from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import simpy

from simfair.arrays import Floats, Ints
from simfair.compiled import Callbacks
from simfair.data.log import Catalogue, Log
from simfair.simulation.stride import Knowledge, Queues, line_up, stride
from simfair.strategies import PD, Strategy, System, tournament
from simfair.strategies.choice import rule_of
from simfair.utility.belief import Belief

REFIT_GROWTH = 1.25  # a pooled estimator is refitted when the records seen have grown by this factor
Process = Generator[simpy.Event, Any, Any]


@dataclass(frozen=True, eq=False)
class Replayed:
    order: Ints  # the records exposed, as rows of the log
    fallbacks: int = 0  # choices at which no group passed the gate


@dataclass(frozen=True, eq=False)
class Replay:
    """A log made ready for any number of replays, which may run in threads."""

    log: Log
    catalogue: Catalogue
    warmup: Ints  # the records exposed before the agent intervenes
    snapshots: Ints  # exposure counts at which the agent pauses; the last ends the replay
    _first_fits: dict[Belief, Floats] = field(
        default_factory=dict
    )  # on the warm-up, which all strategies share

    def run(self, strategy: Strategy, belief: Belief | None, seed: int) -> Replayed:
        """Replay under one strategy. `belief` may be None if the strategy uses no utility."""
        required = int(self.snapshots[-1])
        if isinstance(strategy, System):
            return Replayed(np.arange(required, dtype=np.int32))
        if len(self.warmup) >= required:
            return Replayed(self.warmup[:required])
        if isinstance(strategy, PD):
            return Replayed(self._by_pd_score(required, seed))
        order = np.empty(required, np.int32)
        env = simpy.Environment()  # its clock counts exposures

        def system() -> Process:
            order[: len(self.warmup)] = self.warmup
            yield env.timeout(len(self.warmup))

        def agent() -> Process:
            yield env.process(system())
            draws = np.random.default_rng(seed).random(required if strategy.formulas().at_random else 0)
            believed = belief or Belief(np.ones(self.catalogue.n_items))
            return (yield from self._intervene(env, strategy, believed, draws, order))

        fallbacks = env.run(env.process(agent()))
        return Replayed(order, fallbacks or 0)

    def _intervene(
        self, env: simpy.Environment, strategy: Strategy, belief: Belief, draws: Floats, order: Ints
    ) -> Process:
        """Fill the rest of `order`, in compiled strides. The agent pauses at snapshots if it has a model to update."""
        catalogue, n_groups, seen = self.catalogue, self.catalogue.n_groups, self.log.take(self.warmup)
        callbacks, prior = Callbacks(), float(strategy.formulas().prior)
        rule, known, utility = (
            rule_of(strategy, callbacks),
            Knowledge.of(seen, catalogue),
            belief.initial.astype(np.float64),
        )
        revealed = np.empty(0) if belief.revealed is None else belief.revealed
        if len(revealed):
            utility[seen.item] = revealed[self.warmup]  # the last value for an item stays
        known.learn("utility", utility, catalogue)
        queues = (self._by_item if rule.rescored else self._by_group).fresh()
        tree = tournament.empty(n_groups)
        fallbacks = fitted_at = 0
        pauses = self.snapshots if belief.refit or rule.rescored else self.snapshots[-1:]
        for stop in pauses[pauses > env.now].tolist():
            now = int(env.now)
            if belief.refit and now > fitted_at * REFIT_GROWTH:
                fitted = self._first_fits.get(belief) if now == len(seen) else None
                if fitted is None:
                    fitted = belief.refit(self.log.take(np.sort(order[:now])))
                if now == len(seen):
                    self._first_fits[belief] = fitted
                known.learn("utility", fitted, catalogue)
                fitted_at = now
            if rule.rescored:
                known.expect_from_peers(catalogue.group)
            with callbacks:
                own = draws[now:stop], order[now:stop], callbacks.failed
                fallbacks += stride(rule, prior, revealed, known, queues, tree, *own)
            yield env.timeout(stop - now)
        return fallbacks

    def _by_pd_score(self, required: int, seed: int) -> Ints:
        from simfair.recommenders.pd import score_records

        n_users = int(self.log.user.max()) + 1
        scores = score_records(self.log.take(self.warmup), self.log, n_users, self.catalogue.n_items, seed)
        scores[self.warmup] = np.inf
        best = np.flatnonzero(scores >= np.partition(scores, -required)[-required]).astype(np.int32)
        return best[np.argsort(-scores[best], kind="stable")[:required]]

    @cached_property
    def _by_group(self) -> Queues:
        return self._line_up(self.catalogue.group, np.arange(self.catalogue.n_groups))

    @cached_property
    def _by_item(self) -> Queues:
        return self._line_up(np.arange(self.catalogue.n_items, dtype=np.int32), self.catalogue.group)

    def _line_up(self, lane_of_item: Ints, group_of_lane: Ints) -> Queues:
        waiting = np.ones(len(self.log), np.bool_)
        waiting[self.warmup] = False
        return line_up(self.log, waiting, lane_of_item, group_of_lane, self.catalogue.n_groups)
