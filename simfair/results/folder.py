"""A run folder: taking one, writing a result into it, and reading the result back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from os.path import lexists
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from simfair.errors import SimfairError
from simfair.results.record import JOURNAL, RECORD, Record, read_record
from simfair.results.result import Result
from simfair.results.tables import read_table, write_csv, write_table
from simfair.storage import UNREADABLE, load_arrays, save_arrays, scratch_pattern


def names_from(wanted: Path) -> Iterator[Path]:
    """`wanted`, then wanted_2, wanted_3 and so on."""
    yield wanted
    yield from (wanted.with_name(f"{wanted.name}_{number}") for number in count(2))


@contextmanager
def claim(wanted: Path, *, exactly: bool) -> Iterator[Path]:
    """Hold a folder that has no results and no running job: `wanted`, or unless `exactly` one beside it.

    The system releases the lock of a killed process, so the next run takes its folder and clears its files.
    """
    for folder in names_from(wanted):
        lock, is_new = FileLock(folder / ".lock", timeout=0), not folder.exists()
        if not _obstacle(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout):
                lock.acquire()
        if lock.is_locked and not _obstacle(folder):
            break
        lock.release()
        if exactly:
            raise SimfairError(
                f"{_obstacle(folder) or f'{folder} is in use by another run'}. Give another hydra.run.dir."
            )
    try:
        _clear(folder)
        (folder / JOURNAL).touch()
        yield folder
    except SimfairError:  # refused input is no unfinished run
        _clear(folder)
        raise
    finally:
        if (folder / RECORD).exists():
            (folder / JOURNAL).unlink(missing_ok=True)
        with suppress(OSError):  # Windows cannot delete a file that is open
            (folder / ".lock").unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it is empty


def _obstacle(folder: Path) -> str:
    """Why no run can go into `folder`, as far as is known before the work."""
    if (folder / RECORD).exists():
        return f"{folder} holds a finished run of other settings or data, or of another version of simfair"
    return "" if (folder / JOURNAL).exists() else _in_the_way(folder, ["summary.parquet", "summary.csv"])


def _in_the_way(folder: Path, names: Iterable[str]) -> str:
    return next((f"The run would overwrite {folder / name}" for name in names if lexists(folder / name)), "")


def reopen(folder: Path, names: Iterable[str]) -> None:
    """Make a finished run unfinished, so that the next run there replaces its files and these `names`."""
    (folder / JOURNAL).write_text("\n".join([*read_record(folder)["files"], "summary.csv", *names]), "utf-8")
    (folder / RECORD).unlink()


def discard(folder: Path) -> None:
    """Remove what a stopped run left in `folder`, and the folder if nothing else is in it."""
    with suppress(SimfairError, OSError):
        with claim(folder, exactly=True):
            _clear(folder)
        folder.rmdir()


def _clear(folder: Path) -> None:
    journal = folder / JOURNAL
    if journal.exists() and not (folder / RECORD).exists():
        for name in journal.read_text("utf-8").splitlines():
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        for scratch in folder.glob(scratch_pattern("*")):
            scratch.unlink()
        with suppress(OSError):
            (folder / "figures").rmdir()
    journal.unlink(missing_ok=True)


def begin(folder: Path, names: list[str]) -> None:
    """Note the files about to be written, of which none may be there yet."""
    if obstacle := _in_the_way(folder, names):
        raise SimfairError(f"{obstacle}. Give another hydra.run.dir.")
    (folder / JOURNAL).write_text("\n".join(names), "utf-8")


def result_files(result: Result) -> list[str]:
    return [
        *(f"{name}.parquet" for name in result.tables),
        *(f"{name}.npz" for name in result.arrays),
        *result.files,
    ]


def write_result(folder: Path, result: Result) -> Record:
    """Write the tables, arrays and other files, and return the part of the record that describes them."""
    for name, table in result.tables.items():
        write_table(table, folder / f"{name}.parquet")
    for name, arrays in result.arrays.items():
        save_arrays(folder / f"{name}.npz", arrays)
    for name, text in result.files.items():
        (folder / name).write_bytes(text.encode())
    write_csv(result.tables["summary"], folder / "summary.csv")
    files = {name: (folder / name).stat().st_size for name in result_files(result)}
    return {
        "files": files,
        "facts": dict(result.facts),
        "notes": list(result.notes),
        "counts": dict(result.counts),
    }


def read_result(folder: Path, *, exposures: bool = True) -> Result:
    """The result of a finished run. No view needs the `exposures`, which may be huge."""
    record = read_record(folder)
    tables: dict[str, pd.DataFrame] = {}
    arrays, files = {}, {}
    for path in map(folder.joinpath, record["files"]):
        try:
            if path.suffix == ".npz":
                arrays[path.stem] = load_arrays(path)
            elif path.suffix != ".parquet":
                files[path.name] = path.read_bytes().decode()
            elif exposures or path.stem != "exposures":
                tables[path.stem] = read_table(path)
        except UNREADABLE as error:
            raise SimfairError(f"Cannot read {path} ({error}). Run that experiment again.") from None
    return Result(
        tables, record["facts"], record["notes"], record["counts"], arrays, files, record["procedure"]
    )
