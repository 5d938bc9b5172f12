"""The policy that knows what each provider needs in order to stay, and guarantees it that much."""

from collections.abc import Callable

import numpy as np

from simfair.arrays import Floats
from simfair.dynamics.providers import Providers, Thresholds
from simfair.live.processes import Process
from simfair.live.traffic import HOUR
from simfair.strategies import System
from simfair.strategies.guarantee import Guarantee
from simfair.strategies.slate import Setup

STAGES = (
    0.8,
    0.1,
    0.07,
)  # shares of a period. The first is to pay everyone, and the others whoever is still short
MOST = 0.95  # of the exposure in a period, that may be promised
SAFETY = 3  # standard deviations of clicks, that are added to a provider's need
PRIOR_LOOKS = 20  # behind a provider's believed utility, when its click rate is foretold


class Minimums(Guarantee):
    """Exposure from before it starts pays for nothing."""

    name = "guarantee"

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.elapse(self.horizon or setup.horizon)


def keep(providers: Providers, below: Thresholds) -> None:
    """In each period, hand the platform a `Guarantee` of the exposure that clears these thresholds.

    If not all can be kept, those who were nearest to their threshold are. Call it after `let_leave`.
    """
    platform, thresholds = providers.platform, providers.by_group(below)
    names, reward = providers.catalogue.group_names, getattr(platform, providers.reward)

    def retention() -> Process:
        yield platform.intervention
        if not thresholds.any():
            platform.strategy = System()
            return
        before = np.zeros((2, len(names)))
        while True:
            so_far, need = np.array([platform.clicks(), platform.exposure()]), thresholds * providers.usual
            to_exposure, before = _converter(providers, *(so_far - before)), so_far
            order = np.flatnonzero((need > 0) & providers.offering())
            order = order[np.argsort(-providers.earned[order] / need[order], kind="stable")]
            room = MOST * _requests_expected(providers, providers.hours) * platform.record.attention.sum()
            kept, goal = order[np.cumsum(to_exposure(need)[order]) <= room], reward().to_numpy() + need
            for hours in providers.hours * np.array(STAGES):
                owed = to_exposure(np.maximum(goal - reward().to_numpy(), 0))
                short, horizon = kept[owed[kept] > 0], max(int(_requests_expected(providers, hours)), 1)
                minimum = dict(zip(names[short], owed[short], strict=True))
                platform.strategy = Minimums(minimum=minimum, horizon=horizon) if minimum else System()
                yield platform.env.timeout(hours)
            platform.strategy = System()
            yield providers.review

    platform.env.process(retention())


def _converter(providers: Providers, clicks: Floats, exposure: Floats) -> Callable[[Floats], Floats]:
    """From reward to the exposure that brings it. Recent click rates are drawn towards believed utility."""
    if providers.reward == "exposure":
        return lambda reward: reward
    totals, believed = providers.catalogue.totals, providers.platform.believed.to_numpy()
    prior = totals(believed) / np.maximum(totals(np.ones(len(believed))), 1)
    rate = np.maximum((clicks + PRIOR_LOOKS * prior) / (exposure + PRIOR_LOOKS), 1e-9)
    return lambda reward: (reward + SAFETY * np.sqrt(reward)) / rate


def _requests_expected(providers: Providers, hours: float) -> float:
    """The platform can foretell its traffic, but not who will stay away. They are taken to do so as lately."""
    platform, record, now = providers.platform, providers.platform.record, providers.platform.env.now
    first, start, stop = np.searchsorted(
        record.traffic.time, HOUR * (now + np.r_[-providers.hours, 0, hours])
    )
    present = platform.present[record.traffic.user[first:stop]]
    lately, coming = present[: start - first], present[start - first :].sum()
    coming *= max(hours / (platform.hours - now), 1)  # the pace must not change because the run ends first
    return float(coming * (record.slates.served[first:start][lately].mean() if lately.any() else 1))
