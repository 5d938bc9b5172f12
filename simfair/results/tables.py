"""Tables as files: Parquet, and CSV copies that a spreadsheet opens as they are meant."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simfair.results.text import visible

# A formula may also start after a semicolon, where that is the spreadsheet's separator.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Tuned for the exposures. Each row group repeats every id and, with statistics on, compares all its text."""
    arrow = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    counts = [field.name for field in arrow.schema if field.type in (pa.int32(), pa.int64())]
    pq.write_table(
        arrow,
        path,
        row_group_size=1 << 23,
        write_statistics=False,
        use_dictionary=[
            f.name for f in arrow.schema if f.name not in counts and not pa.types.is_floating(f.type)
        ],
        dictionary_pagesize_limit=1 << 30,
        column_encoding=dict.fromkeys(counts, "DELTA_BINARY_PACKED"),
    )


def read_table(path: Path) -> pd.DataFrame:
    return read_arrow(path).to_pandas()


def read_arrow(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:  # a third of the time that `read_table` takes on a small file
        return file.read(use_threads=file.metadata.num_rows > 100_000)


def stack(parts: list[pa.Table]) -> pd.DataFrame:
    """The rows of all `parts`, with the columns of any. A column of numbers here and text there becomes text."""
    types = defaultdict(set)
    for schema in {part.schema.remove_metadata() for part in parts}:
        for field in schema:
            types[field.name].add(field.type)
    for name, kinds in types.items():
        if len(kinds) > 1 and not _unifiable(kinds):
            parts = [_as_text(part, name) if name in part.column_names else part for part in parts]
    return pa.concat_tables(parts, promote_options="permissive").to_pandas(ignore_metadata=True)


def _unifiable(kinds: set[pa.DataType]) -> bool:
    try:
        pa.unify_schemas([pa.schema([("", kind)]) for kind in kinds], promote_options="permissive")
    except pa.ArrowException:
        return False
    return True


def _as_text(part: pa.Table, name: str) -> pa.Table:
    return part.set_column(part.column_names.index(name), name, part[name].cast(pa.large_string()))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(as_csv(table).encode())


def as_csv(table: pd.DataFrame) -> str:
    """Text that would run as a formula gets an apostrophe. The byte-order mark tells Excel that this is UTF-8."""
    if any(name is not None for name in table.index.names):
        table = table.reset_index()
    text = {
        name: column.astype(object).map(_inert) for name, column in table.items() if column.dtype.kind == "O"
    }
    safe = pd.DataFrame({name: text.get(name, column) for name, column in table.items()})
    return "\ufeff" + safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(cell: object) -> object:
    return _FORMULA.sub(r"\1'", visible(cell)) if isinstance(cell, str) else cell
