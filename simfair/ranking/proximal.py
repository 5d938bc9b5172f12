"""The fair optimum for many groups, by the proximal method of multipliers with semismooth Newton steps.

A round maximises utility less the squared distance, over twice its `reach`, from the last round's exposures and
totals. For given prices that is two projections, so Newton's method finds the prices at which they agree. On a
linear program such rounds end at the optimum itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.ranking.decomposition import cut_times, ranking_at
from simfair.ranking.laplacian import solve_graph
from simfair.ranking.pricing import merge
from simfair.ranking.program import GAP, VIOLATION, Mixture, Program, undecided, within
from simfair.ranking.projection import FREE, nearest_exposure, nearest_in_band

MOST_ROUNDS = 120  # after half of them, a hundred times the tolerances will do
MOST_STEPS = 100  # in a round; after one that takes half as many, the reach stays
LONGEST_REACH = 1e9
AGREEMENT = 0.05  # between the projections, relative to how far they moved


class _Point(NamedTuple):
    """Both projections at some prices."""

    mismatch: Floats  # by group: its total less the band's, which is the gradient
    wanted: Floats  # by run
    exposure: Floats
    order: Ints
    pools: Ints
    totals: Floats  # by group
    edges: Floats


def best_mixture(program: Program, lower: Floats, upper: Floats) -> tuple[float, float, Mixture | None]:
    """The utility in one band, a bound on it, and the mixture. If it is infeasible, NaN and None."""
    solver = _Solver(program, lower, upper)
    least, most = solver.levels
    bound = np.inf if least <= most * (1 + VIOLATION) else -np.inf
    for number in range(MOST_ROUNDS):
        if bound < 0:
            return np.nan, bound, None
        steps = solver.round()
        bound, utility = min(bound, solver.bound()), solver.utility()
        patience = 100 if number >= MOST_ROUNDS // 2 else 1
        if utility >= bound * (1 - patience * GAP) and solver.is_fair(patience * VIOLATION):
            return utility, bound, solver.mixture()
        if (
            abs(utility - bound) < GAP / 2 * bound
        ):  # only rounding errors are left, and they grow with the reach
            solver.reach = max(solver.reach / 2, 1)
        elif steps < MOST_STEPS / 2:
            solver.reach = min(solver.reach * 2, LONGEST_REACH)
    raise undecided()


class _Solver:
    """Works on runs, with exposure scaled to average 1 an item, and each group's total to a unit vector."""

    def __init__(self, program: Program, lower: Floats, upper: Floats) -> None:
        self.queues = queues = program.queues
        self.band, self.levels, self.n_items = (lower, upper), program.levels(lower, upper), len(queues.items)
        n_runs, self.group_sizes = queues.starts[-1], program.items.sizes
        self.sizes, self.relevance = np.diff(queues.edges[: n_runs + 1]), queues.relevance[:n_runs]
        self.group, self.below = (
            np.repeat(np.arange(len(lower)), np.diff(queues.starts)),
            queues.below * self.n_items,
        )
        counts = self.relevance if queues.on_clicks else np.ones(n_runs)
        self.scale = np.sqrt(np.bincount(self.group, self.sizes * counts**2))
        self.counts = counts / self.scale[self.group]  # what an item's exposure adds to its group's total
        self.edges = lower * self.n_items / self.scale, upper * self.n_items / self.scale
        self.prices, self.reach = np.zeros(len(lower)), 1.0
        self.ridge, self.coupling = np.full(len(lower), 0.01), 1.0
        even = np.ones(n_runs)
        self.point = self._project(even, self._totals(even), np.argsort(-self.relevance))

    def round(self) -> int:
        """Move the exposures, totals and prices on, and say how many Newton steps that took."""
        start, reach = self.point, self.reach
        wanted = start.exposure + reach * (self.relevance + self.counts * self.prices[self.group])
        totals, stiffness = start.totals - reach * self.prices, 1e-6 / reach**2

        def at(shift: Floats) -> _Point:
            """`shift` is the change in prices, times the reach. `stiffness` keeps it finite in an infeasible band."""
            point = self._project(wanted + self.counts * shift[self.group], totals - shift, self.point.order)
            return point._replace(mismatch=point.mismatch + stiffness * shift)

        shift, steps, radius = np.zeros(len(totals)), 0, np.inf
        self.point = at(shift)
        while steps < MOST_STEPS and not self._agrees(start):
            self.ridge = np.maximum(self.ridge, np.abs(self.point.mismatch) / radius)
            step, expected = self._newton(stiffness)
            trial = at(shift + step)
            surprise = (trial.mismatch - expected) / np.where(step, step, np.inf)
            self.ridge = np.clip(self.ridge + surprise, self.ridge / 8, self.ridge * 4).clip(1e-12, 1)
            length, trial = _line_search(at, shift, step, self.point, trial)
            self.coupling = min(self.coupling * (0.5 if length > 0.7 else min(1 / length, 4)), 1)
            radius = 10 * length * np.abs(step).max() + 1e-300
            self.point, shift, steps = trial, shift + length * step, steps + 1
        self.prices = self.prices + shift / reach
        return steps

    def _totals(self, exposure: Floats) -> Floats:
        return np.asarray(np.bincount(self.group, self.sizes * self.counts * exposure), np.float64)

    def _project(self, wanted: Floats, totals: Floats, order: Ints) -> _Point:
        order = order[np.argsort(-wanted[order], kind="stable")]  # quick on what is nearly sorted
        exposure, pools = nearest_exposure(wanted, order, self.sizes, self.below)
        totals, edges = nearest_in_band(totals, *self.edges, *self.levels)
        return _Point(self._totals(exposure) - totals, wanted, exposure, order, pools, totals, edges)

    def _agrees(self, start: _Point) -> bool:
        """A mismatch is weighed as if one item had to make it good, since under top-k one may have to."""
        point, miss = self.point, np.abs(self.point.mismatch)
        moved = self.sizes @ (point.exposure - start.exposure) ** 2 + np.sum(
            (point.totals - start.totals) ** 2
        )
        rounding = np.maximum(1e-11 * self.edges[1], 1e-15 * self.reach)
        return bool(self.group_sizes @ miss**2 <= AGREEMENT**2 * moved or (miss < rounding).all())

    def _newton(self, stiffness: float) -> tuple[Floats, Floats]:
        """A step, and the mismatch expected after it. The graph's nodes are the groups, then the pools.

        The true Hessian links a run's group to its pool, and cannot see that pools will collide. So neighbouring pools
        are linked too, by `coupling`, and each group has a `ridge`. Both shrink while steps do as expected.
        """
        point, n = self.point, len(self.prices)
        order, firsts, lengths = point.order, point.pools[:-1], np.diff(point.pools)
        pool, exposure = n + np.repeat(np.arange(len(firsts)), lengths), point.exposure[order]
        drop = np.maximum(exposure[firsts[1:] - 1] - exposure[firsts[1:]], 0)
        apart = np.maximum(-np.diff(point.wanted[order[firsts]] - exposure[firsts]), 0)
        near = self.coupling * drop / (apart + drop + 1e-300)
        group, sizes, counts = self.group[order], self.sizes[order], self.counts[order]
        diagonal = np.bincount(np.append(group, pool), np.append(sizes * counts**2, sizes)).astype(float)
        diagonal[:n] += self.ridge + stiffness + (point.edges == FREE)
        diagonal[n:] += np.append(near, 0) + np.append(0, near)
        strongest = np.argsort(-near)
        ends = np.column_stack([np.append(group, n + strongest), np.append(pool, n + strongest + 1)])
        common, target = np.zeros((2, len(diagonal)))
        common[:n], target[:n] = np.maximum(point.edges, 0), -point.mismatch
        common /= np.linalg.norm(common) or 1
        step, left = solve_graph(diagonal, ends, np.append(sizes * counts, near[strongest]), common, target)
        return step[:n], -left[:n]

    def utility(self) -> float:
        return float(self.sizes * self.relevance @ self.point.exposure / self.n_items)

    def bound(self) -> float:
        """No fair mixture has more utility than the best ranking has with its earnings, less the band's least."""
        prices, totals = self.prices / self.scale, np.empty(len(self.prices))
        best = merge(self.queues, prices, totals, self.queues.items[:0]) + prices @ totals
        least = min(level * prices @ np.where(prices > 0, *self.band) for level in self.levels)
        return float(best - least + 1e-14 * np.abs(prices) @ totals)

    def is_fair(self, violation: float) -> bool:
        return bool(within(self._totals(self.point.exposure) * self.scale, *self.band, violation))

    def mixture(self) -> Mixture:
        order = self.point.order
        times = cut_times(self.point.exposure[order], self.sizes[order], self.point.pools, self.below)
        moments = np.unique(np.append(times, 1))
        return Mixture(
            np.diff(moments), lambda k, ranking: ranking_at(self.queues, order, times, moments[k], ranking)
        )


def _line_search(
    at: Callable[[Floats], _Point], shift: Floats, step: Floats, start: _Point, trial: _Point
) -> tuple[float, _Point]:
    """The length of `step` at which the descent has nearly levelled out, and the point there. `trial` is at length 1.

    Only slopes are compared, since the values lose their digits. So it stops short of the minimum, never beyond.
    """
    length, slope = 1.0, float(start.mismatch @ step)
    short, far = (0.0, slope), (np.inf, 0.0)
    for _ in range(30):
        here = length, float(trial.mismatch @ step)
        if 0.4 * slope <= here[1] <= -1e-6 * slope or not slope < 0:
            break
        short, far = (short, here) if here[1] > 0 else (here, far)
        part = min(max((short[1] - 0.1 * slope) / (short[1] - far[1]), 0.1), 0.9)
        length = min(short[0] + part * (far[0] - short[0]), 4 * length)
        trial = at(shift + length * step)
    return length, trial
