"""Re-rank a score matrix on a platform whose users click by another."""

import numpy as np

import simfair
from simfair.strategies import FairCo, Guarantee, System

rng = np.random.default_rng(0)
groups = np.repeat(["major", "indie", "new"], 100)
chance = rng.beta(2, 8, (500, 300)) * np.repeat([1.0, 0.8, 0.6], 100)  # the truth: users × items
scores = chance + rng.normal(0, 0.05, chance.shape)  # what your model makes of it
world = simfair.World(chance, groups)

for strategy in System(), FairCo(gain=0.01), Guarantee(floor=0.8):
    platform = simfair.Platform(world, strategy, recommender=scores, utility="true", requests=5000)
    row = platform.run().tables["summary"].iloc[0]
    print(f"{row.strategy:10} CTR {row.ctr:.3f}  worst ratio {row.worst_ratio:.2f}  regret {row.regret:.1%}")
