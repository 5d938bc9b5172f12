"""How `Guarantee` fills one slate at its prices, and what it learns from the candidates."""

from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit
from simfair.strategies.curves import bin_of
from simfair.strategies.ledger import Facts, Ledger
from simfair.strategies.pacing import FINEST, catch_up, forget, others, review
from simfair.strategies.priced import admit
from simfair.strategies.slate import Stream

GOLDEN = 0.6180339887498949  # its multiples are spread evenly, so that nothing need be drawn at random
DRAWS = 3  # the positions of each slate that go into the curves


class Desk(NamedTuple):
    """Room to work on a request."""

    priced: Floats  # by candidate: its score + price
    useful: Ints  # the candidates worth recording
    order: Ints  # the slate, and the first candidate left out
    values: Floats  # their priced scores


@jit
def _desk(candidates: int, slots: int) -> Desk:
    return Desk(
        np.empty(candidates),
        np.empty(candidates, np.uint32),
        np.empty(slots + 1, np.int64),
        np.empty(slots + 1),
    )


@jit
def rank(scores: Floats, groups: Ints, slots: int, arrays: tuple[Any, ...]) -> Ints:
    """`arrays` are the ledger's and the facts. Numba takes microseconds to recognise a named tuple."""
    desk = _desk(len(scores), slots)
    _fill(scores, groups, slots, Ledger(*arrays[:4]), Facts(*arrays[4:]), desk)
    return desk.order[:slots]


@jit
def rank_all(stream: Stream, ledger: Ledger, facts: Facts, slates: Ints, longest: int) -> None:
    desk = _desk(longest, len(facts.attention))
    for t in range(len(slates)):
        start, stop = stream.starts[t], stream.starts[t + 1]
        slots, groups = min(stop - start, len(facts.attention)), stream.groups[start:stop]
        if not slots:
            catch_up(ledger, facts, 1.0)
            continue
        _fill(stream.scores[start:stop], groups, slots, ledger, facts, desk)
        for k in range(slots):
            slates[t, k] = start + desk.order[k]
            facts.exposure[groups[desk.order[k]]] += facts.attention[k]


