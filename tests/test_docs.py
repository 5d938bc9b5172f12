"""The manual's examples run, its commands are accepted, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from simfair.cli import settings_for

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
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
