import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import simfair
from simfair.experiments import replay
from simfair.results import folder as folders
from simfair.results import report
from tests.cli.small import SMALL, write_log


@pytest.fixture(autouse=True)
def log(cli):
    write_log("log.csv")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_prints_its_table_and_writes_its_folder(cli):
    status, out, _ = cli(*SMALL, "report=true")
    (folder,) = Path("runs/online").iterdir()
    assert status == 0
    assert "linear" in out
    assert str(folder / "report.html") in out
    names = {path.name for path in folder.iterdir()}
    assert {"summary.parquet", "summary.csv", "snapshots.parquet", "exposures.parquet", "figures"} <= names
    assert not [name for name in names if name.startswith(".")]
    record = json.loads((folder / "run.json").read_text())
    assert (record["format"], record["config"]["strategy"]["alpha"]) == (1, 0.45)
    assert (folder / "run.json").stat().st_mtime_ns == max(
        path.stat().st_mtime_ns for path in contents(folder)
    )
    written = contents(folder)
    (folder / "report.html").unlink()
    assert cli("--report", str(folder))[:2] == (0, out)
    assert contents(folder) == written


def test_runs_of_the_same_moment_get_a_folder_each():
    results = [simfair.run(*SMALL, f"alpha={alpha}", "hydra.run.dir=runs/${now:%%}") for alpha in (0, 1)]
    for name, result in zip(("%", "%_2"), results, strict=True):
        pd.testing.assert_frame_equal(
            pd.read_parquet(f"runs/{name}/summary.parquet"), result.tables["summary"]
        )


def test_a_chosen_folder_is_reused_by_the_same_run_and_refused_to_another(cli, monkeypatch):
    first = simfair.run(*SMALL, "hydra.run.dir=out")
    written = contents("out")
    monkeypatch.setattr(replay, "run", None)
    again = simfair.run(*SMALL, "hydra.run.dir=out")
    pd.testing.assert_frame_equal(again.tables["summary"], first.tables["summary"])
    assert "holds a finished run of other settings" in cli(*SMALL, "hydra.run.dir=out", "alpha=1")[2]
    write_log("log.csv", seed=1)
    assert cli(*SMALL, "hydra.run.dir=out")[0] == 1
    assert contents("out") == written


def test_a_users_file_is_never_overwritten(cli):
    Path("exposures.parquet").write_text("mine")
    status, _, err = cli(*SMALL, "hydra.run.dir=.")
    assert (status, "would overwrite exposures.parquet" in err) == (1, True)
    assert {path.name for path in Path().iterdir()} == {"exposures.parquet", "log.csv"}
    assert Path("exposures.parquet").read_text() == "mine"


def test_input_refused_halfway_leaves_no_run(cli):
    status, _, err = cli(*SMALL, "warmup_count=2999", "hydra.run.dir=out")
    assert (status, "warm-up" in err, Path("out").exists()) == (1, True, False)


def test_ctrl_c_while_writing_exits_cleanly_and_the_next_run_clears_up(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(folders, "write_csv", interrupt)
        assert cli(*SMALL, "hydra.run.dir=out") == (130, "", "\nInterrupted.\n")
    assert Path("out/exposures.parquet").exists()
    assert not Path("out/run.json").exists()
    assert cli(*SMALL, "hydra.run.dir=out", "exposures=false")[0] == 0
    assert not Path("out/exposures.parquet").exists()


def test_an_unwritable_folder_is_explained(cli):
    status, _, err = cli(*SMALL, "hydra.run.dir=log.csv/out")
    assert (status, "log.csv/out" in err, "Traceback" in err) == (1, True, False)


@pytest.mark.parametrize("name", ["summary.parquet", "summary.csv"])
def test_a_summary_of_the_users_does_not_open_the_folder_to_overwriting(cli, monkeypatch, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    pd.read_csv("log.csv").to_parquet("out/exposures.parquet")
    before = contents("out")
    monkeypatch.setattr(replay, "run", None)  # refused before the work
    status, _, err = cli(*SMALL, "data.log=out/exposures.parquet", "hydra.run.dir=out")
    assert (status, f"would overwrite {Path('out', name)}" in err) == (1, True)
    assert contents("out") == before


def test_a_report_goes_beside_a_users_own_page_and_figures(cli):
    Path("out/figures").mkdir(parents=True)
    for name in ("report.html", "figures/trade_off.csv"):
        Path("out", name).write_text("mine")
    mine = contents("out")
    for arguments in ([*SMALL, "report=true", "hydra.run.dir=out"], ["--report", "out"]):
        assert cli(*arguments)[1].endswith(f"{Path('out/report_2.html')}\n")
        assert mine.items() <= contents("out").items()
    assert 'href="figures_2/trade_off.svg"' in Path("out/report_2.html").read_text("utf-8")
    assert not Path("out/figures_3").exists()


def test_a_rerun_draws_the_report_that_failed(cli, monkeypatch):
    arguments = [*SMALL, "report=true", "hydra.run.dir=out"]
    with monkeypatch.context() as patch:
        patch.setattr(report, "write_csv", lambda *_: Path("absent/file").touch())
        assert cli(*arguments)[0] == 1
    monkeypatch.setattr(replay, "run", None)
    assert cli(*arguments)[0] == 0
    assert Path("out/report.html").exists()
    assert Path("out/figures/trade_off.csv").exists()


def test_other_files_are_stored_and_a_failed_check_has_its_own_status(cli, monkeypatch):
    def checked(*given, run=replay.run):
        result = run(*given)
        return replace(result, files={"a.json": '"é"\r\n'}, facts={**result.facts, "failure": "Too low."})

    monkeypatch.setattr(replay, "run", checked)
    for _ in range(2):
        status, out, err = cli(*SMALL, "hydra.run.dir=out")
        assert (status, "linear" in out, err.endswith("Check failed: Too low.\n")) == (3, True, True)
    assert simfair.run(*SMALL, "hydra.run.dir=out").files == {"a.json": '"é"\r\n'}
    assert cli("-m", *SMALL, "alpha=0,1")[0] == 3


@pytest.mark.parametrize("option", [["--config-dir", Path("my conf")], ["--config-dir=my conf"]])
def test_run_takes_a_config_folder(option):
    Path("my conf/strategy").mkdir(parents=True)
    Path("my conf/strategy/mine.yaml").write_text("name: linear\nalpha: 0.125\n")
    summary = simfair.run(*option, *SMALL, "strategy=mine").tables["summary"]
    assert list(summary["alpha"].dropna()) == [0.125]


def test_the_largest_seed_and_warm_up_are_handled(cli):
    assert (
        cli(*SMALL, f"seed={10**18}", "repeats=2", "halves=5", "recommender=pd", "recommender.epochs=1")[0]
        == 0
    )
    assert "Shorten the warm-up" in cli(*SMALL, f"warmup_per_item={10**9}")[2]
