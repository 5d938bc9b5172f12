"""Settings of a plan."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from simfair.errors import SimfairError
from simfair.settings.base import Seed, Settings, Share
from simfair.settings.run import RunSettings


class Options(Settings):
    """Those that `simfair.plan` takes too, whose defaults therefore stand here."""

    floor: Annotated[float, Field(gt=0, le=1)] | None = None
    max_cost: Share | None = None
    merit: str = "utility"
    candidates: Annotated[int, Field(ge=2, le=2000)] | None = None
    weeks: Annotated[int, Field(ge=2, le=52)] = 8
    horizon: Annotated[int, Field(ge=1, le=10**15)] | None = None
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if self.floor is not None and self.max_cost is not None:
            raise SimfairError("floor and max_cost each decide the other. Give only one.")
        return self


class Schema(RunSettings, Options):
    @model_validator(mode="after")
    def _once(self) -> Self:
        if self.repeats > 1:
            raise SimfairError("A plan's intervals need no repeats. For several seeds use -m seed=0,1,2.")
        return self
