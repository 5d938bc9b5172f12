import ast
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import simfair
from simfair.gym import PlatformEnv

EXAMPLES = Path(__file__).parents[1] / "examples"
PUBLIC = {"simfair", "simfair.strategies", "simfair.testing", "simfair.gym"}


def output(name, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    return capsys.readouterr().out


def figures(text, label):
    return [float(number) for number in re.findall(rf"{label} +(-?[\d.]+)", text)]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_is_short_and_uses_public_names(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    assert len(path.read_text("utf-8").splitlines()) < 50
    assert {
        n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("simfair")
    } <= PUBLIC
    assert not [n.attr for n in nodes if isinstance(n, ast.Attribute) and n.attr.startswith("_")]


def test_score_matrix(capsys):
    system, _, guarantee = figures(output("score_matrix", capsys), "worst ratio")
    assert system < 0.5 < 0.79 < guarantee


def test_stateful_policy(capsys):
    text = output("stateful_policy", capsys)
    system, rotate = figures(text, r"(?:system|rotate) +[\d.]+")
    assert rotate > system + 0.2


def test_provider_strike(capsys):
    system, guarantee = output("provider_strike", capsys).split("guarantee")
    assert "strikes on day 7" in system
    assert "strikes" not in guarantee


def test_click_model(capsys):
    system, fair, tired_system, tired_fair = figures(output("click_model", capsys), "CTR")
    assert tired_fair / tired_system > fair / system


def test_metric(capsys):
    system, price = figures(output("metric", capsys), "(?:system|price)")
    assert 1 <= system < price <= 8


def test_torch_model(capsys):
    first, *_, last = (line.split() for line in output("torch_model", capsys).splitlines()[1:])
    assert float(last[2]) < float(first[2])  # regret falls as it learns


def test_gym_loop(capsys):
    idle, steering = figures(output("gym_loop", capsys), "worst ratio")
    assert steering > idle + 0.2


def test_the_environment_passes_gymnasiums_checks():
    env = PlatformEnv(simfair.World(np.full((5, 12), 0.3), np.arange(12) % 3), steps=4, requests=200, slate=2)
    check_env(env, skip_render_check=True)
    env.reset(seed=1)
    steps = [env.step(np.array([0, 1, 0])) for _ in range(4)]
    assert [step[2] for step in steps] == [False, False, False, True]
    assert env.platform.run().tables["groups"]["exposure_share"].tolist() == [0, 1, 0]
    with pytest.raises(simfair.SimfairError, match="reset"):
        env.step(np.zeros(3))


def test_plug_ins_are_named_from_a_config(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine" / "recommender").mkdir(parents=True)
    (tmp_path / "mine" / "recommender" / "mf.yaml").write_text("_target_: torch_model.MatrixFactorisation")
    rotate = "{name:rotate,_target_:stateful_policy.Rotate,fatigue:%s}"
    run = simfair.run(
        *[
            "+experiment=live",
            "--config-dir",
            "mine",
            "recommender=mf",
            "click_model=click_model.wants_variety",
        ],
        *["metrics=[metric.groups_per_slate]", f"strategies=[{rotate % 0},{rotate % 1}]"],
        *["requests=300", "days=2", "repeats=2", "users=50", "history=5"],
    )
    summary = run.tables["summary"].query("seed == 0").set_index("strategy")["groups_per_slate"]
    assert summary["system"] == summary["rotate fatigue=0"] != summary["rotate fatigue=1"]
    assert "groups_per_slate" in set(run.tables["differences"]["metric"])
