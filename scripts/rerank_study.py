"""Guarantee against the optimum, and against the published online methods with their knobs tuned in hindsight.

python scripts/rerank_study.py cost [--steam FOLDER] [NAME ...]   # cost on each stream
python scripts/rerank_study.py floors                             # where the floor fails, on random designs
python scripts/rerank_study.py items                              # a group for each of MovieLens-100k's items
python scripts/rerank_study.py speed                              # of rerank
python scripts/rerank_study.py latency                            # of Reranker.rank
"""

import argparse
import resource
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

import simfair
from simfair.cli import settings_for
from simfair.data.frames import catalogue_of
from simfair.data.load import load
from simfair.data.notes import Notes
from simfair.experiments.rerank import Judge
from simfair.experiments.scored import Scored, scored
from simfair.live.world import FittedWorld
from simfair.serving.table import candidates_of
from simfair.strategies import Guarantee, Optimum, System
from simfair.strategies.registry import built_in

FLOOR, REQUESTS, SEED = 0.8, 20_000, 2028
REACHED = 0.999 * FLOOR
SETTINGS = settings_for("+experiment=rerank")
# A controller's knob is scanned, and for each value its own floor is moved until the true one is just reached.
CONTROLLERS = {
    "proportional": ("gain", {"relative": [True, False]}),
    "stationary": ("step", {"adam": [True, False], "penalty": [1e3]}),
    "fairsync": ("step", {"batch": [1, 16]}),
}
# The others' knob is bisected for the least value that reaches the floor.
WEIGHTED = {
    "offr": ("weight", {"curvature": [5, 20, 100], "pacing": [2000]}),
    "elasticrank": ("weight", {"tax": [1.05, 1.5], "anchor": [0.1]}),
    "min_regularizer": ("weight", {}),
    "cpfair": ("weight", {}),
    "fairco": ("gain", {}),
    "price": ("strength", {}),
}
# The worst ratio of P-MMF does not rise steadily with any knob, so it gets a grid. The last two have no knob.
GRIDS = {
    "pmmf": {
        "step": 10 ** np.arange(-5, -1, 0.5),
        "weight": [0.01, 0.1, 1],
        "slack": [1, 1e3],
        "horizon": [REQUESTS],
    },
    "tfrom": {},
    "detconstsort": {},
}


def made_up(
    n_groups: int, change: str = "", requests: int = REQUESTS, depth: int = 100
) -> tuple[Any, Any, Any]:
    """Candidates, items and merit. Scores are click chances under a factor model, and group sizes follow Zipf's law."""
    rng, n_items, n_users = np.random.default_rng([SEED, n_groups]), max(3_000, 4 * n_groups), 2_000
    sizes = np.arange(1, n_groups + 1) ** -0.7
    group = np.append(np.arange(n_groups), rng.choice(n_groups, n_items - n_groups, p=sizes / sizes.sum()))
    users = rng.normal(0, 0.5, (n_users, 6))
    items = rng.normal(0, 0.4, (n_groups, 6))[group] + rng.normal(0, 0.4, (n_items, 6))
    appeal = rng.normal(-2, 0.3, n_groups)[group] + rng.gumbel(0, 0.25, n_items)
    user = rng.integers(n_users, size=requests)
    if change == "bursts":
        user = user[np.cumsum(rng.random(requests) < 0.02)]
    item = np.array([rng.choice(n_items, depth, replace=False) for _ in user])
    logit = appeal[item] + np.einsum("tf,tcf->tc", users[user], items[item]) + rng.normal(0, 0.3, item.shape)
    when = np.linspace(0, 1, requests)[:, None]
    if change == "drift":
        logit += rng.normal(0, 0.4, n_groups)[group[item]] * (2 * when - 1)
    arrival = rng.uniform(0, 0.6, n_groups) * (rng.random(n_groups) < 0.25) * (change == "arrivals")
    request, place = np.nonzero(when >= arrival[group[item]])
    chance = 1 / (1 + np.exp(-logit[request, place]))
    candidates = pd.DataFrame({"request": request, "item": item[request, place], "score": chance})
    return candidates, pd.DataFrame({"item": range(n_items), "group": group}), "score"


def given(candidates: Any, items: pd.DataFrame, merit: Any) -> Scored:
    found = candidates_of(candidates, catalogue_of(items))
    return Scored("", found, Notes(), merit=found.merit(merit))


