"""Users who are dissatisfied leave for good. Under `churn` they only miss sessions."""

import numpy as np

from simfair.live.platform import Platform
from simfair.live.processes import Process
from simfair.live.world import numbers

STREAM = 23
WEEK = 7 * 24


def let_quit(platform: Platform, chance: float) -> None:
    """After each week a user quits with `chance` × (1 − satisfaction). Their luck is alike under every policy."""
    most, rng = numbers("chance", chance, (), high=1), np.random.default_rng([platform.seed, STREAM])

    def attrition() -> Process:
        while True:
            yield platform.env.timeout(WEEK)
            risk = most * (1 - platform.satisfaction)
            platform.remove_users(risk.index[rng.random(len(risk)) < risk])

    platform.env.process(attrition())
