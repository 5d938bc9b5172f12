"""Named, typed columns from a user's file or glob."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from simfair.data import cells, parquet
from simfair.data.delimited import read_delimited
from simfair.data.files import matching, short
from simfair.data.header import read_header
from simfair.data.notes import Notes, counted
from simfair.data.packing import Packer
from simfair.data.sheet import Column, Origin, key_of
from simfair.data.streams import count_lines
from simfair.data.threads import together
from simfair.data.times import times
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat
from simfair.storage import fingerprint

__all__ = ["Column", "Table", "read_columns"]

LONG = 2_000_000  # from this many rows, coding ids during the scan repays loading Numba
KINDS: dict[str, Callable[[cells.Reading], Any]] = {
    "id": cells.texts,
    "text": cells.texts,
    "number": cells.numbers,
    "flag": cells.flags,
    "time": times,
}


@dataclass(frozen=True, eq=False)
class Table:
    """Columns under the caller's own keys, and where each row came from."""

    frame: pd.DataFrame
    notes: Notes
    origins: Sequence[Origin]

    def error(self, key: str, row: int, problem: str) -> SimfairError:
        """An error that names the file, column and row of `frame[key].iloc[row]`, then the `problem`."""
        return _error(self.origins, key, row, problem)

    @property
    def fingerprint(self) -> str:
        return fingerprint(list(self.frame), pd.util.hash_pandas_object(self.frame, index=False).to_numpy())


def read_columns(
    source: str | Path | Sequence[str | Path] | pd.DataFrame,
    columns: Mapping[str, Column],
    form: FileFormat | None = None,
    *,
    section: str | None = None,
    notes: Notes | None = None,
) -> Table:
    """Read CSV, TSV, compressed CSV or Parquet: a file, a glob or a list. Rows stay in the files' order.

        read_columns("scores.csv", {"item": Column("video", "id"), "score": Column("score", "number")})

    A missing column or a bad value raises SimfairError with the file, column and row. `section` is the
    config group that holds the keys of `form` (such as "data"), so that messages can name them.
    """
    form, notes = form or FileFormat(), Notes() if notes is None else notes
    if isinstance(source, pd.DataFrame):
        raw, origins = parquet.read_frame(source, columns)
    else:
        raw, origins = _gather(matching(source), columns, form, section, notes)
    semicolons = any(origin.delimiter == ";" for origin in origins)

    def convert(key: str) -> Any:
        column, header = columns[key], origins[0].headers[key]
        reading = cells.Reading(raw.pop(key), column, header, form, section, semicolons, notes_of[key])
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow has freed
        try:
            return KINDS[column.kind](reading)
        except cells.BadCell as bad:
            raise _error(origins, key, *bad.args) from None
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            problem = f"values of type {reading.cells.type} cannot be read as a {column.kind}. Convert them."
            raise _error(origins, key, 0, problem) from None

    notes_of = {key: Notes() for key in raw}
    values = together(*(partial(convert, key) for key in notes_of))
    frame = pd.DataFrame(dict(zip(notes_of, values, strict=True)), copy=False)
    for said in notes_of.values():
        notes.include(said)
    pa.default_memory_pool().release_unused()
    return Table(frame, notes, origins)


def _error(origins: Sequence[Origin], key: str, row: int, problem: str) -> SimfairError:
    for origin in origins:
        if row < origin.rows:
            break
        row -= origin.rows
    return SimfairError(f"{origin.place(key, int(row))}: {problem}")


def too_large(what: str, rows: int, limit: int, key: str) -> SimfairError:
    return SimfairError(
        f"{what} has about {rows:,} rows, past the limit of {limit:,}. Use fewer users or days, or "
        f"raise {key} if this machine has {max(1, round(rows * 200e-9))} GB of memory to spare."
    )


def _sizes(paths: Sequence[Path], limit: int, section: str | None) -> list[int]:
    """Each file's lines or rows, counted before any is parsed."""
    sizes, room = [], limit + len(paths)  # each may have a header
    for path in paths:
        sizes.append(parquet.count_rows(path) if parquet.is_parquet(path) else count_lines(path, room))
        room -= sizes[-1]
        if room < 0:
            what = short(path) + (" with the files before it" if len(sizes) > 1 else "")
            raise too_large(what, sum(sizes), limit, key_of(section, "max_rows"))
    return sizes


def _gather(
    paths: Sequence[Path], columns: Mapping[str, Column], form: FileFormat, section: str | None, notes: Notes
) -> tuple[dict[str, pa.ChunkedArray], list[Origin]]:
    """All files' cells end to end."""
    sizes, origins = _sizes(paths, form.max_rows, section), list[Origin]()
    long_text = sum(sizes) >= LONG and not any(map(parquet.is_parquet, paths))
    with ThreadPoolExecutor(1) as worker:
        packer = Packer(columns, form, worker if long_text else None)
        for path, size in zip(paths, sizes, strict=True):
            if parquet.is_parquet(path):
                table, origin = parquet.read_parquet(path, columns)
                packer.add_typed(table)
            else:
                header = read_header(path, columns.values(), form, section)
                if header.encoding == "cp1252" and not form.encoding:
                    notes.say(
                        f"Read text that is not UTF-8 as Windows-1252 (see {key_of(section, 'encoding')})."
                    )
                origin = read_delimited(path, size, header, columns, packer, section)
            origins.append(origin)
            if odd := origin.headers.keys() ^ origins[0].headers.keys():
                raise SimfairError(
                    f"Of {short(paths[0])} and {short(path)}, only one has the column "
                    f"{columns[min(odd)].name!r}. Give all files the same columns."
                )
    if not any(origin.rows for origin in origins):
        first = origins[0].place(next(iter(origins[0].headers)), 0)
        raise SimfairError(f"{first}: the file is empty below its header.")
    _note_skipped(origins, notes)
    return {key: packer.take(key) for key in origins[0].headers}, origins


def _note_skipped(origins: Sequence[Origin], notes: Notes) -> None:
    name = origins[0].path.name + (" and the files after it" if len(origins) > 1 else "")
    above, empty = sum(max(o.first - 2, 0) for o in origins), sum(len(o.skipped) for o in origins)
    notes.count("lines_above_header", above, f"Skipped {counted(above, 'line')} above the header of {name}.")
    notes.count(
        "empty_rows", empty, f"Skipped {counted(empty, 'row')} with no data in the columns of {name}."
    )
