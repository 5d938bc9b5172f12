"""Choose the group to serve in time logarithmic in the groups, by a kinetic tournament.

The groups are the leaves of a binary tree, and each node holds the better of its children. Serving a group replays
its matches up to the root. It also moves the two means that scores are relative to, but they enter a rule through
one number, `x`: the ratio of its weights, or its floor. So each node keeps the range of `x` over which its result
holds, and only the few nodes that `x` has left are replayed.
"""

from typing import Any

import numpy as np

from simfair.compiled import inner
from simfair.strategies.base import TOLERANCE
from simfair.strategies.choice import CLOSED, Rule

# The winner's score is `base + x * slope`. Quality and unfairness are sums over the open groups below.
# Node k has the children 2k and 2k + 1. Node 0 keeps `x` in `base`, and the leftmost leaf in `group`.
NODE = np.dtype(
    [
        *((name, np.float64) for name in ("base", "slope", "low", "high", "quality", "unfairness")),
        ("pending", np.int64),
        *((name, np.int32) for name in ("group", "n_open")),
    ]
)
FAR = 1e300
BARRED, SHUT = -1.0, -2.0  # the scores of a group below the floor, and of a closed one


def empty(n_groups: int) -> Any:
    tree = np.zeros(2 * n_groups, NODE)
    tree["group"][0] = leftmost = 1 << (n_groups - 1).bit_length()
    tree["group"][n_groups:] = np.roll(np.arange(n_groups), leftmost - n_groups)
    return tree


@inner
def enter(
    rule: Rule, tree: Any, g: int, clicks: float, looks: float, utility: float, exposure: float, pending: int
) -> int:
    """Give a group its quality and unfairness (Wang et al., Eqs. 6 and 7). Then call `replay`, or at last `play`.

    Unexposed, it is infinitely unfair and goes first. `pending` is the place in the system's own order of what it
    would serve, or CLOSED; the earliest wins a tie. Returns its leaf.
    """
    node = _leaf(tree, g)
    leaf, is_open = tree[node], pending != CLOSED
    leaf.pending, leaf.n_open = pending, is_open
    leaf.quality = clicks / looks if is_open and looks > 0 else 0.0
    leaf.unfairness = 0.0 if not is_open else utility / exposure if exposure > 0 else np.inf
    _seed(rule, leaf, tree[0].base)
    return node


