"""Settings of the long run: those of `live`, and how providers and users react."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from simfair.errors import SimfairError
from simfair.settings import live
from simfair.settings.base import Settings, Share

MOST_PERIODS = 10_000


class ProviderSettings(Settings):
    leave_below: NonNegativeFloat
    thresholds: str | None
    sweep: list[NonNegativeFloat]
    reward: Literal["exposure", "clicks"]
    period_days: Annotated[float, Field(ge=0.001)]
    uploads: Share
    arrivals: Share

    @property
    def can_leave(self) -> bool:
        return bool(self.leave_below or self.thresholds)

    @property
    def multiples(self) -> list[float]:
        """Of the thresholds, highest first. The run's own tables are those at 1."""
        return sorted({1.0, *self.sweep}, reverse=True) if self.can_leave else [1.0]


class AudienceSettings(Settings):
    boredom: Share
    drift: Share
    quitting: Share


class Schema(live.Schema):
    floors: list[Share]
    keep: bool
    providers: ProviderSettings
    audience: AudienceSettings

    @model_validator(mode="after")
    def _dynamics_can_act(self) -> Self:
        providers, audience = self.providers, self.audience
        if "days" in self.unset:
            raise SimfairError("days is null. Give the length of the run, such as days=180.")
        if (providers.can_leave or providers.uploads) and providers.period_days >= self.days:
            raise SimfairError(
                f"providers.period_days={providers.period_days:g} is not shorter than days={self.days:g}, so no "
                "provider would ever react. Raise days or shorten the period."
            )
        if self.days / providers.period_days > MOST_PERIODS:
            raise SimfairError(f"That is over {MOST_PERIODS:,} periods. Raise providers.period_days.")
        if (audience.boredom or audience.drift) and self.click_model == "cascade":
            raise SimfairError(
                "audience.boredom and audience.drift do not work with click_model=cascade. Use position or your own."
            )
        return self
