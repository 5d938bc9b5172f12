"""The best mixture of the rankings found so far: the one module that calls HiGHS."""

from typing import Any

import highspy
import numpy as np

from simfair.arrays import Floats, Ints

STATUS = highspy.HighsModelStatus
OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "presolve": "off",
    "simplex_strategy": 4,  # primal: new columns leave the basis feasible
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}


class StalledError(RuntimeError):
    """The rankings are too alike for the simplex, as when attention falls by many orders of magnitude."""


class Master:
    """One linear program with a block for each band, since a call costs more than a small block's pivots.

    With x a group's total over its upper edge, a block has the rows

        Σ weight × x + room − m + short − over = 0      for each group
        room ≤ (1 − lower / upper) × m                  for each group
        Σ weight = 1

    `short` and `over` keep it feasible while rankings are lacking, at a penalty.
    """

    def __init__(self, lower: Floats, upper: Floats, penalties: Floats) -> None:
        self.upper = upper
        self.highs: Any = highspy.Highs()  # its stubs ask for exact dtypes, though it converts them
        for option in OPTIONS.items():
            _check(self.highs.setOptionValue(*option))
        blocks, n = upper.shape
        _check(self.highs.setOptionValue("simplex_iteration_limit", 2000 + 50 * upper.size))  # it can cycle
        self.columns, self.block = np.empty((0, 2 * n + 1)), np.empty(0, np.int64)
        self._scale = np.empty(0)
        first = (2 * n + 1) * np.arange(blocks)[:, None]
        self._rows = first + np.arange(n + 1)  # those that a ranking enters: its groups', and the sum's
        equal = self._rows[:, :n]
        row_low, row_high = np.zeros((2, blocks, 2 * n + 1))
        row_low[:, n] = row_high[:, n] = 1
        row_low[:, n + 1 :] = -np.inf
        none = np.empty(0, np.int32)
        _check(
            self.highs.addRows(row_low.size, row_low.ravel(), row_high.ravel(), 0, none, none, np.empty(0))
        )
        both = np.concatenate([equal, equal + n + 1], axis=1)
        signs = np.tile([1.0, -1.0], blocks * n)
        self._append(penalties.repeat(2 * n), equal.repeat(2).reshape(-1, 1), signs)
        self._append(
            np.zeros(blocks * n), equal.reshape(-1, 1) + np.array([0, n + 1]), np.ones(2 * blocks * n)
        )
        self._append(
            np.zeros(blocks), both, np.concatenate([np.full((blocks, n), -1.0), lower / upper - 1], axis=1)
        )

    def add(self, columns: Floats, block: Ints) -> None:
        """Offer rankings to their blocks."""
        n = self.upper.shape[1]
        entries = np.ones((len(columns), n + 1))
        entries[:, :n] = columns[:, :n] / self.upper[block]
        scale = 1 / entries.max(axis=1)  # a ranking that floods a small group is needed with a tiny weight
        self._append(-columns[:, n] * scale, self._rows[block], entries * scale[:, None])
        self.columns, self.block = (
            np.concatenate([self.columns, columns]),
            np.concatenate([self.block, block]),
        )
        self._scale = np.concatenate([self._scale, scale])

    def penalise(self, penalties: Floats) -> None:
        costs = penalties.repeat(2 * self.upper.shape[1])
        _check(self.highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs))

    def solve(self) -> tuple[Floats, Floats, Floats]:
        """The weight of each column, each block's prices, and what a ranking must be worth to improve each."""
        self.highs.run()
        if (
            self.highs.getModelStatus() != STATUS.kOptimal
        ):  # an ill-conditioned basis: start afresh with the dual simplex
            _check(self.highs.clearSolver())
            _check(self.highs.setOptionValue("simplex_strategy", 1))
            _check(self.highs.run())
        status, solution = self.highs.getModelStatus(), self.highs.getSolution()
        # Unknown is an optimum that misses HiGHS's tolerances. The caller checks the mixture and the gap itself.
        if status not in (STATUS.kOptimal, STATUS.kUnknown) or not solution.dual_valid:
            raise StalledError(f"HiGHS ended with the status {self.highs.modelStatusToString(status)}.")
        weights = np.maximum(solution.col_value[-len(self._scale) :], 0) * self._scale
        weights /= np.bincount(self.block, weights)[self.block]
        duals = np.array(solution.row_dual)[self._rows]
        return weights, duals[:, :-1] / self.upper, -duals[:, -1]

    def _append(self, costs: Floats, rows: Ints, entries: Floats) -> None:
        """Add a non-negative variable for each line of `rows`."""
        count, each = rows.shape
        starts = np.arange(0, count * each, each, dtype=np.int32)
        limits = np.zeros(count), np.full(count, np.inf)
        _check(self.highs.addCols(count, costs, *limits, rows.size, starts, rows.ravel(), entries.ravel()))


def _check(status: Any) -> None:
    """HiGHS returns its errors. It warns when it drops an entry too small to matter."""
    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused the master program of a fair ranking.")
