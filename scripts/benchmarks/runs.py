"""Writing and reading run folders."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import simfair
from benchmarks.timing import Cells, compared, seconds
from simfair.cli.overrides import quoted
from simfair.results.tables import write_table

RUNS = 1000
EXPOSURES = 16_000_000
MAIN = ["+experiment=offline_kda", "recommender=popular"]


def measure() -> Iterator[Cells]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _load_runs(folder)
        yield from _exposures(folder)


def _load_runs(folder: Path) -> Iterator[Cells]:
    first = folder / "sweep" / "0"
    simfair.run(*MAIN, "halves=0", "report=false", "exposures=false", f"hydra.run.dir={quoted(first)}")
    record = json.loads((first / "run.json").read_text("utf-8"))
    for job in range(1, RUNS):
        copy = shutil.copytree(first, first.with_name(str(job)))
        record["config"]["alpha"] = job / RUNS
        (copy / "run.json").write_text(json.dumps(record, indent=1), "utf-8")
    ours = seconds(lambda: simfair.load_runs(first.parent))
    for kind, read in (("parquet", pd.read_parquet), ("csv", pd.read_csv)):
        files = list(first.parent.glob(f"*/summary.{kind}"))
        theirs = seconds(lambda read=read, files=files: [read(file) for file in files])
        yield compared(
            f"load_runs, {RUNS:,} runs", ours, f"pandas reading each summary.{kind}", theirs, "0.5x"
        )


def _exposures(folder: Path) -> Iterator[Cells]:
    rng, path = np.random.default_rng(0), folder / "exposures.parquet"

    def ids(count: int) -> pd.Categorical:
        return pd.Categorical.from_codes(
            rng.integers(count, size=EXPOSURES), [f"id{i}" for i in range(count)]
        )

    table = pd.DataFrame(
        {
            "strategy": pd.Categorical(list("abcdefgh")).repeat(EXPOSURES // 8),
            "step": np.tile(np.arange(EXPOSURES // 8, dtype=np.int32), 8),
            "user": ids(500_000),
            "item": ids(20_000),
            "group": ids(25),
            "time": rng.integers(10**9, size=EXPOSURES).astype(float),
            "click": rng.integers(2, size=EXPOSURES, dtype=np.int8),
        }
    )
    ours, theirs = seconds(lambda: write_table(table, path), 2), seconds(lambda: table.to_parquet(path), 2)
    yield compared(f"writing {EXPOSURES:,} exposures", ours, "DataFrame.to_parquet", theirs)
