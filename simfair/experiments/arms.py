"""What every comparison of strategies shares, on a replayed log or live: its arms, and how they are run."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simfair.compiled import in_threads, threads
from simfair.metrics.intervals import NO_UTILITY
from simfair.settings.comparison import ComparisonSettings
from simfair.strategies import Strategy

Rows = list[dict[str, Any]]
Tables = dict[str, pd.DataFrame]


class Arm(NamedTuple):
    """A strategy, and the utility that it believes."""

    strategy: Strategy
    source: str
    label: str  # the strategy's name, and any settings that tell it from another of that name

    @property
    def columns(self) -> dict[str, str]:
        return {"strategy": self.label, "utility_source": self.source}


class Simulator(Protocol):
    """One seed made ready, so that each arm costs only its own run. Threads share it."""

    seed: int
    together: int  # how many arms may run at once

    def run(self, arm: Arm, wanted: Collection[str]) -> Mapping[str, pd.DataFrame | Rows]:
        """The `wanted` tables of one arm."""


def arms(strategies: Sequence[Strategy], settings: ComparisonSettings, labelled: bool = True) -> list[Arm]:
    repeated = Counter(strategy.name for strategy in strategies if labelled)
    return [
        Arm(strategy, source, _label(strategy, strategies) if repeated[strategy.name] > 1 else strategy.name)
        for strategy in strategies
        for source in (
            [source.name for source in settings.sources] if strategy.uses_utility else [NO_UTILITY]
        )
    ]


def _label(strategy: Strategy, every: Sequence[Strategy]) -> str:
    own, namesakes = strategy.described, [other.described for other in every if other.name == strategy.name]
    differing = [key for key in own if any(other.get(key) != own[key] for other in namesakes)]
    return " ".join([strategy.name, *(f"{key}={own[key]}" for key in differing)])


def run_arms(
    simulator: Simulator, compared: Sequence[Arm], wanted: Collection[str], advance: Any = lambda: None
) -> Tables:
    """Run the arms on this job's cores, and stack their tables under the columns that name them."""

    def run(arm: Arm) -> Mapping[str, pd.DataFrame | Rows]:
        tables = simulator.run(arm, wanted)
        advance()
        return tables

    if min(simulator.together, threads()) < 2:
        parts = [run(arm) for arm in compared]
    else:
        with threadpool_limits(1, "blas"):
            parts = in_threads(run, compared, simulator.together)
    return {name: _stacked(name, [part[name] for part in parts], compared, simulator.seed) for name in wanted}


def _stacked(name: str, parts: Sequence[Any], compared: Sequence[Arm], seed: int) -> pd.DataFrame:
    """`exposures` may have many millions of rows, so its text is categorical."""
    sizes, names = list(map(len, parts)), pd.DataFrame([arm.columns for arm in compared])
    table = (
        pd.DataFrame([row for part in parts for row in part]) if isinstance(parts[0], list) else join(parts)
    )
    keys: dict[str, Any] = {
        key: pd.Categorical(names[key], names[key].unique()).repeat(sizes) for key in names
    }
    if name == "exposures":
        keys["seed"] = np.full(len(table), seed, np.min_scalar_type(seed))
    else:
        keys = {key: column.astype(str) for key, column in keys.items()} | {"seed": np.full(len(table), seed)}
    return pd.DataFrame(keys | {key: table[key] for key in table if key not in keys}, copy=False)


def join(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def over_seeds(parts: Sequence[Tables]) -> Tables:
    """Each seed's tables, joined. The first seed may have more than the others."""
    return {name: join(part.pop(name) for part in parts if name in part) for name in [*parts[0]]}
