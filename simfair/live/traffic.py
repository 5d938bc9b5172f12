"""What chance decides before a policy acts. Runs on one seed share it, so their differences are paired."""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.data.log import Log
from simfair.live.world import World
from simfair.settings.platform import Conditions
from simfair.utility.factors import blocks, chance

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0  # logs count seconds; only SimPy's clock counts hours
LEAST_DELAY = 0.01  # so that rounding never delivers a slate's feedback before the slate


class Streams(NamedTuple):
    """Each part has its own, so a setting of one leaves the others as they were."""

    traffic: np.random.Generator
    lives: np.random.Generator
    history: np.random.Generator
    study: np.random.Generator

    @classmethod
    def of(cls, seed: int) -> "Streams":
        return cls._make(np.random.default_rng([seed, 4]).spawn(4))


class Traffic(NamedTuple):
    """The requests that users would make, in order of time. Those of an absent user go unserved."""

    user: Ints
    time: Floats
    opens: Bools  # is it the first of a session?
    delay: Floats  # until its feedback is delivered


def draw_traffic(
    activity: Floats, rates: Floats | None, given: Conditions, rng: np.random.Generator
) -> Traffic:
    """Sessions start as a Poisson process and have geometric lengths, with about a minute between requests.

    `rates` gives each of some equal parts of the run its share of the sessions.
    """
    n, end = given.requests, given.days * DAY
    opens = rng.random(n) < 1 / given.session_requests
    opens[0] = True
    session, first = np.cumsum(opens) - 1, np.flatnonzero(opens)
    user = rng.choice(len(activity), len(first), p=activity / activity.sum()).astype(np.int32)[session]
    clock, starts = np.cumsum(rng.exponential(MINUTE, n)), rng.uniform(0, end, len(first))
    if rates is not None:
        starts = np.interp(starts / end, np.append(0, rates.cumsum()), np.linspace(0, end, len(rates) + 1))
    time = (starts[session] + clock - clock[first][session]) % end
    order = np.argsort(time, kind="stable")
    delay = np.maximum(rng.exponential(given.feedback_hours * HOUR, n), LEAST_DELAY)
    return Traffic(user[order], time[order], opens[order], delay)


def draw_lives(n_items: int, given: Conditions, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The hours at which each item arrives and expires. Most are there from 0 to infinity."""
    arrives, expires, end = np.zeros(n_items), np.full(n_items, np.inf), given.days * 24
    new, expiring = (
        rng.permutation(n_items)[: round(share * n_items)]
        for share in (given.new_items, given.expiring_items)
    )
    arrives[new] = rng.uniform(0, end, len(new))
    expires[expiring] = rng.uniform(arrives[expiring], end)
    return arrives, expires


def draw_history(world: World, listed: Bools, given: Conditions, rng: np.random.Generator) -> Log:
    """What the platform logged before the run, with clicks drawn from the world.

    A fitted world gives pairs of its log, which keep that log's bias in who saw what. Any other has random ones.
    """
    wanted, n_users = round(given.history * len(world.activity)) * bool(listed.any()), len(world.activity)
    if hasattr(world, "met"):
        available = np.flatnonzero(listed[world.met[1]])
        rows = np.sort(rng.choice(available, min(wanted, len(available)), replace=False))
        user, item = world.met[0][rows], world.met[1][rows]
    else:
        user = rng.choice(n_users, wanted, p=world.activity / world.activity.sum()).astype(np.int32)
        item = rng.choice(np.flatnonzero(listed), wanted).astype(np.int32)
    click = rng.random(len(user)) < _chances_of_pairs(world, user, item)
    return Log(
        user, item, np.linspace(-given.days * DAY, 0, len(user), endpoint=False), click.astype(np.int8)
    )


def _chances_of_pairs(world: World, user: Ints, item: Ints) -> Floats:
    if hasattr(world, "factors"):
        return chance(world.factors.of_pairs(user, item))
    chances, order = np.empty(len(user)), np.argsort(user)
    for block in blocks(len(user), world.catalogue.n_items):
        users, rows = np.unique(user[order[block]], return_inverse=True)
        chances[order[block]] = world.chances(users)[rows, item[order[block]]]
    return chances
