"""Time simfair beside its baselines: `python scripts/benchmark.py [PART ...]` prints Markdown tables."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # the baselines are in tests/reference

PARTS = [
    "jobs",
    "experiments",
    "functions",
    "replay",
    "utility",
    "recommenders",
    "ranking",
    "reading",
    "live",
    "runs",
    "release",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parts = parser.parse_args().parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")
    for part in parts:
        print(f"\n## {part}")
        columns = None
        for cells in import_module(f"benchmarks.{part}").measure():
            if list(cells) != columns:
                columns = list(cells)
                print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
            print(f"| {' | '.join(cells.values())} |", flush=True)


if __name__ == "__main__":
    main()
