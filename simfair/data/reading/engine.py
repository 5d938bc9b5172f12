"""DuckDB. No statement holds a user's text: columns go by position, and values by variable."""

import shutil
import tempfile
import weakref
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa

MEMORY = "2GB"  # past this, a join or a sum spills to the temporary folder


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
    """A connection, with the values, tables and scratch files that its statements name."""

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

    def run(self, statement: str) -> pa.Table:
        return self.cursor.sql(statement).to_arrow_table()

    def types(self, relation: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.cursor.execute(f"DESCRIBE FROM {relation}").fetchall()}

    @cached_property
    def scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="simfair-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


def each(expression: str, values: pa.Array, **given: object) -> pa.ChunkedArray:
    """An expression in v, for each of `values`. It may use $name for each of `given`."""
    engine = Engine()
    for name, value in given.items():
        expression = expression.replace(f"${name}", engine.bind(value))
    return engine.run(f"SELECT {expression} FROM {engine.table({'v': values})}")[0]
