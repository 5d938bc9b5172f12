"""DuckDB. No statement holds a user's text: columns go by position, and values by variable."""

import tempfile
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa

from simfair.errors import SimfairError

MEMORY = "2GB"  # past this, a join or a sum spills to the temporary folder


class Unreadable(SimfairError):
    """DuckDB's own account of input that it cannot take."""


@cache
def _database() -> Any:
    import duckdb

    spill = Path(tempfile.gettempdir(), f"simfair-{uuid4().hex}")  # made when needed, and removed at exit
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    limits = {"threads": pa.cpu_count(), "memory_limit": MEMORY, "temp_directory": str(spill)}
    database = duckdb.connect(config=offline | limits)
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    return database


class Engine:
    """A connection, with the values and tables that its statements name."""

    def __init__(self) -> None:
        self.cursor, self.serial = _database().cursor(), count()
        self.cursor.execute("SET enable_progress_bar = false")

    def bind(self, value: object) -> str:
        """An expression for `value`."""
        name = f"v{next(self.serial)}"
        self.cursor.execute(f"SET VARIABLE {name} = $1", [value])
        return f"getvariable('{name}')"

    def table(self, columns: dict[str, Any] | pa.Table) -> str:
        """The name of a table of these arrays."""
        name = f"t{next(self.serial)}"
        self.cursor.register(name, pa.table(columns))
        return name

    def run(self, statement: str, **given: object) -> pa.Table:
        import duckdb

        try:
            return self.cursor.sql(statement, params=given or None).to_arrow_table()
        except (duckdb.Error, UnicodeError) as error:
            raise Unreadable(error) from None

    def types(self, relation: str) -> dict[str, str]:
        return {r["column_name"]: r["column_type"] for r in self.run(f"DESCRIBE FROM {relation}").to_pylist()}


def each(expression: str, values: pa.Array, **given: object) -> pa.ChunkedArray:
    """An expression in v, for each of `values`. It may use $name for each of `given`."""
    engine = Engine()
    return engine.run(f"SELECT {expression} FROM {engine.table({'v': values})}", **given)[0]
