"""`simfair.audit` on DataFrames: slices, other merits, the check, and logs that mislead."""

import numpy as np
import pandas as pd
import pytest

import simfair
from simfair.cli.main import main
from simfair.data.reading import large
from simfair.metrics.shares import ABSENT, OVER, UNCLEAR, UNDER
from simfair.results.views.audit import view
from tests import audiences, platforms

ITEMS = pd.DataFrame({"item": np.arange(90), "group": np.repeat(["a", "b", "c"], 30)})


def feed(weights=(1, 1, 1), ctr=0.2, rows=30_000, seed=0, users=range(1000)):
    """Audiences are drawn at random and all items are as good, so a ratio is a weight over their mean."""
    rng = np.random.default_rng(seed)
    chance = np.repeat(weights, 90 // len(weights)) / np.sum(weights) * len(weights) / 90
    columns = {"user": rng.choice(users, rows), "item": rng.choice(90, rows, p=chance)}
    return pd.DataFrame(
        {**columns, "time": 1_700_000_000 + 40 * np.arange(rows), "click": rng.random(rows) < ctr}
    )


def groups_of(*tables, **settings):
    return simfair.audit(*tables, **settings).tables["summary"].set_index("group").sort_index()


def arms(control, new):
    return pd.concat([new.assign(arm="boosted"), control.assign(arm="control")], ignore_index=True)


def test_an_ab_test_measures_the_change_in_fairness_and_in_ctr():
    log = arms(feed((0.5, 1, 1.5)), feed((0.9, 1, 1.1), 0.18, seed=1, users=range(1000, 2000)))
    result = simfair.audit(log, ITEMS, by="arm")
    summary = result.tables["summary"].set_index(["slice", "group"])
    assert summary["ratio"]["control"].to_dict() == pytest.approx({"a": 0.5, "b": 1, "c": 1.5}, rel=0.05)
    rows = result.tables["differences"].query("slice == 'boosted'")
    true = [-0.02, 9 / 3.02 - 9 / 3.5, 0.4, 0.4, 0, -0.4]  # CTR, 1/HHI, the worst ratio, then each group's
    assert ((rows["low"] < true) & (true < rows["high"])).all()
    assert rows["significant"].tolist() == [True, True, True, True, False, True]
    assert view(result).finding.startswith('For arm "boosted" against "control": worst ratio 0.')


def test_equal_arms_of_unequal_size_seldom_differ():
    items, alarms = ITEMS.assign(group=np.arange(90) // 2), 0
    for seed in range(20):
        log = feed(rows=8000, seed=seed, users=range(400))
        log["arm"] = np.where(log["user"] < 40, "new", "control")
        rows = simfair.audit(log, items, by="arm", merit="size").tables["differences"]
        alarms += rows["significant"][rows["metric"] != "ratio"].any()
    assert alarms <= 3


def test_a_group_is_owed_nothing_in_weeks_before_its_upload():
    before, after = feed((1, 1, 0)), feed(seed=1).assign(time=lambda log: log["time"] + 21 * 86_400)
    items = ITEMS.assign(upload=np.where(ITEMS["group"] == "c", after["time"].min(), 1_600_000_000))
    result = simfair.audit(pd.concat([before, after]), items, by="week", merit="size")
    summary = result.tables["summary"]
    assert summary.query("group == 'c'")["verdict"].tolist() == [ABSENT] * 3 + [UNCLEAR] * 3
    assert result.tables["overall"]["ratio"].tolist() == pytest.approx([1, 1, 1], abs=0.03)
    assert "nan" not in result._repr_html_()


def test_items_earn_nothing_after_they_expire():
    log = pd.concat([feed(), feed((1, 1, 0), seed=1).assign(time=lambda log: log["time"] + 2_000_000)])
    items = ITEMS.assign(expires=np.where(ITEMS["group"] == "c", 1_701_500_000, np.nan))
    assert groups_of(log, items, merit="size")["ratio"].tolist() == pytest.approx([1, 1, 1], abs=0.03)


def test_merit_by_size_equally_or_from_a_table(tmp_path):
    log, items = feed().assign(click=0), ITEMS.assign(group=["a"] * 60 + ["007"] * 30)
    (tmp_path / "merit.csv").write_text("group,merit\na,1\n007,3\n")
    tables = pd.Series({"a": 10, "007": 30}), str(tmp_path / "merit.csv")
    shares = [
        groups_of(log, items, merit=merit)["utility_share"]["a"] for merit in ("size", "equal", *tables)
    ]
    assert shares == pytest.approx([2 / 3, 1 / 2, 1 / 4, 1 / 4])
    with pytest.raises(simfair.SimfairError, match="first '007'"):
        simfair.audit(log, items, merit={"a": 1})
    with pytest.raises(simfair.SimfairError, match="utility, size, equal"):
        simfair.audit(log, items, merit="sise")


def test_clicks_that_are_worth_more_merit_more():
    log = feed()
    log["value"] = np.random.default_rng(0).exponential(np.where(log["item"] < 30, 40, 10))
    groups = groups_of(log, ITEMS, columns={"value": "value"})
    assert groups["utility_share"].tolist() == pytest.approx([4 / 6, 1 / 6, 1 / 6], rel=0.07)
    assert groups["verdict"].tolist() == [UNDER, OVER, OVER]


def test_fail_below_exits_with_a_status_of_its_own_and_only_on_evidence(tmp_path, capsys):
    log = feed((0.6, 1.2, 1.2)).merge(ITEMS).astype({"click": int})
    log.to_csv(tmp_path / "log.csv", index=False)
    common = ["+experiment=audit", "data=table", f"data.log={tmp_path / 'log.csv'}", "report=false"]
    statuses = [main([*common, f"fail_below={f}", f"hydra.run.dir={tmp_path / str(f)}"]) for f in (0.61, 0.8)]
    assert statuses == [0, 3]
    assert "The worst is 'a'" in capsys.readouterr().err


def test_the_chief_cause_and_the_items_most_owed():
    log = feed([1] * 2 + [0] * 8 + [0.3] * 10 + [1] * 10).assign(position=1)
    groups = groups_of(log, ITEMS)
    assert groups["cause"].tolist() == ["few items shown", "shown too seldom", ""]
    assert groups["ratio"].tolist() == pytest.approx(
        groups[["reach", "frequency", "prominence"]].prod(axis=1).tolist()
    )
    owed = view(simfair.audit(log, ITEMS)).sections[1].tables[1].cells
    assert set(owed["Exposures"]) == {"0"}
    low = feed().assign(position=lambda log: 1 + (log["item"] < 30))
    assert groups_of(low, ITEMS, attention=[1, 0.25], merit="size")["cause"]["a"] == "placed too low"


@pytest.mark.parametrize("spread", [1.0, 2.0])
def test_with_no_item_table_unseen_items_reverse_no_verdict(spread):
    """Most of the large group's items are never shown, so among those seen it looks over-exposed."""
    rng, size = np.random.default_rng(0), np.array([6000, 600, 600])
    group = np.repeat([0, 1, 2], size)
    weight = rng.lognormal(-(spread**2) / 2, spread, size.sum()) * np.array([0.1, 1, 1])[group]
    item = rng.choice(size.sum(), 3000, p=weight / weight.sum())
    log = pd.DataFrame({"item": item, "group": group[item], "click": rng.random(3000) < 0.3})
    true = np.bincount(group[item]) / 3000 / (size / size.sum())
    groups = groups_of(log, merit="size")
    assert ((groups["low"] < true) & (true < groups["high"])).all()
    assert groups["items_unseen"][0] > groups["items"][0]


def test_labels_dealt_by_lot_stay_in_the_band_of_random_sets():
    rng = np.random.default_rng(0)
    weight = rng.lognormal(0, 1, 2000)
    log = pd.DataFrame({"item": rng.choice(2000, 50_000, p=weight / weight.sum()), "click": 0})
    groups = groups_of(log, pd.Series(rng.integers(200, size=2000)), merit="size")
    assert (groups["verdict"] != UNCLEAR).mean() > 0.3
    assert groups["ratio"].between(groups["chance_low"], groups["chance_high"]).mean() == pytest.approx(
        0.95, abs=0.04
    )


def test_fair_logs_with_fifty_clicks_seldom_get_a_verdict():
    logs = (feed(ctr=0.005, rows=10_000, seed=seed) for seed in range(30))
    items = ITEMS.assign(group=np.arange(90) // 9)
    assert sum((groups_of(log, items)["verdict"] != UNCLEAR).any() for log in logs) <= 1


@pytest.mark.parametrize(
    ("maker", "kind"), [(platforms, "sharp"), (platforms, "slates"), (audiences, "niches")]
)
def test_intervals_hold_the_truth_where_the_system_picks_audiences(maker, kind):
    platform = maker.made_up(kind, 0, rows=80_000, users=1500, items=300)
    groups = groups_of(platform.log, platform.items)
    true = platform.ratios[groups.index]
    assert true.between(groups["low"], groups["high"]).mean() >= 0.85
    assert (groups["high"] / groups["low"]).median() < 2.5
    errors = np.log(groups[["ratio", "observed_ratio"]].div(true, axis=0)).std()
    assert errors["ratio"] < 0.8 * errors["observed_ratio"]


def test_a_log_summed_in_the_engine_gives_what_it_gives_whole(monkeypatch):
    log = arms(feed((0.5, 1, 1.5)), feed(seed=1, users=range(1000, 2000)))
    log["position"] = 1 + np.arange(len(log)) % 2
    whole = simfair.audit(log, ITEMS, by="arm", attention=[1, 0.5])
    monkeypatch.setattr(large, "LONG", 20_000)
    monkeypatch.setattr(large, "SAMPLE", 15_000)
    summed = simfair.audit(log, ITEMS, by="arm", attention=[1, 0.5])
    assert any("drawn at random" in note for note in summed.notes)
    exact, sampled = (r.tables["summary"].set_index(["slice", "group"]).sort_index() for r in (whole, summed))
    assert sampled["exposure_share"].tolist() == pytest.approx(exact["exposure_share"].tolist())
    assert sampled[["low", "high"]].to_numpy() == pytest.approx(exact[["low", "high"]].to_numpy(), rel=0.06)


def test_a_notebook_shows_the_finding_with_names_as_text():
    page = simfair.audit(feed((0.5, 1, 1.5)), ITEMS.replace({"a": "<b>a</b>"}))._repr_html_()
    assert "1 of the 3 groups is under-exposed" in page
    assert "<td>&lt;b&gt;a&lt;/b&gt;</td>" in page
    assert "<b>" not in page


def test_a_slice_of_one_row_and_a_group_of_worthless_clicks_prove_little():
    log = feed(rows=3000).assign(arm=["lone"] + ["main"] * 2999, value=lambda log: 5.0 * (log["item"] >= 30))
    log.loc[0, "click"] = True
    result = simfair.audit(log, ITEMS, by="arm", columns={"value": "value"})
    assert not result.tables["differences"]["significant"].any()
    assert result.tables["overall"].set_index("group")["verdict"]["a"] == OVER
