"""The exposure that each group got, in a log or a slice of it, against what it was owed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.data.log import Dataset, Log
from simfair.metrics.shares import Halves, Ratios, chance_band, share
from simfair.utility.counts import rate
from simfair.utility.inference import Estimate
from simfair.utility.merit import Merit, Offers, unseen_items

CAUSES = {"reach": "few items shown", "frequency": "shown too seldom", "prominence": "placed too low"}


class Sums(NamedTuple):
    """By item."""

    rows: Ints
    clicks: Ints
    exposure: Floats
    depth: Floats  # exposure × log rank
    value: Floats  # of its clicks

    @classmethod
    def of(cls, dataset: Dataset, entries: Ints | slice = slice(None)) -> "Sums":
        """Over these rows of the log or, where it is a sample, these entries of its totals."""
        log, n_items = dataset.log, dataset.catalogue.n_items
        whole: Any = dataset.totals or (log.item, None, log.click, log.position, log.value)
        columns: list[Any] = [None if column is None else column[entries] for column in whole[:5]]
        item, rows, clicks, position, value = columns
        item = item.astype(np.intp)

        def total(column: Floats | Ints | None) -> Floats:
            return np.bincount(item, column, n_items).astype(float)

        exposure = shown = total(rows)
        depth = worth = 0 * shown
        if dataset.attention and position is not None:
            weight = dataset.attention.weights[position] * (1 if rows is None else rows)
            exposure, depth = total(weight), total(weight * np.log1p(position, dtype=np.float32))
        if value is not None:
            worth = total(value if dataset.totals else np.where(clicks, value, 0))
        return cls(shown.astype(np.int64), total(clicks).astype(np.int64), exposure, depth, worth)


class Claims(NamedTuple):
    """What items are owed, whichever part of a log is looked at."""

    worth: Estimate
    offers: Offers
    by_item: bool  # False: merit was given to whole groups, and their items only share it
    from_clicks: bool  # it rests on the log's clicks, and so on the weights of its positions


@dataclass(frozen=True, eq=False)
class Exposure:
    """Of the given `rows` of the log, whose exact `sums` may cover more. `whole` is the whole log's."""

    dataset: Dataset
    claims: Claims
    halves: Halves
    whole: Sums
    sums: Sums
    rows: Ints | None = None

    @cached_property
    def got(self) -> Floats:
        return self.dataset.catalogue.totals(self.sums.exposure)

    @cached_property
    def owed(self) -> Floats:
        """By item, in exposures."""
        rows = self.rows if self.rows is None or len(self.rows) else None  # a sample may miss a slice
        traffic = share(self.claims.offers.traffic(self.dataset.log, rows)) * self.got.sum()
        return self.claims.offers.owed(self.claims.worth.utility, traffic)

    @cached_property
    def unseen(self) -> Floats:
        """2 × groups: a guess at the number of items that the catalogue lacks, and the most."""
        catalogue = self.dataset.catalogue
        if self.dataset.listed or not self.claims.by_item:
            return np.zeros((2, catalogue.n_groups))
        return np.array(unseen_items(self.whole.rows, catalogue))

    @cached_property
    def _claimed(self) -> Floats:
        """3 × groups: what the known items are owed, then the guess and the most of what the unseen ones are."""
        totals, rare = self.dataset.catalogue.totals, self.whole.rows <= 2
        each = np.nan_to_num(rate(totals(self.owed * rare), totals(rare)))
        return np.vstack([totals(self.owed), self.unseen * each])

    @cached_property
    def merit(self) -> Merit:
        return Merit(share(self._claimed[:2].sum(axis=0)), *self.claims.worth[1:])

    @property
    def _taken(self) -> Ints | slice:
        return slice(None) if self.rows is None else self.rows

    @cached_property
    def log(self) -> Log:
        return self.dataset.log.take(self._taken)

    @cached_property
    def degrees(self) -> int:
        return self.halves.degrees(self._taken)

    def deviations(self, code: Ints, weight: Floats | None, size: int) -> Floats:
        """Halves × codes: the noise in sums over these rows, scaled to the whole where the log is a sample."""
        scale = np.sqrt(self.sums.rows.sum() / max(len(code), 1))
        return scale * self.halves.deviations(self._taken, code, weight, size)

    @cached_property
    def got_in_halves(self) -> Floats:
        catalogue = self.dataset.catalogue
        noise = self.deviations(catalogue.group[self.log.item], self.log.attention, catalogue.n_groups)
        return np.maximum(self.got + noise, 0)

    @cached_property
    def ratio(self) -> Floats:
        """NaN for a group that had nothing on offer."""
        return rate(share(self.got), self.merit.share)

    @cached_property
    def ratios(self) -> Ratios:
        """The noise is never less than independent rows would give, since a thin group looks alike in every half."""
        merit, totals = self.merit, self.dataset.catalogue.totals
        independent = rate(1 - merit.share, 4 * merit.share * self.sums.rows.sum())
        noise = np.sqrt(
            np.maximum(independent, rate(np.sqrt(share(self.got_in_halves)).var(axis=0), merit.share))
        )
        if attention := self.dataset.attention:  # other weights would move exposure, and CTR the other way
            depth = np.nan_to_num(
                rate(totals(self.sums.depth), self.got), nan=self.sums.depth.sum() / self.got.sum()
            )
            tilt = (1 + self.claims.from_clicks) * attention.error * depth
            merit = merit._replace(shifts=np.vstack([merit.shifts, tilt]))
        known, guess, most = self._claimed
        others = (known + guess).sum() - known - guess
        # One group's unseen items may be as few or as many as can be, and all the others' half as far off.
        fewer, more = (others + ((end - guess).sum() - (end - guess)) / 2 for end in (0, most))
        least = rate(share(self.got) * (known + most + fewer), known + most)
        greatest = rate(share(self.got) * (known + more), known)
        return Ratios(least, greatest, noise, merit.error, self.degrees)

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        """A row for each group, in order of code, with no verdict yet."""
        catalogue, sums, merit = self.dataset.catalogue, self.sums, self.merit
        totals, (low, high) = catalogue.totals, self.ratios.interval()
        offered = self.owed > 0
        band = np.full((2, catalogue.n_groups), np.nan)
        if self.claims.by_item:
            band = chance_band(sums.exposure[offered], self.owed[offered], totals(offered).astype(int), rng)
        return pd.DataFrame(
            {
                "group": catalogue.group_names,
                "items": np.bincount(catalogue.group),
                **({} if self.dataset.listed else {"items_unseen": self.unseen[0]}),
                "items_shown": totals(sums.rows > 0).astype(np.int64),
                "exposures": totals(sums.rows).astype(np.int64),
                "exposure_share": share(self.got),
                "utility_share": merit.share,
                "ratio": self.ratio,
                "low": low,
                "high": high,
                "p_value": self.ratios.p_values(1.0),
                "shortfall": (merit.share - share(self.got)) * sums.rows.sum(),
                "chance_low": band[0],
                "chance_high": band[1],
                **self._causes(),
            }
        )

    def _causes(self) -> dict[str, Floats]:
        """Three factors whose product is the ratio. Each is 1 for a group that is treated as the whole log is."""
        totals = self.dataset.catalogue.totals
        rows, reached = share(totals(self.sums.rows)), share(totals(self.owed * (self.sums.rows > 0)))
        factors = rate(reached, self.merit.share), rate(rows, reached), rate(share(self.got), rows)
        return dict(zip(CAUSES, factors, strict=True))
