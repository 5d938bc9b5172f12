import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import simfair
from simfair.results.views import view_of
from tests.serving.streams import made_up, ratios, requests_of, worth

CANDIDATES, ITEMS = made_up(600)
QUICK = "+experiment=rerank", "strategies=[guarantee]", "floors=[]", "report=false"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ITEMS.to_csv("items.csv", index=False)


def run(candidates, *overrides, quick=QUICK):
    candidates.to_csv("candidates.csv", index=False)
    return simfair.run(*quick, "candidates=candidates.csv", "data.items=items.csv", *overrides)


def test_a_table_gives_costs_boosts_and_a_reranker(tmp_path):
    result = run(
        CANDIDATES,
        "floor=0.9",
        "floors=[0.7]",
        "hydra.run.dir=out",
        "strategies=[guarantee,fairco]",
        quick=QUICK[:1],
    )
    summary = result.tables["summary"].set_index("strategy")
    slates, best = (
        simfair.rerank(CANDIDATES, ITEMS, simfair.strategies.Guarantee(floor)) for floor in (0.9, 0)
    )
    assert summary.index.tolist() == ["system", "guarantee", "fairco", "optimum"]
    assert summary["cost"]["guarantee"] == pytest.approx(1 - worth(slates).sum() / worth(best).sum())
    assert summary["worst_ratio"]["guarantee"] == pytest.approx(ratios(slates, ITEMS).min())
    assert (
        summary["excess_cost"]["fairco"]
        > summary["excess_cost"]["guarantee"]
        > summary["excess_cost"]["optimum"]
        == 0
    )
    assert result.facts["least_cost"] == pytest.approx(summary["cost"]["optimum"], rel=0.01)

    reranker = simfair.Reranker.load("out/reranker.json")
    assert [i for request in requests_of(CANDIDATES) for i in reranker.rank(*request)] == slates[
        "item"
    ].tolist()
    boosts, later = (
        pd.read_csv("out/boosts.csv").set_index("group")["boost"],
        CANDIDATES.query("request >= 300"),
    )
    fixed = simfair.rerank(
        later.assign(score=later["score"] + (later["item"] % 8).map(boosts)),
        ITEMS,
        simfair.strategies.System(),
    )
    assert result.tables["later_half"]["worst_ratio"][0] == pytest.approx(ratios(fixed, ITEMS).min())
    assert "No policy meets a floor of 0.9" in (tmp_path / "out/report.html").read_text("utf-8")


def test_matrices_and_groups_in_the_table_give_the_same():
    ordered = CANDIDATES.sort_values(["request", "item"])
    expected = run(ordered).tables["summary"]["cost"].tolist()
    sparse.save_npz("scores.npz", sparse.coo_array((ordered["score"], (ordered["request"], ordered["item"]))))
    assert run(ordered, "candidates=scores.npz").tables["summary"]["cost"].tolist() == pytest.approx(expected)
    alone = ordered.assign(genre=ordered["item"] % 8).rename(columns={"score": "p"})
    result = run(alone, "data=table", "data.items=null", "data.columns.group=genre", "score=p")
    assert result.tables["summary"]["cost"].tolist() == pytest.approx(expected)


def test_clicks_are_estimated_from_a_randomised_log():
    candidates, _ = made_up(6000, depth=5)
    place, chance = candidates.index % 5 + 1, candidates["score"].clip(upper=2) / 2
    click = np.random.default_rng(1).random(len(candidates)) < chance / place
    logged = candidates.join(
        pd.DataFrame({"position": place, "click": click * 1, "propensity": 0.2})[place <= 2]
    )
    result = run(logged, "slate=2")
    shown = result.tables["exposures"]
    truth = (shown["score"].clip(upper=2) / 2 / shown["position"]).sum() / 6000
    rows = result.tables["clicks"].query("strategy == 'guarantee'")
    assert (
        (rows["clicks_low"] < truth) & (truth < rows["clicks_high"]) & (rows["clicks_high"] < 1.15 * truth)
    ).all()
    assert "not 1" not in view_of("rerank", result).tables[2].note
    assert (
        "not 1"
        in view_of("rerank", run(logged.replace({"propensity": {0.2: 0.5}}), "slate=2")).tables[2].note
    )


def test_a_floor_out_of_reach_is_explained():
    result = run(CANDIDATES[CANDIDATES["item"] % 8 < 7])
    assert "cannot meet a floor of 0.8" in view_of("rerank", result).finding
    assert any("'7' got 0.0% of its due, as it had no candidates" in note for note in result.notes)


def test_a_recommenders_scores():
    result = simfair.run(*QUICK, "recommender=popular", "requests=500", "depth=300", "floor=0.5")
    assert (
        result.facts | {"requests": 500, "candidates": 150_000, "merit": "utility", "unit": "user"}
        == result.facts
    )
    assert result.tables["summary"]["reached"].tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("candidates", "overrides", "message"),
    [
        (CANDIDATES.replace({"item": {5: 999}}), [], "'999' is not in data.items"),
        (pd.concat([CANDIDATES, CANDIDATES[:1]]), [], "row 24,?002.*in its request twice"),
        (CANDIDATES.drop(columns="request"), [], "request"),
        (CANDIDATES.assign(propensity=2, click=0), [], "from 0 to 1"),
        (CANDIDATES, ["merit=utility"], "do not tell utility"),
        (CANDIDATES, ["candidates=null"], "Add candidates=FILE"),
    ],
)
def test_mistakes_are_named(candidates, overrides, message):
    with pytest.raises(simfair.SimfairError, match=message):
        run(candidates, *overrides)
