"""A multirun: check every job, hand the jobs to one of Hydra's launchers, and report on them together.

Hydra's own sweeper is left out because it composes every job's config once more, one at a time, before any starts.
That takes a tenth of a second a job or more, and it finds no value out of range.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, env_override
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from simfair.cli.compose import compose, composing, is_group, search_folders, without_hydra
from simfair.cli.output import EXPECTED, CheckFailedError, explained, show_sweep, warn
from simfair.cli.overrides import key_of, quoted, repaired
from simfair.cli.single import output_folder
from simfair.cli.validate import validate
from simfair.errors import SimfairError

MOST_JOBS = 100_000
Axes = dict[str, list[str]]  # for each key, an override for each of its values


def sweep(overrides: Sequence[str]) -> None:
    with composing():
        config, axes = _grid(repaired(overrides, sweep=True))
        experiments = set(_check(axes, list(config.hydra.overrides.hydra)))
        jobs = [list(job) for job in product(*axes.values())]
        labels = [" ".join([text for text in job if len(axes[key_of(text)]) > 1] or job) for job in jobs]

        from simfair.cli.job import finished_runs

        folder = _folder(config, experiments)
        resume = f"To finish the sweep, run it again with {shlex.quote(f'hydra.sweep.dir={folder}')}"
        warn(f"Sweeping {len(jobs):,} jobs into {folder}")
        task = _Task(Path.cwd(), folder, finished_runs(folder), labels)
        try:
            returns = _launch(config, jobs, task)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(resume) from None
        except Exception as error:  # a job's own error is not raised here, but returned
            raise SimfairError(f"The launcher stopped: {error}\n{resume}") from error
    _conclude(folder, [(label, job.return_value) for label, job in zip(labels, returns, strict=True)], resume)


def _conclude(folder: Path, outcomes: list[tuple[str, Path | str]], resume: str) -> None:
    from simfair.results.load import Run
    from simfair.results.record import read_record

    done = {outcome: label for label, outcome in outcomes if isinstance(outcome, Path)}
    failed = [f"{label}: {why}" for label, why in outcomes if isinstance(why, str)]
    runs = [Run(path, read_record(path)) for path in done]
    if runs:
        report = any(run.record["config"]["report"] for run in runs)
        show_sweep(folder, runs, [f"Failed: {why}" for why in failed], report=report)
    if failed:
        raise SimfairError(
            f"{len(failed):,} of {len(outcomes):,} jobs failed. The first was {failed[0]}\n{resume}"
        )
    unmet = [f"{done[run.folder]}: {why}" for run in runs if (why := run.record["facts"].get("failure"))]
    if unmet:
        raise CheckFailedError(f"in {len(unmet):,} of {len(runs):,} jobs. The first was {unmet[0]}")


def _grid(overrides: Sequence[str]) -> tuple[DictConfig, Axes]:
    """The first job's config, whose `hydra` node is every job's, and the values to combine."""
    axes = {key_of(text): _values(text) for text in overrides}
    hydras = {key: axes.pop(key) for key in list(axes) if key.startswith(("hydra.", "hydra/"))}
    if swept := [key for key, values in hydras.items() if len(values) > 1]:
        raise SimfairError(
            f"{swept[0]} is one of Hydra's own settings, which all jobs share. Give one value."
        )
    config = compose([values[0] for values in (hydras | axes).values()])
    if config.hydra.runtime.choices["hydra/sweeper"] != "basic":
        raise SimfairError("simfair runs grids, with Hydra's basic sweeper. Remove hydra/sweeper.")
    listed = (f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items())
    axes = {key_of(text): _values(text) for text in repaired(listed, sweep=True)} | axes
    if (n_jobs := prod(map(len, axes.values()))) > MOST_JOBS:
        raise _too_many(f"That is {n_jobs:,} jobs")
    return config, axes


def _values(text: str) -> list[str]:
    """One override for each value that `text` sweeps over."""
    override = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_override(text)
    if not override.is_sweep_override():
        return [text]
    if override.is_range_sweep():
        span: Any = override.value()
        if (
            span.step and (span.stop - span.start) / span.step > MOST_JOBS
        ):  # Hydra lists a range to shuffle it
            raise _too_many(f"{text} has too many values")
    values = islice(override.sweep_string_iterator(), MOST_JOBS + 1) if override.is_discrete_sweep() else ()
    if overrides := [f"{override.get_key_element()}={value}" for value in values]:
        return overrides
    raise SimfairError(f"{text} lists no values. Write them as in 0,0.5,1 or range(0,1,0.1).")


def _too_many(cause: str) -> SimfairError:
    return SimfairError(
        f"{cause}, and a sweep may have {MOST_JOBS:,} jobs. "
        "+experiment=frontier runs dense grids, and repeats=N several seeds, inside one job."
    )


def _check(axes: Axes, hydras: list[str]) -> Iterator[str]:
    """Yield each job's experiment. Composing is slow, so it is done only once for each choice of config files."""
    folders, parsed = search_folders(hydras), cache(OverridesParser.create().parse_override)
    plain = {key: values for key, values in axes.items() if len(values) > 1 and not is_group(key, folders)}
    for choices in product(*(values[:1] if key in plain else values for key, values in axes.items())):
        composed = without_hydra(compose([*hydras, *choices]))
        # A range goes wrong at its ends, so the last job is checked first.
        for job in [[values[-1] for values in plain.values()], *product(*plain.values())]:
            config = deepcopy(composed)
            for key, text in zip(plain, job, strict=True):
                OmegaConf.update(config, key, parsed(text).value(), force_add=True)
            yield validate(config).experiment


