"""The scored candidates of the re-ranking experiment: a user's files, or a recommender's on a data set."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.data.groups import choose_groups, split_labels
from simfair.data.headers import Column
from simfair.data.load import load
from simfair.data.log import Catalogue
from simfair.data.notes import Notes, counted
from simfair.data.reading.columns import Table, read_columns
from simfair.data.reading.files import matching, short
from simfair.data.reading.logs import Files, by_item
from simfair.data.split import split
from simfair.errors import SimfairError
from simfair.metrics.offpolicy import Logged
from simfair.recommenders.shortlists import shortlists
from simfair.serving.merit import RULES
from simfair.serving.table import Candidates, candidates_of, checked, requests_of
from simfair.settings.data import ABSENT, TableSettings
from simfair.settings.recommender import title
from simfair.settings.rerank import Schema
from simfair.storage import UNREADABLE, fingerprint
from simfair.utility.fair import fair_utility
from simfair.utility.merit import given_merit


@dataclass(frozen=True, eq=False)
class Scored:
    name: str
    candidates: Candidates
    notes: Notes
    users: Ints | None = None  # by request: a dense code
    logged: Logged | None = None
    utility: Floats | None = None  # by group
    merit: Floats = None  # type: ignore[assignment]  # by group, as shares
    basis: str = ""  # of the merit

    @property
    def fingerprint(self) -> str:
        catalogue = self.candidates.catalogue
        labels = catalogue.item_ids.tolist(), catalogue.group_names.tolist()
        return fingerprint(*self.candidates.stream, *labels, self.merit, self.users, *(self.logged or ()))


def scored(settings: Schema) -> Scored:
    found = _recommended(settings) if settings.candidates is None else _given(settings)
    if not len(found.candidates.stream.scores):
        raise SimfairError(f"There are no candidates in {found.name}.")
    basis = settings.merit or ("size" if found.utility is None else "utility")
    names = found.candidates.catalogue.group_names
    if basis in RULES:
        return replace(found, merit=found.candidates.merit(basis), basis=basis)
    amounts = found.utility if basis == "utility" else given_merit(basis, names)
    return replace(found, merit=found.candidates.merit(pd.Series(amounts, names)), basis=basis)


def _recommended(settings: Schema) -> Scored:
    """Each request of the data set's test period gets its user's best unseen items."""
    assert settings.recommender
    dataset = load(settings.data, settings.seed)
    parts, catalogue = split(dataset, settings.data), dataset.catalogue
    lists = shortlists(dataset, parts, settings.recommender, settings.seed, settings.depth)
    users = parts.requests.user[np.diff(lists["offsets"])[parts.requests.user] > 0]
    users = users[np.linspace(0, len(users), min(len(users), settings.requests), endpoint=False).astype(int)]
    if settings.shuffle:
        users = np.random.default_rng(settings.seed).permutation(users)
    sizes = np.diff(lists["offsets"])[users]
    if sizes.sum() > (most := getattr(settings.data, "most_rows", 60_000_000)):
        raise SimfairError(
            f"That makes {sizes.sum():,} candidates, and the limit is {most:,}. Lower requests or depth."
        )
    starts = np.append(0, sizes.cumsum())
    rows = np.arange(starts[-1]) + np.repeat(lists["offsets"][users] - starts[:-1], sizes)
    stream = checked(starts, lists["scores"][rows], lists["items"][rows], catalogue)[0]
    return Scored(
        f"{title(settings.recommender)}'s scores on {dataset.name}",
        Candidates(stream, catalogue, requests=np.arange(len(users))),
        Notes([*dataset.notes, *parts.notes, *lists["notes"].tolist()], {**dataset.counts, **parts.counts}),
        pd.factorize(users)[0],
        utility=catalogue.totals(fair_utility(dataset, settings.seed).evaluator),
    )


def _given(settings: Schema) -> Scored:
    data, notes = settings.data, Notes()
    assert isinstance(data, TableSettings)
    files, path = Files(data), matching(data.log)[0]
    group = replace(files.column("group"), required=True)
    listed = None
    if data.items is not None:
        item = files.column("item")
        item = replace(item, name=data.columns.catalogue_item or item.name, also=("item", "item_id", "id"))
        listed = read_columns(data.items, {"item": item, "group": group}, data, section="data", notes=notes)
    if path.suffix in (".npy", ".npz"):
        if listed is None:
            raise SimfairError(
                "A matrix needs data.items=FILE, with a row of item and group for each column."
            )
        return Scored(path.name, candidates_of(_matrix(path), _catalogue(listed, data, notes)), notes)

    columns = {
        "request": replace(files.column("request"), required=True, blanks=False),
        "item": files.column("item"),
        "score": Column(settings.score, "number", setting="score"),
        "user": files.column("user"),
        "propensity": Column(
            settings.propensity or "propensity",
            "number",
            bool(settings.propensity),
            "propensity",
            blanks=True,
        ),
    }
    wanted = {key: column for key, column in columns.items() if column.name != ABSENT}
    table = read_columns(
        data.log, wanted | ({} if listed else {"group": group}), data, section="data", notes=notes
    )
    catalogue, frame = _catalogue(listed or table, data, notes), table.frame
    item = frame["item"].array
    codes = catalogue.item_ids.get_indexer(item.categories).astype(np.int32)[item.codes]
    if codes.min() < 0:
        row = int(codes.argmin())
        raise table.error(
            "item", row, f"the item {item[row]!r} is not in data.items. Add it there, with its group."
        )
    starts, rows = requests_of(frame["request"])
    order = slice(None) if rows is None else rows
    stream, fault = checked(starts, frame["score"].to_numpy(np.float64, True)[order], codes[order], catalogue)
    if fault >= 0:
        row = int(fault if rows is None else rows[fault])
        raise table.error("item", row, f"the item {item[row]!r} is in its request twice. Keep one row.")
    if few := int(np.count_nonzero(np.diff(starts) <= settings.slate)):
        notes.count(
            "short_requests", few, f"In {counted(few, 'request')}, all the candidates fit in the slate."
        )
    users = None
    if "user" in frame:  # a request without one counts as a user of its own
        user = frame["user"].array[order][starts[:-1]]
        users = pd.factorize(np.where(user == "", -1 - np.arange(len(user)), user.codes))[0]
    logged = _logged(table, files, order) if "propensity" in frame else None
    kept = frame[[key for key in ("request", "user", "item", "score") if key in frame]]
    return Scored(path.name, Candidates(stream, catalogue, kept, rows), notes, users, logged)


def _catalogue(table: Table, data: TableSettings, notes: Notes) -> Catalogue:
    """Items come in the table's order, and groups are never merged."""
    labels = by_item([table], "group").reindex(table.frame["item"].unique()).fillna("")
    held, cells = pd.factorize(labels)
    lists = split_labels(cells.tolist(), data.group_separator, notes)
    return Catalogue(pd.Index(labels.index.tolist()), *choose_groups(lists, held, data.multi_group, notes))


