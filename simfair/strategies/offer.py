"""A request's candidates laid out group by group, so that each group's best is known without sorting.

A candidate is named by its place in that order. Scores are read as integer keys in the same order as their floats,
since LLVM vectorises only an integer maximum.
"""

from typing import NamedTuple, Self

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, logistic
from simfair.strategies.priced import admit

BARRED, ALLOWED = np.iinfo(np.int32).min, np.iinfo(np.int32).max
BLOCK = 256  # places that are scanned again when one of them is taken


class Offer(NamedTuple):
    group: Ints  # by place, ascending
    blocks: Ints  # group g has the blocks from blocks[g] up to blocks[g + 1]
    places: Ints  # and block b the places from places[b] up to places[b + 1]
    allowed: Ints  # by place: ALLOWED or BARRED
    peak: Ints  # by block: its highest key that is allowed, or BARRED
    top: Ints  # the same by group
    log_odds: bool  # are the scores logits?

    @classmethod
    def of(cls, group: Ints, n_groups: int, log_odds: bool = False) -> Self:
        """With every place allowed."""
        starts = np.searchsorted(group, np.arange(n_groups + 1))
        places = np.append(np.flatnonzero((np.arange(len(group)) - starts[group]) % BLOCK == 0), len(group))
        memory = (np.full(size, ALLOWED, np.int32) for size in (len(group), len(places) - 1, n_groups))
        return cls._make([group.astype(np.int32), np.searchsorted(places, starts), places, *memory, log_odds])


@inner
def scan(offer: Offer, bits: Ints) -> None:
    """Find each group's best, given the scores as float32 viewed as int32."""
    for g in range(len(offer.top)):
        top = np.int32(BARRED)
        for block in range(offer.blocks[g], offer.blocks[g + 1]):
            top = max(top, _scan_block(offer, bits, block))
        offer.top[g] = top


@inner
def best_of(offer: Offer, bits: Ints, g: int) -> int:
    """The place of the group's best candidate. The first wins a tie."""
    block, top = offer.blocks[g], offer.top[g]
    while offer.peak[block] != top:
        block += 1
    first = np.int32(ALLOWED)
    for place in range(np.uint64(offer.places[block]), np.uint64(offer.places[block + 1])):
        first = min(
            first, np.int32(place) if key(bits[place], offer.allowed[place]) == top else np.int32(ALLOWED)
        )
    return int(first)


@inner
def take(offer: Offer, bits: Ints, place: int) -> None:
    """Bar a candidate, and find its group's next best."""
    g, offer.allowed[place] = offer.group[place], BARRED
    first, top = offer.blocks[g], np.int32(BARRED)
    _scan_block(offer, bits, first + (place - offer.places[first]) // BLOCK)
    for block in range(first, offer.blocks[g + 1]):
        top = max(top, offer.peak[block])
    offer.top[g] = top


@inner
def take_priced(
    offer: Offer, bits: Ints, prices: Floats, worth: Floats, rivals: Ints, values: Floats, chosen: Ints
) -> None:
    """Fill `chosen` with the places of the highest score + price. Prices are finite.

    The rest is memory: `worth` by group, and by slot the only groups that can get one, with their `values`.
    """
    for g in range(len(prices)):
        worth[g] = score(offer.top[g], offer.log_odds) + prices[g]
    for slot in range(len(chosen)):
        rivals[slot], values[slot] = -1, -np.inf
    for g in range(len(prices)):
        if worth[g] > values[-1]:
            admit(rivals, values, g, worth[g])
    for slot in range(len(chosen)):
        best = 0
        for rival in range(1, len(rivals)):
            if values[rival] > values[best] or (
                values[rival] == values[best] and 0 <= rivals[rival] < rivals[best]
            ):
                best = rival
        g = rivals[best]
        chosen[slot] = best_of(offer, bits, g)
        take(offer, bits, chosen[slot])
        values[best] = score(offer.top[g], offer.log_odds) + prices[g]


@inner
def key(bits: np.int32, allowed: np.int32) -> np.int32:
    """Higher is better, and BARRED cannot be shown."""
    return min(_reorder(bits), allowed)


@inner
def score(key: np.int32, log_odds: bool) -> float:
    """The score that a key stands for, as a chance if it is a logit."""
    value = np.float64(np.int32(_reorder(key)).view(np.float32))
    return -np.inf if key == BARRED else logistic(value) if log_odds else value


@inner
def _reorder(bits: np.int32) -> np.int32:
    """Negative floats' bits run backwards. Reversing them is its own inverse."""
    return np.int32(bits ^ ((bits >> 31) & ALLOWED))


@inner
def _scan_block(offer: Offer, bits: Ints, block: int) -> np.int32:
    peak = np.int32(BARRED)
    for place in range(np.uint64(offer.places[block]), np.uint64(offer.places[block + 1])):
        peak = max(peak, key(bits[place], offer.allowed[place]))
    offer.peak[block] = peak
    return peak
