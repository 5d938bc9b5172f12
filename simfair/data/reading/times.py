"""Seconds since 1970 from a column of epoch numbers or dates in text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simfair.arrays import Floats
from simfair.data.reading.cells import Cells, finite, refuse_rounded
from simfair.data.reading.engine import Unreadable, each
from simfair.errors import SimfairError

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
EPOCH = (1e8, 1e11)  # seconds from 1973 to 5138: a thousandfold range, so that size tells the unit
SERIAL_DAYS = (30_000, 60_000)  # a spreadsheet's numbers for the years 1982 to 2064
SERIAL_1970 = 25_569
YEAR_1900 = -2_208_988_800  # the day that strptime gives a bare clock
YEAR_1000 = -30_610_224_000  # strptime takes "22" for a year of four digits

NUMERIC = r"^[+\-]?[\d\pZ'’,]+(\.\d*|(\.\d{3})+(,\d*)?)?([eE][+\-]?\d+)?$"
ZONED = r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+\-]\d|\w+/)"
DATE_AND_CLOCK = r"(?s)^(?P<date>.*?)(?:,? +(?P<clock>\d\d?:\d\d.*))?$"
CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p"]
NAMED = ["%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
DATES = {
    "day_first": [f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in ("%y", "%Y")] + NAMED,
    "month_first": [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%y", "%Y")] + NAMED,
    "year_first": ["%y/%m/%d", "%y-%m-%d", "%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d"],
}
AS_ISO = r"""CASE WHEN regexp_matches(v, '^\d{4}[-/]') THEN
    epoch_us(try_cast(regexp_replace(v, ' ([+-]\d\d:?\d\d)$', '\1') AS TIMESTAMPTZ)) / 1e6 END"""
# DuckDB 1 would read the word "infinity" as the year 1900.
AS_FORMATTED = r"""CASE WHEN regexp_matches(v, '\d') THEN
    epoch_us(try_strptime(v, $formats::VARCHAR[])::TIMESTAMP) / 1e6 END"""


def times(cells: Cells) -> Floats:
    """A time without a zone is taken as UTC. A blank is NaN where the column allows it.

    One `time_format` serves every column of every file, so a column that it does not fit is read without it.
    """
    if not cells.is_text:
        return _from_numbers(cells)
    given, blank = cells.form.time_format or "", cells.holding("^$")
    if "%" in given and not np.isnan(seconds := _formatted(cells.values, [given])).all():
        form = f"of the form {given!r}"
    elif 2 * cells.holding(NUMERIC).sum() >= (~blank).sum():
        refuse_rounded(cells)
        return _from_numbers(cells)[cells.codes]
    else:
        seconds, form = _from_dates(cells, [given] if given in DATES else list(DATES)), "in a known form"
    problem = f"is not a time {form}. Correct it, or give its strptime format in {cells.prefix}time_format"
    cells.refuse(np.isnan(seconds) & ~(blank & cells.column.blanks), problem)
    if 0 < cells.holding(ZONED).sum() < (~blank).sum():
        cells.notes.say(f"Only some times in column {cells.header!r} have a zone; the rest count as UTC.")
    return seconds[cells.codes]


def _from_dates(cells: Cells, orders: list[str]) -> Floats:
    """ISO times, or else dates in the one order of day, month and year that fits the most of them."""
    iso = each(AS_ISO, cells.values).to_numpy()
    parts = pc.extract_regex(pc.if_else(np.isnan(iso), cells.values, ""), DATE_AND_CLOCK)
    date, clock = map(pc.dictionary_encode, parts.flatten())  # apart, each has few values
    clocks = pc.replace_substring_regex(clock.dictionary, "^$", "0:00")
    into_day = np.round(_formatted(clocks, CLOCKS) - YEAR_1900, 6)[clock.indices]
    readings = {order: _formatted(date.dictionary, DATES[order])[date.indices] + into_day for order in orders}
    dates = cells.likeliest(readings, "depends on the order of day, month and year", "time_format")
    return np.where(np.isnan(iso), dates, iso)


def _formatted(written: pa.Array, formats: list[str]) -> Floats:
    try:
        seconds = each(AS_FORMATTED, written, formats=formats).to_numpy()
    except Unreadable as error:
        raise SimfairError(f"time_format {formats[0]!r} is no strptime format. {error}") from None
    return np.where(seconds < YEAR_1000, np.nan, seconds)


def _from_numbers(cells: Cells) -> Floats:
    values, unit = finite(cells), cells.form.time_unit
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if np.isnan(high):
        return values
    if unit == "days" and high < EPOCH[0] / 100:
        return np.round((values - SERIAL_1970) * 86_400, 3)
    if unit not in PER_SECOND and (dates := _compact(cells, values, low, high)) is not None:
        return dates
    scale = PER_SECOND.get(unit or "") or _scale(cells, values, low, high)
    if scale == 1e9 and high > 2**53:  # a float holds epoch microseconds exactly, and not nanoseconds
        return np.round(values / 1e3) / 1e6
    return np.divide(values, scale, out=values if values.flags.writeable else None)


def _compact(cells: Cells, values: Floats, low: float, high: float) -> Floats | None:
    """The dates that numbers such as 20240301 or 24030110 spell, if all do. Ten digits below 2e9 are seconds."""
    digits = len(f"{high:.0f}")
    years = [("%Y", digits - 4, 1990, 2100), ("%y", digits - 2, 20 if digits == 10 else 10, 50)]
    for year, rest, first, last in years[::-1] if "hour" in cells.header.lower() else years:
        if rest in (4, 6, 8, 10) and first * 10**rest <= low <= high < last * 10**rest:
            pattern, (codes, distinct) = year + "%m%d%H%M%S"[:rest], pd.factorize(values)
            dates = _formatted(pa.array(distinct.astype(np.int64)).cast(pa.string()), [pattern])
            if not (np.isnan(dates).any() or (distinct % 1).any()):
                if year == "%y":
                    cells.notes.say(
                        f"Took column {cells.header!r} as {pattern} (see {cells.prefix}time_format)."
                    )
                return np.append(dates, np.nan)[codes]
    return None


def _scale(cells: Cells, values: Floats, low: float, high: float) -> float:
    """How many of the numbers make a second, as their size tells."""
    key = f"{cells.prefix}time_unit"
    if SERIAL_DAYS[0] <= low <= high <= SERIAL_DAYS[1]:
        cells.refuse(values > 0, f"may be a spreadsheet's date, or seconds. Set {key}=days or {key}=s")
    if high < EPOCH[0]:
        cells.notes.say(f"Took the numbers in column {cells.header!r} as seconds (see {key}).")
    scale = next((scale for scale in PER_SECOND.values() if high < EPOCH[1] * scale), 1e9)
    if scale > 1 and low < (least := EPOCH[0] * scale):
        cells.refuse(
            min(values >= least, values < least, key=lambda side: side[cells.codes].sum()),
            f"seems to be in another unit than the rest, as the times run from {low:.0f} to {high:.0f}. "
            f"Give them one unit, or if they have one, set {key} to s, ms, us or ns",
        )
    return scale
