"""A stand-in for the logged system. Like a real one, it retrieves some candidates, and scores each with an error.

A candidate's *standing* is the probit of the chance that the imitation gives it, plus standard normal noise, so
the best standings are shown about as often as the log showed them. Half of the noise's variance is fresh at each
request. The other half is the pair's *quirk*: what the system knows of a user and an item that no factor holds.
"""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit, vectorised
from simfair.data.log import Dataset, Log
from simfair.strategies.priced import best_priced
from simfair.strategies.slate import Stream
from simfair.utility.counts import count
from simfair.utility.imitation import Imitation
from simfair.utility.merit import Offers

CANDIDATES, CANDIDATES_PER_SLOT = 150, 10  # where the real number is not given
RETRIEVALS = 6  # an item is retrieved at least so many times for each time that it was shown
LONGEST_SLATE = 50
PERIODS = 32  # of equal traffic; each has shortlists of its own if items come and go
SHORTLISTS = 1024, 16_384  # the fewest and the most
NOISE = 2**20 - 3  # places in the table of normal draws at which a row of them may start; a prime
PROBIT = 1.7  # Φ⁻¹(p) is close to a constant less this × √(-log p)
ROUNDS, GAIN = 20, 0.35  # of matching the groups' exposure


class Requests(NamedTuple):
    """In order of time. The stream's scores are standings."""

    user: Ints
    row: Ints  # of the log, at whose moment each is made
    stream: Stream


class Retrieval(NamedTuple):
    """Shortlists for each period of a log. They are uniform draws, but for the most shown items."""

    items: Ints  # periods × shortlists × candidates
    depth: Floats  # the same shape: minus the log of the chance that a candidate of affinity 0 is shown
    first: Ints  # by item, the row of the log from which it is on offer ...
    end: Ints  # ... and up to which
    rows: int

    @classmethod
    def of(
        cls, dataset: Dataset, popularity: Floats, slate: int, size: int, rng: np.random.Generator
    ) -> "Retrieval":
        rows, n_items = len(dataset.log), dataset.catalogue.n_items
        first, end = rows_on_offer(dataset)
        periods = PERIODS if first.any() or (end < rows).any() else 1
        shown = (slate + 1) / 2  # slots, as attention weighs them
        lists = int(np.clip(20 * n_items / size, *SHORTLISTS)) // periods
        items, depth = (
            np.empty((periods, lists, size), np.int32),
            np.empty((periods, lists, size), np.float32),
        )
        for period in range(periods):
            edges = np.array([first, end]) * periods / rows - period
            offered = np.diff(edges.clip(0, 1), axis=0)[0] + 1e-9
            chance = offered * np.maximum(
                size / offered.sum(), RETRIEVALS * shown * popularity / (offered @ popularity)
            )
            items[period], chance = _dealt(chance, lists, size, rng)
            depth[period] = np.log(chance / offered * offered.sum() / shown)[items[period]]
        return cls(items, depth, first, end, rows)


class System:
    """`offsets`, by group, are added to standings."""

    def __init__(
        self, dataset: Dataset, imitation: Imitation, candidates: int | None, rng: np.random.Generator
    ) -> None:
        self.imitation, self.group = imitation, dataset.catalogue.group
        self.attention = slots(dataset)
        slate = len(self.attention)
        self.candidates = min(
            max(candidates or max(CANDIDATES, CANDIDATES_PER_SLOT * slate), 2 * slate), len(self.group)
        )
        self.offsets = np.zeros(dataset.catalogue.n_groups)
        self._noise = rng.standard_normal(NOISE + len(self.group), np.float32)
        first, end = rows_on_offer(dataset)
        exposure = count(dataset.log, len(self.group))[1]
        self._popularity = (exposure + 1) / ((end - first) / len(dataset.log) + 1 / (exposure.mean() + 1))
        self.retrieval = self.retrieval_for(dataset, rng)

    def retrieval_for(self, dataset: Dataset, rng: np.random.Generator) -> Retrieval:
        return Retrieval.of(dataset, self._popularity, len(self.attention), self.candidates, rng)

    def quirks(self, user: Ints, item: Ints) -> Floats:
        """Standard normal, and always the same for a pair."""
        return self._noise[_place(user) + item]

    def quirk_rows(self, users: Ints) -> Floats:
        """These users × all items."""
        return np.lib.stride_tricks.sliding_window_view(self._noise, len(self.group))[_place(users)]

    def requests(self, user: Ints, row: Ints, retrieval: Retrieval, rng: np.random.Generator) -> Requests:
        """Candidates for these users. A request that finds nothing on offer is left out."""
        lists, fresh = rng.integers([retrieval.items.shape[1], NOISE], size=(len(user), 2)).T.copy()
        noise = self._noise, _place(user), fresh
        starts, standings, items = _score(self.imitation, retrieval, user, row, lists, *noise)
        groups, served = self.group[items], np.diff(starts) > 0
        if self.offsets.any():
            standings += self.offsets[groups]
        return Requests(user[served], row[served], Stream(np.unique(starts), standings, groups, items))

    def slates(self, stream: Stream, prices: Floats | None = None) -> Ints:
        """Requests × slots: the best of each request's candidates, by score plus the price of its group."""
        slates = stream.empty_slates(len(self.attention))
        _best(stream, np.zeros(len(self.offsets)) if prices is None else prices, slates)
        return slates

    def exposure(self, stream: Stream, slates: Ints) -> Floats:
        """By group."""
        request, slot = np.nonzero(slates >= 0)
        return np.bincount(
            stream.groups[slates[request, slot]], self.attention[slot], len(self.offsets)
        ).astype(float)

    def match(self, stream: Stream, shares: Floats) -> None:
        """Set `offsets`, and move the stream's standings by them, so that each group has its share of it."""
        gain, last = np.full(len(shares), GAIN), np.zeros(len(shares))
        for _ in range(ROUNDS):
            exposure = self.exposure(stream, self.slates(stream, self.offsets))
            short = np.log((shares * exposure.sum() + 0.5) / (exposure + 0.5))
            gain *= np.where(short * last < 0, 0.7, 1.1)
            self.offsets += np.clip(gain * short, -1, 1)
            last = short
        stream.scores[:] += self.offsets[stream.groups]


