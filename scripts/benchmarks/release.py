"""CPU time beside another checkout of simfair, whose folder is given in SIMFAIR_BASELINE.

Each pair of commands runs at the same time, so that both meet the same load.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.logs import Shape, write
from benchmarks.timing import SCRIPTS, Cells, compared, python

ON_FILE = "data=table data.log={0}/log.csv data.items={0}/items.csv"
FILES = {
    "few": (200_000, Shape(items=10_000)),
    "many": (200_000, Shape(items=10_000, groups=2000)),
    "long": (2_000_000, Shape(items=10_000)),
}
KDA = "offline_kda recommender.epochs=2 "
COMMANDS = {
    "`audit`": "audit",
    "`online`": "online",
    "`online`, 200,000 rows, 25 groups": "online " + ON_FILE.format("few"),
    "`online`, 200,000 rows, 2,000 groups": "online " + ON_FILE.format("many"),
    "`frontier`, 200,000 rows, 25 groups": "frontier recommender=logged " + ON_FILE.format("few"),
    "`frontier`, 200,000 rows, 2,000 groups": "frontier recommender=logged " + ON_FILE.format("many"),
    "`offline_kda`, 10,000 items, 200,000 rows": KDA + ON_FILE.format("few"),
    "`offline_kda`, 10,000 items, 2,000,000 rows": KDA + ON_FILE.format("long"),
}
SHORT = "online repeats=2 data.rows=100000"


def measure() -> Iterator[Cells]:
    if not (baseline := os.environ.get("SIMFAIR_BASELINE")):
        yield {"Skipped": "Set SIMFAIR_BASELINE to the folder of another checkout."}
        return
    with TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        root = Path(name)
        for folder, (rows, shape) in FILES.items():
            (root / folder).mkdir()
            write(root / folder, rows, shape)

        def pair(what: str, command: str) -> Cells:
            def cpu(checkout: Path) -> float:
                places = {"SIMFAIR_CACHE": mkdtemp(dir=root), "NUMBA_CACHE_DIR": root / "compiled"}
                arguments = "-m", "simfair", *f"+experiment={command}".split()
                return python(*arguments, folder=root, PYTHONPATH=checkout, **places).cpu

            ours, theirs = pool.map(cpu, (SCRIPTS.parent, Path(baseline).resolve()))
            return compared(what, ours, "the other checkout", theirs)

        yield pair("A short `online`, with nothing compiled", SHORT)
        yield pair("The same again", SHORT)
        for warming in ("audit", KDA + "halves=0"):
            pair("", warming)
        yield from (pair(what, command) for what, command in COMMANDS.items())
