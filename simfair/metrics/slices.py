"""How slices of a log differ from one of them: the arms of an A/B test, surfaces, countries or weeks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from simfair.arrays import Floats, Ints
from simfair.metrics.exposure import Exposure, Sums
from simfair.metrics.intervals import LEVEL, holm
from simfair.metrics.shares import share
from simfair.utility.counts import rate

CONTROLS = ("control", "baseline", "holdout")
# Noise makes a slice look less even. Half-samples double its variance, and so add to that bias: to 1/HHI's as
# much again, and to the worst ratio's, which goes with the standard deviation, √2 - 1 of it.
INDICES = {"inverse_hhi": 1.0, "worst_ratio": 2**0.5 - 1}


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


def usual_baseline(parts: Mapping[str, Exposure]) -> str:
    """The slice that is named as a control, or else the first of fair size, which passes over a broken first day."""
    rows = pd.Series({name: part.sums.rows.sum() for name, part in parts.items()})
    return next(
        (name for name in parts if name.casefold() in CONTROLS), str(rows.index[rows >= rows.median() / 2][0])
    )


class Measures(NamedTuple):
    """A slice's overall figures, then each group's ratio."""

    keys: pd.DataFrame  # metric and group
    value: Floats
    halves: Floats  # halves × measures
    scatter: Floats  # the variance over the value, if rows were independent
    degrees: int

    @classmethod
    def of(cls, part: Exposure, seed: int) -> "Measures":
        """Every slice takes the same draws of merit, whose errors therefore cancel as far as they really do."""
        rng, merit, names = np.random.default_rng([seed, 6]), part.merit, part.dataset.catalogue.group_names
        drawn = np.array([merit.draw(rng) for _ in part.got_in_halves])
        ratios = share(part.got_in_halves) / np.where(drawn > 0, drawn, np.nan)
        rows = part.sums.rows.sum()
        scatter = rate(1 - merit.share, rows * merit.share)
        # Chance picks the worst of many groups, so its interval is widened as Bonferroni would.
        picked = (ndtri((1 - LEVEL) / 2 / len(names)) / ndtri((1 - LEVEL) / 2)) ** 2
        figures = [
            *_per_row(part),
            ("inverse_hhi", _inverse_hhi(part.ratio), _inverse_hhi(ratios), 0.0),
            (
                "worst_ratio",
                np.nanmin(part.ratio),
                np.nanmin(ratios, axis=1),
                picked * scatter[np.nanargmin(part.ratio)],
            ),
        ]
        metrics, values, halves, scatters = zip(*figures, strict=True)
        keys = {
            "metric": [*metrics, *["ratio"] * len(names)],
            "group": [None] * len(metrics) + [*map(str, names)],
        }
        return cls(
            pd.DataFrame(keys),
            np.append(values, part.ratio),
            np.column_stack([*halves, ratios]),
            np.append(scatters, scatter),
            part.degrees,
        )


def _per_row(part: Exposure) -> Iterator[tuple[str, float, Floats, float]]:
    """CTR and any value, as the fields of `Measures`."""
    log, rows = part.log, part.sums.rows.sum()

    def with_halves(by_row: Floats | Ints, by_item: Floats | Ints) -> tuple[float, Floats]:
        mean = by_item.sum() / rows
        return mean, mean + part.deviations(np.zeros(len(log), np.int8), by_row - mean, 1)[:, 0] / rows

    unclicked = 1 - part.whole.clicks.sum() / part.whole.rows.sum()
    yield "ctr", *with_halves(log.click, part.sums.clicks), unclicked / rows
    if log.value is not None:
        yield "value", *with_halves(np.where(log.click, log.value, 0), part.sums.value), 0.0


def _inverse_hhi(ratios: Floats) -> Floats:
    """Along the last axis, of the groups on offer."""
    squares = (share(np.nan_to_num(ratios)) ** 2).sum(axis=-1)
    return 1 / np.where(squares > 0, squares, 1)


def difference(own: Measures, baseline: Measures) -> pd.DataFrame:
    """The same half-samples are taken of both, so users who are in both slices are paired."""
    change, halves = own.value - baseline.value, own.halves - baseline.halves
    bias = np.nan_to_num((halves.mean(axis=0) - change) / own.keys["metric"].map(INDICES).to_numpy(float))
    scatter = own.scatter + baseline.scatter
    independent = (
        np.maximum(own.value, baseline.value) + scatter / 2
    ) * scatter  # two counts of 0 may differ too
    error = np.sqrt(np.maximum(halves.var(axis=0, ddof=1), independent) + bias**2)
    degrees = min(own.degrees, baseline.degrees)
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
