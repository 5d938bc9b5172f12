"""Strategies that see every request before they answer any."""

from abc import ABC, abstractmethod

import numpy as np

from simfair.arrays import Ints
from simfair.strategies.slate import EMPTY, Setup, SlateStrategy, Stream


class BatchStrategy(SlateStrategy, ABC):
    """Write `allocate`. Such a strategy runs in `rerank` only."""

    @abstractmethod
    def allocate(self, setup: Setup, stream: Stream, slates: Ints) -> None:
        """Fill the empty `slates`, from the first slot on, with indices into the stream's candidates."""

    def rank_all(self, setup: Setup, stream: Stream) -> Ints:
        slates = stream.empty_slates(len(setup.attention))
        if len(stream.scores):
            self.allocate(setup, stream, slates)
        request, slot = np.nonzero(slates != EMPTY)
        np.add.at(setup.exposure, stream.groups[slates[request, slot]], setup.attention[slot])
        return slates
