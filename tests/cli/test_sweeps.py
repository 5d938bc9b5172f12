import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import simfair
from simfair.experiments import replay
from simfair.results import record
from tests.cli.small import ON_FILE, SMALL, write_log

SWEEP = ["-m", *SMALL, "hydra.sweep.dir=out"]
OWN = """
import os

with open("threads.txt", "a") as file:
    print(os.environ.get("OMP_NUM_THREADS"), file=file)


def score(quality, unfairness, power):
    return quality**power + unfairness
"""


@pytest.fixture(autouse=True)
def log(cli):
    write_log("log.csv")


@pytest.fixture
def ran(monkeypatch):
    """The alpha of each job that is really run."""
    alphas, run = [], replay.run

    def counted(settings, inputs):
        alphas.append(settings.strategy["alpha"])
        return run(settings, inputs)

    monkeypatch.setattr(replay, "run", counted)
    return alphas


def numbers(folder, table="summary"):
    return simfair.load_runs(folder, table).drop(columns="run")


def test_each_job_equals_its_single_run_and_the_report_covers_them_all(cli, capsys):
    status, out, _ = cli(*SWEEP, "strategy.alpha=0,1", "until=0.2,0.4")
    assert cli("--report", "out")[1] == f"{out}Report:  {Path('out/report.html')}\n"
    assert status == 0
    assert "Across 4 jobs that vary strategy.alpha and until" in out
    runs = simfair.load_runs("out").query("strategy == 'linear'").set_index(["strategy.alpha", "until"])
    single = simfair.run(*SMALL, "strategy.alpha=1", "until=0.4").tables["summary"].iloc[-1]
    assert list(runs.index) == [(0, 0.2), (0, 0.4), (1, 0.2), (1, 0.4)]
    assert runs.loc[(1, 0.4), "inverse_hhi"] == single["inverse_hhi"]
    runpy.run_path(str(Path(__file__).parents[2] / "scripts/analyse_sweep.py"))["main"]("out", "1")
    assert "The fairest that loses at most 100.0% of CTR" in capsys.readouterr().out


def test_resuming_skips_finished_jobs_even_when_their_numbers_shift(cli, ran):
    cli(*SWEEP, "strategy.alpha=0.5,1")
    before = {path: path.read_bytes() for path in Path("out").glob("*/*")}
    assert cli(*SWEEP, "strategy.alpha=0,1.0,0.5")[0] == 0
    assert ran == [0.5, 1, 0]
    assert all(path.read_bytes() == content for path, content in before.items())
    assert sorted(path.name for path in Path("out").iterdir()) == ["0", "0_2", "1"]


def test_changed_data_is_run_again_beside_the_old_results(cli, ran):
    cli(*SWEEP, "strategy.alpha=0.5")
    write_log("log.csv", seed=1)
    cli(*SWEEP, "strategy.alpha=0.5")
    assert ran == [0.5, 0.5]
    with pytest.warns(UserWarning, match="same settings on different data"):
        assert simfair.load_runs("out")["fingerprint"].nunique() == 2


def test_a_damaged_job_is_run_again_in_its_place(cli, ran):
    cli(*SWEEP, "strategy.alpha=0,0.5,1")
    whole = numbers("out", "snapshots")
    os.truncate("out/0/snapshots.parquet", 100)
    Path("out/2/groups.parquet").unlink()
    cli(*SWEEP, "strategy.alpha=0,0.5,1")
    assert ran[3:] == [0, 1]
    pd.testing.assert_frame_equal(numbers("out", "snapshots"), whole)


def test_a_job_that_lost_its_record_is_run_again_beside_files_that_may_be_anyones(cli, ran):
    cli(*SWEEP, "strategy.alpha=0,1")
    whole = numbers("out")
    Path("out/1/run.json").unlink()
    cli(*SWEEP, "strategy.alpha=0,1")
    assert ran[2:] == [1]
    with pytest.warns(UserWarning, match="unfinished"):
        pd.testing.assert_frame_equal(numbers("out"), whole)


def test_a_failed_job_does_not_stop_the_others(cli):
    status, out, err = cli(*SWEEP, "data.log=缺 失.csv,log.csv")
    assert status == 1
    assert "1 of 2 jobs failed" in err
    assert "Failed: data.log='缺 失.csv'" in out
    with pytest.warns(UserWarning, match=r"Left out 1 run: out.0 \(unfinished\)"):
        assert set(simfair.load_runs("out")["data.log"]) == {"log.csv"}


