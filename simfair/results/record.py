"""`run.json`: what was run, on what, and which files it left."""

import json
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from simfair.errors import SimfairError
from simfair.storage import atomic, fingerprint

FORMAT = 1
RECORD = "run.json"
JOURNAL = ".unfinished"  # there from the start of a run to its end; it lists the files begun
_PACKAGES = (
    "simfair",
    "numpy",
    "pandas",
    "scipy",
    "numba",
    "simpy",
    "highspy",
    "torch",
    "recbole",
    "hydra-core",
)

Record = dict[str, Any]


def new_record(config: Mapping[str, Any], data_fingerprint: str, overrides: Sequence[str]) -> Record:
    """The part of the record that is known before the work starts."""
    return {
        "format": FORMAT,
        "experiment": config["experiment"],
        "procedure": config["procedure"],
        "overrides": list(overrides),
        "config": config,
        "fingerprint": data_fingerprint,
        "versions": {"python": platform.python_version(), **{name: _version(name) for name in _PACKAGES}},
        "code": _code(),
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
    }


@cache
def _code() -> str:
    """A digest of the package's source. Installs from different commits may share a version number."""
    return fingerprint(*map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))[:8]


@cache
def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "(not installed)"  # run from a bare checkout


def settings_key(record: Record) -> str:
    """Equal for equal settings, in whatever order they were given, and for 1 and 1.0."""
    config = json.loads(json.dumps(record["config"]), parse_float=lambda text: _plainest(float(text)))
    return fingerprint(json.dumps(config, sort_keys=True))


def release(record: Record) -> str:
    """The simfair that made the run."""
    return "+".join(filter(None, (record["versions"]["simfair"], record.get("code"))))


def identity(record: Record) -> str:
    """Equal for runs of the same settings on the same data, by the same simfair."""
    return fingerprint(settings_key(record), record["fingerprint"], release(record))


def _plainest(number: float) -> float:
    return int(number) if number.is_integer() else number


def write_record(folder: Path, record: Record) -> None:
    """Finish the run. JSON has no NaN or infinity, so those are stored as in {"float": "NaN"}."""
    text = json.dumps(record, default=lambda value: value.tolist())  # NumPy's scalars and arrays
    strict = json.loads(text, parse_constant=lambda name: {"float": name})
    with atomic(folder / RECORD) as scratch:
        scratch.write_text(
            json.dumps(strict, indent=1, ensure_ascii=False) + "\n", "utf-8", "backslashreplace"
        )


def read_record(folder: Path) -> Record:
    try:
        content = (folder / RECORD).read_bytes()
        record = json.loads(content, object_hook=_restored if b'"float":' in content else None)
        newer = record["format"] > FORMAT
        if not newer and (lacking := {"config", "fingerprint", "files", "versions"} - record.keys()):
            raise KeyError(min(lacking))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SimfairError(f"Cannot read {folder / RECORD} ({error}). Run that experiment again.") from None
    if newer:
        raise SimfairError(
            f"{folder} is in format {record['format']}, and this simfair reads up to {FORMAT}. Upgrade simfair."
        )
    return record


def _restored(node: dict[str, Any]) -> Any:
    return float(node["float"]) if node.get("float") in ("NaN", "Infinity", "-Infinity") else node


def is_intact(folder: Path, record: Record) -> bool:
    """Whether the run's tables and arrays are all there, at the sizes that it wrote."""
    return all(
        (folder / n).is_file() and (folder / n).stat().st_size == size for n, size in record["files"].items()
    )


def run_folders(root: Path) -> Iterator[tuple[Path, bool]]:
    """Each run at or below `root`, and whether it is finished. Job 2 comes before job 10."""
    for path, below, files in os.walk(root):
        only_begun = (
            not files and not below and Path(path).name.isdigit()
        )  # a launcher makes each job's folder
        if RECORD in files or JOURNAL in files or "summary.parquet" in files or only_begun:
            yield Path(path), RECORD in files
            below[:] = [name for name in below if name != "figures"]
        below[:] = sorted((name for name in below if name[0] != "."), key=_in_order)


def _in_order(name: str) -> tuple[int, str]:
    return len(name) - len(name.lstrip("0123456789")), name
