"""How `Guarantee` sets its prices: the hindsight dual, solved again and again, one group at a time.

A group's price is the one at which its curve buys what it is still owed, in the requests that remain. The prices
that win a position depend on the other groups' prices, so a curve holds them net of the average price, the `level`.
Each request does a little of the work, and none does much.
"""

from typing import Any

import numpy as np

from simfair.arrays import Floats
from simfair.compiled import inner, jit, vectorised
from simfair.strategies.curves import BINS, bound_of, exposure_at, price_of
from simfair.strategies.ledger import ABSENT, CAPPED, CROWDED, SCARCE, SLACK, Facts, Ledger
from simfair.strategies.surprises import compare, confidence, correction

MARGIN = 3.5  # a group aims to be paid early, by this many of its typical waits for a candidate
COUPLING = 0.9  # how far a price follows the others' between samples; below 1, so that they cannot run away
FINEST = 2.0**-6  # the unit of the curves, as a share of the scores' spread


@inner
def others(q: Any, books: Any) -> float:
    """The average price of the other groups."""
    return COUPLING * (books.level - q.level)


@inner
def _age(q: Any, a: Any, curve: Floats, books: Any) -> None:
    """Let the curve forget its first candidates, which met prices that had not settled."""
    a.memory += q.candidates * q.weight
    q.weight *= np.sqrt(
        1 + min((books.time - a.reviewed) / min(a.reviewed - a.arrived + 1, 2 * books.horizon), 3)
    )
    if q.weight > 1e30:
        for b in range(BINS):
            curve[b] /= q.weight
        a.memory, q.weight = a.memory / q.weight, 1.0


@inner
def _supply(q: Any, a: Any, books: Any, left: float, share: float) -> tuple[float, float]:
    """The group's candidates in a request, and the time between them at a moment drawn at random.

    A review waits for a candidate, and so samples that time. While a group has had few candidates, its `share` of the
    merit hints at how rare they are.
    """
    now = books.time
    overdue = max(now - max(q.due, a.reviewed), 0.0)
    a.reviews, a.waited, a.waits = a.reviews + 1, a.waited + overdue, a.waits + overdue**2
    wait = max(2 * a.waited / a.reviews, a.waits / (now - a.arrived + 1), 1.0)
    span = left / 2 + 16 * wait
    fade = span / (span + now - a.reviewed)
    a.candidates = a.candidates * fade + q.candidates
    a.requests = a.requests * fade + books.sampled - a.sampled
    rate = a.candidates / a.requests if min(a.candidates, a.requests) > 0 else 1.0
    if share > 0 and books.depth:
        rate = min(rate, (a.candidates + 1) / (a.requests + 1 / (share * books.depth)))
        wait = max(wait, 2 / rate * now / books.sampled)
    return rate, wait


@inner
def _follow(q: Any, a: Any, books: Any, price: float, share: float) -> None:
    """Set a price. It counts in the level by its group's share of the exposure."""
    books.shares += share - a.share
    level = price * share / max(books.shares, 1.0)
    books.level += level - q.level
    q.price, q.level, a.paced, a.share = price, level, price, share
    if books.time - books.opened <= books.horizon / 2:
        a.steady_price, a.steady_share = price, share


@vectorised
def review(g: np.uint32, ledger: Ledger, facts: Facts) -> None:
    """Set a group's price, and when to set it again."""
    q, a, curve, books = ledger.quotes[g], ledger.accounts[g], ledger.curves[g], ledger.books[0]
    exposure, top, now = facts.exposure[g], facts.attention[0], books.time
    if a.arrived < 0:
        a.arrived = a.reviewed = now
        a.sampled, a.expected, q.weight = books.sampled, -1.0, 1.0

    # What it is owed, and what it may yet have.
    left = books.opened + books.horizon - now
    slate = books.offered / books.sampled if books.sampled else books.slate
    so_far = facts.merit[g] * (books.total + slate * (now - books.totalled)) - a.merited
    merited = max(so_far + facts.merit_now[g] * slate * left, 0.0)
    target = max(books.floor * merited, a.minimum) * (1 + SLACK)
    a.goal = a.opening + target
    a.limit = a.opening + max(books.ceiling * merited * (1 - SLACK), target) if merited > 0 else np.inf
    owed, allowed = a.goal - exposure, max(a.limit - exposure, 0.0) / left

    # How fast it must earn that. One that needs most of its candidates cannot count on their coming.
    rate, wait = _supply(q, a, books, left, max(merited, target) / (books.horizon * slate))
    slots = max(owed, 0.0) / top
    waits = MARGIN + np.log(len(ledger.quotes)) / 6  # among many groups, one will be unlucky
    margin = (wait + 1) * (waits + np.sqrt(slots) * min(slots / (rate * left), 1.0) ** 2)
    ahead = max(left - margin - books.queue, 0.0)
    span = 1 + min(now - a.arrived, ahead) / 2
    need = max(owed, top / 4) / ahead if owed > 0 else 0.0
    if owed > 0 and (books.churn or facts.merit_now[g] < facts.merit[g] / 2):
        # It may leave at any time, so it keeps ahead of what it is due so far.
        due = books.floor * max(so_far, 0.0)
        lag = min(due + 2 * np.sqrt(due * top), target) + a.opening - exposure
        pace = books.floor * facts.merit_now[g] * slate
        need = max(need, pace + min(lag / (span / 2 + waits * wait), pace / 2))
    a.need = min(need, rate * top)

    # The price that buys as much.
    if a.expected >= 0 and books.sampled > a.sampled:
        foretold = a.expected * q.candidates * (now - a.reviewed) / (books.sampled - a.sampled)
        compare(a, books, exposure - a.exposure, foretold, span / 2, top)
    _age(q, a, curve, books)
    a.reviewed, a.exposure, a.sampled, q.candidates = now, exposure, books.sampled, 0.0
    level, usual = others(q, books), max(need, target / books.horizon)
    past = a.memory / rate / correction(a, books, top)
    wanted = need * past - top / 5 * q.weight
    price = enough = max(level + books.unit * price_of(curve, wanted), 0.0) if wanted > 0 else 0.0
    if price <= 2 * books.range:
        price *= confidence(books, ahead, top)
    elif need < rate * top / 4:  # it has candidates enough, so a step up may do
        price = 2 * max(a.paced, 0.0) + books.range / 16
    a.expected, q.reach = -1.0, np.inf
    if need > slate or price > 2 * books.range:
        # No price is known to be enough, so it goes before all that have one. The furthest behind go first.
        q.price = books.range * (2 + 16 * owed / target)
    else:
        if past > 0:
            bought = need * past
            if price != enough or price == 0:
                bought = max(exposure_at(curve, (price - level) / books.unit), bought / (8 if price else 1))
            if bought > allowed * past and price == 0:
                bought = allowed * past
                price = min(max(level + books.unit * price_of(curve, bought), -2 * books.range), 0.0)
            ample = bound_of(curve, 2 * usual * past + 2 * top * q.weight)
            q.reach, a.expected = max(level + books.unit * ample, price, 0.0) + books.unit, bought / a.memory
        share = min(need, 1.5 * target / books.horizon) if price >= 0 else allowed
        _follow(q, a, books, price, min(share / slate, 1.0))

    # It is next reviewed when its curve, the time left or its debt has changed by a good part. Reviews are most
    # of the work among thousands of groups, so those get fewer unless attention is short.
    patience = min(max((now - a.arrived) / 3, top / usual / 4), 6 * top / usual)
    parts = 16 if books.load > 0.84 else min(max(4000 / len(ledger.quotes), 3), 8)
    q.due = now + max(min(patience, ahead / parts if owed > 0 else left / 2), 1.0)
    a.alert = exposure + (min(max(owed / 3, top), owed) if owed > 0 else (a.limit - exposure) / 8)


