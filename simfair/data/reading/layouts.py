"""Queries that turn a log as a team keeps it into one row for each exposure."""

import re
from collections.abc import Mapping
from dataclasses import replace

from simfair.data.headers import MISSING, NOBODY, ROLES, Column
from simfair.data.reading.engine import Engine
from simfair.data.reading.sheet import Sheet
from simfair.errors import SimfairError
from simfair.settings.data import Condition, Span

ONE_EACH = ("click", "rating", "position")  # beside a list of items, these are lists as long
PER_ITEM = (*ONE_EACH, "value", "group")  # and these may be, or may hold one value for the slate
MADE = {  # by `slates`
    "slot": Column("slot", "number"),
    "strays": Column("strays", "number", blanks=True),
    "uneven": Column("uneven", "flag"),
    "click": ROLES["click"],
    "request": ROLES["request"],
}
PLAIN = r"""if(contains("{key}"::VARCHAR, 'np.'), regexp_replace("{key}"::VARCHAR, 'np\.\w+\((.*?)\)', '\1', 'g'),
    "{key}"::VARCHAR)"""  # a list of NumPy's numbers prints as [np.int64(1)]
SECONDS = r"""CASE WHEN regexp_matches({v}::VARCHAR, '^(199\d|20\d\d)(\d\d){{2,5}}$')
    THEN epoch(try_strptime(rpad({v}::VARCHAR, 14, '0'), '%Y%m%d%H%M%S'))
    WHEN try_cast({v} AS DOUBLE) >= 1e8 THEN {v}::DOUBLE / 1000 ** floor((log10(greatest({v}::DOUBLE, 1)) - 8) / 3)
    ELSE epoch(try_cast({v} AS TIMESTAMPTZ)) END"""  # of 20240301, of an epoch number in any unit, or of ISO text


class Unmatched(SimfairError):
    """No row meets the conditions."""


def filtered(sheet: Sheet, conditions: Mapping[str, Condition]) -> Sheet:
    """The rows that meet the condition on each key that the sheet has. There must be some."""
    tests = {key: _test(sheet.engine, f'"{key}"', c) for key, c in conditions.items() if key in sheet.headers}
    kept = sheet.then(f"SELECT * WHERE {' AND '.join(tests.values())}") if tests else sheet
    if not tests or kept.one("SELECT true LIMIT 1"):
        return kept
    parts = []
    for key in tests:
        usual = sheet.run(f'SELECT "{key}"::VARCHAR GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 8')[0]
        listed = ", ".join(map(repr, usual.to_pylist()))
        parts.append(f"{sheet.headers[key]} {conditions[key]!r} (its commonest values are {listed})")
    raise Unmatched(f"No row of {sheet.name} has {' and '.join(parts)}.")


def _test(engine: Engine, v: str, wanted: Condition) -> str:
    """A value matches as the type that it was given in, so that 1 is also 1.0, and '007' is not 7."""
    if isinstance(wanted, tuple):
        return f"({' OR '.join(_test(engine, v, value) for value in wanted)})"
    if isinstance(wanted, Span):
        tests = ["true"]
        for sign, end in (">=", wanted.least), ("<", wanted.below):
            if isinstance(end, str):
                moment = f"epoch(try_cast({engine.bind(end)} AS TIMESTAMPTZ))"
                tests.append(f"{SECONDS.format(v=v)} {sign} {moment}")
            elif end is not None:
                tests.append(f"try_cast({v} AS DOUBLE) {sign} {engine.bind(end)}")
        return " AND ".join(tests)
    if wanted is None:
        return f"list_contains({engine.bind(MISSING)}, coalesce({v}::VARCHAR, ''))"
    if isinstance(wanted, str) or abs(wanted) >= 2**53:
        return f"trim({v}::VARCHAR) = {engine.bind(str(wanted))}"
    return f"try_cast({v} AS {'BOOLEAN' if isinstance(wanted, bool) else 'DOUBLE'}) = {engine.bind(wanted)}"


