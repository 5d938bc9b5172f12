"""New providers arrive, whatever the policy."""

import numpy as np

from simfair.dynamics.providers import Providers
from simfair.live.processes import Process
from simfair.live.world import numbers

STREAM = 22


def let_arrive(providers: Providers, share: float) -> None:
    """This share of the providers, but never all, is away at first. Each joins at a random hour of the run."""
    platform, n = providers.platform, providers.catalogue.n_groups
    rng = np.random.default_rng([platform.seed, STREAM])
    newcomers = rng.permutation(n)[: min(round(float(numbers("share", share, (), high=1)) * n), n - 1)]
    providers.joined[newcomers] = np.sort(rng.uniform(0, platform.hours, len(newcomers)))
    platform.remove_items(providers.catalogue.item_ids[providers.items_of(newcomers)])

    def arrivals() -> Process:
        for group in newcomers:
            yield platform.env.timeout(max(providers.joined[group] - platform.env.now, 0.0))
            providers.offer(providers.items_of(group))

    platform.env.process(arrivals())
