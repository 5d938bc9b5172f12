"""FA*IR (Zehlike et al., CIKM 2017)."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import jit
from simfair.errors import SimfairError, suggest
from simfair.strategies.base import parameter
from simfair.strategies.priced import best_priced
from simfair.strategies.slate import EMPTY, Request, Setup, SlateStrategy


@dataclass
class FairTopK(SlateStrategy):
    """Every prefix of a slate holds as many protected items as a binomial test at `significance` asks for.

    `protected` is a group's label or a list of them, and `proportion` (p) is by default their merit, to the nearest
    percent. The paper names its one protected group. Without one, the groups now below their merit are pooled.
    """

    name = "fair_top_k"
    protected: str | int | list[str | int] | None = None
    proportion: float | None = parameter(None, high=1)
    significance: float = parameter(0.1, high=1)

    def start(self, setup: Setup) -> None:
        self._setup, self._named = setup, np.zeros(setup.n_groups, bool)
        if self.protected is None:
            return
        labels = [str(label) for label in (setup.labels if len(setup.labels) else range(setup.n_groups))]
        named = [str(label) for label in np.ravel(np.array(self.protected, object))]
        if unknown := [label for label in named if label not in labels]:
            raise SimfairError(
                f"There is no group {unknown[0]!r} to protect. {suggest(unknown[0], labels[:50])}"
            )
        self._named = np.isin(labels, named)

    def rank(self, request: Request) -> Ints:
        setup = self._setup
        protected = (
            setup.exposure < setup.merit * setup.exposure.sum() if self.protected is None else self._named
        )
        share = round(float(setup.merit_now @ protected), 2) if self.proportion is None else self.proportion
        needs = least_protected(len(setup.attention), share, self.significance)
        return _merge(request.scores, request.groups, protected, needs[: request.slate])


@lru_cache(maxsize=256)
def least_protected(slate: int, proportion: float, significance: float) -> Ints:
    """By prefix: the least count whose binomial CDF passes a level.

    That is `significance`, lowered until a ranking drawn at `proportion` fails some prefix no more often than that.
    """
    cdf = _counts(np.zeros(slate, np.int64), proportion).cumsum(axis=1)
    levels = np.append(-1, np.unique(cdf[cdf <= min(significance, 1 - 1e-9)]))

    def fails(level: float) -> float:
        return 1 - _counts((cdf <= level).sum(axis=1), proportion)[-1].sum()

    return (cdf <= levels[bisect_right(levels, significance + 1e-12, key=fails) - 1]).sum(axis=1)


def _counts(needs: Ints, proportion: float) -> Floats:
    """Prefixes × counts: the chance that a drawn ranking has that many protected, and has met `needs` so far."""
    chances = np.zeros((len(needs) + 1, len(needs) + 1))
    chances[0, 0] = 1
    for prefix, least in enumerate(needs, 1):
        chances[prefix, least:] = np.convolve(chances[prefix - 1], [1 - proportion, proportion])[least:-1]
    return chances[1:]


@jit
def _merge(scores: Floats, groups: Ints, protected: Bools, needs: Ints) -> Ints:
    """Take the best protected candidate when a prefix is short of them, and otherwise the best of all."""
    inside = best_priced(scores, groups, np.where(protected, 0.0, -np.inf), len(needs))
    outside = best_priced(scores, groups, np.where(protected, -np.inf, 0.0), len(needs))
    chosen, count = np.empty(len(needs), np.int64), 0
    for slot, least in enumerate(needs):
        own, other = inside[count], outside[slot - count]
        protect = own != EMPTY and (count < least or other == EMPTY or scores[own] >= scores[other])
        chosen[slot] = own if protect else other
        count += protect
    return chosen
