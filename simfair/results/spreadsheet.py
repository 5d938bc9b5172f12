"""CSV copies that a spreadsheet opens as they are meant."""

import re
from pathlib import Path

import pandas as pd

from simfair.results.text import visible

# A formula may also start after a semicolon, where that is the spreadsheet's separator.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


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
