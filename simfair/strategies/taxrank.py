"""TaxRank (Xu et al., SIGIR 2024), with a group as the taxpayer."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.strategies.base import parameter
from simfair.strategies.batch import BatchStrategy
from simfair.strategies.priced import best_priced
from simfair.strategies.slate import Setup, Stream

REACH = 25  # a candidate this many times the smoothing below a slate's last has no chance
MOST_STEPS = 500


@dataclass
class TaxRank(BatchStrategy):
    """Give each group slots in proportion to merit × (its summed scores / merit)^(1 / `tax`), by optimal transport.

    A high tax therefore shares slots by merit, and a tax of 1 by score. `smoothing` weighs the transport's entropy.
    Its chances are held to at most 1 and drawn systematically, so that slates meet the quotas in expectation.
    """

    name = "taxrank"
    tax: float = parameter(0.3, low=0.01)
    smoothing: float = parameter(0.005, low=1e-9)

    def allocate(self, setup: Setup, stream: Stream, slates: Ints) -> None:
        slate, smoothing = slates.shape[1], float(self.smoothing)
        quotas = self.quotas(setup.merit, stream, slate)
        unit = np.sqrt(smoothing / (quotas + 1))  # of a price, in which the dual curves alike in each group
        chances = np.empty(len(stream.scores))

        def dual(scaled: Floats) -> tuple[float, Floats]:
            prices, slots = scaled * unit, np.zeros(setup.n_groups)
            value = _transport(stream, prices, slate, smoothing, chances, slots)
            return value - prices @ quotas, (slots - quotas) * unit

        most = (np.ptp(stream.scores) + REACH * smoothing) / unit  # where the quotas cannot all be met
        options = {"maxfun": MOST_STEPS, "ftol": 1e-12}
        best = minimize(
            dual, 0 * unit, method="L-BFGS-B", jac=True, bounds=np.c_[-most, most], options=options
        ).x
        dual(best)
        _draw(stream, best * unit, chances, setup.rng.random(len(slates)), slates)

    def quotas(self, merit: Floats, stream: Stream, slate: int) -> Floats:
        """The slots of each group, none more than it has candidates. A group of no merit gets only what is left."""
        slots = np.minimum(np.diff(stream.starts), slate).sum()
        most = np.bincount(stream.groups, minlength=len(merit))
        worth = np.bincount(stream.groups, stream.scores - min(stream.scores.min(), 0), len(merit))
        log_merit = np.log(np.maximum(merit, 1e-30))
        claims = log_merit + (np.log(np.maximum(worth, 1e-30)) - log_merit) / self.tax
        claims[merit <= 0] = claims.min() - 100

        def shared(level: float) -> Floats:
            return np.minimum(np.exp(np.minimum(claims + level, 50)), most)

        return shared(
            brentq(lambda level: shared(level).sum() - slots, -claims.max() - 50, 50 - claims.min())
        )


@jit
def _transport(
    stream: Stream, prices: Floats, slate: int, smoothing: float, chances: Floats, slots: Floats
) -> float:
    """Set each candidate's chance to min(1, exp((score + price − level) / smoothing)), and sum them in `slots`.

    A request's level makes its chances sum to its slate. Returns the most that scores, prices and entropy come to.
    """
    value = 0.0
    for request in range(len(stream.starts) - 1):
        start, stop = stream.starts[request], stream.starts[request + 1]
        if start == stop:
            continue
        scores, groups, own = stream.scores[start:stop], stream.groups[start:stop], chances[start:stop]
        top = best_priced(scores, groups, prices, min(slate, stop - start))
        best = scores[top] + prices[groups[top]]
        for candidate in range(len(own)):
            behind = (scores[candidate] + prices[groups[candidate]] - best[-1]) / smoothing
            own[candidate] = np.exp(min(behind, 0.0)) if behind > -REACH else 0.0
        certain = len(top) - 1
        mass = own.sum() - certain  # of all but the certain, relative to the best of those
        while certain:
            with_next = 1 + mass * np.exp((best[certain] - best[certain - 1]) / smoothing)
            if with_next < len(top) - certain + 1:
                break
            certain, mass = certain - 1, with_next
        level = best[certain] + smoothing * np.log(mass / (len(top) - certain))
        scale = np.exp((best[-1] - level) / smoothing)
        for candidate in range(len(own)):
            own[candidate] *= scale
        for slot in range(len(top)):
            own[top[slot]] = np.exp(min(best[slot] - level, 0.0) / smoothing)
            value += best[slot] if slot < certain else level
        for candidate in range(len(own)):
            slots[groups[candidate]] += own[candidate]
    return value


@jit
def _draw(stream: Stream, prices: Floats, chances: Floats, offsets: Floats, slates: Ints) -> None:
    """Lay a request's chances end to end, and take the candidates at its offset, offset + 1, and so on."""
    for request in range(len(slates)):
        start, stop = stream.starts[request], stream.starts[request + 1]
        own, groups = chances[start:stop].copy(), stream.groups[start:stop]
        reached = offsets[request]
        for candidate in range(len(own)):
            before, reached = reached, reached + own[candidate]
            own[candidate] += int(reached) - int(
                before
            )  # so the drawn come first, however the sum is rounded
        drawn = best_priced(own, groups, 0 * prices, min(slates.shape[1], stop - start))
        for slot, best in enumerate(
            best_priced(stream.scores[start + drawn], groups[drawn], prices, len(drawn))
        ):
            slates[request, slot] = start + drawn[best]
