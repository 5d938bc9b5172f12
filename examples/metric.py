"""A metric of one's own becomes a column of the summary."""

import numpy as np

import simfair
from simfair.testing import check_metric


def groups_per_slate(tables):
    """How many different groups a slate holds, on average."""
    return tables["exposures"].groupby("request")["group"].nunique().mean()


if __name__ == "__main__":
    check_metric(groups_per_slate)
    chance = np.random.default_rng(0).beta(2, 8, (200, 120)) * np.linspace(1, 0.3, 120)
    world = simfair.World(chance, groups=np.arange(120) // 15)
    for strategy in "system", "price":
        platform = simfair.Platform(world, strategy, metrics=[groups_per_slate], requests=3000)
        row = platform.run().tables["summary"].iloc[0]
        print(f"{strategy:7} {row.groups_per_slate:.2f} groups in a slate")
