"""Users tire of a group that they see too often."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.live.users import Slate
from simfair.live.world import World, numbers

MEMORY = 30  # items


class Mood:
    """A click model that changes how much the items appeal. `then` is the one that follows; None clicks by position."""

    def __init__(self, strength: float, then: Callable[[Slate], ArrayLike] | None = None) -> None:
        self.strength, self.then = float(numbers("strength", strength, (), high=1)), then

    def start(self, world: World) -> None:
        if hasattr(self.then, "start"):
            self.then.start(world)  # type: ignore[union-attr]

    def clicks(self, slate: Slate, chances: Floats) -> Floats:
        if self.then is None:
            return chances * slate.attention
        return np.asarray(self.then(slate._replace(chances=chances)), np.float64)


class Boredom(Mood):
    """An item's chance falls by `strength` × its group's share of the last 30 items that the user was shown."""

    def start(self, world: World) -> None:
        super().start(world)
        self._recent = np.full((len(world.activity), MEMORY), -1, np.int32)

    def __call__(self, slate: Slate) -> Floats:
        return self.clicks(slate, _tire(self._recent, slate.user, slate.groups, slate.chances, self.strength))


@jit
def _tire(recent: Ints, user: int, groups: Ints, chances: Floats, strength: float) -> Floats:
    """The chances, lowered. Then the slate's groups go to the front of the user's `recent` ones."""
    seen, lowered = recent[user], chances.copy()
    for slot in range(len(groups)):
        times = 0
        for group in seen:
            times += group == groups[slot]
        lowered[slot] *= 1 - strength * times / len(seen)
    for place in range(len(seen) - 1, -1, -1):
        seen[place] = groups[place] if place < len(groups) else seen[place - len(groups)]
    return lowered
