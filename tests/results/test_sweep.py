import numpy as np
import pandas as pd
import pytest

from simfair.results.load import find_runs
from simfair.results.sweep import sweep_view, write_sweep_report
from tests.results.stored import store


def job(folder, alpha, seed, ctr, fairness, margin=0.5):
    """System has a CTR of 0.1 and a fairness of 4. Random never changes."""
    arms = {
        ("system", "none"): (0.1, 4),
        ("random", "none"): (0.05, 4.25),
        ("linear", "fair"): (ctr, fairness),
    }
    rows = pd.DataFrame(
        (*arm, metric, value, reference)
        for arm, values in arms.items()
        for metric, value, reference in zip(("ctr", "inverse_hhi"), values, (0.1, 4), strict=True)
    ).set_axis(["strategy", "utility_source", "metric", "value", "reference"], axis=1)
    gap, half = rows["value"] - rows["reference"], np.where(rows["metric"] == "ctr", margin / 100, margin)
    rows = rows.assign(difference=gap, low=gap - half, high=gap + half, significant=gap.abs() > half)
    store(folder / f"{alpha}_{seed}", {"summary": rows, "differences": rows}, {"alpha": alpha, "seed": seed})


def view(folder):
    return sweep_view(find_runs(folder)[0])


def test_seeds_are_averaged_and_the_cheapest_of_the_fairest_leads(tmp_path):
    for alpha, ctr, fairness in ((0, 0.07, 10), (0.5, 0.09, 9), (1, 0.12, 3)):
        for seed, noise in ((0, -0.5), (1, 0.5)):
            job(tmp_path, alpha, seed, ctr, fairness + noise)
    shown = view(tmp_path)
    assert shown.finding.startswith(
        "Across 6 jobs that vary alpha and seed, group fairness (1/HHI) runs from 3.0 to"
    )
    assert (
        "alpha=0.5 has the highest CTR, on the data that picked it. Against system's 4.0, it raises fairness to 9.0"
        in shown.finding
    )
    assert "differs from system's by -10.0% (-15.0% to -5.0%). This CTR is no forecast" in shown.finding
    assert list(shown.tables[0].cells["Setting"]) == ["-", "-", "alpha=0", "alpha=0.5", "alpha=1"]
    write_sweep_report(tmp_path, shown, find_runs(tmp_path)[0], [])
    points = pd.read_csv(tmp_path / "figures/trade_off.csv")
    assert list(points["inverse_hhi_low"]) == pytest.approx([3.5, 3.75, 9.5, 8.5, 2.5])


@pytest.mark.parametrize(
    ("margin", "claim"), [(np.nan, "There are no intervals"), (9, "The gain in fairness may be noise")]
)
def test_the_finding_claims_no_more_than_the_intervals_allow(tmp_path, margin, claim):
    for alpha in (0, 1):
        job(tmp_path, alpha, 0, 0.1, 8 + alpha, margin)
    assert claim in view(tmp_path).finding


def test_other_experiments_show_their_main_figure_each_in_a_part_of_its_own(tmp_path):
    costs = {0.8: [0.0, 0.01, 0.02], 1: [0.01, np.nan, 0.05]}  # an infeasible seed counts as the costliest
    for ratio, cost in costs.items():
        rows = pd.DataFrame({"case": "all", "constraint": "disparate_impact", "relative_cost": cost})
        store(
            tmp_path / f"a{ratio}", {"summary": rows}, {"procedure": "cost_of_fairness", "min_ratio": ratio}
        )
    for log, fairness in (("$x$.csv", 2), ("中.csv", 3)):
        store(
            tmp_path / log,
            {"summary": rows},
            {"procedure": "audit", "log": log},
            facts={"inverse_hhi": fairness},
        )
    errors = {"estimator": ["lr", "lr", "ctr"], "window": [10, 20, None], "steps": 5, "rmse": [0.3, 0.1, 0.2]}
    store(tmp_path / "c", {"summary": pd.DataFrame(errors)}, {"procedure": "estimate_utility"})
    shown = view(tmp_path)
    assert "lost runs from 1.00% (min_ratio=0.8) to 5.00% (min_ratio=1)" in shown.finding
    assert "(1/HHI) runs from 2.00 (log=$x$.csv) to 3.00 (log=中.csv)" in shown.finding
    assert "(RMSE) runs from 0.1000 (lr) to 0.2000 (ctr)" in shown.finding
    write_sweep_report(tmp_path, shown, find_runs(tmp_path)[0], [])
    assert len(list(tmp_path.glob("figures/*_by_setting.svg"))) == 2
