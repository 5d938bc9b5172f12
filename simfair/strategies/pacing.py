"""How `Guarantee` sets its prices: the hindsight dual, solved again and again, one group at a time.

A group's price is the one at which its curve buys what it is still owed, in the requests that remain. The prices
that win a position depend on the other groups' prices, so a curve holds them net of the average price, the `level`.
Each request does a little of the work, and none does much.
"""

from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit, vectorised
from simfair.strategies.curves import BINS, bin_of, exposure_at, price_of
from simfair.strategies.priced import admit
from simfair.strategies.slate import Stream


def _record(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.float64) for name in names])


# Of a group. Every candidate reads its group's quote, so that is kept apart from the rest, and small.
QUOTE = _record(
    "price",
    "reach",  # candidates that need a higher price than this are not worth recording
    "due",  # the time of its next review
    "seen",  # the time of its last candidate
    "waits",  # the sum of the squared times between its candidates
    "candidates",  # since its last review
    "weight",  # of a new candidate in its curve; the old fade because this grows
    "level",  # its part of the average price
)
ACCOUNT = _record(
    "minimum",  # of exposure in a horizon
    "opening",  # its exposure when the horizon began
    "merited",  # and the exposure that it had merited by then
    "goal",  # the exposure at which it is paid
    "limit",  # the exposure that it may not pass
    "alert",  # the exposure at which it is reviewed early
    "shown",  # in the slate that is being filled
    "share",  # of all exposure, that it is paced to get
    "paced",  # its last price that came from its curve
    "arrived",  # the time of its first candidate
    "reviewed",  # the time of its last review
    "exposure",  # at that time
    "sampled",  # the requests whose candidates had been seen by then
    "memory",  # the candidates in its curve
    "expected",  # exposure for each candidate, at its price; negative where the curve cannot tell
    "surprise",  # recent exposure above that
    "variance",  # of the surprise
    "candidates",  # recently
    "requests",  # in which those came
    "earned",  # the sum of its exposure in each slate
    "lumps",  # and of the squares
    "placed",  # its candidates in this horizon that were shown
    "crowded",  # left out for other groups' candidates, although it was desperate for exposure
    "capped",  # left out because of max_loss
    "met",  # the share of its due that it had in the last whole horizon
    "cause",  # of its shortfall then
    "misses",  # the horizons in which it fell short
)
BOOKS = _record(
    "floor",
    "ceiling",
    "max_loss",
    "horizon",
    "time",  # requests served, here or elsewhere
    "opened",  # the time at which this horizon began
    "sampled",  # requests whose candidates were seen
    "offered",  # the attention that they had to give
    "total",  # of the exposure, when it was last added up
    "totalled",  # the time of that
    "range",  # the widest range of scores in a recent request
    "spread",  # log2 of a typical candidate's distance from the best
    "measured",  # the samples of that
    "unit",  # of the curves
    "level",
    "tight",  # whether nearly all the attention left is owed
    "shares",  # the sum of the groups'
    "fallbacks",  # slates that max_loss changed
)
ABSENT, SCARCE, CROWDED, CAPPED = range(4)
FINEST = 2.0**-6  # the unit of the curves, over the spread
GOLDEN = 0.6180339887498949
FORGETTING = 0.75  # a curve weighs a candidate by its time since the group's arrival, to this power
ALARM = 3.3  # standard deviations of surprise, past which a curve is taken to be out of date
MARGIN = 5  # a group aims to be paid early, by this many of its typical waits for a candidate
COUPLING = 0.9  # how far a price follows the others' between samples; below 1, so that they cannot run away
SLACK = 1e-9  # so that rounding leaves no group just short


class Ledger(NamedTuple):
    """All that `Guarantee` remembers."""

    quotes: Any
    accounts: Any
    curves: Floats
    books: Any  # one record

    @classmethod
    def empty(cls, n_groups: int) -> "Ledger":
        ledger = cls(
            np.zeros(n_groups, QUOTE),
            np.zeros(n_groups, ACCOUNT),
            np.zeros((n_groups, BINS)),
            np.zeros(1, BOOKS),
        )
        ledger.accounts["arrived"], ledger.accounts["met"] = -1, 1
        return ledger


