"""The real experiments that would settle what a twin can only forecast."""

import numpy as np
import pandas as pd

from simfair.arrays import Floats
from simfair.data.log import Dataset

DAY = 86_400.0
DURATIONS = 7, 14, 28
DETECTABLE = 1.96 + 0.84  # standard errors: a two-sided test at 5%, with a power of 80%
CLICKS_TO_MEASURE = 400  # so many give a CTR to within 10%, at 95%


def ab_test(dataset: Dataset, effect: float) -> pd.DataFrame:
    """The `users` in all that a test of each length in `days` needs to see CTR change by the share `effect`.

    They are split evenly, and their clicks vary as those of the `available` users of the log's last days did.
    `days` is NaN for a log without times.
    """
    log, sizes = dataset.log, []
    span = (log.time[-1] - log.time[0]) / DAY * dataset.timed or np.nan
    whole = dataset.totals.rows.sum() / len(log) if dataset.totals else 1
    for days in [float(days) for days in DURATIONS if days <= span + 0.5] or [span]:
        part = log.take(
            slice(np.searchsorted(log.time, log.time[-1] - days * DAY) if days < span else 0, None)
        )
        looks, clicks = np.bincount(part.user, part.attention), np.bincount(part.user, part.click)
        users = np.count_nonzero(looks)
        if users > 1 and clicks.any():
            variance = np.sum((clicks / clicks.sum() - looks / looks.sum()) ** 2) * users / (users - 1)
            sizes.append(
                (days, np.ceil(4 * users * variance * (DETECTABLE / effect) ** 2), round(users * whole))
            )
    return pd.DataFrame(sizes, columns=["days", "users", "available"], dtype=float)


def random_exposures(ctr: Floats, items: Floats) -> int:
    """How many would measure the merit of the median group. By group: its fair CTR, and its share of the items."""
    return int(float(f"{np.median(CLICKS_TO_MEASURE * (1 - ctr) / (ctr * items)):.2g}"))
