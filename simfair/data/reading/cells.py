"""Ids, text, flags and numbers from the cells of one column. A spelling is judged once, however often it occurs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simfair.arrays import Bools, Floats, Ints
from simfair.data.headers import MISSING, NOBODY
from simfair.data.notes import Notes, counted
from simfair.data.reading.engine import each
from simfair.data.reading.sheet import Sheet
from simfair.errors import SimfairError

EXACT = {pa.float32(): 2**24, pa.float64(): 2**53}  # from here on, a float cannot hold every whole number
ROUNDED = r"^\d([.,]\d{1,8})?E\+\d\d$"  # what a spreadsheet leaves of a long whole number
FLOATED = r"^(-?\d+(\.0)?)?$"  # how pandas saves whole numbers, once one is missing
# A number under each decimal mark. The other mark, a space or an apostrophe may group its thousands.
SPELLINGS = {
    mark: rf"^[+\-−]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{2,3}})*(\{other}\d{{3}})|\d{{1,3}}([\pZ'’]\d{{3}})+)"
    rf"(\{mark}\d*)?([eE][+\-]?\d+)?\pZ?%?$"
    for mark, other in (".,", ",.")
}
AS_NUMBER = r"""CASE WHEN regexp_matches(v, $spelling) THEN
    try_cast(translate(regexp_replace(v, $ignored, '', 'g'), ',−', '.-') AS DOUBLE) / if(suffix(v, '%'), 100, 1) END"""
AS_TEXT = "replace(nfc_normalize(replace(coalesce(v::VARCHAR, ''), chr(0), '')), chr(160), ' ')"
EMPTY = "the cell is empty. Fill it, or remove the row."
NAMES = {".": "point", ",": "comma"}
AS_FLAG = "coalesce(try_cast(v AS BOOLEAN)::DOUBLE, try_cast(replace(v, ',', '.') AS DOUBLE))"


@dataclass
class Cells:
    """The column `key` of a sheet: row i holds `values[codes][i]`. Only numbers and flags may come uncoded."""

    sheet: Sheet
    key: str
    notes: Notes
    codes: Ints | slice
    values: pa.Array

    def __post_init__(self) -> None:
        self.column, self.header = self.sheet.columns[self.key], self.sheet.headers.get(self.key, self.key)
        self.form, self.prefix = self.sheet.form, self.sheet.prefix
        self.is_text = not isinstance(self.codes, slice)
        if self.is_text:
            self._clean()

    def holding(self, pattern: str) -> Bools:
        return pc.match_substring_regex(self.values, pattern).to_numpy(zero_copy_only=False)

    def refuse(self, bad: Bools, problem: str) -> None:
        """Stop at the first row that holds one of the `bad` values, if there is one."""
        if bad.any():
            place, text = self.sheet.cell(self.key, int(bad[self.codes].argmax()))
            said = f"{text.strip()[:80]!r} {problem}." if text.strip() else EMPTY
            if self.column.setting and not self.column.required:
                said += f" To read another column or none, set {self.column.setting}."
            raise SimfairError(f"{place}: {said}")

    def likeliest(self, readings: Mapping[str, Floats], doubt: str, setting: str) -> Floats:
        """The reading that fits the most values, each under its choice of `setting`. A rival as good must agree."""
        (name, best), *others = sorted(readings.items(), key=lambda pair: np.isnan(pair[1]).sum())
        for other, rival in others:
            if np.isnan(rival).sum() == np.isnan(best).sum():
                key, differs = self.prefix + setting, (rival != best) & ~np.isnan(best)
                self.refuse(
                    differs, f"{doubt}, which no other row settles. Set {key}={name} or {key}={other}"
                )
        return best

    def _clean(self) -> None:
        """Make the values text, with one spelling for each. A missing value is the empty text."""
        if floated := self.values.type in EXACT:
            lost = abs(self.values.to_numpy(zero_copy_only=False)) >= EXACT[self.values.type]
            self.refuse(lost, "is a float, which has lost its last digits. Export it as integers or text")
        written = each(AS_TEXT, self.values)
        trimmed = pc.utf8_trim_whitespace(written.combine_chunks())
        absent = pa.array(NOBODY if self.column.blanks else MISSING)
        given, self.values = self.values, pc.if_else(pc.is_in(trimmed, absent), "", trimmed)
        pointed = self.column.kind == "id" and pc.any(pc.ends_with(self.values, ".0")).as_py()
        if floated or (pointed and self.holding(FLOATED).all()):
            self.values = pc.replace_substring_regex(self.values, r"\.0$", "")
        if not self.values.equals(given):
            coded = pc.dictionary_encode(self.values)
            self.codes, self.values = coded.indices.to_numpy()[self.codes], coded.dictionary
            same = (len(pc.unique(written)) - len(pc.unique(trimmed))) * (self.column.kind in ("id", "text"))
            said = f"In column {self.header!r}, {counted(same, 'value')} differed from another only by spaces"
            self.notes.count("values_trimmed", same, f"{said} at either end, and counted as the same.")


def texts(cells: Cells) -> pd.Categorical:
    """Text as written, less the spaces round it."""
    if cells.column.kind == "id" and cells.holding(rf"^$|\n|^\[.*\]$|{ROUNDED}").any():
        cells.refuse(cells.holding("^$") & (not cells.column.blanks), "stands for a missing id")
        cells.refuse(cells.holding(r"\n"), "spans several lines; check the quotes round it")
        listed = f"is a list, not an id. If it lists the items shown, name it as {cells.prefix}columns.shown"
        cells.refuse(cells.holding(r"^\[.*\]$"), listed)
        refuse_rounded(cells)
    return pd.Categorical.from_codes(cells.codes, pd.Index(cells.values.to_pandas(), str), validate=False)


def refuse_rounded(cells: Cells) -> None:
    problem = "is a long number that a spreadsheet has rounded. Export the column again, as text"
    cells.refuse(cells.holding(ROUNDED), problem)


def flags(cells: Cells) -> Ints:
    """1 or 0, from those or from true/false and yes/no in any letter case."""
    meaning = (each(AS_FLAG, cells.values) if cells.is_text else cells.values).to_numpy()
    remedy = f"For a rating or watch ratio, set {cells.prefix}threshold to the least value that is a click"
    if "shown" in cells.sheet.columns:
        remedy = f"Name the ids clicked as {cells.prefix}columns.clicked. {remedy}"
    cells.refuse((meaning != 0) & (meaning != 1), f"is not 1/0, true/false or yes/no. {remedy}")
    return meaning.astype(np.int8)[cells.codes]


def numbers(cells: Cells) -> Floats:
    return finite(cells)[cells.codes]


def finite(cells: Cells) -> Floats:
    """Each value as a number, or NaN for a blank where the column allows it."""
    if cells.is_text:
        marks = cells.form.decimal or (
            ".," if cells.holding("[.,]" if cells.sheet.semicolons else ",").any() else "."
        )
        readings = {NAMES[mark]: _spelled(cells.values, mark) for mark in marks}
        values = cells.likeliest(readings, "depends on the decimal mark", "decimal")
    else:
        values = np.concatenate([chunk.to_numpy() for chunk in cells.values.chunks])
    blank = cells.column.blanks and (cells.holding("^$") if cells.is_text else np.isnan(values))
    cells.refuse(~(np.isfinite(values) | blank), "is not a finite number. Correct it, or remove the row")
    return values


def _spelled(written: pa.Array, mark: str) -> Floats:
    ignored = r"[\pZ'’%.,]".replace(mark, "")
    return each(AS_NUMBER, written, spelling=SPELLINGS[mark], ignored=ignored).to_numpy()
