"""What `Guarantee` learns from a request's candidates: the prices at which each would have had each position."""

from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit
from simfair.strategies.curves import bin_of
from simfair.strategies.leaders import Desk
from simfair.strategies.ledger import Ledger
from simfair.strategies.pacing import others

GOLDEN = 0.6180339887498949  # its multiples are spread evenly, so that nothing need be drawn at random
DRAWS = 3  # the positions of each slate that go into the curves


class Notes(NamedTuple):
    """On the candidates worth recording, those of the slate first."""

    groups: Ints
    offsets: Floats  # the score, plus the other groups' average price
    weights: Floats
    bins: Ints  # draws × candidates


@jit
def notes_for(candidates: int) -> Notes:
    room = candidates + 8
    return Notes(np.empty(room, np.int32), np.empty(room), np.empty(room), np.empty((DRAWS, room), np.uint32))


@inner
def draw(books: Any) -> float:
    """From 0 to 1, and new for each request."""
    turns = books.sampled * GOLDEN
    return turns - np.floor(turns)


@jit
def learn(
    scores: Floats,
    groups: Ints,
    attention: Floats,
    scale: float,
    ledger: Ledger,
    desk: Desk,
    notes: Notes,
    near: int,
    threshold: float,
) -> None:
    """Add to the curves the price at which each candidate would just hold a position, or just win it.

    The slate was chosen at `scale` times the prices, and `near` and `threshold` are what `choose` returned.
    A group gains nothing by passing itself, so the rival is always the nearest candidate of another group.
    """
    quotes, curves, books, slots = ledger.quotes, ledger.curves, ledger.books[0], len(attention)
    priced, useful, order, values = desk.priced, desk.near, desk.order, desk.values
    bar, bar_group, beyond, n = values[slots], groups[order[slots]], -np.inf, 0
    for k in range(slots):
        priced[order[k]] = -np.inf
    for j in range(near):
        i = useful[j]
        useful[np.uint64(n)] = i
        n += (desk.hoped[i] >= bar) & (priced[i] > -np.inf)
        rival = priced[i] if groups[i] != bar_group else -np.inf
        beyond = rival if rival > beyond else beyond
        if scale < 1 or priced[i] - scores[i] >= 2 * books.range:
            a, wanting = ledger.accounts[groups[i]], priced[i] > scores[i] and desk.hoped[i] >= bar
            a.capped += wanting and scale < 1
            a.crowded += wanting and scale == 1
    if beyond < threshold:
        for c in range(len(scores)):
            beyond = max(beyond, priced[c] if groups[c] != bar_group else -np.inf)

    own, offsets, weights, bins = notes
    part, inverse, k = attention[0] / DRAWS, 1 / (books.unit * scale), slots - 1
    for j in range(slots + n):
        i = np.uint32(order[j] if j < slots else useful[np.uint64(j - slots)])
        q = quotes[np.uint32(groups[i])]
        own[j], offsets[j], weights[j] = groups[i], scores[i] + others(q, books) * scale, part * q.weight
    for d in range(DRAWS):
        while attention[k] < part * (d + draw(books)):
            k -= 1
        last, out, above, below = groups[order[k]], groups[order[k + 1]], np.inf, beyond
        for j in range(k):
            above = values[j] if groups[order[j]] != last else above
        for j in range(slots, k + 1, -1):
            below = values[j] if groups[order[j]] != out else below
        held, lost = values[k], values[k + 1]
        for j in range(
            (slots + n + 7) & ~7
        ):  # whole vectors are quicker than a remainder, which is never read
            rival = (below if own[j] == out else lost) if j <= k else (above if own[j] == last else held)
            bins[d, j] = bin_of((rival - offsets[j]) * inverse)
    for j in range(slots + n):  # apart from the rest, so that its waits for memory overlap
        for d in range(DRAWS):
            curves[np.uint32(own[j]), bins[d, j]] += weights[j]
