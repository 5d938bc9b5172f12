"""Strategies over a table of scored candidates, beside the least that their floor can cost."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.compiled import in_threads
from simfair.data.notes import counted
from simfair.errors import SimfairError
from simfair.experiments.scored import Scored, scored
from simfair.metrics.offpolicy import OffPolicy
from simfair.metrics.slates import slate_metrics
from simfair.progress import progress
from simfair.results.result import RERANKER, Result
from simfair.results.tables import as_csv
from simfair.serving.merit import slots
from simfair.serving.reranker import Reranker
from simfair.serving.table import described, shortfalls_of, slate_strategy
from simfair.settings.rerank import Schema
from simfair.strategies import Strategy, System
from simfair.strategies.guarantee import Guarantee, Requirement
from simfair.strategies.hindsight import respond
from simfair.strategies.optimum import Optimum
from simfair.strategies.slate import EMPTY, SlateStrategy, Stream

KNOB_FACTORS = (1e-4, 1e-3, 1e-2, 1e-1, 1e1, 1e2)
NEAR = 0.99  # of the floor, which counts as reaching it
USER_QUANTILES = np.linspace(0, 1, 201)


class Run(NamedTuple):
    strategy: SlateStrategy
    slates: Ints
    exposure: Floats


class Judge:
    """Runs strategies over some requests, and measures their slates."""

    def __init__(self, found: Scored, settings: Schema, stream: Stream | None = None) -> None:
        self.candidates = found.candidates if stream is None else replace(found.candidates, stream=stream)
        self.stream, self.merit, self.settings = self.candidates.stream, found.merit, settings
        self.attention = slots(settings.slate, settings.position_bias)
        best = self.scores(respond(self.stream, self.attention, 0 * self.merit)[1])
        # By request. Where no score is negative the two are the same.
        self.best, self.stake = best @ self.attention, np.abs(best) @ self.attention

    def run(self, strategy: Strategy) -> Run:
        ranker = slate_strategy(strategy)
        setup = self.candidates.setup(self.merit, self.attention, self.settings.horizon, self.settings.seed)
        return Run(ranker, ranker.rank_all(setup, self.stream), setup.exposure)

    def scores(self, slates: Ints) -> Floats:
        return np.where(slates == EMPTY, 0.0, self.stream.scores[slates])

    def losses(self, slates: Ints) -> Floats:
        return self.best - self.scores(slates) @ self.attention

    def cost(self, loss: float) -> float:
        return float(loss / (self.stake.sum() or 1.0))

    def ratios(self, exposure: Floats) -> Floats:
        return exposure / exposure.sum() / np.where(self.merit > 0, self.merit, np.nan)

    def measure(self, slates: Ints, exposure: Floats) -> dict[str, float]:
        return {
            "worst_ratio": float(np.nanmin(self.ratios(exposure))),
            "cost": self.cost(self.losses(slates).sum()),
        }


def read(settings: Schema) -> Scored:
    return scored(settings)


def run(settings: Schema, found: Scored) -> Result:
    judge, catalogue = Judge(found, settings), found.candidates.catalogue
    asked = [s for s in settings.compared if isinstance(s, Requirement)] or [
        Guarantee(settings.floor, settings.ceiling)
    ]
    terms = {key: asked[0].settings[key] for key in Optimum().settings}
    shipped = asked[0] if isinstance(asked[0], Guarantee) else Guarantee(**terms)
    others = [strategy for strategy in settings.compared if strategy not in (System(), Optimum(**terms))]
    strategies = _labelled([System(), *others, optimum := Optimum(**terms)])
    variants = [
        (name, other) for name, own in strategies.items() for other in _variants(own, settings.floors)
    ]
    with progress("Re-ranking", len(strategies) + len(variants) + 1) as advance:

        def point(variant: tuple[str, Strategy]) -> dict[str, Any]:
            done = judge.run(variant[1])
            advance()
            return {"strategy": variant[0], "settings": _settings(variant[1]), **judge.measure(*done[1:])}

        runs = {}
        for name, strategy in strategies.items():
            runs[name] = judge.run(strategy)
            advance()
        points = in_threads(point, variants)
        boosts, later = _held_out(found, settings, terms, shipped)

    summary = _summary(judge, strategies, runs, optimum)
    chosen = next(
        (name for name, strategy in strategies.items() if strategy is shipped), list(runs)[min(1, len(runs))]
    )
    tables = {
        "summary": summary,
        "curves": pd.DataFrame(
            [*summary[["strategy", "settings", "worst_ratio", "cost"]].to_dict("records"), *points]
        ),
        "groups": _groups(judge, runs, catalogue.group_names),
        "users": _users(judge, runs, found.users),
        "boosts": pd.DataFrame({"group": catalogue.group_names, "boost": boosts}),
        "later_half": later,
    }
    if found.logged:
        stream, unit = judge.stream, np.arange(len(judge.best)) if found.users is None else found.users
        estimator = OffPolicy(stream.starts, stream.scores, stream.groups, found.logged, unit)
        tables["clicks"] = estimator.table({name: done.slates for name, done in runs.items()})
    if settings.exposures:
        tables["exposures"] = found.candidates.shown(runs[chosen].slates).reset_index(drop=True)
    for name, done in runs.items():
        short = shortfalls_of(done.strategy, catalogue.group_names, ever=True)
        if (short["met"] < NEAR).any():
            found.notes.say(f"Under {name}, {described(short)}")
    if negative := int(np.count_nonzero(judge.best != judge.stake)):
        found.notes.say(
            f"The best slates of {counted(negative, 'request')} hold negative scores, so cost is a share of their "
            "absolute values. Scores that are click chances make it a share of clicks."
        )
    facts = {
        "data": found.name,
        "requests": len(judge.best),
        "candidates": len(judge.stream.scores),
        "n_groups": catalogue.n_groups,
        "floor": optimum.floor,
        "merit": found.basis,
        "chosen": chosen,
        "optimum": list(runs)[-1],
        "least_cost": max(judge.cost(judge.best.sum() - optimum.bound), 0.0),
        "unit": "request" if found.users is None else "user",
    }
    reranker = Reranker(
        pd.DataFrame({"item": catalogue.item_ids, "group": catalogue.group_names[catalogue.group]}),
        shipped,
        merit=found.basis
        if found.basis in ("size", "equal")
        else pd.Series(found.merit, catalogue.group_names),
        slate=settings.slate,
        horizon=settings.horizon or len(judge.best),
        position_bias=settings.position_bias,
    )
    files = {"boosts.csv": as_csv(tables["boosts"]), RERANKER: reranker.to_json()}
    return Result(tables, facts, found.notes.sentences, found.notes.counts, files=files)


def _settings(strategy: Strategy) -> str:
    return " ".join(f"{key}={value:.4g}" for key, value in strategy.parameters.items())


def _labelled(strategies: list[Strategy]) -> dict[str, Strategy]:
    """By name, with a number after the first of each."""
    seen: Counter[str] = Counter()
    labelled = {}
    for strategy in strategies:
        seen[strategy.name] += 1
        labelled[strategy.name + f" #{seen[strategy.name]}" * (seen[strategy.name] > 1)] = strategy
    return labelled


def _variants(strategy: Strategy, floors: tuple[float, ...]) -> Iterator[Strategy]:
    """The strategy with its first knob turned up and down, or if it has none, at other floors."""
    settings = strategy.parameters
    knobs = [] if isinstance(strategy, Requirement) else [key for key in settings if key != "floor"]
    if knobs:
        values = [{knobs[0]: settings[knobs[0]] * by} for by in KNOB_FACTORS if floors]
    else:
        values = [{"floor": floor} for floor in floors if floor != settings.get("floor", floor)]
    for value in values:
        with suppress(SimfairError):  # out of the setting's range
            variant = strategy.with_parameters(value)
            vars(variant).update({"name": strategy.name} if "name" in vars(strategy) else {})
            yield variant


def _summary(
    judge: Judge, strategies: dict[str, Strategy], runs: dict[str, Run], optimum: Optimum
) -> pd.DataFrame:
    stream = judge.stream

    def row(name: str) -> dict[str, Any]:
        ranker, slates, exposure = runs[name]
        metrics = slate_metrics(
            stream.starts, stream.scores, stream.groups, slates, judge.attention, judge.merit
        )
        own = {"settings": _settings(strategies[name]), "fallbacks": ranker.fallbacks}
        return {"strategy": name, **judge.measure(slates, exposure), **metrics, **own}

    summary = pd.DataFrame(in_threads(row, runs))
    summary.insert(3, "excess_cost", summary["cost"] - summary["cost"].iloc[-1])
    summary.insert(4, "reached", summary["worst_ratio"] >= NEAR * optimum.floor)
    return summary


def _groups(judge: Judge, runs: dict[str, Run], names: pd.Index) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {"strategy": name, "group": names, "merit": judge.merit, "exposure": done.exposure}
        ).assign(ratio=judge.ratios(done.exposure))
        for name, done in runs.items()
    ]
    return pd.concat(parts, ignore_index=True)


def _users(judge: Judge, runs: dict[str, Run], users: Ints | None) -> pd.DataFrame:
    """Quantiles of the share of their score that users lose."""
    users = np.arange(len(judge.best)) if users is None else users
    stake = np.bincount(users, judge.stake)
    parts = []
    for name, done in runs.items():
        loss = np.bincount(users, judge.losses(done.slates)) / np.where(stake > 0, stake, np.inf)
        loss = np.quantile(loss, USER_QUANTILES)
        parts.append(pd.DataFrame({"strategy": name, "quantile": USER_QUANTILES.round(3), "loss": loss}))
    return pd.concat(parts, ignore_index=True)


def _held_out(
    found: Scored, settings: Schema, terms: dict[str, Any], online: Guarantee
) -> tuple[Floats, pd.DataFrame]:
    """The boosts that were best for the earlier half, and how they do on the later one."""
    stream = found.candidates.stream
    requests = len(stream.starts) - 1
    horizon = terms["horizon"] or settings.horizon or requests
    halves = stream.between(0, -(-requests // 2)), stream.between(requests // 2, requests)
    earlier, later = (Judge(found, settings.model_copy(update={"horizon": None}), half) for half in halves)
    part = len(later.best) / horizon
    terms = terms | {
        "horizon": None,
        "minimum": terms["minimum"] and {g: v * part for g, v in terms["minimum"].items()},
    }
    boosts = earlier.run(Optimum(**terms)).strategy.boosts()
    outcomes = {
        "fixed boosts": respond(later.stream, later.attention, boosts)[1:],
        "guarantee": later.run(online.with_parameters(terms))[1:],
        "optimum": later.run(Optimum(**terms))[1:],
    }
    return boosts, pd.DataFrame([{"strategy": name, **later.measure(*own)} for name, own in outcomes.items()])
