"""Welf, two-sided welfare by Frank-Wolfe (Do, Corbett-Davies, Atif and Usunier, NeurIPS 2021), on groups."""

from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.strategies.base import parameter
from simfair.strategies.batch import BatchStrategy
from simfair.strategies.controls import STEEPEST
from simfair.strategies.priced import best_priced
from simfair.strategies.slate import Setup, Stream

SMOOTHING = 1e-3  # keeps the slope finite at no utility and at no exposure


@dataclass
class Welf(BatchStrategy):
    """Maximise (1 − λ) × mean ψ(a request's utility) + λ × Σ merit × ψ(a group's ratio), where λ is `weight`.

    The slope of ψ is x^−`user_curvature` for requests and x^−`curvature` for groups, so 1 is the logarithm. Utility is
    a slate's mean score, weighted by attention. Each slate is drawn from the mixture that `steps` steps reach.
    """

    name = "welf"
    weight: float = parameter(0.5, high=1)
    curvature: float = parameter(1.0, high=100)
    user_curvature: float = parameter(1.0, high=10)
    steps: int = parameter(500, low=1)

    def allocate(self, setup: Setup, stream: Stream, slates: Ints) -> None:
        stream = stream._replace(scores=stream.scores - min(stream.scores.min(), 0))
        attention, owed, latest = setup.attention / setup.attention.sum(), setup.merit > 0, slates.copy()
        prices, scales = np.zeros(setup.n_groups), np.ones(len(slates))
        utility, exposure = np.zeros(len(slates)), np.zeros(setup.n_groups)
        for step in range(self.steps):
            rate = 2 / (step + 2)
            utility *= 1 - rate
            exposure *= 1 - rate
            _mix_in(stream, scales, prices, rate * attention, latest, utility, exposure)
            drawn = setup.rng.random(len(slates)) < rate
            slates[drawn] = latest[drawn]
            ratio = exposure[owed] / (exposure.sum() * setup.merit[owed])
            prices[owed] = self.weight * np.minimum((SMOOTHING + ratio) ** -self.curvature, STEEPEST)
            scales = max(1 - self.weight, 1e-9) * (SMOOTHING + utility) ** -self.user_curvature


@jit
def _mix_in(
    stream: Stream,
    scales: Floats,
    prices: Floats,
    weights: Floats,
    slates: Ints,
    utility: Floats,
    exposure: Floats,
) -> None:
    """Rank each request by scale × score + price, and add its slots at `weights` to `utility` and `exposure`."""
    for request in range(len(slates)):
        start, stop = stream.starts[request], stream.starts[request + 1]
        scores, groups = stream.scores[start:stop], stream.groups[start:stop]
        chosen = best_priced(scales[request] * scores, groups, prices, min(len(weights), stop - start))
        for slot, best in enumerate(chosen):
            slates[request, slot] = start + best
            utility[request] += weights[slot] * scores[best]
            exposure[groups[best]] += weights[slot]
