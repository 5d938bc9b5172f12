"""Do the twin's forecasts come true? Run from the repository's root:

    python -m scripts.twin_studies shipping [--each 4] [--seed 0] [--out FILE]
    python -m scripts.twin_studies fidelity [--kuairand FOLDER]
    python -m scripts.twin_studies coat [--coat FOLDER]
    python -m scripts.twin_studies scale [--rows 1000000 3000000 10000000]

The twin's constants were set on the platforms of `shipping --seed 1000`, so judge it on others.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import simfair
from simfair.cli import settings_for
from simfair.data.load import load
from simfair.data.log import Dataset
from simfair.data.table import read_dataset
from simfair.live.world import FittedWorld
from simfair.results.result import Result
from simfair.strategies import Guarantee
from simfair.twin.backtest import backtest
from simfair.twin.platform import TwinWorld
from tests.platforms import TruePlatform, made_up

FLOOR, RANDOM_ROWS = 0.8, 30_000
WRITE = "import sys, scripts.twin_studies as studies; studies.write(int(sys.argv[1]), sys.argv[2])"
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
        "live": _own_recommender(platform),
    }


def _own_recommender(platform: TruePlatform) -> float:
    """The cost in `live` without the twin: a factor model recommends, in a world fitted to the log."""
    world = FittedWorld(read_dataset(platform.log, platform.items, platform.random), 1000, 0)
    given = {"new_items": 0.2, "expiring_items": 0.2, "no_repeat": None, "warmup": 0.03}
    before, after = (
        simfair.Platform(world, strategy, **given).run(False).tables["summary"]["ctr"].iloc[0]
        for strategy in ("system", Guarantee(FLOOR))
    )
    return float(1 - after / before)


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


def fidelity(given: argparse.Namespace) -> pd.DataFrame:
    """With no policy, the twin on a live `Platform` beside the log, and then its backtest."""
    rows = {}
    for name, dataset in _logs(given):
        world, log = TwinWorld(dataset, 1000, given.seed), dataset.log
        exposure = np.bincount(dataset.catalogue.group[log.item], log.attention, dataset.catalogue.n_groups)
        platform = simfair.Platform(world, recommender="logged", requests=50_000, seed=given.seed)
        clicks, shown = platform.run().tables["exposures"]["click"].sum(), platform.exposure().to_numpy()
        record = backtest(world.twin.dataset, given.seed).facts
        rows[name] = {
            "groups": len(exposure),
            "total variation": np.abs(shown / shown.sum() - exposure / exposure.sum()).sum() / 2,
            "CTR off by, %": 100 * (clicks / shown.sum() / (log.click.sum() / exposure.sum()) - 1),
            "backtest: total variation": record["total_variation"],
            "by chance": record["noise"],
            "backtest: CTR off by, %": 100 * (record["ctr_twin"] / record["ctr_logged"] - 1),
            "verdict": record["verdict"],
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _logs(given: argparse.Namespace) -> Iterator[tuple[str, Dataset]]:
    yield "MovieLens-100k", _loaded("data=ml100k")
    if given.kuairand:
        yield "KuaiRand", _loaded("data=kuairand", f"data.path={given.kuairand}")
    for number, (name, (kind, changes)) in enumerate(PLATFORMS.items()):
        platform = made_up(kind, given.seed + number, **changes)
        yield name, read_dataset(platform.log, platform.items)


def _loaded(*overrides: str) -> Dataset:
    return load(settings_for("+experiment=plan", *overrides).data, 0, merge=False)


def coat(given: argparse.Namespace) -> pd.DataFrame:
    """Fitted to the self-selected ratings alone, predict the CTR of the random ones."""
    dataset = _loaded("data=coat", *[f"data.path={given.coat}"] * bool(given.coat))
    log, random, group = dataset.log, dataset.random, dataset.catalogue.group
    assert random is not None
    world = TwinWorld(replace(dataset, random=None), None, given.seed)
    twin = world.chances(np.searchsorted(world.codes, random.user))[np.arange(len(random)), random.item]
    by_group = pd.Series(log.click).groupby(group[log.item]).mean().to_numpy()
    rows = pd.DataFrame({"truth": random.click, "twin": twin, "naive": by_group[group[random.item]]})
    means, sizes = rows.groupby(group[random.item]).mean(), np.bincount(group[random.item])
    errors = means.sub(means["truth"], axis=0).abs().mul(sizes, axis=0).sum() / sizes.sum()
    return pd.DataFrame(
        {"CTR": rows.mean(), "off by, by group": errors, "correlation": means.corr()["truth"]}
    )


def scale(given: argparse.Namespace) -> pd.DataFrame:
    """The whole command, from a Parquet file to the report. Users and items grow with the rows."""
    rows = {}
    for size in sorted(given.rows):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, "-c", WRITE, str(size), folder], check=True)
            data = ["data=table", f"data.log={folder}/log.parquet", f"data.items={folder}/items.parquet"]
            command = [
                sys.executable,
                "-m",
                "simfair",
                "+experiment=plan",
                *data,
                f"hydra.run.dir={folder}/run",
            ]
            start, child = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(child.pid, 0)
            assert not status
            rows[size] = time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20
    return pd.DataFrame.from_dict(rows, orient="index", columns=["seconds", "CPU seconds", "peak GB"])


def write(rows: int, folder: str) -> None:
    """Copies of one platform, side by side, with the same groups. Each has a million rows and 20,000 users."""
    platform, copies = (
        made_up("many users", rows=min(rows, 10**6), items=1000, groups=20),
        max(rows // 10**6, 1),
    )
    log, items = platform.log, platform.items
    logs = [log.assign(user=log["user"] + 20_000 * n, item=log["item"] + 1000 * n) for n in range(copies)]
    pd.concat(logs).to_parquet(f"{folder}/log.parquet", index=False)
    pd.concat([items.assign(item=items["item"] + 1000 * n) for n in range(copies)]).to_parquet(
        f"{folder}/items.parquet", index=False
    )


def main() -> None:
    studies = {study.__name__: study for study in (shipping, fidelity, coat, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    parser.add_argument("--each", type=int, default=4, help="platforms of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="a CSV file for each platform's figures")
    parser.add_argument("--kuairand", help="a folder of KuaiRand's files; without it KuaiRand is left out")
    parser.add_argument("--coat", help="a folder of Coat's files; without it they are downloaded")
    parser.add_argument("--rows", type=int, nargs="+", default=[10**6, 3 * 10**6, 10**7])
    given = parser.parse_args()
    print(studies[given.study](given).to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
