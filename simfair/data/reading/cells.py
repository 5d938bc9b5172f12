"""Ids, text, flags and numbers from the cells of one column. Odd spellings are judged once for each value."""

from collections.abc import Callable
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simfair.arrays import Bools, Floats, Ints
from simfair.data.headers import MISSING, NOBODY, Column
from simfair.data.notes import Notes, counted
from simfair.data.reading.engine import each
from simfair.settings.source import FileFormat

WHOLE = {pa.float32(): 2**24, pa.float64(): 2**53}  # from here on, a float cannot hold every whole number
ROUNDED = r"^\d([.,]\d{1,8})?E\+\d\d$"  # what a spreadsheet leaves of a long whole number
FLOATED = r"^(-?\d+(\.0)?)?$"  # how pandas saves whole numbers, once one is missing
LONG, SLOTS = 1_000_000, 2**23  # rows from which text is coded by its hash, and the number of hashes
# A number under each decimal mark. The other mark, a space or an apostrophe may group its thousands.
SPELLINGS = {
    mark: rf"^[+\-−]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{2,3}})*(\{other}\d{{3}})|\d{{1,3}}([\pZ'’]\d{{3}})+)"
    rf"(\{mark}\d*)?([eE][+\-]?\d+)?\pZ?%?$"
    for mark, other in (".,", ",.")
}
AS_NUMBER = r"""CASE WHEN regexp_matches(v, $spelling) THEN
    try_cast(translate(regexp_replace(v, $ignored, '', 'g'), ',−', '.-') AS DOUBLE) / if(suffix(v, '%'), 100, 1) END"""
AS_FLAG = """coalesce(try_cast(v AS BOOLEAN)::TINYINT,
    CASE try_cast(replace(v, ',', '.') AS DOUBLE) WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE -1 END)::TINYINT"""


class BadCell(Exception):
    """Its arguments are a row of the column, from 0, and what is wrong there."""

    key = ""


@dataclass(frozen=True)
class Reading:
    """One column, and all that bears on what its cells mean."""

    cells: pa.ChunkedArray
    column: Column
    header: str
    form: FileFormat
    key: Callable[[str], str]  # a setting, as the user writes it
    semicolons: bool  # the delimiter of locales that group thousands with a point
    notes: Notes

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.cells.type) or pa.types.is_large_string(self.cells.type)

    def refuse(self, bad: Bools, problem: str) -> None:
        """Stop at the first of the `bad` rows, if there is one."""
        if bad.any():
            raise BadCell(int(bad.argmax()), problem)

    def distinct(self) -> tuple[Ints, pa.Array]:
        """A code for each row, and the text of each code. A missing value is the empty text."""
        codes, written = (_hashed if self.is_text and len(self.cells) > LONG else _encoded)(self.cells)
        gaps = written.null_count
        if written.type in WHOLE:
            floats = written.to_numpy(zero_copy_only=False)
            lost = "is a float, which has lost its last digits. Export the column again, as integers or text"
            self.refuse((abs(floats) >= WHOLE[written.type])[codes], lost)
            whole = pa.array(floats, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string())
            written = pc.if_else(floats % 1 == 0, whole, written.cast(pa.string()))
        written = written.cast(pa.large_string()).fill_null("")
        trimmed = pc.utf8_trim_whitespace(written)
        if not pc.all(pc.string_is_ascii(trimmed)).as_py():
            # Arrow's own `utf8_normalize` leaves NFC decomposed, at least up to version 23.
            trimmed = pa.array([normalize("NFC", text) for text in trimmed.to_pylist()], trimmed.type)
            trimmed = pc.replace_substring(trimmed, "\xa0", " ")
        values = pc.if_else(
            pc.is_in(trimmed, pa.array(NOBODY if self.column.blanks else MISSING)), "", trimmed
        )
        if (
            self.column.kind == "id"
            and pc.any(pc.ends_with(values, ".0")).as_py()
            and holds(values, FLOATED).all()
        ):
            values = pc.replace_substring(values, ".0", "")
        if values.equals(written) and not gaps:
            return codes, values
        same = len(pc.unique(written)) - len(pc.unique(trimmed))
        self.notes.count(
            "values_trimmed",
            same * (self.column.kind in ("id", "text")),
            f"In column {self.header!r}, {counted(same, 'value')} differed from another only by spaces at either "
            "end, and counted as the same.",
        )
        coded = pc.dictionary_encode(values)
        return coded.indices.to_numpy()[codes], coded.dictionary