def streams(steam: str | None) -> dict[str, Callable[[], Scored]]:
    def from_settings(*overrides: str) -> Scored:
        return scored(settings_for("+experiment=rerank", *overrides))

    def invented(*design: Any) -> Scored:
        return given(*made_up(*design))

    found = {str(n): partial(invented, n) for n in (8, 100, 5000)}
    found |= {change: partial(invented, 100, change) for change in ("drift", "bursts", "arrivals")}
    found |= {"kda": partial(from_settings, "shuffle=true"), "kda_in_order": partial(from_settings)}
    if steam:
        found["steam"] = partial(
            from_settings, f"candidates={steam}/candidates.parquet", f"data.items={steam}/items.csv"
        )
    return found


def grid(axes: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def trials(judge: Judge, name: str) -> Iterator[dict[str, Any]]:
    def tried(**settings: Any) -> dict[str, Any]:
        return {
            "strategy": name,
            **judge.measure(*judge.run(built_in(name)(**settings))[1:]),
            "settings": settings,
        }

    def steered(rest: dict[str, Any], power: float) -> dict[str, Any]:
        floor, made = FLOOR, []
        for _ in range(5):
            made.append(tried(**rest, **{knob: float(10.0**power)}, floor=floor))
            short = FLOOR - made[-1]["worst_ratio"]
            if abs(short) < FLOOR - REACHED or (floor == 1 and short > 0):
                break
            floor = float(np.clip(floor + short, 0, 1))
        return min(made, key=badness)

    if name in GRIDS:
        yield from (tried(**settings) for settings in grid(GRIDS[name]))
        return
    knob, others = (CONTROLLERS | WEIGHTED)[name]
    for rest in grid(others):
        if name in WEIGHTED:
            low, high = -8.0, 6.0
            for _ in range(11):
                yield (trial := tried(**rest, **{knob: 10 ** (middle := (low + high) / 2)}))
                low, high = (low, middle) if trial["worst_ratio"] >= REACHED else (middle, high)
            continue
        yield (best := min((steered(rest, power) for power in range(-4, 1)), key=badness))
        yield from (steered(rest, np.log10(best["settings"][knob]) + step) for step in (-0.5, 0.5))


def badness(trial: dict[str, Any]) -> tuple[float, float]:
    return max(REACHED - trial["worst_ratio"], 0), trial["cost"]


def cost(name: str, found: Scored, peers: list[str]) -> None:
    judge = Judge(found, SETTINGS)
    system, own, best = (judge.run(strategy) for strategy in (System(), Guarantee(FLOOR), Optimum(FLOOR)))
    least, bound = judge.measure(*best[1:]), judge.cost(judge.best.sum() - best.strategy.bound)
    rows = [{"strategy": "optimum", **least}, {"strategy": "guarantee", **judge.measure(*own[1:])}]
    for peer in peers:
        rows.append(min(trials(judge, peer), key=badness))
    table = pd.DataFrame(rows).assign(
        cost=lambda t: 100 * t["cost"], excess=lambda t: t["cost"] - t["cost"][0]
    )
    table["settings"] = [" ".join(f"{k}={v:.3g}" for k, v in row.get("settings", {}).items()) for row in rows]
    print(
        f"\n{name}: {len(judge.best):,} requests, {len(found.merit):,} groups, worst ratio by score "
        f"{judge.measure(*system[1:])['worst_ratio']:.3f}, dual bound {100 * bound:.4f}%"
    )
    print(table.to_string(index=False, float_format="{:.4f}".format), flush=True)


def floors() -> None:
    """Short horizons, many groups and high floors, where a group's last candidate may not be known as such."""
    rng, rows = np.random.default_rng(SEED), []
    for _ in range(200):
        groups, requests = int(10 ** rng.uniform(0.5, 3.5)), int(10 ** rng.uniform(2.7, 4))
        change, floor = rng.choice(["", "drift", "bursts", "arrivals"]), rng.choice([0.5, 0.8, 0.9, 0.95])
        judge = Judge(given(*made_up(groups, change, requests, rng.choice([30, 100]))), SETTINGS)
        own, best = (judge.measure(*judge.run(kind(floor))[1:]) for kind in (Guarantee, Optimum))
        if best["worst_ratio"] >= 0.9999 * floor:
            owed = floor * judge.merit.min() * requests * judge.attention.sum()
            rows.append((groups, requests, change, floor, owed, own["worst_ratio"] / floor))
    table = pd.DataFrame(rows, columns=["groups", "requests", "change", "floor", "least owed", "met"])
    print(f"The optimum meets the floor on {len(table)} streams. Guarantee misses it on these:")
    print(table[table["met"] < 0.99].to_string(index=False))


def by_item() -> None:
    """On the true click chances of the world that `live` fits, so that cost is a share of clicks."""
    dataset = load(SETTINGS.data, 0)
    ids = dataset.catalogue.item_ids
    catalogue = replace(dataset.catalogue, group=np.arange(len(ids), dtype=np.int32), group_names=ids)
    world = FittedWorld(replace(dataset, catalogue=catalogue), None, 0)
    chances = world.chances(np.arange(len(world.activity)))
    users = np.random.default_rng(SEED).choice(len(chances), REQUESTS, p=world.activity)
    items = pd.DataFrame({"item": range(len(ids)), "group": range(len(ids))})
    judge = Judge(given(chances[users], items, pd.Series(world.activity @ chances)), SETTINGS)
    for strategy in (kind(floor) for floor in (FLOOR, 0.95) for kind in (Guarantee, Optimum)):
        print(strategy.name, strategy.floor, judge.measure(*judge.run(strategy)[1:]), flush=True)


def numpy_fairco(candidates: pd.DataFrame, items: pd.DataFrame) -> None:
    group = items.set_index("item")["group"].reindex(candidates["item"]).to_numpy()
    scores, merit = candidates["score"].to_numpy(), np.bincount(items["group"]) / len(items)
    starts = [*np.flatnonzero(np.diff(candidates["request"], prepend=-1)).tolist(), len(scores)]
    exposure, attention, slates = np.zeros(len(merit)), 1 / np.log2(np.arange(2, 12)), []
    for start, stop in pairwise(starts):
        ratio, own = exposure / merit, group[start:stop]
        best = top_ten(scores[start:stop] + 1e-4 * (ratio.max() - ratio)[own])
        np.add.at(exposure, own[best], attention)
        slates.append(start + best)
    candidates.take(np.concatenate(slates))


def top_ten(scores: Any) -> Any:
    best = np.argpartition(-scores, 10)[:10]
    return best[np.argsort(-scores[best])]


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.thread_time()
    work(*arguments)
    return time.thread_time() - start


def speed() -> None:
    """In CPU time, with the two sides taking turns."""
    candidates, items, _ = made_up(100)
    simfair.rerank(candidates, items)  # compiles
    large = pd.DataFrame({key: np.tile(column, 5) for key, column in candidates.items()})
    large["request"] = np.arange(len(large)) // 100
    print(f"rerank, {len(large):,} rows: {seconds(simfair.rerank, large, items):.2f} s", end=", ")
    print(f"peak memory of the process {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    for groups, depth in (8, 100), (100, 100), (100, 500), (5000, 100):
        candidates, items, _ = made_up(groups, depth=depth, requests=2_000_000 // depth)
        times = [
            [seconds(work, candidates, items) for work in (simfair.rerank, numpy_fairco)] for _ in range(5)
        ]
        own, loop = np.min(times, axis=0) * 1e6 * depth / len(candidates)
        print(
            f"{groups} groups, {depth} candidates: rerank {own:.1f} µs a request, NumPy's FairCo {loop:.1f}"
        )


def latency() -> None:
    candidates, items, _ = made_up(100, depth=500, requests=6_000)
    ids, scores = (candidates[key].to_numpy().reshape(-1, 500) for key in ("item", "score"))
    for kind in int, str:
        reranker, times = simfair.Reranker(items.astype({"item": kind}), horizon=3_000), []
        for own, values in zip(ids, scores, strict=True):
            own, values = own.copy() if kind is int else own.astype(str).astype(object), values.copy()
            times.append(
                [seconds(reranker.rank, own, values), seconds(lambda i, s: i[top_ten(s)], own, values)]
            )
        idle = np.median([seconds(int) for _ in range(1000)])
        (own, bare), (tail, _) = (np.quantile(times, [0.5, 0.999], axis=0) - idle) * 1e6
        print(
            f"rank, {kind.__name__} ids: median {own:.1f} µs, 99.9th percentile {tail:.0f}; bare top-k {bare:.1f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=["cost", "floors", "items", "speed", "latency"])
    parser.add_argument("names", nargs="*", help="of streams; by default all")
    parser.add_argument(
        "--steam", help="a folder of FairDiverse's Steam example: candidates.parquet and items.csv"
    )
    parser.add_argument("--peers", nargs="*", default=[*CONTROLLERS, *WEIGHTED, *GRIDS])
    asked = parser.parse_intermixed_args()
    if asked.study == "cost":
        known = streams(asked.steam)
        for stream in asked.names or known:
            cost(stream, known[stream](), asked.peers)
    else:
        {"floors": floors, "items": by_item, "speed": speed, "latency": latency}[asked.study]()
