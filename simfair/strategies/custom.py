"""A user's own strategy."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

from simfair.errors import SimfairError
from simfair.strategies.base import Formula, Formulas, Strategy


@dataclass(frozen=True)
class Custom(Strategy):
    """`score(quality, unfairness, **keywords)` ranks groups; the highest is served.

    The optional `gate(quality, unfairness)` bars groups, and `item_score(ctr, exposures)` ranks the items of
    the group chosen. Each function is passed those of the `keywords` that it names.
    """

    score: Formula
    keywords: Mapping[str, Any] = field(default_factory=dict)
    gate: Formula | None = None
    item_score: Formula | None = None
    name: str = field(default="custom", kw_only=True)  # type: ignore[misc]

    def __post_init__(self) -> None:
        unused = set(self.keywords)
        for function in filter(None, (self.score, self.gate, self.item_score)):
            try:
                unused -= set(bind(function, self.keywords))
            except TypeError as error:
                raise SimfairError(
                    f"The strategy {self.name} cannot call {getattr(function, '__name__', function)!r}: {error}. "
                    "A strategy's function takes two numbers, then the strategy's settings by name."
                ) from None
        if unused:
            raise SimfairError(f"No function of the strategy {self.name} takes {min(unused)!r}. Remove it.")

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {key: value for key, value in self.keywords.items() if isinstance(value, Real)}

    @property
    def described(self) -> dict[str, str]:
        return {key: str(value) for key, value in self.keywords.items()}

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return replace(self, keywords={**self.keywords, **values})

    def formulas(self) -> Formulas:
        return Formulas(self.score, self.gate, self.item_score, keywords=self.keywords)


def bind(function: Formula, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `function` after its first two, in order, from `keywords` and its own defaults."""
    signature = inspect.signature(function)
    bound = signature.bind(0.0, 0.0, **{k: v for k, v in keywords.items() if k in signature.parameters})
    bound.apply_defaults()
    return dict(list(bound.arguments.items())[2:])
