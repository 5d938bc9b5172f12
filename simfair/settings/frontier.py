"""Settings of the frontier experiment."""

import math
from functools import cached_property
from itertools import product
from typing import Self

from pydantic import PositiveInt, model_validator

from simfair.errors import SimfairError, suggest
from simfair.settings import replay
from simfair.settings.base import Share
from simfair.settings.comparison import ComparisonSettings
from simfair.strategies import BUILT_IN, Strategy

MOST_SETTINGS = 100_000


class Grid(ComparisonSettings):
    points: PositiveInt
    grid: dict[str, dict[str, list[float]]]

    @cached_property
    def swept(self) -> list[Strategy]:
        """Every point of every compared strategy's grid, `system` first."""
        axes = [self._axes(strategy) for strategy in self.compared]
        if (size := sum(math.prod(points for *_, points in own.values()) for own in axes)) > MOST_SETTINGS:
            raise SimfairError(
                f"The grid has {size:,} settings, and the limit is {MOST_SETTINGS:,}. Lower points."
            )
        return [
            strategy.with_parameters(dict(zip(own, values, strict=True)))
            for strategy, own in zip(self.compared, axes, strict=True)
            for values in product(*(self.spaced(*axis) for axis in own.values()))
        ]

    def _axes(self, strategy: Strategy) -> dict[str, tuple[float, float, int]]:
        axes = {}
        for key, span in self.grid.get(strategy.name, {}).items():
            where = f"grid.{strategy.name}.{key}"
            if key not in strategy.parameters:
                raise SimfairError(
                    f"{where} is no parameter of {strategy.name}. {suggest(key, strategy.parameters)}"
                )
            if len(span) not in (2, 3) or any(points < 1 or points % 1 for points in span[2:]):
                raise SimfairError(f"{where} is {span}. Give [from, to] or [from, to, points].")
            axes[key] = span[0], span[1], int(span[2]) if span[2:] else self.points
        return axes

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        known = dict.fromkeys([*(strategy.name for strategy in self.compared), *BUILT_IN])
        if unknown := self.grid.keys() - known:
            name = min(unknown)
            raise SimfairError(
                f"grid.{name} names no strategy of this run. {suggest(name, known)} "
                f"For one of your own, add strategy={name}."
            )
        if len(self.swept) == 1:
            raise SimfairError("The frontier needs a strategy besides system.")
        return self

    @staticmethod
    def spaced(start: float, stop: float, points: int) -> list[float]:
        steps = (start + (stop - start) * n / max(points - 1, 1) for n in range(points))
        return list(dict.fromkeys(round(step, 12) for step in steps))


class Schema(replay.Schema, Grid):
    max_ctr_loss: Share
