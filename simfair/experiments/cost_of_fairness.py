"""Carter and Louie's experiments: the utility that each constraint costs, exact and relaxed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from simfair.arrays import Floats
from simfair.errors import InfeasibleError, SimfairError
from simfair.experiments.candidates import Candidates, candidates
from simfair.progress import tracked
from simfair.ranking import FairRanking, Outcome, cost_curve, fair_ranking, ranking_ratios
from simfair.ranking.items import attention
from simfair.results.result import Result
from simfair.settings.cost_of_fairness import Schema

UNCONSTRAINED = "none"
FAINTEST = 1e-6  # noise leaves relevance above 0
MOST_ROWS = 10_000_000  # of saved rankings
MOST_LEVELS = 20  # more distinct values than this are binned
FIGURES = ("utility", "cost_of_fairness", "relative_cost", "dpr", "dtr", "dir", "gap")


@dataclass(frozen=True, eq=False)
class Draw:
    """The items that one seed ranks: all of them, or a sample."""

    case: str
    seed: int
    frame: pd.DataFrame
    bias: Floats

    def solve(self, function: Any, *arguments: Any) -> Any:
        return function(self.frame["relevance"], self.frame["group"], *arguments, position_bias=self.bias)


def read(settings: Schema) -> Candidates:
    return candidates(settings)


def run(settings: Schema, found: Candidates) -> Result:
    draws = list(_draws(settings, found))
    ratio: Any = settings.min_ratio
    if isinstance(ratio, tuple):
        ratio = dict(zip(settings.groups or (), ratio, strict=True))
    rows = []
    first: dict[str, Outcome] = {}
    for draw in draws:
        outcomes: dict[str, Outcome] = {UNCONSTRAINED: draw.solve(ranking_ratios)}
        for constraint in (UNCONSTRAINED, *settings.constraints):
            row = {"case": draw.case, "seed": draw.seed, "constraint": constraint, "feasible": True}
            try:
                if constraint != UNCONSTRAINED:
                    outcomes[constraint] = draw.solve(fair_ranking, constraint, ratio)
            except InfeasibleError:
                row["feasible"] = False
            rows.append(row | {name: getattr(outcomes.get(constraint), name, np.nan) for name in FIGURES})
        first = first or outcomes
    summary = pd.DataFrame(rows)
    curves = _curves(settings, draws, summary[summary["constraint"] == UNCONSTRAINED])
    keys = ["case", "seed", "constraint"]
    by_group = {constraint: outcome.by_group for constraint, outcome in first.items()}
    tables = {
        "summary": summary.merge(curves[[*keys, "best_ratio"]].drop_duplicates(), "left", keys),
        "curves": curves.drop(columns="best_ratio"),
        "groups": pd.concat(by_group, names=["constraint"]).reset_index(),
        "relevance": _histogram(found.frame),
    }
    if settings.exposures:
        tables |= _policies(draws[0], first, found)
    facts = {
        "data": found.name,
        "rated": found.rated,
        "min_ratio": ratio,
        "sample": settings.drawn,
        "noise": settings.deviation,
    }
    return Result(tables, facts, found.notes.sentences, found.notes.counts)


def _draws(settings: Schema, found: Candidates) -> Iterator[Draw]:
    frame, noise, size = found.frame, settings.deviation, settings.drawn
    sizes = frame["group"].value_counts()
    ceiling = (
        1 if settings.data.name == "yow" else None
    )  # as in the paper, though it ties the best items again
    cases = {"all": settings.seeds if noise else settings.seeds[:1], "sample": settings.seeds}
    if not 0 < size <= sizes.min():
        del cases["sample"]
        lack = f"{sizes.idxmin()!r} has {sizes.min()} items, too few for a sample of {size}"
        if size and settings.sample:
            raise SimfairError(f"{lack}. Lower sample.")
        if size:
            found.notes.say(f"{lack}, so none is drawn.")
    for case, seeds in cases.items():
        for seed in seeds:
            sampling, jitter = np.random.default_rng(seed).spawn(2)
            drawn = frame
            if noise:
                noisy = jitter.normal(frame["relevance"], noise).clip(FAINTEST, ceiling)
                drawn = frame.assign(relevance=noisy)
            if case == "sample":
                drawn = drawn.groupby("group", observed=True).sample(size, random_state=sampling).sort_index()
            yield Draw(case, seed, drawn, attention(settings.position_bias, len(drawn))[: settings.top_k])


def _curves(settings: Schema, draws: list[Draw], unconstrained: pd.DataFrame) -> pd.DataFrame:
    """Below the ratios that ranking by relevance reaches, fairness is free."""
    start = settings.curve_from
    if start is None:
        start = max(np.ceil(20 * unconstrained[["dpr", "dtr", "dir"]].min(axis=None)) - 2, 0) / 20
    ratios = np.linspace(start, 1, settings.points).round(12)
    curves = {}
    for draw, constraint in tracked("Solving the curves", list(product(draws, settings.constraints))):
        curve = draw.solve(cost_curve, constraint, ratios)
        curves[draw.case, draw.seed, constraint] = curve.assign(best_ratio=curve.attrs.pop("best_ratio"))
    return pd.concat(curves, names=["case", "seed", "constraint", None]).droplevel(-1).reset_index()


def _histogram(frame: pd.DataFrame) -> pd.DataFrame:
    """Each group's items at each value, before noise. Many values are shown by the middles of their bins."""
    values = frame["value"]
    if values.nunique() > MOST_LEVELS:
        bins, edges = pd.cut(values, MOST_LEVELS, labels=False, retbins=True)
        values = pd.Series((edges[:-1] / 2 + edges[1:] / 2)[bins], name="value")
    counts = frame.groupby(["group", values], observed=False).size()
    return counts.reset_index(name="items").astype({"group": str})


def _policies(draw: Draw, outcomes: dict[str, Outcome], found: Candidates) -> dict[str, pd.DataFrame]:
    """Each item's exposure under each constraint, and the positions seen in each ranking of each mixture."""
    items, seen = draw.frame[["item", "group", "relevance"]], len(draw.bias)
    tables = {"exposures": items.assign(**{f"exposure_{name}": o.exposure for name, o in outcomes.items()})}
    policies = {name: policy for name, policy in outcomes.items() if isinstance(policy, FairRanking)}
    if (rows := seen * sum(len(policy.weights) for policy in policies.values())) > MOST_ROWS:
        found.notes.say(
            f"The rankings would fill {rows:,} rows, so they are not saved. Give top_k to save fewer."
        )
        return tables
    rankings = [
        pd.DataFrame(
            {"position": np.arange(1, seen + 1), "item": items["item"].array.take(ranking[:seen])}
        ).assign(constraint=constraint, ranking=number, weight=weight)
        for constraint, policy in policies.items()
        for number, (ranking, weight) in enumerate(zip(policy.rankings, policy.weights, strict=True))
    ]
    if rankings:
        tables["rankings"] = pd.concat(rankings)[["constraint", "ranking", "weight", "position", "item"]]
    return tables
