"""One ranked list for each user of a split, from any recommender, made once and kept in the cache."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from simfair.arrays import Ints
from simfair.data.log import Dataset
from simfair.data.split import Split
from simfair.recommenders import scores
from simfair.recommenders.lists import Candidates, Task, accuracy, every_item, rank
from simfair.recommenders.pd import Pd
from simfair.recommenders.popular import Popular
from simfair.settings.recommender import RecommenderSettings
from simfair.storage import Arrays, cached, fingerprint

LIBRARIES = ("numba", "numpy", "recbole", "scipy", "torch")
UNSEEDED = ("popular", "scores")
WEIGHED = "The recommender weighed each click by the inverse of its position's attention."
UNWEIGHED = "ENMF's loss cannot weigh clicks, so it favours the items that the log shows high up."


@dataclass(frozen=True, eq=False)
class Recommendations:
    """User u's list is `items[offsets[u]:offsets[u + 1]]`, best first, without their earlier positives.

    It has one item for each of their requests, or fewer if the recommender has no more to offer.
    """

    offsets: Ints
    items: Ints
    accuracy: Mapping[str, float]  # hr@5, ndcg@5, hr@10, ndcg@10
    notes: tuple[str, ...]


def recommend(dataset: Dataset, split: Split, settings: RecommenderSettings, seed: int) -> Recommendations:
    """Fit on the training positives, stop early on the validation ones, and rank items for every user kept."""

    def build() -> Arrays:
        task = Task.of(split, dataset.n_users, dataset.catalogue.n_items)
        candidates, notes = fit(dataset, split, task, settings, seed)
        if split.train.attention is not None and settings.name != "scores":
            notes.append(UNWEIGHED if getattr(settings, "model", None) == "ENMF" else WEIGHED)
        offsets, items, hits = rank(task, candidates)
        measured = accuracy(hits[task.users], task.held_out.lengths[task.users])
        metrics = {name: np.array(value) for name, value in measured.items()}
        return {"offsets": offsets, "items": items, "notes": np.array(notes, np.str_), **metrics}

    stored = cached(f"recommenders/{settings.name}-{key_of(dataset, split, settings, seed)}", build)
    measured = {name: float(value) for name, value in stored.items() if "@" in name}
    return Recommendations(stored["offsets"], stored["items"], measured, tuple(stored["notes"].tolist()))


def input_fingerprint(settings: RecommenderSettings) -> str:
    """A digest of the files that the recommender reads; empty if it reads none."""
    return scores.digest(settings) if settings.name == "scores" else ""


def key_of(dataset: Dataset, split: Split, settings: RecommenderSettings, seed: int) -> str:
    logs = (split.train, split.valid, split.test, split.requests)
    return fingerprint(
        dataset.fingerprint,
        *(column for log in logs for column in (log.user, log.item, log.time)),
        settings.model_dump(),
        input_fingerprint(settings),
        None if settings.name in UNSEEDED else int(seed),
        *(source.read_bytes() for source in sorted(Path(__file__).parent.rglob("*.py"))),
        *map(version, LIBRARIES),
    )


def fit(
    dataset: Dataset, split: Split, task: Task, settings: RecommenderSettings, seed: int
) -> tuple[Iterable[Candidates], list[str]]:
    if settings.name == "popular":
        popular = Popular(task.n_items)
        popular.fit(split.train)
        return [popular.candidates(task)], []
    if settings.name == "scores":
        return scores.candidates(settings, dataset, task)
    if settings.name == "pd":
        model = Pd(settings, dataset.n_users, task.n_items, seed)
        model.fit(split.train, settings.epochs)
        return every_item(model.scores, task.users, task.n_items), []
    if settings.name in ("kda", "tisasrec"):
        dataset.require(f"Unlike buir, pd and popular, recommender={settings.name}", times=True)
    from simfair.recommenders.training import train  # loads torch and RecBole

    candidates, note = train(split, task, dataset.catalogue.group, settings, seed)
    return candidates, [note]
