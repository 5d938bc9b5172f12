"""From a strategy's name and settings to the strategy."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from simfair.errors import SimfairError, suggest
from simfair.strategies import BUILT_IN
from simfair.strategies.base import Strategy, keys_of
from simfair.strategies.custom import Custom

FORMULAS = ("score", "gate", "item_score")


def build(entry: str | Mapping[str, Any], shared: Mapping[str, Any]) -> Strategy:
    """`entry` is a name, or a mapping of `name` and settings. `shared` fills in a built-in's settings that it omits.

    A user's own strategy gives the import path of its class as `_target_`, or of its function as `score`.
    """
    given = {"name": entry} if isinstance(entry, str) else dict(entry)
    name = str(given.pop("name", ""))
    if not (path := given.get("_target_") or given.get("score")):
        kind = built_in(name)
        return construct(kind, {key: shared[key] for key in keys_of(kind) if key in shared} | given, name)
    if not name or name in BUILT_IN:
        raise SimfairError(f"Give the strategy of {path} a `name` of its own.")
    if "_target_" not in given:
        functions = {key: load(given.pop(key)) for key in FORMULAS if key in given}
        return Custom(name=name, keywords=given, **functions)
    strategy = construct(load(given.pop("_target_")), given, name)
    if not isinstance(strategy, Strategy):
        raise SimfairError(f"{path} is no strategy. Derive it from simfair.strategies.SlateStrategy.")
    vars(strategy)["name"] = name
    return strategy


def built_in(name: str) -> type[Strategy]:
    if name not in BUILT_IN:
        raise SimfairError(f"There is no strategy {name!r}. {suggest(name, BUILT_IN)}")
    return load(f"simfair.strategies.{BUILT_IN[name]}")


def default(name: str, key: str) -> Any:
    """What `${default:NAME,KEY}` stands for in a built-in strategy's config."""
    return keys_of(built_in(name))[key]


def construct(kind: Any, settings: Mapping[str, Any], name: str) -> Any:
    """Call a class with settings from a config."""
    known = keys_of(kind)
    if unknown := settings.keys() - known:
        key = min(unknown)
        raise SimfairError(f"{name} has no setting {key!r}. {suggest(key, known) if known else 'Remove it.'}")
    return kind(**settings)


def load(path: str) -> Any:
    """What an import path names."""
    try:
        return resolve_name(str(path))
    except (ImportError, AttributeError, ValueError) as error:
        raise SimfairError(
            f"Cannot load {path}: {error}. Write it as module.name, with the module in the working folder."
        ) from None
