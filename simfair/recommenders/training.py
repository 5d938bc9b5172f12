"""Train a RecBole model on a split, stopping early on the validation clicks."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from simfair.arrays import Ints
from simfair.data.split import Split
from simfair.progress import progress
from simfair.recommenders.histories import Histories
from simfair.recommenders.lists import DEPTH, Candidates, Task, accuracy, every_item, in_batches, rank, search
from simfair.recommenders.network import Network
from simfair.settings.recommender import TorchSettings

CUTOFF = 5  # of the validation NDCG
PLATEAU, PATIENCE = 5000, (10, 30)  # steps; the fewest and the most epochs


def train(
    split: Split, task: Task, group: Ints, settings: TorchSettings, seed: int
) -> tuple[Iterator[Candidates], str]:
    """The best epoch's candidates for `task`, and a sentence on how training went."""
    users, n_users = task.users, len(task.wanted)
    # The model has no rows for the users whom the split left out, who may be the most.
    clicks, valid = (Histories.of(n_users, log).renumbered(users) for log in (split.train, split.valid))
    test = Task(task.seen.renumbered(users), task.held_out.renumbered(users), task.wanted[users], len(group))
    training, sampling = np.random.default_rng(seed).spawn(2)
    network = Network(settings, clicks, group, training)
    sample = np.sort(sampling.permutation(len(users))[: settings.validation_users])
    note = stop_early(network, Task(clicks, valid, np.zeros_like(users), len(group)), sample)

    def ranked() -> Iterator[Candidates]:
        with progress(f"Ranking with {network.name}", len(users)) as advance:
            for batch in candidates(network, test, test.users):
                yield batch._replace(users=users[batch.users])
                advance(len(batch.users))

    return ranked(), note


def stop_early(network: Network, validation: Task, users: Ints) -> str:
    """Train until the validation NDCG has stalled, and go back to the best epoch."""
    if not network.trainable:
        return f"{network.name} is solved directly, without epochs."
    settings, best, best_epoch = network.settings, -1.0, 0
    waiting = patience(network)
    with progress(f"Training {network.name}", settings.epochs) as advance:
        for epoch in range(1, settings.epochs + 1):
            network.epoch()
            if (ndcg := validate(network, validation, users)) > best:
                best, best_epoch, snapshot = ndcg, epoch, network.snapshot()
                summary = f"epoch {epoch} (validation NDCG@{CUTOFF} {ndcg:.4f})"
            advance()
            if epoch == best_epoch + waiting:
                break
    network.restore(snapshot)
    return f"Trained {network.name} to epoch {epoch}, and kept {summary}."


def patience(network: Network) -> int:
    """A plateau lasts for a number of steps, which on a small log is many epochs."""
    if isinstance(given := network.settings.patience, int):
        return given
    steps = -(-len(network.batches.rows) // network.batches.size)
    return int(np.clip(-(-PLATEAU // max(steps, 1)), *PATIENCE))


def validate(network: Network, task: Task, users: Ints) -> float:
    """The NDCG of `users`, each of whom has one held-out click and counts with its weight."""
    hits = rank(task, candidates(network, task, users, validating=True)).hits
    weight = task.held_out.weight
    own = None if weight is None else weight[task.held_out.offsets[users]]
    return accuracy(hits[users], np.ones_like(users), own)[f"ndcg@{CUTOFF}"]


def candidates(network: Network, task: Task, users: Ints, validating: bool = False) -> Iterator[Candidates]:
    """Each user asks at the time of their first held-out click. Validation needs only that click's place."""
    first = task.held_out.offsets[:-1]
    now = task.held_out.time[first]
    whole, score = partial(network.scores, task.seen, now), partial(network.scores_of, task.seen, now)
    if not network.bounded:
        yield from every_item(whole, users, task.n_items)
        return
    for batch in in_batches(users, task.n_items):
        wanted, bar = np.maximum(task.wanted[batch], DEPTH), np.full(len(batch), np.inf)
        if validating:
            wanted[:], bar = CUTOFF, score(batch, task.held_out.item[first[batch], None])[:, 0]
        yield search(score, network.bounds(task.seen, now, batch), batch, task.seen, wanted, bar)
