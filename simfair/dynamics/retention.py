"""The policy that knows what each provider needs in order to stay, and guarantees it that much."""

import numpy as np

from simfair.arrays import Floats
from simfair.dynamics.providers import Providers, Thresholds
from simfair.live.processes import Process
from simfair.live.traffic import HOUR
from simfair.strategies import System
from simfair.strategies.guarantee import Guarantee
from simfair.strategies.slate import Setup

EARLY = 0.9  # the minimums are paid within this share of the requests expected in a period
MOST = 0.9  # of the exposure in those requests, that may be promised
SAFETY = 3  # standard deviations of clicks, that are added to a provider's need
PRIOR_LOOKS = 20  # behind a provider's believed utility, when its click rate is foretold


class Minimums(Guarantee):
    """Exposure from before it starts pays for nothing."""

    name = "guarantee"

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.elapse(self.horizon or setup.horizon)


def keep(providers: Providers, below: Thresholds) -> None:
    """At the start of each period, hand the platform a `Guarantee` of the exposure that clears these thresholds.

    If not all can be kept, those who were nearest to their threshold are. Call it after `let_leave`.
    """
    platform, thresholds = providers.platform, providers.by_group(below)
    names = providers.catalogue.group_names

    def retention() -> Process:
        yield platform.intervention
        before = np.zeros((2, len(names)))
        while True:
            need, so_far = thresholds * providers.usual, np.array([platform.clicks(), platform.exposure()])
            order = np.flatnonzero((need > 0) & providers.offering())
            order = order[np.argsort(-providers.earned[order] / need[order], kind="stable")]
            if providers.reward == "clicks":
                need = (need + SAFETY * np.sqrt(need)) / _click_rates(providers, *(so_far - before))
            horizon = max(int(EARLY * _requests_expected(providers)), 1)
            kept = order[np.cumsum(need[order]) <= MOST * horizon * platform.record.attention.sum()]
            minimum, before = dict(zip(names[kept], need[kept], strict=True)), so_far
            platform.strategy = Minimums(minimum=minimum, horizon=horizon) if minimum else System()
            yield providers.review

    platform.env.process(retention())


def _click_rates(providers: Providers, clicks: Floats, exposure: Floats) -> Floats:
    """By group: its recent clicks for each unit of exposure, drawn towards its items' believed utility."""
    catalogue = providers.catalogue
    believed = catalogue.totals(providers.platform.believed.to_numpy()) / np.maximum(
        catalogue.totals(np.ones(catalogue.n_items)), 1
    )
    return np.maximum((clicks + PRIOR_LOOKS * believed) / (exposure + PRIOR_LOOKS), 1e-9)


def _requests_expected(providers: Providers) -> float:
    """The platform can foretell its traffic, but not who will stay away. They are taken to do so as lately."""
    platform, record, now = providers.platform, providers.platform.record, providers.platform.env.now
    hours = now + providers.hours * np.array([-1, 0, 1])
    first, start, stop = np.searchsorted(record.traffic.time, hours * HOUR)
    present = platform.present[record.traffic.user[first:stop]]
    lately, coming = present[: start - first], present[start - first :].sum()
    if now + providers.hours > platform.hours:  # the run ends first, and the pace must not change for that
        coming *= providers.hours / (platform.hours - now)
    return float(coming * (record.slates.served[first:start][lately].mean() if lately.any() else 1))
