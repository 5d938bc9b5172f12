"""Contract tests for a strategy, a click model, a recommender or a metric. Each raises AssertionError, saying why.

def test_my_strategy():
    simfair.testing.check_strategy(Rotate())
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from simfair.arrays import Ints
from simfair.errors import SimfairError
from simfair.live.measures import Metric, Tables
from simfair.live.platform import Platform
from simfair.live.world import World
from simfair.strategies import Strategy
from simfair.strategies.grouped import for_slates
from simfair.strategies.slate import EMPTY, Request, Setup, SlateStrategy, Stream

USERS, ITEMS, GROUPS, SLATE, REQUESTS = 12, 24, 4, 3, 80


def check_strategy(strategy: Strategy) -> None:
    """It fills valid slates, also from too few candidates and with a group of no merit. It forgets all in `start`,
    draws only from `setup.rng`, leaves the setup alone, and keeps no arrays of a request. Its settings rebuild it."""
    ranker, stream = for_slates(strategy), _stream()
    slates = _served(lambda: ranker.rank_all(_setup(), stream))
    for start, request, slate in zip(stream.starts, stream.requests(SLATE), slates, strict=False):
        own = slate[slate != EMPTY] - start
        valid = len(set(own) & set(range(len(request.scores)))) == len(own) == request.slate
        _require(valid, f"It ranked {own} of {len(request.scores)} candidates, for {request.slate} slots.")
    again = ranker.rank_all(_setup(), stream)
    _require(
        np.array_equal(again, slates),
        "It ranked differently the second time. Set all state in `start`, and draw from `setup.rng`.",
    )
    rebuilt = _rebuilt(strategy)
    _require(
        rebuilt is not None and np.array_equal(for_slates(rebuilt).rank_all(_setup(), stream), slates),
        "Its settings do not rebuild it. Keep each argument of its constructor under the same name.",
    )
    if type(ranker).rank is not SlateStrategy.rank:
        stepwise = _one_by_one(ranker, stream)
        _require(
            np.array_equal(stepwise, slates),
            "It ranks differently when the host reuses a request's arrays, or `rank_all` differs from `rank`.",
        )
        _repeats(strategy=strategy)


def check_click_model(model: Callable[..., Any] | str) -> None:
    """It gives a chance for each slot, also of a short slate, and the same run twice."""
    row = _repeats(click_model=model)["summary"].iloc[0]
    noise = 5 * np.sqrt(row["expected_clicks"] + 1)
    _require(
        abs(row["clicks"] - row["expected_clicks"]) < noise, "Its clicks are far from their expectation."
    )


def check_recommender(recommender: Any) -> None:
    """It gives finite scores for the users and items that `start` tells it of, and the same run twice."""
    _repeats(recommender=recommender)


def check_metric(metric: Metric | str) -> None:
    """It gives a number, leaves the tables alone, and ignores the order of groups. A string names one of ours."""
    measure: Metric = metric if callable(metric) else lambda tables: tables["summary"][metric].iloc[0]
    tables = _run()
    given = deepcopy(tables)
    value = measure(given)
    _require(
        isinstance(value, int | float | np.number) and np.isfinite(value), f"It gave {value!r}, not a number."
    )
    _require(
        all(given[name].equals(tables[name]) for name in tables), "It changed the tables. Work on a copy."
    )
    reordered = tables | {"groups": tables["groups"][::-1].reset_index(drop=True)}
    _require(
        np.isclose(measure(reordered), value), "It changed with the order of groups, or from call to call."
    )


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _served(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except SimfairError as error:
        raise AssertionError(str(error)) from error


def _rebuilt(strategy: Strategy) -> Strategy | None:
    try:
        return strategy.with_parameters({})
    except TypeError:
        return None


def _setup() -> Setup:
    attention = 1 / np.log2(np.arange(2.0, SLATE + 2))
    return Setup(
        np.array([0.5, 0.3, 0.2, 0.0]),
        np.zeros(GROUPS),
        attention,
        np.random.default_rng(0),
        REQUESTS,
        labels=range(GROUPS),
    )


def _stream() -> Stream:
    rng = np.random.default_rng(0)
    sizes = rng.choice([1, 2, SLATE, 10, ITEMS], REQUESTS)
    items = np.concatenate([rng.permutation(ITEMS)[:size] for size in sizes]).astype(np.int32)
    return Stream(np.append(0, sizes.cumsum()), rng.random(len(items)), items % GROUPS, items)


def _one_by_one(strategy: SlateStrategy, stream: Stream) -> Ints:
    """As a host that serves requests does, in arrays that it reuses."""
    setup, slates = _setup(), stream.empty_slates(SLATE)
    scores, groups, items = np.empty(ITEMS), np.empty(ITEMS, np.int32), np.empty(ITEMS, np.int32)
    strategy.start(setup)
    for slate, start, request in zip(slates, stream.starts, stream.requests(SLATE), strict=False):
        n, before = len(request.scores), np.r_[setup.merit, setup.exposure, setup.attention]
        scores[:n], groups[:n], items[:n] = request.scores, request.groups, request.items
        chosen = strategy.ranked(Request(scores[:n], groups[:n], request.slate, items[:n]))
        unchanged = np.array_equal(before, np.r_[setup.merit, setup.exposure, setup.attention])
        _require(unchanged, "It wrote to the arrays of `setup`, which only the host may do.")
        np.add.at(setup.exposure, request.groups[chosen], setup.attention[: request.slate])
        slate[: request.slate] = start + chosen
    return slates


def _run(strategy: Strategy | str = "system", recommender: Any = "oracle", **plug_ins: Any) -> Tables:
    """A small platform on which, for a day, only two items are on offer."""
    world = World(np.random.default_rng(0).beta(2, 5, (USERS, ITEMS)), np.arange(ITEMS) % GROUPS)
    small: dict[str, Any] = {
        "slate": SLATE,
        "requests": 3 * REQUESTS,
        "days": 4,
        "no_repeat": 4,
        "utility": "observed",
    }
    platform = Platform(world, strategy, recommender=recommender, **small, **plug_ins)

    def outage() -> Any:
        yield platform.env.timeout(36)
        platform.remove_items(range(2, ITEMS))
        yield platform.env.timeout(24)
        platform.add_items(range(2, ITEMS))

    platform.env.process(outage())
    return dict(platform.run().tables)


def _repeats(**plug_ins: Any) -> Tables:
    first, second = (_served(lambda: _run(**plug_ins)) for _ in range(2))
    same = pd.DataFrame.equals(first["exposures"], second["exposures"])
    _require(
        same,
        "A second run on the same seed differed. Set all state in `start`, and use only the randomness given.",
    )
    return first
