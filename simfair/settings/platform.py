"""The numbers that describe a live platform, from Python or from a config."""

from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from simfair.errors import SimfairError, suggest
from simfair.settings.base import Settings, Share
from simfair.settings.warmup import Warmup

MOST_EXPOSURES = 10**9
MOST_RETRAININGS = 10_000


class Conditions(Settings):
    """These defaults are those of `Platform`, on which nothing happens unasked. `live` has its own in conf/."""

    model_config = ConfigDict(
        validate_default=True
    )  # a kernel is compiled anew for an int in a float's place

    requests: PositiveInt = 20_000
    days: Annotated[float, Field(ge=0.001, le=100_000)] = 14
    session_requests: Annotated[float, Field(ge=1, le=1000)] = 3
    slate: Annotated[int, Field(ge=1, le=10_000)] = 10
    position_decay: Annotated[float, Field(ge=0, le=10)] = 1
    churn: NonNegativeFloat = 0
    new_items: Share = 0
    expiring_items: Share = 0
    history: Annotated[float, Field(ge=0, le=10_000)] = 20
    feedback_hours: NonNegativeFloat = 1
    retrain_hours: Annotated[float, Field(gt=0)] = 24
    retrain_epochs: Annotated[int, Field(ge=1, le=100)] = 2
    no_repeat: NonNegativeInt | None = 0
    optimism: Annotated[float, Field(ge=0, le=100)] = 1
    random_share: Share = 0
    random_study: Annotated[int, Field(ge=0, le=MOST_EXPOSURES)] = 20
    snapshots: Annotated[int, Field(ge=1, le=10_000)] = 20
    warmup: float | None = None
    warmup_count: int | None = None
    warmup_per_item: int | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """From keyword arguments."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
        if isinstance(cause := problem.get("ctx", {}).get("error"), SimfairError):
            raise cause
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise SimfairError(f"A platform has no setting {key!r}. {suggest(key, cls.model_fields)}")
        raise SimfairError(f"{key} is {problem['input']!r}. {problem['msg'].replace('Input', 'It')}.")

    @property
    def planned(self) -> int:
        """The exposures of a run in which no user stays away."""
        return self.requests * self.slate

    def warmup_exposures(self, n_items: int) -> int:
        """K. A live system may never show some items, so a count for each item is one on average."""
        rule = Warmup.given(self.warmup, self.warmup_count, self.warmup_per_item) or Warmup()
        exposures = round((rule.share or 0) * self.planned) or rule.count or (rule.per_item or 0) * n_items
        if exposures >= self.planned:
            raise SimfairError(
                f"The warm-up takes {exposures:,} exposures and the run has {self.planned:,}, so the agent would "
                "never act. Shorten the warm-up or raise requests."
            )
        return exposures

    def recent_items(self, n_items: int) -> int:
        """`no_repeat`. Left to itself it bars little of a small catalogue, or no policy would have a choice."""
        return min(100, n_items // 16) if self.no_repeat is None else min(self.no_repeat, n_items)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.planned > MOST_EXPOSURES:
            raise SimfairError(f"requests times slate is over {MOST_EXPOSURES:,} exposures. Lower requests.")
        if 24 * self.days / self.retrain_hours > MOST_RETRAININGS:
            raise SimfairError(
                f"That is over {MOST_RETRAININGS:,} retrainings. Raise retrain_hours or lower days."
            )
        return self
