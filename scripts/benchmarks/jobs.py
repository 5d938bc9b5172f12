"""Whole commands with their default settings, as a user types them."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.experiments import SETTINGS
from benchmarks.timing import Cells, compared, python, seconds, shown

MAIN = "+experiment=offline_kda"
EMPTY_JOB = """
import hydra
from simfair.cli.compose import CONF
hydra.main(str(CONF), "config", version_base="1.3")(lambda config: None)()
"""


def measure() -> Iterator[Cells]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        caches = {"SIMFAIR_CACHE": folder / "models", "NUMBA_CACHE_DIR": folder / "kernels"}
        simfair = partial(python, "-m", "simfair", folder=folder, **caches)
        for experiment in dict.fromkeys(["offline_kda", *SETTINGS]):
            first, again = (simfair(f"+experiment={experiment}") for _ in range(2))
            yield {
                "Command": f"`+experiment={experiment}`",
                "First": shown(first.seconds),
                "Again": shown(again.seconds),
                "Peak": shown(max(first.peak, again.peak), "MB"),
            }
        yield from _start_up(folder)

        (folder / "empty.py").write_text(EMPTY_JOB)
        empty = seconds(lambda: python("empty.py", "-m", MAIN, "seed=range(30)", folder=folder))
        grid = seconds(lambda: simfair("+experiment=frontier", "points=250"))
        yield compared("`frontier`, 1,000 settings", grid, "30 Hydra jobs that do nothing", empty, "1x")

        small, large = (
            simfair("+experiment=online", f"data.rows={rows}") for rows in (2_000_000, 20_000_000)
        )
        what = "`online` on 20M rows"
        yield compared(what, large.seconds, "15 times 2M rows", 15 * small.seconds, "1x")
        yield compared(f"{what}: peak", large.peak, "the limit", 4000, "1x", "MB")


def _start_up(folder: Path) -> Iterator[Cells]:
    for what, status, arguments in (
        ("`--help`", 0, ["--help"]),
        ("A mistyped key", 1, [MAIN, "aplha=1"]),
        ("A value out of range", 1, [MAIN, "alpha=2"]),
        ("The same in a sweep", 1, ["-m", MAIN, "alpha=0,0.5,1,2"]),
    ):
        run = partial(
            subprocess.run, [sys.executable, "-m", "simfair", *arguments], cwd=folder, capture_output=True
        )
        assert run().returncode == status
        yield compared(what, seconds(run), "the limit", 1, "1x")
