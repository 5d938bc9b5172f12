"""A click model of one's own: each further item of a group in one slate appeals half as much."""

import numpy as np

import simfair
from simfair.testing import check_click_model


def wants_variety(slate):
    """Each slot's chance of a click. The platform draws the clicks, alike for every policy."""
    earlier = np.tril(slate.groups[:, None] == slate.groups, -1).sum(axis=1)
    return slate.attention * slate.chances * 0.5**earlier


if __name__ == "__main__":
    check_click_model(wants_variety)
    chance = np.random.default_rng(0).beta(2, 8, (200, 120)) * np.linspace(1, 0.3, 120)
    world = simfair.World(chance, groups=np.arange(120) // 15)
    for model in "position", wants_variety:
        for strategy in "system", "fairness_only":
            platform = simfair.Platform(
                world, strategy, click_model=model, recommender="oracle", requests=3000
            )
            ctr = platform.run().tables["summary"].at[0, "ctr"]
            print(f"{getattr(model, '__name__', model):14} {strategy:14} CTR {ctr:.3f}")