@jit
def _fill(scores: Floats, groups: Ints, slots: int, ledger: Ledger, facts: Facts, desk: Desk) -> None:
    """Leave the slate at the start of `desk.order`."""
    books, quotes, attention = ledger.books[0], ledger.quotes, facts.attention[:slots]
    priced, order, values = desk.priced[: len(scores)], desk.order[: slots + 1], desk.values[: slots + 1]
    now, end = books.time, books.opened + books.horizon
    if now >= min(end, books.totalled + max(1 + len(quotes) // 64, min((end - now) / 64, 16))):
        catch_up(ledger, facts, 0.0)
    # Groups can bid each other up until those without a price get nothing, and then no curve shows the way down.
    if _rescaled(scores, books) or books.starved > attention[0] * (10 + (now - books.opened) / 100):
        forget(ledger)
    for i in range(len(scores)):
        g = np.uint32(groups[i])
        if now >= quotes[g].due:
            review(g, ledger, facts)
        q = quotes[g]
        q.waits += (now - q.seen) ** 2
        q.seen = now
        q.candidates += 1
        priced[i] = scores[i] + q.price

    least, scale = -np.inf, 1.0
    if books.max_loss < np.inf:
        _choose(scores, order, values)
        least = _worth(scores, order, attention)
        least -= books.max_loss * abs(least)
    _choose(priced, order, values)
    if _worth(scores, order, attention) < least:
        scale = _within_loss(scores, groups, quotes, attention, least, priced, order, values)
        books.fallbacks += 1
    if scale > 0:
        _learn(scores, groups, attention, scale, ledger, priced, desk.useful, order, values)
    if scale == 1:
        _settle(scores, groups, ledger, facts, order, values)
        if _worth(scores, order, attention) < least:
            _within_loss(scores, groups, quotes, attention, least, priced, order, values)
    unpriced = _credit(groups, quotes, ledger.accounts, facts.exposure, attention, order)
    books.starved = max(books.starved + books.spare / 4 - unpriced, 0.0) * (not books.tight)
    books.sampled += 1
    books.offered += attention.sum()
    books.time += 1


@inner
def _rescaled(scores: Floats, books: Any) -> bool:
    """Follow the scale of the scores, and tell whether it has changed by much."""
    low = high = scores[0]
    for i in range(0, len(scores) - 3, 4):  # so that the comparisons do not wait for each other
        a, b, c, d = (
            scores[np.uint64(i)],
            scores[np.uint64(i + 1)],
            scores[np.uint64(i + 2)],
            scores[np.uint64(i + 3)],
        )
        low, high = min(low, min(min(a, b), min(c, d))), max(high, max(max(a, b), max(c, d)))
    for i in range(len(scores) & ~3, len(scores)):
        low, high = min(low, scores[i]), max(high, scores[i])
    books.range = max(high - low, books.range * 0.999) or 1.0
    distance = high - scores[int(books.sampled * GOLDEN % 1 * len(scores))]
    if distance > 0 or not books.unit:
        books.measured += 1
        books.spread += (np.log2(distance or books.range) - books.spread) / min(books.measured, 64)
    return not abs(np.log2(books.unit / FINEST) - books.spread) < 3


@jit
def _choose(priced: Floats, order: Ints, values: Floats) -> None:
    least = -np.inf
    for k in range(len(order)):
        order[k], values[k] = 0, least
    for i in range(len(priced)):
        if priced[i] > least:
            admit(order, values, i, priced[i])
            least = values[-1]


@inner
def _worth(scores: Floats, order: Ints, attention: Floats) -> float:
    total = 0.0
    for k in range(len(attention)):
        total += attention[k] * scores[order[k]]
    return total


@jit
def _within_loss(
    scores: Floats,
    groups: Ints,
    quotes: Any,
    attention: Floats,
    least: float,
    priced: Floats,
    order: Ints,
    values: Floats,
) -> float:
    """Choose at the largest share of the prices at which the slate is worth `least`, and return that share."""
    low, high, scale = -24.0, 0.0, 0.0  # the share is between 2 to these powers, or 0
    for step in range(9):
        middle = (low + high) / 2
        share = 2**middle if step < 8 else scale
        for i in range(len(scores)):
            priced[i] = scores[i] + share * quotes[np.uint32(groups[i])].price
        _choose(priced, order, values)
        if _worth(scores, order, attention) >= least:
            low, scale = middle, share
        else:
            high = middle
    return scale


@jit
def _learn(
    scores: Floats,
    groups: Ints,
    attention: Floats,
    scale: float,
    ledger: Ledger,
    priced: Floats,
    useful: Ints,
    order: Ints,
    values: Floats,
) -> None:
    """Add to the curves the price at which each candidate would just hold a position, or just win it.

    A group gains nothing by passing itself, so the rival is always the nearest candidate of another group.
    """
    quotes, curves, books, slots = ledger.quotes, ledger.curves, ledger.books[0], len(attention)
    bar, bar_group, beyond, n = values[slots], groups[order[slots]], -np.inf, 0
    for k in range(slots):
        priced[order[k]] = -np.inf
    for i in range(len(scores)):
        g = groups[i]
        useful[np.uint64(n)] = i
        n += (scores[i] + scale * quotes[np.uint32(g)].reach >= bar) & (priced[i] > -np.inf)
        beyond = max(beyond, priced[i] if g != bar_group else -np.inf)
    for i in useful[:n]:
        if scale < 1 or priced[i] - scores[i] >= 2 * books.range:
            a, wanting = ledger.accounts[groups[i]], priced[i] > scores[i]
            a.capped += wanting and scale < 1
            a.crowded += scale == 1

    part, inverse, gain, k = attention[0] / DRAWS, 1 / books.unit, 1 / scale, slots - 1

    def record(i: int, rival: float) -> None:
        g = np.uint32(groups[i])
        price = (rival - scores[i]) * gain - others(quotes[g], books)
        curves[g, np.uint32(bin_of(price * inverse))] += part * quotes[g].weight

    for draw in range(DRAWS):
        while attention[k] < part * (draw + books.sampled * GOLDEN % 1):
            k -= 1
        last, out, above, below = groups[order[k]], groups[order[k + 1]], np.inf, beyond
        for j in range(k):
            above = values[j] if groups[order[j]] != last else above
        for j in range(slots, k + 1, -1):
            below = values[j] if groups[order[j]] != out else below
        for j in range(k + 1):
            record(order[j], below if groups[order[j]] == out else values[k + 1])
        for j in range(k + 1, slots):
            record(order[j], above if groups[order[j]] == last else values[k])
        for j in range(n):
            record(useful[j], above if groups[useful[j]] == last else values[k])


@jit
def _settle(scores: Floats, groups: Ints, ledger: Ledger, facts: Facts, order: Ints, values: Floats) -> None:
    """Going down the slate, withdraw the price of a group once it is paid, and bar one that is at its limit.

    When attention is tight, every group that is paid is barred. The curves do not learn of that, since it may pass.
    """
    quotes, accounts, books, exposure = ledger.quotes, ledger.accounts, ledger.books[0], facts.exposure
    barred, again, k, slots = -4 * books.range, books.tight > 0, 0, len(order) - 1
    while k < slots:
        if again:
            for j in range(k, len(order)):
                values[j] = -np.inf
            for i in range(len(scores)):
                g = groups[i]
                paid = books.tight and exposure[g] + accounts[g].shown >= accounts[g].goal
                value = scores[i] + quotes[g].price + (barred / 2 if paid else 0.0)
                if value > values[-1] and not _among(order, k, i):
                    admit(order[k:], values[k:], i, value)
        g = groups[order[k]]
        q, a = quotes[g], accounts[g]
        had = exposure[g] + a.shown
        full = had + facts.attention[k] > a.limit and q.price > barred
        again = had >= a.goal and (full or q.price > 0)
        if again:
            q.price, q.due = barred if full else 0.0, 0.0
        elif (
            q.price > 0
            and k + 1 < slots
            and had + facts.attention[k + 1] >= a.goal
            and scores[order[k]] < values[k + 1]
        ):
            values[k], values[k + 1] = values[k + 1], scores[order[k]]  # a lower slot will pay it off
            order[k], order[k + 1] = order[k + 1], order[k]
        else:
            a.shown += facts.attention[k]
            k += 1
    for k in range(slots):
        accounts[groups[order[k]]].shown = 0.0


@inner
def _among(order: Ints, first: int, index: int) -> bool:
    found = False
    for k in range(first):
        found |= order[k] == index
    return found


@inner
def _credit(
    groups: Ints, quotes: Any, accounts: Any, exposure: Floats, attention: Floats, order: Ints
) -> float:
    """Returns the attention that went to groups without a price."""
    unpriced = 0.0
    for k, weight in enumerate(attention):
        g = groups[order[k]]
        a = accounts[g]
        a.lumps += weight * (weight + 2 * a.shown)
        a.shown += weight
        a.earned += weight
        a.placed += 1
        unpriced += weight * (quotes[g].price <= 0)
        if exposure[g] + a.shown >= a.alert:
            quotes[g].due = 0.0
    for k in range(len(attention)):
        accounts[groups[order[k]]].shown = 0.0
    return unpriced
