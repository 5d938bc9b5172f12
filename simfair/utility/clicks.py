"""The quick click model, which a replay refits as it goes: its modelled utility and the `audience` estimator.

logit P(u clicks i) = item logit + u's eagerness + u's taste for i's group. Averaging that chance over all users,
and not over those who were shown i, gives fair utility (Wang et al., Eq. 4). Time and memory are linear in rows.
"""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Log
from simfair.utility.counts import Counts, count
from simfair.utility.pooling import Pooled, logit, pool
from simfair.utility.users import BLOCK, GRID, by_user, count_users, sweep

SWEEPS = 6  # more would move utility by under 0.01
RATING_PRIOR = 5  # an item's ratings are averaged with this many neutral ones


class ClickModel(NamedTuple):
    """What a log says of each item."""

    utility: Floats  # the chance of a click, averaged over all users
    lift: Floats  # in logits, how much keener its audience was than all users
    praise: Floats  # what its ratings add to its clicks; 0 in a log without ratings
    items: Pooled
    density: float  # records per user

    @property
    def signals(self) -> Floats:
        """The columns that a calibration weighs."""
        return np.column_stack([logit(self.utility), self.lift, self.praise])

    def calibrate(self, random: Counts) -> Pooled:
        """Regress random exposures on the model. With few of them, the result stays near the model."""
        signals = self.signals
        return pool(random, self.items.group, offset=signals[:, 0], signals=signals)


def fit_clicks(log: Log, catalogue: Catalogue, n_users: int, sweeps: int = SWEEPS) -> ClickModel:
    """Fit the model by turns: a Newton step for every user, then one for the items."""
    group, n_items, n_groups = catalogue.group, catalogue.n_items, catalogue.n_groups
    records = np.zeros(n_users, np.int64)
    np.add.at(records, log.user, 1)
    ends = np.cumsum(records)
    order = np.empty(len(log), np.int32)
    by_user(log.user, ends - records, order)
    item, click = log.item.take(order), log.click.take(order)
    attention = np.empty(0, np.float32) if log.attention is None else log.attention.take(order)
    bounds = np.append(0, ends[records > 0])
    eagerness, taste = np.zeros(len(bounds) - 1), np.zeros(len(log), np.float32)

    items = Pooled(count(log, n_items), group, features=catalogue.features)
    by_group, terms = np.zeros((n_groups, 2)), np.zeros((4, records.max(initial=BLOCK)))
    for _ in range(sweeps):
        sums = np.zeros((n_items, 3))
        sweep(bounds, item, click, attention, group, items.logits, eagerness, taste, sums, by_group, terms)
        residual, information, keenness = sums.T
        items.step(residual, information)

    users = np.zeros((n_groups + 1, len(GRID)))
    users[-1, len(GRID) // 2] = 1e-9  # an empty log has one average user
    count_users(bounds, item, group, eagerness, taste, np.full(n_groups, -1), users)
    shares = (users[:-1] + users[-1]) / users[-1].sum()
    utility, against = np.zeros(n_items), np.exp(-np.clip(items.logits, -30, 30))
    for point in np.flatnonzero(shares.any(axis=0)):
        utility += shares[:, point].take(group) / (1 + against * np.exp(-GRID[point]))
    lift = _lift(keenness - information * (shares @ GRID)[group], information, group)
    density = max(len(log), 1) / max(len(eagerness), 1)
    return ClickModel(np.clip(utility, 1e-9, 1 - 1e-9), lift, _praise(log, n_items), items, density)


def _lift(total: Floats, weight: Floats, group: Ints) -> Floats:
    """`total / weight`, drawn towards the group's mean as the item's logit is, and the group's towards all."""
    own, trust = total / (weight + 1), weight / (weight + 1)
    overall = own.sum() / (trust.sum() + 1)
    of_group = (np.bincount(group, own) + overall) / (np.bincount(group, trust) + 1)
    return own + (1 - trust) * of_group[group]


def _praise(log: Log, n_items: int) -> Floats:
    """Each item's mean rating in standard deviations, less what the click and the user's habits explain."""
    if log.rating is None or not len(log):
        return np.zeros(n_items)
    surprise = log.rating / (log.rating.std() or 1)
    for by in (log.click, log.user):
        surprise = surprise - (np.bincount(by, surprise) / np.maximum(np.bincount(by), 1))[by]
    return np.bincount(log.item, surprise, n_items) / (
        np.bincount(log.item, minlength=n_items) + RATING_PRIOR
    )