class Facts(NamedTuple):
    """The `Setup`'s arrays."""

    attention: Floats
    exposure: Floats
    merit: Floats
    merit_now: Floats


@inner
def _others(q: Any, books: Any) -> float:
    """The average price of the other groups."""
    return COUPLING * (books.level - q.level)


@inner
def _age(q: Any, a: Any, curve: Floats, books: Any, exposure: float, span: float) -> None:
    """Let the curve forget: slowly, as the other prices settle, and quickly when it stops foretelling exposure."""
    elapsed, sampled = books.time - a.reviewed, books.sampled - a.sampled
    a.memory += q.candidates * q.weight
    keep = max(1 - elapsed / min(books.time - a.arrived + 1, 2 * books.horizon), 0.25) ** FORGETTING
    if a.expected >= 0 and sampled > 0:
        got, expected = exposure - a.exposure, a.expected * q.candidates * elapsed / sampled
        fade, noise = np.exp(-elapsed / span), max(got, expected) * (a.lumps + 1) / (a.earned + 1)
        a.surprise, a.variance = a.surprise * fade + got - expected, a.variance * fade**2 + noise
        if a.surprise**2 > ALARM**2 * (a.variance + 1):
            keep = min(max(0.125, 16 * q.weight / (a.expected * a.memory)), keep)
            a.surprise, a.variance = 0.0, a.variance / 2
    q.weight /= keep
    if q.weight > 1e30:
        for b in range(BINS):
            curve[b] /= q.weight
        a.memory, q.weight = a.memory / q.weight, 1.0
    a.reviewed, a.exposure, a.sampled, q.candidates = books.time, exposure, books.sampled, 0.0


@inner
def _review(g: int, ledger: Ledger, facts: Facts) -> None:
    """Set a group's price, and when to set it again."""
    q, a, curve, books = ledger.quotes[g], ledger.accounts[g], ledger.curves[g], ledger.books[0]
    exposure, top = facts.exposure[g], facts.attention[0]
    if a.arrived < 0:
        a.arrived = a.reviewed = q.seen = books.time
        a.sampled, a.expected, q.weight = books.sampled, -1.0, 1.0
    left = books.opened + books.horizon - books.time
    wait = q.waits / (q.seen - a.arrived) if q.seen > a.arrived else 1.0
    ahead = max(left - min(MARGIN * (wait + 1), books.horizon / 2), 0.0)
    span = 1 + min(books.time - a.arrived, ahead) / 2
    fade = np.exp((a.reviewed - books.time) / (ahead / 2 + 16 * wait))
    a.candidates = a.candidates * fade + q.candidates
    a.requests = a.requests * fade + books.sampled - a.sampled
    rate = a.candidates / a.requests if a.requests > 0 else 1.0
    _age(q, a, curve, books, exposure, span)

    slate = books.offered / books.sampled if books.sampled else facts.attention.sum()
    total = books.total + slate * (books.time - books.totalled)
    merited = max(facts.merit[g] * total - a.merited + facts.merit_now[g] * slate * left, 0.0)
    target = max(books.floor * merited, a.minimum) * (1 + SLACK)
    allowance = max(books.ceiling * merited * (1 - SLACK), target) if merited > 0 else np.inf
    a.goal, a.limit = a.opening + target, a.opening + allowance
    owed, past = a.goal - exposure, a.memory / rate
    need = max(owed, top / 4) / ahead if owed > 0 else 0.0
    allowed = max(a.limit - exposure, 0.0) / left

    level, wanted = _others(q, books), need * past - top / 4 * q.weight
    price = max(level + books.unit * price_of(curve, wanted), 0.0) if wanted > 0 else 0.0
    if need > slate or price > 2 * books.range:
        # No price is known to be enough, so it goes before all that have one. The furthest behind go first.
        q.price, q.reach, a.expected = books.range * (2 + 16 * owed / target), np.inf, -1.0
    else:
        a.expected, q.reach = -1.0, np.inf
        if past > 0:
            expected = need if price > 0 else max(exposure_at(curve, -level / books.unit) / past, need)
            if expected > allowed and price == 0:
                price = level + books.unit * price_of(curve, allowed * past)
                price, expected = min(max(price, -2 * books.range), 0.0), allowed
            ample = 4 * max(need, target / books.horizon) * past + 8 * top * q.weight
            q.reach = max(level + books.unit * price_of(curve, ample), price, 0.0) + books.unit
            a.expected = expected / rate
        share = min((need if price >= 0 else allowed) / slate, 1.0)
        books.shares += share - a.share
        rise = (price - a.paced) * (share + a.share) / 2 / max(books.shares, 1.0)
        books.level += rise
        q.level += rise
        q.price, a.paced, a.share = price, price, share
    q.due = books.time + min(span / 8, 8 * top / max(need, target / books.horizon))
    a.alert = exposure + (owed if owed > 0 else a.limit - exposure) / 8


