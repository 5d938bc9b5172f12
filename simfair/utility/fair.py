"""Fair utility: the share of all users who would click an item (Wang et al., Eq. 4)."""

from typing import Literal, NamedTuple

import numpy as np

from simfair.arrays import Floats
from simfair.data.log import Dataset, Log
from simfair.utility.clicks import fit_clicks
from simfair.utility.counts import Counts, count
from simfair.utility.pooling import pool

Basis = Literal["known", "measured", "modelled"]
MEASURABLE_SHARE = 0.8  # a random log measures utility if this share of the items ...
MEASURABLE_EXPOSURES = 4  # ... each have this many exposures in it


class FairUtility(NamedTuple):
    """Two positive estimates by item, from separate data, so that the agent is not scored on its own beliefs."""

    agent: Floats
    evaluator: Floats
    basis: Basis  # of `evaluator`


def basis_of(dataset: Dataset) -> Basis:
    """The best source of fair utility that a data set has."""
    if dataset.true_utility is not None:
        return "known"
    return "measured" if measurable(dataset) else "modelled"


def measurable(dataset: Dataset) -> bool:
    rows = np.bincount(dataset.random.item if dataset.random else [], minlength=dataset.catalogue.n_items)
    return bool(np.mean(rows >= MEASURABLE_EXPOSURES) >= MEASURABLE_SHARE)


def fair_utility(dataset: Dataset, seed: int) -> FairUtility:
    """Fair utility for the agent and for the evaluator, each from its own half of the data."""
    rng = np.random.default_rng([seed, 2])
    hands, measured, log = _deal(dataset, rng), measurable(dataset), dataset.log
    if not measured:
        side = (rng.random(dataset.n_users, np.float32) < 0.5)[log.user]
        if not 0.25 < side.mean() < 0.75:  # a few users hold most records, so divide the records
            side = rng.random(len(log), np.float32) < 0.5

    def half(which: int) -> Floats:
        return _estimate(dataset, hands[which], None if measured else log.take(np.flatnonzero(side == which)))

    if dataset.true_utility is not None:
        return FairUtility(half(0), dataset.true_utility, "known")
    return FairUtility(half(0), half(1), "measured" if measured else "modelled")


def _deal(dataset: Dataset, rng: np.random.Generator) -> tuple[Counts, Counts]:
    """Deal each item's random rows into two equal hands, which share their attention in proportion."""
    random, n_items = dataset.random, dataset.catalogue.n_items
    clicks, exposure = count(random, n_items)
    rows = np.bincount(random.item if random else [], minlength=n_items)
    dealt = (rows + rng.integers(2, size=n_items)) // 2
    clicked = rng.hypergeometric(clicks, rows - clicks, dealt)
    part = dealt * (exposure / np.maximum(rows, 1))
    return (clicked, part), (clicks - clicked, exposure - part)


def _estimate(dataset: Dataset, random: Counts, log: Log | None) -> Floats:
    """Without a log, random CTR drawn towards the group's. With one, its click model, calibrated if it can be."""
    catalogue = dataset.catalogue
    if log is None:
        return pool(random, catalogue.group, features=catalogue.features).rates
    model = fit_clicks(log, catalogue, dataset.n_users)
    return model.calibrate(random).rates if random[1].any() else model.utility
