"""Each user's best unseen items with their scores: the candidates that a re-ranker is given."""

from dataclasses import replace

import numpy as np

from simfair.data.log import Dataset
from simfair.data.split import Split
from simfair.recommenders.histories import offsets_of
from simfair.recommenders.lists import Task
from simfair.recommenders.offline import fit, key_of
from simfair.settings.recommender import RecommenderSettings
from simfair.storage import Arrays, cached


def shortlists(
    dataset: Dataset, split: Split, settings: RecommenderSettings, seed: int, depth: int
) -> Arrays:
    """User u has `items` and `scores` from `offsets[u]` up to `offsets[u + 1]`, best first. There are also `notes`."""

    def build() -> Arrays:
        task = Task.of(split, dataset.n_users, dataset.catalogue.n_items)
        task = replace(task, wanted=np.where(task.wanted > 0, depth, 0))
        batches, notes = fit(dataset, split, task, settings, seed)
        items, scores = [np.zeros(0, np.int32)] * dataset.n_users, [np.zeros(0)] * dataset.n_users
        for batch in batches:
            for user, start, stop in zip(batch.users, batch.start, batch.stop, strict=True):
                own, values = batch.items[start:stop], batch.scores[start:stop]
                seen = task.seen.item[task.seen.offsets[user] : task.seen.offsets[user + 1]]
                unseen = np.flatnonzero(~np.isin(own, seen) & np.isfinite(values))
                best = unseen[np.argsort(-values[unseen], kind="stable")[:depth]]
                items[user], scores[user] = own[best], values[best]
        return {
            "offsets": offsets_of(np.array([len(own) for own in items])),
            "items": np.concatenate(items, dtype=np.int32),
            "scores": np.concatenate(scores, dtype=np.float64),
            "notes": np.array(notes, np.str_),
        }

    return cached(f"recommenders/{settings.name}-{key_of(dataset, split, settings, seed)}-{depth}", build)
