from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import binom

import simfair
from simfair.strategies import BUILT_IN, TFROM, DetConstSort, FairRec, FairTopK, OfflineTFROM, TaxRank, Welf
from simfair.strategies.fair_top_k import least_protected
from simfair.strategies.registry import build, built_in
from simfair.strategies.slate import EMPTY, Setup, SlateStrategy, Stream
from tests.reference import published as plain

ATTENTION = np.array([1, 0.63, 0.47])
MERIT = np.array([0.41, 0.27, 0.17, 0.09, 0.06])
OF_SLATES = [name for name in BUILT_IN if issubclass(built_in(name), SlateStrategy) and name != "lp"]


def stream_of(scores, groups):
    """Each is a list with one row for each request."""
    flat = np.concatenate(scores).astype(float)
    starts = np.cumsum([0, *map(len, scores)])
    return Stream(starts, flat, np.concatenate(groups).astype(np.int32), np.arange(len(flat), dtype=np.int32))


def drawn(sizes, n_groups, seed=0):
    """Later groups score higher."""
    rng = np.random.default_rng(seed)
    groups = [rng.integers(0, n_groups, n) for n in sizes]
    return stream_of([rng.random(len(own)) + 0.5 * own / n_groups for own in groups], groups)


def run(strategy, stream, merit=MERIT, attention=ATTENTION, labels=()):
    """Each slate as indices into its own request, and the groups' exposure."""
    merit, attention, rng = np.array(merit, float), np.array(attention, float), np.random.default_rng(0)
    setup = Setup(merit, np.zeros(len(merit)), attention, rng, len(stream.starts) - 1, labels=labels)
    slates = strategy.rank_all(setup, stream)
    own = [(row[row != EMPTY] - start).tolist() for row, start in zip(slates, stream.starts, strict=False)]
    return own, setup.exposure


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("cpfair", {"weight": 2}),
        ("min_regularizer", {"weight": 5}),
        ("elasticrank", {"weight": 0.3, "tax": 1.4, "anchor": 0.5}),
        ("proportional", {"floor": 0.9, "gain": 0.1, "relative": False}),
        ("proportional", {"floor": 0.9, "gain": 0.1, "relative": True}),
        ("stationary", {"floor": 0.9, "step": 0.05, "penalty": 0.3, "adam": False}),
        ("stationary", {"floor": 0.9, "step": 0.05, "penalty": 0.3, "adam": True}),
        ("fairsync", {"floor": 0.7, "step": 0.05, "batch": 1}),
        ("fairsync", {"floor": 0.7, "step": 0.05, "batch": 4}),
        ("offr", {"weight": 0.4, "two_sided": True, "curvature": 3, "smoothing": 0.5, "pacing": 20}),
        ("offr", {"weight": 0.8, "two_sided": False, "curvature": 1, "smoothing": 0.1, "pacing": 0}),
    ],
)
def test_a_price_method_ranks_as_its_formula_does(name, settings):
    stream = drawn([12, 9, 2, 14] * 15, 5)
    known = {"min_regularizer": {"horizon": 60}, "offr": {"slate_weight": ATTENTION.sum()}}.get(name, {})
    rule = partial(getattr(plain, name), **settings, **known)
    expected = plain.ranked_by_price(rule, stream.requests(3), MERIT, ATTENTION)
    assert run(build({"name": name, **settings}, {}), stream)[0] == expected
    assert expected != plain.ranked_by_price(lambda *_: np.zeros(5), stream.requests(3), MERIT, ATTENTION)


@pytest.mark.parametrize("name", OF_SLATES)
@pytest.mark.parametrize("n_groups", [1, 6, 5000])
def test_slates_are_full_with_few_candidates_negative_scores_and_groups_of_no_merit(name, n_groups):
    sizes = [0, 1, 2, 3, 30, 8] * 4
    stream = drawn(sizes, n_groups)
    stream.scores[:] = np.round(stream.scores - 1, 1)
    merit = (np.arange(n_groups) + 1) % 3
    slates, exposure = run(build(name, {}), stream, merit / merit.sum())
    expected = np.zeros(n_groups)
    for slate, size, start in zip(slates, sizes, stream.starts, strict=False):
        assert len(slate) == len(set(slate) & set(range(size))) == min(size, 3)
        np.add.at(expected, stream.groups[start:][slate], ATTENTION[: len(slate)])
    assert exposure == pytest.approx(expected)


def test_tfrom_by_hand():
    """Groups are due 0.75 each of the first slate, so its top slot is a gap. Then only the second group has room."""
    stream = stream_of([[4, 3, 2, 1]] * 2, [[0, 0, 1, 1]] * 2)
    assert run(TFROM(), stream, [0.5, 0.5], [1, 0.5])[0] == [[1, 0], [2, 3]]


def test_offline_tfrom_lets_the_worse_served_request_choose_first():
    """The first group is due 1.5 of 3: one top slot, then one second slot, which goes to whoever missed the top."""
    stream = stream_of([[4, 3, 2, 1]] * 2, [[0, 0, 1, 1]] * 2)
    slates, exposure = run(OfflineTFROM(), stream, [0.5, 0.5], [1, 0.5])
    assert sorted(slates) == [[0, 2], [2, 0]]
    assert exposure.tolist() == [1.5, 1.5]


def test_offline_tfrom_gives_a_gap_to_the_least_exposed_group():
    """No group has room for a whole slot but the last, which has no candidates."""
    stream = stream_of([[2, 1]] * 2, [[0, 1]] * 2)
    assert sorted(run(OfflineTFROM(), stream, [0.2, 0.2, 0.6], [1])[0]) == [[0], [1]]


