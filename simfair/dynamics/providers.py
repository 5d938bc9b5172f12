"""Each group as a provider: whether it is on the platform, what it has published, and what it earned lately."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats, Ints
from simfair.errors import SimfairError
from simfair.live.platform import Platform
from simfair.live.processes import Process
from simfair.live.record import code_of
from simfair.live.traffic import HOUR
from simfair.live.world import numbers

Thresholds: TypeAlias = float | Mapping[Any, float] | pd.Series
SHORTEST_PERIOD = 0.001  # in days


class Providers:
    """They take stock once a period, counted from the end of the warm-up. Until then every policy is the system.

    `reward` is "exposure" or "clicks". Arrays are by group code. The event `review` comes at the end of each period.
    """

    usual: float  # the mean provider's reward in a period, at the warm-up's rate
    earned: Floats  # in the last period
    stayed: Bools  # had it items on offer when that period began, and when it ended?

    def __init__(self, platform: Platform, period_days: float = 7, reward: str = "exposure") -> None:
        if reward not in ("exposure", "clicks"):
            raise SimfairError(f"reward is {reward!r}. Give exposure or clicks.")
        self.platform, self.reward, self.catalogue = platform, reward, platform.world.catalogue
        self.hours = 24 * float(numbers("period_days", period_days, (), SHORTEST_PERIOD))
        self.joined, self.left = np.zeros(self.catalogue.n_groups), np.full(self.catalogue.n_groups, np.inf)
        self.published = np.ones(self.catalogue.n_items, np.bool_)
        self.review = platform.env.event()
        platform.env.process(self._periods())

    def _periods(self) -> Process:
        env, so_far = self.platform.env, getattr(self.platform, self.reward)
        yield self.platform.intervention
        self.usual, self.earned = self._usual(), so_far().to_numpy()
        while True:
            before, offering = so_far().to_numpy(), self.offering()
            yield env.timeout(self.hours)
            self.earned, self.stayed = so_far().to_numpy() - before, offering & self.offering()
            review, self.review = self.review, env.event()
            yield review.succeed()

    def _usual(self) -> float:
        """By the request, since the warm-up's own traffic may be thin or thick by chance."""
        platform, record = self.platform, self.platform.record
        made = np.count_nonzero(record.traffic.time / HOUR <= platform.env.now)
        if self.reward == "exposure":
            each = platform.exposure().sum() / made if made else record.attention.sum()
        elif clicks := np.count_nonzero(record.slates.click):
            each = clicks / made
        else:
            raise SimfairError("The warm-up brought no clicks for providers to measure by. Raise warmup.")
        requests = len(record.traffic.time) * self.hours / platform.hours
        return float(each * requests / max(self.offering().sum(), 1))

    def active(self, hour: float) -> Bools:
        return (self.joined <= hour) & (hour < self.left)

    def offering(self) -> Bools:
        return self.catalogue.totals(self.platform.on_offer) > 0

    def withhold(self, items: Ints) -> None:
        self.published[items] = False
        self.platform.remove_items(self.catalogue.item_ids[items])

    def publish(self, items: Ints) -> None:
        self.published[items] = True
        self.offer(items[self.active(self.platform.env.now)[self.catalogue.group[items]]])

    def offer(self, items: Ints) -> None:
        self.platform.add_items(self.catalogue.item_ids[items[self.published[items]]])

    def items_of(self, groups: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.catalogue.group, groups))

    def by_group(self, thresholds: Thresholds) -> Floats:
        """One number for all, or a number for each group that is named, and 0 for the others."""
        values = np.zeros(self.catalogue.n_groups)
        if isinstance(thresholds, Mapping | pd.Series):
            named = dict(thresholds.items())
            codes = [code_of("group", self.catalogue.group_names, group) for group in named]
            values[codes] = numbers("below", [*named.values(), 0], (None,))[:-1]
        else:
            values[:] = numbers("below", thresholds, ())
        return values
