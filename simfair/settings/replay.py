"""Settings of the offline and online experiments."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from simfair.errors import SimfairError
from simfair.settings.base import FEWEST_HALVES, Halves  # noqa: F401
from simfair.settings.comparison import ComparisonSettings
from simfair.settings.recommender import RecommenderSettings
from simfair.strategies import PD

SYNTHETIC_SEEDS = 12


class Schema(ComparisonSettings):
    recommender: RecommenderSettings | None = None  # None replays the data set's own log
    until: Annotated[float, Field(gt=0, le=1)]
    groups: Literal["catalogue", "log"]
    halves: Halves
    train_share: Annotated[float, Field(ge=0, lt=1)] | None

    @property
    def fresh_data(self) -> bool:
        """Whether each of several seeds makes new data, so that seeds give the intervals."""
        return self.data.name == "synthetic" and self.repeats > 1

    @field_validator("recommender", mode="before")
    @classmethod
    def _logged_is_none(cls, given: Any) -> Any:
        name = given.get("name") if isinstance(given, dict) else None
        if name in ("factors", "oracle"):
            raise SimfairError(f"recommender={name} needs simulated users. Use it with +experiment=live.")
        return None if name == "logged" else given

    @model_validator(mode="before")
    @classmethod
    def _default_repeats(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("repeats") is not None:
            return given
        return given | {"repeats": SYNTHETIC_SEEDS if given["data"].get("name") == "synthetic" else 1}

    @model_validator(mode="after")
    def _can_replay(self) -> Self:
        for strategy in self.compared:
            if not isinstance(strategy, PD):
                strategy.formulas()
        if self.warmup is not None and self.warmup >= self.until:
            raise SimfairError(
                f"warmup={self.warmup:g} leaves the agent nothing to do before until={self.until:g}. "
                "Lower warmup or raise until."
            )
        return self
