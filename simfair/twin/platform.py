"""The twin as the world and the recommender of a live `Platform`."""

from dataclasses import replace
from typing import Any

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Catalogue, Log
from simfair.metrics.shares import share
from simfair.twin.model import Twin, chance
from simfair.twin.trials import DAY

MOST_USERS = 4000
UNTIMED_DAYS, MOST_DAYS = 14.0, 3650.0
TRAFFIC_BINS = 512


def platform_arguments(twin: Twin, days: float | None = None, users: int | None = None) -> dict[str, Any]:
    """For `Platform(strategy=..., **arguments)`. The run covers the log's span of time, stretched to any `days`."""
    dataset, retrieval = twin.dataset, twin.system.retrieval
    time = dataset.log.time
    if not (dataset.timed and time[-1] > time[0]):
        time, days = np.arange(len(time), dtype=float), days or UNTIMED_DAYS
    days = days or float(np.clip((time[-1] - time[0]) / DAY, 1, MOST_DAYS))
    seconds = (time - time[0]) / (time[-1] - time[0]) * days * DAY  # of the run, by row
    hours = np.append(seconds / 3600, np.inf)
    world = TwinWorld(twin, users or MOST_USERS)
    return {
        "world": world,
        "recommender": Logged(twin, world.codes, seconds),
        "utility": twin.utility,
        "attention": twin.system.attention,
        "traffic": np.histogram(seconds, TRAFFIC_BINS)[0],
        "lives": (hours[retrieval.first], hours[retrieval.end]),
        "days": days,
        "session_requests": 1,
        "history": 0,
        "no_repeat": 0,
    }


class TwinWorld:
    """Of a log with more than `most_users`, some stand for all: evenly spaced by eagerness, and weighed by traffic."""

    def __init__(self, twin: Twin, most_users: int) -> None:
        dataset, self._twin = twin.dataset, twin
        assert dataset.user_ids is not None
        rows = np.bincount(dataset.log.user, minlength=dataset.n_users)
        if np.count_nonzero(rows) > most_users:
            order = np.argsort(twin.preferences.eagerness)
            marks = (np.arange(most_users) + 0.5) / most_users
            rows = np.bincount(order[np.searchsorted(np.cumsum(share(rows[order])), marks)])
        self.codes = np.flatnonzero(rows)
        self.user_ids, self.activity = dataset.user_ids[self.codes], share(rows[self.codes])
        self.catalogue = replace(dataset.catalogue, upload=None, expires=None)
        self._insight = twin.insight[self.catalogue.group].astype(np.float32)

    def chances(self, users: Ints) -> Floats:
        twin, codes = self._twin, self.codes[users]
        return chance(twin.preferences.logits(codes), twin.system.quirk_rows(codes), self._insight)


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
        self._rng, self._lessons = rng, np.zeros(catalogue.n_groups)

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
        requests = twin.system.requests(self._codes[users].astype(np.int32), rows, self._retrieval, self._rng)
        stream, scores = (
            twin.scored(requests, self._lessons),
            np.zeros((len(users), len(twin.utility)), np.float32),
        )
        np.put_along_axis(scores, *(x.reshape(len(users), -1) for x in (stream.items, stream.scores)), axis=1)
        return scores

    def _row(self, now: float) -> int:
        return int(np.searchsorted(self._seconds[:-1], now))
