"""A small clean log and item table, and ways to write and load them."""

from datetime import UTC, datetime

import pytest

from simfair.cli import settings_for
from simfair.data.load import load
from simfair.errors import SimfairError

LONG_ID = "9223372036854775807"
START = 1_709_251_200  # 2024-03-01 00:00:00 UTC
LOG = [
    ["user", "item", "time", "click"],
    ["ann", "007", START + 10, 1],
    ["José", "7", START + 3_600, 0],
    ["Nan", "NA", START + 86_400, 1],
    ["ann", LONG_ID, START + 86_400, 0],
    ["bob", "7", START + 86_400, 1],
    ["bob", LONG_ID[:-1] + "6", START + 20 * 86_400 + 55_555, 0],
]
ITEMS = [
    ["item", "group"],
    ["007", "Café"],
    ["7", "News"],
    ["NA", "NA"],
    [LONG_ID, "News|Café"],
    [LONG_ID[:-1] + "6", "News"],
    ["unseen", "Café"],
]


def text(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows)


def write(path, content, encoding="utf-8"):
    """`content` is rows, text or bytes."""
    content = text(content) if isinstance(content, list) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def changed(rows, column, change):
    """The rows with `change` applied to the cells of one column."""
    i = rows[0].index(column)
    return [rows[0], *([*row[:i], change(row[i]), *row[i + 1 :]] for row in rows[1:])]


def stamp(pattern, zone=UTC):
    return lambda seconds: datetime.fromtimestamp(seconds, zone).strftime(pattern)


def loaded(name, **keys):
    """The data set of `data=name`, with the defaults of its config file."""
    return load(settings_for("+experiment=online", f"data={name}", *overrides(keys)).data, 0)


def overrides(keys):
    return [f"data.{key.replace('__', '.')}={_quoted(value)}" for key, value in keys.items()]


def _quoted(value):
    if value is None:
        return "null"
    if isinstance(value, dict):
        return str(value).replace("'", "")
    return value if isinstance(value, int | float | list) else f"'{value}'"


def refusal(call, *args, **keys):
    with pytest.raises(SimfairError) as caught:
        call(*args, **keys)
    return str(caught.value)
