"""The user's own model, as a table of user, item and score."""

import hashlib

import numpy as np
import pandas as pd

from simfair.arrays import Ints
from simfair.data.log import Dataset
from simfair.data.notes import counted
from simfair.data.reading.columns import Column, Table, read_columns
from simfair.data.reading.files import matching
from simfair.recommenders.lists import Candidates, Task
from simfair.settings.recommender import ScoresSettings
from simfair.storage import fingerprint


def digest(settings: ScoresSettings) -> str:
    """Changes with the contents of the files."""
    digests = []
    for path in matching(settings.path):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return fingerprint(*digests)


def candidates(settings: ScoresSettings, dataset: Dataset, task: Task) -> tuple[list[Candidates], list[str]]:
    """Each user's scored items, and notes on what was left out. An item without a score is never shown."""
    columns = {
        role: Column(name, "number" if role == "score" else "id", setting=f"recommender.columns.{role}")
        for role, name in settings.columns
    }
    table = read_columns(settings.path, columns, settings, section="recommender")
    assert dataset.user_ids is not None  # the split has checked
    user, item = _codes(table, "user", dataset.user_ids), _codes(table, "item", dataset.catalogue.item_ids)
    rows = np.flatnonzero((user >= 0) & (item >= 0))
    pairs = user[rows].astype(np.int64) * task.n_items + item[rows]
    order = np.argsort(pairs, kind="stable")  # ties then go by item, whatever the order of the rows
    rows, again = rows[order], np.diff(pairs[order], prepend=-1) == 0
    score = table.frame["score"].to_numpy()[rows]
    if (clash := again & (score != np.roll(score, 1))).any():
        row = rows[clash].min()
        ids = table.frame.iloc[row]
        problem = f"user {ids['user']!r} has a second, different score for item {ids['item']!r}. Keep one."
        raise table.error("score", row, problem)
    rows, users = rows[~again], task.users
    start, stop = np.searchsorted(user[rows], [users, users + 1])
    if (start == stop).all():
        problem = (
            f"none of the {counted(len(users), 'user')} that the split keeps has a score for a known item."
        )
        raise table.error("user", 0, f"{problem} Score more of the log's users.")
    table.notes.count("repeats", again.sum(), f"Skipped {counted(again.sum(), 'repeated row')} of scores.")
    if unscored := np.count_nonzero(start == stop):
        table.notes.say(
            f"The scores lack {unscored:,} of the {len(users):,} users, who get no list and count as misses."
        )
    return [Candidates(users, start, stop, item[rows], score[~again])], table.notes.sentences


def _codes(table: Table, role: str, known: pd.Index) -> Ints:
    """The data set's code for each row's id, or -1."""
    given, known = table.frame[role].array, known.astype(str)
    codes: Ints = known.get_indexer(given.categories).astype(np.int32)[given.codes]
    unknown = codes < 0
    if unknown.all():
        raise table.error(
            role,
            0,
            f"no {role} in the scores is in the data: this one is {given[0]!r}, and the data's are like {known[0]!r}. "
            f"Write the ids as the log does, or set recommender.columns.{role}.",
        )
    if unknown.any():
        table.notes.say(
            f"Ignored {counted(unknown.sum(), 'score')} for {counted(len(np.unique(given.codes[unknown])), role)} "
            f"not in the data, such as {given[unknown.argmax()]!r}."
        )
    return codes
