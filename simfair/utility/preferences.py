"""Who clicks what, given who the system shows what. It is the click model of the audit and of the twin.

    P(click) = attention × σ(item's bias + user's eagerness + slope × affinity)

The affinity is that of `imitation`. Averaging over all traffic, and not over an item's own audience, gives fair
utility (Wang et al., Eq. 4). A system also knows things about a pair that no factor holds. Then a pair of low
affinity is shown only when those favour it, which flattens the slope within the log. No log can tell by how
much, so a prior, the hidden slope, is added.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Dataset, Log
from simfair.utility.counts import count
from simfair.utility.imitation import Imitation, imitate
from simfair.utility.pooling import WIDE, Pooled, logit, sigmoid

SWEEPS = 8
SLOPE, SLOPE_SPREAD = 0.25, 0.4  # the prior of the slope within the log
HIDDEN_SLOPE, HIDDEN_SPREAD = 0.1, 0.07  # under the sharpest targeting
EAGERNESS_VARIANCE, EAGERNESS_WEIGHT = (
    0.4,
    5,
)  # where that variance starts, and with the weight of how many users
TRAIT_PRECISION = 30.0  # of eagerness's regression on a user's factors
AUDIENCE_PRIOR = 2.0  # an item's audience starts from this many rows of the one that the imitation expects
PAIRS, VISITORS = 2**20, (128, 1024)  # all traffic is stood for by about so many pairs, and so many users
MOST_WORK, USER_WORK = 600_000, 20  # in rows, of which a user costs as much as so many
MANY_GROUPS = 200  # from about so many, a group with few rows is also judged by other groups that have as few
MOST_ITEMS = 10_000
EFFORT = 0.5  # for the lift alone: a third of the time, for a tenth more error


class Lift(NamedTuple):
    """By item and in logits: how much keener its audience was than all traffic."""

    logits: Floats
    by_eagerness: Floats  # the part of `logits` that the users' eagerness makes
    by_slope: Floats  # what a unit of the fitted slope adds to `logits`
    by_hidden: Floats  # and a unit of the hidden slope
    slope: float  # as fitted
    slope_error: float
    targeting: float  # from 0, where audiences are as if drawn at random, towards 1


class Preferences(NamedTuple):
    imitation: Imitation
    eagerness: Floats  # by user
    bias: Floats  # by item
    slope: float  # with the hidden slope
    visitors: Ints  # users drawn by their traffic
    lift: Lift

    @property
    def slope_error(self) -> float:
        return float(np.hypot(self.lift.slope_error, HIDDEN_SPREAD * self.lift.targeting))

    def logits(self, users: Ints | slice) -> Floats:
        """These users × all items, of a click on an item that is looked at."""
        return self.slope * self.imitation.affinity(users) + self.eagerness[users, None] + self.bias

    def matched(self, utility: Floats) -> "Preferences":
        """With each item's bias moved until its mean chance over all traffic is `utility`."""
        logits, change = self.logits(self.visitors), np.zeros(len(utility), np.float32)
        for _ in range(5):
            change += logit(utility) - logit(sigmoid(logits + change).mean(axis=0).clip(1e-7, 1 - 1e-7))
        return self._replace(bias=self.bias + change)


