"""What the command line prints. Progress and errors go to standard error, so that a pipe gets only the result."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from simfair.errors import SimfairError
from simfair.results.text import visible

if TYPE_CHECKING:
    from simfair.results.load import Run
    from simfair.results.result import Result

EXPECTED = (SimfairError, OSError, MemoryError)  # what a user can put right; anything else is a bug


class CheckFailedError(Exception):
    """The run is whole, and a check that the user asked for, such as `fail_below`, does not pass."""


def warn(message: str) -> None:
    sys.stderr.write("".join(f"{visible(line)}\n" for line in message.split("\n")))
    sys.stderr.flush()


def explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Try less data, fewer jobs at once, or exposures=false."
    if isinstance(error, OSError):
        return f"{error}. Check that path. hydra.run.dir, hydra.sweep.dir and SIMFAIR_CACHE move what is written."
    return str(error)


def show_result(result: Result) -> None:
    from simfair.results.terminal import show
    from simfair.results.views import view_of

    show(view_of(str(result.procedure), result), result.notes)


def show_sweep(folder: Path, runs: Sequence[Run], notes: Sequence[str], *, report: bool = True) -> None:
    """Print what the runs show together, and write the report on them."""
    from simfair.results.sweep import sweep_view, write_sweep_report
    from simfair.results.terminal import show

    view = sweep_view(runs)
    show(view, notes)
    _point_to(folder, write_sweep_report(folder, view, runs, notes) if report else None)


def rebuild(folder: Path) -> None:
    """Write the report of a run again, or one report on all the runs below a folder."""
    from simfair.results.folder import read_result
    from simfair.results.load import describe_left_out, find_runs
    from simfair.results.record import RECORD, read_record
    from simfair.results.report import write_run_report
    from simfair.results.views import view_of

    if (folder / RECORD).exists():
        record, result = read_record(folder), read_result(folder, exposures=False)
        write_run_report(folder, view_of(record["procedure"], result), record)
        show_result(result)
        point_to(folder)
        return
    runs, left_out = find_runs(folder)
    if not runs:
        raise SimfairError(f"There is no finished run below {folder}. {describe_left_out(left_out)}")
    show_sweep(folder, runs, [describe_left_out(left_out)] if left_out else [])


def point_to(folder: Path) -> None:
    from simfair.results.report import report_in

    _point_to(folder, report_in(folder))


def _point_to(folder: Path, report: Path | None) -> None:
    print(f"\nResults: {visible(folder)}")
    if report:
        print(f"Report:  {visible(report)}")
