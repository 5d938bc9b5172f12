import subprocess
import sys
from pathlib import Path

import pytest

from simfair.cli import settings_for
from simfair.cli.compose import CONF, options
from simfair.errors import SimfairError

KDA = "+experiment=offline_kda"
MISTAKES = [
    ([], "No experiment is chosen. Add +experiment=NAME"),
    (["+experiment=offline_kd"], "Did you mean 'offline_kda'?"),
    (["offline_kda"], "Write each setting as key=value"),
    ([KDA, "--multirn"], "Did you mean '--multirun'?"),
    ([KDA, "sed=1"], "no setting 'sed'. Did you mean 'seed'?"),
    ([KDA, "epochs=1"], "Did you mean 'recommender.epochs'?"),
    ([KDA, "strategy=linear", "strategy.alpah=1"], "Did you mean 'strategy.alpha'?"),
    ([KDA, "strategy.alpha=1"], "a setting of strategy=linear only"),
    ([KDA, "recommender=kdaa"], "no recommender 'kdaa'. Did you mean 'kda'?"),
    ([KDA, "recommender=LightGCN"], "recommender=recbole recommender.model=NAME"),
    ([KDA, "data=impressions.csv"], "data=table data.log=FILE"),
    ([KDA, "+colour=red"], "no setting 'colour'"),
    ([KDA, "alpha=2"], "alpha is 2. It should be less than or equal to 1."),
    ([KDA, "recommender.epochs=many"], 'recommender.epochs is "many". It should be a valid integer.'),
    ([KDA, "data.min_group_items=-1"], "data.min_group_items is -1. It should be 'auto' or be greater"),
    ([KDA, "seed=1,2"], "add -m"),
    ([KDA, "seed=${nothing}"], "Cannot work out seed"),
    ([KDA, "strategies=[linear"], "Put text in quotes"),
    ([KDA, "data=table"], "Add data.log=..."),
    ([KDA, "~data"], "No data set is chosen"),
    ([KDA, "data=table", "data.log=absent.csv"], "absent.csv"),
    ([KDA, "--config-dir", "absent"], "There is no config folder"),
    (["--report", "absent"], "There is no folder absent"),
    (["-m", "alpha=0,1"], "No experiment is chosen"),
    (["-m", KDA, "aplha=0,1"], "Did you mean 'alpha'?"),
    (["-m", KDA, "alpha=0,0.5,2"], "alpha is 2"),
    (["-m", KDA, "utility=fair,fiar"], "Did you mean 'fair'?"),
    (["-m", KDA, "until=0.1,0.2", "warmup=0.15,0.01"], "leaves the agent nothing to do"),
    (["-m", KDA, "hydra/launcher=jobib"], "Did you mean 'joblib'?"),
    (["-m", KDA, "alpha=interval(0,1)"], "lists no values"),
    (["-m", KDA, "seed=range(1000)", "alpha=range(0,1,0.001)"], "1,000,000 jobs"),
    (["-m", KDA, "seed=range(1000000000)"], "too many values"),
    (["-m", KDA, "alpha=shuffle(range(0,1,1e-9))"], "too many values"),
    (["-m", KDA, "halves=range(5,90000)"], "halves is 89999"),
    ([KDA, f"halves={10**9}"], "less than or equal to 1000."),
    ([KDA, f"repeats={10**9}"], "less than or equal to 10000."),
    ([KDA, f"seed={2**63}"], "seed is 9223372036854775808"),
    ([KDA, f"warmup_per_item={2**63}"], "Give a whole number from 0 to"),
]


@pytest.mark.parametrize(("arguments", "expected"), MISTAKES, ids=[" ".join(a) for a, _ in MISTAKES])
def test_a_mistake_gets_a_short_message_and_leaves_nothing(cli, arguments, expected):
    status, out, err = cli(*arguments)
    assert (status, out) == (1, "")
    assert expected in err
    assert len(err.splitlines()) <= 2
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "name", ["a b.csv", "a=b.csv", "数据 (1).csv", "it's,é.csv", "a,b.csv", "007", "[x].csv"]
)
def test_an_awkward_path_needs_no_second_quoting(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).touch()
    text = f"./{name}" if name.startswith("[") else name  # a bracket at the start means a list
    assert settings_for(KDA, "data=table", f"data.log={text}").data.log == text


def test_slips_in_choosing_a_config_are_forgiven():
    assert settings_for(KDA, "recommender=null", "strategy=null").recommender is None
    assert settings_for("experiment=offline_kda", "+strategy=linear") == settings_for(KDA, "strategy=linear")


def test_a_config_that_a_built_in_would_shadow_is_refused(cli):
    Path("mine/strategy").mkdir(parents=True)
    Path("mine/strategy/linear.yaml").write_text("name: linear\nalpha: 0.1\n")
    status, _, err = cli("--config-dir", "mine", KDA)
    assert status == 1
    assert "linear.yaml would be ignored" in err
    with pytest.raises(SimfairError, match="would be ignored"):
        settings_for(KDA, "hydra.searchpath=[mine]")


def test_help_lists_every_experiment_and_an_experiments_settings(cli):
    status, out, _ = cli("--help")
    assert status == 0
    assert all(f"  {name} " in out for name in options("experiment", [CONF]))
    assert max(map(len, out.splitlines())) <= 80
    assert "until: 0.2" in cli(KDA, "--help")[1]


@pytest.mark.parametrize("arguments", [["--help"], [KDA, "alpha=2"], ["-m", KDA, "alpha=0,2"]])
def test_help_and_errors_load_nothing_heavy(arguments):
    script = (
        f"import sys; from simfair.cli.main import main; main({arguments!r});"
        "print('heavy:', {'numpy', 'pandas', 'numba', 'torch', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.endswith("heavy: set()\n")
