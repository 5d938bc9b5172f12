"""Seconds since 1970 from a column of epoch numbers or dates in text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simfair.arrays import Floats, Ints
from simfair.data.headers import NOBODY
from simfair.data.reading.cells import Reading, holds, numbers
from simfair.data.reading.engine import each
from simfair.errors import SimfairError

SAMPLE = 500
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
EPOCH = (1e8, 1e11)  # seconds from 1973 to 5138: a thousandfold range, so that size tells the unit
SERIAL_DAYS = (30_000, 60_000)  # a spreadsheet's numbers for the years 1982 to 2064
SERIAL_1970 = 25_569
YEAR_1900 = -2_208_988_800  # the day that strptime gives a bare clock
YEAR_1000 = -30_610_224_000  # strptime takes "22" for a year of four digits

NUMERIC = r"^[+\-]?[\d\pZ'’,]+(\.\d*|(\.\d{3})+(,\d*)?)?([eE][+\-]?\d+)?$"
ZONED = r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+\-]\d|\w+/)"
COMPACT = "%m%d%H%M%S"  # after the year, in dates of digits alone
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


def times(reading: Reading) -> Floats:
    """A time without a zone is taken as UTC. A blank is NaN where the column allows it.

    One `time_format` serves every column of every file, so a column that it does not fit is read without it.
    """
    if not reading.is_text:
        return _from_numbers(reading)
    cells, given = reading.cells.drop_null(), reading.form.time_format
    start = pc.utf8_trim_whitespace(
        cells.filter(pc.invert(pc.is_in(cells, pa.array(NOBODY))))[:SAMPLE].combine_chunks()
    )
    if given and given not in DATES and not np.isnan(_formatted(start, [given])).all():
        return _from_text(reading, given)
    if 2 * holds(start, NUMERIC).sum() >= len(start):
        return _from_numbers(reading)
    return _from_text(reading, None)


def _from_numbers(reading: Reading) -> Floats:
    values, unit = numbers(reading), reading.form.time_unit
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if np.isnan(high):
        return values
    if unit == "days" and high < EPOCH[0] / 100:
        return np.round((values - SERIAL_1970) * 86_400, 3)
    if unit is not None and unit != "days":
        return _scaled(values, unit)
    for pattern in _compact(low, high, "hour" in reading.header.lower()):
        if (dates := _digits(values[:SAMPLE], pattern)) is not None and (
            dates := _digits(values, pattern)
        ) is not None:
            if "%y" in pattern:
                reading.notes.say(
                    f"Took column {reading.header!r} as {pattern} (see {reading.key('time_format')})."
                )
            return dates
    return _scaled(values, _unit(reading, values, low, high))


def _compact(low: float, high: float, hourly: bool) -> list[str]:
    """The formats that numbers such as 20240301 and 24030110 may have. Ten digits below 2e9 are epoch seconds."""
    digits, patterns = len(f"{high:.0f}"), []
    for year, width, first, last in ("%Y", 4, 1990, 2100), ("%y", 2, 20 if digits == 10 else 10, 50):
        rest = digits - width
        if rest in (4, 6, 8, 10) and first * 10**rest <= low <= high < last * 10**rest:
            patterns.append(year + COMPACT[:rest])
    return patterns[::-1] if hourly else patterns


def _digits(values: Floats, pattern: str) -> Floats | None:
    """The dates that the numbers spell, if all do."""
    codes, distinct = pd.factorize(values)
    dates = _formatted(pa.array(distinct.astype(np.int64)).cast(pa.string()), [pattern])
    return None if np.isnan(dates).any() or (distinct % 1).any() else np.append(dates, np.nan)[codes]


def _scaled(values: Floats, unit: str) -> Floats:
    """A float holds epoch microseconds exactly, and not nanoseconds."""
    if unit == "ns" and np.nanmax(values) > 2**53:
        return np.round(values / 1e3) / 1e6
    values /= PER_SECOND[unit]
    return values


def _unit(reading: Reading, values: Floats, low: float, high: float) -> str:
    key = reading.key("time_unit")
    if SERIAL_DAYS[0] <= low <= high <= SERIAL_DAYS[1]:
        reading.refuse(values > 0, f"may be a spreadsheet's date, or seconds. Set {key}=days or {key}=s")
    if high < EPOCH[0]:
        reading.notes.say(f"Took the numbers in column {reading.header!r} as seconds (see {key}).")
    unit = next((unit for unit, scale in PER_SECOND.items() if high < EPOCH[1] * scale), "ns")
    least = EPOCH[0] * PER_SECOND[unit]
    if unit != "s" and low < least:
        small, large = values < least, values >= least
        reading.refuse(
            small if small.sum() <= large.sum() else large,
            f"seems to be in another unit than the rest, as the times run from {low:.0f} to {high:.0f}. "
            f"Give them one unit, or if they have one, set {key} to s, ms, us or ns",
        )
    return unit


def _from_text(reading: Reading, pattern: str | None) -> Floats:
    codes, written = reading.distinct()
    due = ~(reading.column.blanks & holds(written, "^$"))
    if pattern:
        seconds = _formatted(written, [pattern])
    else:
        seconds = each(AS_ISO, written).to_numpy().copy()
        rest = np.isnan(seconds) & due
        if rest.any():
            seconds[rest] = _dates(
                reading, written.filter(rest), np.where(rest, rest.cumsum() - 1, -1)[codes]
            )
    reading.refuse(
        (np.isnan(seconds) & due)[codes],
        (f"is not a time of the form {pattern!r}. " if pattern else "is not a time in a known form. ")
        + f"Correct it, or give its strptime format in {reading.key('time_format')}",
    )
    if 0 < holds(written, ZONED).sum() < due.sum():
        reading.notes.say(f"Only some times in column {reading.header!r} have a zone; the rest count as UTC.")
    return seconds[codes]


def _formatted(written: pa.Array, formats: list[str]) -> Floats:
    import duckdb

    try:
        seconds = each(AS_FORMATTED, written, formats=formats).to_numpy()
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        raise SimfairError(f"time_format {formats[0]!r} is no strptime format. {error}") from None
    return np.where(seconds < YEAR_1000, np.nan, seconds)


def _dates(reading: Reading, written: pa.Array, codes: Ints) -> Floats:
    """Dates in the one order of day, month and year that fits the most of them. Other rows have code -1."""
    parts = pc.extract_regex(written, DATE_AND_CLOCK)  # apart, each has few values
    date, clock = pc.dictionary_encode(parts.field("date")), pc.dictionary_encode(parts.field("clock"))
    into_day = np.where(holds(clock.dictionary, "^$"), 0, _formatted(clock.dictionary, CLOCKS) - YEAR_1900)
    into_day = np.round(into_day, 6)[clock.indices]
    given = reading.form.time_format
    orders = [given] if given in DATES else list(DATES)
    readings = {order: _formatted(date.dictionary, DATES[order])[date.indices] + into_day for order in orders}
    (order, best), *others = sorted(readings.items(), key=lambda pair: np.isnan(pair[1]).sum())
    key = reading.key("time_format")
    for other, seconds in others:
        if np.isnan(seconds).sum() == np.isnan(best).sum():
            reading.refuse(
                np.append((seconds != best) & ~np.isnan(best), False)[codes],
                f"may have the {order.partition('_')[0]} or the {other.partition('_')[0]} first, and no other "
                f"row settles it. Set {key}={order} or {key}={other}",
            )
    return best