def slots(dataset: Dataset) -> Floats:
    """The attention of each slot of the log's usual slate."""
    log, length = dataset.log, 1
    if log.request is not None:
        sizes = np.bincount(log.request)
        length = int(np.median(sizes[log.request[:: 1 + len(log) // 100_000]]))
    elif log.position is not None:
        length = int(np.quantile(log.position, 0.95, method="lower")) + 1
    length = max(min(length, LONGEST_SLATE, dataset.catalogue.n_items // 2), 1)
    if dataset.attention is None:
        return np.ones(length)
    used = np.bincount(log.position if log.position is not None else [0]) > 0
    return np.sort(dataset.attention.weights[: len(used)][used][:length].astype(float))[::-1].copy()


def rows_on_offer(dataset: Dataset) -> tuple[Ints, Ints]:
    """By item, the log's first row at which it is on offer, and the first at which it is no longer."""
    offers = Offers.of(dataset.log, dataset.catalogue, dataset.timed)
    edges = np.append(offers.starts, len(dataset.log)).astype(np.int64)
    return edges[offers.first], edges[offers.end]


def traffic(log: Log, size: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The users and rows of `size` requests, spread evenly over the log."""
    row = ((np.arange(size) + rng.random(size)) * (len(log) / size)).astype(np.int64).clip(0, len(log) - 1)
    return log.user[row], row


def _place(user: Ints) -> Ints:
    return user.astype(np.int64) * 648_055 % NOISE  # steps of the golden ratio keep users' rows apart


def _dealt(weight: Floats, lists: int, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Systematic samples in proportion to `weight`, from fresh shuffles, and each item's chance of being in one."""
    falling = np.sort(weight)[::-1]
    scales = (size - np.arange(size)) / np.cumsum(falling[::-1])[::-1][:size]  # if the largest are certain
    chance = np.minimum(weight * scales[np.argmax(scales * falling[:size] <= 1 + 1e-9)], 1)
    hands, dealt = -(-len(weight) // size), []
    for done in range(0, lists, hands):
        order, n = rng.permutation(len(weight)), min(hands, lists - done)
        marks = ((np.arange(n) + rng.uniform(0.01, 0.99)) / n)[:, None] + np.arange(size)
        dealt.append(order[np.searchsorted(np.cumsum(chance[order])[:-1], marks)])
    return np.concatenate(dealt), chance


@vectorised
def _score(
    imitation: Imitation,
    retrieval: Retrieval,
    user: Ints,
    row: Ints,
    lists: Ints,
    noise: Floats,
    quirks: Ints,
    fresh: Ints,
) -> tuple[Ints, Floats, Ints]:
    periods, _, size = retrieval.items.shape
    starts = np.zeros(len(user) + 1, np.int64)
    standings, items, n = np.empty(len(user) * size), np.empty(len(user) * size, np.int32), 0
    for t in range(len(user)):
        period, tastes = row[t] * periods // retrieval.rows, imitation.users[user[t]]
        for k, item in enumerate(retrieval.items[period, lists[t]]):
            if retrieval.first[item] <= row[t] < retrieval.end[item]:
                depth = retrieval.depth[period, lists[t], k]
                for f in range(len(tastes)):
                    depth -= tastes[f] * imitation.items[item, f]
                error = (noise[quirks[t] + item] + noise[fresh[t] + k]) * 0.5**0.5
                standings[n], items[n] = error - PROBIT * np.sqrt(max(depth, 0.0)), item
                n += 1
        starts[t + 1] = n
    return starts, standings[:n], items[:n]


@jit
def _best(stream: Stream, prices: Floats, slates: Ints) -> None:
    for t in range(len(slates)):
        start, stop = stream.starts[t], stream.starts[t + 1]
        size = min(slates.shape[1], stop - start)
        slates[t, :size] = start + best_priced(
            stream.scores[start:stop], stream.groups[start:stop], prices, size
        )
