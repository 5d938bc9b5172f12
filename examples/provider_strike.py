"""A SimPy process of one's own: a provider withdraws its items for three days after a poor week."""

import numpy as np

import simfair

DAY = 24  # the clock counts hours


def provider(platform, group, needs):
    while True:
        before = platform.exposure(group)
        yield platform.env.timeout(7 * DAY)
        if platform.exposure(group) - before < needs:
            print(f"  {group} strikes on day {platform.env.now / DAY:.0f}")
            platform.remove_items(platform.items_of(group))
            yield platform.env.timeout(3 * DAY)
            platform.add_items(platform.items_of(group))


chance = np.random.default_rng(0).beta(2, 8, (200, 90)) * np.repeat([1.0, 0.9, 0.5], 30)
world = simfair.World(chance, groups=np.repeat(["major", "indie", "new"], 30))

for strategy in "system", "guarantee":
    print(strategy)
    platform = simfair.Platform(world, strategy, recommender="oracle", requests=6000, days=21)
    platform.env.process(provider(platform, "new", needs=500))
    groups = platform.run().tables["groups"]  # a group earns no merit while it is on strike
    print(groups[["group", "exposure_share", "utility_share"]].round(3).to_string(index=False))
