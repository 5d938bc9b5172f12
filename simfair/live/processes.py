"""The actors of a run, as SimPy processes. They use only what a `Platform` offers to any process."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import simpy

from simfair.arrays import Floats

if TYPE_CHECKING:
    from simfair.live.platform import Platform

Process = Generator[simpy.Event, Any, None]


def user(platform: Platform, requests: Iterable[tuple[int, float]]) -> Process:
    """Come at each of these hours, and ask for a slate."""
    env = platform.env
    for request, hour in requests:
        yield env.timeout(max(hour - env.now, 0.0))
        platform.request(request)


def feedback(platform: Platform, deliveries: Iterable[tuple[int, float]]) -> Process:
    """Bring each slate's clicks back to the platform, after their delay."""
    env = platform.env
    for request, hour in deliveries:
        if hour >= env.peek():  # otherwise nothing can happen first, and waiting would only cost time
            yield env.timeout(max(hour - env.now, 0.0))
        platform.deliver(request)


def recommender(platform: Platform, hours: float) -> Process:
    """Propose exposures from one model for some hours, then retrain on the feedback delivered."""
    while True:
        platform.retrain()
        yield platform.env.timeout(hours)


def agent(platform: Platform, exposures: int) -> Process:
    """Let the recommender rank alone for K exposures, then intervene. Users who stay away prolong the wait."""
    while (missing := exposures - platform.shown) > 0:
        yield platform.requests_made(-(-missing // platform.slate))
    platform.intervene()


def items(platform: Platform, arrives: Floats, expires: Floats) -> Process:
    """Hold each item back until the hour when it arrives, and withdraw it when it expires."""
    env, n = platform.env, len(arrives)
    platform.set_alive(np.flatnonzero((arrives > 0) | (expires <= 0)).tolist(), False)
    hours = np.concatenate([arrives, expires])
    due = np.flatnonzero((hours > 0) & (hours < platform.hours) & np.tile(arrives < expires, 2))
    due = due[np.argsort(hours[due], kind="stable")]
    for hour, change in zip(hours[due].tolist(), due.tolist(), strict=True):
        yield env.timeout(max(hour - env.now, 0.0))
        platform.set_alive([change % n], change < n)
