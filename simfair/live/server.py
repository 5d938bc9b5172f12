"""Answers requests. Processes queue their events here, and a compiled loop works them off, in order, when it must."""

from array import array
from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import inner, vectorised
from simfair.data.log import Log
from simfair.live import users as reaction
from simfair.live.policy import BY_PRICE, BY_RULE, Books, Desk, Host, Policy
from simfair.live.record import Delivered, Slates
from simfair.live.traffic import Traffic
from simfair.live.users import CLICK, DEPTH, EXPLORE, GROUP, ITEM, Truth, Users, draw
from simfair.live.world import World, appeal, numbers
from simfair.settings.platform import Conditions
from simfair.strategies.controls import total
from simfair.strategies.grouped import Evidence, Memory, take_by_rule
from simfair.strategies.offer import ALLOWED, BARRED, Offer, key, scan, score, take_priced
from simfair.strategies.slate import EMPTY

REQUEST, FEEDBACK, ARRIVAL, EXPIRY, EVENTS = range(
    5
)  # an event is EVENTS × its request or item, plus one of these
BATCH = 2**20, 2**25  # scores held at once: as many as fit the cache, and the most
SHARED = 128  # requests should share one call of the recommender, which reads every item's factors
MADE, SHOWN, LISTED, STALE = range(
    4
)  # a `Stock`'s counts: requests, exposures, items, and changes not yet in merit


class Stock(NamedTuple):
    """The items in order of group. An item's place is its index in that order."""

    item: Ints  # by place
    place: Ints  # by item
    listed: Ints  # by place: ALLOWED or BARRED
    recent: Ints  # users × a ring of the last places that they were shown
    seen: Ints  # by user: how many items they have been shown
    counts: Ints


class Batch(NamedTuple):
    events: Ints
    bits: Ints  # the recommender's float32 scores, viewed as int32: some users × places
    rows: Ints  # by request: its row of `bits`, and of the truth's `chances`


