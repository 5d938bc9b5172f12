"""Named, typed columns from a user's files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from simfair.data.headers import Column
from simfair.data.notes import Notes, counted
from simfair.data.order import together
from simfair.data.reading import cells
from simfair.data.reading.sheet import Sheet, Source
from simfair.data.reading.times import times
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat
from simfair.storage import fingerprint

__all__ = ["Column", "Table", "read_columns"]

HEAD = 10_000  # rows on which a column's quick readings are tried first
READERS: dict[str, Callable[[cells.Reading], Any]] = {
    "id": cells.texts,
    "text": cells.texts,
    "number": cells.numbers,
    "flag": cells.flags,
    "time": times,
}
NUMBER = "coalesce(try_cast({v} AS DOUBLE), if({v} IS NULL, 'nan'::DOUBLE, NULL))"
STAMP = "coalesce(epoch_us({time}) / 1e6, if({v} IS NULL, 'nan'::DOUBLE, NULL))"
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

    @property
    def fingerprint(self) -> str:
        return fingerprint(list(self.frame), pd.util.hash_pandas_object(self.frame, index=False).to_numpy())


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
    sheet = Sheet(source, columns, form, section, form.most_rows, what)
    return typed(sheet.then("SELECT * WHERE NOT idle"), sheet.headers, Notes() if notes is None else notes)


def typed(sheet: Sheet, keys: Iterable[str], notes: Notes, *, empty: bool = False) -> Table:
    """Some of a sheet's columns, as their kinds. Without `empty`, there must be rows."""
    raw, stamped = _fetch(sheet, list(keys))
    rows, whole = len(next(iter(raw.values()))), len(sheet.steps) == 1
    if rows > sheet.form.most_rows:
        raise SimfairError(
            f"{sheet.name} gives more rows than the limit of {sheet.form.most_rows:,}. Use fewer users or days, "
            f"or raise {sheet.key('max_rows')}, allowing 200 bytes of memory a row."
        )
    if not rows:
        if empty:
            return Table(pd.DataFrame(columns=list(raw)), notes, sheet)
        place = f"{sheet.name}, column {sheet.headers[next(iter(raw))]!r}, row 2"
        raise SimfairError(
            f"{place}: the file is empty below its header." if sheet.files else f"{sheet.name} has no rows."
        )

    def convert(key: str) -> Any:
        column, header = sheet.columns[key], sheet.headers.get(key, key)
        reading = cells.Reading(
            raw.pop(key), column, header, sheet.form, sheet.key, sheet.semicolons, said[key]
        )
        try:
            return cells.numbers(reading) if key in stamped else READERS[column.kind](reading)
        except cells.BadCell as bad:
            bad.key = key
            raise

    said = {key: Notes() for key in raw}
    try:
        values = together(*(partial(convert, key) for key in said))
    except cells.BadCell as bad:
        raise _refusal(sheet, bad.key, *bad.args) from None
    for part in said.values():
        notes.include(part)
    if sheet.texts:
        name = sheet.texts[0].path.name + " and the files after it" * (len(sheet.files) > 1)
        above, idle = sum(text.above for text in sheet.texts), whole * max(sheet.rows - rows, 0)
        notes.count(
            "lines_above_header", above, f"Skipped {counted(above, 'line')} above the header of {name}."
        )
        notes.count(
            "empty_rows", idle, f"Skipped {counted(idle, 'row')} with no data in the columns of {name}."
        )
    return Table(pd.DataFrame(dict(zip(said, values, strict=True)), copy=False), notes, sheet)


def _refusal(sheet: Sheet, key: str, row: int, problem: str) -> SimfairError:
    (place, value), column = sheet.cell(key, row), sheet.columns[key]
    said = (
        f"{value.strip()[:80]!r} {problem}."
        if value.strip()
        else "the cell is empty. Fill it, or remove the row."
    )
    unasked = f" To read another column or none, set {column.setting}." * bool(
        column.setting and not column.required
    )
    return SimfairError(f"{place}: {said}{unasked}")


def _fetch(sheet: Sheet, keys: list[str]) -> tuple[dict[str, pa.ChunkedArray], set[str]]:
    """Each column in the first of its readings that takes every cell, and which hold seconds from timestamps."""
    types = sheet.types()
    readings = {key: _readings(sheet, key, types[key]) for key in keys}
    known = (
        len(sheet.steps) == 1
        and sheet.rows <= sheet.form.most_rows
        and all(file.format != "json" for file in sheet.files)
    )
    for limit in [f"LIMIT {HEAD}"] * (sheet.rows > HEAD) + [
        "" if known else f"LIMIT {sheet.form.most_rows + 1}"
    ]:
        raw, due = dict[str, pa.ChunkedArray](), keys
        while due:
            table = sheet.run(f"SELECT {', '.join(readings[key][0] for key in due)} {limit}")
            raw |= dict(zip(due, table.columns, strict=True))
            due = [key for key in due if raw[key].null_count and len(readings[key]) > 1]
            for key in due:
                del readings[key][0]
    return raw, {key for key in keys if "epoch_us" in readings[key][0]}


def _readings(sheet: Sheet, key: str, stored: str) -> list[str]:
    """Expressions for a column. All but the last are quick, and give NULL for any cell that leaves a doubt."""
    v, kind, form = f'"{key}"', sheet.columns[key].kind, sheet.form
    text, numeric = f"{v}::VARCHAR", stored.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE"))
    if stored.endswith("]"):
        return [f"array_to_string({v}::VARCHAR[], '|')" if kind == "text" else text]
    if kind in ("id", "text"):
        return [v if numeric and "HUGE" not in stored else text]
    if kind == "flag":
        quick = f"CASE {v} WHEN '0' THEN false WHEN '1' THEN true END"
        return (
            [v if stored == "BOOLEAN" else quick, text]
            if numeric or stored in ("BOOLEAN", "VARCHAR")
            else [text]
        )
    if kind == "time" and stored.startswith(("TIMESTAMP", "DATE", "INTERVAL")):
        return [STAMP.format(time=v if stored == "INTERVAL" else f"{v}::TIMESTAMPTZ", v=v)]
    if kind == "time" and "%" in (form.time_format or ""):
        return [text]
    if stored != "VARCHAR":
        return [NUMBER.format(v=v), text]
    pointless = form.decimal == "," or (not form.decimal and sheet.semicolons)
    doubts = ["."] * pointless + ["E"] * (kind == "time")  # a point for thousands; a spreadsheet's rounding
    plain = "".join(f"WHEN contains({v}, '{mark}') THEN NULL " for mark in doubts)
    number = f"CASE {plain} ELSE {NUMBER.format(v=v)} END" if doubts else NUMBER.format(v=v)
    return [number, *(STAMP.format(time=iso.format(v=v), v=v) for iso in ISO if kind == "time"), text]
