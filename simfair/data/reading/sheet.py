"""The wanted cells of some files or of a DataFrame, as one untyped relation. Layouts are queries on it."""

import copy
import glob
import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from simfair.arrays import Ints
from simfair.data.headers import Column, key_of, locate
from simfair.data.reading.engine import Engine
from simfair.data.reading.files import UNPACKERS, matching, opened, short
from simfair.data.reading.text import COPIED, LONGEST, Text, survey
from simfair.errors import SimfairError
from simfair.settings.source import FileFormat

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
FORMATS = {"parquet": "Parquet", "json": "JSON"}
STRUCTURE = "SELECT json_group_structure({}) FROM (FROM {} LIMIT 20000)"


@dataclass
class File:
    path: Path
    format: str  # parquet, json or text
    text: Text | None = None
    unpacked: Path | None = None

    def form(self) -> object:
        """Files of one form are scanned together."""
        text = self.text
        return (text.names, text.delimiter, text.headed, _packing(text.plain)) if text else self.format


class Sheet:
    """Each row has a cell for each key that was found, and `file` and `record` to say where it came from.

    A source with more than `most` rows is refused before any is parsed. `what` names a DataFrame in messages.
    """

    def __init__(
        self,
        source: Source,
        columns: Mapping[str, Column],
        form: FileFormat,
        section: str | None,
        most: float,
        what: str,
    ) -> None:
        self.columns, self.form, self.key, self.engine = (
            dict(columns),
            form,
            partial(key_of, section),
            Engine(),
        )
        self.frame = source if isinstance(source, pd.DataFrame) else None
        self.files: list[File] = []
        self.rows = 0  # at most; empty lines count
        self.steps: tuple[str, ...] = ()
        self.numbered = False  # whether the steps need `record`, which makes the scan serial
        self.held = ""  # the table that the steps start from, if not the source
        self.headers: dict[str, str] = {}  # those found, by key
        self.names: list[str] = []  # all of them
        self.tidied: list[Text] = []
        if self.frame is None:
            paths = matching(source)
            self.name = short(paths[0])
            for path in paths:
                self._add(path, most)
        else:
            self.name, self.rows = what, len(self.frame)
        self._define()

    def then(self, step: str, numbered: bool = False) -> "Sheet":
        """The result of a query on this sheet, written without its FROM clause."""
        sheet = copy.copy(self)
        sheet.steps, sheet.numbered = (*self.steps, step), self.numbered or numbered
        return sheet

    def stored(self) -> "Sheet":
        """The same rows, computed now and held."""
        sheet, rows = copy.copy(self), self.run("SELECT *")
        sheet.held, sheet.steps, sheet.rows = self.engine.table(rows), (), len(rows)
        return sheet

    def relation(self) -> str:
        sql = (
            self.held
            or f"(SELECT *, {'row_number() OVER ()' if self.numbered else '0'} AS record FROM cells)"
        )
        for step in self.steps:
            sql = f"(FROM {sql} {step})"
        return sql

    def types(self) -> dict[str, str]:
        return self.engine.types(self.relation())

    def records(self) -> Ints:
        """Each row's number in the source."""
        return self.then("SELECT *", numbered=True).run("SELECT record")[0].to_numpy()

    def run(self, query: str) -> pa.Table:
        """The rows of `query`, written without its FROM clause."""
        import duckdb

        try:
            return self.engine.run(f"FROM {self.relation()} {query}")
        except (
            duckdb.InvalidInputException,
            duckdb.ConversionException,
            duckdb.IOException,
            UnicodeError,
        ) as error:
            if isinstance(error, UnicodeError) or "Invalid unicode" in str(error):
                raise self._not_text(self.name) from None
            if self.tidied or not self.texts:
                raise SimfairError(
                    f"{self.name} cannot be read: {str(error).splitlines()[0][:300]}"
                ) from None
        for text in self.texts:
            text.tidy(self._copy_of(text.path))
            self.tidied.append(text)
        self._define()
        return self.run(query)

    @property
    def texts(self) -> list[Text]:
        return [file.text for file in self.files if file.text]

    @property
    def semicolons(self) -> bool:
        return any(text.delimiter == ";" for text in self.texts)

    def cell(self, key: str, row: int) -> tuple[str, str]:
        """Where a cell of this sheet stands, and its text."""
        sheet, column = self.then("SELECT *", numbered=True), f"column {self.headers.get(key, key)!r}"
        cell = f'"{key}"::VARCHAR LIMIT 1 OFFSET {int(row)}'
        if self.held:
            return f"{self.name}, {column}", sheet.run(f"SELECT {cell}")[0][0].as_py() or ""
        name, record, value = (c[0].as_py() for c in sheet.run(f"SELECT file, record, {cell}").columns)
        if self.frame is not None:
            return (
                f"{self.name}, {column}, index {self.frame.index[record - 1 : record].tolist()[0]!r}",
                value or "",
            )
        sheet.steps = ()
        record -= sheet.run(f"SELECT record WHERE file = {self.engine.bind(name)} LIMIT 1")[0][0].as_py()
        file = next(file for file in self.files if _scanned(file) == Path(name))
        number = next(islice(file.text.rows(), record, None))[0] if file.text else record + 1
        return f"{short(file.path)}, {column}, row {number}", value or ""

    def _not_text(self, name: str) -> SimfairError:
        return SimfairError(
            f"{name} is neither Parquet nor text in {self.form.encoding or 'UTF-8'} throughout. Set "
            f"{self.key('encoding')} to its encoding, such as cp1252 (Excel's, in the West), cp1251 or gbk."
        )

    def _copy_of(self, path: Path) -> Path:
        """A new scratch file, in folders that keep the partitions of `path`."""
        folder = self.engine.scratch.joinpath(*_partitions(path).values())
        folder.mkdir(parents=True, exist_ok=True)
        return folder / str(next(self.engine.serial))

    def _add(self, path: Path, most: float) -> None:
        with opened(path) as (stream, _):
            head = stream.read(1000)
        if head.startswith(WORKBOOKS):
            raise SimfairError(
                f"{short(path)} is a workbook or an archive. Save the table as CSV or Parquet."
            )
        file = File(path, "parquet" if head.startswith(b"PAR1") else "json" if JSON.match(head) else "text")
        self.files.append(file)
        if file.format != "text" and path.suffix.lower() in (
            UNPACKERS if file.format == "parquet" else COPIED
        ):
            file.unpacked = self._copy_of(path)
            with opened(path) as (stream, _), file.unpacked.open("wb") as out:
                shutil.copyfileobj(stream, out)
        if file.format == "parquet":
            self.rows += self._ask(f"SELECT count(*) FROM read_parquet({self._paths([file])})", file)
        else:
            lines, unpaired = survey(path, most - self.rows + 1)
            self.rows += lines
        if self.rows - (file.format == "text") > most:
            what = short(path) + " with the files before it" * (len(self.files) > 1)
            raise too_large(what, self.rows, int(most), self.key("max_rows"))
        if file.format == "text":
            try:
                file.text = Text.of(path, head, self.columns.values(), self.form, self.key)
                file.text.prepare(lambda: self._copy_of(path), unpaired)
            except UnicodeError:
                raise self._not_text(short(path)) from None
            self.rows -= file.text.above + file.text.headed

    def _ask(self, query: str, file: File) -> Any:
        import duckdb

        try:
            return self.engine.run(query)[0][0].as_py()
        except duckdb.Error as error:
            reason = str(error).splitlines()[0][:300]
            raise SimfairError(
                f"{short(file.path)} cannot be read as {FORMATS[file.format]}: {reason}"
            ) from None

    def _paths(self, files: Sequence[File]) -> str:
        return self.engine.bind([glob.escape(str(_scanned(file))) for file in files])

    def _define(self) -> None:
        """The view `cells`, from a scan of each run of files that share a form."""
        selects, first = list[str](), self.name
        runs = [list(run) for _, run in groupby(self.files, File.form)]
        for files in runs or [[]]:
            name = short(files[0].path) if files else self.name
            scan, cells = self._scan(files) if files else self._scan_frame()
            names = [header for header, _ in cells]
            found = {key: cells[i] for key, i in locate(name, names, self.columns).items()}
            if not selects:
                self.names, self.headers = names, {key: header for key, (header, _) in found.items()}
            elif odd := found.keys() ^ self.headers.keys():
                raise SimfairError(
                    f"Of {first} and {name}, only one has the column {self.columns[min(odd)].name!r}. "
                    "Give all files the same columns."
                )
            chosen = [f'{cell} AS "{key}"' for key, (_, cell) in found.items()]
            idle = (
                self._idle([c for c in found.values() if "(" not in c[1]])
                if files and files[0].text
                else "false"
            )
            selects.append(f"SELECT {', '.join(chosen)}, __file AS file, {idle} AS idle FROM {scan}")
        self.engine.cursor.execute(f"CREATE OR REPLACE TEMP VIEW cells AS {' UNION ALL '.join(selects)}")

    def _idle(self, cells: list[tuple[str, str]]) -> str:
        """Whether a row holds nothing in the columns read, or repeats the header. The first test is the cheap one."""
        named = [(cell, self.engine.bind(header)) for header, cell in cells]
        blank = " AND ".join(f"coalesce(trim({cell}), '') IN ('', {header})" for cell, header in named)
        return "CASE WHEN {0} >= '!' AND {0} != {1} THEN false ELSE {2} END".format(*named[0], blank)

    def _scan(self, files: Sequence[File]) -> tuple[str, list[tuple[str, str]]]:
        """A FROM clause, and each header with the expression for its cells."""
        text, bind = files[0].text, self.engine.bind
        given = f"{self._paths(files)}, filename = '__file', hive_partitioning = false"
        shapes: dict[str, Any] = {}
        if text:
            names: Sequence[str] = text.names
            untyped = bind({f"c{i}": "VARCHAR" for i in range(len(names))})
            call = f"""read_csv({given}, auto_detect = false, header = {text.headed}, delim = {bind(text.delimiter)},
                quote = '"', escape = '"', max_line_size = {LONGEST}, buffer_size = {LONGEST},
                compression = '{_packing(text.plain)}', columns = {untyped})"""
        elif files[0].format == "json":
            objects = f"read_json_objects({self._paths(files)})"
            shapes = json.loads(self._ask(STRUCTURE.format("json", objects), files[0]))
            names = list(shapes)
            call = f"read_json({given}, records = true, columns = {bind(dict.fromkeys(names, 'VARCHAR'))})"
        else:
            call = f"read_parquet({given}, union_by_name = true)"
            *names, _ = types = self.engine.types(call)
        scan = f"{call} AS t({', '.join(f'c{i}' for i in range(len(names)))})"
        cells = []
        for i, name in enumerate(names):
            cell, shape = f"c{i}", shapes.get(name)
            if files[0].format == "parquet" and types[name].startswith("STRUCT"):
                cell = f"to_json({cell})"
                shape = json.loads(self._ask(STRUCTURE.format(cell, scan), files[0]) or "null")
            for header, path in _fields(shape, name, "$"):
                cells.append((header, cell if path == "$" else f"json_extract_string({cell}, {bind(path)})"))
        for name in _partitions(files[0].path).keys() - set(names):
            pattern = bind(rf"[/\\]{re.escape(name)}=([^/\\]*)[/\\]")
            cells.append((name, f"url_decode(regexp_extract(__file, {pattern}, 1))"))
        return scan, cells

    def _scan_frame(self) -> tuple[str, list[tuple[str, str]]]:
        assert self.frame is not None
        index = [name for name in self.frame.index.names if name is not None and name not in self.frame]
        frame = self.frame.reset_index(index) if index else self.frame
        names = list(map(str, frame))
        wanted = {f"c{i}": _arrow(frame.iloc[:, i]) for i in locate(self.name, names, self.columns).values()}
        return f"(SELECT *, '' AS __file FROM {self.engine.table(wanted)})", [
            (n, f"c{i}") for i, n in enumerate(names)
        ]