@jit
def forget(ledger: Ledger) -> None:
    """Start again from prices of 0, since the curves are of no more use."""
    books = ledger.books[0]
    books.unit, books.level, books.starved = FINEST * 2**books.spread, 0.0, 0.0
    for g, a in enumerate(ledger.accounts):
        if a.arrived >= 0:
            q = ledger.quotes[g]
            a.memory = a.paced = a.steady_price = q.level = q.candidates = 0.0
            a.got = a.foretold = a.earlier = 0.0
            a.expected, q.due = -1.0, min(q.due, books.time)
            for b in range(BINS):
                ledger.curves[g, b] = 0.0


@jit
def catch_up(ledger: Ledger, facts: Facts, requests: float) -> None:
    """Let `requests` pass, whose exposure has been counted, and take stock."""
    books, top = ledger.books[0], facts.attention[0]
    books.time += requests
    books.total, books.totalled = facts.exposure.sum(), books.time
    left, owed, books.queue = books.opened + books.horizon - books.time, 0.0, 0.0
    if left <= 0:
        _turn(ledger, facts)
        return
    books.spare = books.offered / max(books.sampled, 1)
    for g, a in enumerate(ledger.accounts):
        if ledger.quotes[g].price > 0:
            books.spare -= a.need
        if a.goal > facts.exposure[g]:  # its last slot will overshoot, and it can take only so many
            owed += min(
                a.goal - facts.exposure[g] + top / 2, a.candidates / (a.requests + 1) * left * top / 2
            )
            books.queue += 1.5 / len(facts.attention) * (a.candidates > 0)
        if facts.merit_now[g] == 0 and facts.merit[g] > 0:
            books.churn = True
    books.load = owed * books.sampled / (books.offered * left) if books.offered else 0.0
    books.tight = books.load > (1 + 3 * max(books.floor, 0.8)) / 4


@inner
def _turn(ledger: Ledger, facts: Facts) -> None:
    """Judge the horizon that is over, and open the next at the prices that held before the rush at its end."""
    books = ledger.books[0]
    books.level = books.shares = books.spare = books.starved = 0.0
    for g, a in enumerate(ledger.accounts):
        q, merited = ledger.quotes[g], facts.merit[g] * books.total
        due = max(books.floor * (merited - a.merited), a.minimum)
        a.met = (facts.exposure[g] - a.opening) / due if due > SLACK * books.total else 1.0
        if a.met < 1 - SLACK:
            a.worst, a.cause = min(a.worst, a.met), _cause(q, a, books)
        a.opening, a.merited = facts.exposure[g], merited
        a.placed = a.capped = a.crowded = 0.0
        q.due = min(q.due, books.time)
        a.need, a.share, q.level = a.steady_share * books.slate, 0.0, 0.0
        _follow(q, a, books, a.steady_price, a.steady_share)
    books.opened, books.tight = books.time - (books.time - books.opened) % books.horizon, False


@inner
def _cause(q: Any, a: Any, books: Any) -> int:
    if a.arrived < 0 or a.reviewed < books.opened:
        return ABSENT
    if max(a.capped, a.crowded) <= a.placed / 20:
        return SCARCE
    return CAPPED if a.capped >= a.crowded else CROWDED
