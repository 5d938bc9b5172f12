"""What the oracle would have earned on a run's requests, without running the platform again. Regret is against this."""

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import jit
from simfair.live.record import Record
from simfair.live.world import World, remembered
from simfair.storage import fingerprint
from simfair.utility.factors import blocks, chance


def best_appeal(world: World, record: Record, no_repeat: int) -> Floats:
    """By request: the true chances, weighted by position, of the best items on offer that the oracle may show."""
    user = np.where(record.slates.served, record.traffic.user, -1)
    key = fingerprint(user, record.attention, *record.items, no_repeat)
    return remembered(world, "oracle", key, lambda: _best_appeal(world, record, user, no_repeat))


def _best_appeal(world: World, record: Record, user: Ints, no_repeat: int) -> Floats:
    """Each user's requests are answered from a short list of their favourites, which is lengthened if it runs out."""
    n_items, items, best = world.catalogue.n_items, record.items, np.zeros(len(user))
    requests, by_item = np.argsort(user, kind="stable"), np.argsort(items.code, kind="stable")
    starts = np.searchsorted(user[requests], np.arange(len(world.activity) + 1))
    toggles = np.searchsorted(items.code[by_item], np.arange(n_items + 1)), items.made[by_item]
    listed = (
        n_items
        + np.append(0, items.sign.cumsum())[np.searchsorted(items.made, np.arange(len(user)), "right")]
    )
    left, length = np.flatnonzero(np.diff(starts)), 2 * (no_repeat + len(record.attention)) + 16
    fitted = hasattr(world, "factors")
    while len(left):
        length, short = min(length, n_items), np.zeros(len(left), np.bool_)
        for block in blocks(len(left), n_items):
            scores = world.factors.logits(left[block]) if fitted else world.chances(left[block])  # type: ignore[attr-defined]
            least = np.partition(scores, -length, axis=1)[:, -length]
            favourites = _reaching(
                np.require(scores, np.float32, ["C", "W"]), least.astype(np.float32), length
            )
            chances = np.take_along_axis(scores, favourites, axis=1)
            order = np.argsort(-chances, axis=1)
            favourites, chances = (
                np.take_along_axis(favourites, order, 1),
                np.take_along_axis(chances, order, 1),
            )
            own = (
                starts[left[block]],
                starts[left[block] + 1],
                favourites,
                (chance(chances) if fitted else chances).astype(float),
            )
            short[block] = _answer(*own, requests, *toggles, listed, record.attention, no_repeat, best)
        left, length = left[short & (length < n_items)], 4 * length
    return best


@jit
def _reaching(scores: Floats, least: Floats, length: int) -> Ints:
    """For each row, the columns above its `least`, then the first that equal it."""
    columns = np.empty((len(scores), length), np.int64)
    for row in range(len(scores)):
        above, equal, own, bar = 0, length, scores[row], least[row]
        for column in range(len(own)):
            if own[column] >= bar:
                if own[column] > bar:
                    columns[row, above], above = column, above + 1
                elif equal > above:
                    columns[row, equal - 1], equal = column, equal - 1
    return columns


@jit
def _answer(
    starts: Ints,
    stops: Ints,
    favourites: Ints,
    chances: Floats,
    requests: Ints,
    first_toggle: Ints,
    toggled_at: Ints,
    listed: Ints,
    attention: Floats,
    no_repeat: int,
    best: Floats,
) -> Bools:
    """Fill in `best` for these users' requests. Returns which of them had too few favourites on offer."""
    short, shown_at = np.zeros(len(starts), np.bool_), np.empty(favourites.shape[1], np.int64)
    for row in range(len(starts)):
        seen = 0
        for rank in range(len(shown_at)):
            shown_at[rank] = -1
        for request in requests[starts[row] : stops[row]]:
            n, slot, best[request] = min(len(attention), listed[request]), 0, 0.0
            oldest = seen - min(no_repeat, seen, listed[request] - n)
            for rank in range(len(shown_at)):
                if shown_at[rank] >= oldest:
                    continue
                item, on_offer = favourites[row, rank], True
                for toggle in range(first_toggle[item], first_toggle[item + 1]):
                    on_offer ^= toggled_at[toggle] <= request
                if on_offer:
                    best[request] += attention[slot] * chances[row, rank]
                    shown_at[rank], slot = seen + slot, slot + 1
                    if slot == n:
                        break
            short[row] |= slot < n
            seen += n
    return short