def _matrix(path: Path) -> object:
    from scipy.sparse import load_npz

    try:
        return np.load(path, allow_pickle=False) if path.suffix == ".npy" else load_npz(path)
    except (*UNREADABLE, KeyError) as error:
        raise SimfairError(
            f"Cannot read {short(path)}: {error}. Write it by numpy.save or scipy.sparse.save_npz."
        ) from None


def _logged(table: Table, files: Files, order: Ints | slice) -> Logged:
    """A row was shown if it has a propensity and a click, and a position where there are any."""
    columns = {key: replace(files.column(key), kind="number", blanks=True) for key in ("click", "position")}
    wanted = {key: column for key, column in columns.items() if column.name != ABSENT or key == "click"}
    data = files.layout
    assert isinstance(data, TableSettings)
    more = read_columns(data.log, {"item": files.column("item")} | wanted, data, section="data")
    propensity, click = table.frame["propensity"].to_numpy(), more.frame["click"].to_numpy()
    position = more.frame["position"].to_numpy() if "position" in more.frame else np.zeros(len(click))
    shown = (propensity != 0) & (position >= 0) & ~np.isnan(propensity + click)
    for source, key, bad, problem in (
        (table, "propensity", (propensity < 0) | (propensity > 1), "a propensity must be from 0 to 1"),
        (table, "propensity", ~shown & (click > 0), "a row with a click needs its propensity and position"),
        (more, "click", shown & ((click < 0) | (click > 1)), "a click must be 0 or 1"),
        (
            more,
            "position",
            shown & ((position % 1 > 0) | (position > 1e4)),
            "a position must be a small whole number",
        ),
    ):
        if bad.any():
            raise source.error(key, int(bad.argmax()), f"{problem}.")
    if not shown.any():
        raise table.error("propensity", 0, "no row has both a propensity and a click. Set propensity=none.")
    slot = np.where(shown, position - min(position[shown].min(), 1), -1).astype(np.int64)
    return Logged(slot[order], click[order], propensity[order], "position" in more.frame)
