"""From settings to the logs on which strategies are compared."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import unwrap
from pathlib import Path

import numpy as np

from simfair import recommenders
from simfair.arrays import Bools
from simfair.data.load import load, reload
from simfair.data.log import Dataset, Log
from simfair.data.split import split
from simfair.errors import SimfairError
from simfair.settings.comparison import ComparisonSettings
from simfair.settings.recommender import ScoresSettings
from simfair.settings.replay import Schema
from simfair.settings.warmup import OFFLINE_WARMUP, ONLINE_WARMUP, Warmup
from simfair.simulation.requests import answer_requests
from simfair.simulation.schedule import snapshots, warmup_records
from simfair.storage import fingerprint
from simfair.strategies import Custom
from simfair.utility.estimators import Estimator, prepare, split_items
from simfair.utility.items import PAPERS_TRAIN_SHARE


@dataclass(frozen=True, eq=False)
class Inputs:
    """The first seed's data set, and a fingerprint of every file that the run reads."""

    dataset: Dataset
    fingerprint: str


def read(settings: Schema) -> Inputs:
    dataset = load(settings.data, settings.seed)
    table = settings.recommender
    scores = recommenders.input_fingerprint(table) if isinstance(table, ScoresSettings) else None
    return Inputs(dataset, fingerprint(dataset.fingerprint, scores, *own_files(settings)))


def own_files(settings: ComparisonSettings) -> Iterator[bytes]:
    """The user's code and saved estimator. A change in them outdates a finished run."""
    for thing in [*settings.compared, *settings.plug_ins]:
        parts = (thing.score, thing.gate, thing.item_score) if isinstance(thing, Custom) else [thing]
        for part in filter(None, parts):
            module = sys.modules.get(getattr(unwrap(part), "__module__", ""))
            if (path := getattr(module, "__file__", None)) and not module.__name__.startswith("simfair."):  # type: ignore[union-attr]
                yield Path(path).read_bytes()
    if (model := getattr(settings.utility, "model", None)) and Path(model).is_file():
        yield Path(model).read_bytes()


@dataclass(frozen=True, eq=False)
class Trial:
    """A system's exposures, with all that one comparison on them needs."""

    dataset: Dataset  # where fair utility comes from
    log: Log  # the data set's own, or a recommender's answers to its requests
    warmup: Warmup
    seed: int
    estimator: Estimator | None = None
    accuracy: Mapping[str, float] = field(default_factory=dict)  # the recommender's
    notes: tuple[str, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def _present(self) -> Bools:
        present = np.zeros(self.dataset.n_users, np.bool_)
        present[self.log.user] = True
        return present

    def halves(self, number: int) -> Iterator[Trial]:
        """The `number`-th division of the users into two halves, each with a seed of its own."""
        rng = np.random.default_rng([self.seed, number, 1])
        chosen = np.zeros(self.dataset.n_users, np.bool_)
        for users in (np.flatnonzero(self._present), np.flatnonzero(~self._present)):
            chosen[rng.permutation(users)[: len(users) // 2]] = True
        for half in (chosen, ~chosen):
            yield self._among(half, int(rng.integers(2**31)))

    def _among(self, users: Bools, seed: int) -> Trial:
        def keep(log: Log) -> Log:
            return log.take(np.flatnonzero(users[log.user]))

        whole = self.dataset
        dataset = replace(whole, log=keep(whole.log), random=whole.random and keep(whole.random))
        log = dataset.log if self.log is whole.log else keep(self.log)
        if not len(log):
            raise SimfairError("The log has one user, so there are no users to subsample. Set halves=0.")
        return Trial(dataset, log, self.warmup.halved(), seed, self.estimator)


def trials(settings: Schema, first: Dataset) -> Iterator[Trial]:
    """One trial for each seed."""
    return (trial_of(settings, first, seed) for seed in settings.seeds)


def trial_of(settings: Schema, first: Dataset, seed: int) -> Trial:
    dataset = reload(settings.data, first, settings.seed, seed)
    notes, counts, accuracy = [*dataset.notes], {**dataset.counts}, {}
    training = None
    if train_share := _train_share(settings):
        training, dataset = split_items(dataset, train_share, seed)
        notes.append(
            f"Set {train_share:.0%} of the items aside to train estimators, and replayed the others' log."
        )
    predicted = next((source for source in settings.sources if source.name == "predicted"), None)
    estimator = prepare(predicted, training, seed) if predicted else None
    log = dataset.log
    if settings.recommender:
        parts = split(dataset, settings.data)
        lists = recommenders.recommend(dataset, parts, settings.recommender, seed)
        log = answer_requests(parts.requests, lists.offsets, lists.items, parts.test)
        notes += [*parts.notes, *lists.notes]
        counts |= {**parts.counts, "requests_unanswered": len(parts.requests) - len(log)}
        accuracy = {**lists.accuracy}
        if counts["requests_unanswered"]:
            notes.append(
                f"Dropped {counts['requests_unanswered']:,} requests of users whose list was used up."
            )
    warmup = _warmup(settings, log, dataset.catalogue.n_items, notes)
    return Trial(dataset, log, warmup, seed, estimator, accuracy, tuple(notes), counts)


def _train_share(settings: Schema) -> float:
    if settings.train_share is not None:
        return settings.train_share
    return (
        PAPERS_TRAIN_SHARE
        if settings.data.name in ("synthetic", "kwai_fair") and not settings.recommender
        else 0
    )


def _warmup(settings: Schema, log: Log, n_items: int, notes: list[str]) -> Warmup:
    required = snapshots(len(log), settings.until)[-1]
    rule = settings.chosen_warmup or (OFFLINE_WARMUP if settings.recommender else ONLINE_WARMUP)
    count = len(warmup_records(log, n_items, rule))
    if rule is ONLINE_WARMUP and count > required / 2:
        notes.append(
            f"Warmed up on the first 3% of the log, since each item's first 100 exposures make "
            f"{count / len(log):.0%} of it."
        )
        rule = OFFLINE_WARMUP
        count = len(warmup_records(log, n_items, rule))
    if count >= required:
        raise SimfairError(
            f"The warm-up takes {count:,} of the {len(log):,} records and until={settings.until:g} stops at "
            f"{required:,}, so the agent would never act. Shorten the warm-up or raise until."
        )
    return rule
