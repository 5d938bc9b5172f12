"""What a strategy is. Checking settings imports this module, so it loads neither NumPy nor Numba."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from inspect import signature
from numbers import Real
from typing import Any, ClassVar, Self

from simfair.errors import SimfairError

Formula = Callable[..., Any]

# Scores this close, relatively, are equal, so that rounding never decides a tie or a gate.
TOLERANCE = 1e-12


def parameter(default: float | None, low: float = 0.0, high: float = math.inf) -> Any:
    """A numeric field of a strategy, checked against its range."""
    return field(default=default, metadata={"range": (low, high)})


class Strategy:
    """A way to share out exposure. Its settings are its constructor's arguments, kept under the same names."""

    name: ClassVar[str]  # by default the class's, in lower case
    uses_utility: ClassVar[bool] = True
    uses_users: ClassVar[bool] = False  # in a replay

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def __post_init__(self) -> None:
        """Check the fields of a dataclass."""
        for setting in fields(self):  # type: ignore[arg-type]
            if wanted := _wanted(setting, value := getattr(self, setting.name)):
                raise SimfairError(f"{self.name}'s {setting.name} is {value!r}. Give {wanted}.")

    @property
    def settings(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys_of(type(self)) if hasattr(self, key)}

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The numeric settings, which results record."""
        return {k: v for k, v in self.settings.items() if isinstance(v, Real) and not isinstance(v, bool)}

    @property
    def described(self) -> dict[str, str]:
        """The settings as text, which tells two strategies of one name apart."""
        return {key: str(value) for key, value in self.settings.items()}

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return type(self)(**{**self.settings, **values})

    def formulas(self) -> Formulas:
        """How this strategy chooses among groups. A policy that fills whole slates has no such rule."""
        raise SimfairError(
            f"{self.name} answers live requests and cannot replay a log. Use +experiment=live."
        )


def keys_of(kind: type) -> Mapping[str, Any]:
    """The settings that a class takes, with their defaults."""
    return {key: given.default for key, given in signature(kind).parameters.items()}


def _wanted(setting: Field[Any], value: Any) -> str | None:
    """What the field needs, if the value is not that."""
    if "range" not in setting.metadata:
        return "true or false" if isinstance(setting.default, bool) and not isinstance(value, bool) else None
    if value is None and setting.default is None:
        return None
    (low, high), whole = setting.metadata["range"], setting.type in (int, "int")
    fits = isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high
    if fits and not (whole and value % 1):
        return None
    span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    return f"a {'whole ' * whole}number {span}"


@dataclass(frozen=True)
class Formulas:
    """How a strategy chooses among groups. The loop owns closed and unexposed groups, empty gates and ties.

    The group served has the highest sum of quality and unfairness, under `weights`. If one of the two has no
    weight, it may have to exceed a `floor`. For any other rule, `score(quality, unfairness)` ranks the groups that pass
    `gate(quality, unfairness)`, at the price of calling them for every group at every step.
    `item_score(ctr, exposures)` ranks the items of the group chosen. Each function then takes `parameter`.
    With no weights and no score, groups are drawn at random or, if not `at_random`, left in the system's order.
    """

    score: Formula | None = None
    gate: Formula | None = None
    item_score: Formula | None = None
    parameter: float = 0.0
    relative: bool = True  # quality and unfairness arrive divided by their means over the open groups
    at_random: bool = False
    weights: tuple[float, float] | None = None  # not negative, and not both 0
    floor: float | None = None
    prior: float = 30.0  # in a replay, the exposures' worth of the group's CTR in `item_score`'s ctr
    keywords: Mapping[str, Any] | None = None  # a user's functions take these in place of `parameter`
