"""Settings of the re-ranking experiment."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from simfair.errors import SimfairError
from simfair.settings.base import Share
from simfair.settings.comparison import Entry
from simfair.settings.data import Paths
from simfair.settings.recommender import RecommenderSettings
from simfair.settings.run import RunSettings
from simfair.strategies import Strategy
from simfair.strategies.registry import build


class Schema(RunSettings):
    candidates: Paths | None
    score: str
    propensity: str | None
    recommender: RecommenderSettings | None = None
    floor: Share
    ceiling: Annotated[float, Field(ge=1)] | None
    merit: str | None
    slate: Annotated[int, Field(ge=1, le=10_000)]
    position_bias: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1)] | None
    horizon: Annotated[int, Field(ge=1, le=10**15)] | None
    floors: tuple[Share, ...]
    strategy: dict[str, Any] | None = None  # `strategy=NAME` replaces `strategies`
    strategies: list[Entry]
    depth: PositiveInt
    requests: PositiveInt
    shuffle: bool

    @cached_property
    def compared(self) -> list[Strategy]:
        """Those that take a floor or a ceiling get the experiment's, unless they are given their own."""
        shared = {"floor": self.floor, "ceiling": self.ceiling}
        entries = (
            [{k: v for k, v in self.strategy.items() if v is not None}] if self.strategy else self.strategies
        )
        return [build(entry, shared) for entry in entries]

    @model_validator(mode="before")
    @classmethod
    def _own_files(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The user's candidates stand in for a data set and its recommender."""
        data = dict(given["data"])
        if given.get("candidates") is not None:
            if data["name"] != "table":
                data = {"name": "table", "random": None} | {
                    k: data[k] for k in ("items", "split", "test_share")
                }
            return given | {"data": data | {"log": given["candidates"]}, "recommender": None}
        if data["name"] == "table" and data["log"] is None:
            raise SimfairError("Give candidates=FILE to re-rank, or data.log=FILE to train a recommender on.")
        if data["name"] not in ("table", "kwai_fair") and data.pop("items") is not None:
            raise SimfairError("data.items goes with your own candidates. Add candidates=FILE.")
        return given | {"data": {k: v for k, v in data.items() if k != "log" or data["name"] == "table"}}

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.repeats > 1:
            raise SimfairError("rerank runs once on its candidates. For several seeds use -m seed=0,1,2.")
        if self.candidates is None and self.recommender is None:
            raise SimfairError(
                "Nothing scores the items. Give candidates=FILE, or a recommender such as kda."
            )
        if self.candidates is not None and self.merit == "utility":
            raise SimfairError(
                "Candidates do not tell utility. Give merit=size, equal or score, or a file of group and merit, "
                "such as an audit's."
            )
        _ = self.compared
        return self
