"""The nearest exposures that some mixture of rankings gives, and the nearest group totals within a band."""

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit

FREE = -1.0


@jit
def nearest_exposure(wanted: Floats, order: Ints, sizes: Ints, below: Floats) -> tuple[Floats, Ints]:
    """Project runs' exposures per item onto the permutahedron, by pooling adjacent violators.

    `order` sorts `wanted` downwards. A pool is a stretch of that order whose runs share its positions. Returns the
    exposures, and where each pool starts, then where the last ends.
    """
    n, seen = len(order), len(below) - 1
    starts, places = np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64)
    asked, excess, pools = np.empty(n), np.empty(n), 0
    for rank in range(n):
        run = order[rank]
        end, asked[pools] = places[pools] + sizes[run], sizes[run] * wanted[run]
        while True:
            given = below[min(places[pools], seen)] - below[min(end, seen)]
            excess[pools] = (asked[pools] - given) / (end - places[pools])
            if not pools or excess[pools - 1] >= excess[pools]:
                break
            pools -= 1
            asked[pools] += asked[pools + 1]
        pools += 1
        starts[pools], places[pools] = rank + 1, end
    exposure = np.empty(n)
    for pool in range(pools):
        given = below[min(places[pool], seen)] - below[min(places[pool + 1], seen)]
        first = wanted[order[starts[pool]]]  # differences from it keep their digits, where `excess` is huge
        for run in order[starts[pool] : starts[pool + 1]]:
            given -= sizes[run] * (wanted[run] - first)
        for run in order[starts[pool] : starts[pool + 1]]:
            exposure[run] = wanted[run] - first + given / (places[pool + 1] - places[pool])
    return exposure, starts[: pools + 1]


@jit
def nearest_in_band(
    wanted: Floats, lower: Floats, upper: Floats, least: float, most: float
) -> tuple[Floats, Floats]:
    """Project onto the totals between m × `lower` and m × `upper`, for a level m from `least` to `most`.

    Returns them, and how each moves with the level, or FREE if it lies between its edges.
    """
    totals, edges = np.empty(len(wanted)), np.empty(len(wanted))
    level, low, high = (least + most) / 2, -np.inf, np.inf
    for _ in range(200):  # Newton's method on the level, within a bracket
        along = length = 0.0
        for g in range(len(wanted)):
            edges[g] = (
                upper[g]
                if wanted[g] >= level * upper[g]
                else lower[g]
                if wanted[g] < level * lower[g]
                else FREE
            )
            totals[g] = wanted[g] if edges[g] == FREE else level * edges[g]
            along += max(edges[g], 0.0) * wanted[g]
            length += max(edges[g], 0.0) ** 2
        aim = min(max(along / length, least), most) if length else level
        if abs(aim - level) <= 1e-15 * level:
            break
        low, high = (level, high) if aim > level else (low, level)
        level = aim if low < aim < high else (low + high) / 2
    for g in range(len(wanted)):
        edges[g] = edges[g] if least < level < most else min(edges[g], 0.0)
    return totals, edges
