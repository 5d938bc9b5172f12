"""Score a sequence of exposures on quality and fairness (Wang et al., section 6.3)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import jit
from simfair.data.log import Catalogue, Dataset, Log
from simfair.errors import SimfairError
from simfair.metrics.fairness import group_fairness, item_fairness


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Holds the fair utility that every strategy is scored on, and which no agent sees."""

    log: Log
    catalogue: Catalogue
    n_users: int | None  # None: the log has no users, and so no hit rate
    utility: Floats  # by group
    counted: Bools  # by group: does it count in 1/HHI and 1/MaxDiff?

    @classmethod
    def of(cls, dataset: Dataset, log: Log, utility: Floats, groups: str) -> Self:
        """`utility` is by item. `groups` is "catalogue", or "log" to count only the groups that occur in `log`."""
        catalogue, n_users = dataset.catalogue, None if dataset.user_ids is None else dataset.n_users
        totals = catalogue.totals(utility)
        counted = np.ones(len(totals), np.bool_) if groups == "catalogue" else group_sizes(log, catalogue) > 0
        if len(worthless := catalogue.group_names[counted & (totals <= 0)]):
            raise SimfairError(
                f"The group {worthless[0]!r} has no utility, so its exposure per unit of utility is undefined. "
                "Give its items a small positive utility, or merge it into another group."
            )
        return cls(log, catalogue, n_users, totals, counted)

    def measure(self, order: Ints, snapshots: Ints) -> Iterator[dict[str, float]]:
        """The metrics of the first n records of `order`, for each n in `snapshots`.

        The hit rate is the share of the users served who clicked at least once.
        """
        log, catalogue = self.log, self.catalogue
        exposure, best = np.zeros(catalogue.n_items, np.int32), np.zeros(self.n_users or 0, np.int8)
        totals, start = np.zeros(3, np.int64), 0
        for stop in snapshots.tolist():
            _tally(log.user, log.item, log.click, order[start:stop], exposure, best, totals)
            clicks, served, satisfied = totals.tolist()
            by_group = catalogue.totals(exposure)
            yield {
                "hr": satisfied / served if served else np.nan,
                "ctr": clicks / stop,
                **group_fairness(by_group[self.counted], self.utility[self.counted]),
                **item_fairness(exposure),
                "exposures": stop,
            }
            start = stop


def group_sizes(log: Log, catalogue: Catalogue) -> Floats:
    """The number of records of each group."""
    return catalogue.totals(np.bincount(log.item, minlength=catalogue.n_items))


@jit
def _tally(user: Ints, item: Ints, click: Ints, rows: Ints, exposure: Ints, best: Ints, totals: Ints) -> None:
    """`best[u]` is 0 until user u is served, then 1, and 2 once they click."""
    for row in rows:
        exposure[item[row]] += 1
        totals[0] += click[row]
        if len(best) and best[user[row]] <= click[row]:
            totals[1] += best[user[row]] == 0
            totals[2] += click[row]
            best[user[row]] = 1 + click[row]
