"""The twin as the world and the recommender of a live `Platform`."""

from dataclasses import replace
from typing import Any

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Dataset, Log
from simfair.metrics.shares import share
from simfair.settings.platform import Conditions
from simfair.twin.model import Twin, chance
from simfair.twin.trials import DAY
from simfair.utility.heavy import cap_users

UNTIMED_DAYS, MOST_DAYS = 14.0, 3650.0
TRAFFIC_BINS = 512


class TwinWorld:
    """Of a log with more than `most_users`, some stand for all: evenly spaced by eagerness, and weighed by traffic."""

    def __init__(self, dataset: Dataset, most_users: int | None, seed: int) -> None:
        self.twin = twin = Twin(cap_users(dataset), seed)
        log = twin.dataset.log
        assert dataset.user_ids is not None
        rows = np.bincount(log.user, minlength=dataset.n_users)
        if most_users and np.count_nonzero(rows) > most_users:
            order = np.argsort(twin.preferences.eagerness)
            marks = (np.arange(most_users) + 0.5) / most_users
            rows = np.bincount(
                order[np.searchsorted(np.cumsum(share(rows[order])), marks)], minlength=len(rows)
            )
        self.codes = np.flatnonzero(rows).astype(np.int32)
        self.user_ids, self.activity = dataset.user_ids[self.codes], share(rows[self.codes])
        self.catalogue = replace(dataset.catalogue, upload=None, expires=None)
        kept = log.take(np.flatnonzero(rows[log.user]))
        self.met = np.searchsorted(self.codes, kept.user).astype(np.int32), kept.item
        self.memory: dict[str, Any] = {}  # a platform keeps here what all runs in this world share
        self._insight = twin.insight[self.catalogue.group].astype(np.float32)

    def chances(self, users: Ints) -> Floats:
        twin, codes = self.twin, self.codes[users]
        return chance(twin.preferences.logits(codes), twin.system.quirk_rows(codes), self._insight)

    def as_logged(
        self, attention: Any, traffic: Any, lives: Any, settings: dict[str, Any]
    ) -> tuple[Any, ...]:
        """The recommender, then these arguments of a `Platform`, with the log's in place of any not given.

        The run covers the log's span of time, stretched to any `days`.
        """
        system, time, days = self.twin.system, self.twin.dataset.log.time, UNTIMED_DAYS
        if self.twin.dataset.timed and time[-1] > time[0]:
            days = float(np.clip((time[-1] - time[0]) / DAY, 1, MOST_DAYS))
        else:
            time = np.arange(len(time), dtype=float)
        if attention is None and "position_decay" not in settings:
            attention = system.attention if settings.get("slate") in (None, len(system.attention)) else None
        slate = len(system.attention) if attention is None else np.size(attention)
        logged = {"days": days, "slate": slate, "session_requests": 1}
        settings = logged | settings | {"no_repeat": settings.get("no_repeat") or 0}
        seconds = (
            (time - time[0]) / (time[-1] - time[0]) * Conditions.of(settings).days * DAY
        )  # of the run, by row
        if lives is None and not {"new_items", "expiring_items"} & {*settings}:
            hours = np.append(seconds / 3600, np.inf)
            lives = hours[system.retrieval.first], hours[system.retrieval.end]
        traffic = np.histogram(seconds, TRAFFIC_BINS)[0] if traffic is None else traffic
        return Logged(self.twin, self.codes, seconds), attention, traffic, lives, settings


class Logged:
    """The stand-in system as a recommender. An item that it did not retrieve has the score 0."""

    noisy = trusted = True

    def __init__(self, twin: Twin, codes: Ints, seconds: Floats) -> None:
        self._twin, self._codes, self._seconds = twin, codes, seconds
        retrieval = twin.system.retrieval  # the platform knows to the second what is on offer
        self._retrieval = retrieval._replace(
            first=0 * retrieval.first, end=0 * retrieval.end + retrieval.rows
        )

    def start(self, n_users: int, catalogue: Catalogue, rng: np.random.Generator) -> None:
        self._rng = rng
        self._lessons: Floats | None = None

    def fit(self, log: Log) -> None:
        twin, log = self._twin, log.take(log.time >= 0)
        if len(log):
            now = log.time.max()
            so_far = twin.sample.row[twin.today.request] <= self._row(now)
            usual = share(twin.by_group(twin.today, so_far) + 1e-9)
            self._lessons = twin.lessons(
                replace(log, user=self._codes[log.user]), usual, now / self._seconds[-1]
            )

    def scores(self, users: Ints, now: float) -> Floats:
        twin, rows = self._twin, np.full(len(users), self._row(now))
        requests = twin.system.requests(self._codes[users], rows, self._retrieval, self._rng)
        stream = twin.scored(requests, self._lessons)
        scores = np.zeros((len(users), len(twin.utility)), np.float32)
        scores[np.arange(len(users)).repeat(np.diff(stream.starts)), stream.items] = stream.scores
        return scores

    def _row(self, now: float) -> int:
        return int(np.searchsorted(self._seconds[:-1], now))
