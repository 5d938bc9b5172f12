"""A delimited file, made ready for DuckDB's strict scan, which takes UTF-8 with the header on top."""

import csv
import json
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from simfair.data.headers import Column, folded, key_of, matches
from simfair.data.notes import counted
from simfair.data.reading.files import BLOCK, opened, opened_text, short
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat

HEAD_LINES = 100  # the header is one of these
LONGEST = 2**24  # bytes in a row
COPIED = (".bz2", ".xz", ".zip")  # DuckDB cannot unpack these
QUOTING: dict[str, dict] = {
    "double": {},
    "backslash": {"escapechar": "\\"},
    "none": {"quoting": csv.QUOTE_NONE},
}


def survey(path: Path, most: float = np.inf) -> tuple[int, bool]:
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


@dataclass
class Text:
    """`path` is the user's file, and `plain` is what DuckDB scans: the same, or a copy."""

    path: Path
    plain: Path
    form: FileFormat
    section: str | None
    encoding: str
    delimiter: str = ","
    names: tuple[str, ...] = ()
    above: int = 0  # the lines above the header
    headed: bool = True
    quote: str = "double"

    @classmethod
    def of(
        cls, path: Path, head: bytes, columns: Collection[Column], form: FileFormat, section: str | None
    ) -> "Text":
        """The header is the first line that names the most wanted columns, under the delimiter that parts it."""
        text = cls(path, path, form, section, form.encoding or json.detect_encoding(head))
        with opened_text(path, text.encoding) as stream:
            top = [
                line.lstrip("\ufeff") for line in islice(iter(lambda: stream.readline(BLOCK), ""), HEAD_LINES)
            ]
        if not "".join(top).strip():
            names = ", ".join(repr(column.name) for column in columns if column.required)
            raise SimfairError(f"{short(path)} is empty. Row 1 should name its columns, among them {names}.")
        wanted = {folded(name) for column in columns for name in (column.name, *column.also)} - {""}
        csv.field_size_limit(max(LONGEST, csv.field_size_limit()))
        readings = [
            (number, mark, tuple(cell.strip() for cell in next(csv.reader([line], delimiter=mark), [])))
            for number, line in enumerate(top[:1] if form.header else top)
            for mark in form.delimiter or "\t,;|"
        ]
        named = [len(wanted.intersection(map(folded, cells))) for *_, cells in readings]
        widest = max(readings[: 3 * 4], key=lambda reading: sum(map(bool, reading[2])))
        text.above, text.delimiter, text.names = readings[np.argmax(named)] if max(named) else widest
        whole = all(matches(text.names, column) for column in columns if column.required)
        if not (whole or form.header or "".join(text.names).isprintable()):
            raise UnicodeError
        if form.header and not (max(named) and (whole or len(text.names) != len(form.header))):
            text.delimiter = next(
                (m for _, m, cells in readings if len(cells) == len(form.header)), text.delimiter
            )
            text.names, text.headed = form.header, False
        return text

    def prepare(self, scratch: Callable[[], Path], unpaired: bool) -> None:
        if unpaired or self.form.quote:
            self.tidy(scratch())
        elif self.above or not self.encoding.startswith("utf-8") or self.path.suffix.lower() in COPIED:
            self.plain = scratch()
            with opened_text(self.path, self.encoding) as stream, _created(self.plain) as out:
                list(islice(stream, self.above))
                shutil.copyfileobj(stream, out)

    def tidy(self, copy: Path) -> None:
        """Write the rows again with strict quotes, or name the first row that no way of quoting explains."""
        faults = []
        unsaid = ["double", "backslash", *["none"] * (self.delimiter == "\t")]
        for self.quote in [self.form.quote] if self.form.quote else unsaid:  # noqa: B020
            try:
                with _created(copy) as out:
                    writer = csv.writer(out, delimiter=self.delimiter)
                    writer.writerows([self.names] * self.headed)
                    writer.writerows(cells for _, cells in self.rows())
            except SimfairError as fault:
                faults.append(fault)
            else:
                self.plain = copy
                return
        raise faults[0]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that DuckDB yields, numbered as a spreadsheet would."""
        width, lines = len(self.names), list[str]()
        with opened_text(self.path, self.encoding) as stream:
            list(islice(stream, self.above + self.headed))
            kept = (lines.append(line) or line for line in stream)  # type: ignore[func-returns-value]
            reader = csv.reader(kept, delimiter=self.delimiter, **QUOTING[self.quote])
            for number, cells in enumerate(reader, self.above + self.headed + 1):
                place = f"{short(self.path)}, row {number}"
                if len(lines) > 1 and self._swallowed(lines):
                    raise SimfairError(
                        f"{place}: a quote opens and does not close its value, and may swallow later rows. Remove "
                        f"it, or if quotes are ordinary text here, set {key_of(self.section, 'quote')}=none."
                    )
                if len(cells) >= width and not any(cells[width:]):
                    yield number, cells[:width]
                elif "".join(cells).strip(" \t\x1a"):
                    raise SimfairError(
                        f"{place}: {counted(len(cells), 'field')} where the header has {width}, in "
                        f"{lines[0].strip()[:80]!r}. Complete or remove the row, put quotes round values that hold "
                        f"{self.delimiter!r}, or set {key_of(self.section, 'delimiter')}."
                    )
                lines.clear()

    def _swallowed(self, lines: list[str]) -> bool:
        """Whether the lines of one row are badly quoted, or could each be a row."""
        try:
            list(csv.reader(lines, delimiter=self.delimiter, strict=True, **QUOTING[self.quote]))
        except csv.Error:
            return True
        return all(line.count(self.delimiter) >= len(self.names) - 1 for line in lines if line.strip())


def _created(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", errors="surrogateescape", newline="")
