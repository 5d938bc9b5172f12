"""Settings of the cost-of-fairness experiment."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from simfair.errors import SimfairError
from simfair.settings.base import Share
from simfair.settings.run import RunSettings

Constraint = Literal["demographic_parity", "disparate_treatment", "disparate_impact"]
MOVIELENS = ("ml100k", "movielens")
SOURCES = (*MOVIELENS, "coat", "yow", "table")
PAPERS_NOISE, PAPERS_SAMPLE = 0.05, 20


class Schema(RunSettings):
    constraints: Annotated[tuple[Constraint, ...], Field(min_length=1)]
    min_ratio: Share | tuple[NonNegativeFloat, ...]  # a list follows the order of `groups`
    points: Annotated[int, Field(ge=2, le=10_001)]
    curve_from: Annotated[float, Field(ge=0, lt=1)] | None
    top_k: PositiveInt | None
    position_bias: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1)] | None
    user: str | None
    groups: Annotated[tuple[str, ...], Field(min_length=2)] | None
    relevance: str | None
    topic: str
    noise: NonNegativeFloat | None
    sample: NonNegativeInt | None

    @property
    def deviation(self) -> float:
        """A rating in whole stars is a rounded relevance. The paper's noise is about what the rounding lost."""
        return PAPERS_NOISE * (self.data.name != "table") if self.noise is None else self.noise

    @property
    def drawn(self) -> int:
        return PAPERS_SAMPLE * (self.data.name in MOVIELENS) if self.sample is None else self.sample

    @model_validator(mode="after")
    def _can_rank(self) -> Self:
        if self.data.name not in SOURCES:
            raise SimfairError(
                f"data={self.data.name} has no ratings to rank by. Choose from: {', '.join(SOURCES)}. "
                "For your own relevance and groups, give data=table data.log=FILE."
            )
        if self.data.name == "table" and self.data.items is not None:
            raise SimfairError("cost_of_fairness reads one table. Put relevance and group in data.log.")
        if self.data.name != "table" and self.relevance is not None:
            raise SimfairError("relevance names a column of your own table. Give data=table data.log=FILE.")
        for key in ("constraints", "groups"):
            names = getattr(self, key) or ()
            if len(set(names)) < len(names):
                raise SimfairError(f"{key} lists a name twice. List each once.")
        if isinstance(self.min_ratio, tuple) and len(self.min_ratio) != len(self.groups or ()):
            raise SimfairError(
                "A list of ratios needs the groups that they belong to, in the same order, as in "
                "'groups=[Action,Drama]' 'min_ratio=[1.2,0.5]'."
            )
        return self
