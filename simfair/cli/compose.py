"""From config files and overrides to a composed config."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simfair.cli.overrides import key_of
from simfair.errors import SimfairError, suggest
from simfair.settings.base import flatten
from simfair.strategies import registry

PACKAGE = Path(__file__).resolve().parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
_EXTRAS = {"submitit": "slurm", "ray": "ray"}
_HINTS = {
    "data": " For your own file, write data=table data.log=FILE.",
    "recommender": " For one of RecBole's, write recommender=recbole recommender.model=NAME.",
}


# `${default:fairco,gain}` in a config is the default that the strategy's class gives `gain`.
OmegaConf.register_new_resolver("default", registry.default, replace=True)


@contextmanager
def composing() -> Iterator[None]:
    """Hydra, set up to find the package's configs."""
    with hydra.initialize_config_dir(str(CONF), job_name="simfair", version_base="1.3"):
        yield


def search_folders(overrides: Sequence[str]) -> list[Path]:
    """The built-in config folder, then those of `--config-dir` or `hydra.searchpath`."""
    given = [text for text in overrides if key_of(text) == "hydra.searchpath"]
    paths: Any = OverridesParser.create().parse_override(given[0]).value() if given else []
    if not isinstance(paths, list):
        raise SimfairError("hydra.searchpath must be a list. For one folder, --config-dir FOLDER is simpler.")
    return [CONF, *(Path(p.removeprefix("file://")) for p in map(str, paths) if not p.startswith("pkg://"))]


def options(group: str, folders: Iterable[Path]) -> dict[str, Path]:
    """The files of a config group, by option."""
    return {path.stem: path for folder in folders for path in sorted((folder / group).glob("*.yaml"))}


def refuse_shadowed(folder: Path) -> None:
    """Hydra takes the first file of a name that it finds, and it looks at the built-in ones first."""
    if not folder.is_dir():
        raise SimfairError(
            f"There is no config folder {folder}. Give one that holds experiment/ or strategy/."
        )
    for built_in in sorted(CONF.rglob("*.yaml")):
        own = folder / built_in.relative_to(CONF)
        if own.exists() and not own.samefile(built_in):
            raise SimfairError(
                f"{own} would be ignored, because simfair has a config of that name. "
                f"Rename it, say to my_{own.name}."
            )


def description(path: Path) -> str:
    """The first comment of a config file."""
    comments = (line[1:].strip() for line in path.read_text("utf-8").splitlines() if line.startswith("#"))
    return next((comment for comment in comments if not comment.startswith("@package")), "")


def is_group(key: str, folders: Sequence[Path]) -> bool:
    """Whether `key=` chooses a config file rather than a value."""
    return "/" in key or any((folder / key.partition("@")[0]).is_dir() for folder in folders)


def compose(overrides: Sequence[str]) -> DictConfig:
    """The config of one job, with its `hydra` node. Call it inside `composing()`."""
    folders = search_folders(overrides)
    for folder in folders[1:]:
        refuse_shadowed(folder)
    if "experiment" not in map(key_of, overrides):
        names = ", ".join(options("experiment", folders))
        raise SimfairError(f"No experiment is chosen. Add +experiment=NAME, with one of: {names}.")
    try:
        config = hydra.compose("config", list(overrides), return_hydra_config=True)
    except MissingConfigException as error:
        raise SimfairError(_no_option(error)) from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        key = next((k for k in map(key_of, overrides) if f"Could not override '{k}'." in str(error)), None)
        if key and not is_group(key, folders):
            raise SimfairError(_no_key(key, overrides, folders)) from None
        cause = str(error.__cause__ or "").partition("\n")[0]
        raise SimfairError(f"Cannot put the config together. {error}\n{cause}".strip()) from None
    HydraConfig.instance().set_config(config)  # for ${hydra:...} in a user's config
    OmegaConf.set_readonly(config.hydra, None)
    return config


def without_hydra(config: DictConfig) -> DictConfig:
    return OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])


def resolved(config: DictConfig) -> Any:
    """The job's settings as plain values."""
    try:
        return OmegaConf.to_container(without_hydra(config), resolve=True)
    except OmegaConfBaseException as error:
        cause = str(error).partition("\n")[0]
        raise SimfairError(
            f"Cannot work out {error.full_key}: {cause}. For a literal ${{, write \\${{."
        ) from None


def _no_option(error: MissingConfigException) -> str:
    group, _, name = str(error.missing_cfg_file).rpartition("/")
    if (
        group == "hydra/launcher"
        and (extra := _EXTRAS.get(name.partition("_")[0]))
        and name not in str(error.options)
    ):
        return f"The launcher {name!r} is not installed. Install simfair with its extra: simfair[{extra}]."
    if not error.options:
        return (
            str(error).partition("\nConfig search path")[0].strip() + " Check the name in its defaults list."
        )
    hint = _HINTS.get(group, "")
    return f"There is no {group.removeprefix('hydra/')} {name!r}. {suggest(name, error.options)}{hint}"


def _no_key(key: str, overrides: Sequence[str], folders: Sequence[Path]) -> str:
    """Suggest the closest key that the chosen configs have, or the option that has this very key."""
    choices = [
        text for text in overrides if is_group(key_of(text), folders) or key_of(text) == "hydra.searchpath"
    ]
    config: Any = OmegaConf.to_container(hydra.compose("config", choices, return_hydra_config="hydra" in key))
    known = list(flatten(config))
    group, dot, rest = key.partition(".")
    holders = [
        name
        for name, path in (options(group, folders) if dot else {}).items()
        if rest in flatten(yaml.safe_load(path.read_text("utf-8")) or {})
    ]
    if holders:
        return f"{key} is a setting of {group}={' or '.join(holders)} only. Choose that {group}, or remove {key}."
    if nested := [name for name in known if name.endswith("." + key.rpartition(".")[2])]:
        return f"There is no setting {key!r}. Did you mean {' or '.join(map(repr, nested))}?"
    if dot and key.rpartition(".")[2] in known:
        return f"There is no setting {key!r}. Did you mean {key.rpartition('.')[2]!r}?"
    section = key.rpartition(".")[0] + "."
    near = [name for name in known if name.startswith(section)] or [
        n for n in known if n.startswith(group + ".")
    ]
    if dot and not near and is_group(group, folders):
        return (
            f"There is no setting {key!r}. First choose {group}=NAME. {suggest('', options(group, folders))}"
        )
    groups = [path.name for folder in folders for path in folder.iterdir() if any(path.glob("*.yaml"))]
    top = dict.fromkeys([*(name.partition(".")[0] for name in known), *groups])
    return f"There is no setting {key!r}. {suggest(key, near) if near else suggest(group, top)}"