def _folder(config: DictConfig, experiments: set[str]) -> Path:
    """The folder that the user chose, or a new one that no other sweep of this second can also take."""
    from simfair.results.folder import names_from
    from simfair.results.record import RECORD

    config = config.copy()
    if len(experiments) > 1:
        config.experiment = "sweep"
    wanted, chosen = output_folder(config.hydra.sweep)
    for folder in names_from(wanted):
        try:
            folder.mkdir(parents=True, exist_ok=chosen)
            break
        except FileExistsError:
            if chosen:
                raise
    if (folder / RECORD).exists():
        raise SimfairError(f"{folder} holds a single run. Give another hydra.sweep.dir.")
    return folder


class _Callbacks(Callback):
    """Those of `hydra.callbacks`, as the one that a launcher calls."""

    def __init__(self, config: DictConfig) -> None:
        self.each = [instantiate(node) for node in config.hydra.callbacks.values()]

    def tell(self, event: str, **details: Any) -> None:
        for callback in self.each:
            getattr(callback, event)(**details)

    def on_job_start(self, config: DictConfig, **details: Any) -> None:
        self.tell("on_job_start", config=config, **details)

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **details: Any) -> None:
        self.tell("on_job_end", config=config, job_return=job_return, **details)


def _launch(config: DictConfig, jobs: list[list[str]], task: "_Task") -> list[JobReturn]:
    absolute = str(task.root.absolute()).replace("${", r"\${")
    config.hydra.mode = RunMode.MULTIRUN
    config.hydra.sweep.dir = absolute
    config.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(absolute)}")
    batch, environment = config.hydra.sweeper.max_batch_size or len(jobs), {}
    if config.hydra.runtime.choices["hydra/launcher"] == "submitit_local":
        from simfair.compiled import threads

        # This launcher starts all that it is given at once. The others limit jobs and threads themselves.
        batch = min(batch, config.hydra.sweeper.max_batch_size or threads())
        environment = {"OMP_NUM_THREADS": str(max(1, threads() // min(batch, len(jobs))))}
    callbacks: Any = _Callbacks(config)
    callbacks.tell("on_multirun_start", config=config, config_name="config")
    context = HydraContext(GlobalHydra.instance().config_loader(), callbacks)
    launcher = Plugins.instance().instantiate_launcher(context, task, config)
    returns: list[JobReturn] = []
    with env_override(environment):
        for first in range(0, len(jobs), batch):
            returns += launcher.launch(jobs[first : first + batch], initial_job_idx=first)
    callbacks.tell("on_multirun_end", config=config, config_name="config")
    return returns


@dataclass(frozen=True)
class _Task:
    """What a launcher runs for each job, maybe on another machine."""

    working_folder: Path
    root: Path
    finished: Mapping[str, Path]
    labels: Sequence[str]

    def __call__(self, config: DictConfig) -> Path | str:
        """The job's folder, or why it failed."""
        from simfair.cli.job import run_job
        from simfair.results.folder import discard

        hydra = HydraConfig.get()
        wanted, number = Path(hydra.runtime.output_dir), int(hydra.job.num)
        job = f"[{number + 1}/{len(self.labels)}] {self.labels[number]}"
        try:
            with chdir(self.working_folder):
                overrides = [str(text) for text in hydra.overrides.task]
                folder, result = run_job(
                    validate(config), overrides, wanted, sweep=(self.root, self.finished)
                )
                folder = folder.absolute()
        except EXPECTED as error:
            warn(f"{job}: failed. {explained(error)}")
            return explained(error)
        if folder != wanted:
            discard(wanted)
        warn(f"{job}: {'done' if result else 'finished earlier'}, in folder {folder.name}")
        return folder
