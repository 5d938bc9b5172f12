"""Do the twin's forecasts come true? Run from the repository's root:

    python -m scripts.twin_studies shipping [--each 4] [--seed 0] [--out FILE]
    python -m scripts.twin_studies fidelity [--kuairand FOLDER]
    python -m scripts.twin_studies coat [--coat FOLDER]
    python -m scripts.twin_studies scale [--rows 1000000 3000000 10000000]

The twin's constants were set on the platforms of `shipping --seed 1000`, so judge it on others.
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

import simfair
from simfair.data.load import load
from simfair.data.log import Dataset
from simfair.data.table import read_dataset
from simfair.results.result import Result
from simfair.twin.backtest import backtest
from simfair.twin.model import Twin
from tests.platforms import TruePlatform, made_up

FLOOR, RANDOM_ROWS = 0.8, 30_000
PLATFORMS = {
    "already fair": ("fair", {}),
    "weak targeting": ("weak", {}),
    "moderate targeting": ("moderate", {}),
    "sharp targeting": ("sharp", {"group_spread": 0.5}),
    "20 unequal groups": ("moderate", {"group_spread": 0.6, "groups": 20}),
    "every item is a candidate": ("moderate", {"group_spread": 0.5, "items": 400, "candidates": 400}),
    "slates of 5, from 40": ("slates", {"group_spread": 0.6, "candidates": 40}),
    "slates of 10, from 200": ("sharp slates", {"group_spread": 0.5}),
    "20,000 users": ("many users", {}),
    "uploads and expiry": ("late items", {}),
    "misjudged groups": ("misjudged", {}),
    "starved groups": ("starved", {}),
}


def shipping(given: argparse.Namespace) -> pd.DataFrame:
    """Plan from the log alone, and put the plan's re-ranker on the true platform. Every other has a random log."""
    rows = []
    for number in range(given.each * len(PLATFORMS)):
        turn, name = number // len(PLATFORMS), list(PLATFORMS)[number % len(PLATFORMS)]
        kind, changes = PLATFORMS[name]
        seed = given.seed + number + turn  # the step of `turn` changes the family of tastes
        platform = made_up(kind, seed, random_rows=RANDOM_ROWS * (turn % 2), **changes)
        rows.append({"kind": name, "seed": seed, "random": turn % 2, **_shipped(platform)})
        if given.out:
            pd.DataFrame(rows).to_csv(given.out, index=False)
    table = pd.DataFrame(rows)
    parts = [*table.groupby("kind", sort=False), ("all", table)]
    parts += [(f"{'with' if random else 'no'} random log", part) for random, part in table.groupby("random")]
    return pd.DataFrame({name: _scored(part) for name, part in parts}).T


def _shipped(platform: TruePlatform) -> dict[str, float]:
    result = simfair.plan(platform.log, platform.items, platform.random, FLOOR, weeks=2)
    chosen = result.tables["summary"].query("chosen").iloc[0]
    truth = platform.ship(result.reranker.rank, requests=int(40_000 / platform.design.slate**0.5))
    return {
        **chosen[["cost", "cost_low", "cost_high"]],
        "true": truth.cost,
        "worst_ratio": truth.ratios.min(),
        "constant": _constant_ctr(platform, result),
    }


def _constant_ctr(platform: TruePlatform, result: Result) -> float:
    """The cost if each group kept its CTR, and those above the floor gave up exposure in proportion."""
    groups = result.tables["groups"].set_index("group")
    clicks = platform.log["click"].groupby(platform.names[platform.group[platform.log["item"]]]).sum()
    before, kept = groups["exposure_before"], 1.0
    for _ in range(100):
        after = np.maximum(kept * before, FLOOR * groups["merit"])
        kept /= after.sum()
    return float(1 - (after * (clicks / clicks.sum() / before).fillna(1)).sum())


def _scored(part: pd.DataFrame) -> dict[str, float]:
    """Costs and errors are in points."""
    true = part["true"]
    errors = {
        f"{name} off by": (part[name] - true).abs().mean()
        for name in ("cost", "constant", "live")
        if name in part
    }
    points = {
        "least cost": true.min(),
        "most": true.max(),
        **errors,
        "width": (part["cost_high"] - part["cost_low"]).mean(),
    }
    return {
        "platforms": len(part),
        "forecasts": part["cost"].count(),
        **{name: 100 * value for name, value in points.items()},
        "covered": true.between(part["cost_low"], part["cost_high"]).sum(),
        "true worst ratio / floor": part["worst_ratio"].mean() / FLOOR,
    }


def main() -> None:
    studies = {study.__name__: study for study in (shipping,)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    parser.add_argument("--each", type=int, default=4, help="platforms of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="a CSV file for each platform's figures")
    given = parser.parse_args()
    print(studies[given.study](given).to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
