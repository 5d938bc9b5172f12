"""Settings of the audit."""

from typing import Any, Literal, Self

from pydantic import PositiveFloat, PositiveInt, ValidationError, model_validator

from simfair.errors import SimfairError
from simfair.settings.base import Halves, Seed, Settings
from simfair.settings.run import RunSettings

MERITS = ("utility", "size", "equal")  # any other is a table


class Options(Settings):
    """Those that `simfair.audit` takes too, whose defaults therefore stand here."""

    by: str | None = None
    baseline: str | None = None
    merit: str = "utility"
    fail_below: PositiveFloat | None = None
    basis: Literal["best", "measured", "modelled"] = "best"
    model: str | None = None
    halves: Halves = 100
    min_exposures: PositiveInt | None = None
    seed: Seed = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.model and self.basis != "best":
            raise SimfairError(
                f"model and basis={self.basis} each say where utility comes from. Give only one."
            )
        if self.merit != "utility" and (self.model or self.basis != "best"):
            raise SimfairError(f"merit={self.merit} uses no utility, so give neither model nor basis.")
        if self.baseline is not None and self.by is None:
            raise SimfairError("baseline names one of the slices that by gives. Set by too.")
        return self


def options(kind: type[Settings] = Options, /, **given: Any) -> Any:
    try:
        return kind(**given)
    except ValidationError as error:
        first = error.errors()[0]
        cause = (
            first.get("ctx", {}).get("error") or f"{first['loc'][0]} is {first['input']!r}. {first['msg']}."
        )
        raise SimfairError(str(cause)) from None


class Schema(RunSettings, Options):
    @model_validator(mode="after")
    def _once(self) -> Self:
        if self.repeats > 1:
            raise SimfairError(
                "An audit looks at one log, so it has no repeats. For several seeds use -m seed=0,1,2."
            )
        return self
