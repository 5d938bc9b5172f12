"""Providers who are rewarded upload more, as in RecSim NG."""

import numpy as np
import pandas as pd

from simfair.dynamics.providers import Providers
from simfair.live.processes import Process
from simfair.live.world import numbers

STREAM = 21


def let_upload(providers: Providers, share: float) -> None:
    """Each holds back this share of its items, but never all, and uploads them at a pace in step with its reward.

    At the usual reward they last exactly the run. Every policy meets the same items, in the same order.
    """
    platform, group = providers.platform, providers.catalogue.group
    sizes = providers.catalogue.totals(np.ones(len(group)))
    reserve = np.minimum(np.rint(numbers("share", share, (), high=1) * sizes), sizes - 1)
    shuffled = pd.Series(np.random.default_rng([platform.seed, STREAM]).random(len(group)))
    turn = shuffled.groupby(group).rank("first").to_numpy()  # 1 for a provider's first upload
    providers.withhold(np.flatnonzero(turn <= reserve[group]))

    def uploads() -> Process:
        done = np.zeros(len(reserve))
        while True:
            yield providers.review
            done += reserve * providers.hours / platform.hours * providers.earned / providers.usual
            providers.publish(np.flatnonzero(~providers.published & (turn <= done[group] + 1e-9)))

    platform.env.process(uploads())
