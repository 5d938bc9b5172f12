"""The estimators of Wang et al. (section 5.3): regressions on windows of one item's clicks."""

from abc import abstractmethod
from typing import NamedTuple, Self

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.data.log import Catalogue, Dataset, Log
from simfair.storage import Arrays
from simfair.utility.belief import Belief
from simfair.utility.counts import running_counts, running_records
from simfair.utility.estimators.base import (
    FEWEST_ITEMS,
    Estimator,
    TooLittleDataError,
    Windows,
    bounded,
    targets,
)

MOST_ITEMS = 5_000  # to train on
INPUTS_PER_ITEM = 8
VALIDATION_SHARE = 0.2
BATCH = 20_000  # inputs predicted at once


class Series:
    """Every item's clicks, in windows. An item has a slot for its start and one for each window that it completes."""

    def __init__(self, log: Log, n_items: int, windows: Windows) -> None:
        self.windows = windows
        records = running_records(log, n_items)
        self.completed = np.bincount(log.item, minlength=n_items) // windows.size
        self.last = np.cumsum(self.completed + 1) - 1  # by item
        first = self.last - self.completed
        self.slot = first[log.item] + records // windows.size  # by record, its item's latest
        self.number = np.arange(self.last[-1] + 1) - np.repeat(
            first, self.completed + 1
        )  # by slot: windows so far
        self.totals = np.zeros((2, len(self.number)))  # by slot: clicks and exposure so far
        closing = np.flatnonzero(records % windows.size == 0)
        self.totals[:, self.slot[closing]] = [total[closing] for total in running_counts(log, n_items)]

    def inputs(self, slots: Ints) -> Floats:
        """Slots × steps × (a window's CTR, the CTR from the item's start to the end of that window)."""
        at = slots[:, None] + np.arange(1 - self.windows.steps, 1)
        now, before = self.totals[:, at], self.totals[:, at - 1]
        return np.stack([np.divide(*(now - before)), np.divide(*now)], axis=2)


class Examples(NamedTuple):
    """Standardised inputs and targets. Each item has the same total weight."""

    x: Floats
    y: Floats
    weight: Floats
    held_out: Bools  # the inputs of the items kept for choosing hyperparameters


class Windowed(Estimator):
    """Predicts from an item's latest S windows. Until it has that many, an item gets the training mean."""

    @staticmethod
    @abstractmethod
    def learn(examples: Examples, seed: int) -> Arrays:
        """The regression's own parameters."""

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Standardised utility, from standardised inputs."""

    @classmethod
    def fit(cls, training: Dataset, windows: Windows, seed: int) -> Self:
        target = targets(training)
        series = Series(training.log, len(target), windows)
        usable = np.flatnonzero((series.completed >= windows.steps) & np.isfinite(target))
        if len(usable) < FEWEST_ITEMS:
            raise TooLittleDataError(
                f"Windows need {FEWEST_ITEMS} training items with {windows.size * windows.steps:,} exposures each, "
                f"and {training.name} has {len(usable)}. Use smaller windows or the audience estimator."
            )
        items = np.random.default_rng([seed, 4]).permutation(usable)[:MOST_ITEMS]
        back = np.rint(np.outer(series.completed[items] - windows.steps, np.linspace(0, 1, INPUTS_PER_ITEM)))
        slots, first, repeats = np.unique(
            series.last[items, None] - back.astype(int), True, return_counts=True
        )
        owner = first // INPUTS_PER_ITEM
        x, y = series.inputs(slots), target[items][owner]
        x_scale = np.array([x.mean(axis=(0, 1)), x.std(axis=(0, 1)) + 1e-9])
        y_scale = np.array([target[items].mean(), target[items].std() + 1e-9])
        examples = Examples(
            (x - x_scale[0]) / x_scale[1],
            (y - y_scale[0]) / y_scale[1],
            repeats / repeats.mean(),
            owner < VALIDATION_SHARE * len(items),
        )
        return cls(
            {
                "windows": np.array(windows),
                "x_scale": x_scale,
                "y_scale": y_scale,
                **cls.learn(examples, seed),
            }
        )

    @property
    def windows(self) -> Windows:
        return Windows(*self.parameters["windows"].tolist())

    @property
    def label(self) -> str:
        return f"{self.name} {tuple(self.windows)}"

    def estimate(self, log: Log, catalogue: Catalogue, n_users: int) -> Floats:
        series = Series(log, catalogue.n_items, self.windows)
        return self._at(series, series.last)

    def belief(self, log: Log, catalogue: Catalogue, n_users: int) -> Belief:
        series = Series(log, catalogue.n_items, self.windows)
        by_slot = self._at(series, np.arange(len(series.number)))
        return Belief(by_slot[series.last - series.completed], by_slot[series.slot])

    def _at(self, series: Series, slots: Ints) -> Floats:
        (x_mean, x_spread), (y_mean, y_spread) = self.parameters["x_scale"], self.parameters["y_scale"]
        y = np.zeros(len(slots))
        ready = np.flatnonzero(series.number[slots] >= series.windows.steps)
        for start in range(0, len(ready), BATCH):
            rows = ready[start : start + BATCH]
            y[rows] = self.predict((series.inputs(slots[rows]) - x_mean) / x_spread)
        return bounded(y_mean + y_spread * y)
