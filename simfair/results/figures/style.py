"""The look that all figures share. It needs no pyplot state and changes no global setting."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from zlib import crc32

from simfair.results.text import visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, MUTED, GRID = "#222222", "#666666", "#e6e6e6"

# Colours of Okabe and Ito's palette and of Paul Tol's muted one. Markers differ too, for print in grey.
_LOOKS = {
    "system": ("#000000", "*"),
    "random": ("#999999", "X"),
    "pd": ("#999933", "P"),
    "quality_only": ("#56b4e9", "^"),
    "fairness_only": ("#e69f00", "v"),
    "linear": ("#0072b2", "o"),
    "quality_ensured": ("#009e73", "s"),
    "fairness_ensured": ("#d55e00", "D"),
    "two_level": ("#cc79a7", "p"),
    "fairco": ("#332288", "<"),
    "pmmf": ("#882255", ">"),
    "lp": ("#44aa99", "h"),
    "price": ("#117733", "d"),
    "guarantee": ("#cc3311", "o"),
    "proportional": ("#0077bb", "s"),
    "fairsync": ("#ee7733", "D"),
    "optimum": ("#555555", "."),
}
_SPARE_COLOURS = ("#aa4499", "#cc6677", "#6699cc", "#997700", "#661100", "#004488", "#ee3377")
_SPARE_MARKERS = "o^sDvP"

# For series that are not strategies: take them in order.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933")


def colour(name: str) -> str:
    """A strategy's one colour. Any other name always gets the same one, which no built-in strategy has."""
    return _look(name)[0]


def marker(name: str) -> str:
    """A strategy's one marker."""
    return _look(name)[1]


def _look(name: str) -> tuple[str, str]:
    code = crc32(str(name).encode())
    spare = _SPARE_COLOURS[code % len(_SPARE_COLOURS)], _SPARE_MARKERS[code % len(_SPARE_MARKERS)]
    return _LOOKS.get(name, spare)


def plain(text: object) -> str:
    """`text` as a label that Matplotlib neither reads as maths nor leaves out of a legend."""
    label = visible(text).replace("$", r"\$")
    if not label.isascii():
        from simfair.results.figures.sheet import drawable

        label = drawable(label)
    return "\N{ZERO WIDTH SPACE}" + label if label.startswith("_") else label


def canvas(
    rows: int = 1,
    columns: int = 1,
    *,
    width: float | None = None,
    height: float | None = None,
    **subplots: Any,
) -> tuple[Figure, Any]:
    """A figure and its axes, as `Figure.subplots(rows, columns, **subplots)` returns them.

    `width` and `height` are the whole figure's, in inches. The layout is constrained, so
    `figure.legend(loc="outside lower center")` gets room of its own.
    """
    from simfair.results.figures.sheet import Sheet

    size = width or min(4.2 + 2.4 * columns, 10.0), height or 1.2 + 2.8 * rows
    figure = Sheet(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **subplots)
    for panel in figure.axes:
        panel.set_prop_cycle(color=PALETTE)
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(MUTED)
        panel.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
        panel.grid(color=GRID, linewidth=0.6)
        panel.set_axisbelow(True)
    return figure, axes
