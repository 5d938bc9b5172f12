"""Finding files, opening them, and naming them in messages."""

import bz2
import glob
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from simfair.errors import SimfairError

BLOCK = 1 << 20
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


def short(path: str | Path) -> str:
    """A path as a message shows it: from the working folder if it lies there, or else its last two parts."""
    path = Path(path)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return str(path) if len(str(path)) <= 48 else str(Path("...", *path.parts[-2:]))


def matching(source: str | Path | Sequence[str | Path]) -> list[Path]:
    """The file of that name, or else those that match it as a glob, by name. A list gives each file once.

    A folder gives the Parquet files below it, or else the files in partitions such as day=1, less those that
    writers hide behind a point or an underscore.
    """
    if isinstance(source, list | tuple) and source:
        return list(dict.fromkeys(path for part in source for path in matching(part)))
    if not isinstance(source, str | os.PathLike):
        raise SimfairError(f"Give a file, a glob or a list of them, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if path.is_dir():
        shown = [p for p in path.rglob("*") if all(name[0] not in "._" for name in p.relative_to(path).parts)]
        found = [p for p in shown if p.suffix == ".parquet"] or [p for p in shown if "=" in p.parent.name]
        if not found or (path / "_delta_log").exists():  # a Delta table keeps the files that it has replaced
            remedy = "Name a file, or several by a glob such as 'logs/*.csv'"
            raise SimfairError(f"{short(path)} is a folder, and not one of plain Parquet files. {remedy}.")
    else:
        found = [path] if path.is_file() else list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not (found := sorted(filter(Path.is_file, found))):
        raise SimfairError(f"No file matches {source}. A relative path starts at {Path.cwd()}.")
    return found


def below(folder: Path, pattern: str) -> list[Path]:
    """The matches in `folder`, or else in the nearest level of subfolders that has any, down to the third."""
    return next(filter(None, (sorted(folder.glob("*/" * depth + pattern)) for depth in range(4))), [])


def needed(folder: Path, pattern: str, title: str) -> list[Path]:
    """`below`, for files without which the data set `title` cannot be read."""
    if found := below(folder, pattern):
        return found
    raise SimfairError(f"{short(folder)} holds no {pattern}. Set data.path to the folder of {title}.")


def _only_member(file: Any) -> Any:
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise OSError("a zip file must hold one table, without a password; unpack it and name the table")
    return archive.open(members[0])


UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The file's content as a stream of bytes, and the file itself, whose position shows the progress."""
    unpack = UNPACKERS.get(path.suffix.lower())
    try:
        with path.open("rb") as file:
            yield (unpack(file) if unpack else file), file
    except DAMAGED as error:
        raise SimfairError(f"{short(path)} cannot be read: {error}.") from None
