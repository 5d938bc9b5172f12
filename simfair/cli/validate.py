"""From a composed config to checked settings."""

import json
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from pydantic import ValidationError

from simfair.cli.compose import CONF, PACKAGE, options, resolved
from simfair.errors import SimfairError, suggest
from simfair.settings.base import flatten
from simfair.settings.run import RunSettings


def validate(config: DictConfig) -> RunSettings:
    """Check every value against the schema of the config's procedure."""
    values = _complete(resolved(config))
    if isinstance(values.get("strategies"), list):
        values["strategies"] = _with_own_strategies(values["strategies"])
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # where a user's own strategy is, whatever started this process
    try:
        return _schema(str(values.get("procedure"))).model_validate(values)
    except ValidationError as error:
        problems = defaultdict(list)
        for problem in error.errors():
            problems[_key(problem, values)].append(problem)
        raise SimfairError("\n".join(_explain(key, found) for key, found in problems.items())) from None


def _complete(values: dict[str, Any]) -> dict[str, Any]:
    if values.get("procedure") == "???":
        raise SimfairError(
            "The experiment's config sets no procedure. Start the file with `# @package _global_`, and put a "
            "built-in experiment in its defaults, as in `defaults: [offline_kda, _self_]`."
        )
    if not isinstance(values.get("data"), dict):
        raise SimfairError("No data set is chosen. Add data=NAME; --help lists the names.")
    if missing := [key for key, value in flatten(values).items() if value == "???"]:
        raise SimfairError(
            f"No value is given for {' or '.join(missing)}. Add {' '.join(f'{key}=...' for key in missing)}"
        )
    return values


def _with_own_strategies(entries: list[Any]) -> list[Any]:
    """In `strategies`, the name of one of the user's config files stands for its content."""
    sources = HydraConfig.get().runtime.config_sources
    own = options("strategy", [Path(s.path) for s in sources if s.schema == "file" and Path(s.path) != CONF])
    return [
        OmegaConf.to_object(OmegaConf.load(own[str(entry)])) if str(entry) in own else entry
        for entry in entries
    ]


def _schema(procedure: str) -> type[RunSettings]:
    views = sorted((PACKAGE / "results" / "views").glob("[!_]*.py"))
    known = [path.stem for path in views if (PACKAGE / "experiments" / path.name).exists()]
    if procedure not in known:
        raise SimfairError(f"There is no procedure {procedure!r}. {suggest(procedure, known)}")
    return import_module(f"simfair.settings.{procedure}").Schema


def _key(problem: Any, values: Any) -> str:
    """The dotted key at fault. Pydantic's location also names the members of unions, which are no keys."""
    parts, location = [], problem["loc"]
    for depth, part in enumerate(location, 1):
        if isinstance(values, list):
            values = dict(enumerate(values))
        if (
            isinstance(values, dict)
            and part in values
            and (values.get("name") != part or depth == len(location))
        ):
            parts.append(str(part))
            values = values[part]
        elif problem["type"] == "missing" and depth == len(location):
            parts.append(str(part))
    return ".".join(parts)


def _explain(key: str, problems: list[Any]) -> str:
    first = problems[0]
    if isinstance(error := first.get("ctx", {}).get("error"), SimfairError):
        return str(error)
    if first["type"] == "missing":
        return f"No value is given for {key}. Add +{key}=..."
    if first["type"] == "extra_forbidden":
        return f"This experiment has no setting {key!r}. Remove it; --help lists the settings that it has."
    if first["type"].startswith("union_tag"):
        return (
            f"{key}.name does not name a kind of {key}. Choose one with {key}=NAME; --help lists the names."
        )
    reasons = (problem["msg"].removeprefix("Value error, ").partition(", unable")[0] for problem in problems)
    wanted = " or ".join(dict.fromkeys(reasons)).replace(" or Input should", " or").replace("Input", "It")
    return f"{key} is {json.dumps(first['input'], ensure_ascii=False)}. {wanted}." if key else f"{wanted}."
