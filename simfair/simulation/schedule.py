"""When the agent intervenes and when it stops, counted in exposures."""

import numpy as np

from simfair.arrays import Ints
from simfair.data.log import Log
from simfair.errors import SimfairError
from simfair.settings.warmup import Warmup
from simfair.utility.counts import running_records


def snapshots(n_records: int, until: float) -> Ints:
    """The number of exposures at every 1% of the log, ending at `until`."""
    required = round(until * n_records)
    if required < 1:
        raise SimfairError(f"until={until:g} of {n_records:,} records is no record at all. Raise until.")
    counts = np.round(np.arange(1, 101) * n_records / 100).astype(np.int64)
    return np.unique(np.append(counts[(counts > 0) & (counts < required)], required))


def warmup_records(log: Log, n_items: int, rule: Warmup) -> Ints:
    """The records that the system exposes before the agent intervenes, in their own order."""
    if rule.per_item is not None:
        return np.flatnonzero(running_records(log, n_items) <= rule.per_item).astype(np.int32)
    count = round(rule.share * len(log)) if rule.share is not None else rule.count or 0
    return np.arange(min(count, len(log)), dtype=np.int32)
