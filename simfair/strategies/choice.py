"""A strategy's formulas as the kernels of replay and of slates take them."""

from functools import partial
from math import isnan, nan
from typing import Any, NamedTuple

import numba
from numba.extending import is_jitted

from simfair.compiled import Callbacks, pointer
from simfair.errors import SimfairError
from simfair.strategies.base import Formula, Strategy
from simfair.strategies.custom import bind

CLOSED = -1
SIGNATURE = "float64(float64, float64, float64)"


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
    monotone: bool  # a built-in's `item_score` never falls as ctr rises, nor rises with exposures
    quality_weight: float
    unfairness_weight: float
    floor: float  # negative if there is none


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
    flags = float(formulas.parameter), formulas.relative, formulas.at_random, formulas.keywords is None
    numbers = map(float, (*(formulas.weights or (0, 0)), -1 if formulas.floor is None else formulas.floor))
    return Rule._make([*map(compile_, given), *map(bool, given), *flags, *numbers])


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
            value = 1.0 * function(*((first, second) + arguments))  # noqa: RUF005 (Numba cannot unpack in a tuple)
        except Exception:
            value = nan
        return checked(first, second, third) if isnan(value) else value

    address: Any = formula.ctypes
    address.owners = formula, checked  # the machine code lives as long as they do
    return address