def too_large(what: str, rows: int, limit: int, key: str) -> SimfairError:
    return SimfairError(
        f"{what} has about {rows:,} rows, past the limit of {limit:,}. Use fewer users or days, or "
        f"raise {key} if this machine has {max(1, round(rows * 200e-9))} GB of memory to spare."
    )


def _scanned(file: File) -> Path:
    return (file.text.plain if file.text else file.unpacked or file.path).absolute()


def _packing(path: Path) -> str:
    return {".gz": "gzip", ".zst": "zstd"}.get(path.suffix.lower(), "none")


def _partitions(path: Path) -> dict[str, str]:
    """The folders above a file that are named key=value, by key."""
    return {part.partition("=")[0]: part for part in path.parent.parts if "=" in part[1:]}


def _fields(shape: object, name: str, path: str) -> Iterator[tuple[str, str]]:
    """The leaves of a JSON structure: their names, as in context.device, and their JSON paths."""
    if isinstance(shape, dict):
        for key, inner in shape.items():
            yield from _fields(inner, f"{name}.{key}", f"{path}.{json.dumps(key, ensure_ascii=False)}")
    elif isinstance(shape, list) and isinstance(shape[0], dict):
        yield from _fields(shape[0], name, f"{path}[*]")
    else:
        yield name, path


def _arrow(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column.astype(np.float32) if column.dtype == np.float16 else column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of several types
        return pa.array(column.astype("string"))
