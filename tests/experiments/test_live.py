import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import simfair
from simfair.cli import settings_for
from simfair.errors import SimfairError
from simfair.experiments import live, live_frontier
from simfair.metrics.pareto import cheapest_mixture
from simfair.results.views.live import view
from simfair.results.views.live_frontier import view as frontier_view

SMALL = [
    "+experiment=live",
    "data=table",
    "data.min_group_items=0",
    "requests=400",
    "slate=3",
    "days=3",
    "recommender=factors",
]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("live") / "log.csv"
    item = rng.integers(24, size=4000)
    rows = {
        "user": [f"u{user}" for user in rng.integers(30, size=4000)],
        "item": [f"film {i}" for i in item],
        "group": np.array(["news", "$art$", "sport"])[item % 3],
        "click": (rng.random(4000) < 0.15 + 0.2 * (item % 3)).astype(int),
    }
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def compute(log, *overrides):
    settings = settings_for(*SMALL, f"data.log={log}", *overrides)
    return live.run(settings, live.read(settings))


@pytest.fixture(scope="module")
def result(log):
    return compute(log, "strategies=[linear,price]", "utility=both", "repeats=3", "churn=1", "users=20")


def test_the_summary_follows_from_the_exposures(result):
    summary, exposures = (result.tables[name].query("seed == 0") for name in ("summary", "exposures"))
    assert len(summary) == 5
    for row in summary.itertuples():
        arm = "strategy == @row.strategy and utility_source == @row.utility_source and seed == 0"
        own, groups = exposures.query(arm), result.tables["groups"].query(arm).set_index("group")
        weight = 1 / np.log2(1.0 + own["position"].astype(float))
        ratio = weight.groupby(own["group"].astype(str)).sum() / groups["utility_share"]
        assert (row.clicks, row.exposures) == (own["click"].sum(), len(own))
        assert row.ctr == pytest.approx(own["click"].mean())
        assert row.inverse_hhi == pytest.approx(ratio.sum() ** 2 / (ratio**2).sum())
        assert 0 < row.worst_tenth < row.expected_clicks / row.exposures


def test_exposures_carry_the_users_own_ids(result, log):
    exposures, given = result.tables["exposures"], pd.read_csv(log)
    assert set(zip(exposures["item"], exposures["group"], strict=True)) <= set(
        zip(given["item"], given["group"], strict=True)
    )
    assert set(exposures["user"]) < set(given["user"])
    assert any("20 of the 30 users" in note for note in result.notes)


def test_intervals_are_paired_over_seeds(result):
    summary = result.tables["summary"]
    price, system = (summary.query(arm)["clicks"] for arm in ("strategy == 'price'", "strategy == 'system'"))
    row = result.tables["differences"].query("strategy == 'price' and metric == 'clicks'").iloc[-1]
    assert (row.low, row.high) == pytest.approx(ttest_rel(price[1::2], system).confidence_interval())


def test_the_view_draws(result):
    shown = view(result)
    assert {"Clicks", "1/HHI", "Worst tenth's CTR"} <= set(shown.tables[0].cells)
    assert [bool(chart.draw(chart.numbers).axes) for chart in shown.charts] == [True] * 4