@jit
def _choose(scores: Floats, groups: Ints, quotes: Any, scale: float, order: Ints, values: Floats) -> None:
    """The best candidates at `scale` times their groups' prices."""
    least = -np.inf
    for k in range(len(order)):
        values[k] = least
    for i in range(len(scores)):
        value = scores[i] + scale * quotes[np.uint32(groups[i])].price
        if value > least:
            admit(order, values, i, value)
            least = values[-1]


@inner
def _rivals(
    scores: Floats, groups: Ints, quotes: Any, scale: float, order: Ints, values: Floats, rivals: Floats
) -> None:
    """For each place of `order`, the nearest priced score above it, and below, that is another group's."""
    last = min(len(order), len(scores)) - 1
    above, below, group = np.inf, -np.inf, groups[order[last]]
    for i in range(len(scores)):
        value = scores[i] + scale * quotes[np.uint32(groups[i])].price
        below = max(below, value if (groups[i] != group) & (value <= values[last]) else -np.inf)
    for k in range(last + 1):
        if k and groups[order[k]] != groups[order[k - 1]]:
            above = values[k - 1]
        if k and groups[order[last - k]] != groups[order[last - k + 1]]:
            below = values[last - k + 1]
        rivals[0, k], rivals[1, last - k] = above, below


@inner
def _learn(
    scores: Floats,
    groups: Ints,
    ledger: Ledger,
    attention: Floats,
    scale: float,
    order: Ints,
    values: Floats,
    rivals: Floats,
) -> None:
    """Add to the curves. `values` are the priced scores of the slate and of the first candidate left out."""
    books, slots = ledger.books[0], len(attention)
    inverse, bar, gain = 1 / books.unit, values[slots], 1 / scale
    for i in range(len(scores)):
        g = np.uint32(groups[i])
        q = ledger.quotes[g]
        if scores[i] + scale * q.reach < bar:
            continue
        level, place, below = _others(q, books), slots, 0.0
        own = scores[i] + scale * q.price
        if own >= bar:
            for k in range(slots):
                place = k if order[k] == i else place
        for k in range(slots - 1, -1, -1):
            inside = np.int64(place <= k)
            rival = rivals[inside, k + inside] if groups[order[k + inside]] == g else values[k + inside]
            price = (rival - scores[i]) * gain
            if price > q.reach:
                break
            ledger.curves[g, np.uint32(bin_of((price - level) * inverse))] += (
                attention[k] - below
            ) * q.weight
            below = attention[k]
        if place == slots and q.price > 0:
            ledger.accounts[g].capped += scale < 1
            ledger.accounts[g].crowded += scale == 1 and q.price >= 2 * books.range


@inner
def _worth(scores: Floats, order: Ints, attention: Floats) -> float:
    total = 0.0
    for k in range(len(attention)):
        total += attention[k] * scores[order[k]]
    return total


@jit
def _within_loss(
    scores: Floats, groups: Ints, quotes: Any, attention: Floats, least: float, order: Ints, values: Floats
) -> float:
    """Choose at the largest share of the prices at which the slate is worth `least`, and return that share."""
    low, high = -24.0, 0.0  # log2 of the share
    for _ in range(8):
        middle = (low + high) / 2
        _choose(scores, groups, quotes, 2**middle, order, values)
        low, high = (middle, high) if _worth(scores, order, attention) >= least else (low, middle)
    scale = 2**low if low > -24 else 0.0
    _choose(scores, groups, quotes, scale, order, values)
    return scale


