from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simfair
from simfair.cli import settings_for
from simfair.experiments import audit
from simfair.metrics.shares import OVER, UNCLEAR, UNDER
from simfair.results.views.audit import view
from simfair.utility.estimators import fit_estimator, save_estimator
from tests.utility.logs import dataset_of, log_of, platform


@pytest.fixture(scope="module")
def run():
    settings = settings_for("+experiment=audit")
    return lambda data, **changes: audit.run(settings.model_copy(update=changes), audit.Inputs(data))


@pytest.mark.parametrize("case", ["position", "upload", "heavy_user", "small_groups"])
def test_each_known_case_gets_its_true_verdicts_with_no_setting(case):
    folder = Path(__file__).parent / "cases" / case
    found = simfair.audit(folder / "log.csv.gz", folder / "items.csv").tables["summary"].set_index("group")
    true = pd.read_csv(folder / "expected.csv", index_col="group")
    verdicts = true["verdict"].map({"under": UNDER, "over": OVER, "fair": UNCLEAR})
    assert found["verdict"].to_dict() == verdicts.to_dict()
    assert true["ratio"].between(found["low"][true.index], found["high"][true.index]).all()


def test_known_utility_gives_the_shares_that_pandas_does(run):
    data = platform()
    result = run(replace(data, catalogue=replace(data.catalogue, upload=None)))
    group = data.catalogue.group_names[data.catalogue.group]
    exposure = group[data.log.item].value_counts(normalize=True)
    utility = pd.Series(data.true_utility).groupby(group).sum() / data.true_utility.sum()
    summary = result.tables["summary"].set_index("group")
    assert summary["exposure_share"].to_dict() == pytest.approx(exposure.to_dict())
    assert summary["utility_share"].to_dict() == pytest.approx(utility.to_dict())
    worst = (exposure / utility).sort_values()
    assert summary.index[0] == worst.index[0]
    assert "synthetic" in view(result).finding


def test_a_fair_log_is_seldom_called_unfair_though_users_repeat_themselves(run):
    def alarms(seed, **changes):
        rng = np.random.default_rng(seed)
        user = np.repeat(np.arange(200), 15)
        item = 5 * rng.integers(6, size=200)[user] + rng.integers(
            5, size=len(user)
        )  # a user stays in one group
        data = replace(
            dataset_of(log_of(user, item, user % 2), np.arange(30) // 5), true_utility=np.full(30, 0.5)
        )
        return (run(data, **changes).tables["summary"]["verdict"] != UNCLEAR).any()

    assert sum(alarms(seed) for seed in range(30)) <= 4
    assert sum(alarms(seed, halves=0) for seed in range(10)) >= 8


@pytest.mark.parametrize(("groups", "seeds"), [(2, 20), (100, 2)])
def test_intervals_from_a_thin_random_log_cover_the_true_ratio(run, groups, seeds):
    covered = []
    for seed in range(seeds):
        data = platform(seed, items=300, groups=groups, random_per_item=10)
        summary = run(data, basis="measured").tables["summary"].sort_values("group")
        utility = np.bincount(data.catalogue.group, data.true_utility)
        covered += [
            *(summary["exposure_share"] * utility.sum() / utility).between(summary["low"], summary["high"])
        ]
    assert np.mean(covered) >= 0.9


def test_two_thousand_groups_give_a_short_finding_and_figure(run):
    shown = view(run(platform(groups=2000, items=None, random_per_item=0), basis="modelled"))
    assert "of the 2,000 groups" in shown.finding
    assert len(shown.finding) < 600
    assert len(shown.all_charts[0].numbers) == 30


def test_a_table_without_users_or_times_from_the_command_line(tmp_path):
    rng = np.random.default_rng(0)
    video = rng.integers(20, size=4000) ** 2 // 20
    log = pd.DataFrame(
        {"item": video, "click": rng.integers(2, size=4000), "group": np.where(video < 4, "$a$", "007")}
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    save_estimator(fit_estimator("audience", platform()), tmp_path / "saved.npz")
    common = ["+experiment=audit", "data=table", f"data.log={tmp_path / 'log.csv'}"]
    plain = simfair.run(*common, f"hydra.run.dir={tmp_path / 'plain'}")
    assert plain.tables["summary"][["group", "verdict"]].to_numpy().tolist() == [
        ["007", UNDER],
        ["$a$", OVER],
    ]
    assert "audiences cannot be corrected" in view(plain).finding
    assert len(list((tmp_path / "plain" / "figures").glob("*.svg"))) == 3
    saved = simfair.run(
        *common, f"model={tmp_path / 'saved.npz'}", "report=false", f"hydra.run.dir={tmp_path / 'saved'}"
    )
    assert "predicted by a saved estimator" in view(saved).finding
    assert saved.tables["items"]["fair_utility"].mean() < plain.tables["items"]["fair_utility"].mean() - 0.1


def test_three_rows_prove_nothing(run):
    result = run(dataset_of(log_of([0, 0, 0], [0, 1, 1], [1, 0, 0]), [0, 1, 2]))
    assert view(result).finding.startswith("None of the 3 groups is clearly under-exposed")


def test_what_cannot_be_audited_says_why(run):
    data = dataset_of(log_of([0, 1], [0, 1], [1, 0]), [0, 1])
    for given, changes, message in [
        (data, {"basis": "measured"}, "Use basis=modelled"),
        (data, {"min_exposures": 2}, "The most is 1"),
        (replace(data, log=log_of([0, 1], [0, 1], [0, 0])), {}, "no clicks"),
    ]:
        with pytest.raises(simfair.SimfairError, match=message):
            run(given, **changes)
    with pytest.raises(simfair.SimfairError, match="-m seed="):
        settings_for("+experiment=audit", "repeats=3")
