from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import simfair
from simfair.cli import settings_for
from simfair.experiments import replay
from simfair.experiments.trials import trials
from simfair.results.views import view_of
from simfair.results.views.comparison import number
from simfair.results.views.replay import view

SMALL = ["data=synthetic", "data.rows=30000", "data.items=60", "data.groups=4", "data.random_per_item=200"]


def run(*overrides):
    settings = settings_for(*overrides)
    return replay.run(settings, replay.read(settings))


@pytest.fixture(scope="module")
def offline():
    return run("+experiment=offline_kda", "recommender=popular", "halves=5")


def test_the_offline_tables_hold_every_strategy_and_the_recommenders_accuracy(offline):
    summary = offline.tables["summary"].set_index("strategy")
    assert list(summary.index[:3]) == ["system", "random", "quality_only"]
    assert (summary.at["linear", "alpha"], summary.at["fairness_ensured", "gamma"]) == (0.45, 0.85)
    assert summary.at["fairness_only", "inverse_hhi"] > summary.at["system", "inverse_hhi"]
    assert offline.facts["warmup"] == round(0.03 * offline.facts["records"])
    assert "HR@10" in view(offline).tables[-1].cells


def test_the_summary_follows_from_the_exposures(offline):
    exposures, summary = offline.tables["exposures"], offline.tables["summary"].set_index("strategy")
    groups = offline.tables["groups"]
    for strategy, rows in exposures.groupby("strategy", observed=True):
        ratio = (
            rows["group"].value_counts()
            / groups[groups["strategy"] == strategy].set_index("group")["utility_share"]
        )
        assert summary.at[strategy, "inverse_hhi"] == pytest.approx(ratio.sum() ** 2 / (ratio**2).sum())
        assert summary.at[strategy, "ctr"] == pytest.approx(rows["click"].mean())
        assert summary.at[strategy, "hr"] == pytest.approx(
            rows.groupby("user", observed=True)["click"].max().mean()
        )


def test_averages_skip_the_warm_up(offline):
    snapshots = offline.tables["snapshots"].query("strategy == 'linear'")
    assert snapshots["share"].tolist() == [n / 100 for n in range(1, 21)]
    mean = offline.tables["summary"].set_index("strategy").at["linear", "mean_ctr"]
    assert mean == pytest.approx(snapshots["ctr"][3:].mean())


def test_the_same_seed_gives_the_same_numbers_on_any_number_of_threads(offline, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    again = run("+experiment=offline_kda", "recommender=popular", "halves=5")
    for name, table in offline.tables.items():
        pd.testing.assert_frame_equal(table, again.tables[name], check_exact=True)


def test_online_compares_predicted_with_observed_utility_over_new_data():
    result = run("+experiment=online", *SMALL, "repeats=3", "warmup_per_item=10")
    summary = result.tables["summary"]
    assert set(summary["utility_source"]) == {"none", "observed", "predicted"}
    assert summary.query("strategy == 'system'")["ctr"].nunique() == 3
    assert result.facts["warmup"] == 10 * 20  # the third of the items that is replayed
    assert set(result.tables["utility_gains"]["utility_source"]) == {"predicted"}
    assert "synthetic" in view(result).title


def test_a_sparse_log_falls_back_to_a_short_warm_up():
    result = run("+experiment=online", "data=ml100k", "strategy=linear", "utility=observed", "halves=0")
    assert result.facts["warmup"] == 3000
    assert any("first 3%" in note for note in result.notes)
    assert "no intervals" in view(result).finding
    assert not result.tables["differences"]["significant"].any()


def test_a_warm_up_that_the_user_chose_is_never_replaced():
    with pytest.raises(simfair.SimfairError, match="would never act"):
        run("+experiment=online", "data=ml100k", "warmup_per_item=100")


def test_halves_divide_the_users():
    settings = settings_for("+experiment=online", *SMALL, "repeats=1")
    (trial,) = trials(settings, replay.read(settings).dataset)
    one, other = trial.halves(0)
    assert len(one.log) + len(other.log) == len(trial.log)
    assert not np.intersect1d(one.log.user, other.log.user).size
    assert not np.intersect1d(one.dataset.random.user, other.log.user).size
    assert not np.array_equal(next(trial.halves(1)).log.user, one.log.user)


def test_where_clicks_are_coin_tosses_no_strategy_wins_clicks():
    settings = settings_for("+experiment=online", *SMALL, "repeats=1", "utility=observed", "train_share=0")
    inputs = replay.read(settings)
    log = replace(inputs.dataset.log, click=np.random.default_rng(0).integers(2, size=30000, dtype=np.int8))
    result = replay.run(settings, replace(inputs, dataset=replace(inputs.dataset, log=log)))
    assert not result.tables["differences"].query("metric == 'ctr'")["significant"].any()
    assert "may be noise" in view(result).finding


def test_a_low_ctr_keeps_three_digits():
    assert [number("ctr", value, value) for value in (0.2771, 0.08834, 0.001234, 0)] == [
        "0.277",
        "0.0883",
        "0.00123",
        "0.000",
    ]


def test_the_finding_says_what_system_is_and_offers_no_forecast():
    settings = settings_for(
        "+experiment=online", *SMALL, "repeats=1", "utility=fair", "train_share=0", "halves=0"
    )
    inputs = replay.read(settings)
    result = replay.run(settings, inputs)
    dataset, merit = inputs.dataset, result.tables["groups"].query("strategy == 'system'")["utility_share"]
    ratio = np.bincount(dataset.catalogue.group[dataset.log.item]) / merit
    said = view(result).finding
    assert said.startswith('Here "system" is the first 20% of the log')
    assert f"the whole log has {ratio.sum() ** 2 / (ratio**2).sum():.1f})" in said
    assert "no forecast" in said
    assert "changes CTR" not in said


@pytest.mark.parametrize("experiment", ["online", "frontier"])
def test_a_log_without_clicks_has_no_best_strategy(experiment):
    settings = settings_for(
        f"+experiment={experiment}", *SMALL, "recommender=logged", "repeats=1", "halves=0"
    )
    module = import_module(f"simfair.experiments.{settings.procedure}")
    inputs = module.read(settings)
    log = replace(inputs.dataset.log, click=np.zeros(30000, np.int8))
    result = module.run(settings, replace(inputs, dataset=replace(inputs.dataset, log=log)))
    assert view_of(settings.procedure, result).finding.startswith("No exposure was clicked")
    assert not len(result.tables.get("chosen", ()))