@inner
def _settle(
    scores: Floats, groups: Ints, ledger: Ledger, facts: Facts, slots: int, order: Ints, values: Floats
) -> None:
    """Going down the slate, withdraw the price of a group once it is paid, and bar one that is at its limit.

    When attention is tight, every group that is paid is barred. The curves do not learn of that, since it may pass.
    """
    books, k = ledger.books[0], 0
    barred, again = -4 * books.range, books.tight > 0
    while k < slots:
        if again:
            for j in range(k, len(order)):
                values[j] = -np.inf
            for i in range(len(scores)):
                g = groups[i]
                value = scores[i] + ledger.quotes[g].price
                if books.tight and facts.exposure[g] + ledger.accounts[g].shown >= ledger.accounts[g].goal:
                    value += barred / 2
                if value > values[-1] and not _among(order[:k], i):
                    admit(order[k:], values[k:], i, value)
        g = groups[order[k]]
        q, a = ledger.quotes[g], ledger.accounts[g]
        had = facts.exposure[g] + a.shown
        full = had + facts.attention[k] > a.limit and q.price > barred
        again = had >= a.goal and (full or q.price > 0)
        if again:
            q.price, q.due = barred if full else 0.0, 0.0
        else:
            a.shown += facts.attention[k]
            k += 1
    for k in range(slots):
        ledger.accounts[groups[order[k]]].shown = 0.0


@inner
def _among(order: Ints, index: int) -> bool:
    found = False
    for other in order:
        found |= other == index
    return found


@inner
def _credit(groups: Ints, ledger: Ledger, facts: Facts, chosen: Ints) -> None:
    for k in range(len(chosen)):
        g = groups[chosen[k]]
        a, weight = ledger.accounts[g], facts.attention[k]
        a.lumps += weight * (weight + 2 * a.shown)
        a.shown += weight
        a.earned += weight
        a.placed += 1
        if facts.exposure[g] + a.shown >= a.alert:
            ledger.quotes[g].due = 0.0
    for i in chosen:
        ledger.accounts[groups[i]].shown = 0.0


@jit
def catch_up(ledger: Ledger, facts: Facts, requests: float) -> None:
    """Let `requests` pass, whose exposure has been counted. If the horizon is over, judge it and open the next."""
    books = ledger.books[0]
    books.time += requests
    books.total, books.totalled = facts.exposure.sum(), books.time
    left = books.opened + books.horizon - books.time
    if left > 0:
        owed = 0.0
        for g in range(len(facts.merit)):
            a = ledger.accounts[g]
            owed += min(
                (a.goal - facts.exposure[g] + facts.attention[0] / 3) * (a.goal > facts.exposure[g]),
                a.candidates / (a.requests + 1) * left * facts.attention[0] / 2,
            )
        books.tight = owed * books.sampled > max(0.9, (1 + books.floor) / 2) * books.offered * left
        return
    books.tight = False
    for g in range(len(facts.merit)):
        q, a, merited = ledger.quotes[g], ledger.accounts[g], facts.merit[g] * books.total
        due = max(books.floor * (merited - a.merited), a.minimum)
        a.met = (facts.exposure[g] - a.opening) / due if due > 0 else 1.0
        a.misses += a.met < 1 - SLACK
        if a.arrived < 0 or q.seen < books.opened:
            a.cause = ABSENT
        elif max(a.capped, a.crowded) <= a.placed / 20:
            a.cause = SCARCE
        else:
            a.cause = CAPPED if a.capped >= a.crowded else CROWDED
        a.opening, a.merited = facts.exposure[g], merited
        a.placed = a.capped = a.crowded = q.due = 0.0
    books.opened = books.time - (books.time - books.opened) % books.horizon


@vectorised
def review(g: int, ledger: Ledger, facts: Facts) -> None:
    _review(g, ledger, facts)


@inner
def _measure(scores: Floats, ledger: Ledger) -> None:
    """Follow the scale of the scores. If that changes by much, the curves are of no more use."""
    books, (low, high) = ledger.books[0], _extremes(scores)
    books.range = max(high - low, books.range * 0.999) or 1.0
    distance = high - scores[int(books.sampled * GOLDEN % 1 * len(scores))]
    if distance > 0 or not books.unit:
        books.measured += 1
        books.spread += (np.log2(distance or books.range) - books.spread) / min(books.measured, 64)
        if not abs(np.log2(books.unit / FINEST) - books.spread) < 3:
            _forget(ledger)


