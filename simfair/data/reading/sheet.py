"""The wanted cells of some files or of a DataFrame, as one untyped relation. Layouts are queries on it."""

import copy
import glob
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from simfair.data.headers import Column, locate
from simfair.data.reading.engine import Engine, Unreadable
from simfair.data.reading.files import matching
from simfair.data.reading.formats import LONGEST, File
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame
Scan: TypeAlias = tuple[str, list[tuple[str, str]]]  # a FROM clause, and each header with its expression
WHOLE = "(FROM numbered WHERE NOT idle)"
STRUCTURE = "SELECT json_group_structure({}) FROM (FROM {} LIMIT 20000)"


class Sheet:
    """Each row has a cell for each key that was found, and `file` and `record` to say where it came from.

    A source with more than `most` rows is refused before any is parsed. `name` serves for a DataFrame in messages,
    and `prefix` stands before a setting.
    """

    def __init__(
        self,
        source: Source,
        columns: Mapping[str, Column],
        form: FileFormat,
        prefix: str,
        most: int,
        name: str,
    ) -> None:
        self.columns, self.form, self.prefix, self.engine = dict(columns), form, prefix, Engine()
        self.frame = source if isinstance(source, pd.DataFrame) else None
        paths = matching(source) if self.frame is None else []
        self.files = [File(path, columns.values(), form, prefix) for path in paths]
        self.texts = [file for file in self.files if file.format == "CSV"]
        self.semicolons = any(file.delimiter == ";" for file in self.texts)  # then points may group thousands
        self.name = self.files[0].name if paths else name
        self.rows = 0 if self.frame is None else len(self.frame)  # at most, as empty lines count
        for file in self.files:
            self.rows += file.prepare(most - self.rows)
            if file.format == "Parquet":
                self.rows += self._ask(f"SELECT count(*) FROM read_parquet({self._paths([file])})", file)
            if self.rows > most:
                what = file.name + " with the files before it" * (file is not self.files[0])
                raise too_large(f"{what} has about {self.rows:,} rows", most, prefix)
        self.query, self.wanted = WHOLE, columns  # a layout may change `columns` and `headers`
        self.names, self.headers = self._define()

    def then(self, step: str) -> "Sheet":
        """The result of a query on this sheet, written without its FROM clause."""
        sheet = copy.copy(self)
        sheet.query = f"(FROM {self.query} {step})"
        return sheet

    def stored(self) -> "Sheet":
        """The same rows, computed now and held."""
        sheet = copy.copy(self)
        sheet.query = self.engine.table(self.run("SELECT *"))
        return sheet

    def types(self) -> dict[str, str]:
        return self.engine.types(f"({self._statement('')})")

    def one(self, query: str) -> Any:
        """The first value that `query` gives, if any."""
        return next(iter(self.run(query)[0].to_pylist()), None)

    def run(self, query: str, again: bool = False) -> pa.Table:
        """The rows of `query`, written without its FROM clause. CSV that fails the strict scan is tidied."""
        try:
            return self.engine.run(self._statement(query))
        except Unreadable as error:
            if self.files and ("Invalid unicode" in str(error) or "can't decode" in str(error)):
                raise self.files[0].not_text() from None
            if again or not self.texts:
                raise SimfairError(
                    f"{self.name} cannot be read: {str(error).splitlines()[0][:300]}"
                ) from None
        for file in self.texts:
            file.tidy()
        self._define()
        return self.run(query, again=True)

    def cell(self, key: str, row: int) -> tuple[str, str]:
        """Where a cell of this sheet stands, and its text."""
        column, at = f"column {self.headers.get(key, key)!r}", f"LIMIT 1 OFFSET {int(row)}"
        text = self.one(f'SELECT "{key}"::VARCHAR {at}') or ""
        if WHOLE not in self.query:
            return f"{self.name}, {column}", text
        number, record = self.one(f"SELECT [file, record - 1] {at}")
        if self.frame is not None:
            return f"{self.name}, {column}, index {self.frame.index[[record]].tolist()[0]!r}", text
        file = self.files[number]
        record -= self._ask(f"SELECT count(*) FROM cells WHERE file < {number}", file)
        row = next(islice(file.rows(), record, None))[0] if file.format == "CSV" else record + 1
        return f"{file.name}, {column}, row {row}", text

    def _statement(self, query: str) -> str:
        """Rows are numbered only for a query that asks, as that makes the scan serial."""
        record = "row_number() OVER ()" if "record" in self.query + query else "0"
        return f"WITH numbered AS (SELECT *, {record} AS record FROM cells) FROM {self.query} {query}"

    def _ask(self, query: str, file: File) -> Any:
        try:
            return self.engine.run(query)[0][0].as_py()
        except Unreadable as error:
            reason = str(error).splitlines()[0][:300]
            raise SimfairError(f"{file.name} cannot be read as {file.format}: {reason}") from None

    def _paths(self, files: Sequence[File]) -> str:
        return self.engine.bind([glob.escape(str(file.plain.absolute())) for file in files])

    def _define(self) -> tuple[list[str], dict[str, str]]:
        """Make the view `cells`, with one scan for files of one form. Returns all headers, and those found by key."""
        selects = list[str]()
        form = attrgetter("format", "names", "delimiter", "headed")
        runs = [list(run) for _, run in groupby(self.files, form)]
        for files in runs or [[]]:
            name = files[0].name if files else self.name
            scan, cells = self._scan(files) if files else self._scan_frame()
            names = [header for header, _ in cells]
            found = {key: cells[i] for key, i in locate(name, names, self.wanted).items()}
            if not selects:
                listed, headers = names, {key: header for key, (header, _) in found.items()}
            elif odd := found.keys() ^ headers.keys():
                problem = f"only one has the column {self.columns[min(odd)].name!r}"
                raise SimfairError(f"Of {self.name} and {name}, {problem}. Give all files the same columns.")
            chosen = ", ".join(f'{cell} AS "{key}"' for key, (_, cell) in found.items())
            idle = self._idle(list(found.values())) if files and files[0].format == "CSV" else "false"
            selects.append(f"SELECT {chosen}, file, {idle} AS idle FROM {scan}")
        self.engine.cursor.execute(f"CREATE OR REPLACE TEMP VIEW cells AS {' UNION ALL '.join(selects)}")
        return listed, headers

    def _idle(self, cells: list[tuple[str, str]]) -> str:
        """Whether a row holds nothing in the columns read, or repeats the header. The first test is the cheap one."""
        named = [(cell, self.engine.bind(header)) for header, cell in cells if cell.isalnum()]
        blank = " AND ".join(f"coalesce(trim({cell}), '') IN ('', {header})" for cell, header in named)
        return "CASE WHEN {0} >= '!' AND {0} != {1} THEN false ELSE {2} END".format(*named[0], blank)

    def _scan(self, files: Sequence[File]) -> Scan:
        first, bind = files[0], self.engine.bind
        given = f"{self._paths(files)}, filename = '__file', hive_partitioning = false"
        if first.format == "CSV":
            shapes: list[tuple[str, Any]] = [(name, None) for name in first.names]
            call = f"""read_csv({given}, auto_detect = false, header = {first.headed}, quote = '"', escape = '"',
                delim = {bind(first.delimiter)}, max_line_size = {LONGEST}, buffer_size = {LONGEST},
                columns = {bind({f"c{i}": "VARCHAR" for i in range(len(shapes))})})"""
        elif first.format == "JSON":
            fields = json.loads(self._ask(STRUCTURE.format("json", f"read_json_objects({given})"), first))
            call = f"read_json({given}, records = true, columns = {bind(dict.fromkeys(fields, 'VARCHAR'))})"
            shapes = list(fields.items())
        else:
            call = f"read_parquet({given}, union_by_name = true)"
            *shapes, _ = self.engine.types(call).items()
        number = f"list_position({bind([str(file.plain.absolute()) for file in self.files])}, __file) - 1"
        scan = f"(SELECT *, {number} AS file FROM {call} t({', '.join(f'c{i}' for i in range(len(shapes)))}))"
        cells = list[tuple[str, str]]()
        for i, (name, shape) in enumerate(shapes):
            cell = f"c{i}"
            if str(shape).startswith("STRUCT"):
                cell = f"to_json({cell})"
                shape = json.loads(self._ask(STRUCTURE.format(cell, scan), first) or "null")
            cells += self._fields(shape, name, cell)
        folders = [dict(p.split("=", 1) for p in f.path.parent.parts if "=" in p[1:]) for f in self.files]
        for name in folders[self.files.index(first)].keys() - dict(shapes).keys():  # as in day=2024-03-01
            cells.append((name, f"{bind([unquote(keys.get(name, '')) for keys in folders])}[file + 1]"))
        return scan, cells

    def _fields(self, shape: object, name: str, cell: str) -> Iterator[tuple[str, str]]:
        """The leaves of a JSON structure, named as in context.device. A list of records gives a list for each."""
        if isinstance(shape, dict):
            for key, inner in shape.items():
                path = self.engine.bind(f"$.{json.dumps(key, ensure_ascii=False)}")
                yield from self._fields(inner, f"{name}.{key}", f"json_extract_string({cell}, {path})")
        elif isinstance(shape, list) and isinstance(shape[0], dict):
            for header, member in self._fields(shape[0], name, "x"):
                members = f"[{member} FOR x IN json_extract({cell}, '$[*]')]"
                yield header, f"flatten({members})" if " FOR " in member else members
        else:
            yield name, cell

    def _scan_frame(self) -> Scan:
        assert self.frame is not None
        index = [name for name in self.frame.index.names if name is not None and name not in self.frame]
        frame = self.frame.reset_index(index) if index else self.frame
        names = list(map(str, frame))
        wanted = {f"c{i}": _arrow(frame.iloc[:, i]) for i in locate(self.name, names, self.wanted).values()}
        cells = [(name, f"c{i}") for i, name in enumerate(names)]
        return f"(SELECT *, 0 AS file FROM {self.engine.table(wanted)})", cells


def too_large(what: str, limit: int, prefix: str) -> SimfairError:
    remedy = f"Use fewer users or days, or raise {prefix}max_rows, allowing 200 bytes of memory a row"
    return SimfairError(f"{what}, past the limit of {limit:,}. {remedy}.")


def _arrow(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column.astype(np.float32) if column.dtype == np.float16 else column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of several types
        return pa.array(column.astype("string"))
