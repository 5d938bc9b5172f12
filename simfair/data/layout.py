"""A data set from a log, an item table and a random-exposure log in any user's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simfair.data.assemble import assemble
from simfair.data.columns import Column, Table, read_columns
from simfair.data.files import matching, short
from simfair.data.log import Dataset
from simfair.data.notes import Notes, counted
from simfair.data.sheet import key_of, missing
from simfair.errors import SimfairError
from simfair.settings.data import ABSENT, Layout

Source = str | Path | Sequence[str | Path] | pd.DataFrame
ROLES = {  # as read when the settings name no header
    "item": Column("item", "id", also=("item_id",)),
    "click": Column("click", "flag", also=("is_click", "clicked", "rating")),
    "rating": Column("rating", "number", also=("click",)),
    "user": Column("user", "id", required=False, also=("user_id",)),
    "time": Column("time", "time", required=False, also=("timestamp",)),
    "group": Column("group", "text", required=False),
    "upload": Column("upload", "time", required=False, blanks=True),
    "expires": Column("expires", "time", required=False, blanks=True),
    "request": Column("request", "id", required=False, also=("request_id",)),
    "position": Column("position", "number", required=False),
    "value": Column(ABSENT, "number", required=False, blanks=True),
}
SLATES = ("request", "position", "value")
TRAITS = ("group", "upload", "expires")  # of an item; they may stand in either file


@dataclass(frozen=True)
class Files:
    """Reads files of one layout. `section` is the config group of its keys, or None for a caller in Python."""

    layout: Layout
    section: str | None = "data"
    notes: Notes = field(default_factory=Notes)
    by: str | None = None

    def dataset(self, name: str, log: Source, items: Source | None, random: Source | None) -> Dataset:
        listed = None if items is None else self.items(items)
        traits = [role for role in TRAITS if listed is None or role not in listed.frame]
        system = self.log(log, "user", "time", *SLATES, optional=traits, by=self.by)
        chance = None
        if random is not None:
            files = not any(isinstance(source, pd.DataFrame) for source in (log, random))
            for path in sorted(set(matching(log)) & set(matching(random))) if files else ():
                raise SimfairError(
                    f"{short(path)} is part of both {self.key('log')} and {self.key('random')}. Narrow one of them."
                )
            chance = self.log(
                random, optional=["user", "time", *(r for r in (*traits, *SLATES) if r in system.frame)]
            )
            if "user" in system.frame and "user" not in chance.frame:
                raise missing(
                    chance.origins[0], self.column("user"), f", or ignore users with {ABSENT!r} as NAME"
                )
        catalogue = self._traits(listed, [table for table in (system, chance) if table])
        for role, consequence in (
            ("user", "each row counts as its own user"),
            ("time", f"its rows are {'shuffled' if self.layout.ties == 'shuffled' else 'taken in order'}"),
        ):
            if role not in system.frame:
                keys = self.key(f"columns.{role}") + (f" and {self.key('ties')}" if role == "time" else "")
                self.notes.say(f"The log has no {role} column, so {consequence} (see {keys}).")
        return replace(
            self.assemble(name, system.frame, catalogue, chance and chance.frame), listed=bool(listed)
        )

    def assemble(
        self, name: str, log: pd.DataFrame, items: pd.DataFrame, random: pd.DataFrame | None
    ) -> Dataset:
        layout = self.layout
        if "rating" in log and log["rating"].max() < layout.threshold:
            raise SimfairError(
                f"No row is a click: {self.key('threshold')} is {layout.threshold:g}, and the feedback runs "
                f"from {log['rating'].min():g} to {log['rating'].max():g}. Lower it."
            )
        return assemble(
            name,
            log,
            items,
            layout,
            random=random,
            threshold=layout.threshold if "rating" in log else None,
            separator=layout.group_separator,
            ties=layout.ties,
            notes=self.notes,
        )

    def key(self, name: str) -> str:
        return key_of(self.section, name)

    def column(self, role: str) -> Column:
        """A column that the settings name must be there, and under no other header."""
        setting = "click" if role == "rating" else role
        column = replace(ROLES[role], setting=self.key(f"columns.{setting}"))
        header = getattr(self.layout.columns, setting)
        return column if header is None else replace(column, name=header, also=(), required=True)

    def _read(self, source: Source, columns: dict[str, Column], optional: Sequence[str]) -> Table:
        columns |= {role: replace(self.column(role), required=False) for role in optional}
        wanted = {role: column for role, column in columns.items() if column.name != ABSENT}
        return read_columns(source, wanted, self.layout, section=self.section, notes=self.notes)

    def log(self, source: Source, *roles: str, optional: Sequence[str] = (), by: str | None = None) -> Table:
        feedback = "click" if self.layout.threshold is None else "rating"
        columns = {role: self.column(role) for role in ("item", feedback, *roles)}
        table = self._read(
            source, columns | ({"segment": Column(by, "text", setting="by")} if by else {}), optional
        )
        if feedback not in table.frame:
            table.frame["click"] = np.int8(1)
            self.notes.say("With no feedback column, every row counts as a click.")
        return table

    def items(self, source: Source) -> Table:
        item, header = self.column("item"), self.layout.columns.catalogue_item
        names = [header] if header else [item.name, "item", "item_id", "id"]
        item = Column(names[0], "id", setting=self.key("columns.catalogue_item"), also=tuple(names[1:]))
        table = self._read(source, {"item": item}, TRAITS)
        again = len(table.frame) - len(table.frame["item"].array.categories)
        self.notes.count(
            "repeated_item_rows", again, f"In the item table, {counted(again, 'row')} repeated an item."
        )
        return table

    def _traits(self, listed: Table | None, logs: list[Table]) -> pd.DataFrame:
        """One row for each item, with each trait from the item table, or else from the logs."""
        traits = {}
        for role in TRAITS:
            holders = [listed] if listed and role in listed.frame else [t for t in logs if role in t.frame]
            if holders:
                traits[role] = by_item(holders, role)
                if role == "group" and traits[role].isna().all():
                    problem = (
                        f"the column is empty. Fill it, or name another with {self.key('columns.group')}."
                    )
                    raise holders[0].error(role, 0, problem)
            elif role == "group" or getattr(self.layout.columns, role) not in (None, ABSENT):
                other = f", or give an item table with {self.key('items')}=FILE" if listed is None else ""
                raise missing((listed or logs[0]).origins[0], self.column(role), other)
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
                if role == "group"
                else "has two upload times. Give it one"
            )
            raise table.error(role, row, f"the item {item[row]!r} {problem}.")
    return known
