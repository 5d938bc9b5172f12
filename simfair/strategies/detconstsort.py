"""DetConstSort (Geyik, Ambler and Kenthapadi, KDD 2019)."""

from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.strategies.slate import Request, Setup, SlateStrategy


@dataclass
class DetConstSort(SlateStrategy):
    """The first k of each slate hold at least ⌊k × merit⌋ of a group, so its j-th best is due by slot ⌈j / merit⌉.

    Candidates join in order of that deadline, and rise past lower scores that still meet theirs. It remembers
    nothing, so with more groups than slots those with the least merit are never shown.
    """

    name = "detconstsort"

    def start(self, setup: Setup) -> None:
        self._setup = setup

    def rank(self, request: Request) -> Ints:
        return _by_deadline(request.scores, request.groups, self._setup.merit_now, request.slate)


@jit
def _by_deadline(scores: Floats, groups: Ints, merit: Floats, slate: int) -> Ints:
    left, taken, deadline = scores.copy(), np.zeros(len(merit)), np.ceil(1 / merit - 1e-9)
    chosen, deadlines = np.empty(slate, np.int64), np.empty(slate)
    for end in range(slate):
        best, due, top = 0, np.inf, -np.inf
        for candidate in range(len(left)):
            own = deadline[groups[candidate]]
            if own <= due and left[candidate] > (top if own == due else -np.inf):
                best, due, top = candidate, own, left[candidate]
        g, slot, left[best] = groups[best], end, -np.inf
        taken[g] += 1
        deadline[g] = np.ceil((taken[g] + 1) / merit[g] - 1e-9)
        while slot and deadlines[slot - 1] > slot and scores[chosen[slot - 1]] < top:
            chosen[slot], deadlines[slot] = chosen[slot - 1], deadlines[slot - 1]
            slot -= 1
        chosen[slot], deadlines[slot] = best, due
    return chosen