class Server:
    def __init__(
        self,
        world: World,
        traffic: Traffic,
        attention: Floats,
        given: Conditions,
        recommender: Any,
        seed: int,
    ) -> None:
        catalogue, n_users = world.catalogue, len(world.activity)
        order, n = np.argsort(catalogue.group, kind="stable").astype(np.int32), catalogue.n_items
        self.world, self.traffic, self.recommender, self._given = world, traffic, recommender, given
        self.queue, self._in_order = array("q"), bool((order[1:] > order[:-1]).all())
        self.slates, self.books = Slates.empty(given.requests, len(attention)), Books.empty(catalogue)
        self.desk, self._memory = Desk.empty(attention, n), Memory.empty(catalogue.n_groups, n)
        self.offer = Offer.of(
            catalogue.group[order], catalogue.n_groups, getattr(recommender, "log_odds", False)
        )
        recent = np.zeros((n_users, given.recent_items(n)), np.int32), np.zeros(n_users, np.int64)
        places = np.argsort(order).astype(np.int32), self.offer.allowed.copy()
        self.stock = Stock(order, *places, *recent, np.array([0, 0, n, 0]))
        everyone, draws = np.ones(n_users, np.bool_), int(np.random.default_rng([seed, 5]).integers(2**62))
        self.users = Users(
            everyone, everyone.copy(), np.ones(n_users), appeal(world).favourite, given.churn, draws
        )
        self.delivered = Delivered.starting_from(Log(*np.zeros((4, 0))), 0)
        self.host: Host

    def flush(self) -> None:
        """Work off the queue, with one call of the recommender for the scores of each few hundred requests."""
        if not self.queue:
            return
        events = np.array(self.queue)
        del self.queue[:]
        step = int(np.clip(SHARED, *np.maximum(np.array(BATCH) // len(self.stock.item), 1)))
        for part in np.split(events, np.flatnonzero(events % EVENTS == REQUEST)[step::step]):
            batch, truth = self._prepare(part)
            state = self.stock, self.offer, self.books, self.desk, self._memory, self.slates, self.delivered
            with self.host.callbacks:
                _serve(
                    batch,
                    self.traffic,
                    self.users,
                    truth,
                    *state,
                    self._given.random_share,
                    *self.host.kernel,
                )

    def _prepare(self, events: Ints) -> tuple[Batch, Truth]:
        requests, world, n = events[events % EVENTS == REQUEST] // EVENTS, self.world, len(self.stock.item)
        users, rows = self.traffic.user[requests], np.arange(len(requests))
        if not getattr(self.recommender, "noisy", False):
            users, rows = np.unique(users, return_inverse=True)
        scores = chances = nothing = np.empty((0, 0), np.float32)
        if len(users):
            scores = self.recommender.scores(users, float(self.traffic.time[requests[0]]))
            if not getattr(self.recommender, "trusted", False):
                scores = numbers("The recommender's scores", scores, (len(users), n), -1e38, 1e38)
            scores = scores if self._in_order else scores.take(self.stock.item, axis=1)
            chances = nothing if hasattr(world, "factors") else world.chances(users)
        factors = getattr(world, "factors", (nothing, nothing))
        scores, *truth = (np.require(part, np.float32, ["C", "W"]) for part in (scores, *factors, chances))
        return Batch(events, scores.view(np.int32), rows), Truth(*truth)


@vectorised
def _serve(
    batch: Batch,
    traffic: Traffic,
    users: Users,
    truth: Truth,
    stock: Stock,
    offer: Offer,
    books: Books,
    desk: Desk,
    memory: Memory,
    slates: Slates,
    delivered: Delivered,
    random_share: float,
    policy: Policy,
    price: Any,
    state: Any,
    failed: Bools,
) -> None:
    asked, counts = 0, stock.counts
    for event in batch.events:
        number, kind = event // EVENTS, event % EVENTS
        if kind == FEEDBACK:
            _deliver(number, traffic, slates, desk.attention, policy.cascade, books, delivered)
            if policy.observes and slates.depth[number]:
                policy.observe(number, 0.0, 0.0)
        elif kind != REQUEST:
            _list(stock, offer, books, stock.place[number], 1 if kind == ARRIVAL else -1)
        else:
            user, row, n = traffic.user[number], batch.rows[asked], min(len(desk.attention), counts[LISTED])
            n *= reaction.attends(users, user, number, traffic.opens[number])
            if n:
                bits, slate = batch.bits[row], slates.item[number]
                _accrue(stock, books, slates.before[counts[MADE]])
                _bar_recent(stock, offer.allowed, user, n, True)
                left = _explore(
                    stock, offer.allowed, desk, slates.random[number], users.key, number, random_share, n
                )
                if left and policy.kind == BY_PRICE:
                    price(state)
                    state.age[0] += 1
                    if not np.isfinite(total(state.prices)):
                        policy.refuse_prices(0.0, 0.0, 0.0)
                        return
                    scan(offer, bits)
                    spare = desk.scores, desk.rivals[:left], desk.chances[:left]
                    take_priced(offer, bits, state.prices, *spare, desk.chosen[:left])
                elif left and policy.kind == BY_RULE:
                    known = Evidence(
                        books.exposure, books.merit, books.totals, books.clicks, books.looks, books.shown
                    )
                    scan(offer, bits)
                    own = desk.open_attention, desk.luck, desk.chosen[:left]
                    books.fallbacks[0] += take_by_rule(offer, bits, policy.rule, known, memory, *own)
                elif left:
                    policy.rank(user, _set_out(stock, offer, bits, desk), left)
                    for slot in range(0 if failed[0] else left):
                        desk.chosen[slot] = desk.places[desk.chosen[slot]]
                if failed[0]:
                    return
                _bar_recent(stock, offer.allowed, user, n, False)
                _show(stock, offer.allowed, books, desk, user, slate, n)
                _react(users, truth, desk, policy, slates, user, row, number, n)
            slates.before[counts[MADE] + 1] = slates.before[counts[MADE]] + (n > 0)
            counts[MADE] += 1
            asked += 1
        if failed[0]:
            return


@inner
def _list(stock: Stock, offer: Offer, books: Books, place: int, sign: int) -> None:
    stock.listed[place] = offer.allowed[place] = ALLOWED if sign > 0 else BARRED
    g = offer.group[place]
    books.n_on_offer[g] += sign
    books.on_offer[g] = max(books.on_offer[g] + sign * books.utility[place], 0.0) * (books.n_on_offer[g] > 0)
    stock.counts[LISTED] += sign
    stock.counts[STALE] = True


@inner
def _accrue(stock: Stock, books: Books, served: int) -> None:
    """Bring the agent's merit up to the next slate: the mean, over slates, of each group's share of the offer."""
    merit, now, on_offer = books.merit, books.merit_now, books.on_offer
    if stock.counts[STALE]:
        offered = total(on_offer)
        books.totals[0], books.totals[1], stock.counts[STALE] = offered, offered / stock.counts[LISTED], False
        for g in range(len(now)):
            now[g] = on_offer[g] * (1 / offered)
    weight = 1 / (served + 1)
    for g in range(len(merit)):
        merit[g] += weight * (now[g] - merit[g])


@inner
def _bar_recent(stock: Stock, allowed: Ints, user: int, n: int, barred: bool) -> None:
    """Bar the user's recent items, or allow them again. The oldest are spared if too few would be left."""
    size, seen = stock.recent.shape[1], stock.seen[user]
    at = seen % max(size, 1)
    for _ in range(min(size, seen, stock.counts[LISTED] - n)):
        at = (at if at else size) - 1
        place = np.uint32(stock.recent[user, at])
        allowed[place] = BARRED if barred else stock.listed[place]


@inner
def _explore(
    stock: Stock, allowed: Ints, desk: Desk, random: Bools, draws: int, request: int, share: float, n: int
) -> int:
    """Fill the random slots, from every listed item, so that nothing about the user biases them. Count the others."""
    left, tries, slots = 0, 0, desk.slots
    for slot in range(n):
        slots[slot], random[slot] = EMPTY, share > 0 and draw(draws, request, EXPLORE, slot) < share
        while random[slot] and slots[slot] == EMPTY:
            place = stock.place[int(draw(draws, request, ITEM, tries) * len(allowed))]
            free, tries = stock.listed[place] == ALLOWED, tries + 1
            for other in range(slot):
                free &= slots[other] != place
            if free:
                slots[slot], allowed[place] = place, BARRED
        if not random[slot]:
            desk.open_attention[left], desk.luck[left] = (
                desk.attention[slot],
                draw(draws, request, GROUP, slot),
            )
            left += 1
    return left


@inner
def _set_out(stock: Stock, offer: Offer, bits: Ints, desk: Desk) -> int:
    """The candidates, for a strategy written in Python. Returns how many there are."""
    scores, places, allowed, n = desk.scores, desk.places, offer.allowed, np.uint64(0)
    for place in range(len(bits)):
        scores[place] = score(key(bits[place], offer.allowed[place]), offer.log_odds)
    for place in range(len(bits)):
        scores[n], places[n], desk.groups[n], desk.items[n] = (
            scores[place],
            place,
            offer.group[place],
            stock.item[place],
        )
        n += np.uint64(allowed[place] == ALLOWED)
    return int(n)


@inner
def _show(stock: Stock, allowed: Ints, books: Books, desk: Desk, user: int, slate: Ints, n: int) -> None:
    """Put the strategy's choices in the open slots, and book every slot."""
    taken, size = 0, stock.recent.shape[1]
    for slot in range(n):
        place = desk.slots[slot]
        if place == EMPTY:
            place, taken = desk.chosen[taken], taken + 1
        slate[slot], allowed[place] = stock.item[place], ALLOWED
        books.exposure[books.group[slate[slot]]] += desk.attention[slot]
        books.shown[place] += 1
        if size:
            stock.recent[user, (stock.seen[user] + slot) % size] = place
    stock.seen[user] += n
    stock.counts[SHOWN] += n


@inner
def _react(
    users: Users,
    truth: Truth,
    desk: Desk,
    policy: Policy,
    slates: Slates,
    user: int,
    row: int,
    request: int,
    n: int,
) -> None:
    chances, luck, attention, clicks = desk.chances, desk.luck, desk.attention, slates.click[request]
    appeal, weight = 0.0, 0.0
    for slot in range(n):
        chances[slot] = reaction.look(truth, user, row, slates.item[request, slot])
        luck[slot] = draw(users.key, request, CLICK, slot)
        appeal, weight = appeal + attention[slot] * chances[slot], weight + attention[slot]
    slates.appeal[request] = appeal
    if policy.own_clicks:
        policy.click(request, n, 0.0)
        appeal = total(chances[:n])
    reaction.judge(users, user, appeal / weight)
    if policy.cascade:
        patience = draw(users.key, request, DEPTH)
        slates.depth[request], slates.expected[request] = reaction.by_cascade(
            chances, attention, luck, patience, clicks, n
        )
        return
    for slot in range(0 if policy.own_clicks else n):
        chances[slot] *= attention[slot]
    slates.depth[request], slates.expected[request] = n, reaction.by_position(chances, luck, clicks, n)


@inner
def _deliver(
    request: int,
    traffic: Traffic,
    slates: Slates,
    attention: Floats,
    cascade: bool,
    books: Books,
    log: Delivered,
) -> None:
    """In a cascade the platform sees how far the user read. Otherwise it knows only each slot's chance of a look."""
    for slot in range(slates.depth[request]):
        row, item, click = log.size[0] + slot, slates.item[request, slot], slates.click[request, slot]
        look = max(attention[slot], 1.0 * cascade)
        log.user[row], log.item[row], log.time[row] = traffic.user[request], item, traffic.time[request]
        log.click[row], log.attention[row], log.random[row] = click, look, slates.random[request, slot]
        books.clicks[books.group[item]] += click
        books.looks[books.group[item]] += look
    log.size[0] += slates.depth[request]
