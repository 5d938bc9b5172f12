import numpy as np
import pandas as pd
import pytest

import simfair
from simfair.results.views import view_of
from tests.platforms import made_up

SMALL = {"rows": 60_000, "users": 600, "items": 200, "groups": 5, "ctr": 0.1}
COSTLY = {**SMALL, "group_spread": 1.2}


@pytest.fixture(autouse=True)
def _fewer_requests(monkeypatch):
    monkeypatch.setattr("simfair.twin.model.LOOKS", 8000)


@pytest.fixture(scope="module")
def platform():
    return made_up("sharp", 4, **COSTLY)


def chosen(result):
    (row,) = result.tables["summary"].query("chosen").itertuples()
    return row


def finding(result):
    return view_of("plan", result).finding


def test_the_forecast_comes_true_and_the_floor_holds():
    platform = made_up("sharp", 4, random_rows=30_000, **COSTLY)
    result = simfair.plan(platform.log, platform.items, platform.random, weeks=2)
    truth, row = platform.ship(result.reranker.rank, 15_000), chosen(result)
    assert platform.ratios.min() < 0.4
    assert row.floor == 0.8
    assert 0 < row.cost_low < truth.cost < row.cost_high < 3 * truth.cost
    assert truth.ratios.min() > 0.9 * 0.8
    assert result.tables["weeks"]["worst_ratio"].min() > 0.79
    groups = result.tables["groups"]
    assert groups["clicks_before"].sum() - groups["clicks_after"].sum() == pytest.approx(row.cost, abs=1e-5)
    assert f"cost {row.cost:.1%} of clicks" in finding(result)


def test_lifting_an_underrated_group_gains_clicks():
    platform = made_up("moderate", 0, misjudged=1.0, group_spread=0.05, **SMALL)
    result = simfair.plan(platform.log, platform.items, floor=0.5, weeks=2)
    assert platform.ship(result.reranker.rank, 10_000).cost < 0
    assert chosen(result).cost < 0
    assert "forecast to gain" in finding(result)
    alone = result.tables["weeks"]["worst_ratio_without"]
    assert alone[1] > alone[0]


def test_max_cost_chooses_the_highest_floor_within_it(platform):
    result = simfair.plan(platform.log, platform.items, max_cost=0.02, weeks=2)
    summary, row = result.tables["summary"], chosen(result)
    assert 0.015 < row.cost <= 0.02
    assert (summary[summary["floor"] > row.floor]["cost"] > 0.02).all()
    assert result.reranker.strategy.floor == row.floor


def test_a_fair_platform_needs_nothing():
    platform = made_up("fair", 1, **SMALL)
    result = simfair.plan(platform.log, platform.items, floor=0.7, weeks=2)
    assert finding(result).startswith("Nothing needs fixing")
    assert abs(chosen(result).cost) < 0.002


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda log: log.drop(columns="user"), "Add a user column"),
        (lambda log: log.assign(user=log.index), "Check its user column"),
        (lambda log: log.head(500), "at least 1,000 rows"),
        (lambda log: log.assign(item=log["item"].mask(log.index > 42_000, 0)), "changed too much"),
    ],
)
def test_a_log_that_cannot_support_a_forecast_gets_none(platform, spoil, reason):
    result = simfair.plan(spoil(platform.log), platform.items)
    assert np.isnan([chosen(result).cost, chosen(result).cost_low, chosen(result).cost_high]).all()
    assert reason in finding(result)
    assert len(result.reranker.rank([0, 1], [0.2, 0.1])) == 1


def test_without_a_forecast_no_floor_is_chosen_by_its_cost(platform):
    result = simfair.plan(platform.log.drop(columns="user"), platform.items, max_cost=0.05)
    assert chosen(result).floor == 0
    assert "No floor is forecast" in finding(result)
    with pytest.raises(simfair.SimfairError, match="no re-ranker"):
        _ = result.reranker


def test_a_group_that_was_never_shown_widens_the_interval():
    platform = made_up("fair", 1, **SMALL)
    hidden = platform.items["item"][platform.items["group"] == platform.merit.idxmax()]
    shown = platform.log["item"].isin(hidden)
    widths = []
    for kept in 0, 0.2:
        result = simfair.plan(
            platform.log[~shown | (platform.log.index % 10 < 10 * kept)], platform.items, weeks=2
        )
        widths.append(np.nan_to_num(chosen(result).cost_high - chosen(result).cost_low, nan=np.inf))
        assert result.facts["hardly_shown"] == (not kept)
    assert widths[0] > 2 * widths[1]


@pytest.mark.parametrize(
    "given", [{"floor": 80}, {"floor": 0}, {"max_cost": 2}, {"floor": 0.8, "max_cost": 0.1}]
)
def test_a_wrong_aim_is_refused(platform, given):
    with pytest.raises(simfair.SimfairError, match=next(iter(given))):
        simfair.plan(platform.log, platform.items, **given)


@pytest.fixture
def files(tmp_path):
    platform = made_up("slates", 5, group_spread=0.6, **SMALL)
    platform.log.to_parquet(tmp_path / "log.parquet")
    platform.items.replace("g0", "<b>$g_0$").to_csv(tmp_path / "items.csv", index=False)
    data = "data=table", f"data.log={tmp_path}/log.parquet", f"data.items={tmp_path}/items.csv"
    return *data, f"hydra.run.dir={tmp_path}/run"


def test_the_command_writes_a_report_whose_code_runs(files, tmp_path, monkeypatch):
    result = simfair.run("+experiment=plan", "weeks=2", *files)
    monkeypatch.chdir(tmp_path / "run")
    sections, page = view_of("plan", result).sections, (tmp_path / "run/report.html").read_text()
    assert len(sections) == 7
    assert "<b>" not in page
    assert {"floor", "cost", "cost_low", "cost_high", "worst_ratio", "chosen"} <= {
        *pd.read_csv("summary.csv")
    }
    names = {"your_model": lambda user: (list(range(50)), np.linspace(0.3, 0.1, 50))}
    exec(sections[4].code, names)
    assert len(set(names["slate"]("a user"))) == 5


def test_live_runs_a_users_own_log_on_its_twin(files):
    result = simfair.run(
        "+experiment=live", "strategies=[guarantee]", "repeats=1", "requests=2000", "report=false", *files
    )
    assert (result.facts["slate"], result.facts["backtest"]["verdict"]) == (5, "passed")
    assert (result.tables["summary"]["exposures"] == 10_000).all()
    assert "passed its backtest" in view_of("live", result).finding
