"""A twin's record: fitted to the earlier part of a log, it simulates the later part, and is compared with it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simfair.arrays import Floats
from simfair.data.log import Dataset
from simfair.metrics.shares import share
from simfair.twin.model import Twin, obstacle
from simfair.twin.system import traffic
from simfair.utility.counts import count, rate

EARLIER = 0.7  # of the rows
MOST_ROWS = 500_000  # of a longer log, a sample of the users is tested
PASSED, DOUBTFUL, FAILED, UNTESTED = "passed", "doubtful", "failed", "untested"
LIMITS = {
    PASSED: (0.05, 0.1),
    DOUBTFUL: (0.25, 0.35),
}  # beyond noise: total variation, and the CTR's relative error


class Backtest(NamedTuple):
    """`groups` has the share of exposure and the CTR that each had in the later part, logged and in the twin."""

    groups: pd.DataFrame
    facts: dict[str, Any]

    def drift(self, owed: Floats) -> float:
        """The twin's error in the share of exposure that must move for each group to have what it is `owed`."""
        if self.facts["verdict"] == UNTESTED:
            return 0.0
        logged, twin = (
            np.maximum(owed - self.groups[f"exposure_{of}"], 0).sum() for of in ("logged", "twin")
        )
        return float(abs(logged - twin))


def backtest(dataset: Dataset, seed: int = 0, candidates: int | None = None) -> Backtest:
    """The twin is told who came later, when, and what was on offer; not what they were shown or clicked.

    A log without times is parted at random. CTRs are clicks for each unit of attention.
    """
    catalogue, rng = dataset.catalogue, np.random.default_rng([seed, 12])
    earlier, later = _parted(dataset, rng)
    if obstacle(earlier):
        return Backtest(pd.DataFrame({"group": catalogue.group_names}), {"verdict": UNTESTED})
    twin = Twin(earlier, seed, candidates)
    system, size = twin.system, len(twin.sample.user)
    requests = system.requests(*traffic(later.log, size, rng), system.retrieval_for(later, rng), rng)
    shown = twin.shown(requests, system.slates(requests.stream))
    clicks, exposure = map(catalogue.totals, count(later.log, catalogue.n_items))
    own_clicks, own_exposure = twin.by_group(shown, twin.chances(shown)), twin.by_group(shown)
    groups = {
        "group": catalogue.group_names,
        "exposure_logged": share(exposure),
        "exposure_twin": share(own_exposure),
        "ctr_logged": rate(clicks, exposure),
        "ctr_twin": rate(own_clicks, own_exposure),
    }
    distance = np.abs(share(exposure) - share(own_exposure)).sum() / 2
    samples = exposure, own_exposure, twin.exposure, twin.by_group(twin.today)
    sampling = sum(1 / totals.sum() for totals in samples)
    noise = np.sqrt(2 / np.pi * sampling * share(exposure + twin.exposure)).sum() / 2
    ctr, own_ctr = clicks.sum() / exposure.sum(), own_clicks.sum() / own_exposure.sum()
    errors = (
        np.sqrt(max(distance**2 - noise**2, 0)),
        abs(ctr / own_ctr - 1) - 2 * np.sqrt(1 / (own_ctr * exposure.sum()) + 1 / twin.clicks.sum()),
    )
    facts = {
        "verdict": next(
            (name for name, limits in LIMITS.items() if np.less_equal(errors, limits).all()), FAILED
        ),
        "limits": list(LIMITS[PASSED]),
        "timed": dataset.timed,
        "earlier_rows": len(earlier.log),
        "later_rows": len(later.log),
        "total_variation": float(distance),
        "noise": float(noise),
        "ctr_logged": float(ctr),
        "ctr_twin": float(own_ctr),
    }
    return Backtest(pd.DataFrame(groups), facts)


def _parted(dataset: Dataset, rng: np.random.Generator) -> tuple[Dataset, Dataset]:
    log, random = dataset.log, dataset.random
    if len(log) > MOST_ROWS:
        kept = rng.random(dataset.n_users) < MOST_ROWS / len(log)
        kept[log.user[0]] = True
        code = (np.cumsum(kept) - 1).astype(np.int32)
        log = log.take(np.flatnonzero(kept[log.user]))
        log, random = replace(log, user=code[log.user]), None
        dataset = replace(dataset, user_ids=pd.RangeIndex(int(kept.sum())))
    early = np.arange(len(log)) < int(EARLIER * len(log))
    if not dataset.timed:
        early = rng.permutation(early)
    elif random:
        random = random.take(np.flatnonzero(random.time <= log.time[early.sum()])) or None
    earlier = replace(dataset, log=log.take(np.flatnonzero(early)), random=random, totals=None)
    return earlier, replace(earlier, log=log.take(np.flatnonzero(~early)))
