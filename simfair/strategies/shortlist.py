"""Choose among many groups without scoring them all at every step.

Serving a group changes only its own standing and, slightly, the two means that scores are relative to. So if
scores never fall as quality or unfairness rises, a group that is far behind stays behind for a while. A full
scan lists the groups that come near the best even after the means move in their favour. The best on that list
is the best of all until it drops below the cut-off or the means move further. A step then costs about √groups.
"""

from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner
from simfair.strategies.choice import CLOSED, Rule, best_among, choose_group, scale, totals

# `depth` is how far below the best score the list reaches, and `slack` how far the means may move, relatively.
_NUMBERS = ("depth", "slack", "cut_off", "quality_sum", "unfairness_sum", "quality_scale", "unfairness_scale")
_STATE = np.dtype([("length", np.int64), ("n_open", np.int64), *((name, np.float64) for name in _NUMBERS)])


class Shortlist(NamedTuple):
    groups: Ints
    state: Any  # one record of _STATE; a length of 0 means that there is no list


def empty(n_groups: int) -> Shortlist:
    state = np.zeros(1, _STATE)
    state["depth"] = state["slack"] = 0.01
    return Shortlist(np.empty(n_groups, np.int64), state)


@inner
def next_group(
    rule: Rule, short: Shortlist, quality: Floats, unfairness: Floats, pending: Ints, draw: float
) -> tuple[int, bool]:
    """What `choose_group` gives. Call `note_change` after serving the group, and `void` after any other change."""
    g = _choose(rule, short, quality, unfairness, pending, draw)
    if g != CLOSED:
        return g, False
    g, empty_gate = choose_group(rule, quality, unfairness, pending, draw)
    _draw_up(rule, short, quality, unfairness, pending, g)
    return g, empty_gate


@inner
def void(short: Shortlist) -> None:
    short.state[0].length = 0


@inner
def _draw_up(
    rule: Rule, short: Shortlist, quality: Floats, unfairness: Floats, pending: Ints, best: int
) -> None:
    """List the rivals of `best`, which a full scan has just chosen. For a random choice, list all open groups."""
    state = short.state[0]
    state.length = 0
    state.n_open, state.quality_sum, state.unfairness_sum = totals(quality, unfairness, pending)
    if not (rule.at_random or (rule.monotone and state.unfairness_sum < np.inf)):
        return
    per_quality = scale(rule, state.n_open, state.quality_sum)
    per_unfairness = scale(rule, state.n_open, state.unfairness_sum)
    if not rule.at_random:
        top = rule.score(quality[best] * per_quality, unfairness[best] * per_unfairness, rule.parameter)
        state.cut_off = top - state.depth * abs(top)
    state.quality_scale = per_quality * (1 + state.slack)
    state.unfairness_scale = per_unfairness * (1 + state.slack)
    for g in range(len(pending)):
        q, u = quality[g] * state.quality_scale, unfairness[g] * state.unfairness_scale
        if pending[g] != CLOSED and (rule.at_random or _reaches(rule, q, u, state.cut_off)):
            short.groups[state.length] = g
            state.length += 1


@inner
def _reaches(rule: Rule, quality: float, unfairness: float, cut_off: float) -> bool:
    if rule.gated and not rule.gate(quality, unfairness, rule.parameter):
        return False
    return rule.score(quality, unfairness, rule.parameter) >= cut_off


@inner
def _choose(
    rule: Rule, short: Shortlist, quality: Floats, unfairness: Floats, pending: Ints, draw: float
) -> int:
    """The group that a full scan would choose, or CLOSED if the list cannot tell."""
    state = short.state[0]
    if not state.length:
        return CLOSED
    if rule.at_random:
        return short.groups[int(draw * state.length)]
    scales = scale(rule, state.n_open, state.quality_sum), scale(rule, state.n_open, state.unfairness_sum)
    if scales[0] > state.quality_scale or scales[1] > state.unfairness_scale:
        state.slack, state.depth = _adapt(short, state.slack, state.depth)
        return CLOSED
    best, score = best_among(
        short.groups[: state.length], rule, rule.gated, quality, unfairness, pending, scales
    )
    if best == CLOSED or score < state.cut_off:
        state.depth, state.slack = _adapt(short, state.depth, state.slack)
        return CLOSED
    return best


@inner
def _adapt(short: Shortlist, used_up: float, other: float) -> tuple[float, float]:
    """Widen the margin that ran out or, if the list is long already, narrow the other. Only speed depends on it."""
    state = short.state[0]
    if state.length**2 > 4 * state.n_open:
        return max(used_up * 0.8, 1e-9), max(other * 0.5, 1e-9)
    return min(used_up * 1.5, 1.0), other


@inner
def note_change(short: Shortlist, quality_change: float, unfairness_change: float, closed: bool) -> None:
    """Follow the group just served. One that closes leaves the means, so the list is void."""
    state = short.state[0]
    state.quality_sum += quality_change
    state.unfairness_sum += unfairness_change
    if closed:
        state.length = 0
