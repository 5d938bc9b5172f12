"""FairRec (Patro et al., WWW 2020), with a group as the producer."""

from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.strategies.base import parameter
from simfair.strategies.batch import BatchStrategy
from simfair.strategies.slate import EMPTY, Setup, Stream
from simfair.strategies.tfrom import take


@dataclass
class FairRec(BatchStrategy):
    """Reserve `floor` (α) times each group's merit of all slots. Requests take turns to claim their best of those.

    Slates are then filled and ordered by score, so the floor is on slots, not attention. A request that can claim
    nothing passes, where the paper, whose requests can all take any item, ends the turns.
    """

    name = "fairrec"
    floor: float = parameter(0.8, high=1)

    def allocate(self, setup: Setup, stream: Stream, slates: Ints) -> None:
        slots = np.minimum(np.diff(stream.starts), slates.shape[1]).sum()
        _take_turns(stream, np.floor(self.floor * slots * setup.merit + 1e-9), slates)
        scores = np.where(slates == EMPTY, -np.inf, stream.scores[slates])
        slates[:] = np.take_along_axis(slates, np.argsort(-scores, kind="stable"), axis=1)


@jit
def _take_turns(stream: Stream, copies: Floats, slates: Ints) -> None:
    left, unlimited = stream.scores.copy(), np.full(len(copies), np.inf)
    for slot in range(slates.shape[1]):
        for request in range(len(slates)):
            start, stop = stream.starts[request], stream.starts[request + 1]
            best = take(left[start:stop], stream.groups[start:stop], copies, 1.0)
            if best == EMPTY:  # copies never return, so it could claim none later either
                best = take(left[start:stop], stream.groups[start:stop], unlimited, 1.0)
            slates[request, slot] = best if best == EMPTY else start + best
