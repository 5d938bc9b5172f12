"""PD and PDA (Zhang et al., SIGIR 2021): matrix factorisation that separates interest from popularity."""

from dataclasses import replace

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import vectorised
from simfair.data.log import Log
from simfair.recommenders.histories import Histories, NegativeSampler, click_weights
from simfair.settings.recommender import PdSettings

# What `strategy=pd` trains with. A test holds it equal to conf/recommender/pd.yaml.
AS_STRATEGY = PdSettings(
    name="pd",
    score="pd",
    gamma=0.1,
    trend=0.0,
    stages=10,
    embedding_size=64,
    epochs=20,
    batch_size=2048,
    learning_rate=1e-2,
    penalty=1e-3,
)
WEIGHT, GRADIENT, MEAN, SQUARE = range(4)


class Pd:
    """Users' and items' vectors. A user with no click yet has the mean of the others' vectors."""

    def __init__(self, settings: PdSettings, n_users: int, n_items: int, seed: int) -> None:
        self._settings, self._rng, self._steps = settings, np.random.default_rng(seed), 0
        # Users, then items. A row's optimiser state lies beside it, so one fetch from memory brings both.
        self._state = np.zeros((n_users + n_items, 4, settings.embedding_size), np.float32)
        self.users, self.items = np.split(self._state[:, WEIGHT], [n_users])
        for table in (self.users, self.items):
            bound = np.sqrt(6 / sum(table.shape))
            table[:] = (2 * self._rng.random(table.shape, np.float32) - 1) * bound
        self.boost = np.ones(n_items)

    def fit(self, log: Log, epochs: int) -> None:
        """Train on from the present vectors. Negatives are drawn from the items that `log` shows."""
        settings, rng, n_users = self._settings, self._rng, len(self.users)
        clicks = log.take(np.flatnonzero(log.click))
        if not len(clicks):
            return
        n_stages = min(settings.stages, len(clicks))
        stage = np.arange(len(clicks)) * n_stages // len(clicks)
        shares = popularity(stage, clicks.item, len(self.items), click_weights(clicks))
        weights = (shares**settings.gamma).astype(np.float32)
        histories = Histories.of(n_users, replace(clicks, time=stage.astype(np.float64)))
        sampler = NegativeSampler(histories, np.flatnonzero(np.bincount(log.item)))
        active, stage = np.flatnonzero(histories.lengths), histories.time.astype(np.int64)
        for _ in range(epochs):
            users = active[rng.integers(len(active), size=len(clicks))]
            rows = histories.pick(users, rng)
            items = np.stack([histories.item[rows], sampler.draw(users, rng)], axis=1)
            self.learn(users, items, weights[stage[rows, None], items])
        self.users[histories.lengths == 0] = self.users[active].mean(axis=0)
        if settings.score == "pda":
            forecast = shares[-1] + settings.trend * (shares[-1] - shares[max(n_stages - 2, 0)])
            self.boost = np.clip(forecast, 1e-9, 1) ** settings.gamma

    def learn(self, users: Ints, items: Ints, weights: Floats) -> None:
        """One pass over examples: each a user, a positive and a negative item, and their popularity^γ."""
        settings, rows = self._settings, np.column_stack([users, items + len(self.users)])
        due = np.zeros(len(self._state), np.bool_)
        for first in range(0, len(rows), settings.batch_size):
            self._steps += 1
            rate = settings.learning_rate * np.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
            batch = slice(first, first + settings.batch_size)
            _step(
                self._state, rows[batch], weights[batch], due, np.float32(settings.penalty), np.float32(rate)
            )

    def scores(self, users: Ints, now: float = 0.0) -> Floats:
        """Users × items."""
        return matching(self.users[users] @ self.items.T) * self.boost


def popularity(stage: Ints, item: Ints, n_items: int, weight: Floats | None = None) -> Floats:
    """Stages × items: an item's clicks in a stage, scaled so that the fewest are 0 and the most are 1."""
    counts = np.bincount(stage * n_items + item, weight, (stage[-1] + 1) * n_items).reshape(-1, n_items)
    above = counts - counts.min(axis=1, keepdims=True)
    span = above.max(axis=1, keepdims=True)
    return np.divide(above, span, out=np.ones(above.shape), where=span > 0)


