import numpy as np
import pandas as pd
import pytest

from simfair import SimfairError, ranking_ratios
from simfair.cli import settings_for
from simfair.experiments import cost_of_fairness
from simfair.results.views.cost_of_fairness import view

STEEP = "item,relevance,group\n01,0.9,$a\n02,0.8,$a\n03,0.7,$a\n04,0.6,b\n05,0.3,b\n06,0.2,b\n"


def study(*overrides):
    settings = settings_for("+experiment=cost_of_fairness", "points=11", *overrides)
    found = cost_of_fairness.read(settings)
    return found, cost_of_fairness.run(settings, found)


@pytest.fixture
def table(tmp_path):
    def write(text=STEEP):
        (tmp_path / "items.csv").write_text(text)
        return "data=table", f"data.log='{tmp_path / 'items.csv'}'"

    return write


def test_ties_do_not_make_fairness_free_by_default():
    found, result = study("repeats=3", "points=2")
    assert found.name == "user 13 of MovieLens-100k"
    costs = result.tables["summary"].query("case == 'all' and constraint != 'none'")["relative_cost"]
    assert (costs > 0).all()


def test_whole_stars_without_noise_are_said_to_tie():
    found, result = study("repeats=3", "user=405", "noise=0")
    assert found.name == "user 405 of MovieLens-100k"
    assert found.frame["group"].value_counts().to_dict() == {"Drama": 285, "Action": 98}
    assert result.counts["items_in_several_groups"] == 24
    plain = result.tables["summary"].query("constraint == 'none'")
    assert plain[["case", "seed"]].to_numpy().tolist() == [
        ["all", 0],
        ["sample", 0],
        ["sample", 1],
        ["sample", 2],
    ]
    assert plain["utility"].nunique() == 4
    shown = view(result)
    assert "Tied items" in shown.finding
    assert [chart.name for chart in shown.charts] == ["relevance", "cost_all", "cost_sample"]
    alone = study("seed=2", "repeats=1", "user=405", "noise=0")[1].tables["summary"]
    assert alone.query("constraint == 'none'")["utility"].iloc[-1] == plain["utility"].iloc[-1]


def test_yow_has_the_papers_37_articles(public_data):
    found, result = study("data=yow", f"data.path='{public_data / 'yow'}'", "repeats=2")
    ratings = found.frame.groupby("group")["value"]
    assert ratings.size().to_dict() == {"8157": 24, "9": 13}
    assert ratings.mean().tolist() == pytest.approx([3, 3.0769], abs=5e-5)
    assert ratings.var(ddof=0).tolist() == pytest.approx([0.6667, 0.5325], abs=5e-5)
    noise = result.tables["exposures"]["relevance"] - found.frame["relevance"]
    assert 0.03 < noise.std() < 0.07
    exact = study("data=yow", f"data.path='{public_data / 'yow'}'", "noise=0")[1]
    assert exact.tables["summary"]["utility"].tolist() == pytest.approx([6.897874] * 4, abs=5e-7)


def test_movielens_1m_from_a_local_copy(tmp_path):
    genres = ["Drama", "Comedy|Drama", "Action", "Action|Drama", "Comedy"]
    (tmp_path / "movies.dat").write_text("".join(f"{i}::Film ({i})::{g}\n" for i, g in enumerate(genres, 1)))
    (tmp_path / "ratings.dat").write_text(
        "".join(f"7::{i}::{6 - i}::97830076{i}\n" for i in range(1, 6)) + "2::1::1::978300769\n"
    )
    found, result = study("data=movielens", f"data.path='{tmp_path}'")
    assert found.frame[["group", "relevance"]].to_numpy().tolist() == [
        ["Drama", 1],
        ["Drama", 0.8],
        ["Action", 0.6],
    ]
    assert any("too few for a sample of 20" in note for note in result.notes)


def test_a_users_table_with_an_infeasible_constraint(table):
    _, result = study(*table())
    summary = result.tables["summary"]
    assert summary["utility"].tolist() == pytest.approx(
        [2.2004, 2.0838, np.nan, 2.1175], abs=5e-5, nan_ok=True
    )
    assert summary["feasible"].tolist() == [True, True, False, True]
    shown = view(result)
    assert "disparate treatment is infeasible above min_ratio=0.832" in shown.finding
    legends = [chart.draw(chart.numbers).legends[0].get_texts() for chart in shown.charts]
    assert [legends[0][0].get_text(), legends[1][-1].get_text()] == [r"\$a (3 items)", "Infeasible beyond"]


def test_the_saved_rankings_give_the_saved_exposure_and_favour_the_named_group(table):
    _, result = study(
        *table(), "groups=[b,'$a']", "min_ratio=[1.25,0]", "top_k=2", "constraints=[demographic_parity]"
    )
    items, rankings = result.tables["exposures"], result.tables["rankings"]
    assert items["item"].tolist() == ["01", "02", "03", "04", "05", "06"]
    lists = pd.Index(items["item"]).get_indexer(rankings["item"]).reshape(-1, 2)
    outcome = ranking_ratios(items["relevance"], items["group"], lists, weights=rankings["weight"][::2])
    assert outcome.exposure == pytest.approx(items["exposure_demographic_parity"])
    assert outcome.between("b", "$a").dpr == pytest.approx(1.25)


def test_rankings_too_long_to_save_are_left_out_with_a_note(table, monkeypatch):
    monkeypatch.setattr(cost_of_fairness, "MOST_ROWS", 10)
    found, result = study(*table())
    assert "rankings" not in result.tables
    assert len(result.tables["exposures"]) == 6
    assert "not saved" in " ".join(found.notes.sentences)


def test_a_table_of_several_users_ranks_one(table):
    text = "user_id,score,group\nann,1,a\nann,2,b\nbo,3,a\nbo,4,b\nbo,5,b\n"
    assert study(*table(text))[0].frame["relevance"].tolist() == [3, 4, 5]
    assert study(*table(text), "user=ann")[0].frame["relevance"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        (STEEP.replace("0.3", "-0.3"), [], "row 6: relevance is negative"),
        (STEEP.replace("04,", "01,"), [], "row 5: the item '01' is listed twice"),
        (STEEP.replace("$a", "b"), [], "two or more"),
        (STEEP.replace("relevance", "p"), [], "relevance=NAME"),
        (STEEP, ["groups=[b,c]"], "no item here is in 'c'"),
        (STEEP, ["sample=4"], "too few for a sample of 4"),
        (STEEP, ["min_ratio=[1.2,0.5]"], "needs the groups"),
        (STEEP, ["position_bias=[0.5,1]"], "must not increase"),
        (STEEP, ["data.items=more.csv"], "reads one table"),
    ],
)
def test_bad_tables_and_settings_are_named(table, text, overrides, message):
    with pytest.raises(SimfairError, match=message):
        study(*table(text), *overrides)
