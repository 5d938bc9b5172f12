"""The manual's examples run, its commands are accepted, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from omegaconf import OmegaConf

from simfair.cli import settings_for
from simfair.cli.compose import compose, composing

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
TUTORIAL = DOCS / "tutorial.md"
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
TABLE = re.compile(r"^(\|.*)\n\|[-|]+\n((?:\|.*\n)+)", re.MULTILINE)
PLAIN = re.compile(r"[\d,.]+|`[^`]+`")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def commands(text):
    lines = (
        shlex.split(line, comments=True)
        for line in text.replace("\\\n", " ").splitlines()
        if "simfair" in line
    )
    return [words[words.index("simfair") + 1 :] for words in lines if "simfair" in words]


def run_examples(page):
    """A comment before a block may say `file: PATH` to save it, or `run` to run its commands."""
    names = {}
    for directive, language, text in blocks(page):
        if directive.startswith("file: "):
            path = Path(directive.removeprefix("file: "))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        for arguments in commands(text) if directive == "run" else ():
            done = subprocess.run(
                [sys.executable, "-m", "simfair", *arguments], capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
    return names


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p != TUTORIAL and any(b[1] == "python" for b in blocks(p))],
    ids=lambda p: p.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_the_tutorials_trial_confirms_its_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples(TUTORIAL)
    indie = names["audit"].tables["summary"].set_index("group").loc["indie"]
    forecast, effect = names["forecast"].iloc[0], names["effect"]
    cost_low, cost_high = -effect.loc["ctr", ["high", "low"]] / effect.loc["ctr", "reference"]

    assert indie["verdict"] == "under-exposed"
    assert indie["high"] < 0.4
    assert effect.loc["worst_ratio", "value"] == pytest.approx(0.8, abs=0.08)
    assert max(cost_low, forecast["cost_low"]) < min(cost_high, forecast["cost_high"])


@each_page
def test_single_runs_have_valid_settings(page):
    for _, language, text in blocks(page):
        for arguments in commands(text) if language == "sh" else ():
            if not any(word.startswith("-") or "NAME" in word for word in arguments):
                assert settings_for(*arguments).experiment


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_every_setting_is_documented():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    for config in (ROOT / "conf").rglob("*.yaml"):
        for key in re.findall(r"^(\w+):", config.read_text(encoding="utf-8"), re.MULTILINE):
            if key not in ("defaults", "name", "procedure", "hydra"):
                assert re.search(rf"[`.+]{key}\b", manual), f"{config.name}: {key}"


def stated_defaults(page):
    """From each row of a table with a column Default: its settings, and their values if those are plain."""
    for header, rows in TABLE.findall(page.read_text(encoding="utf-8")):
        columns = cells(header)
        for row in map(cells, rows.splitlines()) if "Default" in columns else ():
            prefix = "".join(re.findall(r"`(\w+\.)`", columns[0]))
            keys, values = re.findall(r"`([\w.]+)`", row[0]), row[columns.index("Default")].split(", ")
            if len(keys) == len(values) and all(map(PLAIN.fullmatch, values)):
                for key, value in zip(keys, values, strict=True):
                    yield (
                        prefix + key,
                        yaml.safe_load(value[1:-1] if "`" in value else value.replace(",", "")),
                    )


def cells(row):
    return [cell.strip() for cell in row.strip("|").split("|")]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("audit", "+experiment=audit"),
        ("ecosystem", "+experiment=ecosystem"),
        ("experiments", "+experiment=frontier"),
        ("live", "+experiment=live"),
        ("plan", "+experiment=plan"),
        ("utility", "+experiment=estimate_utility"),
        ("utility", "+experiment=online utility=predicted"),
    ],
)
def test_a_stated_default_is_the_configs(name, arguments):
    """A null in the config is worked out at run time, so its page may give the usual value."""
    with composing():
        config = compose(arguments.split())
        checked = [
            (key, value, actual)
            for key, value in stated_defaults(DOCS / f"{name}.md")
            if (actual := OmegaConf.select(config, f"{key}.name" if key == "utility" else key)) is not None
        ]
    assert checked
    assert [(key, value, actual) for key, value, actual in checked if value != actual] == []
