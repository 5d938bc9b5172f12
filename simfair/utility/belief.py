"""What the agent believes each item's utility to be, as a replay goes on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.data.log import Log
from simfair.utility.counts import count, running_counts


@dataclass(frozen=True, eq=False)
class Belief:
    """Utility by item, and at most one way in which it changes. One belief serves many replays, in threads.

    `revealed[r]` is the utility of record r's item once r is seen. It may depend only on that item's records
    up to r, which a replay always takes in order. An estimator that pools items or users gives `refit`
    instead: a pure function from the records seen so far to utility by item.
    """

    initial: Floats
    revealed: Floats | None = None
    refit: Callable[[Log], Floats] | None = None


def observed(log: Log, n_items: int, warmup: Ints) -> Belief:
    """Each item's CTR so far (Wang et al., Eq. 3). An item not yet shown counts at the warm-up's CTR."""
    clicks, exposure = count(log.take(warmup), n_items)
    prior = min(clicks.sum() / exposure.sum(), 1.0) if len(warmup) else 0.0
    return Belief(np.full(n_items, prior), np.minimum(np.divide(*running_counts(log, n_items)), 1))