@jit
def _forget(ledger: Ledger) -> None:
    books = ledger.books[0]
    books.unit, books.level = FINEST * 2**books.spread, 0.0
    for g, a in enumerate(ledger.accounts):
        if a.arrived >= 0:
            q = ledger.quotes[g]
            a.memory = a.paced = q.level = q.due = q.candidates = 0.0
            a.expected = -1.0
            for b in range(BINS):
                ledger.curves[g, b] = 0.0


@inner
def _extremes(scores: Floats) -> tuple[float, float]:
    """Four candidates at a time, so that the comparisons do not wait for each other."""
    low = high = scores[0]
    for i in range(0, len(scores) - 3, 4):
        a, b, c, d = (
            scores[np.uint64(i)],
            scores[np.uint64(i + 1)],
            scores[np.uint64(i + 2)],
            scores[np.uint64(i + 3)],
        )
        low, high = min(low, min(min(a, b), min(c, d))), max(high, max(max(a, b), max(c, d)))
    for score in scores[-3:]:
        low, high = min(low, score), max(high, score)
    return low, high


@inner
def _rank(
    scores: Floats,
    groups: Ints,
    ledger: Ledger,
    facts: Facts,
    slots: int,
    order: Ints,
    values: Floats,
    rivals: Floats,
) -> None:
    """Leave the slate at the start of `order`. It and `values` have room for one more."""
    books, quotes, attention = ledger.books[0], ledger.quotes, facts.attention[:slots]
    now = books.time
    if now >= min(books.opened + books.horizon, books.totalled + 1 + len(quotes) // 64):
        catch_up(ledger, facts, 0.0)
    _measure(scores, ledger)
    for i in range(len(scores)):
        q = quotes[np.uint32(groups[i])]
        if now >= q.due and (q.seen < now or ledger.accounts[groups[i]].arrived < 0 or q.due == 0):
            review(np.int64(groups[i]), ledger, facts)
            q.due = max(q.due, now + 0.5)
        q.waits += (now - q.seen) ** 2
        q.seen = now
        q.candidates += 1

    least, scale = -np.inf, 1.0
    if books.max_loss < np.inf:
        _choose(scores, groups, quotes, 0.0, order, values)
        best = _worth(scores, order, attention)
        least = best - books.max_loss * abs(best)
    _choose(scores, groups, quotes, 1.0, order, values)
    if _worth(scores, order, attention) < least:
        scale = _within_loss(scores, groups, quotes, attention, least, order, values)
        books.fallbacks += 1

    books.sampled += 1
    books.offered += attention.sum()
    if scale > 0:
        _rivals(scores, groups, quotes, scale, order, values, rivals)
        _learn(scores, groups, ledger, attention, scale, order, values, rivals)
    if scale == 1:
        _settle(scores, groups, ledger, facts, slots, order, values)
        if _worth(scores, order, attention) < least:
            _within_loss(scores, groups, quotes, attention, least, order, values)
    _credit(groups, ledger, facts, order[:slots])
    books.time += 1


@jit
def rank(scores: Floats, groups: Ints, slots: int, ledger: Ledger, facts: Facts) -> Ints:
    order = np.zeros(slots + 1, np.int64)
    work = np.full((3, slots + 1), -np.inf)
    _rank(scores, groups, ledger, facts, slots, order, work[0], work[1:])
    return order[:slots]


@jit
def rank_all(stream: Stream, ledger: Ledger, facts: Facts, slates: Ints) -> None:
    for t in range(len(slates)):
        start, stop = stream.starts[t], stream.starts[t + 1]
        slots = min(stop - start, len(facts.attention))
        for k, i in enumerate(
            rank(stream.scores[start:stop], stream.groups[start:stop], slots, ledger, facts)
        ):
            slates[t, k] = start + i
            facts.exposure[stream.groups[start + i]] += facts.attention[k]
    catch_up(ledger, facts, 0.0)
