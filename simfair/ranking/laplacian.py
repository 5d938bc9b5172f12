"""Newton's equations for many groups: a sparse graph's Laplacian, solved by conjugate gradients."""

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit, vectorised

PRECISION = 0.01  # of the residual; Newton's next step corrects the rest
MOST_STEPS = 300


@vectorised
def solve_graph(
    diagonal: Floats, ends: Ints, links: Floats, common: Floats, target: Floats
) -> tuple[Floats, Floats]:
    """The x for which (`diagonal` − links + `common` × `common`ᵀ) x is near `target`, and what it leaves of that.

    Link e joins the nodes `ends[e]`, and the strongest come first. Near an optimum the ties between groups form a
    forest, so a spanning forest, which is solved exactly, is the preconditioner.
    """
    n = len(diagonal)
    pivots = diagonal + 1e-3 * common**2
    child, parent, factor = _eliminate(pivots, ends, links)
    x, left, direction, work = np.zeros(n), target.copy(), np.zeros(n), np.empty(n)
    before, enough = 1.0, PRECISION**2 * _dot(left, left)
    for _ in range(MOST_STEPS):
        for i in range(n):
            work[i] = left[i]
        for k in range(len(child)):
            work[parent[k]] += factor[k] * work[child[k]]
        for i in range(n):
            work[i] /= pivots[i]
        for k in range(len(child) - 1, -1, -1):
            work[child[k]] += factor[k] * work[parent[k]]
        size = _dot(left, work)
        for i in range(n):
            direction[i] = work[i] + size / before * direction[i]
        shared = _dot(common, direction)
        for i in range(n):
            work[i] = diagonal[i] * direction[i] + common[i] * shared
        for e in range(len(links)):
            work[ends[e, 0]] -= links[e] * direction[ends[e, 1]]
            work[ends[e, 1]] -= links[e] * direction[ends[e, 0]]
        curvature, before = _dot(direction, work), size
        if not curvature > 0:
            break
        for i in range(n):
            x[i] += size / curvature * direction[i]
            left[i] -= size / curvature * work[i]
        if _dot(left, left) <= enough:
            break
    return x, left


@vectorised
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@jit
def _eliminate(pivots: Floats, ends: Ints, links: Floats) -> tuple[Ints, Ints, Floats]:
    """Factor Kruskal's spanning forest from its leaves: each child, its parent and its factor. `pivots` is updated."""
    n = len(pivots)
    root, degree, remaining = np.arange(n), np.zeros(n, np.int64), np.zeros(n, np.int64)
    for e in range(len(links)):
        i, j = _root(root, ends[e, 0]), _root(root, ends[e, 1])
        if i != j:
            root[j] = i
            for node in ends[e]:
                degree[node] += 1
                remaining[node] ^= e  # of a leaf, this is its one link
    child, parent, factor, count = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n), 0
    least = 1e-14 * pivots  # rounding must not make one negative
    for node in range(n):
        while degree[node] == 1:
            e = remaining[node]
            other = ends[e, 0] + ends[e, 1] - node
            child[count], parent[count], factor[count] = node, other, links[e] / pivots[node]
            pivots[other] = max(pivots[other] - links[e] * factor[count], least[other])
            degree[node], degree[other], remaining[other] = 0, degree[other] - 1, remaining[other] ^ e
            node, count = other, count + 1
    return child[:count], parent[:count], factor[:count]


@jit
def _root(root: Ints, node: int) -> int:
    while root[node] != node:
        root[node] = root[root[node]]
        node = root[node]
    return node
