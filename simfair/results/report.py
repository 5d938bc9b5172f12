"""A View as one self-contained page, with its figures and their numbers beside it."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from os.path import lexists
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from simfair.results.record import Record
from simfair.results.tables import write_csv
from simfair.results.text import as_typed, is_numeric, visible
from simfair.results.view import Table, View
from simfair.settings.base import flatten
from simfair.storage import atomic

REPORT = "report.html"
MOST_ROWS = 1000
LONG_TEXT = 40
FORMATS = ("svg", "pdf", "csv")  # of each figure's files
_OWN_PAGE = '<p class="kicker">simfair · '


class JobEntry(NamedTuple):
    label: str
    finding: str
    link: str | None


def report_files(view: View) -> list[str]:
    return [REPORT, *(f"figures/{chart.name}.{kind}" for chart in view.all_charts for kind in FORMATS)]


def report_in(folder: Path) -> Path | None:
    """The page that simfair wrote in `folder`, if there is one."""
    page = _page(folder)
    return page if page.exists() else None


def files_of(page: Path) -> list[str]:
    """The names, within its folder, of a page and its figures."""
    return [page.name, *map(unquote, re.findall(r'<a href="(figures[^"]*)"', _text(page)))]


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}_{number}" for number in count(1))


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _page(folder: Path) -> Path:
    """report.html, or report_2.html and so on if that is a file of the user's."""
    pages = (folder / f"{name}.html" for name in _numbered("report"))
    return next(page for page in pages if not lexists(page) or _OWN_PAGE in _text(page))


def _figures(page: Path, view: View) -> Path:
    """figures/, or figures_2/ and so on if a file of the user's would be replaced there."""
    linked = files_of(page)

    def is_free(folder: Path, name: str) -> bool:
        own = f"{folder.name}/{name}.svg" in linked or f'id="simfair-{name}"' in _text(folder / f"{name}.svg")
        return own or not any(lexists(folder / f"{name}.{kind}") for kind in FORMATS)

    folders = (page.with_name(name) for name in _numbered("figures"))
    return next(folder for folder in folders if all(is_free(folder, chart.name) for chart in view.all_charts))


def write_run_report(folder: Path, view: View, record: Record) -> Path:
    provenance = {
        "Command": command(record["overrides"]),
        "Started": record["started"],
        "Data fingerprint": record["fingerprint"],
        **{
            name.replace("_", " ").capitalize(): f"{count:,}"
            for name, count in record["counts"].items()
            if count
        },
        "Versions": versions(record),
    }
    kicker = f"simfair · {record['experiment']} · {record['started'][:10]}"
    return write_report(folder, view, kicker, record["notes"], provenance, flatten(record["config"]))


def command(overrides: Sequence[str]) -> str:
    return f"python -m simfair {shlex.join(overrides)}"


def versions(record: Record) -> str:
    return ", ".join(f"{name} {version}" for name, version in record["versions"].items())


def write_report(
    folder: Path,
    view: View,
    kicker: str,
    notes: Sequence[str],
    provenance: Mapping[str, str],
    settings: Mapping[str, Any],
    jobs: Sequence[JobEntry] = (),
) -> Path:
    """Write the page and its figures, over none of the user's files, and return the page."""
    from simfair.results.figures.sheet import export

    path = _page(folder)
    figures, drawn = _figures(path, view), {}
    for chart in view.all_charts:
        svg = export(chart.draw(chart.numbers), figures, chart.name)
        write_csv(chart.numbers, figures / f"{chart.name}.csv")
        drawn[chart] = Markup(svg[svg.index("<svg") :])  # Matplotlib has escaped the text in it
    templates = Environment(
        loader=PackageLoader("simfair.results"),
        autoescape=True,
        trim_blocks=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
    )
    page = templates.get_template(REPORT).render(
        view=view,
        kicker=kicker,
        drawn=drawn,
        figures=figures.name,
        laid_out=_laid_out,
        jobs=jobs,
        notes=notes,
        provenance=provenance,
        settings={name: as_typed(value) for name, value in settings.items()},
    )
    with atomic(path) as scratch:
        scratch.write_text(page, "utf-8")
    return path


def _laid_out(table: Table) -> tuple[list[tuple[object, str]], list[tuple[str, ...]]]:
    """The table's headers with their classes, and its rows."""
    columns = [[*map(str, cells)] for _, cells in table.cells.head(MOST_ROWS).items()]
    kinds = [
        "number" if is_numeric(cells) else "long" if max(map(len, cells)) > LONG_TEXT else "text"
        for cells in columns
    ]
    # A space that stands in for a star must be as wide as one, or the digits do not line up.
    rows = [
        tuple(c[:-1] + "\u2002" if c[-1:] == " " else c for c in row) for row in zip(*columns, strict=True)
    ]
    return list(zip(table.cells.columns, kinds, strict=True)), rows
