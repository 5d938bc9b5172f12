"""One job: read the input, run the experiment and write its folder."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from importlib import import_module
from itertools import takewhile
from os.path import lexists
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from simfair.errors import SimfairError
from simfair.results import folder as folders
from simfair.results.record import (
    Record,
    identity,
    is_intact,
    new_record,
    read_record,
    run_folders,
    write_record,
)
from simfair.results.report import files_of, report_files, report_in, write_run_report
from simfair.results.result import Result
from simfair.results.views import view_of
from simfair.settings.run import RunSettings

Show = Callable[[Result], None]


class Outcome(NamedTuple):
    folder: Path
    result: Result | None  # None: the folder held this very run already


def finished_runs(root: Path) -> dict[str, Path]:
    """The finished runs at or below `root`, by their identity."""
    return {key: folder for folder, _ in run_folders(root) if (key := _identity_in(folder))}


def _identity_in(folder: Path) -> str | None:
    with suppress(SimfairError):
        return identity(read_record(folder))
    return None


def run_job(
    settings: RunSettings,
    overrides: Sequence[str],
    wanted: Path,
    *,
    exactly: bool = False,
    sweep: tuple[Path, Mapping[str, Path]] | None = None,
    show: Show | None = None,
) -> Outcome:
    """Run into `wanted`, or unless `exactly` into a free folder beside it.

    `sweep` is the folder of the job's sweep, and the runs that were finished there when the sweep began.
    A job that is finished there, or `exactly` in `wanted`, is not run again.
    `show` gets a new result before its report is drawn, which takes longer than a short run's numbers.
    """
    start = time.perf_counter()
    experiment = import_module(f"simfair.experiments.{settings.procedure}")
    inputs = experiment.read(settings)
    record = new_record(settings.model_dump(mode="json"), inputs.fingerprint, overrides)
    key = identity(record)
    with _in_turn(sweep[0], key) if sweep else nullcontext():
        places = [wanted] if exactly else []
        if sweep:
            places = [sweep[1].get(key, wanted), *takewhile(Path.exists, folders.names_from(wanted))]
        if earlier := next((place for place in places if _identity_in(place) == key), None):
            if _mended(earlier, settings.report):
                return Outcome(earlier, None)
            wanted = earlier
        with folders.claim(wanted, exactly=exactly) as folder:
            result = replace(experiment.run(settings, inputs), procedure=settings.procedure)
            record["seconds"] = round(time.perf_counter() - start, 2)
            _save(folder, result, record, settings.report, show)
    return Outcome(folder, result)


@contextmanager
def _in_turn(root: Path, key: str) -> Iterator[None]:
    """Of sweeps that reach the same job at once, one runs it and the others wait for its result."""
    with FileLock(root / f".{key}.lock") as lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot delete a file that is open
                Path(lock.lock_file).unlink()


def _mended(folder: Path, report: bool) -> bool:
    """Draw a finished run's report if any of it is missing. A run that has lost numbers is opened to be done again."""
    record, page = read_record(folder), report_in(folder)
    drawn = files_of(page) if page else []
    if not is_intact(folder, record):
        folders.reopen(folder, drawn)
        return False
    if report and not (drawn and all((folder / name).exists() for name in drawn)):
        result = folders.read_result(folder, exposures=False)
        write_run_report(folder, view_of(record["procedure"], result), record)
    return True


def _save(folder: Path, result: Result, record: Record, report: bool, show: Show | None) -> None:
    view = view_of(record["procedure"], result)
    drawn = [name for name in report_files(view) if report and not lexists(folder / name)]
    folders.begin(folder, [*folders.result_files(result), "summary.csv", *drawn])
    record = record | {"finding": view.finding} | folders.write_result(folder, result)
    # Once the numbers are whole they are kept, whatever stops the rest. A rerun or `--report` can draw them.
    try:
        if show:
            show(result)
        if report:
            write_run_report(folder, view, record)
    finally:
        write_record(folder, record)
