"""What is recorded of a replay beside its metrics, in the user's own ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simfair.experiments.bench import Arm, Bench, Rows
from simfair.experiments.trials import Trial
from simfair.experiments.uncertainty import method
from simfair.metrics.evaluator import group_sizes
from simfair.settings.recommender import title
from simfair.settings.replay import Schema
from simfair.simulation.replay import Replayed


def groups_table(bench: Bench, arms: Sequence[Arm], played: Sequence[Replayed]) -> pd.DataFrame:
    """Each arm's exposure by group. `closed_at` is the exposure that used up a group's records, if one did."""
    log, catalogue, evaluator = bench.trial.log, bench.trial.dataset.catalogue, bench.evaluator
    available, parts = group_sizes(log, catalogue), []
    for arm, replayed in zip(arms, played, strict=True):
        group = catalogue.group[log.item[replayed.order]]
        exposures, last = np.bincount(group, minlength=catalogue.n_groups), np.zeros(catalogue.n_groups)
        np.maximum.at(last, group, np.arange(1.0, len(group) + 1))
        part = {
            **arm.columns,
            "seed": bench.trial.seed,
            "group": catalogue.group_names,
            "exposures": exposures,
            "clicks": np.bincount(group, log.click[replayed.order], catalogue.n_groups).astype(np.int64),
            "exposure_share": exposures / len(group),
            "utility_share": evaluator.utility / evaluator.utility[evaluator.counted].sum(),
            "closed_at": np.where(exposures == available, last, np.nan),
        }
        parts.append(pd.DataFrame(part)[evaluator.counted])
    return pd.concat(parts, ignore_index=True)


def exposures_table(trial: Trial, arms: Sequence[Arm], played: Sequence[Replayed]) -> pd.DataFrame:
    """One row for each exposure of each arm. Text columns are categorical, as there may be many millions."""
    log, dataset, each = trial.log, trial.dataset, len(played[0].order)
    rows = np.concatenate([replayed.order for replayed in played])
    item = log.item[rows]
    columns = {
        **{
            name: pd.Categorical([arm.columns[name] for arm in arms]).repeat(each) for name in arms[0].columns
        },
        "seed": np.full(len(rows), trial.seed, np.min_scalar_type(trial.seed)),
        "step": np.tile(np.arange(1, each + 1, dtype=np.int32), len(arms)),
        "user": None
        if dataset.user_ids is None
        else pd.Categorical.from_codes(log.user[rows], dataset.user_ids),
        "item": pd.Categorical.from_codes(item, dataset.catalogue.item_ids),
        "group": pd.Categorical.from_codes(dataset.catalogue.group, dataset.catalogue.group_names)[item],
        "time": log.time[rows] if dataset.timed else None,
        "click": log.click[rows],
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None}, copy=False)


def recommender_rows(trial: Trial) -> Rows:
    """The recommender's accuracy and its whole log (Wang et al., Table 6), if there is a recommender."""
    if not trial.accuracy:
        return []
    whole = {
        "exposures": len(trial.log),
        "items": len(np.unique(trial.log.item)),
        "ctr": trial.log.click.mean(),
    }
    return [{"seed": trial.seed, **trial.accuracy, **whole}]


def describe(bench: Bench, settings: Schema) -> dict[str, Any]:
    """The facts that a view states."""
    n = len(bench.trial.log)
    whole = next(bench.evaluator.measure(np.arange(n), np.array([n])))
    return {
        "data": bench.trial.dataset.name,
        "recommender": title(settings.recommender),
        "records": len(bench.trial.log),
        "warmup": len(bench.replay.warmup),
        "until": settings.until,
        "n_groups": int(bench.evaluator.counted.sum()),
        "whole_inverse_hhi": whole["inverse_hhi"],
        "basis": bench.fair.basis,
        "intervals": method(settings),
    }
