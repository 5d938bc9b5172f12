"""How users react to a slate. Of the code that runs for a request, only this sees the truth."""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import inner, logistic

RECENCY = 0.2  # the weight of the latest slate in a user's satisfaction
ATTEND, DEPTH, CLICK, EXPLORE, ITEM, GROUP = range(6)  # what a draw is for
_GOLDEN, _FIRST, _SECOND = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


class Slate(NamedTuple):
    """What a click model is given. It returns each slot's chance of a click, or the clicks themselves.

    Users, items and groups are codes: places in the world's `user_ids`, `catalogue.item_ids` and `group_names`.
    """

    user: int
    items: Ints
    groups: Ints
    chances: Floats  # of a click on each item, if the user looks at it
    attention: Floats  # the chance that they look
    luck: Floats  # uniform on [0, 1), and alike under every policy. A slot is clicked if this is below its chance
    hour: float


class Users(NamedTuple):
    present: Bools  # False: removed from the platform
    in_session: Bools  # did they come to their current session?
    satisfaction: Floats  # how much their recent slates appealed, as a share of their favourite item's appeal
    favourite: Floats
    churn: float
    key: int  # of the draws


class Truth(NamedTuple):
    """A world's factors or, if those have no columns, its chances for the users of a batch."""

    tastes: Floats
    traits: Floats
    chances: Floats


@inner
def draw(key: int, request: int, purpose: int, slot: int = 0) -> float:
    """Uniform on [0, 1), by SplitMix64. A draw depends on what it is for, never on how many came before it."""
    bits = np.uint64(key + (request << 32) + purpose + 8 * slot) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inner
def attends(users: Users, user: int, request: int, opens: bool) -> bool:
    if opens and users.churn:
        users.in_session[user] = draw(users.key, request, ATTEND) < users.satisfaction[user] ** users.churn
    return users.in_session[user] & users.present[user]


@inner
def look(truth: Truth, user: int, row: int, item: int) -> float:
    """The chance that the user clicks the item on looking at it."""
    logit = 0.0
    for f in range(truth.tastes.shape[1]):
        logit += truth.tastes[user, f] * truth.traits[item, f]
    return logistic(logit) if truth.tastes.shape[1] else truth.chances[row, item]


@inner
def by_position(chances: Floats, luck: Floats, clicks: Ints, n: int) -> float:
    """Each slot is clicked with its own chance, whatever the others hold. Returns the clicks to be expected."""
    expected = 0.0
    for slot in range(n):
        clicks[slot] = luck[slot] < chances[slot]
        expected += chances[slot]
    return expected


@inner
def by_cascade(
    chances: Floats, attention: Floats, luck: Floats, patience: float, clicks: Ints, n: int
) -> tuple:
    """The user reads down until they click or lose patience. Returns how far, and the clicks to be expected."""
    depth, expected, unclicked = n, 0.0, 1.0
    for slot in range(n):
        expected += attention[slot] * unclicked * chances[slot]
        unclicked *= 1 - chances[slot]
        if slot < depth and patience >= attention[slot]:
            depth = slot
        elif slot < depth and luck[slot] < chances[slot]:
            clicks[slot], depth = 1, slot + 1
    return depth, expected


@inner
def judge(users: Users, user: int, appeal: float) -> None:
    """`appeal` is the slate's mean chance of a click, weighted by position."""
    share = min(appeal / max(users.favourite[user], 1e-12), 1.0)
    users.satisfaction[user] += RECENCY * (share - users.satisfaction[user])
