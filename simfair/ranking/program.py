"""One constraint on some items, in the units that the solver works in."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats, Ints
from simfair.errors import InfeasibleError, SimfairError, suggest
from simfair.ranking.items import Items, amounts
from simfair.ranking.pricing import merge, queue_up

CONSTRAINTS = ("demographic_parity", "disparate_treatment", "disparate_impact")
MOST_GROUPS = 10_000
MOST_PLACES = 2**29  # rankings × items: 2 GiB
GAP = 1e-8  # between a mixture's utility and the bound, relative to the bound
VIOLATION = 1e-9  # of a band, relative to its level
LEEWAY = 1e-9  # a ratio this close above the best feasible one is taken to mean it
LEAST_SHARE = 1e-12  # of all relevance, for a group whose utility is divided by


class Mixture(NamedTuple):
    """Rankings that are written out only when asked for."""

    weights: Floats
    fill: Callable[[int, Ints], object]  # writes the ranking with that number into the array


class Program:
    """Relevance is scaled to average 1 and position bias to sum to 1.

    A group's total is its exposure, or its clicks under disparate impact. Exact fairness makes the totals
    proportional to `shares`: of the items under demographic parity, and otherwise of their relevance.
    """

    def __init__(self, items: Items, constraint: str) -> None:
        if constraint not in CONSTRAINTS:
            raise SimfairError(f"Unknown constraint {constraint!r}. {suggest(str(constraint), CONSTRAINTS)}")
        n_groups = len(items.labels)
        if n_groups > MOST_GROUPS:
            raise SimfairError(
                f"There are {n_groups:,} groups, and a fair ranking takes at most {MOST_GROUPS:,}. Merge small ones."
            )
        self.items, self.constraint = items, constraint
        top = items.relevance.max() or 1.0
        relevance, bias = items.relevance / top, items.bias / items.bias[0]  # first, so that no sum overflows
        mean, attention = relevance.mean() or 1.0, bias.sum()
        relevance /= mean
        bias /= attention
        self.unit = float(top * mean * items.bias[0] * attention)  # of utility
        merit = items.sizes if constraint == "demographic_parity" else items.by_group(relevance)
        self.shares: Floats = merit / len(relevance)
        if self.shares.min() < LEAST_SHARE:
            least = self.shares.argmin()
            raise SimfairError(
                f"Group {items.labels[least]!r} has {'almost ' if merit[least] else ''}zero utility, which "
                f"{constraint} divides by. Leave its items out, or use demographic_parity."
            )
        self.queues = queue_up(relevance, items.group, n_groups, bias, constraint == "disparate_impact")
        self.by_relevance = np.zeros(2 * n_groups + 1)  # the column of the unconstrained optimum
        self.by_relevance[n_groups] = merge(
            self.queues, np.zeros(n_groups), self.by_relevance, self.queues.items[:0]
        )
        self.most_utility = float(self.by_relevance[n_groups]) * self.unit

    def rankings(self, mixture: Mixture) -> tuple[Ints, Floats, Floats]:
        """The mixture's rankings, likeliest first, their weights, and each item's exposure."""
        bias, n, order = self.items.bias, len(self.items.group), np.argsort(-mixture.weights, kind="stable")
        if len(order) * n > MOST_PLACES:
            raise SimfairError(
                f"The fair mixture has {len(order):,} rankings of {n:,} items, which would take over 2 GiB of memory. "
                "Rank fewer items or merge groups. cost_curve gives the cost without the rankings."
            )
        rankings, exposure = np.empty((len(order), n), np.int32), np.zeros(n)
        for ranking, number in zip(rankings, order, strict=True):
            mixture.fill(number, ranking)
            np.add.at(exposure, ranking[: len(bias)], mixture.weights[number] * bias)
        return rankings, mixture.weights[order], exposure

    @cached_property
    def best_ratio(self) -> float:
        """The largest feasible ratio common to all groups.

        Ranking uniformly at random meets parity and impact exactly.
        """
        if self.constraint != "disparate_treatment":
            return 1.0
        least, most = self.levels(self.shares, self.shares)
        return 1.0 if most > least * (1 - 1e-12) else most / least

    @np.errstate(divide="ignore")  # a lower edge of 0 sets no limit
    def levels(self, lower: Floats, upper: Floats) -> tuple[float, float]:
        """The least and the most m at which each group's total can be between m × `lower` and m × `upper`.

        A set of groups gets at most the exposure of the first positions and at least that of the last, and nothing
        else limits it. The tightest sets are the groups above some edge per item, and those below one. For clicks
        these are only outer limits.
        """
        if self.queues.on_clicks:
            return 0.0, float(self.by_relevance[len(lower)] / lower.sum())
        below, sizes = self.queues.below, self.items.sizes
        worst, best = np.argsort(upper / sizes), np.argsort(lower / sizes)[::-1]
        least = below.take(sizes.sum() - sizes[worst].cumsum(), mode="clip") / upper[worst].cumsum()
        most = (below[0] - below.take(sizes[best].cumsum(), mode="clip")) / lower[best].cumsum()
        return float(least.max()), float(most.min())

    def common_bands(self, ratios: Floats) -> tuple[Floats, Floats]:
        """The lower and upper edges, ratios × groups, for feasible ratios that all groups share."""
        upper = np.ones((len(ratios), 1)) * self.shares
        return np.minimum(ratios, self.best_ratio)[:, None] * upper, upper

    def band(self, min_ratio: Any) -> tuple[Floats, Floats]:
        """The edges, 1 × groups, under which each group gets at least its ratio of what any other gets."""
        if isinstance(min_ratio, Mapping | pd.Series):
            min_ratio = self._in_order(min_ratio)
        elif np.ndim(min_ratio) == 0:
            ratio = amounts(min_ratio, "min_ratio", lone=True)
            if ratio[0] > self.best_ratio + LEEWAY:
                raise self.infeasible(
                    f"at min_ratio={ratio[0]:g}" + ", since 1 is exact fairness" * int(ratio[0] > 1)
                )
            return self.common_bands(ratio)
        lower, labels = amounts(min_ratio, "min_ratio"), self.items.labels
        if len(lower) != len(labels):
            raise SimfairError(
                f"min_ratio has {len(lower)} ratios for {len(labels)} groups. Give one for each."
            )
        upper, first = np.ones(len(lower)), lower.argmax()
        favour = lower[first]
        if favour > 1:  # that group is the highest, so it sets the level
            upper /= favour
            lower[first] = 0
            if lower.max() * favour > 1 + LEEWAY:
                pair = f"{labels[first]!r} and {labels[lower.argmax()]!r}"
                raise self.infeasible(f"when the ratios of {pair} multiply to more than 1")
            lower[first] = upper[first] = 1
        return (np.minimum(lower, upper) * self.shares)[None], (upper * self.shares)[None]

    def _in_order(self, ratios: Any) -> list[Any]:
        given = dict(ratios.items())
        for label in self.items.labels:
            if label not in given:
                raise SimfairError(
                    f"min_ratio has no ratio for group {label!r}. Give one for each group; 0 leaves it unprotected."
                )
        return [given[label] for label in self.items.labels]

    def infeasible(self, how: str) -> InfeasibleError:
        shown = np.floor(self.best_ratio * 1e6) / 1e6  # rounded down, so that it can be pasted
        return InfeasibleError(
            f"No mixture of rankings meets {self.constraint} {how}. "
            f"The largest ratio that all groups can share is min_ratio={shown:g}.",
            self.best_ratio,
        )


def within(totals: Floats, lower: Floats, upper: Floats, violation: float = VIOLATION) -> Bools:
    """Whether the groups' totals, along the last axis, lie in the band at some level."""
    relative = totals / upper
    return (relative >= (lower / upper - violation) * relative.max(axis=-1, keepdims=True)).all(axis=-1)


def undecided() -> SimfairError:
    return SimfairError(
        "The constraint can be neither met nor ruled out within rounding error. Lower min_ratio "
        "a little, or merge the groups that have almost no utility."
    )
