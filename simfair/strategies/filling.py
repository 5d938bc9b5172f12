"""How `Guarantee` fills each slate at its prices."""

from typing import Any

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit
from simfair.intrinsics import borrowed, prefetch
from simfair.strategies.leaders import Desk, choose, desk_for
from simfair.strategies.learning import Notes, draw, learn, notes_for
from simfair.strategies.ledger import Facts, Ledger
from simfair.strategies.pacing import FINEST, catch_up, forget, review
from simfair.strategies.priced import admit

Requests = tuple[Ints, Floats, Ints]  # a stream's starts, scores and groups


@jit
def rank(scores: Floats, groups: Ints, slots: int, arrays: tuple[Any, ...]) -> Ints:
    """`arrays` are the ledger's and the facts. Numba takes microseconds to recognise a named tuple."""
    slates, requests = np.empty((1, slots), np.int64), (np.array([0, len(scores)]), scores, groups)
    rank_all(requests, Ledger(*arrays[:4]), Facts(*arrays[4:]), slates, np.bool_(False))
    return slates[0]


@jit
def rank_all(requests: Requests, ledger: Ledger, facts: Facts, slates: Ints, count: Any) -> None:
    """Fill `slates`, and add their exposure to the facts if they `count`."""
    starts, longest = requests[0], 0
    for t in range(len(slates)):
        longest = max(longest, starts[t + 1] - starts[t])
    _fill(requests, ledger, facts, slates, count, desk_for(longest, slates.shape[1]), notes_for(longest))


@jit
def _fill(
    requests: Requests, ledger: Ledger, facts: Facts, slates: Ints, count: Any, desk: Desk, notes: Notes
) -> None:
    requests, ledger, facts, desk, notes = borrowed((requests, ledger, facts, desk, notes))  # type: ignore[call-arg]
    (starts, all_scores, all_groups), books, quotes = requests, ledger.books[0], ledger.quotes
    for t in range(len(slates)):
        scores, groups = all_scores[starts[t] : starts[t + 1]], all_groups[starts[t] : starts[t + 1]]
        slots, now, end = min(len(scores), slates.shape[1]), books.time, books.opened + books.horizon
        if not slots:
            catch_up(ledger, facts, 1.0)
            continue
        if now >= min(end, books.totalled + max(1 + len(quotes) // 16, min((end - now) / 64, 16))):
            catch_up(ledger, facts, 0.0)
        due, low, high = _quote(scores, groups, quotes, now, desk.priced, desk.hoped, desk.near)
        # Groups can bid each other up until those without a price get nothing. Then no curve shows the way down.
        starved = books.starved > facts.attention[0] * (10 + (now - books.opened) / 100)
        if _rescaled(scores[int(draw(books) * len(scores))], low, high, books) or starved:
            forget(ledger)
        for j in range(due):
            prefetch(ledger.accounts, groups[desk.near[j]])
            prefetch(ledger.curves, groups[desk.near[j]])
        for j in range(due):
            i = desk.near[j]
            q = quotes[np.uint32(groups[i])]
            if now >= q.due:
                review(np.uint32(groups[i]), ledger, facts)
            q.candidates += 1
            desk.priced[i], desk.hoped[i] = scores[i] + q.price, scores[i] + q.reach

        attention, least, scale = facts.attention[:slots], -np.inf, 1.0
        if books.max_loss < np.inf:
            _choose_at(0.0, scores, groups, quotes, slots, desk)
            least = _worth(scores, desk.order, attention)
            least -= books.max_loss * abs(least)
            near, threshold = _choose_at(1.0, scores, groups, quotes, slots, desk)
        else:
            near, threshold = choose(desk, len(scores), slots)
        if _worth(scores, desk.order, attention) < least:
            scale, near, threshold = _within_loss(scores, groups, quotes, attention, least, desk)
            books.fallbacks += 1
        for k in range(slots):
            prefetch(ledger.accounts, groups[desk.order[k]])
        if scale > 0:
            learn(scores, groups, attention, scale, ledger, desk, notes, near, threshold)
        if scale == 1:
            _settle(scores, groups, ledger, facts, desk.order[: slots + 1], desk.values[: slots + 1])
            if _worth(scores, desk.order, attention) < least:
                _within_loss(scores, groups, quotes, attention, least, desk)
        unpriced = _credit(groups, quotes, ledger.accounts, facts.exposure, attention, desk.order, now)
        books.starved = max(books.starved + books.spare / 4 - unpriced, 0.0) * (not books.tight)
        books.sampled += 1
        books.depth += (len(scores) - books.depth) / min(books.sampled, 64)
        books.time += 1
        for k in range(slots):
            books.offered += attention[k]
            slates[t, k] = starts[t] + desk.order[k]
            facts.exposure[groups[desk.order[k]]] += attention[k] * count


@jit
def _quote(
    scores: Floats, groups: Ints, quotes: Any, now: float, priced: Floats, hoped: Floats, waiting: Ints
) -> tuple[int, float, float]:
    """Price the candidates, but for those `waiting` for a review. Returns their number, and the extreme scores."""
    due, low, high = 0, np.inf, -np.inf
    for i in range(len(scores)):
        q, score = quotes[np.uint32(groups[i])], scores[i]
        low, high = score if score < low else low, score if score > high else high
        if now < q.due:
            q.candidates += 1
            priced[i], hoped[i] = score + q.price, score + q.reach
        else:
            waiting[np.uint64(due)] = i
            due += 1
    return due, low, high


@inner
def _rescaled(sample: float, low: float, high: float, books: Any) -> bool:
    """Follow the scale of the scores, and tell whether it has changed by much."""
    books.range = max(high - low, books.range * 0.999) or 1.0
    if high > sample or not books.unit:
        books.measured += 1
        books.spread += (np.log2(high - sample or books.range) - books.spread) / min(books.measured, 64)
    return not abs(np.log2(books.unit / FINEST) - books.spread) < 3


@inner
def _worth(scores: Floats, order: Ints, attention: Floats) -> float:
    total = 0.0
    for k in range(len(attention)):
        total += attention[k] * scores[np.uint64(order[k])]
    return total


@jit
def _choose_at(
    share: float, scores: Floats, groups: Ints, quotes: Any, slots: int, desk: Desk
) -> tuple[int, float]:
    """Choose at a share of the prices."""
    for i in range(len(scores)):
        q = quotes[np.uint32(groups[i])]
        desk.priced[i], desk.hoped[i] = scores[i] + share * q.price, scores[i] + (share and share * q.reach)
    return choose(desk, len(scores), slots)


@jit
def _within_loss(
    scores: Floats, groups: Ints, quotes: Any, attention: Floats, least: float, desk: Desk
) -> tuple[float, int, float]:
    """Choose at the largest share of the prices at which the slate is worth `least`, and return that share too."""
    low, high, scale = -24.0, 0.0, 0.0  # the share is between 2 to these powers, or 0
    for _ in range(8):
        middle = (low + high) / 2
        _choose_at(2**middle, scores, groups, quotes, len(attention), desk)
        if _worth(scores, desk.order, attention) >= least:
            low, scale = middle, 2**middle
        else:
            high = middle
    near, threshold = _choose_at(scale, scores, groups, quotes, len(attention), desk)
    return scale, near, threshold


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
            q.price, q.due = barred if full else 0.0, books.time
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
    groups: Ints, quotes: Any, accounts: Any, exposure: Floats, attention: Floats, order: Ints, now: float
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
            quotes[g].due = now
    for k in range(len(attention)):
        accounts[groups[order[k]]].shown = 0.0
    return unpriced
