"""One file, made ready for DuckDB's strict scan, which takes Parquet, or UTF-8 with any header on top."""

import csv
import io
import json
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from simfair.data.headers import Column, folded, matches
from simfair.data.notes import counted
from simfair.data.reading.files import BLOCK, UNPACKERS, opened, short
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat

HEAD_LINES = 100  # the header is one of these
LONGEST = 2**24  # bytes in a row
NATIVE = (".gz", ".zst")  # DuckDB unpacks these itself, but not round Parquet
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
JSON = re.compile(r'^[\s\[]*\{\s*"[^"]', re.MULTILINE)
QUOTING: dict[str, dict] = {
    "double": {"strict": True},
    "backslash": {"escapechar": "\\", "strict": True},
    "loose": {},  # text may follow a closing quote, but no value may span lines
    "none": {"quoting": csv.QUOTE_NONE},
}


class File:
    """`plain` is what DuckDB scans: the user's file, or a copy. `prefix` stands before a setting in a message."""

    def __init__(self, path: Path, columns: Collection[Column], form: FileFormat, prefix: str) -> None:
        self.path, self.plain, self.name, self.form, self.prefix = path, path, short(path), form, prefix
        self.format, self.encoding, self.quote = "Parquet", "utf-8", "double"
        self.delimiter, self.names, self.above, self.headed = "", tuple[str, ...](), 0, False  # of CSV
        with opened(path) as (stream, _):
            head = stream.read(4)
        if head in WORKBOOKS:
            raise SimfairError(f"{self.name} is a workbook or an archive. Save the table as CSV or Parquet.")
        if head != b"PAR1":
            self.encoding = form.encoding or json.detect_encoding(head)
            self._find_header(columns)

    def _find_header(self, columns: Collection[Column]) -> None:
        """It is the first line that names the most wanted columns, under the delimiter that parts it."""
        with self._text() as stream:
            top = [stream.readline(BLOCK).lstrip("\ufeff") for _ in range(HEAD_LINES)]
        if not (start := "".join(top)).strip():
            names = ", ".join(repr(column.name) for column in columns if column.required)
            raise SimfairError(f"{self.name} is empty. Row 1 should name its columns, among them {names}.")
        self.format = "JSON" if JSON.match(start) else "CSV"
        if self.format == "JSON":
            return
        given = self.form.header
        csv.field_size_limit(max(LONGEST, csv.field_size_limit()))
        splits = [
            (number, mark, tuple(cell.strip() for cell in next(csv.reader([line], delimiter=mark), [])))
            for number, line in enumerate(top[:1] if given else top)
            for mark in self.form.delimiter or "\t,;|"
        ]
        wanted = {folded(name) for column in columns for name in (column.name, *column.also)} - {""}
        fits = [(len(wanted & {*map(folded, cells)}), len({*cells}) * (n < 3)) for n, _, cells in splits]
        (self.above, self.delimiter, self.names), self.headed = splits[fits.index(max(fits))], True
        named, whole = max(fits)[0], all(matches(self.names, c) for c in columns if c.required)
        if given and not (named and (whole or len(self.names) != len(given))):
            self.delimiter = next((m for _, m, cells in splits if len(cells) == len(given)), self.delimiter)
            self.names, self.headed = given, False
        elif not whole and JSON.search(start):
            raise SimfairError(
                f"{self.name} has {top[0].strip()[:80]!r} above its JSON. Leave only the JSON."
            )
        elif not (whole or "".join(self.names).isprintable()):
            raise self.not_text()

    def prepare(self, most: float) -> int:
        """Copy a file that DuckDB cannot take as it is. Returns its rows at most, or an estimate if over `most`."""
        lines, unpaired = (0, False) if self.format == "Parquet" else _survey(self.path, most + HEAD_LINES)
        if (rows := lines - self.above - self.headed) > most:
            return rows
        native = self.path.suffix in NATIVE and self.format != "Parquet"
        packed = self.path.suffix.lower() in UNPACKERS and not native
        if self.format == "CSV" and (unpaired or self.form.quote):
            self.tidy()
        elif packed or self.above or "utf-8" not in self.encoding:
            with self._text(self.above) as stream, self._copy() as out:
                shutil.copyfileobj(stream, out)
        return rows

    def tidy(self) -> None:
        """Write the rows again, less blank lines, under the first way of quoting that gets past them all."""
        faults, unsaid = [], ["double", "backslash", "none" if self.delimiter == "\t" else "loose"]
        for self.quote in [self.form.quote] if self.form.quote else unsaid:  # noqa: B020
            try:
                with self._copy() as out:
                    writer = csv.writer(out, delimiter=self.delimiter)
                    writer.writerows([self.names] * self.headed)
                    return writer.writerows(cells for _, cells in self.rows())
            except SimfairError as fault:
                faults.append(fault)
        raise faults[0]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that DuckDB yields, numbered as a spreadsheet would."""
        width, lines, number = len(self.names), list[str](), self.above + self.headed
        keys = "delimiter" if self.headed else f"delimiter, {self.prefix}header or {self.prefix}items_header"
        with self._text(number) as stream, suppress(csv.Error):
            kept = (lines.append(line) or line for line in stream)  # type: ignore[func-returns-value]
            for cells in csv.reader(kept, delimiter=self.delimiter, **QUOTING[self.quote]):
                could_be_rows = (line.count(self.delimiter) >= width - 1 for line in lines if line.strip())
                if len(lines) > 1 and (self.quote == "loose" or all(could_be_rows)):
                    break
                number += 1
                if len(cells) >= width and not any(cells[width:]):
                    yield number, cells[:width]
                elif "".join(cells).strip(" \t\x1a"):
                    raise SimfairError(
                        f"{self.name}, row {number}: {counted(len(cells), 'field')} where the header has "
                        f"{width}, in {lines[0].strip()[:80]!r}. Complete or remove the row, put quotes round "
                        f"values that hold {self.delimiter!r}, or set {self.prefix}{keys}."
                    )
                lines.clear()
        if lines:
            raise SimfairError(
                f"{self.name}, row {number + 1}: a quote opens and does not close its value, and may swallow "
                f"later rows. Remove it, or set {self.prefix}quote to backslash, or to none if quotes are text."
            )

    def not_text(self) -> SimfairError:
        return SimfairError(
            f"{self.name} is neither Parquet nor text in {self.form.encoding or 'UTF-8'} throughout. Set "
            f"{self.prefix}encoding to its encoding, such as cp1252 (Excel's, in the West), cp1251 or gbk."
        )

    @contextmanager
    def _text(self, skipped: int = 0) -> Iterator[TextIO]:
        """A byte that is not text passes unchanged, and is refused later only if its column is read."""
        try:
            with opened(self.path) as (stream, _):
                text = io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline="")
                list(islice(text, skipped))
                yield text
        except UnicodeError:
            raise self.not_text() from None

    def _copy(self) -> TextIO:
        handle, name = tempfile.mkstemp(prefix="simfair-")
        self.plain = Path(name)
        weakref.finalize(self, self.plain.unlink)
        return os.fdopen(handle, "w", encoding="utf-8", errors="surrogateescape", newline="")


def _survey(path: Path, most: float) -> tuple[int, bool]:
    """The number of lines, estimated once it is plainly over `most`, and whether any leaves a quote open."""
    lines, unpaired, size = 0, False, path.stat().st_size
    with opened(path) as (stream, file):
        while block := stream.read(BLOCK) + stream.readline(LONGEST):
            codes = np.frombuffer(block, np.uint8)
            ends = codes == ord("\n" if b"\n" in block else "\r")
            lines += int(np.count_nonzero(ends)) + (not block.rstrip(b"\0").endswith((b"\n", b"\r")))
            if b'"' in block and not unpaired:
                unpaired = bool(np.logical_xor.accumulate(codes == ord('"'))[ends].any())
            if lines > most or lines * size // file.tell() > 1.5 * most:
                return max(lines, lines * size // file.tell()), unpaired
    return lines, unpaired
