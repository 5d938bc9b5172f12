"""Tastes drift towards what was clicked, as in SARDINE (Deffayet et al., 2024)."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logit

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import jit
from simfair.dynamics.boredom import Mood
from simfair.live.users import Slate
from simfair.live.world import World
from simfair.utility.factors import WIDTH, Factors, blocks

SAMPLE = 256  # users from whom the dimensions of taste are found
NEVER = 1e-6  # a chance is taken to be this far from 0 and 1, so that it has a logit
_TASTES = WeakKeyDictionary[Any, Factors]()  # by world


class Drift(Mood):
    """After a slate with clicks, the user's taste p turns to (1 − strength) p + strength q, and keeps its length.

    q is the mean direction of the items clicked, at the length of p. An item's logit moves by its traits · (p − p₀).
    """

    def start(self, world: World) -> None:
        super().start(world)
        if world not in _TASTES:
            _TASTES[world] = tastes(world)
        self._first, self._traits = _TASTES[world]
        self._now = self._first.copy()

    def __call__(self, slate: Slate) -> Floats:
        now, traits = self._now[slate.user], self._traits
        clicks = self.clicks(slate, _shift(now, self._first[slate.user], traits, slate.items, slate.chances))
        if clicks.shape == slate.luck.shape:  # the platform refuses any other
            _turn(now, traits, slate.items, slate.luck < clicks, self.strength)
        return clicks


def tastes(world: World) -> Factors:
    """Vectors whose products are what remains of the logits without each user's and each item's mean."""

    def logits(users: Ints) -> Floats:
        return logit(np.clip(world.chances(users), NEVER, 1 - NEVER))

    everyone, n_items = np.arange(len(world.activity)), world.catalogue.n_items
    sample = logits(everyone[:: 1 + len(everyone) // SAMPLE]).astype(np.float64)
    sample -= sample.mean(axis=0)
    sample -= sample.mean(axis=1, keepdims=True)
    _, sizes, directions = np.linalg.svd(sample, full_matrices=False)
    kept = np.flatnonzero(sizes[: WIDTH - 1] > 1e-5 * np.sqrt(sample.size))
    basis = directions[kept].T
    if hasattr(world, "factors"):
        users = world.factors.users @ (world.factors.items.T @ basis)
    else:
        users = np.vstack([logits(everyone[block]) @ basis for block in blocks(len(everyone), n_items)])
    users -= users.mean(axis=0)
    balance = np.sqrt(users.std(axis=0) * np.sqrt(n_items))  # so that tastes and traits vary alike
    return Factors(np.ascontiguousarray(users / balance), np.ascontiguousarray(basis * balance))


@jit
def _shift(now: Floats, first: Floats, traits: Floats, items: Ints, chances: Floats) -> Floats:
    shifted = np.empty(len(items))
    for slot in range(len(items)):
        moved = 0.0
        for f in range(len(now)):
            moved += (now[f] - first[f]) * traits[items[slot], f]
        odds = chances[slot] * np.exp(moved)
        shifted[slot] = odds / (odds + (1 - chances[slot]))
    return shifted


@jit
def _turn(taste: Floats, traits: Floats, items: Ints, clicked: Bools, strength: float) -> None:
    pull, clicks = np.zeros(len(taste)), 0
    for slot in range(len(items)):
        length = _length(traits[items[slot]])
        if clicked[slot] and length > 0:
            clicks += 1
            for f in range(len(taste)):
                pull[f] += traits[items[slot], f] / length
    length = _length(taste)
    for f in range(len(taste)):
        pull[f] = (1 - strength) * taste[f] + strength * length * pull[f] / max(clicks, 1)
    turned = _length(pull)
    if clicks and turned > 1e-9 * length:
        for f in range(len(taste)):
            taste[f] = pull[f] * length / turned


@jit
def _length(vector: Floats) -> float:
    squares = 0.0
    for value in vector:
        squares += value * value
    return np.sqrt(squares)