def test_a_seed_gives_one_result_whatever_runs_beside_it(result, log, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.chdir(tmp_path)
    same = "strategy=price", "seed=2", "repeats=1", "churn=1", "users=20", "report=false"
    alone = simfair.run(*SMALL, f"data.log={log}", *same).tables["summary"].iloc[-1]
    beside = result.tables["summary"].iloc[-1]
    assert (alone.clicks, alone.inverse_hhi) == (beside.clicks, beside.inverse_hhi)


@pytest.mark.parametrize("recommender", ["buir", "tisasrec", "kda", "popular"])
def test_other_recommenders_retrain_in_the_loop(log, recommender):
    quick = "strategy=price", "repeats=1", "retrain_epochs=1", "history=5", "no_repeat=0", "utility=fair"
    system, price = compute(log, f"recommender={recommender}", *quick).tables["summary"].itertuples()
    assert price.inverse_hhi > max(2.8, system.inverse_hhi)


def test_a_table_of_exposures_past_its_limit_is_left_out(log, monkeypatch):
    monkeypatch.setattr(live, "MOST_ROWS", 2000)
    result = compute(log, "strategy=random", "repeats=1")
    assert "exposures" not in result.tables
    assert any("exposures.parquet" in note for note in result.notes)


def test_kuairand(public_data):
    data = "data=kuairand", f"data.path={public_data / 'kuairand-pure-part'}"
    settings = settings_for(
        "+experiment=live", *data, "strategy=price", "repeats=1", "requests=2000", "days=3"
    )
    result = live.run(settings, live.read(settings))
    system, price = result.tables["summary"]["evenness"]
    assert result.facts["auc"] > 0.65
    assert system < 0.8 < 0.95 < price


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_the_recommender_beats_random_on_kuairand_as_a_table(public_data, seed):
    folder = public_data / "kuairand-pure-part"
    files = f"data.log={next(folder.glob('log_*'))}", f"data.items={next(folder.glob('video_*'))}"
    data = "data=table", *files, "data.columns.item=video_id", "data.columns.group=tag"
    run = "recommender=factors", "strategy=random", "repeats=1", f"seed={seed}", "requests=8000"
    settings = settings_for("+experiment=live", *data, *run)
    system, random = live.run(settings, live.read(settings)).tables["summary"]["ctr"]
    assert system > 0.24
    assert system > random


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["strategy=pd"], "orders a whole log"),
        (["utility=fair", "random_study=0"], "Raise random_study or random_share"),
        (["warmup_count=1200"], "would never act"),
        (["retrain_epochs=1000000000"], "retrain_epochs"),
        (["click_model=cascades"], "no click model"),
        (["metrics=[no.such]"], "Cannot load no.such"),
        (["strategies=[price,price]"], "price twice"),
        (["slate=30"], "Lower slate"),
        (["requests=1000000000"], "Lower requests"),
        (["retrain_hours=0.0001"], "Raise retrain_hours"),
        (["utility.estimator=gru"], "trained on random exposures"),
        (["data.columns.user=none"], "needs a user"),
    ],
)
def test_bad_settings_are_refused(log, overrides, message):
    with pytest.raises(SimfairError, match=message):
        compute(log, *overrides)


def test_two_settings_of_one_strategy_are_compared_in_one_run(log):
    result = compute(log, "strategies=[{name:price,strength:0},{name:price,strength:5}]", "repeats=1")
    ratios = result.tables["summary"].set_index("strategy")["worst_ratio"]
    assert ratios["system"] == ratios["price strength=0"] < ratios["price strength=5"]
    assert list(result.tables["exposures"]["strategy"].cat.categories) == list(ratios.index)


def test_a_small_catalogue_leaves_the_policies_a_choice(log):
    """Fairness has its price here, which a long `no_repeat` would hide."""

    def cost(*overrides):
        run = compute(log, "strategy=fairness_only", "repeats=1", "requests=2000", *overrides)
        system, fair = run.tables["summary"]["expected_clicks"]
        return 1 - fair / system

    assert cost() == pytest.approx(cost("no_repeat=0"), abs=0.03)
    assert cost("no_repeat=100") < 0.03 < 0.1 < cost()


def test_the_frontier_gives_costs_at_equal_fairness(log):
    small = *SMALL[1:], f"data.log={log}", "strategies=[fairco,guarantee,random]", "points=3", "repeats=2"
    settings = settings_for("+experiment=live_frontier", *small)
    result = live_frontier.run(settings, live.read(settings))
    frontier, levels = result.tables["frontier"], result.tables["equal_fairness"]
    assert frontier["gain"].dropna().tolist() == [0.0002, 0.002, 0.02]
    assert frontier["floor"].dropna().tolist() == [0.5, 0.75, 1]
    costs = levels.query("measure == 'worst_ratio' and strategy == 'guarantee'")["cost"].dropna()
    assert costs.is_monotonic_increasing
    assert 0 < costs.iloc[0] < frontier.query("strategy == 'guarantee'")["cost"].max()
    shown = frontier_view(result)
    assert "To raise the worst group's ratio" in shown.finding
    assert shown.charts[0].draw(frontier).axes


def test_the_cheapest_mixture_by_hand():
    cost, fairness = np.array([0, 0.01, 0.05, 0.03]), np.array([0.2, 0.6, 0.7, 1.0])
    assert cheapest_mixture(cost, fairness, 0.7) == pytest.approx([0, 0.75, 0, 0.25])
    assert np.isnan(cheapest_mixture(cost, fairness, 1.1)).all()
