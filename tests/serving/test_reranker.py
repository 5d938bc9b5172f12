import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simfair
from simfair import Reranker
from simfair.strategies import PMMF, TFROM, FairSync, Guarantee, Optimum, SlateStrategy, TwoLevel
from tests.serving.streams import WEIGHTS, made_up, ratios, requests_of

CANDIDATES, ITEMS = made_up()
REQUESTS = requests_of(CANDIDATES)


class Rotate(SlateStrategy):
    def start(self, setup):
        self.seen, self.rng, self.clicks = np.zeros(setup.n_groups), setup.rng, 0

    def rank(self, request):
        noisy = request.scores + self.rng.random(len(request.scores)) - 0.01 * self.seen[request.groups]
        best = np.argsort(-noisy)[: request.slate]
        np.add.at(self.seen, request.groups[best], 1)
        return best

    def observe(self, feedback):
        self.clicks += int(feedback.clicks.sum())


def served(reranker, requests):
    return [item for request in requests for item in reranker.rank(*request).tolist()]


@pytest.mark.parametrize("strategy", [Guarantee(0.9, 1.5), PMMF(), Rotate()], ids=lambda s: s.name)
def test_it_ranks_as_rerank_does(strategy):
    expected = simfair.rerank(CANDIDATES, ITEMS, strategy, horizon=1000)
    reranker = Reranker(ITEMS, strategy, horizon=1000)
    assert served(reranker, REQUESTS) == expected["item"].tolist()
    assert reranker.exposure()["ratio"].tolist() == pytest.approx(ratios(expected, ITEMS).tolist())


@pytest.mark.parametrize("merit", ["size", "score"])
@pytest.mark.parametrize(
    "strategy",
    [Guarantee(0.8, minimum={7: 200}), FairSync(), TFROM(), TwoLevel(), Rotate()],
    ids=lambda s: s.name,
)
def test_a_loaded_copy_ranks_as_the_original(strategy, merit, tmp_path):
    reranker = Reranker(ITEMS, strategy, merit=merit, horizon=200)
    served(reranker, REQUESTS[:100])
    reranker.add_items(pd.DataFrame({"item": [1000], "group": [8]}))
    served(reranker, REQUESTS[100:150])
    reranker.save(path := tmp_path / "reranker.json")
    copies = (
        Reranker.load(path, strategy if strategy.name == "rotate" else None),
        pickle.loads(pickle.dumps(reranker)),
    )
    expected = served(reranker, REQUESTS[150:300])
    assert all(served(copy, REQUESTS[150:300]) == expected for copy in copies)
    assert list(tmp_path.iterdir()) == [path]


def test_files_that_cannot_be_loaded(tmp_path):
    text, path = Reranker(ITEMS).to_json(), tmp_path / "reranker.json"
    saved = json.loads(text)
    for content, message in (
        (text[:-99], "damaged"),
        ("[]", "damaged"),
        (json.dumps(saved | {"items": [1]}), "damaged"),
        (json.dumps(saved | {"state": {}}), "damaged"),
        (json.dumps(saved | {"format": 2}), "format 2"),
        (Reranker(ITEMS, Rotate()).to_json(), "the strategy 'rotate'"),
    ):
        path.write_text(content)
        with pytest.raises(simfair.SimfairError, match=message):
            Reranker.load(path)


def test_a_save_that_fails_leaves_the_old_file(tmp_path):
    reranker, path = Reranker(ITEMS, Rotate()), tmp_path / "reranker.json"
    reranker.save(path)
    before, reranker.strategy.model = path.read_text(), {1, 2}
    with pytest.raises(simfair.SimfairError, match=r"Cannot save rotate\.model"):
        reranker.save(path)
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("ids", "scores", "message"),
    [
        ([1, 2], [1, np.nan], "item 2 has the score nan"),
        ([1, 2], [np.inf, 1], "item 1 has the score inf"),
        ([1, 2], [1, -1], "scores of 0 or more"),
        (np.array([1, 999]), [1, 2], "item 999 is unknown"),
        ([1, "x"], [1, 2], "item 'x' is unknown"),
        ([1, 2, 1], [1, 2, 3], "item 1 is among the candidates twice"),
        ([1, 2], [1], "2 item ids"),
        ([1, 2], ["high", 1], "must be numbers"),
        ([[1], [2]], [1, 2], "flat list"),
        (5, [1], "flat list"),
    ],
)
def test_a_bad_request_changes_nothing(ids, scores, message):
    reranker = Reranker(ITEMS, merit="score")
    served(reranker, REQUESTS[:20])
    before = reranker.to_json()
    with pytest.raises(simfair.SimfairError, match=message):
        reranker.rank(ids, scores)
    reranker.boosts(), reranker.shortfalls()
    assert reranker.to_json() == before
    assert len(reranker.rank([1, 2], [1, 2])) == 2


def test_ids_of_any_kind_and_few_candidates():
    wide = [-(2**63), 2**40, 2**41, 2**63 - 1]
    for ids in wide, [2**64 - 1, 0, 1, 2], ["a", "007", "7", "é"]:
        reranker = Reranker(pd.DataFrame({"item": ids, "group": "all"}))
        assert reranker.rank(ids, [1, 4, 2, 3]) == [ids[1], ids[3], ids[2], ids[0]]
        assert Reranker.from_json(reranker.to_json()).rank(pd.Series(ids[:2]), [1, 4]).tolist() == ids[1::-1]
        assert reranker.rank([], []) == []
    assert reranker.rank(np.array([7]), [1]).tolist() == [7]  # a file's ids are text


