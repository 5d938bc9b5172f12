"""What every benchmark shares."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

Cells = Mapping[str, str]  # one row of a table, by column
SCRIPTS = Path(__file__).resolve().parents[1]
# A process's peak memory starts at its parent's, so a small one stands between the benchmark and the work.
GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime)
"""


class Usage(NamedTuple):
    seconds: float
    peak: float  # MB
    output: str
    cpu: float = 0.0  # seconds, over all threads


def compared(
    what: str, ours: float, baseline: str, theirs: float, target: str = "", unit: str = "s"
) -> Cells:
    """One side-by-side figure. Above 1, the ratio is in simfair's favour."""
    return {
        "What": what,
        "simfair": shown(ours, unit),
        "Baseline": baseline,
        "Its figure": shown(theirs, unit),
        "Ratio": shown(theirs / ours, "x"),
        "Target": target,
    }


def shown(value: float, unit: str = "s") -> str:
    if unit == "s" and value < 0.1:
        value, unit = 1000 * value, "ms"
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return number + unit if unit == "x" else f"{number} {unit}"


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall-clock time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*arguments: str, folder: Path | None = None, **environment: object) -> Usage:
    """Run Python in a process of its own, which can import the benchmarks."""
    environment = {**os.environ, "PYTHONPATH": f"{SCRIPTS}{os.pathsep}{SCRIPTS.parent}", **environment}
    done = subprocess.run(
        [sys.executable, "-S", "-c", GO_BETWEEN, sys.executable, *arguments],
        cwd=folder,
        env={name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    *output, usage = done.stdout.splitlines()
    elapsed, peak, cpu = map(float, usage.split())
    return Usage(elapsed, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), "\n".join(output), cpu)
