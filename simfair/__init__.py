"""A discrete-event simulator of item-exposure fairness in recommenders."""

from importlib import import_module
from typing import Any

# Public names load on first use, so that `import simfair` and `--help` stay quick.
_HOMES = {
    "InfeasibleError": "simfair.errors",
    "Platform": "simfair.live.platform",
    "Reranker": "simfair.serving.reranker",
    "SimfairError": "simfair.errors",
    "World": "simfair.live.world",
    "audit": "simfair.experiments.audit",
    "cost_curve": "simfair.ranking",
    "evaluate": "simfair.api",
    "fair_ranking": "simfair.ranking",
    "load_runs": "simfair.results.load",
    "plan": "simfair.experiments.plan",
    "ranking_ratios": "simfair.ranking",
    "read_log": "simfair.data.table",
    "redistribute": "simfair.api",
    "rerank": "simfair.serving.table",
    "run": "simfair.cli",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("gym", "strategies", "testing"):
        return import_module(f"simfair.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'simfair' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