def test_boosts_alone_give_nearly_the_floor():
    reranker = Reranker(ITEMS)
    served(reranker, REQUESTS)
    boosts = reranker.boosts()
    boosted = CANDIDATES.assign(score=CANDIDATES["score"] + (CANDIDATES["item"] % 8).map(boosts))
    assert boosts[0] == 0 < boosts[6] < boosts[7]
    assert ratios(simfair.rerank(boosted, ITEMS, Guarantee(0)), ITEMS).min() == pytest.approx(0.8, abs=0.03)


def test_stateless_servers_share_one_table_of_boosts():
    keeper, requests = Reranker(ITEMS, horizon=9000), REQUESTS * 3
    for first in range(0, 9000, 100):
        boosts, batch = keeper.boosts().to_numpy(), requests[first : first + 100]
        slates = [ids[np.argsort(-scores - boosts[ids % 8])[:10]] for ids, scores in batch]
        for request in batch[::10]:
            keeper.rank(*request, count=False)
        keeper.count(np.concatenate(slates), np.tile(np.arange(1, 11), 100))
    assert keeper.requests == 9000
    assert 0.795 <= keeper.exposure()["ratio"].min() < 0.83


def test_counts_and_clicks_are_checked():
    reranker = Reranker(ITEMS, Rotate(), slate=2)
    reranker.count([3, 4])
    reranker.observe([3, 4], [1, 0])
    for call in (
        lambda: reranker.count([1, 2], [0, 1]),
        lambda: reranker.count([1, 999]),
        lambda: reranker.observe([1], [2]),
    ):
        with pytest.raises(simfair.SimfairError):
            call()
    assert reranker.exposure()["exposure"].tolist() == [0, 0, 0, 1, WEIGHTS[1], 0, 0, 0]
    assert reranker.strategy.clicks == 1


def test_a_group_is_owed_exposure_only_while_it_is_on_offer():
    """Group 7 is there for the last two thirds, and group 6 for the first two."""
    reranker = Reranker(ITEMS[ITEMS["group"] < 7], merit=dict.fromkeys(range(7), 2), horizon=3000)

    def serve(requests, without):
        served(reranker, [(ids[ids % 8 != without], scores[ids % 8 != without]) for ids, scores in requests])

    serve(REQUESTS[:1000], 7)
    with pytest.raises(simfair.SimfairError, match="merit lacks the group 7"):
        reranker.add_items(ITEMS)
    with pytest.raises(simfair.SimfairError, match="already in the group 0"):
        reranker.add_items(ITEMS.assign(group=1))
    reranker.add_items(ITEMS, merit={7: 2})
    serve(REQUESTS[1000:2000], None)
    reranker.remove_items(ITEMS["item"][ITEMS["group"] == 6])
    serve(REQUESTS[2000:], 6)
    table = reranker.exposure()
    assert table["merit"][6:].tolist() == pytest.approx([(1 / 7 + 1 / 8) / 3] * 2)
    assert table["ratio"].drop(6).min() >= 0.8 - 1e-6
    assert table["ratio"][6] > 0.76  # it left without notice


def test_threads_lose_no_exposure():
    reranker = Reranker(ITEMS, horizon=3000)
    with ThreadPoolExecutor(6) as pool:
        slates = list(pool.map(lambda request: reranker.rank(*request), REQUESTS))
    counted = np.bincount(np.concatenate(slates) % 8, np.tile(WEIGHTS, 3000))
    assert reranker.exposure()["exposure"].tolist() == pytest.approx(counted.tolist())
    assert reranker.shortfalls().empty


def test_two_rerankers_do_not_share_a_strategy():
    strategy = Guarantee()
    first, second = Reranker(ITEMS, strategy), Reranker(ITEMS, strategy)
    assert served(first, REQUESTS[:100]) == served(second, REQUESTS[:100])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": Optimum()}, "cannot serve"),
        ({"strategy": 0.8}, "Give one such as"),
        ({"merit": "sise"}, "Did you mean 'size'"),
        ({"merit": dict.fromkeys(range(8), -1)}, "0 or more"),
        ({"merit": dict.fromkeys(range(8), 0)}, "Every group's merit is 0"),
        ({"slate": 0}, "slate is 0"),
        ({"horizon": 2.5}, "horizon is 2.5"),
        ({"position_bias": [0.5, 1]}, "must not increase"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(simfair.SimfairError, match=message):
        Reranker(ITEMS, **settings)


def test_serving_loads_nothing_heavy(tmp_path):
    Reranker(ITEMS).save(tmp_path / "r.json")
    code = "import simfair, sys; simfair.Reranker.load(sys.argv[1]).rank([1], [1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path / "r.json"], text=True).split()
    assert not {"torch", "hydra", "matplotlib", "duckdb", "sklearn"} & set(loaded)


def test_a_file_with_an_earlier_layout_of_records_finishes_its_horizon():
    candidates, items = made_up(1000, groups=3)
    reranker, fresh = (
        Reranker.load(Path(__file__).with_name("format_1.json")),
        Reranker(items, Guarantee(0.9), horizon=1000),
    )
    served(fresh, requests_of(candidates)[:500])
    assert reranker.boosts().tolist() == pytest.approx(fresh.boosts().tolist(), abs=0.05)
    served(reranker, requests_of(candidates)[500:])
    assert 0.9 <= reranker.exposure()["ratio"].min() < 0.905
