"""Live serving beside a NumPy loop over requests, and the memory of a large run."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import Cells, compared, python, seconds
from simfair.cli import settings_for
from simfair.data.load import load
from simfair.experiments.arms import Arm
from simfair.experiments.live import Live
from simfair.live.world import appeal
from simfair.strategies import FairCo
from tests.reference.live import fairco, serve

USERS, ITEMS, REQUESTS = 100_000, 20_000, 1_000_000


def measure() -> Iterator[Cells]:
    yield serving()
    yield memory()


def serving() -> Cells:
    """Neither side retrains. Ours is a whole run, with its first fit, SimPy's events and the feedback log."""
    fixed = "retrain_hours=1000", "warmup=0", "new_items=0", "expiring_items=0", "utility=observed"
    settings = settings_for("+experiment=live", *fixed)
    live, arm = Live(settings, load(settings.data, 0), 0), Arm(FairCo(), "observed", "fairco")
    record, world, rng = live.platform(arm).record, live.world, np.random.default_rng(0)
    traits = np.ascontiguousarray(world.factors.items.T)
    ours = seconds(lambda: live.run(arm, ["summary"]), 6)
    theirs = seconds(
        lambda: serve(
            world,
            record,
            lambda user: world.factors.users[user] @ traits,
            appeal(world).utility,
            fairco(FairCo().gain),
            settings.recent_items(world.catalogue.n_items),
            lambda _, chances: rng.random(len(chances)) < chances,
        )
    )
    each = 1e6 / settings.requests
    what = "A `fairco` request: 943 users, 1,682 items, slates of 10"
    return compared(what, ours * each, "NumPy loop over requests", theirs * each, "3x", "µs")


def memory() -> Cells:
    """`system` and `price` through the command line, from making the data to writing the run folder."""
    drawn = USERS * 6 // 5  # some have no row in the log
    data = "data=synthetic", f"data.users={drawn}", f"data.items={ITEMS}", "data.random_per_item=0"
    size = f"users={USERS}", f"requests={REQUESTS}", "repeats=1", "strategy=price"
    with TemporaryDirectory() as folder:
        usage = python("-m", "simfair", "+experiment=live", *data, *size, folder=Path(folder))
    what = f"Peak: 100,000 users, 20,000 items, 2 × 10M exposures ({usage.seconds:.0f} s)"
    return compared(what, usage.peak, "the limit", 4000, "1x", "MB")
