"""Reading and encoding a log of 10 million CSV rows with text ids, each reader in a process of its own."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.logs import Shape, write
from benchmarks.timing import Cells, compared, python

ROWS, SHAPE = 10_000_000, Shape(items=100_000, rows_per_user=20)
PANDAS = """
log = pd.read_csv("log.csv", dtype={})
codes = pd.factorize(log["user"]), pd.factorize(log["item"])
"""
AS_TEXT = PANDAS.format({"user": "str", "item": "str"})  # what keeps "007" apart from "7"
INFERRED = PANDAS.format(None)  # right only if no id looks like a number, but several times as fast
COLUMNS = """
kinds = {"user": "id", "item": "id", "time": "time", "click": "flag"}
read_columns("log.csv", {name: Column(name, kind) for name, kind in kinds.items()})
"""
WHOLE = 'read_log("log.csv", "items.csv")'  # also joins the groups, and sorts ids and rows
IMPORTS = """
import duckdb, numba
from simfair.data.reading.columns import Column, read_columns
from simfair.data.table import read_log
"""
TIMED = """
import logging, time
import pandas as pd
{imports}
logging.disable()
start = time.perf_counter()
{work}
print(time.perf_counter() - start)
"""


def run(folder: Path, work: str, imports: str = "") -> tuple[float, float]:
    """The least wall-clock seconds after imports, and the peak megabytes of the whole process."""
    usages = [python("-c", TIMED.format(imports=imports, work=work), folder=folder) for _ in range(3)]
    return min(float(usage.output) for usage in usages), min(usage.peak for usage in usages)


def measure() -> Iterator[Cells]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write(folder, ROWS, SHAPE)
        columns, whole = run(folder, COLUMNS, IMPORTS), run(folder, WHOLE, IMPORTS)
        as_text, inferred = run(folder, AS_TEXT), run(folder, INFERRED)
    for baseline, theirs in ("ids as text", as_text), ("types inferred", inferred):
        baseline = f"pandas.read_csv, {baseline}, and factorize"
        yield compared("Read and encode 10 million CSV rows", columns[0], baseline, theirs[0], "2x")
        yield compared("The same, sorted and grouped (read_log)", whole[0], baseline, theirs[0])
        yield compared("Peak memory of read_log", whole[1], baseline, theirs[1], "1x", "MB")
