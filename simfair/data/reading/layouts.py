"""Queries that turn a log as a team keeps it into one row for each exposure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simfair.arrays import Ints
from simfair.data.headers import MISSING, NOBODY, ROLES, Column
from simfair.data.reading.engine import Engine
from simfair.data.reading.sheet import Sheet
from simfair.errors import SimfairError
from simfair.settings.data import Condition, Span

PER_ITEM = ("click", "rating", "position", "value")  # beside a list of items, these are lists too


def filtered(sheet: Sheet, conditions: Mapping[str, Condition]) -> Sheet:
    """The rows that meet the condition on each key that the sheet has."""
    tests = [
        _test(sheet.engine, f'"{key}"', wanted) for key, wanted in conditions.items() if key in sheet.headers
    ]
    return sheet.then(f"SELECT * WHERE {' AND '.join(tests)}") if tests else sheet


def _test(engine: Engine, v: str, wanted: Condition) -> str:
    """A value matches as the type that it was given in, so that 1 is also 1.0, and '007' is not 7."""
    if isinstance(wanted, Span):
        tests = ["true"]
        for sign, end in (">=", wanted.least), ("<", wanted.below):
            kind = "TIMESTAMPTZ" if isinstance(end, str) else "DOUBLE"
            tests += [f"try_cast({v} AS {kind}) {sign} try_cast({engine.bind(end)} AS {kind})"] * (
                end is not None
            )
        return " AND ".join(tests)
    tests = []
    for value in wanted if isinstance(wanted, tuple) else (wanted,):
        if value is None:
            tests.append(f"list_contains({engine.bind(MISSING)}, coalesce({v}::VARCHAR, ''))")
        elif isinstance(value, str) or abs(value) >= 2**53:
            tests.append(f"trim({v}::VARCHAR) = {engine.bind(str(value))}")
        else:
            tests.append(
                f"try_cast({v} AS {'BOOLEAN' if isinstance(value, bool) else 'DOUBLE'}) = {engine.bind(value)}"
            )
    return f"({' OR '.join(tests)})"


def unmatched(sheet: Sheet, conditions: Mapping[str, Condition]) -> SimfairError:
    """The error for conditions that no row meets, with the values that their columns do hold."""
    parts = []
    for key in (key for key in conditions if key in sheet.headers):
        usual = sheet.run(f'SELECT "{key}"::VARCHAR GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 8')[
            0
        ].to_pylist()
        parts.append(
            f"{sheet.headers[key]} {conditions[key]!r} (its commonest values are {', '.join(map(repr, usual))})"
        )
    return SimfairError(f"No row of {sheet.name} has {' and '.join(parts)}.")


def slates(sheet: Sheet, suffixed: bool) -> Sheet:
    """A row for each item of the list `shown`, with its `slot` from 1.

    Feedback is `clicked`, the ids clicked, of which `strays` were not shown; or a list as long as `shown`, unless
    `uneven`; or if `suffixed`, the end of each id, as in N42-1.
    """
    types = sheet.types()
    mark = _mark(sheet, "shown")
    beside = [k for k in sheet.headers if k in PER_ITEM or (k in ROLES and types[k].endswith("]"))]
    beside = [key for key in beside if key not in ("shown", "clicked")]
    lists = {key: _members(key, types[key], mark or _mark(sheet, key)) for key in ("shown", *beside)}
    added = {"item": "unnest(shown)", "slot": "generate_subscripts(shown, 1)"}
    if "clicked" in types:
        lists["clicked"] = _members("clicked", types["clicked"], _mark(sheet, "clicked") or mark)
        nothing = sheet.engine.bind((*NOBODY, "-1"))
        added["hits"] = "[list_position(shown, x) FOR x IN clicked]"
        added["strays"] = (
            f"len([x FOR x IN clicked IF NOT (list_contains(shown, x) OR list_contains({nothing}, x))])"
        )
    listed = sheet.then(f"SELECT * REPLACE ({_named(lists)})", numbered="request" not in types)
    each = {
        key: f"""if(len("{key}") = len(shown), "{key}"[slot], coalesce("{key}"[1], '0'))""" for key in beside
    }
    uneven = [f'len("{key}") NOT IN (len(shown){", 0, 1" * (key == "value")})' for key in beside]
    made = {"uneven": " OR ".join(uneven)} if uneven else {}
    if suffixed:
        each["item"], made["click"] = (
            "regexp_replace(item, '-[01]$', '')",
            "if(item[-2] = '-', item[-1], item)",
        )
    if "clicked" in types:
        made["click"] = "coalesce(list_contains(hits, slot), false)"
    if "request" not in types:
        made["request"] = "record"
    rows = listed.then(f"SELECT *, {_named(added)}")
    rows = rows.then(f"SELECT * {f'REPLACE ({_named(each)})' if each else ''}, {_named(made)}")
    rows.columns = sheet.columns | {
        "item": replace(sheet.columns["shown"], required=True),
        "slot": Column("slot", "number"),
        "strays": Column("strays", "number", blanks=True),
        "uneven": Column("uneven", "flag"),
        "click": sheet.columns.get("click", ROLES["click"]),
        "request": ROLES["request"],
    }
    kept = {key: header for key, header in sheet.headers.items() if key not in ("shown", "clicked")}
    rows.headers = kept | dict.fromkeys(
        [key for key in added | made if key != "hits"], sheet.headers["shown"]
    )
    return rows


def _named(expressions: Mapping[str, str]) -> str:
    return ", ".join(f'{expression} AS "{key}"' for key, expression in expressions.items())


def _mark(sheet: Sheet, key: str) -> str | None:
    """What parts the members of a column's lists, if not spaces."""
    start = "".join(sheet.run(f'SELECT "{key}"::VARCHAR WHERE "{key}" IS NOT NULL LIMIT 2000')[0].to_pylist())
    return next((mark for mark in "|;," if mark in start), None)


