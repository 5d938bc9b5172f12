"""How well can fair utility be predicted from a system's log? (Wang et al., section 5.)"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats
from simfair.data.load import reload
from simfair.data.log import Dataset
from simfair.errors import SimfairError
from simfair.experiments.utility_inputs import Inputs, read
from simfair.metrics.accuracy import accuracy, noise_limit
from simfair.progress import tracked
from simfair.results.result import Result
from simfair.settings.estimate_utility import Schema
from simfair.settings.utility import WINDOWED
from simfair.utility.counts import count, rate
from simfair.utility.estimators import Estimator
from simfair.utility.estimators.base import TooLittleDataError, Windows
from simfair.utility.estimators.registry import ESTIMATORS, to_arrays
from simfair.utility.items import PAPERS_TRAIN_SHARE, earliest_items, folds_of_items, without_answers

__all__ = ["read", "run"]

FOLDS = 5
FEWEST_SCORED = 10
UNREAD = Windows(0, 0)  # for an estimator that reads no windows


@dataclass(eq=False)
class Estimates:
    """What the estimators say of one data set. The keys are (name, windows)."""

    values: dict[tuple[str, Windows], Floats]
    tested: Bools  # the items that no estimator was trained on
    split: str = ""
    fitted: dict[tuple[str, Windows], Estimator] = field(default_factory=dict)
    skipped: dict[str, list[str]] = field(default_factory=dict)  # estimators, by the reason


def run(settings: Schema, inputs: Inputs) -> Result:
    results = []
    for seed in settings.seeds:
        dataset = reload(settings.data, inputs.dataset, settings.seed, seed)
        estimates = _apply(inputs.estimator, dataset) if inputs.estimator else _train(settings, dataset, seed)
        results.append(_score(dataset, estimates, seed))
    first, summary = (
        results[0],
        pd.concat([result.tables["summary"] for result in results], ignore_index=True),
    )
    return Result({**first.tables, "summary": summary}, first.facts, first.notes, first.counts, first.arrays)


def _apply(estimator: Estimator, dataset: Dataset) -> Estimates:
    values = estimator.estimate(dataset.log, dataset.catalogue, dataset.n_users)
    key = estimator.name, getattr(estimator, "windows", UNREAD)
    return Estimates({key: values}, np.ones(len(values), np.bool_), "The estimator was read from a file")


def _train(settings: Schema, dataset: Dataset, seed: int) -> Estimates:
    """Estimators read the whole system log, but the random exposures of their training items only."""
    catalogue = dataset.catalogue
    folds, split = _folds(settings, dataset, seed)
    trainings = [without_answers(dataset, hidden) for hidden in folds]
    estimates = Estimates({}, np.logical_or.reduce(folds), split)
    keys = {
        (name, Windows(*windows) if name in WINDOWED else UNREAD): None
        for name in settings.estimators
        for windows in settings.windows
    }
    for name, windows in tracked("Fitting estimators", keys):
        values = np.full(catalogue.n_items, np.nan)
        try:
            for hidden, training in zip(folds, trainings, strict=True):
                estimator = ESTIMATORS[name].fit(training, windows, seed)
                values[hidden] = estimator.estimate(dataset.log, catalogue, dataset.n_users)[hidden]
        except TooLittleDataError as error:
            estimates.skipped.setdefault(str(error), []).append(name)
            continue
        estimates.values[name, windows] = values
        if dataset.random and seed == settings.seed:
            estimates.fitted[name, windows] = (
                estimator if len(folds) == 1 else estimator.fit(dataset, windows, seed)
            )
    if not estimates.values:
        raise SimfairError(" ".join(estimates.skipped))
    return estimates


def _folds(settings: Schema, dataset: Dataset, seed: int) -> tuple[list[Bools], str]:
    """The items that are hidden from training in turn, and how they were chosen."""
    catalogue = dataset.catalogue
    if not dataset.random:
        return [np.ones(catalogue.n_items, np.bool_)], "Nothing was trained"
    if settings.folds or (catalogue.upload is None and not settings.train_share):
        folds = settings.folds or FOLDS
        return folds_of_items(catalogue.n_items, folds, seed), f"Out of fold, with the items in {folds} folds"
    share = settings.train_share or PAPERS_TRAIN_SHARE
    which = "a random" if catalogue.upload is None else "the earliest"
    return [
        ~earliest_items(catalogue, share, seed)
    ], f"Trained on {which} {share:.0%} of the items, scored on the rest"


def _score(dataset: Dataset, estimates: Estimates, seed: int) -> Result:
    catalogue, log = dataset.catalogue, dataset.log
    clicks, exposures = count(log, catalogue.n_items)
    random = count(dataset.random, catalogue.n_items)
    target = rate(*random) if dataset.true_utility is None else dataset.true_utility
    values = {
        ("observed", UNREAD): np.nan_to_num(rate(clicks, exposures), nan=log.click.mean()),
        **estimates.values,
    }
    scored = estimates.tested & np.isfinite(target)
    summary = pd.DataFrame(
        [(name, *windows) for name, windows in values], columns=["estimator", "window", "steps"]
    )
    facts = {"data": dataset.name, "split": estimates.split, "scored": int(scored.sum()), "target": None}
    if scored.sum() >= FEWEST_SCORED:
        summary = summary.join(
            accuracy(np.array([value[scored] for value in values.values()]), target[scored])
        )
        summary.loc[summary["estimator"] == "constant", "pcc"] = np.nan  # it varies only between folds
        facts["target"] = "random CTR" if dataset.true_utility is None else "true utility"
        if dataset.true_utility is None:
            facts["limit"] = noise_limit(target[scored], random[1][scored])
    else:
        summary = summary.assign(rmse=np.nan, mae=np.nan, pcc=np.nan)
    items = {
        "item": catalogue.item_ids,
        "group": catalogue.group_names[catalogue.group],
        "exposures": exposures,
    }
    items |= {"target": target, **{_column(*key): value for key, value in values.items()}}

    notes = [*dataset.notes]
    notes += [
        f"Skipped {', '.join(dict.fromkeys(names))}. {reason}" for reason, names in estimates.skipped.items()
    ]
    for needed in sorted({size * steps for _, (size, steps) in values}):
        if short := np.count_nonzero(exposures[estimates.tested] < needed):
            notes.append(
                f"Windows need {needed:,} exposures, so items with fewer ({short:,}) get the training mean."
            )
    arrays = {
        f"estimator_{_column(*key)}": to_arrays(estimator) for key, estimator in estimates.fitted.items()
    }
    summary[["window", "steps"]] = summary[["window", "steps"]].astype("Int64").replace(0, pd.NA)
    tables = {"summary": summary.assign(seed=seed), "items": pd.DataFrame(items)[estimates.tested]}
    return Result(tables, facts, notes, dataset.counts, arrays)


def _column(name: str, windows: Windows) -> str:
    return name if windows == UNREAD else f"{name}_{windows.size}x{windows.steps}"
