"""Providers who are starved leave for good (Mladenov et al., ICML 2020)."""

import numpy as np

from simfair.dynamics.providers import Providers, Thresholds
from simfair.live.processes import Process


def let_leave(providers: Providers, below: Thresholds) -> None:
    """One leaves with its items after a whole period in which it earned under `below` times the usual reward."""
    platform, thresholds = providers.platform, providers.by_group(below)

    def departures() -> Process:
        while True:
            yield providers.review
            starved = np.flatnonzero(providers.stayed & (providers.earned < thresholds * providers.usual))
            providers.left[starved] = platform.env.now
            items = providers.items_of(starved)
            platform.remove_items(
                providers.catalogue.item_ids[items[providers.published[items]]], driven_away=True
            )

    platform.env.process(departures())
