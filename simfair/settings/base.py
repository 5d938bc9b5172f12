"""Building blocks of the settings. Types and ranges stand here; default values stand in `conf/`.

Nothing in this package may import NumPy, pandas or Numba: a wrong setting is reported before they load.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from simfair.errors import SimfairError

FEWEST_HALVES = 5


def _enough_halves(halves: int) -> int:
    if 0 < halves < FEWEST_HALVES:
        raise SimfairError(f"halves={halves} is too few. Give {FEWEST_HALVES} or more, or 0 for none.")
    return halves


Share = Annotated[float, Field(ge=0, le=1)]
Halves = Annotated[int, Field(ge=0, le=1000), AfterValidator(_enough_halves)]
Repeats = Annotated[int, Field(ge=1, le=10_000)]
Seed = Annotated[int, Field(ge=0, le=10**18)]  # with its repeats, it fits a column of int64


class Settings(BaseModel):
    """Frozen, with no unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under the dotted keys that the command line uses."""
    flat = {}
    for key, value in values.items():
        if isinstance(value, dict) and value:
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat
