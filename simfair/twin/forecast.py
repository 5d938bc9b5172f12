"""What a floor would cost: `Guarantee` ranks the twin's requests, and the twin's users click."""

import math
from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Log
from simfair.strategies.guarantee import Guarantee
from simfair.strategies.slate import Setup, Stream
from simfair.twin.model import Twin

# Standard deviations of what a log leaves open. The last three were set on made-up platforms.
LIFT_DOUBT = 0.35  # of how much better the system does than chance, in logits, with no random exposures
CTR_DOUBT = 0.5  # of the log CTR of a group with no clicks
PER_MOVED = 0.06  # of the cost, for each unit of exposure that is moved
PER_COST = 0.15
LEAST_DOUBT = 0.001


class Forecast(NamedTuple):
    floor: float
    cost: float
    error: float  # the standard deviation of `cost`
    exposure: Floats  # each group's share
    clicks: Floats  # each group's, as a share of all of today's
    changed: float  # the share of slates that differ from today's


class Week(NamedTuple):
    cost: float
    worst_ratio: float
    worst_ratio_without: float  # if the re-ranker were taken out in this week


class Forecaster:
    """`merit` is each group's share."""

    def __init__(self, twin: Twin, merit: Floats) -> None:
        self.twin, self.merit, self._stream = twin, merit, twin.scored(twin.sample)
        random = twin.dataset.random
        self._shift = (LIFT_DOUBT**-2 + (random.click.sum() / 2 if random else 0)) ** -0.5
        self._other_insight = twin.fit_insight(self._shift)
        self._by_request, self._clicks, self._other_clicks = self._earned(twin.slates)
        exposure = twin.by_group(twin.today)
        self.today = Forecast(
            0.0, 0.0, 0.0, exposure / exposure.sum(), self._clicks / self._clicks.sum(), 0.0
        )

    def at(self, floor: float) -> Forecast:
        twin, before = self.twin, self._clicks.sum()
        slates = self._guaranteed(self._stream, floor)
        by_request, clicks, other = self._earned(slates)
        cost, exposure = 1 - clicks.sum() / before, twin.system.exposure(self._stream, slates)
        exposure /= exposure.sum()
        gained = (clicks - (1 - cost) * self._clicks) / before
        ctr_doubt = (twin.clicks / (1 - twin.ctr) + CTR_DOUBT**-2) ** -0.5
        errors = (
            np.linalg.norm(by_request - (1 - cost) * self._by_request) / before,  # of the sample of requests
            np.linalg.norm(gained * ctr_doubt),  # of the log's clicks
            np.maximum(gained, 0)
            @ ctr_doubt**2
            / CTR_DOUBT
            / 2,  # groups with few clicks may all be misjudged alike
            1 - other / self._other_clicks - cost,
            PER_MOVED * np.abs(exposure - self.today.exposure).sum() / 2,
            PER_COST * cost,
            LEAST_DOUBT,
        )
        changed = (slates != twin.slates).any(axis=1).mean()
        return Forecast(floor, cost, math.hypot(*errors), exposure, clicks / before, changed)

    def weeks(self, floor: float, count: int, length: float) -> list[Week]:
        """The system retrains after each week, which is `length` times as long as the log.

        Every week has the same requests, so that all change comes from what the system has learnt.
        """
        twin, system = self.twin, self.twin.system
        rng, weeks, columns = np.random.default_rng([twin.seed, 13]), [], []
        stream, alone = self._stream, twin.slates
        for week in range(1, count + 1):
            slates = self._guaranteed(stream, floor)
            shown = twin.shown(twin.sample, slates)
            chances = shown.attention * twin.chances(shown)
            ratios = (self.worst_ratio(system.exposure(stream, given)) for given in (slates, alone))
            weeks.append(Week(1 - chances.sum() / self._clicks.sum(), *ratios))
            columns.append(
                (
                    shown.user,
                    stream.items[slates[slates >= 0]],
                    rng.random(len(chances)) < chances,
                    shown.attention,
                )
            )
            user, item, click, attention = map(np.concatenate, zip(*columns, strict=True))
            history = Log(user, item, np.zeros(len(user)), click, attention=attention)
            stream = twin.scored(twin.sample, twin.lessons(history, self.today.exposure, week * length))
            alone = system.slates(stream)
        return weeks

    def worst_ratio(self, exposure: Floats) -> float:
        owed = self.merit > 0
        return float((exposure[owed] / self.merit[owed]).min() / exposure.sum())

    def _guaranteed(self, stream: Stream, floor: float) -> Ints:
        rng, requests = np.random.default_rng(self.twin.seed), len(stream.starts) - 1
        setup = Setup(self.merit, np.zeros(len(self.merit)), self.twin.system.attention, rng, requests)
        return Guarantee(floor).rank_all(setup, stream)

    def _earned(self, slates: Ints) -> tuple[Floats, Floats, float]:
        """Expected clicks by request and by group, and in all if the system does less well against chance."""
        twin = self.twin
        shown = twin.shown(twin.sample, slates)
        chances = twin.chances(shown)
        other = float(shown.attention @ twin.chances(shown, self._other_insight, self._shift))
        return (
            np.bincount(shown.request, shown.attention * chances, len(slates)).astype(float),
            twin.by_group(shown, chances),
            other,
        )
