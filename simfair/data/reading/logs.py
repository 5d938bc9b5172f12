"""A data set from a log, an item table and a random-exposure log, in any user's columns and layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from simfair.data.assemble import assemble
from simfair.data.headers import PERIODS, ROLES, Column, missing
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
    """Reads files of one layout. `prefix` stands before a setting in messages; `by` and `sample` are as in `load`."""

    layout: Layout
    prefix: str = "data."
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
        layout, prefix = self.layout, self.prefix
        listed = None if items is None else self._items(items)
        traits = [role for role in TRAITS if listed is None or role not in listed.frame]
        system, sums, feedback = self._log(log, clicks, "log", traits)
        chance = None if random is None else self._random(random, clicks, system, traits)
        logs = [table for table in (system, sums, chance, feedback) if table and "item" in table.frame]
        catalogue = self._traits(listed, logs)
        frame = system.frame
        if "user" not in frame:
            unit = "request" if "request" in frame else "row"
            self.notes.say(f"The log has no user column: each {unit} is a user (see {prefix}columns.user).")
        if "time" not in frame:
            order, keys = layout.ties.replace("file_", "taken in "), f"{prefix}columns.time and {prefix}ties"
            self.notes.say(f"The log has no time column, so its rows are {order} (see {keys}).")
        if "rating" in frame and frame["rating"].max() < layout.threshold:
            raise SimfairError(
                f"No row is a click: {prefix}threshold is {layout.threshold:g}, and the feedback runs "
                f"from {frame['rating'].min():g} to {frame['rating'].max():g}. Lower it."
            )
        others = {"random": chance and repeated(chance), "sums": sums and sums.frame}
        dataset = assemble(name, repeated(system), catalogue, layout, self.notes, **others)
        return replace(dataset, listed=listed is not None)

    def column(self, role: str) -> Column:
        """A column that the settings name must be there, and under no other header."""
        setting = {"rating": "click", "cross": "group"}.get(role, role)
        header, key = getattr(self.layout.columns, setting), f"columns.{setting}"
        if setting == "group":
            both = header if isinstance(header, tuple) else (header, ABSENT)
            header, key = both[role == "cross"], self.group_key
        column = replace(ROLES[setting if role == "cross" else role], setting=self.prefix + key)
        return column if header is None else replace(column, name=header, also=(), required=True)

    def _columns(self, roles: Sequence[str], optional: Sequence[str]) -> dict[str, Column]:
        columns = {role: self.column(role) for role in roles}
        columns |= {role: replace(self.column(role), required=False) for role in optional}
        return {role: column for role, column in columns.items() if column.name != ABSENT}

    def _items(self, source: Source) -> Table:
        header = self.layout.columns.catalogue_item
        name, *also = [header] if header else [self.column("item").name, "item", "item_id", "id"]
        item = Column(name, "id", setting=f"{self.prefix}columns.catalogue_item", also=tuple(also))
        form = self.layout.model_copy(update={"header": self.layout.items_header or self.layout.header})
        columns = {"item": item} | self._columns((), TRAITS)
        sheet = Sheet(source, columns, form, self.prefix, form.most_rows, "items")
        table = typed(sheet, sheet.headers, self.notes)
        again = len(table.frame) - len(table.frame["item"].array.categories)
        said = f"In the item table, {counted(again, 'row')} repeated an item."
        self.notes.count("repeated_item_rows", again, said)
        return table

    def _random(self, source: Source, clicks: Source | None, log: Table, traits: list[str]) -> Table | None:
        try:
            chance = self._log(source, clicks, "random log", [role for role in traits if role in log.frame])[
                0
            ]
        except layouts.Unmatched as error:
            self.notes.say(f"The random log was left out. {error}")
            return None
        if shared := {file.path for file in log.sheet.files} & {file.path for file in chance.sheet.files}:
            both = f"{self.prefix}log and {self.prefix}random"
            raise SimfairError(f"{short(min(shared))} is part of both {both}. Narrow one of them.")
        if "user" in log.frame and "user" not in chance.frame:
            otherwise = f", or ignore users with {ABSENT!r} as NAME"
            raise missing(chance.sheet.name, chance.sheet.names, self.column("user"), otherwise)
        return chance

    def _log(
        self, source: Source, clicks: Source | None, what: str, traits: list[str]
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
        sheet, summed = self._sheet(source, columns, what, layout.events.shown, strict, sampled), None
        if names.shown:
            sheet = layouts.slates(sheet, names.clicked == "suffix")
        if sampled:
            sheet, summed = large.sample_and_sums(sheet, layout.threshold, self.by in PERIODS, self.notes)
        table = checked(sheet, what, self.notes)
        if names.position == "order":
            table.frame["position"] = table.frame["slot"]
        elif names.shown and "position" not in table.frame and names.position != ABSENT:
            key = f"{self.prefix}columns.position=order"
            self.notes.say(f"The order of a list was not taken as its positions (see {key}).")
        if "where0" in sheet.headers and not (names.shown or summed or events):
            rows, others = counted(len(table.frame), "row"), sheet.rows - len(table.frame)
            kept = ", ".join(f"{name} {value}" for name, value in (layout.where or {}).items())
            said = f"Kept the {rows} of the {what} with {kept}, and left out {others:,}."
            self.notes.count(f"{what.replace(' ', '_')}_rows_left_out", others, said)
        sums = checked(summed, what, self.notes) if summed else None
        if apart:
            return table, None, self._clicks(table, source if clicks is None else clicks, traits, main)
        if not {"click", "rating"} & set(table.frame):
            for clicked in (table, sums or table):
                clicked.frame["click"] = np.int8(1)
            self.notes.say("With no feedback column, every row counts as a click.")
        return table, sums, None

    def _sheet(
        self,
        source: Source,
        columns: dict[str, Column],
        what: str,
        event: Condition,
        strict: bool,
        sampled: bool,
    ) -> Sheet:
        """The rows that `where` and the `event` keep."""
        layout, conditions = self.layout, dict[str, Condition]()
        for i, (name, wanted) in enumerate((layout.where or {}).items()):
            columns[f"where{i}"] = Column(name, "text", strict, f"{self.prefix}where")
            conditions[f"where{i}"] = wanted
        if event is not None:
            columns["event"], conditions["event"] = self.column("event"), event
        if "time" in columns and layout.columns.time is None:
            columns["timestamp"] = replace(columns["time"], name="timestamp", also=())
        most = MOST_SUMMED if conditions or (sampled and not layout.max_rows) else layout.most_rows
        return layouts.filtered(Sheet(source, columns, layout, self.prefix, most, what), conditions)

    def _clicks(self, table: Table, source: Source, traits: list[str], main: bool) -> Table:
        """Read the clicks that come apart from the exposures in `table`, and credit them."""
        layout, events = self.layout, self.layout.events.shown is not None
        graded = "click" if layout.threshold is None else "rating"
        had = [role for role in CONTEXT if role in table.sheet.headers]  # the rest, if named, must be here
        by_request = "request" in had and not events
        columns = self._columns(["item", "value", graded, *CONTEXT], [*traits, *had, *["item"] * by_request])
        if graded == "click" and layout.columns.click is None:  # without such a column, every row is a click
            columns["click"] = replace(columns["click"], required=False, also=("is_click",) * (not events))
        sheet = self._sheet(source, columns, "clicks", layout.events.click, strict=False, sampled=False)
        for key in sheet.columns.keys() - sheet.headers.keys() - table.sheet.headers.keys():
            if main and key.startswith("where"):
                raise missing(table.sheet.name, table.sheet.names, sheet.columns[key])
        found = checked(sheet, "clicks", self.notes)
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
                    remedy = f"Fill it, or name another with {column.setting}"
                    raise holders[0].error(role, 0, f"the column is empty. {remedy}.")
            elif role == "group" or (column.required and column.name != ABSENT):
                other = f", or give an item table with {self.prefix}items=FILE" if listed is None else ""
                raise missing(sheet.name, sheet.names, column, other)
        frame = pd.DataFrame(traits)
        if listed and "group" not in listed.frame:
            frame = frame.reindex(frame.index.union(listed.frame["item"].array.categories))
        return frame.reset_index(names="item")


def by_item(tables: list[Table], role: str) -> pd.Series:
    """The one value that each item has. A blank cell gives way to a filled one."""
    parts = [table.frame[["item", role]].drop_duplicates().astype({"item": str}) for table in tables]
    pairs = pd.concat(parts, keys=range(len(tables)))
    filled = pairs[pairs[role].notna() & (pairs[role] != "")].drop_duplicates()
    for (table, row), item, value in filled[filled["item"].duplicated()].itertuples():
        first = filled[role][filled["item"] == item].iloc[0]
        groups = (
            f"is in two groups, {first!r} and {value!r}. Give it one, or list both in one cell, as in 'A|B'"
        )
        problem = groups if role in ("group", "cross") else f"has two {role} times. Give it one"
        raise tables[table].error(role, row, f"the item {item!r} {problem}.")
    return filled.set_index("item")[role].reindex(pairs["item"].unique())
