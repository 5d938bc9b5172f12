import shutil
import warnings

import pandas as pd
import pytest

import simfair
from simfair.cli.main import main
from simfair.cli.overrides import quoted
from simfair.results.figures.sheet import export
from simfair.results.figures.style import canvas, plain
from tests.cli.small import ON_FILE, write_log
from tests.results.stored import AWKWARD

GROUPS = {"few": AWKWARD[:3], "many": [*AWKWARD, *(f"provider {n}" for n in range(44))]}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A sweep of two jobs, on 3 groups and on 50."""
    folder = tmp_path_factory.mktemp("report")
    logs = [folder / f"{name} <b>.csv" for name in GROUPS]
    for path, groups in zip(logs, GROUPS.values(), strict=True):
        write_log(path, groups, rows=6000)
    arguments = [*ON_FILE, f"data.log={','.join(map(quoted, logs))}", "strategy=linear", "halves=5"]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph|constrained_layout")
        assert main(["-m", *arguments, f"hydra.sweep.dir={folder / 'out'}"]) == 0
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize(("job", "names"), [("0", GROUPS["few"]), ("1", GROUPS["many"]), (".", [])])
def test_a_report_stands_alone_fits_the_screen_and_keeps_text_as_text(
    sweep, browser, tmp_path, job, names, width
):
    alone = shutil.copy(sweep / job / "report.html", tmp_path / "report.html")
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", complaints.append)
    page.goto(alone.as_uri())
    assert (requests, complaints) == ([alone.as_uri()], [])
    assert page.locator("script, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert "1/HHI" in page.inner_text(".finding")
    assert page.locator(".finding").bounding_box()["y"] < page.locator("svg").first.bounding_box()["y"]
    assert all(200 < svg.bounding_box()["width"] <= width for svg in page.locator("svg").all())
    drawn = {text.lstrip("\N{ZERO WIDTH SPACE}") for text in page.locator("svg text").all_text_contents()}
    assert {plain(name) if name == "中文分组" else name for name in names} <= drawn
    for link in page.locator("a").all():
        assert (sweep / job / link.get_attribute("href")).is_file()
    page.close()


def test_names_are_inert_in_a_figures_numbers_and_exact_in_the_tables(sweep):
    exported = set(pd.read_csv(sweep / "1/figures/exposure_by_group.csv")["group"])
    assert exported == {*GROUPS["many"], "'=1+1"} - {"=1+1"}
    assert set(simfair.load_runs(sweep / "1", "groups")["group"]) == set(GROUPS["many"])


@pytest.mark.filterwarnings("error")
def test_no_character_is_drawn_as_a_box(tmp_path):
    figure, panel = canvas()
    panel.barh([plain("中文"), plain("\U0010fffd")], [1, 2], label=plain("_图"))
    assert len(figure.legend().get_texts()) == 1
    assert r">\U0010fffd<" in export(figure, tmp_path, "a")
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert figure._repr_png_().startswith(b"\x89PNG")
