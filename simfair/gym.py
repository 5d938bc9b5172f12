"""The platform as a Gymnasium environment. It needs the `gym` extra."""

from typing import Any

import gymnasium
import numpy as np

from simfair.arrays import Floats
from simfair.errors import SimfairError
from simfair.live.platform import Platform
from simfair.live.world import World, numbers
from simfair.strategies.priced import PriceStrategy
from simfair.strategies.slate import Setup

LARGEST_RATIO = 10.0


class Boosts(PriceStrategy):
    """Ranks by score plus whatever `by_group` holds."""

    def __init__(self, by_group: Floats) -> None:
        self.by_group = by_group

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.state = self.state._replace(prices=self.by_group)


class PlatformEnv(gymnasium.Env):
    """An episode is one run of `Platform(world, **settings)`, in `steps` equal parts.

    The action is a boost for each group, in the order of the world's `group_names`, added to its items' scores.
    The observation is each group's ratio of exposure to believed merit, and then the share of the run that is over.
    The reward is the step's delivered clicks for each request, less `penalty` times the worst ratio's shortfall
    under `floor`. `platform` is that of the current episode, for processes to be added to or its `run` to be read.
    """

    def __init__(
        self, world: World, steps: int = 56, floor: float = 0.8, penalty: float = 1.0, **settings: Any
    ) -> None:
        if not (isinstance(steps, int) and steps > 0):
            raise SimfairError(f"steps is {steps!r}. Give a whole number of 1 or more.")
        if "seed" in settings:
            raise SimfairError("An environment takes its seed from reset(seed=...).")
        n = world.catalogue.n_groups
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (n,))
        self.observation_space = gymnasium.spaces.Box(0.0, LARGEST_RATIO, (n + 1,))
        self._world, self._settings, self._boosts = world, settings, np.zeros(n)
        self._steps, self._step, self._floor, self._penalty = steps, steps, floor, penalty

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self.platform = Platform(self._world, Boosts(self._boosts), seed=seed, **self._settings)
        self._step = 0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._step == self._steps:
            raise SimfairError("No episode is in progress. Call reset() first.")
        platform, self._boosts[:] = self.platform, numbers("action", action, self._boosts.shape, low=-np.inf)
        before, self._step = platform.clicks().sum(), self._step + 1
        platform.env.run(until=platform.hours * (self._step / self._steps))
        clicks, observation = float(platform.clicks().sum() - before), self._observe()
        worst = float(observation[:-1].min())
        reward = clicks * self._steps / platform.requests - self._penalty * max(self._floor - worst, 0)
        return observation, reward, self._step == self._steps, False, {"clicks": clicks, "worst_ratio": worst}

    def _observe(self) -> Floats:
        exposure = self.platform.exposure().to_numpy()
        owed = self.platform.merit().to_numpy() * exposure.sum()
        ratio = np.divide(exposure, owed, out=np.ones(len(owed)), where=owed > 0)
        return np.append(np.minimum(ratio, LARGEST_RATIO), self._step / self._steps).astype(np.float32)
