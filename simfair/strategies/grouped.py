"""How the strategies that score groups, made for replay, fill slates: a group for each slot, then an item of it."""

from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import Callbacks, inner, jit
from simfair.strategies import tournament
from simfair.strategies.base import Strategy
from simfair.strategies.choice import CLOSED, Rule, rule_of
from simfair.strategies.offer import ALLOWED, BARRED, Offer, best_of, key, scan, score, take
from simfair.strategies.priced import PriceStrategy
from simfair.strategies.slate import Feedback, Request, Setup, SlateStrategy
from simfair.strategies.tournament import enter, next_group, play, replay


def for_slates(strategy: Strategy) -> SlateStrategy:
    """Any strategy as one that ranks slates."""
    if isinstance(strategy, SlateStrategy):
        return strategy
    formulas = strategy.formulas()
    return Grouped(strategy) if formulas.weights or formulas.score or formulas.at_random else ByScore()


class ByScore(PriceStrategy):
    """The recommender's own order."""

    name = "system"
    uses_utility = False


class Evidence(NamedTuple):
    """What the formulas are given. The first three are the `Setup`'s."""

    exposure: Floats
    merit: Floats
    utility: Floats
    clicks: Floats  # by group, as delivered
    looks: Floats  # the attention behind those clicks
    shown: Floats  # by place: an item's number of exposures


class Memory(NamedTuple):
    by_group: Floats  # 2 rows: the attention given in this slate, and whether items are scored
    by_place: Floats
    tree: Any

    @classmethod
    def empty(cls, n_groups: int, n_places: int) -> "Memory":
        return cls(
            np.zeros((2, n_groups)),
            np.zeros(n_places),
            tournament.empty(n_groups),
        )


class Grouped(SlateStrategy):
    """The recommender's order stands in for the log's. `Platform` runs the same kernel without calling `rank`."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy = strategy
        vars(self).update(name=strategy.name, uses_utility=strategy.uses_utility)

    def start(self, setup: Setup) -> None:
        self._setup, self.fallbacks = setup, 0
        self._callbacks = Callbacks()
        self._rule = rule_of(self.strategy, self._callbacks)
        self.clicks, self.looks, self.shown = np.zeros(setup.n_groups), np.zeros(setup.n_groups), np.zeros(0)

    def rank(self, request: Request) -> Ints:
        setup, order = self._setup, np.lexsort((-request.scores, request.groups))
        items, chosen = request.items[order], np.empty(request.slate, np.int64)
        self.shown = np.pad(self.shown, (0, max(items.max() + 1 - len(self.shown), 0)))
        known = Evidence(
            setup.exposure, setup.merit, setup.utility, self.clicks, self.looks, self.shown[items]
        )
        offer, memory = (
            Offer.of(request.groups[order], setup.n_groups),
            Memory.empty(setup.n_groups, len(order)),
        )
        bits, luck = request.scores[order].astype(np.float32).view(np.int32), setup.rng.random(request.slate)
        with self._callbacks:
            self.fallbacks += _rank(offer, bits, self._rule, known, memory, setup.attention, luck, chosen)
        self.shown[items[chosen]] += 1
        return order[chosen]

    def observe(self, feedback: Feedback) -> None:
        np.add.at(self.clicks, feedback.groups, feedback.clicks)
        np.add.at(self.looks, feedback.groups, feedback.attention)


@jit
def _rank(
    offer: Offer,
    bits: Ints,
    rule: Rule,
    known: Evidence,
    memory: Memory,
    attention: Floats,
    luck: Floats,
    chosen: Ints,
) -> int:
    scan(offer, bits)
    return take_by_rule(offer, bits, rule, known, memory, attention, luck, chosen)


@inner
def take_by_rule(
    offer: Offer,
    bits: Ints,
    rule: Rule,
    known: Evidence,
    memory: Memory,
    attention: Floats,
    luck: Floats,
    chosen: Ints,
) -> int:
    """Fill `chosen` with places, by the choice that a replay makes. Returns how often the gate was empty."""
    given, scored, tree, empty_gates = memory.by_group[0], memory.by_group[1], memory.tree, 0
    clicks, looks, exposure, merit, top = known.clicks, known.looks, known.exposure, known.merit, offer.top
    utility = known.utility[0]
    for g in range(len(given)):
        given[g], scored[g] = 0.0, False
        enter(rule, tree, g, clicks[g], looks[g], merit[g] * utility, exposure[g], _pending(top[g]))
    play(tree)
    for slot in range(len(chosen)):
        g, empty_gate = next_group(rule, tree, luck[slot])
        empty_gates += empty_gate
        if rule.rescored:
            chosen[slot] = _by_item_score(offer, bits, rule, known.shown, memory.by_place, g, scored[g] > 0)
        else:
            chosen[slot] = best_of(offer, bits, g)
        take(offer, bits, chosen[slot])
        given[g], scored[g] = given[g] + attention[slot], True
        standing = clicks[g], looks[g], merit[g] * utility, exposure[g] + given[g]
        replay(tree, enter(rule, tree, g, *standing, _pending(top[g])))
    return empty_gates


@inner
def _pending(top: int) -> int:
    """The place of a group's best item in the recommender's order."""
    return CLOSED if top == BARRED else ALLOWED - top


@inner
def _by_item_score(
    offer: Offer, bits: Ints, rule: Rule, shown: Floats, worth: Floats, g: int, scored: bool
) -> int:
    """The group's item of the highest `item_score`. The recommender's order breaks a tie.

    An item is scored at most once for a slate. A monotone score lets most go unscored: those that rank below a better
    one which has been shown no more often.
    """
    for place in range(offer.places[offer.blocks[g]], offer.places[offer.blocks[g + 1]] * (not scored)):
        worth[place] = -np.inf
    best = best_of(offer, bits, g)
    worth[best] = rule.item_score(score(offer.top[g], offer.log_odds), shown[best], rule.parameter)
    leading, floor = (worth[best], offer.top[g]), np.int32(BARRED)
    for block in range(offer.blocks[g], offer.blocks[g + 1]):
        for place in range(offer.places[block], offer.places[block + 1] * (offer.peak[block] > floor)):
            own = key(bits[place], offer.allowed[place])
            prunes = rule.monotone and (offer.log_odds or own >= 0)
            if own <= floor or (prunes and own < leading[1] and shown[place] >= shown[best]):
                continue
            if worth[place] == -np.inf:
                worth[place] = rule.item_score(score(own, offer.log_odds), shown[place], rule.parameter)
            if (worth[place], own) > leading:
                best, leading = place, (worth[place], own)
            if prunes and not shown[place]:
                floor = own
    return best