def test_several_experiments_share_a_sweep(cli):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/own.yaml").write_text(
        "# @package _global_\ndefaults: [online, _self_]\nexperiment: own\n"
    )
    status, out, _ = cli("-m", "--config-dir", "mine", "+experiment=online,own", *SMALL[1:])
    assert (status, out.splitlines()[0]) == (0, "A sweep of online and own")
    assert set(simfair.load_runs("runs/sweep")["experiment"]) == {"online", "own"}


def start(*arguments, **options):
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    command = [sys.executable, "-m", "simfair", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=environment, **pipes, **options)


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_launcher_finds_the_users_strategy_shares_the_cores_and_agrees(cli, launcher):
    Path(f"own_{launcher}.py").write_text(OWN)
    Path("my conf/strategy").mkdir(parents=True)
    Path("my conf/strategy/own.yaml").write_text(f"name: own\nscore: own_{launcher}.score\npower: 1\n")
    sweep = ["-m", "--config-dir", "my conf", *ON_FILE, "data.log=log.csv", "report=false"]
    sweep += ["strategies=[linear,own]", "alpha=0.2,0.8"]
    assert cli(*sweep, "hydra.sweep.dir=basic")[0] == 0
    Path("threads.txt").unlink()
    process = start(*sweep, f"hydra/launcher={launcher}", "hydra.sweep.dir=é, a=b")
    err = process.communicate()[1]
    assert process.returncode == 0, err
    pd.testing.assert_frame_equal(numbers("é, a=b", "exposures"), numbers("basic", "exposures"))
    _, *workers = Path("threads.txt").read_text().split()
    assert workers or os.cpu_count() == 1
    assert all(int(threads) <= max(1, os.cpu_count() // 2) for threads in workers)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_sweep_resumes_to_the_numbers_of_an_undisturbed_one(cli, ran, name):
    alphas = "strategy.alpha=0,0.5,1"
    cli(*SWEEP, alphas, "hydra.sweep.dir=calm")
    process = start(*SWEEP, alphas, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while process.poll() is None and not Path("out/1/summary.parquet").exists():
        time.sleep(0.001)
    process.send_signal(signal.Signals[name])
    err = process.communicate()[1]
    if name == "SIGINT":
        assert process.returncode == 130
        assert err.endswith("Interrupted. To finish the sweep, run it again with hydra.sweep.dir=out\n")
    ran.clear()
    assert cli(*SWEEP, alphas)[0] == 0
    assert 0 not in ran
    pd.testing.assert_frame_equal(numbers("out", "exposures"), numbers("calm", "exposures"))


def test_a_job_of_another_version_is_run_again_beside_it(cli, ran, monkeypatch):
    cli(*SWEEP, "strategy.alpha=0.5")
    monkeypatch.setattr(record, "_code", lambda: "changed")
    cli(*SWEEP, "strategy.alpha=0.5")
    assert ran == [0.5, 0.5]
    with pytest.warns(UserWarning, match="different versions of simfair"):
        assert simfair.load_runs("out")["run"].nunique() == 2


def test_a_sweep_keeps_a_users_page(cli):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    cli(*SWEEP, "strategy.alpha=0,1")
    assert cli("--report", "out")[1].endswith(f"{Path('out/report_2.html')}\n")
    assert Path("out/report.html").read_text() == "mine"


def test_identical_sweeps_at_once_run_each_job_once():
    processes = [start(*SWEEP, "strategy.alpha=0,0.5,1") for _ in range(2)]
    said = "".join(process.communicate()[1] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert (said.count(": done"), said.count("finished earlier")) == (3, 3)
    assert sorted(path.name for path in Path("out").iterdir()) == ["0", "1", "2"]


def test_hydras_callbacks_are_called(cli):
    target = "hydra.experimental.callbacks.LogJobReturnCallback"
    events = []
    with mock.patch(
        f"{target}.on_job_end", lambda *_, job_return, **__: events.append(job_return.return_value)
    ):
        cli(*SWEEP, "strategy.alpha=0,1", f"+hydra.callbacks.log._target_={target}")
    assert [folder.name for folder in events] == ["0", "1"]
