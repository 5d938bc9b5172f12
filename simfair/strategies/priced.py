"""Strategies that rank by score plus a price for each group. Each is one small function, and all run compiled."""

from collections.abc import Callable
from functools import cache
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numba
import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import REORDER, inner, jit, pointer
from simfair.strategies.slate import EMPTY, Request, Setup, SlateStrategy, Stream

LARGEST = 1e6  # of a setting that scales prices, so that they stay finite


class State(NamedTuple):
    """What a price function reads. `exposure`, `merit` and `utility` are those of the `Setup`."""

    settings: Floats  # the strategy's numbers and flags, in order
    exposure: Floats
    merit: Floats
    utility: Floats
    memory: Floats  # rows × groups, zero at first, for the function's own use
    prices: Floats  # by group: the function's answer, and until then its last one
    age: Ints  # one number: the requests that this strategy has ranked
    horizon: int
    slate_weight: float  # the attention that one slate has to give


PriceFunction = Callable[[State], None]


class PriceStrategy(SlateStrategy):
    """Write `price(state)`, a static method that Numba can compile. It sets `state.prices` before each request."""

    memory_rows: ClassVar[int] = 0

    @staticmethod
    def price(state: State) -> None:
        """Without one, the prices stay as they are."""

    def start(self, setup: Setup) -> None:
        self.state = State(
            np.array([value for value in self.settings.values() if isinstance(value, Real)], np.float64),
            setup.exposure,
            setup.merit,
            setup.utility,
            np.zeros((self.memory_rows, setup.n_groups)),
            np.zeros(setup.n_groups),
            np.zeros(1, np.int64),
            int(setup.horizon),
            float(setup.attention.sum()),
        )

    def rank(self, request: Request) -> Ints:
        _compiled(type(self).price)(self.state)
        self.state.age[0] += 1
        return best_priced(request.scores, request.groups, self.state.prices, request.slate)

    def elapse(self, requests: int) -> None:
        self.state.age[0] += requests

    def boosts(self) -> Floats:
        trial = self.state._replace(memory=self.state.memory.copy(), prices=self.state.prices.copy())
        _compiled(type(self).price)(trial)
        return trial.prices

    def rank_all(self, setup: Setup, stream: Stream) -> Ints:
        if type(self).rank is not PriceStrategy.rank:
            return super().rank_all(setup, stream)
        self.start(setup)
        slates = stream.empty_slates(len(setup.attention))
        _rank_all(self.function(), self.state, stream, setup.attention, slates)
        return slates

    def function(self) -> Any:
        """`price` as a first-class function, which one cached kernel can call whoever wrote it."""
        return pointer(type(self).price, numba.void(numba.typeof(self.state)))


@cache
def _compiled(function: PriceFunction) -> PriceFunction:
    return numba.njit(function, error_model="numpy", fastmath=REORDER)


@inner
def admit(chosen: Ints, values: Floats, index: int, value: float) -> None:
    """Put `index` among the `chosen`, whose `values` descend, in place of the last. An earlier one wins a tie."""
    slot = len(chosen) - 1
    while slot and values[slot - 1] < value:
        chosen[slot], values[slot] = chosen[slot - 1], values[slot - 1]
        slot -= 1
    chosen[slot], values[slot] = index, value


@jit
def best_priced(scores: Floats, groups: Ints, prices: Floats, slate: int) -> Ints:
    """The `slate` candidates with the highest score + price, best first. Both must be finite."""
    chosen, values, least = np.full(slate, EMPTY), np.full(slate, -np.inf), -np.inf if slate else np.inf
    for candidate in range(len(scores)):
        value = scores[candidate] + prices[np.uint32(groups[candidate])]
        if value > least:
            admit(chosen, values, candidate, value)
            least = values[-1]
    return chosen


@jit
def _rank_all(price: PriceFunction, state: State, stream: Stream, attention: Floats, slates: Ints) -> None:
    for request in range(len(slates)):
        start, stop = stream.starts[request], stream.starts[request + 1]
        price(state)
        state.age[0] += 1
        slate = min(len(attention), stop - start)
        chosen = best_priced(stream.scores[start:stop], stream.groups[start:stop], state.prices, slate)
        for slot in range(slate):
            slates[request, slot] = start + chosen[slot]
            state.exposure[stream.groups[start + chosen[slot]]] += attention[slot]
