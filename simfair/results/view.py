"""How a result is presented, whether in the terminal or in the report. All text is plain, never markup."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    cells: pd.DataFrame  # text, rounded for reading, under readable headers; the index is not shown
    note: str = ""
    terminal: bool = True  # False: only in the report


@dataclass(frozen=True, eq=False)
class Chart:
    name: str  # of its files under figures/
    title: str
    numbers: pd.DataFrame  # saved beside the figure as CSV
    draw: Callable[[pd.DataFrame], Figure]  # called with `numbers`
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Section:
    """One question of a report that is read from top to bottom. Its parts show in this order."""

    title: str
    paragraphs: Sequence[str]
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    code: str = ""


@dataclass(frozen=True, eq=False)
class View:
    title: str
    finding: str  # the answer in plain words; it comes first
    tables: Sequence[Table]
    charts: Sequence[Chart] = ()
    sections: Sequence[Section] = ()  # they follow the finding

    @property
    def all_charts(self) -> list[Chart]:
        return [*(chart for section in self.sections for chart in section.charts), *self.charts]


@dataclass(frozen=True, eq=False)
class Headline:
    """The figure by which a sweep compares its jobs. A view's module may define one as `HEADLINE`."""

    name: str  # as in a sentence: "the error (RMSE)"
    form: str  # for `str.format`
    values: Callable[[Mapping[str, pd.DataFrame], Mapping[str, Any]], Mapping[str, float]]
    """Of one run's tables and facts: a number for each series."""
    note: str = ""