def _encoded(cells: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    coded = pc.dictionary_encode(cells, null_encoding="encode")
    return np.concatenate([chunk.indices.to_numpy() for chunk in coded.chunks]), coded.chunks[-1].dictionary


def _hashed(cells: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """As `_encoded`, which waits on memory for each row in turn. Here a row is compared with the one that stands for
    its hash, in passes whose waits overlap, and only those that differ take the slow way."""
    slot = each(f"(hash(v) % {SLOTS})::INTEGER", cells).to_numpy()
    table, chosen = np.full(SLOTS, len(cells), np.int32), np.zeros(len(cells) + 1, bool)
    table[slot] = np.arange(len(cells), dtype=np.int32)
    chosen[table] = True
    values = cells.filter(chosen[:-1]).combine_chunks()
    table[slot[chosen[:-1]]] = np.arange(len(values))
    codes = table[slot]
    parts = zip(cells.chunks, np.split(codes, np.cumsum([len(c) for c in cells.chunks])), strict=False)
    odd = pa.chunked_array(pc.not_equal(c, values.take(part)).fill_null(True) for c, part in parts)
    if pc.any(odd).as_py():
        more, rest = _encoded(cells.filter(odd))
        codes[odd.to_numpy()], values = more + len(values), pa.concat_arrays([values, rest])
    return codes, values


def holds(values: pa.Array, pattern: str) -> Bools:
    return pc.match_substring_regex(values, pattern).to_numpy(zero_copy_only=False)


def texts(reading: Reading) -> pd.Categorical:
    """Text as written, less the spaces round it."""
    codes, values = reading.distinct()
    if reading.column.kind == "id" and holds(values, rf"^$|\n|^\[.*\]$|{ROUNDED}").any():
        reading.refuse(holds(values, "^$")[codes] & (not reading.column.blanks), "stands for a missing id")
        reading.refuse(holds(values, r"\n")[codes], "spans several lines; check the quotes round it")
        listed = (
            f"is a list, not an id. If it lists the items shown, name it as {reading.key('columns.shown')}"
        )
        reading.refuse(holds(values, r"^\[.*\]$")[codes], listed)
        _refuse_rounded(reading, codes, values)
    return pd.Categorical.from_codes(codes, pd.Index(values.to_pandas(), dtype=str), validate=False)


def _refuse_rounded(reading: Reading, codes: Ints, values: pa.Array) -> None:
    reading.refuse(
        holds(values, ROUNDED)[codes],
        "is a long number that a spreadsheet has rounded. Export the column again, as text",
    )


def flags(reading: Reading) -> Ints:
    """1 or 0, from those or from true/false and yes/no in any letter case."""
    if reading.cells.type == pa.bool_():
        return reading.cells.to_numpy().view(np.int8)
    codes, values = reading.distinct()
    meaning = each(AS_FLAG, values).to_numpy()
    if meaning.min() < 0:
        reading.refuse(
            (meaning < 0)[codes],
            "is not 1/0, true/false or yes/no. For a rating or watch ratio, set "
            f"{reading.key('threshold')} to the least value that counts as a click",
        )
    return meaning[codes]


def numbers(reading: Reading) -> Floats:
    """Finite numbers, or NaN for a blank where the column allows it."""
    problem = "is not a finite number. Correct it, or remove the row"
    if not reading.is_text:
        values = np.concatenate([chunk.to_numpy() for chunk in reading.cells.chunks])
        reading.refuse(np.isinf(values) if reading.column.blanks else ~np.isfinite(values), problem)
        return values
    codes, written = reading.distinct()
    if reading.column.kind == "time":
        _refuse_rounded(reading, codes, written)
    values = _spelled(reading, codes, written)
    reading.refuse((~np.isfinite(values) & ~(reading.column.blanks & holds(written, "^$")))[codes], problem)
    return values[codes]


def _spelled(reading: Reading, codes: Ints, written: pa.Array) -> Floats:
    """The values under the decimal mark that fits more of them. If both fit and they disagree, neither."""

    def under(mark: str) -> Floats:
        ignored = rf"[\pZ'’%{',' if mark == '.' else '.'}]"
        return each(AS_NUMBER, written, spelling=SPELLINGS[mark], ignored=ignored).to_numpy()

    if reading.form.decimal:
        return under(reading.form.decimal)
    point = under(".")
    if not holds(written, "[.,]" if reading.semicolons else ",").any():
        return point
    comma = under(",")
    lead = np.isnan(comma).sum() - np.isnan(point).sum()
    if lead == 0:
        key = reading.key("decimal")
        reading.refuse(
            ((point != comma) & ~(np.isnan(point) & np.isnan(comma)))[codes],
            f"depends on the decimal mark, which the column leaves open. Set {key}=point or {key}=comma",
        )
    return point if lead >= 0 else comma
