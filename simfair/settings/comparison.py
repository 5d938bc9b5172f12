"""Settings of every experiment that compares strategies."""

from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from simfair.errors import SimfairError
from simfair.settings.base import Share
from simfair.settings.run import RunSettings
from simfair.settings.utility import UtilitySettings
from simfair.settings.warmup import Warmup
from simfair.strategies import Strategy, System
from simfair.strategies.registry import build

Entry = str | dict[str, Any]  # a strategy's name, or its name and settings


class ComparisonSettings(RunSettings):
    strategy: dict[str, Any] | None = None  # `strategy=NAME` replaces `strategies`
    strategies: list[Entry]
    utility: UtilitySettings
    utilities_beside: list[UtilitySettings]  # from `utility.beside`, as in conf/utility/both.yaml
    alpha: Share
    beta: Share
    gamma: Share
    warmup: float | None
    warmup_count: int | None
    warmup_per_item: int | None

    @cached_property
    def compared(self) -> list[Strategy]:
        """The strategies to run, `system` first."""
        shared = {"alpha": self.alpha, "beta": self.beta, "gamma": self.gamma}
        chosen = [build(entry, shared) for entry in ([self.strategy] if self.strategy else self.strategies)]
        return [System(), *(strategy for strategy in chosen if strategy != System())]

    @property
    def plug_ins(self) -> list[Any]:
        """The user's own objects, beside strategies."""
        return []

    @property
    def sources(self) -> list[UtilitySettings]:
        """What the agent believes, in turn."""
        return [*(other for other in self.utilities_beside if other.name != self.utility.name), self.utility]

    @property
    def chosen_warmup(self) -> Warmup | None:
        """The user's rule for K; None leaves it to the experiment."""
        return Warmup.given(self.warmup, self.warmup_count, self.warmup_per_item)

    @model_validator(mode="before")
    @classmethod
    def _lift_beside(cls, given: dict[str, Any]) -> dict[str, Any]:
        utility = dict(given.get("utility") or {})
        beside = [{"name": name} for name in utility.pop("beside", ())]
        return {"utilities_beside": beside} | given | {"utility": utility}

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        _ = self.chosen_warmup
        described = [(strategy.name, strategy.described) for strategy in self.compared]
        if twice := [name for name, own in described if described.count((name, own)) > 1]:
            raise SimfairError(f"strategies holds {twice[0]} twice, with the same settings. Remove one.")
        return self
