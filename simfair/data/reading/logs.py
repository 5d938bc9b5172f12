"""A data set from a log, an item table and a random-exposure log, in any user's columns and layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from simfair.data.assemble import PERIODS, assemble
from simfair.data.headers import ROLES, Column, key_of, missing
from simfair.data.log import Dataset
from simfair.data.notes import Notes, counted
from simfair.data.reading import large, layouts
from simfair.data.reading.columns import Table, typed
from simfair.data.reading.exposures import checked, credit, repeated
from simfair.data.reading.files import short
from simfair.data.reading.sheet import Sheet, Source
from simfair.errors import SimfairError
from simfair.settings.data import ABSENT, Condition, Layout

TRAITS = ("group", "cross", "upload", "expires")  # of an item; they may stand in any file
CONTEXT = ("user", "session", "time", "request")
MOST_SUMMED = 2_000_000_000  # rows in a log that is sampled


@dataclass(frozen=True)
class Files:
    """Reads files of one layout. `section` is the config group of its keys, or None for a caller in Python.

    `by` and `sample` are as in `load`.
    """

    layout: Layout
    section: str | None = "data"
    notes: Notes = field(default_factory=Notes)
    by: str | None = None
    sample: bool = False
    group_key: str = "columns.group"  # the setting that names the group's column

    def dataset(
        self,
        name: str,
        log: Source,
        items: Source | None,
        random: Source | None,
        clicks: Source | None = None,
    ) -> Dataset:
        layout = self.layout
        listed = None if items is None else self._items(items)
        traits = [role for role in TRAITS if listed is None or role not in listed.frame]
        system, sums, feedback = self._log(log, clicks, "log", traits)
        chance = None if random is None else self._random(random, clicks, system, traits)
        catalogue = self._traits(listed, [table for table in (system, sums, chance, feedback) if table])
        frame = system.frame
        if "user" not in frame:
            unit = "request" if "request" in frame else "row"
            self.notes.say(
                f"The log has no user column, so each {unit} counts as its own user (see {self.key('columns.user')})."
            )
        if "time" not in frame:
            self.notes.say(
                f"The log has no time column, so its rows are {layout.ties.replace('file_', 'taken in ')} "
                f"(see {self.key('columns.time')} and {self.key('ties')})."
            )
        if "rating" in frame and frame["rating"].max() < layout.threshold:
            raise SimfairError(
                f"No row is a click: {self.key('threshold')} is {layout.threshold:g}, and the feedback runs "
                f"from {frame['rating'].min():g} to {frame['rating'].max():g}. Lower it."
            )
        dataset = assemble(
            name,
            repeated(system),
            catalogue,
            layout,
            random=chance and repeated(chance),
            sums=sums and sums.frame,
            period=self.by if self.by in PERIODS and "segment" not in frame else None,
            threshold=layout.threshold if "rating" in frame else None,
            separator=layout.group_separator,
            ties=layout.ties,
            notes=self.notes,
        )
        return replace(dataset, listed=listed is not None)

    def key(self, name: str) -> str:
        return key_of(self.section, self.group_key if name == "columns.group" else name)

    def column(self, role: str) -> Column:
        """A column that the settings name must be there, and under no other header."""
        setting = {"rating": "click", "cross": "group"}.get(role, role)
        column = replace(ROLES[setting if role == "cross" else role], setting=self.key(f"columns.{setting}"))
        header = getattr(self.layout.columns, setting)
        if setting == "group":
            header = (header if isinstance(header, tuple) else (header, ABSENT))[role == "cross"]
        return column if header is None else replace(column, name=header, also=(), required=True)

    def _columns(self, roles: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Column]:
        columns = {role: self.column(role) for role in roles}
        columns |= {role: replace(self.column(role), required=False) for role in optional}
        return {role: column for role, column in columns.items() if column.name != ABSENT}

    def _items(self, source: Source) -> Table:
        item, header = self.column("item"), self.layout.columns.catalogue_item
        names = [header] if header else [item.name, "item", "item_id", "id"]
        item = Column(names[0], "id", setting=self.key("columns.catalogue_item"), also=tuple(names[1:]))
        form = self.layout.model_copy(update={"header": self.layout.items_header or self.layout.header})
        sheet = Sheet(
            source, {"item": item} | self._columns((), TRAITS), form, self.section, form.most_rows, "items"
        )
        table = typed(sheet.then("SELECT * WHERE NOT idle"), sheet.headers, self.notes)
        again = len(table.frame) - len(table.frame["item"].array.categories)
        self.notes.count(
            "repeated_item_rows", again, f"In the item table, {counted(again, 'row')} repeated an item."
        )
        return table

    def _random(
        self, source: Source, clicks: Source | None, system: Table, traits: Sequence[str]
    ) -> Table | None:
        chance = self._log(source, clicks, "random log", [role for role in traits if role in system.frame])[0]
        if shared := {file.path for file in system.sheet.files} & {file.path for file in chance.sheet.files}:
            raise SimfairError(
                f"{short(min(shared))} is part of both {self.key('log')} and {self.key('random')}. Narrow one of them."
            )
        if "user" in system.frame and "user" not in chance.frame:
            otherwise = f", or ignore users with {ABSENT!r} as NAME"
            raise missing(chance.sheet.name, chance.sheet.names, self.column("user"), otherwise)
        return chance if len(chance.frame) else None

    def _log(
        self, source: Source, clicks: Source | None, what: str, traits: Sequence[str]
    ) -> tuple[Table, Table | None, Table | None]:
        """A row for each exposure; the sums, if those rows are a sample; and the clicks, if they came apart."""
        layout, names, main = self.layout, self.layout.columns, what == "log"
        events = layout.events.shown is not None
        apart = events or clicks is not None
        feedback = "click" if layout.threshold is None else "rating"
        if names.shown and names.click is None and layout.threshold is None:
            feedback = "clicked"
        roles = ["shown" if names.shown else "item", *[feedback] * (not apart and names.clicked != "suffix")]
        usual = [*CONTEXT, *["position"] * (names.position != "order"), "repeats", *["value"] * (not apart)]
        strict = main and clicks is None  # the others may lack a column that was named
        columns = self._columns(roles + usual * strict, [*traits, *usual * (not strict)])
        if main and self.by:
            columns["segment"] = Column(self.by, "text", self.by not in PERIODS, "by")
        sampled = main and self.sample and not apart
        sheet, whole, conditions = self._sheet(source, columns, what, layout.events.shown, strict, sampled)
        if names.shown:
            sheet = layouts.slates(sheet, names.clicked == "suffix")
        summed = None
        if sampled:
            sheet, summed = large.sample_and_sums(sheet, layout.threshold, self.by in PERIODS, self.notes)
        table = checked(sheet, what, self.notes, empty=bool(conditions or names.shown))
        if table.frame.empty and main:
            if conditions:
                raise layouts.unmatched(whole, conditions)
            raise SimfairError(f"No row of {whole.name} lists an item in its column {names.shown!r}.")
        if "slot" in table.frame and names.position == "order":
            table.frame["position"] = table.frame["slot"]
        elif names.shown and "position" not in table.frame and names.position != ABSENT:
            self.notes.say(
                f"The order of a list was not taken as its positions (see {self.key('columns.position')}=order)."
            )
        if conditions and not (names.shown or summed or events):
            others = whole.rows - len(table.frame)
            kept = ", ".join(f"{name} {value}" for name, value in (layout.where or {}).items())
            self.notes.count(
                f"{what.replace(' ', '_')}_rows_left_out",
                others,
                f"Kept the {counted(len(table.frame), 'row')} of the {what} with "
                f"{kept}, and left out {others:,}.",
            )
        sums, found = checked(summed, what, self.notes) if summed else None, None
        if apart and len(table.frame):
            found = self._clicks(table, source if clicks is None else clicks, traits, main)
        elif not {"click", "rating"} & set(table.frame):
            for clicked in (table, sums or table):
                clicked.frame["click"] = np.int8(1)
            self.notes.say("With no feedback column, every row counts as a click.")
        return table, sums, found

    def _sheet(
        self,
        source: Source,
        columns: dict[str, Column],
        what: str,
        event: Condition,
        strict: bool,
        sampled: bool = False,
    ) -> tuple[Sheet, Sheet, Mapping[str, Condition]]:
        """The rows that `where` and the `event` keep, all rows, and those conditions by key."""
        layout, conditions = self.layout, dict[str, Condition]()
        for i, (name, wanted) in enumerate((layout.where or {}).items()):
            columns[f"where{i}"], conditions[f"where{i}"] = (
                Column(name, "text", strict, self.key("where")),
                wanted,
            )
        if event is not None:
            columns["event"], conditions["event"] = self.column("event"), event
        if "time" in columns and layout.columns.time is None:
            columns["timestamp"] = replace(columns["time"], name="timestamp", also=())
        most = layout.max_rows if layout.max_rows and not conditions else None
        most = most or (MOST_SUMMED if conditions or sampled else layout.most_rows)
        whole = Sheet(source, columns, layout, self.section, most, what).then("SELECT * WHERE NOT idle")
        conditions = {key: wanted for key, wanted in conditions.items() if key in whole.headers}
        return layouts.filtered(whole, conditions), whole, conditions

    def _clicks(self, table: Table, source: Source, traits: Sequence[str], main: bool) -> Table:
        """Read the clicks that come apart from the exposures in `table`, and credit them."""
        layout, events = self.layout, self.layout.events.shown is not None
        graded = "click" if layout.threshold is None else "rating"
        had = [role for role in CONTEXT if role in table.sheet.headers]  # the rest, if named, must be here
        columns = self._columns(["item", "value", graded, *CONTEXT], [*traits, *had])
        if graded == "click" and layout.columns.click is None:  # without such a column, every row is a click
            columns["click"] = replace(columns["click"], required=False, also=("is_click",) * (not events))
        sheet, whole, conditions = self._sheet(source, columns, "clicks", layout.events.click, strict=False)
        for key in whole.columns.keys() - whole.headers.keys() - table.sheet.headers.keys():
            if main and key.startswith("where"):
                raise missing(table.sheet.name, table.sheet.names, whole.columns[key])
        found = checked(sheet, "clicks", self.notes, empty=bool(conditions))
        if found.frame.empty:
            raise layouts.unmatched(whole, conditions)
        credit(table, found, layout.threshold, events, main)
        return found

    def _traits(self, listed: Table | None, logs: list[Table]) -> pd.DataFrame:
        """One row for each item, with each trait from the item table, or else from the logs."""
        traits = {}
        for role in TRAITS:
            holders = [listed] if listed and role in listed.frame else [t for t in logs if role in t.frame]
            column, sheet = self.column(role), (listed or logs[0]).sheet
            if holders:
                traits[role] = by_item(holders, role)
                if role == "group" and traits[role].isna().all():
                    raise holders[0].error(
                        role, 0, f"the column is empty. Fill it, or name another with {column.setting}."
                    )
            elif role == "group" or (column.required and column.name != ABSENT):
                other = f", or give an item table with {self.key('items')}=FILE" if listed is None else ""
                raise missing(sheet.name, sheet.names, column, other)
        frame = pd.DataFrame(traits)
        if listed and "group" not in listed.frame:
            frame = frame.reindex(frame.index.union(listed.frame["item"].array.categories))
        return frame.reset_index(names="item")


def by_item(tables: list[Table], role: str) -> pd.Series:
    """The one value that each item has. A blank cell gives way to a filled one."""
    known = None
    for table in tables:
        item, cells = table.frame["item"].array, table.frame[role].astype("category").array
        filled = np.flatnonzero(np.append(cells.categories != "", False)[cells.codes])
        codes = np.full(len(item.categories), -1, np.int32)
        codes[item.codes[filled[::-1]]] = cells.codes[filled[::-1]]  # the last write, the first row, stays
        found = pd.Series(cells.categories.array.take(codes, allow_fill=True), item.categories)
        known = found if known is None else known.combine_first(found)
        due = cells.categories.get_indexer(known.reindex(item.categories))
        for row in filled[due[item.codes[filled]] != cells.codes[filled]][:1]:
            problem = (
                f"is in two groups, {known[item[row]]!r} and {cells[row]!r}. Give it one, or list both in one "
                "cell, as in 'A|B'"
                if role in ("group", "cross")
                else f"has two {role} times. Give it one"
            )
            raise table.error(role, row, f"the item {item[row]!r} {problem}.")
    return known
