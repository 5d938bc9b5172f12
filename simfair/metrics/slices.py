"""How slices of a log differ from one of them: the arms of an A/B test, surfaces, countries or weeks."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from simfair.arrays import Floats, Ints
from simfair.metrics.exposure import Exposure, Sums
from simfair.metrics.intervals import LEVEL, holm
from simfair.metrics.shares import share
from simfair.utility.counts import rate

INDICES = ["inverse_hhi", "worst_ratio"]


def parted(whole: Exposure) -> Iterator[tuple[object, Exposure]]:
    """Each slice that has rows, with its name."""
    dataset = whole.dataset
    names = dataset.segments
    assert names is not None

    def members(segment: Ints | None) -> list[Ints]:
        assert segment is not None
        order = np.argsort(segment.astype(np.int16), kind="stable")
        return np.split(order, np.cumsum(np.bincount(segment, minlength=len(names)))[:-1])

    rows = members(dataset.log.segment)
    entries = members(dataset.totals.segment) if dataset.totals else rows
    for name, own, summed in zip(names, rows, entries, strict=True):
        if len(summed):
            yield name, replace(whole, sums=Sums.of(dataset, summed), rows=own)


class Measures(NamedTuple):
    """A slice's overall figures, then each group's ratio."""

    keys: pd.DataFrame  # metric and group
    value: Floats
    halves: Floats  # halves × measures
    floor: Floats  # the variance if rows were independent

    @classmethod
    def of(cls, part: Exposure, seed: int) -> "Measures":
        """Every slice takes the same draws of merit, whose errors therefore cancel as far as they really do."""
        rng, merit, names = np.random.default_rng([seed, 6]), part.merit, part.dataset.catalogue.group_names
        drawn = np.array([merit.draw(rng) for _ in part.got_in_halves])
        ratios = share(part.got_in_halves) / np.where(drawn > 0, drawn, np.nan)
        rows = part.sums.rows.sum()
        ctr = part.sums.clicks.sum() / rows
        figures = {
            **_per_row(part),
            **dict(zip(INDICES, zip(_indices(part.ratio), _indices(ratios), strict=True), strict=True)),
        }
        keys = {"metric": [*figures, *["ratio"] * len(names)], "group": [None] * len(figures) + [*names]}
        floor = rate((1 - share(part.got)) * (share(part.got) + 1 / rows), rows * merit.share**2)
        return cls(
            pd.DataFrame(keys).astype({"group": "string"}),
            np.append([value for value, _ in figures.values()], part.ratio),
            np.column_stack([*(halves for _, halves in figures.values()), ratios]),
            np.concatenate([[(ctr * (1 - ctr) + 1 / rows) / rows], np.zeros(len(figures) - 1), floor]),
        )


def _per_row(part: Exposure) -> dict[str, tuple[float, Floats]]:
    """CTR and any value, each over the rows and over their half-samples."""
    log, rows = part.dataset.log.take(slice(None) if part.rows is None else part.rows), part.sums.rows.sum()
    columns = {"ctr": (log.click, part.sums.clicks)}
    if log.value is not None:
        columns["value"] = np.where(log.click, log.value, 0), part.sums.value
    found = {}
    for name, (by_row, by_item) in columns.items():
        mean = by_item.sum() / rows
        found[name] = mean, mean + part.deviations(np.zeros(len(log), np.int8), by_row - mean, 1)[:, 0] / rows
    return found


def _indices(ratios: Floats) -> tuple[Floats, Floats]:
    """1/HHI and the worst ratio, along the last axis, of the groups on offer."""
    squares = (share(np.nan_to_num(ratios)) ** 2).sum(axis=-1)
    return 1 / np.where(squares > 0, squares, 1), np.nanmin(ratios, axis=-1)


def difference(own: Measures, baseline: Measures, degrees: int) -> pd.DataFrame:
    """The same half-samples are taken of both, so users who are in both slices are paired."""
    change, halves = own.value - baseline.value, own.halves - baseline.halves
    index = own.keys["metric"].isin(INDICES).to_numpy()
    # Noise alone makes the smaller slice look less even, and a half-sample by as much again.
    bias = np.where(index, halves.mean(axis=0) - change, 0)
    error = np.sqrt(np.maximum(halves.var(axis=0, ddof=1), own.floor + baseline.floor) + bias**2)
    margin = stdtrit(degrees, (1 + LEVEL) / 2) * error
    return own.keys.assign(
        value=own.value,
        reference=baseline.value,
        difference=change,
        low=change - bias - margin,
        high=change - bias + margin,
        p_value=2 * stdtr(degrees, -np.abs(change - bias) / (error + 1e-12)),
    )


def corrected(differences: pd.DataFrame) -> pd.DataFrame:
    """Holm's correction, once over the slices' overall figures and once over the groups' ratios."""
    p_value = differences.groupby(differences["metric"] == "ratio")["p_value"].transform(
        lambda p: holm(p.to_numpy())
    )
    return differences.assign(p_value=p_value, significant=p_value < 1 - LEVEL)
