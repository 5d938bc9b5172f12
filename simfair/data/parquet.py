"""Columns from a Parquet file, in the types that it states."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simfair.data.files import short
from simfair.data.sheet import Column, Origin, locate
from simfair.data.streams import opened
from simfair.errors import SimfairError

WHOLE = {pa.float32(): 2**24, pa.float64(): 2**53}  # from here on, a float cannot hold every whole number


def is_parquet(path: Path) -> bool:
    with opened(path) as (_, file):
        return file.read(4) == b"PAR1"


@contextmanager
def _file(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(pa.OSFile(str(path))) as file:
            yield file
    except (OSError, pa.ArrowException) as error:
        raise SimfairError(f"{short(path)} cannot be read as Parquet: {error}") from None


def count_rows(path: Path) -> int:
    with _file(path) as file:
        return file.metadata.num_rows


def read_parquet(path: Path, columns: Mapping[str, Column]) -> tuple[pa.Table, Origin]:
    """The wanted columns under the caller's keys."""
    with _file(path) as file:
        names = file.schema_arrow.names
        headers = {key: names[position] for key, position in locate(path, names, columns).items()}
        read = file.read(list(set(headers.values())))
        origin = Origin(path, names, headers, len(read))
        return pa.table(
            {key: _plain(read[name], key, columns[key], origin) for key, name in headers.items()}
        ), origin


def read_frame(
    frame: pd.DataFrame, columns: Mapping[str, Column]
) -> tuple[dict[str, pa.ChunkedArray], list[Origin]]:
    frame = frame.reset_index() if frame.index.name and frame.index.name not in frame else frame
    names, path = list(map(str, frame)), Path("DataFrame")
    places = locate(path, names, columns)
    origin = Origin(path, names, {key: names[i] for key, i in places.items()}, len(frame))
    cells = {key: pa.table({"x": frame.iloc[:, i]})["x"] for key, i in places.items()}
    return {key: _plain(cells[key], key, columns[key], origin) for key in cells}, [origin]


def _plain(cells: pa.ChunkedArray, key: str, column: Column, origin: Origin) -> pa.ChunkedArray:
    """Categories as their values, lists as labels joined by bars, and ids in floats as whole numbers."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_string_view(cells.type):
        cells = cells.cast(pa.large_string())
    if column.kind == "text" and hasattr(cells.type, "value_type"):
        return pc.binary_join(cells.cast(pa.list_(pa.string())), "|")
    if column.kind in ("id", "text") and cells.type in WHOLE:
        row = pc.index(pc.greater_equal(pc.abs(cells), WHOLE[cells.type]), True).as_py()
        if row >= 0:
            raise SimfairError(
                f"{origin.place(key, row)}: {cells[row]} is a float, which has lost its last digits. "
                "Export the column again, as integers or text."
            )
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        return cells.cast(pa.int64()) if pc.all(pc.equal(pc.floor(cells), cells)).as_py() else cells
    return cells
