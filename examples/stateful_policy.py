"""A policy with state: a group's items lose a little for each slot that the group has had."""

import numpy as np

import simfair
from simfair.strategies import SlateStrategy
from simfair.testing import check_strategy


class Rotate(SlateStrategy):
    def __init__(self, fatigue=0.01):
        self.fatigue = fatigue

    def start(self, setup):
        self.seen = np.zeros(setup.n_groups)

    def rank(self, request):
        worth = request.scores - self.fatigue * self.seen[request.groups]
        best = np.argsort(-worth, kind="stable")[: request.slate]
        np.add.at(self.seen, request.groups[best], 1)
        return best


if __name__ == "__main__":
    check_strategy(Rotate())
    chance = np.random.default_rng(0).beta(2, 8, (200, 120)) * np.linspace(1, 0.5, 120)
    world = simfair.World(chance, groups=np.arange(120) // 30)
    for strategy in "system", Rotate():
        tables = simfair.Platform(world, strategy, requests=5000).run().tables
        print(tables["summary"][["strategy", "ctr", "worst_ratio"]].round(3).to_string(index=False))
