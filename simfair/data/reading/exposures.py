"""A log's typed columns: checked, with its gaps filled and its clicks credited."""

import numpy as np
import pandas as pd

from simfair.arrays import Ints
from simfair.data.headers import missing
from simfair.data.notes import Notes, counted
from simfair.data.reading.columns import Table, typed
from simfair.data.reading.engine import Engine
from simfair.data.reading.sheet import Sheet, too_large
from simfair.errors import SimfairError

DISAGREEING = 60  # seconds between two time columns


def checked(sheet: Sheet, what: str, notes: Notes) -> Table:
    """The columns of the log `what`."""
    keys = [key for key in sheet.headers if not key.startswith(("where", "event", "session", "timestamp"))]
    twice = sheet.headers.get("timestamp") not in (None, sheet.headers.get("time"))
    table = typed(sheet, keys + ["timestamp"] * twice, notes)
    frame, named = table.frame, f"{sheet.prefix}columns"
    if twice:
        problem = f"this time differs from column {sheet.headers['timestamp']!r}. Name the right one with {named}.time."
        table.refuse("time", abs(frame.pop("timestamp") - frame["time"]) > DISAGREEING, problem)
    usage = (
        f"{named}.clicked names the ids clicked, and {named}.click a list of flags. Lists are parted by bars, "
        "semicolons, commas or spaces."
    )
    if "uneven" in frame:
        table.refuse("item", frame.pop("uneven"), f"a list beside this one has another length. {usage}")
    if "strays" in frame:
        strays = frame.pop("strays").where(frame["slot"] == 1, 0)
        if strays.sum() > frame["click"].sum():
            table.refuse("item", strays, f"here, as mostly, a click is not among the items shown. {usage}")
        _note_strays(notes, int(strays.sum()))
    for role, least, whole in ("position", 0, True), ("repeats", 1, True), ("value", 0, False):
        if role in frame:
            remedy = f"Correct it, or set {named}.{role} to another column or to none."
            bad = (frame[role] < least) | (whole and frame[role] % 1 != 0)
            table.refuse(role, bad, f"this is not a {'whole ' * whole}number from {least}. {remedy}")
    for role in "request", "user":
        if role in frame and (frame[role].array.categories == "").any():
            _name_the_nameless(table, role, what)
    if "time" in frame and frame["time"].hasnans:
        _fill_times(table, what)
    return table


def _note_strays(notes: Notes, number: int) -> None:
    notes.count("clicks_without_exposure", number, f"Left out {counted(number, 'click')} with no exposure.")


def _name_the_nameless(table: Table, role: str, what: str) -> None:
    """A logged-out user is their session, or else their request or row. A row with no request is its own."""
    frame, ids = table.frame, table.frame[role].array
    rows = frame[frame[role] == ""]
    if role == "user" and "request" in frame:
        unit, names = "request", "request " + rows["request"].astype(str)
    else:  # numbered by content, so that the order of the rows does not matter
        ranks = pd.util.hash_pandas_object(rows, index=False).rank(method="first")
        unit, names = "row", f"{what} row " + ranks.astype(int).astype(str)
    if role == "user" and "session" in table.sheet.headers:
        sessions = typed(table.sheet, ["session"], Notes()).frame["session"][rows.index].astype(str)
        unit, names = "session", names.where(sessions == "", "session " + sessions)
    codes, added = pd.factorize("(" + names + ")")
    filled = ids.codes.astype(np.int32)
    filled[rows.index] = len(ids.categories) + codes
    frame[role] = pd.Categorical.from_codes(filled, ids.categories.append(added))
    table.notes.count(
        f"anonymous_{what.replace(' ', '_')}_rows",
        len(rows) * (role == "user"),
        f"In the {what}, {counted(len(rows), 'row')} had no user. Each {unit} counts as one "
        f"({len(added):,}; see {table.sheet.prefix}columns.session).",
    )


def _fill_times(table: Table, what: str) -> None:
    frame, times = table.frame, table.frame.pop("time")
    if (blank := times.isna().sum()) < len(times):
        own = times.groupby(frame["user"], observed=True).transform("median") if "user" in frame else times
        frame["time"] = times.fillna(own).fillna(times.median())
        took = "with no time took the median of its user's, or of all"
        table.notes.count("rows_without_time", blank, f"In the {what}, {counted(blank, 'row')} {took}.")


