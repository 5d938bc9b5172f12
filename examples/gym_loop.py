"""Steer the platform from outside, as a reinforcement learner would. It needs the `gym` extra."""

import numpy as np

import simfair
from simfair.gym import PlatformEnv

chance = np.random.default_rng(0).beta(2, 8, (200, 120)) * np.linspace(1, 0.4, 120)
env = PlatformEnv(simfair.World(chance, groups=np.arange(120) // 30), steps=56, floor=0.8, requests=5000)

for gain in 0.0, 0.3:
    (observation, _), total, over = env.reset(seed=0), 0.0, False
    while not over:
        ratios = observation[:-1]
        observation, reward, over, _, _ = env.step(
            np.clip(gain * (1 - ratios), -1, 1)
        )  # a boost for each group
        total += reward
    row = env.platform.run().tables["summary"].iloc[0]
    print(f"gain {gain}: return {total:.1f}, CTR {row.ctr:.3f}, worst ratio {row.worst_ratio:.2f}")
