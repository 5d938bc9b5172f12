"""A View as terminal output. A table that is too wide is split by columns, so that no number is cut."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from simfair.results.text import is_numeric, visible
from simfair.results.view import Section, Table, View

PROSE_WIDTH = 100
MOST_ROWS = 60
MOST_NOTES = 5
NARROWEST_TEXT = 14
GAP = 2
_RULE = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """As with `| head`. Rich would end the process, whose report is still to be drawn."""
        self.quiet = True


class _Column(NamedTuple):
    header: str
    cells: list[str]
    numeric: bool
    width: int


def show(view: View, notes: Sequence[str] = (), console: Console | None = None) -> None:
    console = console or _Console()
    _say(console, view.title, "bold")
    console.print()
    _say(console, view.finding)
    for section in view.sections:
        _section(console, section)
    _tables(console, view.tables)
    if notes:
        console.print()
        _say(console, "Notes", "bold")
    shown = notes if len(notes) <= MOST_NOTES + 1 else notes[:MOST_NOTES]
    for note in shown:
        _say(console, note, bullet="- ")
    if len(shown) < len(notes):
        _say(console, f"{len(notes) - len(shown):,} more are in the report.", "dim")


def _section(console: Console, section: Section) -> None:
    console.print()
    _say(console, section.title, "bold")
    for paragraph in section.paragraphs:
        _say(console, paragraph)
    _tables(console, section.tables)
    for line in section.code.splitlines():
        console.print(Text("    " + visible(line)), soft_wrap=True)


def _tables(console: Console, tables: Sequence[Table]) -> None:
    for table in tables:
        if table.terminal:
            _table(console, table)


def _say(console: Console, text: str, style: str = "", bullet: str = "") -> None:
    width = min(console.width, PROSE_WIDTH) - len(bullet)
    for number, line in enumerate(Text(visible(text)).wrap(console, width, overflow="fold")):
        console.print(Text((" " * len(bullet) if number else bullet) + line.plain.rstrip(), style))


def _table(console: Console, table: Table) -> None:
    console.print()
    if table.title:
        _say(console, table.title, "bold")
    shown = table.cells.head(MOST_ROWS)
    columns = [_column(name, [*map(visible, cells)]) for name, cells in shown.items()]
    parts, gap = _fitted(columns, console.width)
    for number, part in enumerate(parts):
        grid = Grid(box=_RULE, show_edge=False, pad_edge=False, padding=(0, gap - 1, 0, 0), header_style="")
        for column in part:
            header = Text(column.header, justify="right" if column.numeric else "left")
            grid.add_column(header, width=column.width, overflow="fold")
        for row in zip(*map(_aligned, part), strict=True):
            grid.add_row(*map(Text, row))
        grid.width = _width(part, gap)  # even past the edge of a very narrow terminal
        if number:
            console.print()
        for line in console.render_lines(grid, console.options.update(width=grid.width), pad=False):
            console.print(Text("".join(segment.text for segment in line).rstrip()), soft_wrap=True)
    if len(table.cells) > MOST_ROWS:
        _say(console, f"The first {MOST_ROWS} of {len(table.cells):,} rows. The report has more.", "dim")
    if table.note:
        _say(console, table.note, "dim")


def _column(name: object, cells: list[str]) -> _Column:
    header = visible(name)
    return _Column(header, cells, is_numeric(cells), max(map(cell_len, ["-", *cells, *header.split()])))


def _fitted(columns: list[_Column], room: int) -> tuple[list[list[_Column]], int]:
    """The table in one or more parts, and the gap between columns. Each layout is more cramped than the last."""
    whole_headers = [column._replace(width=max(column.width, cell_len(column.header))) for column in columns]
    roomy = _narrowed(columns, _width(columns, GAP) - room, max(room // 3, 20))
    tight = _narrowed(columns, _width(columns, 1) - room, NARROWEST_TEXT)
    for layout, gap in ((whole_headers, GAP), (roomy, GAP), (tight, 1)):
        if _width(layout, gap) <= room:
            return [layout], gap
    return list(_parts(roomy, room)), GAP


def _narrowed(columns: list[_Column], excess: int, narrowest: int) -> list[_Column]:
    """Take up to `excess` from the widest columns of text, which then wrap."""
    columns = list(columns)
    for at in sorted(range(len(columns)), key=lambda at: -columns[at].width):
        if not columns[at].numeric and (cut := min(excess, columns[at].width - narrowest)) > 0:
            columns[at], excess = columns[at]._replace(width=columns[at].width - cut), excess - cut
    return columns


def _aligned(column: _Column) -> list[str]:
    """Rich would drop the space that stands in for a star before it aligned a number."""
    return [cell.rjust(column.width) for cell in column.cells] if column.numeric else column.cells


def _width(columns: Sequence[_Column], gap: int) -> int:
    return sum(column.width + gap for column in columns) - gap


def _parts(columns: list[_Column], room: int) -> Iterator[list[_Column]]:
    """Tables that each fit in `room` and each repeat the leading columns, which name the rows."""
    n_keys = 1
    while n_keys < len(columns) - 1 and _repeats(columns[:n_keys]):
        n_keys += 1
    part = keys = columns[:n_keys]
    for column in columns[n_keys:]:
        if part is not keys and _width([*part, column], GAP) > room:
            yield part
            part = keys
        part = [*part, column]
    yield part


def _repeats(columns: Sequence[_Column]) -> bool:
    rows = list(zip(*(column.cells for column in columns), strict=True))
    return len(set(rows)) < len(rows)