def credit(shown: Table, found: Table, threshold: float | None, events: bool, main: bool) -> None:
    """Give the exposures their clicks: by request and item, or else to the user's latest earlier exposure.

    If they are `events`, both tables come from one source. In the `main` log, some click must find its exposure.
    """
    frame, clicks, named = shown.frame, found.frame, f"{shown.sheet.prefix}columns"
    if events and "time" not in frame:  # the order of the rows tells which came first
        frame, clicks = (
            t.frame.assign(time=t.sheet.run("SELECT record")[0].to_numpy()) for t in (shown, found)
        )
    if "click" in clicks or "rating" in clicks:
        clicks = clicks[clicks["click"] == 1 if threshold is None else clicks["rating"] >= threshold]
    keys = [role for role in ("request", "user") if role in frame and role in clicks]
    if not keys:
        raise SimfairError(
            f"{shown.sheet.name} and its clicks share neither a request nor a user, by which a click could find "
            f"its exposure. Name one with {named}.request or {named}.user."
        )
    if len(keys) == 2 and (events or frame.groupby("request", observed=True)["user"].nunique().max() == 1):
        keys = ["user" if events else "request"]  # both stay where requests are numbered for each user
    if "item" in clicks:
        keys.append("item")
    elif frame.duplicated(keys).any():  # or else the request is the id of one impression
        raise missing(found.sheet.name, found.sheet.names, found.sheet.columns["item"])
    timed = "request" not in keys and "time" in frame and "time" in clicks
    if "request" not in keys and not timed:
        shown.notes.say(
            f"Without a time in both tables, a click went to a user's first row for the item ({named}.time)."
        )
    rows = 1 + _exposure_of(frame, clicks, keys, timed)
    if main and not rows.any():
        raise SimfairError(
            f"No click in {found.sheet.name} has an exposure with its {' and '.join(keys)}. Ids are compared as "
            f"text. Check {' and '.join(f'{named}.{key}' for key in keys)}."
        )
    _note_strays(shown.notes, int((rows == 0).sum()) * main)
    shown.frame["click"] = (np.bincount(rows, minlength=len(frame) + 1)[1:] > 0).astype(np.int8)
    if "value" in clicks:
        shown.frame["value"] = np.bincount(rows, clicks["value"].fillna(0), len(frame) + 1)[1:]


def _exposure_of(frame: pd.DataFrame, clicks: pd.DataFrame, keys: list[str], timed: bool) -> Ints:
    """For each click, the row of the exposure with the same `keys`, or -1. If `timed`, the latest up to its time."""
    engine, same = Engine(), ", ".join(f'"{key}"' for key in keys)
    shown, asked = (
        engine.table(
            {key: side[key].array.set_categories(frame[key].array.categories).codes for key in keys}
            | {"n": np.arange(len(side)), "time": side["time"] if timed else np.zeros(len(side))}
        )
        for side in (frame, clicks)
    )
    return engine.run(f"""
        SELECT coalesce(shown.n, -1) FROM {asked} AS asked ASOF LEFT JOIN (
            SELECT {same}, time, min(n) AS n FROM {shown} SEMI JOIN {asked} USING ({same}) GROUP BY ALL
        ) AS shown USING ({same}, time) ORDER BY asked.n""")[0].to_numpy()


def repeated(table: Table) -> pd.DataFrame:
    """Each row as often as its column `repeats` says."""
    frame, sheet = table.frame, table.sheet
    if "repeats" not in frame:
        return frame
    if (rows := int(frame["repeats"].sum())) > sheet.form.most_rows:
        raise too_large(
            f"With its repeats, {sheet.name} has {rows:,} rows", sheet.form.most_rows, sheet.prefix
        )
    table.notes.say(f"Each row counts as often as its column {sheet.headers['repeats']!r} says.")
    return frame.take(np.arange(len(frame)).repeat(frame["repeats"].astype(int)))
