"""How much attention each position of a slate gets.

P(click) = attention of the position × relevance. Rows of equal relevance at different positions reveal attention:
given how many clicks they have together, which of them got the clicks depends on nothing else.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.data.log import Attention, Dataset, Log
from simfair.errors import SimfairError

KNOTS = np.log([1, 2, 3, 4, 6, 10, 20, 50, 200, 2**15])  # log attention is linear in log rank between these
SLOPE, SLOPE_SPREAD, BEND_SPREAD = -0.5, 0.7, 0.3  # the prior on those lines
DEFAULT_ERROR = 0.3
RANKING_BIAS = 0.2  # an item ranks higher for users who like it more, which passes for attention
MOST_ROWS = 2_000_000
SOURCES = {
    "given": "are those given",
    "random": "were estimated from the random log",
    "pairs": "were estimated from users who met one item at several positions",
    "items": "were estimated from items shown at several positions",
    "default": "are 1/log2(1 + position), as the log cannot tell them; data.attention sets others",
}


def attend(dataset: Dataset, weights: Sequence[float] | None = None) -> Dataset:
    """The data set with each row weighed by its position: by `weights`, from the top, or by the best estimate."""
    logs = [log for log in (dataset.log, dataset.random) if log is not None and log.position is not None]
    depth = 1 + max((int(log.position.max(initial=0)) for log in logs), default=0)  # type: ignore[union-attr]
    if weights is not None and not logs:
        raise SimfairError(
            f"attention weighs positions, and {dataset.name} has none. Name their column as columns.position."
        )
    if depth == 1:
        return dataset
    if weights is None:
        attention = min(_estimates(dataset, depth), key=lambda estimate: estimate.error)
    else:
        attention = Attention(_checked(weights, depth), "given", 0.0)

    def weighed(log: Log) -> Log:
        if log.position is None:
            return log
        return replace(log, attention=attention.weights.astype(np.float32)[log.position])

    listed = ", ".join(f"{weight:.2f}" for weight in attention.weights[:5]) + ", ..." * (depth > 5)
    return replace(
        dataset,
        log=weighed(dataset.log),
        random=None if dataset.random is None else weighed(dataset.random),
        attention=attention,
        notes=(f"The weights of positions ({listed}) {SOURCES[attention.source]}.", *dataset.notes),
    )


def _checked(weights: Sequence[float], depth: int) -> Floats:
    given = np.asarray(weights, float)
    if len(given) < depth:
        raise SimfairError(
            f"attention has {len(given)} weights, and the log has {depth} positions. Give one for each."
        )
    if not (np.isfinite(given) & (given > 0)).all():
        raise SimfairError(f"attention is {list(weights)}. Give each position a weight above 0.")
    return given[:depth] / given[:depth].max()


def _estimates(dataset: Dataset, depth: int) -> Iterator[Attention]:
    yield Attention(1 / np.log2(2 + np.arange(depth)), "default", DEFAULT_ERROR)
    if (random := dataset.random) is not None and random.position is not None:
        yield _fit(random.item, random.position, random.click, depth, "random")
    log = dataset.log
    if len(log) > MOST_ROWS:
        log = log.take(np.flatnonzero(log.user % -(-len(log) // MOST_ROWS) == 0))
    if log.position is not None:
        by_item = _fit(log.item, log.position, log.click, depth, "items")
        yield by_item._replace(error=float(np.hypot(by_item.error, RANKING_BIAS)))
        pair = log.user.astype(np.int64) * dataset.catalogue.n_items + log.item
        yield _fit(pd.factorize(pair)[0], log.position, log.click, depth, "pairs")


def _fit(cell: Ints, position: Ints, click: Ints, depth: int, source: str) -> Attention:
    """Conditional maximum likelihood, where the rows of a cell are equally relevant."""
    telling = ((np.bincount(cell, click) > 0) & (np.bincount(cell) > 1))[cell]
    entry, keys = pd.factorize(cell[telling].astype(np.int64) * depth + position[telling])
    rows, clicks = np.bincount(entry), np.bincount(entry, click[telling])
    cell, position = pd.factorize(keys // depth)[0], keys % depth
    of_cell = np.bincount(cell, clicks)

    rank = np.log1p(np.arange(depth))
    basis = np.clip(rank[:, None] - KNOTS[:-1], 0, np.diff(KNOTS))[:, KNOTS[:-1] < rank[-1]]
    x, slopes = basis[position], np.full(basis.shape[1], SLOPE)
    prior = np.linalg.inv(SLOPE_SPREAD**2 + BEND_SPREAD**2 * np.eye(len(slopes)))
    for _ in range(12):
        mass = rows * np.exp(basis @ slopes)[position]
        part = mass / np.bincount(cell, mass)[cell]
        centred = x - np.column_stack([np.bincount(cell, part * column) for column in x.T])[cell]
        covariance = np.linalg.inv(centred.T * (part * of_cell[cell]) @ centred + prior)
        slopes += (step := np.clip(covariance @ (clicks @ centred - prior @ (slopes - SLOPE)), -0.5, 0.5))
        if np.abs(step).max() < 1e-3:
            break
    logs, tilt = basis @ slopes, rank @ basis / (rank @ rank)
    return Attention(np.exp(logs - logs.max()), source, float(np.sqrt(tilt @ covariance @ tilt)))
