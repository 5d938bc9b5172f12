"""The items whose ranking the cost-of-fairness experiment studies (Carter and Louie, section 4)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simfair.data.load import load
from simfair.data.notes import Notes, counted
from simfair.data.public import yow
from simfair.data.reading.columns import Column, read_columns
from simfair.data.reading.files import matching, short
from simfair.data.reading.logs import Files
from simfair.errors import SimfairError, suggest
from simfair.settings.cost_of_fairness import MOVIELENS, Schema
from simfair.settings.data import ABSENT, TableSettings
from simfair.storage import fingerprint

TOP_RATING = 5
PAPERS_GENRES = ("Drama", "Action")


@dataclass(frozen=True, eq=False)
class Candidates:
    name: str
    frame: pd.DataFrame  # item, group (categorical, in the order shown), value (as read) and relevance
    rated: bool  # whether the values are ratings from 1 to 5
    notes: Notes

    @property
    def fingerprint(self) -> str:
        return fingerprint(pd.util.hash_pandas_object(self.frame, index=False).to_numpy())


def candidates(settings: Schema) -> Candidates:
    data, notes = settings.data, Notes()
    if data.name == "table":
        name, rows = _table(data, settings, notes)
        groups = _known(settings.groups or sorted(rows["group"].unique()), rows["group"].value_counts())
    elif data.name == "yow":
        name, rows = (
            f"Yow's articles on {settings.topic}",
            yow.on_topic(yow.rated(data.path, notes), settings.topic),
        )
        if rows.empty:
            raise SimfairError(f"No article has the topic {settings.topic!r}. Topics are case-sensitive.")
        if settings.user is not None:
            rows = rows[rows["user"] == _user(rows["user"], rows["rating"], settings.user)]
        sizes = rows["group"].value_counts()
        groups = _known(settings.groups or sizes.index[sizes > 0][:2].tolist(), sizes)
    else:
        name, rows, groups = _one_users_ratings(settings, notes)
    if len(groups) < 2:
        raise SimfairError(
            f"All the items of {name} are in the group {groups[0]!r}. Fairness needs two or more."
        )
    kept = rows["group"].isin(groups)
    others = int((~kept).sum())
    notes.count(
        "items_in_other_groups", others, f"Left out {counted(others, 'item')} of other groups (see groups)."
    )
    rows = rows[kept].reset_index(drop=True)
    rated = data.name != "table"
    frame = pd.DataFrame(
        {
            "item": rows["item"],
            "group": rows["group"].astype("category").cat.set_categories(groups),
            "value": rows["rating"],
            "relevance": rows["rating"] / (TOP_RATING if rated else 1),
        }
    )
    return Candidates(name, frame, rated, notes)


def _one_users_ratings(settings: Schema, notes: Notes) -> tuple[str, pd.DataFrame, list[str]]:
    """An item that carries several of the compared labels is dropped, as in the paper."""
    dataset = load(settings.data, settings.seed)
    log, catalogue, ids = dataset.log, dataset.catalogue, dataset.user_ids
    assert ids is not None
    assert catalogue.labels is not None
    users = pd.Series(pd.Categorical.from_codes(log.user, ids.astype(str)))
    user = _user(users, log.rating, settings.user)
    log = log.take((users == user).to_numpy())
    labels = [catalogue.labels[item] for item in log.item]
    carried = Counter(label for own in labels for label in own)
    usual = (
        PAPERS_GENRES if settings.data.name in MOVIELENS else [label for label, _ in carried.most_common(2)]
    )
    groups = _known(settings.groups or usual, pd.Series(carried))
    held = [[label for label in own if label in groups] for own in labels]
    several = sum(len(own) > 1 for own in held)
    notes.count(
        "items_in_several_groups", several, f"Dropped {counted(several, 'item')} in several of the groups."
    )
    rows = pd.DataFrame(
        {
            "item": catalogue.item_ids[log.item],
            "group": [own[0] if own else "" for own in held],
            "rating": log.rating,
        }
    )[[len(own) < 2 for own in held]]
    if emptied := set(groups) - set(rows["group"]):
        raise SimfairError(
            f"Every item of {min(emptied)!r} is also in another of the groups. Choose other groups."
        )
    return f"user {user} of {dataset.name}", rows, groups


def _table(data: TableSettings, settings: Schema, notes: Notes) -> tuple[str, pd.DataFrame]:
    files = Files(data)
    also = () if settings.relevance else ("score", "rating", "utility")
    columns = {
        "rating": Column(settings.relevance or "relevance", "number", setting="relevance", also=also),
        "group": replace(files.column("group"), kind="id", required=True),
        "item": replace(files.column("item"), required=data.columns.item is not None),
        "user": replace(
            files.column("user"), required=data.columns.user is not None or settings.user is not None
        ),
    }
    wanted = {key: column for key, column in columns.items() if column.name != ABSENT}
    table = read_columns(data.log, wanted, data, section="data", notes=notes)
    name, rows = short(matching(data.log)[0]), table.frame
    if (negative := rows["rating"] < 0).any():
        raise table.error(
            "rating",
            negative.idxmax(),
            "relevance is negative. Turn raw scores into probabilities or ratings.",
        )
    if "user" in rows:
        user = _user(rows["user"], rows["rating"], settings.user)
        name, rows = f"user {user} of {name}", rows[rows["user"] == user]
    if "item" not in rows:
        return name, rows.assign(item=rows.index + 1)
    if (again := rows["item"].duplicated()).any():
        row = again.idxmax()
        raise table.error("item", row, f"the item {rows['item'][row]!r} is listed twice. Give it one row.")
    return name, rows


def _user(users: pd.Series, ratings: Any, wanted: str | None) -> str:
    """By default the user who tells the most pairs of items apart. Tied items can swap places at no cost."""
    alike = pd.Series(np.asarray(ratings), users.index).groupby(users, observed=True).value_counts()
    sums = pd.DataFrame({"items": alike, "tied": alike**2}).groupby(level=0, observed=True).sum()
    best = (sums["items"] ** 2 - sums["tied"]).idxmax()
    if wanted is not None and not (users == wanted).any():
        raise SimfairError(f"user={wanted} has no items here. The default is user={best}.")
    return best if wanted is None else wanted


def _known(groups: Sequence[str], sizes: pd.Series) -> list[str]:
    present = sizes[sizes > 0].sort_values(ascending=False, kind="stable").index
    if missing := [group for group in groups if group not in present]:
        raise SimfairError(f"groups: no item here is in {missing[0]!r}. {suggest(missing[0], present[:40])}")
    return list(groups)
