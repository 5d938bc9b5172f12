"""Every run below a folder, as one tidy DataFrame."""

import json
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from simfair.errors import SimfairError, suggest
from simfair.results.record import Record, read_record, release, run_folders, settings_key
from simfair.results.tables import read_arrow, read_table, stack
from simfair.settings.base import flatten
from simfair.storage import UNREADABLE

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
MANY_ROWS = 1_000_000


class _Tables(dict[str, pd.DataFrame]):
    """A run's tables, each read when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __missing__(self, name: str) -> pd.DataFrame:
        return self.setdefault(name, read_table(self.folder / f"{name}.parquet"))


class Run(NamedTuple):
    folder: Path
    record: Record

    @property
    def settings(self) -> dict[str, Any]:
        return flatten(self.record["config"])

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        return _Tables(self.folder)


def load_runs(
    path: Paths = "runs", table: str = "summary", *, settings: Sequence[str] | None = None
) -> pd.DataFrame:
    """`table` of every finished run at or below `path`, which may also be a list of folders.

    `table` is "summary", "snapshots", "exposures" or the name of any other Parquet file of a run. Each row also
    gets `run` (its folder), `fingerprint` (of its data) and its `settings`, by default all of them, under their
    keys on the command line, such as `strategy.alpha`. A setting whose key the table has as a column is named
    `config.KEY`. Runs that are unfinished, damaged or without the table are named in a warning and left out.
    """
    runs, left_out = find_runs(path)
    name, kept, parts = f"{table}.parquet", [], []
    for run in runs:
        if name not in run.record["files"]:
            left_out[run.folder] = f"no {table} table"
            continue
        try:
            parts.append(read_arrow(run.folder / name))
            kept.append(run)
        except UNREADABLE:
            left_out[run.folder] = f"{name} is missing or damaged"
    known = sorted(
        {file.removesuffix(".parquet") for run in runs for file in run.record["files"] if ".parq" in file}
    )
    if runs and table not in known:
        switch = " A run writes it unless exposures=false." if table == "exposures" else ""
        raise SimfairError(f"No run there has a table {table!r}.{switch} {suggest(table, known)}")
    for message in filter(None, (describe_left_out(left_out), _outdated(kept))):
        warnings.warn(message, stacklevel=2)
    if not kept:
        return pd.DataFrame()
    return _with_settings(parts, kept, settings)


def find_runs(path: Paths) -> tuple[list[Run], dict[Path, str]]:
    """The finished runs at or below `path`, and what is wrong with each of the others."""
    roots = [Path(root).expanduser() for root in ([path] if isinstance(path, str | os.PathLike) else path)]
    if absent := [root for root in roots if not root.is_dir()]:
        raise SimfairError(
            f"There is no folder {absent[0]}. Give one that holds runs, such as runs/offline_kda."
        )
    runs, left_out = [], {}
    for folder, finished in dict(found for root in roots for found in run_folders(root)).items():
        try:
            runs.append(Run(folder, read_record(folder)))
        except SimfairError as error:
            left_out[folder] = str(error) if finished else "unfinished"
    if not runs and not left_out:
        raise SimfairError(
            f"There are no runs below {', '.join(map(str, roots))}. A run is a folder with run.json."
        )
    return runs, left_out


def describe_left_out(left_out: dict[Path, str], most: int = 5) -> str:
    if not left_out:
        return ""
    named = [f"{folder} ({reason})" for folder, reason in list(left_out.items())[:most]]
    more = f" and {len(left_out) - most:,} more" if len(left_out) > most else ""
    return f"Left out {len(left_out):,} run{'s' * (len(left_out) > 1)}: {', '.join(named)}{more}."


def _outdated(runs: Sequence[Run]) -> str:
    """A sweep that was resumed after its data or simfair changed holds both sets of results."""
    for origin, difference in (
        (itemgetter("fingerprint"), "on different data. `fingerprint` tells them apart."),
        (release, "from different versions of simfair. `run` tells them apart."),
    ):
        if len({origin(run.record) for run in runs}) > 1:
            kinds = {(run.folder.parent, settings_key(run.record), origin(run.record)) for run in runs}
            (parent, _), count = Counter(kind[:2] for kind in kinds).most_common(1)[0]
            if count > 1:
                return f"{parent} holds runs of the same settings {difference}"
    return ""


def _with_settings(parts: list[pa.Table], runs: Sequence[Run], wanted: Sequence[str] | None) -> pd.DataFrame:
    lengths = [len(part) for part in parts]
    rows = stack(parts)
    each = pd.DataFrame([{key: _scalar(value) for key, value in run.settings.items()} for run in runs])
    if wanted is not None:
        wanted = [wanted] if isinstance(wanted, str) else list(wanted)
        if unknown := [key for key in wanted if key not in each]:
            raise SimfairError(f"No run has the setting {unknown[0]!r}. {suggest(unknown[0], each.columns)}")
        each = each[wanted]
    else:  # `strategy` is null in a run that compares its whole set, and has keys below it in others
        each = each.drop(columns=[key for key in each if f"{key}.name" in each and each[key].isna().all()])
    each = each.assign(
        run=[str(run.folder) for run in runs], fingerprint=[run.record["fingerprint"] for run in runs]
    )
    large = len(rows) > MANY_ROWS
    columns = {
        f"config.{key}" if key in rows else key: _spread(column, lengths, large)
        for key, column in each.items()
    }
    return pd.concat([rows, pd.DataFrame(columns, copy=False)], axis=1)


def _scalar(value: Any) -> Any:
    """Lists become JSON text, so that they can be grouped by."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _spread(column: pd.Series, lengths: list[int], large: bool) -> Any:
    """Each run's value, for each of its rows. In a `large` table, all but numbers that vary take a byte a row."""
    if large and (column.dtype.kind == "O" or column.nunique(dropna=False) == 1):
        return pd.Categorical(column).repeat(lengths)
    return column.array.repeat(lengths)
