"""Named, typed columns from a user's files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simfair.arrays import Ints
from simfair.data.headers import Column
from simfair.data.notes import Notes, counted
from simfair.data.order import together
from simfair.data.reading.cells import Cells, flags, numbers, texts
from simfair.data.reading.sheet import WHOLE, Sheet, Source, too_large
from simfair.data.reading.times import times
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat

__all__ = ["Column", "Table", "read_columns"]

HEAD = 10_000  # rows on which a column's quick readings are tried first
LONG = 2_000_000  # text of more rows goes to our own coder
SHORT = 71  # unless a cell has more bytes than this
READERS: dict[str, Callable] = {"id": texts, "text": texts, "number": numbers, "flag": flags, "time": times}
QUICK = "coalesce({}, if({v} IS NULL, 'nan'::DOUBLE, NULL))"
ISO = (  # without a zone, and with one
    "try_cast(if({v} LIKE '____-__-%', {v} || 'Z', NULL) AS TIMESTAMPTZ)",
    "try_cast(if({v} LIKE '____-__-%' AND ({v} LIKE '%Z' OR {v} LIKE '%:%+%'), {v}, NULL) AS TIMESTAMPTZ)",
)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns under the caller's own keys, and where each row came from."""

    frame: pd.DataFrame
    notes: Notes
    sheet: Sheet

    def error(self, key: str, row: int, problem: str) -> SimfairError:
        """An error that names the file, column and row of `frame[key].iloc[row]`, then the `problem`."""
        return SimfairError(f"{self.sheet.cell(key, row)[0]}: {problem}")

    def refuse(self, key: str, bad: pd.Series, problem: str) -> None:
        """Stop at the first of the `bad` rows, if there is one."""
        if bad.any():
            raise self.error(key, bad.astype(bool).argmax(), problem)


def read_columns(
    source: Source,
    columns: Mapping[str, Column],
    form: FileFormat | None = None,
    *,
    section: str | None = None,
    notes: Notes | None = None,
    what: str = "the table",
) -> Table:
    """Read CSV, JSON lines or Parquet (a file, folder, glob or list), or a DataFrame. Rows stay in order.

        read_columns("scores.csv", {"item": Column("video", "id"), "score": Column("score", "number")})

    A missing column or a bad value raises SimfairError with the file, column and row. `section` is the
    config group that holds the keys of `form` (such as "data"), so that messages can name them.
    """
    form = form or FileFormat()
    sheet = Sheet(source, columns, form, f"{section}." if section else "", form.most_rows, what)
    return typed(sheet, sheet.headers, notes or Notes())


def typed(sheet: Sheet, keys: Iterable[str], notes: Notes) -> Table:
    """Some of a sheet's columns, as their kinds. There must be rows."""
    raw, readings = _fetch(sheet, list(keys))
    key = "item" if "item" in raw else next(iter(raw))
    rows = len(raw[key])
    whole = sheet.query == WHOLE
    if rows > sheet.form.most_rows:
        raise too_large(f"{sheet.name} gives more rows", sheet.form.most_rows, sheet.prefix)
    if not rows:
        if not sheet.files:
            raise SimfairError(f"{sheet.name} has no rows{'' if whole else ' that list an item'}.")
        problem = "the file is empty below its header" if whole else "no row lists an item"
        raise SimfairError(f"{sheet.name}, column {sheet.headers[key]!r}, row 2: {problem}.")
    spelled = [key for key in raw if len(readings[key]) == 1]
    coded = dict(zip(spelled, together(*(partial(_coded, raw.pop(key)) for key in spelled)), strict=True))
    frame = {}
    for key, (used, *_) in readings.items():
        cells = Cells(sheet, key, notes, *(coded.pop(key) if key in coded else (slice(None), raw.pop(key))))
        frame[key] = numbers(cells) if "epoch_us" in used else READERS[cells.column.kind](cells)
    if sheet.texts:
        name = sheet.texts[0].path.name + " and the files after it" * (len(sheet.files) > 1)
        above, idle = sum(file.above for file in sheet.texts), whole * max(sheet.rows - rows, 0)
        said = f"Skipped {counted(above, 'line')} above the header of {name}."
        notes.count("lines_above_header", above, said)
        said = f"Skipped {counted(idle, 'row')} with no data in the columns of {name}."
        notes.count("empty_rows", idle, said)
    return Table(pd.DataFrame(frame, copy=False), notes, sheet)


def _fetch(sheet: Sheet, keys: list[str]) -> tuple[dict[str, pa.ChunkedArray], dict[str, list[str]]]:
    """Each column in the first of its readings that takes every cell, and its readings from that one on."""
    types, raw = sheet.types(), dict[str, pa.ChunkedArray]()
    readings = {key: _readings(sheet, key, types[key]) for key in keys}
    fits = sheet.rows <= sheet.form.most_rows and "unnest" not in sheet.query
    guard = "" if fits else f"LIMIT {sheet.form.most_rows + 1}"  # a limit makes the scan serial
    for limit in [f"LIMIT {HEAD}"] * (sheet.rows > HEAD) + [guard]:
        due = keys
        while due:
            table = sheet.run(f"SELECT {', '.join(readings[key][0] for key in due)} {limit}")
            raw |= dict(zip(due, table.columns, strict=True))
            due = [key for key in due if raw[key].null_count and len(readings[key]) > 1]
            for key in due:
                del readings[key][0]
    return raw, readings


def _readings(sheet: Sheet, key: str, stored: str) -> list[str]:
    """Expressions for a column. All but the last are quick, and give NULL for any cell that leaves a doubt."""
    v, kind, form = f'"{key}"', sheet.columns[key].kind, sheet.form
    text, numeric = f"{v}::VARCHAR", stored.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE"))
    if stored.endswith("]") and kind == "text":
        return [f"array_to_string({v}::VARCHAR[], '|')"]
    if kind in ("id", "text"):
        return [v if numeric and "HUGE" not in stored else text]
    quick = [f"try_cast({v} AS DOUBLE)"]
    if kind == "flag":
        if numeric:
            return [f"CASE {v} WHEN 0 THEN false WHEN 1 THEN true END", text]
        return [v if stored == "BOOLEAN" else f"try_cast({text} AS BOOLEAN)", text]
    if kind == "time" and stored.startswith(("TIMESTAMP", "DATE", "INTERVAL")):
        quick = [f"epoch_us({v}{'::TIMESTAMPTZ' * (stored != 'INTERVAL')}) / 1e6"]
    elif stored.endswith("]") or (kind == "time" and "%" in (form.time_format or "")):
        quick = []
    elif stored == "VARCHAR":  # a point may group thousands, and an E may be a spreadsheet's rounding
        pointless = form.decimal == "," or (not form.decimal and sheet.semicolons)
        for mark in "." * pointless + "E" * (kind == "time"):
            quick = [f"if(contains({v}, '{mark}'), NULL, {quick[0]})"]
        quick += [f"epoch_us({iso.format(v=v)}) / 1e6" for iso in ISO if kind == "time"]
    return [*(QUICK.format(reading, v=v) for reading in quick), text]


def _coded(cells: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """A code for each row, and the value of each code."""
    if len(cells) > LONG and cells.type == pa.string():
        longest = pc.max(pc.binary_length(cells)).as_py() or 0
        if longest <= SHORT:
            from simfair.data.reading.coder import code  # loads Numba

            return code(cells, longest)
    coded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    return coded.indices.to_numpy(), coded.dictionary
