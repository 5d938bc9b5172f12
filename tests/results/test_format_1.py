"""Folders and estimators written by the first release still open. Never write these files again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import simfair
from simfair.cli import settings_for
from simfair.cli.main import main
from simfair.cli.overrides import quoted
from simfair.data.load import load
from simfair.results.folder import read_result
from simfair.results.record import read_record
from simfair.utility.estimators.registry import load_estimator

STORED = Path(__file__).parent / "format_1"
FOLDERS = sorted(path for path in STORED.iterdir() if path.is_dir())
ESTIMATORS = sorted(STORED.glob("*/estimator_*.npz"))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)


@each_folder
def test_every_table_loads_as_it_was_written(folder):
    for run in (path.parent for path in folder.rglob("run.json")):
        names = [name for name in read_record(run)["files"] if name.endswith(".parquet")]
        tables = read_result(run).tables
        for path in map(run.joinpath, names):
            written = pd.read_parquet(path)
            pd.testing.assert_frame_equal(tables[path.stem][written.columns], written)
            assert len(simfair.load_runs(run, path.stem)) == len(written)


@each_folder
def test_the_report_rebuilds(folder, tmp_path, capsys):
    copy = shutil.copytree(folder, tmp_path / "run")
    assert main(["--report", str(copy)]) == 0
    page = (copy / "report.html").read_text("utf-8")
    assert "<svg" in page
    assert "<td" in page
    assert "nan" not in capsys.readouterr().out.split()


@pytest.mark.parametrize("path", ESTIMATORS, ids=lambda path: path.stem)
def test_a_saved_estimator_gives_the_estimates_that_it_gave(path):
    files = [f"data.{name}={quoted(STORED / f'{name}.csv')}" for name in ("log", "items")]
    data = load(settings_for("+experiment=audit", "data=table", "data.min_group_items=0", *files).data, 0)
    estimates = load_estimator(path).estimate(data.log, data.catalogue, data.n_users)
    then = pd.read_parquet(path.with_name("items.parquet")).set_index("item")
    now = pd.Series(estimates, data.catalogue.item_ids)[then.index]
    name = path.stem.removeprefix("estimator_")
    # The audience estimator fits the click model afresh on each log, so it follows that model's improvements.
    assert list(now) == pytest.approx(list(then[name]), abs=0.05 if name == "audience" else 1e-5)


def test_a_result_prints_as_its_finding_and_summary():
    text = repr(read_result(Path(__file__).parent / "format_1" / "online"))
    assert text.startswith('Here "system" is the first 10% of the log')
    assert "rows x" in text
    assert len(text) < 2500
