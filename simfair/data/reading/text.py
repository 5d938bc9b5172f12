"""A delimited file, made ready for DuckDB's strict scan, which takes UTF-8 with the header on top."""

import csv
import json
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from simfair.data.headers import Column, folded, matches
from simfair.data.notes import counted
from simfair.data.reading.files import BLOCK, opened, opened_text, short
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat

HEAD_LINES = 100  # the header is one of these
LONGEST = 2**24  # bytes in a row
COPIED = (".bz2", ".xz", ".zip")  # DuckDB cannot unpack these
QUOTING: dict[str, dict] = {
    "double": {"strict": True},
    "backslash": {"escapechar": "\\", "strict": True},
    "loose": {},  # text may follow a closing quote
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
    key: Callable[[str], str]  # a setting, as the user writes it
    encoding: str
    delimiter: str = ","
    names: tuple[str, ...] = ()
    above: int = 0  # the lines above the header
    headed: bool = True
    quote: str = "double"

    @classmethod
    def of(
        cls, path: Path, head: bytes, columns: Collection[Column], form: FileFormat, key: Callable[[str], str]
    ) -> "Text":
        """The header is the first line that names the most wanted columns, under the delimiter that parts it."""
        text = cls(path, path, form, key, form.encoding or json.detect_encoding(head))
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
        """Write the rows again with strict quotes, or name the first row that no way of quoting gets past."""
        faults = []
        unsaid = ["double", "backslash", "none" if self.delimiter == "\t" else "loose"]
        for self.quote in [self.form.quote] if self.form.quote else unsaid:  # noqa: B020
            reached = 0
            try:
                with _created(copy) as out:
                    writer = csv.writer(out, delimiter=self.delimiter)
                    writer.writerows([self.names] * self.headed)
                    for reached, cells in self.rows():  # noqa: B007
                        writer.writerow(cells)
            except SimfairError as fault:
                faults.append((reached, fault))
            else:
                self.plain = copy
                return
        raise max(faults, key=itemgetter(0))[1]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that DuckDB yields, numbered as a spreadsheet would."""
        width, lines, number = len(self.names), list[str](), self.above + self.headed
        with opened_text(self.path, self.encoding) as stream, suppress(csv.Error):
            list(islice(stream, number))
            kept = (lines.append(line) or line for line in stream)  # type: ignore[func-returns-value]
            for cells in csv.reader(kept, delimiter=self.delimiter, **QUOTING[self.quote]):
                if len(lines) > 1 and self._swallowed(lines):
                    break
                number += 1
                if len(cells) >= width and not any(cells[width:]):
                    yield number, cells[:width]
                elif "".join(cells).strip(" \t\x1a"):
                    raise SimfairError(
                        f"{short(self.path)}, row {number}: {counted(len(cells), 'field')} where the header has "
                        f"{width}, in {lines[0].strip()[:80]!r}. Complete or remove the row, put quotes round "
                        f"values that hold {self.delimiter!r}, or set {self.key('delimiter')}."
                    )
                lines.clear()
        if lines:
            raise SimfairError(
                f"{short(self.path)}, row {number + 1}: a quote opens and does not close its value, and may swallow "
                f"later rows. Remove it, or if quotes are text here, set {self.key('quote')}=none."
            )

    def _swallowed(self, lines: list[str]) -> bool:
        """Whether the lines of one row could each be a row. Loose quotes may span no lines."""
        whole = (line.count(self.delimiter) >= len(self.names) - 1 for line in lines if line.strip())
        return self.quote == "loose" or all(whole)


def _created(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="surrogateescape", newline="")
