import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from simfair.cli import settings_for
from simfair.errors import SimfairError
from simfair.experiments import ecosystem, live
from simfair.metrics.payoff import payoff
from simfair.results.result import Result
from simfair.results.views.ecosystem import view

SMALL = ["data=table", "requests=900", "slate=3", "days=30", "retrain_hours=168", "snapshots=10", "repeats=1"]
EVERYTHING = [
    "providers.uploads=0.3",
    "providers.arrivals=0.2",
    "audience.boredom=0.3",
    "audience.drift=0.05",
    "audience.quitting=0.1",
]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("ecosystem") / "log.csv"
    item = rng.integers(48, size=6000)
    rows = {
        "user": [f"u{user}" for user in rng.integers(60, size=6000)],
        "item": [f"film {i}" for i in item],
        "group": np.array(["007", "$art$", "<b>", "news", "sport", "tech"])[item % 6],
        "click": (rng.random(6000) < 0.1 + 0.1 * (item % 6)).astype(int),
    }
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def compute(log, *overrides, experiment=ecosystem):
    name = experiment.__name__.rpartition(".")[2]
    given = dict(text.split("=", 1) for text in [*SMALL, "recommender=factors", *overrides])
    settings = settings_for(f"+experiment={name}", f"data.log={log}", *map("=".join, given.items()))
    return experiment.run(settings, experiment.read(settings))


@pytest.fixture(scope="module")
def result(log):
    return compute(log, *EVERYTHING, "floors=[0.8]", "providers.leave_below=0.4", "providers.sweep=[0,0.1]")


@pytest.mark.parametrize("recommender", ["factors", "logged"])
def test_with_every_dynamic_off_it_is_live(log, recommender):
    chosen = f"recommender={recommender}"
    ours = compute(log, chosen, "providers.leave_below=0", "floors=[0.8]", "strategies=[price]").tables
    strategies = "strategies=[price,{name:guarantee,floor:0.8,horizon:210}]"
    theirs = compute(log, chosen, strategies, experiment=live).tables
    assert ours["summary"]["providers_active"].tolist() == [1, 1, 1]
    for name in ("summary", "snapshots", "groups", "exposures", "differences"):
        columns = theirs[name].columns.drop("strategy")
        assert_frame_equal(ours[name][columns], theirs[name][columns], check_exact=True)


def test_a_run_repeats_and_its_sweep_is_the_runs_at_other_thresholds(log, result):
    again = compute(log, *EVERYTHING, "floors=[0.8]", "providers.leave_below=0.8", "providers.sweep=[0.5]")
    alone = compute(log, *EVERYTHING, "floors=[0.8]", "providers.leave_below=0.04", "providers.sweep=[]")

    def at(run, multiple):
        return (
            run.tables["sweep"].query("multiple == @multiple").drop(columns="multiple").reset_index(drop=True)
        )

    assert_frame_equal(at(result, 1), at(again, 0.5))
    assert_frame_equal(at(result, 0.1), at(alone, 1))


def test_arms_stay_paired_though_providers_leave_at_different_times(result):
    left = result.tables["groups"].pivot(index="group", columns="strategy", values="left_day")
    assert left["system"].notna().sum() > left["guarantee minimums"].notna().sum() == 0
    rows = result.tables["exposures"].astype({"strategy": str, "item": str, "user": str})
    ours, theirs = (rows[rows["strategy"] == name] for name in ("system", "guarantee floor=0.8"))
    both = ours.merge(theirs, on=["request", "position"])
    assert len(both) > 2000
    assert both["user_x"].equals(both["user_y"])
    assert both["time_x"].equals(both["time_y"])
    same = both[both["item_x"] == both["item_y"]]
    assert (same["click_x"] == same["click_y"]).mean() > 0.95  # moods differ, but luck does not


def test_nothing_of_a_provider_is_shown_after_it_left(result):
    rows = result.tables["exposures"].astype({"strategy": str, "group": str})
    rows = rows.merge(result.tables["groups"][["strategy", "group", "left_day"]])
    assert not (rows["time"] / 86_400 > rows["left_day"]).any()
    stayed = (
        result.tables["groups"].groupby("strategy", sort=False)["left_day"].agg(lambda d: d.isna().mean())
    )
    assert result.tables["summary"]["providers_active"].tolist() == stayed.tolist()


def test_a_table_gives_providers_their_own_thresholds(log, tmp_path):
    (path := tmp_path / "needs.csv").write_text("Group;Leave below\n007;0\ntech;6,5\n")
    few = ["floors=[]", "keep=false", "providers.sweep=[]", "providers.leave_below=0"]
    run = compute(log, f"providers.thresholds={path}", *few)
    assert run.tables["groups"].dropna(subset="left_day")["group"].tolist() == ["tech"]
    assert view(run).finding.startswith("At your thresholds, the system keeps 83% of 6 providers")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("news,1\nnews,2", "row 3: 'news' is listed twice"),
        ("nwes,1", "row 2: 'nwes' is not a group"),
        ("news,-1", "below 0"),
        ("news,many", "'many'"),
    ],
)
def test_a_faulty_table_is_refused(log, tmp_path, rows, message):
    (path := tmp_path / "needs.csv").write_text(f"group,leave_below\n{rows}\n")
    with pytest.raises(SimfairError, match=message):
        compute(log, f"providers.thresholds={path}")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["days=7"], "no provider would ever react"),
        (["days=null"], "Give the length"),
        (["click_model=cascade", "audience.drift=0.1"], "cascade"),
        (["floors=[1.5]"], "floors"),
    ],
)
def test_settings_that_cannot_work_are_refused(overrides, message):
    with pytest.raises(SimfairError, match=message):
        settings_for("+experiment=ecosystem", *overrides)


def test_the_finding_gives_the_range_over_which_a_floor_pays(result):
    """The system has 100 clicks a day. At 1 the floor leads on day 1, falls behind, and leads for good from day 3."""
    leads = {0: [-5, -10, -15, -20], 0.5: [0, 0, 0, 0.1], 1: [1, -1, 5, 40], 2: [9, 20, 30, 60]}
    rows = [
        (name, source, seed, multiple, day, 100 * day + (name != "system") * (lead + (seed - 1) / 2), 1)
        for name, source in [("system", "none"), ("guarantee floor=0.8", "predicted")]
        for multiple, by_day in leads.items()
        for day, lead in enumerate(by_day, 1)
        for seed in range(3)
    ]
    columns = ["strategy", "utility_source", "seed", "multiple", "day", "clicks", "providers_active"]
    table = payoff(pd.DataFrame(rows, columns=columns))
    row = table.query("multiple == 1").iloc[1]
    assert (row.gain, row.late_gain, row.overtakes_day) == pytest.approx((0.1, 0.35, 3))
    summary = result.tables["summary"].head(2)
    finding = view(Result({**result.tables, "payoff": table, "summary": summary}, result.facts)).finding
    assert (
        "The best floor, 0.8, keeps 100%, overtakes the system's clicks on day 3 and ends at +10.0%"
        in finding
    )
    assert "a floor does not pay at 0, is ahead within noise at 0.2, and pays from 0.4 to 0.8." in finding


def test_the_figures_draw(result):
    assert [len(chart.draw(chart.numbers).axes) for chart in view(result).charts] == [4, 2]
