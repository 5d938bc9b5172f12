"""The Yow news study (Zhang, 2005): readers' ratings of articles from RSS feeds."""

from pathlib import Path

import pandas as pd

from simfair.data.assemble import assemble
from simfair.data.log import Dataset
from simfair.data.notes import Notes, counted
from simfair.data.reading.columns import Column, read_columns
from simfair.data.reading.files import needed
from simfair.errors import SimfairError
from simfair.settings.data import Layout, YowSettings

SITE = "https://users.soe.ucsc.edu/~yiz/papers/data/YOWStudy/"
COLUMNS = {
    "user": Column("user_id", "id"),
    "item": Column("DOC_ID", "id"),
    "group": Column("RSS_ID", "id"),
    "rating": Column("relevant", "number", blanks=True),
    "time": Column("serverTimeVisit", "time"),
    "topics": Column("classes", "text"),
}


def read(settings: YowSettings) -> Dataset:
    """An article's group is the feed that it first came from."""
    notes = Notes()
    rows = rated(settings.path, notes)
    items = rows[["item", "group"]].drop_duplicates("item")
    return assemble("Yow", rows, items, Layout.of(settings, group_separator="|"), notes)


def rated(path: str | None, notes: Notes) -> pd.DataFrame:
    """The rows that have a rating, under the keys of COLUMNS."""
    if path is None:
        raise SimfairError(
            f"Yow is published as a spreadsheet at {SITE}. Save it as CSV and set data.path=FILE."
        )
    source = Path(path).expanduser()
    files = needed(source, "*.csv", "Yow") if source.is_dir() else path
    rows = read_columns(files, COLUMNS, notes=notes).frame
    kept = rows["rating"] >= 1  # -1 and blank mean no answer
    if not kept.any():
        raise SimfairError(f"No row of {path} has a rating in the column 'relevant'. Check data.path.")
    dropped = int((~kept).sum())
    notes.count("unrated_rows", dropped, f"Dropped {counted(dropped, 'row')} with no relevance rating.")
    return rows[kept].reset_index(drop=True)


def on_topic(rows: pd.DataFrame, topic: str) -> pd.DataFrame:
    """The rows that their reader filed under `topic`, spelled exactly so."""
    return rows[[topic in topics.split("|") for topics in rows["topics"]]]