def fit_preferences(dataset: Dataset, seed: int = 0, effort: float = 1.0) -> Preferences:
    """Fit the imitation, and then the clicks, to the whole of `dataset.log`."""
    log, n_items = dataset.log, dataset.catalogue.n_items
    imitation = imitate(log, dataset.catalogue, dataset.n_users, seed, effort)
    attention = np.ones(len(log), np.float32) if log.attention is None else log.attention
    size = int(np.clip(PAIRS // n_items, *VISITORS))
    visitors = np.sort(log.user)[((np.arange(size) + 0.5) * len(log) / size).astype(int)]
    exposure = np.bincount(log.item, attention, n_items).astype(float)

    def of_audience(by_row: Floats, expected: Floats) -> Floats:
        total = np.bincount(log.item, attention * by_row, n_items)
        return (total + AUDIENCE_PRIOR * expected) / (exposure + AUDIENCE_PRIOR)

    traffic = np.bincount(log.user, minlength=dataset.n_users) / len(log)
    everyone = _centred(imitation.users, visitors, traffic) @ imitation.items.T  # visitors × items
    shown = np.exp(everyone - everyone.max(axis=0))
    shown /= shown.sum(axis=0)
    affinity = imitation.of_pairs(log.user, log.item)
    own = of_audience(affinity, np.einsum("ui,ui->i", shown, everyone))
    above = affinity - own[log.item]
    items, eagerness, slope, slope_error = _regress(
        dataset, attention, above, _traits(log, imitation, exposure)
    )

    gap = own - everyone.mean(axis=0)
    mean_gap = max(np.average(gap, weights=exposure), 0.0)
    targeting = float(mean_gap / (mean_gap + 1))
    hidden, usual = HIDDEN_SLOPE * targeting, np.average(own, weights=exposure)
    keen = _centred(eagerness, visitors, traffic)[:, None] + (items - slope * own).astype(np.float32)
    keen += np.float32(slope) * everyone
    by_row = sigmoid(items[log.item] + eagerness[log.user] + slope * above)
    observed = of_audience(by_row, np.einsum("ui,ui->i", shown, sigmoid(keen)))
    chance = sigmoid(keen + np.float32(hidden) * (everyone - np.float32(usual)))
    fair, weight = chance.mean(axis=0, dtype=float), chance * (1 - chance) + np.float32(1e-12)
    typical = np.einsum("ui,ui->i", weight, everyone) / weight.sum(axis=0)
    logits = logit(observed.clip(1e-7, 1 - 1e-7)) - logit(fair.clip(1e-7, 1 - 1e-7))
    keener = of_audience(eagerness[log.user], eagerness[visitors] @ shown) - traffic @ eagerness
    lift = Lift(logits, keener, own - typical, usual - typical, slope, slope_error, targeting)
    bias = (items - slope * own - hidden * usual).astype(np.float32)
    return Preferences(imitation, eagerness, bias, slope + hidden, visitors, lift)


def _centred(by_user: Floats, visitors: Ints, traffic: Floats) -> Floats:
    """The visitors' values, moved to have the mean of all traffic, which takes out most of a sample's noise."""
    return (by_user[visitors] - by_user[visitors].mean(axis=0) + traffic @ by_user).astype(np.float32)


def _traits(log: Log, imitation: Imitation, exposure: Floats) -> Floats:
    """What a user's exposures say of them: their factors, how many rows they have, and how popular those are."""
    rows = np.bincount(log.user, minlength=len(imitation.users))
    popularity = np.bincount(log.user, np.log(exposure + 0.5)[log.item], len(rows)) / np.maximum(rows, 1)
    both = np.column_stack([np.log1p(rows), popularity])
    return np.column_stack([imitation.users[:, 2:], 3 * (both - rows @ both / len(log))])


def by_exposure(counts: tuple[Floats | Ints, Floats | Ints], catalogue: Catalogue) -> dict[str, Floats]:
    """Terms for `Pooled` by which an item with few rows is judged by others of its group that have as few."""
    clicks, exposure = counts
    size = np.log(exposure + 0.5)
    usual = (catalogue.totals(size) / np.bincount(catalogue.group))[catalogue.group]
    between = (usual - usual.mean()) * catalogue.n_groups / (catalogue.n_groups + MANY_GROUPS)
    overall = np.full(len(size), min((clicks.sum() + 0.5) / (exposure.sum() + 1), 0.99))
    return {"offset": logit(overall), "signals": np.column_stack([size - usual, between])}


def _regress(
    dataset: Dataset, attention: Floats, above: Floats, traits: Floats
) -> tuple[Floats, Floats, float, float]:
    """Newton steps by turns. `above` is each row's affinity over that of its item's audience.

    Returns the items' logits for their own audiences, the users' eagerness, and the slope with its error.
    """
    log, catalogue, n_users = dataset.log, dataset.catalogue, dataset.n_users
    user, item = log.user.astype(np.intp), log.item.astype(np.intp)
    counts = count(log, catalogue.n_items)
    items = Pooled(counts, catalogue.group, group_prior=WIDE, **by_exposure(counts, catalogue))
    eagerness, variance, slope = np.zeros(n_users), EAGERNESS_VARIANCE, SLOPE
    for _ in range(SWEEPS):
        liked = sigmoid(items.logits[item] + eagerness[user] + slope * above)
        telling = (1 - liked) / (1 - attention * liked)
        score, information = (
            (log.click - attention * liked) * telling,
            attention * liked * (1 - liked) * telling,
        )

        known = np.bincount(user, information, n_users)
        pull, doubt = np.bincount(user, score, n_users) + known * eagerness, 1 / (1 + known * variance)
        ridge = (traits.T * (known * doubt)) @ traits + TRAIT_PRECISION * np.eye(traits.shape[1])
        expected = traits @ np.linalg.solve(ridge, traits.T @ (pull * doubt))
        step = np.clip((pull * variance + expected) * doubt - eagerness, -1, 1)
        eagerness += step
        score -= information * step[user]

        within = information * (
            above - (np.bincount(user, information * above, n_users) * variance * doubt)[user]
        )
        precision = within @ above + SLOPE_SPREAD**-2
        change = float(np.clip((score @ above + (SLOPE - slope) / SLOPE_SPREAD**2) / precision, -1, 1))
        slope += change
        score -= within * change

        squares = np.sum((eagerness - expected) ** 2) + EAGERNESS_WEIGHT * EAGERNESS_VARIANCE
        variance = float(squares / (np.sum(1 - doubt) + EAGERNESS_WEIGHT))
        items.step(
            *(np.bincount(item, column, catalogue.n_items).astype(float) for column in (score, information))
        )
    return items.logits, eagerness.astype(np.float32), float(slope), float(precision**-0.5)


def fit_lift(dataset: Dataset, seed: int) -> Lift:
    """The lift alone, in bounded time: from a sample of the users, with each group's rarest items taken as one."""
    log, catalogue = dataset.log, dataset.catalogue
    rows = np.bincount(log.user)
    users = np.random.default_rng([seed, 8]).permutation(np.flatnonzero(rows))
    users = users[: 1 + np.searchsorted(np.cumsum(rows[users] + USER_WORK), MOST_WORK)]
    code = np.full(len(rows), -1, np.int32)
    code[users] = np.arange(len(users))
    log = log.take(np.flatnonzero(code[log.user] >= 0))

    key = np.arange(catalogue.n_items)
    rare = np.argsort(-np.bincount(log.item, minlength=catalogue.n_items), kind="stable")[MOST_ITEMS:]
    key[rare] = catalogue.n_items + catalogue.group[rare]
    _, first, item, members = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    upload, expires = (
        None if times is None else times[first] for times in (catalogue.upload, catalogue.expires)
    )
    few = Catalogue(
        catalogue.item_ids[first], catalogue.group[first], catalogue.group_names, upload, expires=expires
    )
    sample = Log(
        code[log.user], item.astype(np.int32)[log.item], log.time, log.click, attention=log.attention
    )
    lift = fit_preferences(
        replace(dataset, log=sample, catalogue=few, user_ids=None, random=None), seed, EFFORT
    ).lift
    shared = np.log(members)  # one item has this much less affinity than the several that it was taken with
    return lift._replace(
        logits=(lift.logits + HIDDEN_SLOPE * lift.targeting * shared)[item],
        by_eagerness=lift.by_eagerness[item],
        by_slope=lift.by_slope[item],
        by_hidden=(lift.by_hidden + shared)[item],
    )
