"""One run, from the command line or from Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from omegaconf import DictConfig, OmegaConf

from simfair.cli.compose import compose, composing
from simfair.cli.output import warn
from simfair.cli.overrides import as_overrides, repaired
from simfair.cli.validate import validate
from simfair.settings.run import RunSettings

if TYPE_CHECKING:
    from simfair.results.result import Result


def settings_for(*arguments: str | Path) -> RunSettings:
    """The checked settings that these arguments give."""
    with composing():
        return validate(compose(repaired(as_overrides(arguments))))


def run(*arguments: str | Path) -> Result:
    """Run an experiment as the command line does, write its folder, and return its result."""
    return run_once(as_overrides(arguments))[1]


def run_once(overrides: Sequence[str], show: Callable[[Result], None] | None = None) -> tuple[Path, Result]:
    with composing():
        config = compose(repaired(overrides))
    settings = validate(config)

    from simfair.cli.job import run_job
    from simfair.results.folder import read_result

    wanted, chosen = output_folder(config.hydra.run)
    folder, result = run_job(settings, overrides, wanted, exactly=chosen, show=show)
    if result is None:
        warn(f"{folder} holds this run already, so it was not run again.")
        result = read_result(folder)
        if show:
            show(result)
    return folder, result


def output_folder(node: DictConfig) -> tuple[Path, bool]:
    """The folder that `hydra.run` or `hydra.sweep` names, and whether the user chose it rather than the clock."""
    return Path(str(node.dir)).expanduser(), "${now:" not in str(OmegaConf.to_container(node))
