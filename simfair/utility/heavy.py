"""A cap on the weight of one user, so that no bot or obsessive decides a result."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.data.log import Dataset, Log

FEWEST_ROWS = 50  # fewer are never too many
TIMES_BUSY = 8  # a user is heavy with this many times the rows of a busy one, ...
BUSY = 0.9  # ... who stands at this quantile, ...
LOG_SHARE, GROUP_SHARE = 0.002, 0.1  # ... and this share of the log, or of one group's rows
NAMED = 5


def cap_users(dataset: Dataset) -> Dataset:
    """Thin a heavy user's rows to as many as a busy user has. Counts and notes say who it was.

    A user can be heavy in the whole log, or within one group, when only their rows of that group are thinned.
    """
    if dataset.user_ids is None:
        return dataset
    log, capped = _thinned(dataset.log, dataset.catalogue.group)
    random = None if dataset.random is None else _thinned(dataset.random, dataset.catalogue.group)[0]
    if not len(capped):
        return dataset if random is dataset.random else replace(dataset, random=random)
    named = ", ".join(str(user) for user in dataset.user_ids[capped[:NAMED]]) + ", ..." * (
        len(capped) > NAMED
    )
    who = f"User {named} has" if len(capped) == 1 else f"Each of {len(capped):,} users ({named}) has"
    left_out = len(dataset.log) - len(log)
    note = (
        f"{who} far more rows than others, in all or in one group, and so counts only as a busy user does: "
        f"{left_out:,} of {len(dataset.log):,} rows were left out."
    )
    counts = {**dataset.counts, "capped_users": len(capped), "capped_rows": left_out}
    return replace(dataset, log=log, random=random, notes=(note, *dataset.notes), counts=counts)


def kept_share(rows: Ints) -> Floats:
    """Of each user's rows, given their number: 1, or less for one who is heavy in the whole log."""
    busy = np.quantile(rows[rows > 0], BUSY, method="lower")
    return np.where(
        rows > max(FEWEST_ROWS, TIMES_BUSY * busy, LOG_SHARE * rows.sum()), busy / rows.clip(1), 1.0
    )


def _thinned(log: Log, group: Ints) -> tuple[Log, Ints]:
    """The rows that stay, and the users who lost some, by how many."""
    rows = np.bincount(log.user)
    if rows.max(initial=0) <= FEWEST_ROWS:
        return log, rows[:0]
    chance = kept_share(rows)[log.user]
    chance *= _kept_within_groups(log.user, group[log.item], chance)
    if (chance == 1).all():
        return log, rows[:0]
    stays = np.random.default_rng(0).random(len(log)) < chance
    lost = np.bincount(log.user[~stays])
    return log.take(stays), np.argsort(-lost, kind="stable")[: np.count_nonzero(lost)]


def _kept_within_groups(user: Ints, group: Ints, weight: Floats) -> Floats | float:
    """By row, the share to keep of its user's rows in its group. A busy user is one of that group's."""
    least = np.maximum(FEWEST_ROWS, GROUP_SHARE * np.bincount(group, weight))
    suspect = np.flatnonzero(np.bincount(user, weight)[user] > least[group])
    keys, rows = _cells(user[suspect], group[suspect], weight[suspect])[1:]
    doubtful = np.unique(keys[rows > least[keys]])
    if not len(doubtful):
        return 1.0
    within = np.flatnonzero(np.isin(group, doubtful))
    cell, keys, rows = _cells(user[within], group[within], weight[within])
    busy = pd.Series(rows).groupby(keys).quantile(BUSY, interpolation="lower")[keys].to_numpy()
    kept = np.ones(len(user))
    kept[within] = np.where(rows > np.maximum(least[keys], TIMES_BUSY * busy), busy / rows, 1.0)[cell]
    return kept


def _cells(user: Ints, group: Ints, weight: Floats) -> tuple[Ints, Ints, Floats]:
    """Pairs of user and group: each row's pair, and each pair's group and rows."""
    cell, keys = pd.factorize(user.astype(np.int64) << 32 | group)
    return cell, keys & 0xFFFFFFFF, np.bincount(cell, weight).astype(float)
