"""The compiled choice of a group by a strategy's formulas, shared by replay and slates."""

from functools import partial
from math import isnan, nan
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import is_jitted

from simfair.arrays import Floats, Ints
from simfair.compiled import Callbacks, inner, pointer
from simfair.errors import SimfairError
from simfair.strategies.base import TOLERANCE, Formula, Strategy
from simfair.strategies.custom import bind

CLOSED = -1
SIGNATURE = "float64(float64, float64, float64)"
Scales = tuple[float, float]  # of quality and of unfairness


class Rule(NamedTuple):
    """`Formulas` for the kernels. Its functions are passed as values, so one cached kernel serves every strategy."""

    score: Formula
    gate: Formula
    item_score: Formula
    scored: bool  # does it have that function?
    gated: bool
    rescored: bool
    parameter: float
    relative: bool
    at_random: bool
    monotone: bool


def rule_of(strategy: Strategy, callbacks: Callbacks) -> Rule:
    """The strategy as a `Rule`. Run kernels inside `with callbacks`, which raises what a user's function did."""
    formulas = strategy.formulas()

    def compile_(function: Formula | None) -> Formula:
        if function is None:
            return callbacks.wrap(max)
        if formulas.keywords is None:
            return pointer(function, SIGNATURE).ctypes
        arguments = bind(function, formulas.keywords)
        checked = callbacks.wrap(partial(_checked, strategy.name, partial(function, **arguments)))
        if is_jitted(function):
            return _compiled_first(function, tuple(arguments.values()), checked)
        return checked

    given = formulas.score, formulas.gate, formulas.item_score
    flags = float(formulas.parameter), formulas.relative, formulas.at_random, formulas.monotone
    return Rule._make([*map(compile_, given), *map(bool, given), *flags])


def _checked(name: str, function: Formula, first: float, second: float, _: float) -> float:
    try:
        value = float(function(first, second))
    except Exception as error:
        raise SimfairError(f"The strategy {name} raised {error!r}.") from error
    if isnan(value):
        raise SimfairError(f"The strategy {name} returned NaN. Return a number.")
    return value


def _compiled_first(function: Formula, arguments: tuple[Any, ...], checked: Formula) -> Formula:
    """A function that Numba has compiled. Where it fails, `checked` calls it again from Python, and says why."""

    @numba.cfunc(SIGNATURE)
    def formula(first: float, second: float, third: float) -> float:
        try:
            value = float(function(*((first, second) + arguments)))  # noqa: RUF005 (Numba cannot unpack in a tuple)
        except Exception:
            value = nan
        return checked(first, second, third) if isnan(value) else value

    address = formula.ctypes
    address.owners = formula, checked  # the machine code lives as long as they do
    return address


@inner
def standing(clicks: float, exposures: float, utility: float) -> tuple[float, float]:
    """A group's quality and unfairness (Wang et al., Eqs. 6 and 7). Unexposed, it is infinitely unfair."""
    return (clicks / exposures, utility / exposures) if exposures > 0 else (0.0, np.inf)


@inner
def choose_group(
    rule: Rule, quality: Floats, unfairness: Floats, pending: Ints, draw: float
) -> tuple[int, bool]:
    """The group to serve, and whether the gate was empty and so ignored. At least one group must be open.

    `pending[g]` is the place in the system's own order of what group g would serve, or CLOSED. The earliest
    wins a tie. Unexposed groups have no scores and go first. `draw` is uniform on [0, 1).
    """
    n_open, quality_sum, unfairness_sum = totals(quality, unfairness, pending)
    if rule.at_random:
        return _nth_open(pending, int(draw * n_open)), False
    if not rule.scored or unfairness_sum == np.inf:
        return _earliest(pending, unfairness, rule.scored), False
    scales = scale(rule, n_open, quality_sum), scale(rule, n_open, unfairness_sum)
    for gated in (rule.gated, False):
        best, _ = best_among(range(len(pending)), rule, gated, quality, unfairness, pending, scales)
        if best != CLOSED:
            break
    return best, gated != rule.gated


@inner
def totals(quality: Floats, unfairness: Floats, pending: Ints) -> tuple[int, float, float]:
    """The number of open groups, and the sums of their quality and unfairness."""
    n_open, quality_sum, unfairness_sum = 0, 0.0, 0.0
    for g in range(len(pending)):
        if pending[g] != CLOSED:
            n_open += 1
            quality_sum += quality[g]
            unfairness_sum += unfairness[g]
    return n_open, quality_sum, unfairness_sum


@inner
def scale(rule: Rule, n_open: int, total: float) -> float:
    """The factor that makes a score relative to its mean."""
    return n_open / total if rule.relative and total > 0 else 1.0


@inner
def best_among(
    groups: range | Ints,
    rule: Rule,
    gated: bool,
    quality: Floats,
    unfairness: Floats,
    pending: Ints,
    scales: Scales,
) -> tuple[int, float]:
    """The best of the open `groups` that pass the gate if `gated`, or CLOSED, and the least score that ties."""
    best, low, high = CLOSED, -np.inf, -np.inf
    for g in groups:
        if pending[g] == CLOSED:
            continue
        q, u = quality[g] * scales[0], unfairness[g] * scales[1]
        if gated and not rule.gate(q, u, rule.parameter):
            continue
        score = rule.score(q, u, rule.parameter)
        if score >= low and (best == CLOSED or score > high or pending[g] < pending[best]):
            margin = TOLERANCE * abs(score) if np.isfinite(score) else 0.0
            best, low, high = g, score - margin, score + margin
    return best, low


@inner
def _nth_open(pending: Ints, n: int) -> int:
    for g in range(len(pending)):
        n -= pending[g] != CLOSED
        if n < 0:
            break
    return g


@inner
def _earliest(pending: Ints, unfairness: Floats, only_unexposed: bool) -> int:
    best = CLOSED
    for g in range(len(pending)):
        eligible = pending[g] != CLOSED and (not only_unexposed or unfairness[g] == np.inf)
        if eligible and (best == CLOSED or pending[g] < pending[best]):
            best = g
    return best