def matching(x: Floats) -> Floats:
    """exp(x) up to 0, then x + 1."""
    return np.exp(np.minimum(x, 0), dtype=np.float64) + np.maximum(x, 0)


def score_records(
    train: Log, records: Log, n_users: int, n_items: int, seed: int, settings: PdSettings | None = None
) -> Floats:
    """Train on `train`, and score each record's user and item. With no click to learn from, all score 1."""
    if not train.click.any():
        return np.ones(len(records))
    settings = settings or AS_STRATEGY
    users, items = _compact(train.user[train.click > 0], n_users), _compact(train.item, n_items)
    model = Pd(settings, users.max() + 1, items.max() + 1, seed)
    model.items[0] = 0
    model.fit(replace(train, user=users[train.user], item=items[train.item]), settings.epochs)
    tables = (np.ascontiguousarray(model.users), np.ascontiguousarray(model.items))
    scores = np.empty(len(records))
    _score(scores, users[records.user], items[records.item], *tables, model.boost)
    return scores


def _compact(present: Ints, size: int) -> Ints:
    """New codes from 1 for those `present`. All the others share code 0, and so one vector."""
    found = np.bincount(present, minlength=size) > 0
    return np.cumsum(found, dtype=np.int32) * found


@vectorised
def _score(scores: Floats, user: Ints, item: Ints, users: Floats, items: Floats, boost: Floats) -> None:
    for row in range(len(user)):
        x = np.float32(0)
        for j in range(users.shape[1]):
            x += users[user[row], j] * items[item[row], j]
        scores[row] = (np.exp(np.float64(x)) if x < 0 else np.float64(x) + 1) * boost[item[row]]


@vectorised
def _step(
    state: Floats, rows: Ints, weights: Floats, due: Bools, penalty: np.float32, rate: np.float32
) -> None:
    """One step of Adam on the rows in the batch alone, so that its cost does not grow with the tables."""
    width, share = state.shape[2], np.float32(1 / len(rows))
    decay = penalty * share
    for k in range(len(rows)):
        user, good, bad = rows[k, 0], rows[k, 1], rows[k, 2]
        due[user] = due[good] = due[bad] = True
        x = y = np.float32(0)
        for j in range(width):
            x += state[user, WEIGHT, j] * state[good, WEIGHT, j]
            y += state[user, WEIGHT, j] * state[bad, WEIGHT, j]
        up = weights[k, 0] * (np.exp(x) if x < 0 else np.float32(1))  # the slopes of both weighted scores
        down = weights[k, 1] * (np.exp(y) if y < 0 else np.float32(1))
        slope = share / (1 + np.exp((up if x < 0 else up * (x + 1)) - (down if y < 0 else down * (y + 1))))
        a, b = np.float32(-slope * up), np.float32(slope * down)
        for j in range(width):
            pull = a * state[good, WEIGHT, j] + b * state[bad, WEIGHT, j]
            state[user, GRADIENT, j] += pull + decay * state[user, WEIGHT, j]
        for j in range(width):
            state[good, GRADIENT, j] += a * state[user, WEIGHT, j] + decay * state[good, WEIGHT, j]
        for j in range(width):
            state[bad, GRADIENT, j] += b * state[user, WEIGHT, j] + decay * state[bad, WEIGHT, j]
    for k in range(rows.size):
        row = rows[k // 3, k % 3]
        if due[row]:
            due[row] = False
            for j in range(width):
                gradient, mean, square = state[row, GRADIENT, j], state[row, MEAN, j], state[row, SQUARE, j]
                mean += np.float32(0.1) * (gradient - mean)
                square += np.float32(0.001) * (gradient * gradient - square)
                state[row, WEIGHT, j] -= rate * mean / (np.sqrt(square) + np.float32(1e-8))
                state[row, GRADIENT, j], state[row, MEAN, j], state[row, SQUARE, j] = 0, mean, square