@inner
def play(tree: Any) -> None:
    """Play every match."""
    for node in range(len(tree) // 2 - 1, 0, -1):
        _match(tree, node, tree[0].base)


@inner
def replay(tree: Any, leaf: int) -> None:
    """Play one leaf's matches again."""
    node = leaf // 2
    while node:
        _match(tree, node, tree[0].base)
        node //= 2


@inner
def next_group(rule: Rule, tree: Any, draw: float) -> tuple[Any, bool]:
    """The group to serve, and whether the gate was empty and so ignored. One must be open. `draw` is in [0, 1)."""
    root, empty_gate = tree[1], False
    per_quality = root.n_open / root.quality if rule.relative and root.quality > 0 else 1.0
    per_unfairness = root.n_open / root.unfairness if rule.relative and root.unfairness > 0 else 1.0
    if rule.at_random:
        best = _nth_open(tree, int(draw * root.n_open))
    elif root.unfairness == np.inf:
        best = root.group
    elif rule.scored:
        best, empty_gate = _by_formula(rule, tree, per_quality, per_unfairness)
    else:
        if rule.quality_weight > 0 and rule.unfairness_weight > 0:
            x = rule.quality_weight * per_quality / (rule.unfairness_weight * per_unfairness)
        else:
            x = rule.floor * (1 + TOLERANCE) / (per_unfairness if rule.quality_weight > 0 else per_quality)
        tree[0].base = x
        if _is_stale(root, x):
            _mend(rule, tree, x)
        if root.base < 0:
            empty_gate, tree[0].base = True, -1.0
            _mend(rule, tree, -1.0)
        best = root.group
    return np.int64(best), empty_gate


@inner
def _leaf(tree: Any, g: int) -> int:
    """From left to right, the leaves are in order of group."""
    node = tree[0].group + g
    return node if node < len(tree) else node - len(tree) // 2


@inner
def _seed(rule: Rule, leaf: Any, x: float) -> None:
    by_unfairness = rule.unfairness_weight > 0
    term, other = (leaf.unfairness, leaf.quality) if by_unfairness else (leaf.quality, leaf.unfairness)
    leaf.base, leaf.slope, leaf.low, leaf.high = term, 0.0, -np.inf, np.inf
    if not leaf.n_open or leaf.unfairness == np.inf:
        leaf.base = np.inf if leaf.n_open else SHUT
    elif by_unfairness and rule.quality_weight > 0:
        leaf.slope = other
    elif not (by_unfairness or rule.quality_weight > 0):
        leaf.base = 0.0
    elif rule.floor >= 0 and other > x:
        leaf.high = other
    elif rule.floor >= 0:
        leaf.base, leaf.low = BARRED, other


@inner
def _match(tree: Any, at: int, x: float) -> None:
    """The winner is found by arithmetic, since a branch would be mispredicted half of the time."""
    node, left, right = tree[np.uint64(at)], tree[np.uint64(2 * at)], tree[np.uint64(2 * at + 1)]
    first, second = left.base + x * left.slope, right.base + x * right.slope
    best = max(first, second)
    tied = min(first, second) >= best * (1 - TOLERANCE)
    winner = tree[np.uint64(2 * at + ((tied & (right.pending < left.pending)) | (~tied & (second > first))))]
    low, high = max(left.low, right.low), min(left.high, right.high)
    if (left.slope != right.slope) & (best < np.inf):
        lead = max(abs(first - second) - 2 * TOLERANCE * best, 0.0)
        gain = 2 * winner.slope - left.slope - right.slope  # of the winner's lead, as x grows
        crossing = x - lead / gain
        low = max(low, crossing - FAR * (~tied & (gain < 0)))
        high = min(high, crossing + FAR * (~tied & (gain > 0)))
    node.base, node.slope, node.pending, node.group = winner.base, winner.slope, winner.pending, winner.group
    node.low, node.high, node.n_open = low, high, left.n_open + right.n_open
    node.quality, node.unfairness = left.quality + right.quality, left.unfairness + right.unfairness


@inner
def _is_stale(node: Any, x: float) -> bool:
    return (x < node.low) | (x >= node.high)


@inner
def _mend(rule: Rule, tree: Any, x: float) -> None:
    """Replay the stale nodes, children first."""
    node, came_from = 1, 0
    while node:
        left, right = 2 * node, 2 * node + 1
        if left < len(tree) and came_from < left and _is_stale(tree[left], x):
            node, came_from = left, 0
        elif left < len(tree) and came_from < right and _is_stale(tree[right], x):
            node, came_from = right, 0
        else:
            if left < len(tree):
                _match(tree, node, x)
            else:
                _seed(rule, tree[node], x)
            node, came_from = node // 2, node


@inner
def _nth_open(tree: Any, n: int) -> int:
    node = 1
    while 2 * node < len(tree):
        passed = n >= tree[2 * node].n_open
        node, n = 2 * node + passed, n - passed * tree[2 * node].n_open
    return tree[node].group


@inner
def _by_formula(rule: Rule, tree: Any, per_quality: float, per_unfairness: float) -> tuple[int, bool]:
    """Ask the rule's own functions about every open group."""
    best, low, high = 0, -np.inf, -np.inf
    for gated in (rule.gated, False):
        for g in range(len(tree) // 2):
            node = _leaf(tree, g)
            leaf = tree[node]
            q, u = leaf.quality * per_quality, leaf.unfairness * per_unfairness
            if leaf.n_open and (not gated or rule.gate(q, u, rule.parameter)):
                score = rule.score(q, u, rule.parameter)
                if not best or score > high or (score >= low and leaf.pending < tree[best].pending):
                    margin = TOLERANCE * abs(score) if abs(score) < np.inf else 0.0
                    best, low, high = node, score - margin, score + margin
        if best:
            break
    return tree[best].group, gated != rule.gated
