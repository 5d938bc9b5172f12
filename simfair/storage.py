"""Fingerprints, atomic writes, and the cache of arrays that parallel jobs share."""

import hashlib
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

Arrays = Mapping[str, NDArray[Any]]


def fingerprint(*parts: object) -> str:
    """A digest of numeric arrays, bytes, and values whose `repr` is complete."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            content = part if isinstance(part, bytes) else repr(part).encode()
            digest.update(b"%d:" % len(content) + content)
    return digest.hexdigest()[:24]


def cache_folder() -> Path:
    """Where models and downloads are kept: `SIMFAIR_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("SIMFAIR_CACHE") or user_cache_path("simfair")).expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def scratch_pattern(name: str) -> str:
    """The glob of what `atomic` leaves of the file `name` when its process is killed."""
    return f".{name}.{'[0-9a-f]' * 32}.part"


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Write an `.npz` file that holds no pickles."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> Arrays:
    """Read an `.npz` file. A damaged one fails its checksum and raises one of `UNREADABLE`."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)


# All that a damaged file can raise. A flipped bit in a header can pass for encryption or for broken syntax.
UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile)


def cached(name: str, build: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `name`, built if missing or damaged. Of several jobs, one builds and the rest wait."""
    path = cache_folder() / f"{name}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(*UNREADABLE):
            return load_arrays(path)
        for scratch in path.parent.glob(scratch_pattern(path.name)):  # of a job that was killed
            scratch.unlink()
        arrays = build()
        save_arrays(path, arrays)
        return arrays
