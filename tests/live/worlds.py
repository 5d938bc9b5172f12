"""A small world whose truth is known, and runs in it."""

import numpy as np
import pandas as pd

from simfair import Platform
from simfair.data.log import Catalogue
from simfair.live.world import FittedWorld, appeal
from simfair.utility.factors import WIDTH, Factors

SMALL = {
    "requests": 1500,
    "days": 5,
    "slate": 4,
    "no_repeat": 6,
    "history": 60,
    "new_items": 0.2,
    "expiring_items": 0.2,
}
STILL = {"new_items": 0, "expiring_items": 0}


def world(sizes=(6, 10, 14, 30), n_users=40, seed=0):
    rng, made = np.random.default_rng(seed), FittedWorld.__new__(FittedWorld)
    group = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    users, items = (rng.normal(0, 0.5, (n, WIDTH + 1)).astype(np.float32) for n in (n_users, len(group)))
    users[:, 0] = items[:, 1] = 1
    items[:, 0] += np.linspace(0.3, -1.2, len(sizes))[group]
    made.catalogue = Catalogue(pd.RangeIndex(len(group)), group, pd.RangeIndex(len(sizes)))
    made.met = tuple(axis.ravel().astype(np.int32) for axis in np.indices((n_users, len(group))))
    made.user_ids, made.factors = pd.RangeIndex(n_users), Factors(users, items)
    made.activity = rng.dirichlet(np.full(n_users, 2))
    return made


def chances(world):
    """Users × items."""
    return 1 / (1 + np.exp(-world.factors.users.astype(float) @ world.factors.items.T))


def utility(world):
    return appeal(world).utility


class Logits:
    """A recommender that never learns."""

    log_odds = True

    def __init__(self, logits):
        self.logits = logits

    def scores(self, users, now):
        return self.logits[users]


def run(strategy, within=None, **changes):
    """The platform after its run. Unless told otherwise, the agent knows true utility."""
    platform = Platform(within or world(), strategy, **{"utility": "true"} | SMALL | changes)
    platform.env.run(until=platform.hours)
    return platform
