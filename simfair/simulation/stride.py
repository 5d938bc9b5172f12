"""The compiled inner loop of Algorithm 1 (Wang et al.), from one snapshot to the next."""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import inner, jit
from simfair.simulation.queues import Queues, peek, pop, rebuild
from simfair.strategies.base import TOLERANCE
from simfair.strategies.choice import CLOSED, Rule, standing
from simfair.strategies.shortlist import Shortlist, next_group, note_change, void

GROUP_PRIOR = 50  # exposures' worth of the overall CTR in a group's


class Records(NamedTuple):
    """The finished log. Only `observe` reads a click or what it reveals."""

    item: Ints
    click: Ints
    revealed: Floats  # see `Belief`; empty if the belief has none
    group_of_item: Ints


class Knowledge(NamedTuple):
    """What the agent has seen."""

    item_clicks: Floats
    item_exposures: Floats
    item_utility: Floats
    clicks: Floats  # by group, as are the rest
    exposures: Floats
    utility: Floats


class Prior(NamedTuple):
    """What is expected of each item before its own clicks, and how many exposures that is worth."""

    ctr: Floats
    weight: float


def peers_ctr(known: Knowledge, group: Ints) -> Floats:
    """For each item, the CTR so far of the other items of its group, drawn towards the overall CTR."""
    overall = (known.clicks.sum() + 1) / (known.exposures.sum() + 2)
    clicks, exposures = known.clicks[group] - known.item_clicks, known.exposures[group] - known.item_exposures
    return (clicks + GROUP_PRIOR * overall) / (exposures + GROUP_PRIOR)


@inner
def observe(records: Records, known: Knowledge, record: int) -> None:
    """Line 10: count one exposure and its feedback."""
    item, click = records.item[record], records.click[record]
    group = records.group_of_item[item]
    known.item_clicks[item] += click
    known.item_exposures[item] += 1
    known.clicks[group] += click
    known.exposures[group] += 1
    if len(records.revealed):
        before = known.item_utility[item]
        known.item_utility[item] = records.revealed[record]
        total = known.utility[group] + (known.item_utility[item] - before)
        known.utility[group] = (
            total if total > TOLERANCE * before else 0.0
        )  # rounding must not leave a residue


@jit
def observe_all(records: Records, known: Knowledge, exposed: Ints) -> None:
    for record in exposed:
        observe(records, known, record)


@jit
def stride(
    rule: Rule,
    prior: Prior,
    records: Records,
    known: Knowledge,
    queues: Queues,
    short: Shortlist,
    draws: Floats,
    out: Ints,
    failed: Bools,
) -> int:
    """Lines 5 to 11: fill `out` with the records chosen. Returns how often the gate was empty."""
    n_groups = len(known.clicks)
    quality, unfairness, pending = np.empty(n_groups), np.empty(n_groups), np.empty(n_groups, np.int64)
    for g in range(n_groups):
        if rule.rescored:
            for node in range(queues.first[g], queues.first[g] + queues.size[g]):
                queues.priority[queues.heap[node]] = _priority(rule, prior, known, queues.heap[node])
            rebuild(queues, g)
        quality[g], unfairness[g] = standing(known.clicks[g], known.exposures[g], known.utility[g])
        pending[g] = peek(queues, g)
    void(short)
    fallbacks = 0
    for step in range(len(out)):
        if failed[0]:
            break
        draw = draws[step] if rule.at_random else 0.0
        g, empty_gate = next_group(rule, short, quality, unfairness, pending, draw)
        fallbacks += empty_gate
        out[step] = record = pending[g]
        observe(records, known, record)
        pop(queues, g, _priority(rule, prior, known, records.item[record]) if rule.rescored else 0.0)
        q, u = standing(known.clicks[g], known.exposures[g], known.utility[g])
        pending[g] = peek(queues, g)
        note_change(short, q - quality[g], u - unfairness[g], pending[g] == CLOSED)
        quality[g], unfairness[g] = q, u
    return fallbacks


@inner
def _priority(rule: Rule, prior: Prior, known: Knowledge, item: int) -> float:
    exposures = known.item_exposures[item]
    ctr = (known.item_clicks[item] + prior.weight * prior.ctr[item]) / (exposures + prior.weight)
    return rule.item_score(ctr, exposures, rule.parameter)
