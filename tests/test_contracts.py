"""Every built-in passes the contract tests, and each mistake that they name is caught."""

import numpy as np
import pytest

from simfair import testing
from simfair.live.measures import METRICS
from simfair.strategies import BUILT_IN, SlateStrategy
from simfair.strategies.registry import build


@pytest.mark.parametrize(
    "name", [name for name in BUILT_IN if name != "pd"]
)  # which orders a log, not slates
def test_strategy(name):
    testing.check_strategy(build(name, {}))


@pytest.mark.parametrize("name", ["position", "cascade"])
def test_click_model(name):
    testing.check_click_model(name)


@pytest.mark.parametrize("name", [None, "oracle"])
def test_recommender(name):
    testing.check_recommender(name)


@pytest.mark.parametrize("name", METRICS)
def test_metric(name):
    testing.check_metric(name)


class Plain(SlateStrategy):
    def rank(self, request):
        return np.argsort(-self.worth(request))[: request.slate]


class Remembers(Plain):
    calls = 0

    def worth(self, request):
        self.calls += 1
        return request.scores * (1 if self.calls < 90 else -1)


class Keeps(Plain):
    def start(self, setup):
        self.last = np.zeros(1)

    def worth(self, request):
        self.last, last = request.scores, self.last
        return request.scores + last[0] * request.groups


class Books(Plain):
    def start(self, setup):
        self.setup = setup

    def worth(self, request):
        self.setup.exposure[0] += 1
        return request.scores


class Renames(Plain):
    def __init__(self, weight):
        self.w = weight

    def worth(self, request):
        return request.scores + self.w * request.groups


class AlwaysThree(SlateStrategy):
    def rank(self, request):
        return [0, 1, 2]


@pytest.mark.parametrize(
    ("check", "given", "message"),
    [
        (testing.check_strategy, Remembers(), "second time"),
        (testing.check_strategy, Keeps(), "reuses"),
        (testing.check_strategy, Books(), "wrote to"),
        (testing.check_strategy, Renames(1), "same name"),
        (testing.check_strategy, AlwaysThree(), "different indices"),
        (testing.check_click_model, lambda slate: np.full(3, 0.5), "each of 2 slots"),
        (
            testing.check_click_model,
            lambda slate: np.random.default_rng().random(len(slate.items)),
            "second run",
        ),
        (testing.check_metric, lambda tables: "high", "not a number"),
        (testing.check_metric, lambda tables: len(tables["groups"].pop("seed")), "changed the tables"),
        (testing.check_metric, lambda tables: tables["groups"].at[0, "exposure_share"], "order of groups"),
    ],
)
def test_mistakes_are_caught(check, given, message):
    with pytest.raises(AssertionError, match=message):
        check(given)
