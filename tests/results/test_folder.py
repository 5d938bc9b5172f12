import csv
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simfair
from simfair.errors import SimfairError
from simfair.results.folder import claim, read_result
from simfair.results.tables import write_csv
from tests.results.stored import AWKWARD, store

FORMAT_1 = Path(__file__).parent / "format_1/replay"


def test_a_result_comes_back_exactly(tmp_path):
    table = pd.DataFrame(
        {
            "group": AWKWARD,
            "item": pd.Categorical(["007", "7", "", "NA", "a\nb", "007"]),
            "id": [2**63 - 1, -(2**63), 0, 1, 2, 3],
            "x": [0.1, np.nan, np.inf, -0.0, 1e-300, 1],
        }
    )
    facts = {"ratio": math.inf, "count": np.int64(3), "name": "中", "nested": {"nan": math.nan}}
    store(tmp_path / "a", {"summary": table}, facts=facts, notes=["n"], arrays={"model": {"w": np.eye(2)}})
    result = read_result(tmp_path / "a")
    pd.testing.assert_frame_equal(result.tables["summary"], table, check_exact=True)
    assert math.isnan(result.facts.pop("nested")["nan"])
    assert (result.facts, result.notes) == ({"ratio": math.inf, "count": 3, "name": "中"}, ["n"])
    assert np.array_equal(result.arrays["model"]["w"], np.eye(2))
    json.loads((tmp_path / "a/run.json").read_text("utf-8"), parse_constant=pytest.fail)


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    names = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "a;=b", "a=b", "中文", "$x$"]
    write_csv(pd.DataFrame({"=head": pd.Categorical(names), "number": -1.5}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        text, numbers = zip(*csv.reader(file), strict=True)
    assert text == ("'=head", "'=1+1", "'+a", "'-a", "'@a", "' =a", r"\t=a", "a;'=b", "a=b", "中文", "$x$")
    assert set(numbers[1:]) == {"-1.5"}


def test_a_folder_in_use_is_not_taken_twice(tmp_path):
    with claim(tmp_path / "a", exactly=False) as first, claim(tmp_path / "a", exactly=False) as second:
        assert (first.name, second.name) == ("a", "a_2")
        with pytest.raises(SimfairError, match="in use"), claim(first, exactly=True):
            pass


def test_a_stored_run_of_format_1_still_opens():
    summary = simfair.load_runs(FORMAT_1).set_index("strategy")
    assert list(summary.index) == ["system", "linear"]
    assert set(summary["strategy.alpha"]) == {0.45}
    clicks = simfair.load_runs(FORMAT_1, "exposures").groupby("strategy", observed=True)["click"].mean()
    assert clicks.to_dict() == pytest.approx(summary["ctr"].to_dict())
    assert read_result(FORMAT_1).facts["n_groups"] == 3


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2}')
    with pytest.raises(SimfairError, match="Upgrade simfair"):
        read_result(tmp_path)
