"""TFROM (Wu, Cao, Xu and Tan, SIGIR 2021): no group may pass its merit's share of exposure while others can serve."""

from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import inner, jit
from simfair.strategies.batch import BatchStrategy
from simfair.strategies.priced import best_priced
from simfair.strategies.slate import EMPTY, Request, Setup, SlateStrategy, Stream


@dataclass
class TFROM(SlateStrategy):
    """Each slot takes the best candidate whose group stays within its share so far. Gaps then take the best left."""

    name = "tfrom"

    def start(self, setup: Setup) -> None:
        self._setup = setup

    def rank(self, request: Request) -> Ints:
        setup, attention = self._setup, self._setup.attention[: request.slate]
        return _online(request.scores, request.groups, setup.merit, setup.exposure, attention)


@dataclass
class OfflineTFROM(BatchStrategy):
    """Fill every slate's first slot, then the second, and so on, within the groups' shares of the whole stream.

    Requests with the lowest NDCG so far choose first, and ties are in random order. Gaps go to the group with the
    least exposure per merit.
    """

    name = "tfrom_offline"

    def allocate(self, setup: Setup, stream: Stream, slates: Ints) -> None:
        attention = setup.attention
        shown = np.append(0, attention.cumsum())[np.minimum(np.diff(stream.starts), len(attention))].sum()
        due = setup.merit * (shown + setup.exposure.sum())
        _offline(stream, attention, due, due - setup.exposure, setup.rng.permutation(len(slates)), slates)


@inner
def take(left: Floats, groups: Ints, room: Floats, needs: float) -> int:
    """The best candidate whose group has that much room, or EMPTY. It is taken out of `left`, and out of the room."""
    best, top = EMPTY, -np.inf
    for candidate in range(len(left)):
        if left[candidate] > top and room[groups[candidate]] >= needs * (1 - 1e-9):
            best, top = candidate, left[candidate]
    if best != EMPTY:
        left[best] = -np.inf
        room[groups[best]] -= needs
    return best


@jit
def _online(scores: Floats, groups: Ints, merit: Floats, exposure: Floats, attention: Floats) -> Ints:
    left, room = scores.copy(), merit * (exposure.sum() + attention.sum()) - exposure
    chosen = np.array([take(left, groups, room, needs) for needs in attention], np.int64)
    gaps = np.flatnonzero(chosen == EMPTY)
    for gap, candidate in enumerate(best_priced(left, groups, np.zeros(len(merit)), len(gaps))):
        chosen[gaps[gap]] = candidate
    return chosen


@jit
def _offline(stream: Stream, attention: Floats, due: Floats, room: Floats, order: Ints, slates: Ints) -> None:
    starts, groups = stream.starts, stream.groups
    scores = stream.scores - min(stream.scores.min(), 0.0)
    left, ndcg, ideal, free = scores.copy(), np.zeros(len(slates)), np.full(len(slates), 1e-300), 0 * due
    for request in range(len(slates)):
        start, stop = starts[request], starts[request + 1]
        slots = min(len(attention), stop - start)
        for slot, best in enumerate(best_priced(scores[start:stop], groups[start:stop], free, slots)):
            ideal[request] += attention[slot] * scores[start + best]
    for slot, needs in enumerate(attention):
        for request in order[np.argsort(ndcg[order], kind="mergesort")]:
            start, stop = starts[request], starts[request + 1]
            best = take(left[start:stop], groups[start:stop], room, needs)
            if best != EMPTY:
                slates[request, slot] = start + best
                ndcg[request] += needs * scores[start + best] / ideal[request]
    for slot, needs in enumerate(attention):
        for request in order:
            if slates[request, slot] == EMPTY and slot < starts[request + 1] - starts[request]:
                best, top = EMPTY, (-np.inf, -np.inf)
                for candidate in range(starts[request], starts[request + 1]):
                    g = groups[candidate]
                    claim = (room[g] / due[g] if due[g] > 0 else -np.inf, left[candidate])
                    if left[candidate] > -np.inf and claim > top:
                        best, top = candidate, claim
                slates[request, slot], left[best] = best, -np.inf
                room[groups[best]] -= needs
