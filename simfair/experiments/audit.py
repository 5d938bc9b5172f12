"""Which groups get less exposure than they merit? (Wang et al., section 4.)"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from simfair.arrays import Floats
from simfair.data.load import load
from simfair.data.log import Dataset
from simfair.errors import SimfairError, suggest
from simfair.metrics import slices
from simfair.metrics.accuracy import correlation
from simfair.metrics.exposure import CAUSES, Claims, Exposure, Sums
from simfair.metrics.fairness import group_fairness, item_fairness
from simfair.metrics.intervals import LEVEL, holm
from simfair.metrics.shares import ABSENT, OVER, UNCLEAR, UNDER, Halves, share
from simfair.results.result import Result
from simfair.results.text import shortened
from simfair.settings.audit import MERITS, Options, Schema, options
from simfair.storage import fingerprint
from simfair.utility.counts import count, rate
from simfair.utility.fair import MEASURABLE_EXPOSURES, MEASURABLE_SHARE, basis_of, measurable
from simfair.utility.heavy import cap_users
from simfair.utility.inference import Estimate, Inference, telling
from simfair.utility.merit import Merit, Offers, click_values, given_merit
from simfair.utility.preferences import Lift, fit_lift

if TYPE_CHECKING:
    from simfair.data.reading.sheet import Source
    from simfair.utility.estimators import Estimator

FEWEST_USERS = 20  # with fewer, half-samples are of rows
LEAST_TELLING = 0.02  # with less, users have one row each, and nothing is known of audiences
PAPERS_MIN_EXPOSURES, FEWEST_ITEMS = 100, 50
MOST_SLICES, MOST_CELLS = 1000, 2_000_000  # and slices × groups


def audit(
    log: Source,
    items: Source | pd.Series | None = None,
    random: Source | None = None,
    by: str | None = None,
    *,
    merit: str | pd.Series = "utility",
    seed: int = 0,
    **settings: Any,
) -> Result:
    """Each group's share of exposure over its share of merit, with an interval and a verdict. Writes nothing.

    `log`, `items` and `random` are DataFrames or files. `by` is a column of the log, or day, week or month.
    `merit` is "utility", "size", "equal" or a Series by group. `settings` are the audit's others, such as
    `fail_below`, and those of `data=table`, such as `columns`, `where` and `attention`.
    """
    from simfair.data.table import read_dataset

    own = {name: settings.pop(name) for name in Options.model_fields if name in settings}
    if own.get("model"):
        own["model"] = str(own["model"])  # it may be a Path
    chosen = options(by=by, merit=merit if isinstance(merit, str) else "table", seed=seed, **own)
    inputs = _inputs(read_dataset(log, items, random, by=by, sample=True, **settings), chosen, merit)
    return replace(run(chosen, inputs), procedure="audit")


class Inputs(NamedTuple):
    dataset: Dataset
    estimator: Estimator | None = None
    merit: Floats | None = None  # by group, from the user's table

    @property
    def fingerprint(self) -> str:
        parameters = self.estimator.parameters.values() if self.estimator else ()
        return fingerprint(self.dataset.fingerprint, self.merit, *parameters)


def read(settings: Schema) -> Inputs:
    dataset = load(settings.data, settings.seed, merge=False, by=settings.by, sample=True)
    return _inputs(dataset, settings, settings.merit)


def _inputs(dataset: Dataset, settings: Options, merit: str | pd.Series) -> Inputs:
    estimator = None
    if settings.model:
        from simfair.utility.estimators import load_estimator

        estimator = load_estimator(settings.model)
    table = None if settings.merit in MERITS else given_merit(merit, dataset.catalogue.group_names)
    return Inputs(dataset, estimator, table)


def run(settings: Options, inputs: Inputs) -> Result:
    return Audit(cap_users(inputs.dataset), settings, inputs.estimator, inputs.merit).result()


@dataclass(frozen=True, eq=False)
class Audit:
    """Of a data set whose heavy users are capped. `lift` saves fitting the click model, if that has been done."""

    dataset: Dataset
    settings: Options
    estimator: Estimator | None = None
    table: Floats | None = None
    lift: Lift | None = None

    @cached_property
    def basis(self) -> str:
        """What merit rests on: known, measured, modelled or predicted utility, or size, equal or table."""
        dataset, settings = self.dataset, self.settings
        if settings.merit != "utility":
            return settings.merit if settings.merit in MERITS else "table"
        if not self.sums.clicks.any():
            raise SimfairError(
                f"{dataset.name} has no clicks, so nothing tells of utility. Check its click column, or use merit=size."
            )
        if settings.basis == "measured" and not measurable(dataset):
            raise SimfairError(
                f"basis=measured needs {MEASURABLE_EXPOSURES} random exposures each for {MEASURABLE_SHARE:.0%} of "
                f"the items, and {dataset.name} has too few. Use basis=modelled."
            )
        return (
            "predicted"
            if self.estimator
            else basis_of(dataset)
            if settings.basis == "best"
            else settings.basis
        )

    @cached_property
    def sums(self) -> Sums:
        return Sums.of(self.dataset)

    @cached_property
    def offers(self) -> Offers:
        dataset = self.dataset
        return Offers.of(
            dataset.log, dataset.catalogue, dataset.timed and self.basis not in ("equal", "table")
        )

    @cached_property
    def sees_audiences(self) -> bool:
        return telling(self.dataset.log) >= LEAST_TELLING

    @cached_property
    def utility(self) -> Estimate | None:
        """Fair utility, if merit rests on it."""
        dataset, catalogue = self.dataset, self.dataset.catalogue
        if self.settings.merit != "utility":
            return None
        if self.basis == "known":
            return Estimate.exact(np.asarray(dataset.true_utility), catalogue)
        offered = self.offers.owed(np.ones(catalogue.n_items), self.offers.traffic(dataset.log))
        inference = Inference(dataset, (self.sums.clicks, self.sums.exposure), share(offered) + 1e-15)
        if self.estimator:
            return inference.predicted(self.estimator.estimate(dataset.log, catalogue, dataset.n_users))
        if self.basis == "measured":
            return inference.measured()
        return inference.modelled(
            self.lift or (fit_lift(dataset, self.settings.seed) if self.sees_audiences else None)
        )

    @cached_property
    def worth(self) -> Estimate:
        """By item, its claim on the traffic that passes while it is on offer."""
        catalogue, log, sums = self.dataset.catalogue, self.dataset.log, self.sums
        if self.utility is None:
            size = np.bincount(catalogue.group)
            by_group = size if self.basis == "size" else 1.0 if self.table is None else self.table
            return Estimate.exact((by_group / size)[catalogue.group], catalogue)
        if log.value is None:
            return self.utility
        if sums.value.sum() <= 0:
            raise SimfairError(
                f"The clicks of {self.dataset.name} are worth nothing in all. Check its value column."
            )
        values, variance = click_values(log, sums.clicks, sums.value, catalogue)
        return Estimate(self.utility.utility * values, self.utility.variance + variance, self.utility.shifts)

    @cached_property
    def unit(self) -> str:
        """What half-samples are drawn of."""
        several = np.count_nonzero(np.bincount(self.dataset.log.user)) >= FEWEST_USERS
        return "users" if several and self.settings.halves and self.dataset.user_ids is not None else "rows"

    @cached_property
    def exposure(self) -> Exposure:
        log, settings = self.dataset.log, self.settings
        unit = log.user if self.unit == "users" else np.arange(len(log))
        halves = Halves.of(unit, settings.halves or Options().halves, settings.seed)
        by_item, from_clicks = self.basis not in ("equal", "table"), self.basis in ("modelled", "predicted")
        claims = Claims(self.worth, self.offers, by_item, from_clicks)
        return Exposure(self.dataset, claims, halves, self.sums, self.sums)

    @property
    def merit(self) -> Merit:
        return self.exposure.merit

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each group, of the whole log, the least exposed first."""
        return self._judged(self._groups(self.exposure))

    def _groups(self, part: Exposure) -> pd.DataFrame:
        sums, table = self.sums, part.table(np.random.default_rng([self.settings.seed, 9]))
        observed = np.nan_to_num(
            rate(sums.clicks, sums.exposure), nan=sums.clicks.sum() / sums.exposure.sum()
        )
        table["observed_utility_share"] = share(
            self.dataset.catalogue.totals(observed * part.owed / self.worth.utility)
        )
        table["observed_ratio"] = rate(*table[["exposure_share", "observed_utility_share"]].to_numpy().T)
        if self.settings.fail_below:
            table["fails"] = part.ratios.p_values(self.settings.fail_below)
        return table.sort_values(["ratio", "shortfall"], ascending=[True, False], ignore_index=True)

    def _judged(self, groups: pd.DataFrame) -> pd.DataFrame:
        """With verdicts, for which the p-values are corrected over all these rows."""
        ratio, p_value = groups["ratio"], holm(groups["p_value"].to_numpy())
        verdict = np.select([ratio.isna(), p_value >= 1 - LEVEL, ratio < 1], [ABSENT, UNCLEAR, UNDER], OVER)
        cause = np.array([*CAUSES.values()])[groups[[*CAUSES]].fillna(np.inf).to_numpy().argmin(axis=1)]
        groups = groups.assign(p_value=p_value, cause=np.where(verdict == UNDER, cause, ""), basis=self.basis)
        groups.insert(list(groups).index("p_value") + 1, "verdict", verdict)
        if floor := self.settings.fail_below:
            groups["fails"] = (holm(groups["fails"].to_numpy()) < 1 - LEVEL) & (ratio < floor)
        return groups

    def result(self) -> Result:
        dataset, settings, exposure = self.dataset, self.settings, self.exposure
        tables, baseline = self._sliced() if settings.by else ({"summary": self.summary}, None)
        items = self._items()
        enough = np.count_nonzero(items["exposures"] >= PAPERS_MIN_EXPOSURES) >= FEWEST_ITEMS
        least = settings.min_exposures or (PAPERS_MIN_EXPOSURES if enough else 1)
        if not len(kept := items[items["exposures"] >= least]):
            raise SimfairError(
                f"No item has min_exposures={least} exposures. The most is {items['exposures'].max():,}."
            )
        offered = exposure.merit.share > 0
        facts = {
            "data": dataset.name,
            "records": int(self.sums.rows.sum()),
            "random_records": len(dataset.random or ()),
            "basis": self.basis,
            "estimator": self.estimator and self.estimator.label,
            "halves": settings.halves,
            "unit": self.unit,
            "has_users": self.sees_audiences,
            "listed": dataset.listed or not exposure.claims.by_item,
            "attention": dataset.attention and dataset.attention.source,
            "in_value": self.utility is not None and dataset.log.value is not None,
            "by": settings.by,
            "baseline": baseline,
            "failure": _failure(tables["summary"], settings.fail_below),
            "min_exposures": least,
            "correlation": _correlation(kept),
            "worst_ratio": float(np.nanmin(exposure.ratio)),
            **group_fairness(exposure.got[offered], exposure.merit.share[offered] * exposure.got.sum()),
            **item_fairness(self.sums.exposure),
        }
        return Result(
            {**tables, "items": items, "statistics": _statistics(kept)}, facts, dataset.notes, dataset.counts
        )

    def _sliced(self) -> tuple[dict[str, pd.DataFrame], str]:
        """The tables of the slices, and the name of the one that the others are compared with."""
        names, by = self.dataset.segments, self.settings.by
        assert names is not None
        most = min(MOST_SLICES, MOST_CELLS // self.dataset.catalogue.n_groups)
        if len(names) > most:
            raise SimfairError(
                f"by={by} gives {len(names):,} slices, and with these groups the most is {most:,}. "
                "Choose a coarser column, or keep fewer rows with where."
            )
        parts = {str(name) or "(none)": part for name, part in slices.parted(self.exposure)}
        name = self.settings.baseline or slices.usual_baseline(parts)
        if name not in parts:
            raise SimfairError(f"by={by} gives no slice {name!r} to be the baseline. {suggest(name, parts)}")
        baseline, groups, differences = slices.Measures.of(parts[name], self.settings.seed), {}, {}
        for own in list(parts):
            part = parts.pop(own)
            groups[own] = self._groups(part)
            measures = slices.Measures.of(part, self.settings.seed)
            differences[own] = slices.difference(measures, baseline)
        differences[name][["low", "high", "p_value"]] = np.nan
        summary, compared = (
            pd.concat(tables, names=["slice"]).reset_index(level=0).reset_index(drop=True)
            for tables in (groups, differences)
        )
        return {
            "summary": self._judged(summary),
            "overall": self.summary,
            "differences": slices.corrected(compared),
        }, name

    def _items(self) -> pd.DataFrame:
        catalogue, sums, exposure = self.dataset.catalogue, self.sums, self.exposure
        columns = {
            "item": catalogue.item_ids,
            "group": catalogue.group_names[catalogue.group],
            "exposures": sums.rows,
            "observed_utility": rate(sums.clicks, sums.exposure),
            **({"fair_utility": self.utility.utility} if self.utility else {}),
            "shortfall": (share(exposure.owed) - share(sums.exposure)) * sums.rows.sum(),
        }
        if random := self.dataset.random:
            columns["random_exposures"] = np.bincount(random.item, minlength=catalogue.n_items)
            columns["random_ctr"] = rate(*count(random, catalogue.n_items))
        return pd.DataFrame(columns)


def _failure(summary: pd.DataFrame, floor: float | None) -> str | None:
    if not floor or (failed := summary[summary["fails"]]).empty:
        return None
    worst = failed.loc[failed["ratio"].idxmin()]
    where = f" in {shortened(str(worst['slice']))!r}" if "slice" in worst else ""
    groups = failed["group"].nunique()
    return (
        f"{groups:,} {'group is' if groups == 1 else 'groups are'} significantly under fail_below={floor:g}. "
        f"The worst is {shortened(str(worst['group']))!r}{where}, "
        f"at {worst['ratio']:.2f} ({worst['low']:.2f} to {worst['high']:.2f})."
    )


def _statistics(items: pd.DataFrame) -> pd.DataFrame:
    """Table 7."""
    return (
        items.drop(columns=["item", "group", "shortfall"]).describe().rename_axis("statistic").reset_index()
    )


def _correlation(items: pd.DataFrame) -> float:
    """Between observed CTR and random CTR, as in section 4.2. NaN without a random log."""
    both = items.reindex(columns=["observed_utility", "random_ctr"]).dropna()
    return correlation(*both.to_numpy().T)