def _members(key: str, stored: str, mark: str | None) -> str:
    """A list of text, from a list or from text such as 1|2, [1 2] or ["a", "b"]. A whole float loses its point."""
    parts = f"""string_split(trim("{key}"::VARCHAR, '[](){{}} '), '{mark or " "}')"""
    tidy = f"""[trim(x, ' ''"' || chr(10) || chr(13)) FOR x IN {parts}]"""
    texts = f'"{key}"::VARCHAR[]' if stored.endswith("]") else tidy
    absent = ", ".join(f"'{spelling}'" for spelling in (MISSING if key in ("shown", "clicked") else [""]))
    return f"coalesce([if(suffix(y, '.0'), y[:-3], y) FOR y IN {texts} IF coalesce(y NOT IN ({absent}), true)], [])"


def credited(exposures: pd.DataFrame, clicks: pd.DataFrame, keys: Sequence[str], timed: bool) -> Ints:
    """For each click, the row of the exposure with the same `keys`, or -1. If `timed`, the latest up to its time."""
    shown = {key: exposures[key].array.codes for key in keys} | {"n": np.arange(len(exposures))}
    asked: dict[str, Any] = {"n": np.arange(len(clicks))}
    for key in keys:
        asked[key] = exposures[key].array.categories.get_indexer(clicks[key].array.categories)[
            clicks[key].array.codes
        ]
    for side, frame in (shown, exposures), (asked, clicks):
        side["time"] = frame["time"].to_numpy() if timed else np.zeros(len(frame))
    engine, same = Engine(), ", ".join(f'"{key}"' for key in keys)
    shown_name, asked_name = engine.table(shown), engine.table(asked)
    found: pa.Table = engine.run(f"""
        SELECT coalesce(shown.n, -1) FROM {asked_name} AS asked ASOF LEFT JOIN (
            SELECT {same}, time, min(n) AS n FROM {shown_name} SEMI JOIN {asked_name} USING ({same}) GROUP BY ALL
        ) AS shown USING ({same}, time) ORDER BY asked.n""")
    return found[0].to_numpy()