def test_detconstsort_is_the_papers_walk():
    stream, merit = drawn([25, 6, 12] * 40, 4), np.array([0.4, 0.3, 0.2, 0.1])
    expected = [plain.detconstsort(r.scores, r.groups, merit, r.slate) for r in stream.requests(10)]
    assert run(DetConstSort(), stream, merit, np.ones(10))[0] == expected


@pytest.mark.parametrize(("proportion", "significance"), [(0.5, 0.1), (0.7, 0.15), (0.3, 0.3), (0.1, 0.1)])
def test_fair_top_k_has_the_strictest_table_that_a_drawn_ranking_rarely_fails(proportion, significance):
    counts = np.array(list(product([0, 1], repeat=12))).cumsum(axis=1)
    chances = proportion ** counts[:, -1] * (1 - proportion) ** (12 - counts[:, -1])
    tables = binom.ppf(np.linspace(significance, 1e-9, 400)[:, None], np.arange(1, 13), proportion)
    expected = next(t for t in tables if chances @ (counts < t).any(axis=1) <= significance)
    assert least_protected(12, proportion, significance).tolist() == expected.tolist()


def test_fair_top_k_by_hand():
    """At 0.7, prefixes need 0, 0, 1, 2 and 2 protected, which 8.4% of draws fail; 0, 1, 1, 2, 2, 12.8%."""
    stream = stream_of([[9, 8, 7, 6, 5, 2, 1]] * 2, [[0, 0, 0, 0, 0, 1, 1]] * 2)
    ranked = partial(run, stream=stream, attention=np.ones(5), labels=["major", 7])
    assert ranked(FairTopK(7, 0.7, 0.11), merit=[0.9, 0.1])[0] == [[0, 1, 5, 6, 2]] * 2
    assert ranked(FairTopK(significance=0.11), merit=[0.3, 0.7])[0] == [[0, 1, 2, 3, 4], [0, 1, 5, 6, 2]]
    with pytest.raises(simfair.SimfairError, match="Did you mean 'major'"):
        ranked(FairTopK(["majr"]), merit=[0.3, 0.7])


def test_fairrec_is_the_papers_when_each_item_is_a_group():
    scores = np.random.default_rng(0).random((20, 16)) + np.linspace(0, 1, 16)
    slates, _ = run(FairRec(0.8), stream_of(scores, [np.arange(16)] * 20), np.full(16, 1 / 16), np.ones(4))
    assert slates == plain.fairrec(scores, 0.8, 4)


@pytest.mark.parametrize(
    ("tax", "expected"), [(1, [800, 400, 400]), (2, [1600 / 3] * 3), (0.5, [800, 1600 / 3, 800 / 3])]
)
def test_taxrank_meets_its_quotas(tax, expected):
    """Scores sum as 2 : 1 : 1 and merits as 1 : 2 : 2, or at the low tax 1 : 1 : 2, where the first is always shown."""
    noise = np.random.default_rng(0).normal(0, 0.05, (800, 3))
    stream = stream_of(noise - noise.mean(axis=0) + [0.8, 0.4, 0.4], [[0, 1, 2]] * 800)
    merit = np.array([0.2, 0.4, 0.4] if tax >= 1 else [0.25, 0.25, 0.5])
    assert TaxRank(tax).quotas(merit, stream, 2) == pytest.approx(expected)
    assert run(TaxRank(tax, 0.02), stream, merit, [1, 1])[1] == pytest.approx(expected, abs=25)


def test_taxrank_with_little_smoothing_is_the_best_assignment():
    stream = stream_of([[0.9, 0.8], [0.9, 0.1], [0.5, 0.6], [0.7, 0.3]], [[0, 1]] * 4)
    assert run(TaxRank(1e6, 0.001), stream, [0.5, 0.5], [1])[0] == [[1], [0], [1], [0]]


def test_welf_maximises_its_objective():
    """Two kinds of request choose one of two items, so the objective has two variables."""
    scores, merit = np.array([[1, 0.2], [0.3, 0.2]]), np.array([0.2, 0.8])

    def welfare(second):
        utility = scores[:, 0] + second * (scores[:, 1] - scores[:, 0])
        ratio = np.array([1 - second.mean(), second.mean()]) / merit
        return 0.7 * np.log(utility + 1e-3).mean() - 0.3 * merit @ (ratio + 1e-3) ** -1

    best = minimize(lambda second: -welfare(second), [0.5, 0.5], bounds=[(0, 1)] * 2).x
    stream = stream_of(np.tile(scores, (1000, 1)), [[0, 1]] * 2000)
    slates, _ = run(Welf(0.3, curvature=2, steps=200), stream, merit, [1])
    assert np.reshape(slates, (-1, 2)).mean(axis=0) == pytest.approx(best, abs=0.04)


@pytest.mark.parametrize("name", ["fairsync", "stationary", "offr", "tfrom", "fair_top_k"])
def test_a_saved_reranker_goes_on_as_the_original_after_a_new_group(name):
    rng = np.random.default_rng(0)
    original = simfair.Reranker(
        pd.DataFrame({"item": range(20), "group": np.arange(20) % 4}), build(name, {}), slate=10
    )
    for scores in rng.random((30, 20)):
        original.rank(np.arange(20), scores)
    original.add_items(pd.DataFrame({"item": range(20, 30), "group": 4}))
    copy, later = simfair.Reranker.from_json(original.to_json()), rng.random((30, 30))
    later[:, 20:] -= 0.5
    slates = [[ranker.rank(np.arange(30), scores) for scores in later] for ranker in (original, copy)]
    assert np.array_equal(*slates)
    assert np.max(slates) >= 20