def slates(sheet: Sheet, suffixed: bool) -> Sheet:
    """A row for each item of the list `shown`, with its `slot` from 1.

    Feedback is `clicked`, the ids clicked, of which `strays` were not shown; or a list as long as `shown`, unless
    `uneven`; or if `suffixed`, the end of each id, as in N42-1.
    """
    types, (mark, spaced) = sheet.types(), _mark(sheet, "shown")
    listed = [k for k in sheet.headers if k in PER_ITEM or (k in ROLES and types[k].endswith("]"))]
    beside = [key for key in listed if key not in ("shown", "clicked")]
    lists = {key: _members(key, types[key], mark) for key in ("shown", *beside)}
    added = {"item": "unnest(shown)", "slot": "generate_subscripts(shown, 1)"}
    each = {key: f'if(len("{key}") = len(shown), "{key}"[slot], "{key}"[1])' for key in beside}
    each |= {key: f"coalesce({each[key]}, '0')" for key in ONE_EACH if key in each}  # so `uneven` is reported
    uneven = [f'len("{key}") NOT IN (len(shown){", 0, 1" * (key not in ONE_EACH)})' for key in beside]
    made = {"uneven": " OR ".join(uneven)} if uneven else {}
    if "request" not in types:
        made["request"] = "record"
    if suffixed:
        each["item"] = "if(item[-2] = '-', item[:-3], item)"
        made["click"] = "if(item[-2] = '-', item[-1], item)"
    if "clicked" in types:
        lists["clicked"] = _members("clicked", types["clicked"], _mark(sheet, "clicked")[0] or mark * spaced)
        excused = f"list_contains(shown, x) OR list_contains({sheet.engine.bind((*NOBODY, '-1'))}, x)"
        added["strays"] = f"len([x FOR x IN clicked IF NOT ({excused})])"
        made["click"] = "list_contains(clicked, item) AND list_position(shown, item) = slot"
    rows = sheet.then(f"SELECT * REPLACE ({_named(lists)})").then(f"SELECT *, {_named(added)}")
    rows = rows.then(f"SELECT * {f'REPLACE ({_named(each)})' if each else ''}, {_named(made)}")
    rows.columns = MADE | sheet.columns | {"item": replace(sheet.columns["shown"], required=True)}
    kept = {key: header for key, header in sheet.headers.items() if key not in ("shown", "clicked")}
    rows.headers = kept | dict.fromkeys(added | made, sheet.headers["shown"])
    return rows


def _named(expressions: Mapping[str, str]) -> str:
    return ", ".join(f'{expression} AS "{key}"' for key, expression in expressions.items())


def _mark(sheet: Sheet, key: str) -> tuple[str, bool]:
    """What parts the members of a column's first lists, if anything but spaces, and whether a member holds one.

    Hive parts them by the byte 2.
    """
    start = "\n".join(sheet.run(f"SELECT {key}::VARCHAR WHERE {key} IS NOT NULL LIMIT 2000")[0].to_pylist())
    return next((mark for mark in "\x02|;," if mark in start), ""), bool(re.search(r"\w \w", start))


def _members(key: str, stored: str, mark: str) -> str:
    """A list of text, from a list or from text such as 1|2, [1 2] or ["a", "b"]. A whole float loses its point."""
    text = f"trim({PLAIN.format(key=key)}, '[](){{}} ')"
    for other in "" if mark else "|;,":
        text = f"replace({text}, '{other}', ' ')"
    tidy = f"""[trim(x, ' ''"' || chr(0) || chr(10) || chr(13)) FOR x IN string_split({text}, '{mark or " "}')]"""
    texts = f'CAST("{key}" AS VARCHAR[])' if stored.endswith("]") else tidy
    absent = ", ".join(f"'{spelling}'" for spelling in (MISSING if key in ("shown", "clicked") else [""]))
    return f"coalesce([if(suffix(y, '.0'), y[:-3], y) FOR y IN {texts} IF coalesce(y NOT IN ({absent}), true)], [])"
