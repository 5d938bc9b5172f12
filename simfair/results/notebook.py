"""A result as a notebook shows it: the finding, the terminal's tables and the notes, in the notebook's own style."""

from html import escape

from simfair.results.result import Result
from simfair.results.text import visible
from simfair.results.view import Table
from simfair.results.views import view_of

MOST_ROWS = 30


def as_html(result: Result) -> str:
    view = view_of(str(result.procedure), result)
    parts = [_tag("h3", view.title), _tag("p", view.finding)]
    for section in view.sections:
        parts += [_tag("h4", section.title), *(_tag("p", text) for text in section.paragraphs)]
        parts += [*map(_table, section.tables), _tag("pre", section.code)]
    parts += [*map(_table, view.tables), "<ul>", *(_tag("li", note) for note in result.notes), "</ul>"]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'  # so that $ stays text


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(visible(text))}</{name}>" if text else ""


def _table(table: Table) -> str:
    if not table.terminal:
        return ""
    cells = table.cells.map(visible).to_html(index=False, max_rows=MOST_ROWS, border=0)
    return _tag("h5", table.title) + cells + _tag("p", table.note)
