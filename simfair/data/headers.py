"""The roles that a table's columns play, and how their headers are found."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from simfair.errors import SimfairError

LISTED = 40  # the most headers that a message shows
# How exports spell a missing value. NA and None may be real names, so only users and numbers lack them.
MISSING = ("", r"\N", "NULL", "null", "NaN", "nan", "N/A", "#N/A", "<NA>", "__HIVE_DEFAULT_PARTITION__")
NOBODY = (*MISSING, "NA", "None", "undefined")
PERIODS = ("day", "week", "month")  # what a log can be parted by, unless a column has that name


@dataclass(frozen=True)
class Column:
    """A column to read. Its header matches `name` whatever its case, spaces and underscores.

    An "id" or "text" becomes a categorical of strings as written, less the spaces round them; a "number" a
    finite float64, a "flag" an int8 of 0 or 1, and a "time" float64 seconds. A missing text is "". With
    `blanks`, so is a missing id, and a missing number or time is NaN.
    """

    name: str
    kind: Literal["id", "text", "number", "flag", "time"]
    required: bool = True  # False: left out of the frame if the file lacks it
    setting: str | None = None  # the key that names this column, for messages
    blanks: bool = False
    also: tuple[str, ...] = ()  # headers that serve when none matches `name`
    hint: str = ""  # what else a table without this column may need; {0} stands before each setting


ROLES = {  # as read when the settings name no header
    "item": Column("item", "id", also=("item_id",), hint=", or see {0}header or {0}columns.shown"),
    "click": Column(
        "click", "flag", also=("is_click", "clicked", "rating"), hint=", or see {0}events or {0}clicks"
    ),
    "rating": Column("rating", "number", also=("click",)),
    "user": Column("user", "id", False, blanks=True, also=("user_id",)),
    "session": Column("session", "id", False, blanks=True, also=("session_id",)),
    "request": Column("request", "id", False, blanks=True, also=("request_id",)),
    "time": Column("time", "time", False, blanks=True, also=("timestamp",)),
    "score": Column("score", "number"),
    "position": Column("position", "number", False),
    "value": Column("none", "number", False, blanks=True),
    "repeats": Column("num_repeat", "number", False),
    "shown": Column("none", "id", False),
    "clicked": Column("clicked", "id"),
    "event": Column("event", "text", also=("event_type", "event_name")),
    "group": Column("group", "text", False),
    "upload": Column("upload", "time", False, blanks=True),
    "expires": Column("expires", "time", False, blanks=True),
}


def folded(header: str) -> str:
    """A header without its case, its spacing, or the type that RecBole's atomic files append."""
    return re.sub(r":(token|float)(_seq)?$|[\s_\-\"\ufeff]", "", header.casefold())


def locate(table: str, headers: Sequence[str], columns: Mapping[str, Column]) -> dict[str, int]:
    """The position of each wanted column that the table has."""
    positions = {}
    for key, column in columns.items():
        found = matches(headers, column)
        if len(found) > 1:
            names = " and ".join(f"{headers[i]!r} (column {i + 1})" for i in found)
            raise SimfairError(f"{table} has {names}. Rename one, to show which is the {key}.")
        if found:
            positions[key] = found[0]
        elif column.required:
            raise missing(table, headers, column)
    return positions


def matches(headers: Sequence[str], column: Column) -> list[int]:
    for name in (column.name, *column.also):
        for form in (str, folded):
            if found := [i for i, header in enumerate(headers) if form(header) == form(name)]:
                return found
    return []


def missing(table: str, headers: Sequence[str], column: Column, otherwise: str = "") -> SimfairError:
    """The error for a column that the table lacks, with the closest header and all of them."""
    named = {folded(header): header for header in headers if header.strip()}
    wanted = folded(column.name)
    inside = [name for name in named if wanted in name]
    closest = get_close_matches(wanted, inside or named, n=1, cutoff=0 if inside else 0.4)
    shown = [repr(header[:60]) for header in named.values()]
    return SimfairError(
        f"{table} has no column {column.name!r}. "
        + (f"The closest is {named[closest[0]][:60]!r}. " if closest else "")
        + f"Its columns are {', '.join(shown[:LISTED])}{', ...' if shown[LISTED:] else ''}. "
        + (f"Name the right one with {column.setting}=NAME" if column.setting else "Rename the right one")
        + (otherwise or column.hint.format((column.setting or "").partition("columns.")[0]))
        + "."
    )
