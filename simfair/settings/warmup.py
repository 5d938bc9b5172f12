"""The rules for K."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

from simfair.errors import SimfairError

MOST = 10**9  # exposures


@dataclass(frozen=True)
class Warmup:
    """The exposures before the agent intervenes: a share of the log, a count, or a count for each item."""

    share: float | None = None
    count: int | None = None
    per_item: int | None = None

    @classmethod
    def given(cls, share: float | None, count: int | None, per_item: int | None) -> Self | None:
        """The rule that the user chose, if any."""
        rules = sum(rule is not None for rule in (share, count, per_item))
        if rules > 1:
            raise SimfairError("Give only one of warmup, warmup_count and warmup_per_item.")
        if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
            raise SimfairError(f"warmup is {share!r}. Give a share from 0 to 1, or use warmup_count.")
        for key, value in (("warmup_count", count), ("warmup_per_item", per_item)):
            if value is not None and not (isinstance(value, Integral) and 0 <= int(value) <= MOST):
                raise SimfairError(f"{key} is {value!r}. Give a whole number from 0 to {MOST:,}.")
        return cls(share, count, per_item) if rules else None

    def halved(self) -> "Warmup":
        """The rule that takes the same share of a log half as long."""
        return Warmup(self.share, self.count and self.count // 2, self.per_item and (self.per_item + 1) // 2)


OFFLINE_WARMUP = Warmup(share=0.03)  # Wang et al., section 8.2
ONLINE_WARMUP = Warmup(per_item=100)  # section 7.1.2
