"""Made-up platforms whose truth is known, built unlike any model that simfair fits.

A click's rate is a product of the user's eagerness, the item's quality, a taste and a quirk of the pair. The system
retrieves candidates at random, scores them with what it knows of that rate and Gaussian noise, and shows the best.

    platform = made_up("sharp", seed=0, rows=200_000)
    platform.log, platform.items, platform.random      # what its team has
    platform.merit, platform.ratios                    # the truth, by group
    platform.ship(reranker.rank)                       # what a re-ranker really costs there
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

DAY = 86_400.0
START = 1_700_000_000.0
POOL = 4_096  # sets of candidates, and rows of noise, that requests draw from
CHUNK = 10_000  # requests scored at once


@dataclass(frozen=True)
class Design:
    rows: int = 300_000
    users: int = 4_000
    items: int = 800
    groups: int = 8
    days: int = 28
    slate: int = 1
    position_decay: float = 0.7  # position k, from 1, is looked at with the chance k to minus this power
    candidates: int = 100
    tastes: str = "clusters"  # or "map", "interests"
    ctr: float = 0.06  # about that of a random exposure that is looked at
    group_spread: float = 0.25  # of the groups' log quality
    quirks: float = 0.25  # the spread of each pair's own log rate, which no factor explains
    knows: float = 0.8  # how much of tastes and quirks the system's score holds
    noise: float = 0.5  # the spread of a log score from request to request
    misjudged: float = 0.0  # the spread of the system's error in whole groups' log scores
    starved: int = 0  # groups that the system holds down to `starved_ratio`
    starved_ratio: float = 0.03
    fair: bool = False  # the system gives every group its merit
    late: float = 0.0  # the share of items uploaded during the log, most of them in a few groups
    expiring: float = 0.0
    random_rows: int = 0


KINDS = {
    "weak": Design(knows=0.4, noise=1.0),
    "moderate": Design(),
    "sharp": Design(knows=1.0, noise=0.2),
    "slates": Design(slate=5),
    "sharp slates": Design(slate=10, knows=1.0, noise=0.3, candidates=200),
    "many users": Design(users=20_000, items=600, candidates=60),
    "late items": Design(late=0.4, expiring=0.2),
    "few clicks": Design(ctr=0.002),
    "misjudged": Design(misjudged=0.5, group_spread=0.1),
    "starved": Design(starved=2),
    "fair": Design(fair=True),
}


class Requests(NamedTuple):
    """Requests in order of time. A candidate that is not on offer has the score 0."""

    user: np.ndarray
    time: np.ndarray
    item: np.ndarray  # requests × candidates
    score: np.ndarray  # the system's own, on the scale of click chances


class Shipped(NamedTuple):
    cost: float  # the share of the system's expected clicks that was given up
    ratios: pd.Series  # by group, against true merit


def made_up(kind="moderate", seed=0, **changes):
    """A platform of one of `KINDS`. The seed also picks the family of its tastes, unless `tastes` is given."""
    return TruePlatform(replace(KINDS[kind], **{"tastes": list(TASTES)[seed % len(TASTES)], **changes}), seed)


def _clusters(design, group, rng):
    """Each cluster of users loves a few topics, and each group leans to a few."""
    leaning = rng.dirichlet(np.full(16, 0.2), design.groups).cumsum(axis=1)
    topic = (rng.random((design.items, 1)) > leaning[group, :-1]).sum(axis=1)
    cluster = rng.choice(12, design.users, p=rng.dirichlet(np.full(12, 3.0)))
    return (0.25 + rng.gamma(0.6, 1.25, (12, 16)))[cluster][:, topic]


def _map(design, group, rng):
    """Users like what lies near them on a map, where each group has a home."""
    places = rng.normal(0, 0.7, (design.groups, 2))[group] + rng.normal(0, 0.6, (design.items, 2))
    homes = rng.normal(0, 1, (design.users, 2))
    distance = np.hypot(*(homes[:, None, axis] - places[:, axis] for axis in range(2)))
    return 0.25 + 4 / (1 + (distance / 0.7) ** 3)


def _interests(design, group, rng):
    """Each user has a few of many interests, and each item serves a few."""
    users = rng.dirichlet(np.full(24, 0.15), design.users)
    items = rng.gamma(0.03 + 1.5 * rng.dirichlet(np.full(24, 0.3), design.groups)[group]) + 1e-9
    return 0.3 + 3.5 * np.sqrt(users @ (items / items.sum(axis=1, keepdims=True)).T)


TASTES = {"clusters": _clusters, "map": _map, "interests": _interests}


class TruePlatform:
    """Users and items have the ids 0, 1, ..., and groups `g0`, `g1`, .... `chance` is users × items."""

    def __init__(self, design, seed):
        self.design, self._seed = design, seed
        rng = np.random.default_rng([seed, 0])
        shape = design.users, design.items
        sizes = rng.dirichlet(np.full(design.groups, 4.0))
        self.group = np.append(
            np.arange(design.groups), rng.choice(design.groups, design.items - design.groups, p=sizes)
        )
        self.names = pd.Index([f"g{code}" for code in range(design.groups)], name="group")
        self.attention = np.arange(1.0, design.slate + 1) ** -design.position_decay
        activity = rng.lognormal(0, 0.8, design.users)
        self.activity = activity / activity.sum()

        quality = rng.normal(0, design.group_spread, design.groups)[self.group] + rng.normal(
            0, 0.35, shape[1]
        )
        common = np.log(rng.gamma(5, 0.2, (design.users, 1))) + quality
        personal = np.log(TASTES[design.tastes](design, self.group, rng))
        personal += design.quirks * rng.standard_normal(shape, np.float32)
        rate = np.exp(common + personal)
        scale = design.ctr / (self.activity @ rate).mean()
        self.chance = -np.expm1(-scale * rate).astype(np.float32)
        error = rng.normal(0, 0.15, design.items) + rng.normal(0, design.misjudged, design.groups)[self.group]
        self._belief = (scale * np.exp(common + design.knows * personal + error)).astype(np.float32)

        span = design.days * DAY
        lateness = rng.dirichlet(np.full(design.groups, 0.7))[self.group] * design.groups
        late = rng.random(design.items) < np.minimum(design.late * lateness, 0.9)
        self.upload = START + np.where(late, rng.uniform(0, 0.95 * span, design.items), -DAY)
        expiring = ~late & (rng.random(design.items) < design.expiring)
        self.expires = START + np.where(expiring, rng.uniform(0.05 * span, span, design.items), 2 * span)

        shuffles = rng.permuted(np.tile(np.arange(design.items), (POOL, 1)), axis=1)
        sets = (
            design.items // design.candidates
        )  # whole shuffles are dealt, so that items are retrieved alike
        self._retrieved = shuffles[: POOL // sets, : sets * design.candidates].reshape(-1, design.candidates)
        self._noise = rng.lognormal(0, design.noise, (POOL, design.candidates)).astype(np.float32)
        if design.fair:
            self._steer(np.arange(design.groups), 1.0)
        if design.starved:
            self._steer(rng.choice(design.groups, design.starved, replace=False), design.starved_ratio)

    @cached_property
    def utility(self):
        """By item: the chance that a random request's user clicks it on looking at it."""
        return self.activity @ self.chance

    @cached_property
    def merit(self):
        """Each group's share. Every moment's traffic is owed to the items then on offer, by their utility."""
        moments = START + (np.arange(1_000) + 0.5) / 1_000 * self.design.days * DAY
        owed = self.utility * self._on_offer(np.arange(self.design.items), moments[:, None])
        return self._shares(self.group, (owed / owed.sum(axis=1, keepdims=True)).sum(axis=0))

    @cached_property
    def ratios(self):
        """Each group's share of the log's exposure over its merit."""
        attention = self.attention[self.log["position"] - 1] if self.design.slate > 1 else None
        return self._shares(self.group[self.log["item"]], attention) / self.merit

    @cached_property
    def items(self):
        items = pd.DataFrame({"item": np.arange(self.design.items), "group": self.names[self.group]})
        if self.design.late or self.design.expiring:
            return items.assign(upload=self.upload, expires=self.expires)
        return items

    @cached_property
    def log(self):
        """user, item, time, click; with slates also request, and position from 1."""
        slate, rng = self.design.slate, np.random.default_rng([self._seed, 1])
        parts = [
            (part.user, part.time, self._best(part.item, part.score))
            for part in self._arrivals(self.design.rows // slate, rng)
        ]
        user, time, item = (np.concatenate(column) for column in zip(*parts, strict=True))
        click = rng.random(item.shape) < self.chance[user[:, None], item] * self.attention
        log = _frame(user.repeat(slate), item.ravel(), time.repeat(slate), click.ravel())
        request, position = np.divmod(np.arange(len(log)), slate)
        return log.assign(request=request, position=position + 1) if slate > 1 else log

    @cached_property
    def random(self):
        """Single exposures of a random item on offer to a random request's user, or None."""
        rows, rng = self.design.random_rows, np.random.default_rng([self._seed, 2])
        if not rows:
            return None
        user = rng.choice(self.design.users, rows, p=self.activity)
        time = START + np.sort(rng.uniform(0, self.design.days * DAY, rows))
        item = rng.integers(self.design.items, size=rows)
        while (off := ~self._on_offer(item, time)).any():
            item[off] = rng.integers(self.design.items, size=off.sum())
        return _frame(user, item, time, rng.random(rows) < self.chance[user, item])

    def requests(self, count, seed=0):
        """Fresh requests over the log's span of time."""
        parts = self._arrivals(count, np.random.default_rng([self._seed, 3, seed]))
        return Requests(*map(np.concatenate, zip(*parts, strict=True)))

    def ship(self, rank, requests=30_000, seed=0):
        """Serve fresh requests with `rank(item_ids, scores)`, which returns a slate's ids, best first."""
        stream = self.requests(requests, seed)
        offers = zip(stream.item, stream.score, stream.score > 0, strict=True)
        shown = np.array([rank(item[offered], score[offered]) for item, score, offered in offers])
        before, after = (
            (self.chance[stream.user[:, None], slates] @ self.attention).sum()
            for slates in (self._best(stream.item, stream.score), shown)
        )
        return Shipped(1 - after / before, self._exposure(shown) / self.merit)

    def _arrivals(self, count, rng):
        times = START + np.sort(rng.uniform(0, self.design.days * DAY, count))
        for time in np.split(times, range(CHUNK, count, CHUNK)):
            user = rng.choice(self.design.users, len(time), p=self.activity)
            item = self._retrieved[rng.integers(len(self._retrieved), size=len(time))]
            score = self._belief.take(user[:, None] * self.design.items + item)
            score *= self._noise[rng.integers(POOL, size=len(time))]
            if self.design.late or self.design.expiring:
                score *= self._on_offer(item, time[:, None])
            yield Requests(user, time, item, score / (1 + score))

    def _on_offer(self, item, time):
        return (self.upload[item] <= time) & (time < self.expires[item])

    def _best(self, item, score):
        order = score.argmax(axis=1)[:, None] if self.design.slate == 1 else np.argsort(-score, axis=1)
        return np.take_along_axis(item, order[:, : self.design.slate], axis=1)

    def _exposure(self, slates):
        return self._shares(self.group[slates].ravel(), np.tile(self.attention, len(slates)))

    def _shares(self, group, weights):
        totals = np.bincount(group, weights, self.design.groups)
        return pd.Series(totals / totals.sum(), self.names)

    def _steer(self, groups, ratio):
        """Scale the system's scores for these groups until each gets `ratio` of its merit."""
        stream = self.requests(40_000 // self.design.slate, seed=2**31)
        rate, factor = stream.score / (1 - stream.score), np.ones(self.design.groups, np.float32)
        group, step = self.group[stream.item], 0.4 * self.design.noise + 0.1
        for _ in range(20):
            now = self._exposure(self._best(stream.item, rate * factor[group])) / self.merit
            factor[groups] *= (ratio / np.maximum(now.to_numpy()[groups], 1e-3)) ** step
        self._belief *= factor[self.group]


def _frame(user, item, time, click):
    return pd.DataFrame({"user": user, "item": item, "time": time, "click": click.astype(np.int8)})
