"""A strategy run over a whole table of candidates."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.data.frames import catalogue_of, column_of, item_codes, refuse_rows
from simfair.data.log import Catalogue
from simfair.errors import SimfairError
from simfair.serving import merit as merits
from simfair.serving.inventory import LARGEST_SCORE, first_fault
from simfair.strategies.base import Strategy
from simfair.strategies.grouped import for_slates
from simfair.strategies.guarantee import Guarantee, Requirement
from simfair.strategies.slate import EMPTY, Setup, SlateStrategy, Stream

LISTED = 3  # groups that a warning names


@dataclass(frozen=True, eq=False)
class Candidates:
    """A table or a matrix of scores, checked and in order of request."""

    stream: Stream
    catalogue: Catalogue
    frame: pd.DataFrame | None = None  # the table, if it was one
    rows: Ints | None = (
        None  # the frame's row for each of the stream's candidates, if they are in another order
    )
    requests: Any = None  # of a matrix: the label of each request

    def merit(self, merit: merits.Merit) -> Floats:
        """Each group's share."""
        catalogue, stream, rule = self.catalogue, self.stream, merits.rule_of(merit)
        amounts = (
            merits.by_group(merit, catalogue.group_names) if rule == "table" else np.zeros(catalogue.n_groups)
        )
        if rule == "score":
            if stream.scores.min(initial=0) < 0:
                raise SimfairError(merits.NEGATIVE_SCORE)
            amounts = np.bincount(stream.groups, stream.scores, catalogue.n_groups).astype(np.float64)
        return merits.shares(merits.weights(rule, catalogue.totals(np.ones(catalogue.n_items)), amounts))

    def setup(self, merit: Floats, attention: Floats, horizon: int | None = None, seed: int = 0) -> Setup:
        horizon = horizon or max(len(self.stream.starts) - 1, 1)
        labels = self.catalogue.group_names.tolist()
        return Setup(
            merit, np.zeros(len(merit)), attention, np.random.default_rng(seed), horizon, labels=labels
        )

    def shown(self, slates: Ints) -> pd.DataFrame:
        """The slates' rows, each with its position from 1."""
        filled, stream = slates != EMPTY, self.stream
        chosen, position = (
            slates[filled],
            np.broadcast_to(np.arange(slates.shape[1]) + 1, slates.shape)[filled],
        )
        if self.frame is not None:
            return self.frame.take(chosen if self.rows is None else self.rows[chosen]).assign(
                position=position
            )
        items = self.catalogue.item_ids[stream.items[chosen]]
        return pd.DataFrame(
            {
                "request": self.requests[np.nonzero(filled)[0]],
                "item": items,
                "score": stream.scores[chosen],
                "position": position,
            }
        )


def rerank(
    candidates: Any,
    items: pd.DataFrame | pd.Series,
    strategy: Strategy | None = None,
    *,
    merit: merits.Merit = "size",
    slate: int = 10,
    horizon: int | None = None,
    position_bias: ArrayLike | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The rows of `candidates` that are shown, with their `position` from 1.

    `candidates` has the columns request, item and score, with the requests in order of arrival. It may also be a
    dense or sparse matrix of requests × the rows of `items`, in which -inf or a cell not stored is no candidate.
    The rest is as for `Reranker`, but `horizon` is by default all the requests. Groups that fell short of a floor are
    named in a warning, and listed in the result's `attrs["shortfalls"]`.
    """
    attention, ranker = (
        merits.slots(slate, position_bias),
        slate_strategy(Guarantee() if strategy is None else strategy),
    )
    horizon = None if horizon is None else merits.whole(horizon, "horizon", 1e15)
    found = candidates_of(candidates, catalogue_of(items))
    shown = found.shown(
        ranker.rank_all(found.setup(found.merit(merit), attention, horizon, seed), found.stream)
    )
    shown.attrs["shortfalls"] = []
    if isinstance(ranker, Requirement) and ranker.shortfalls(ever=True):
        short = shortfalls_of(ranker, found.catalogue.group_names, ever=True)
        shown.attrs["shortfalls"] = short.reset_index().to_dict("records")
        if (short["met"] < 0.99).any():
            warnings.warn(described(short), stacklevel=2)
    return shown


def slate_strategy(strategy: Any) -> SlateStrategy:
    if not isinstance(strategy, Strategy):
        raise SimfairError(
            f"strategy is {strategy!r}. Give one such as simfair.strategies.Guarantee(floor=0.8)."
        )
    return for_slates(strategy)


def shortfalls_of(strategy: SlateStrategy, labels: pd.Index, ever: bool = False) -> pd.DataFrame:
    """By group, worst first."""
    short = strategy.shortfalls(ever) if isinstance(strategy, Requirement) else {}
    table = pd.DataFrame(short.values(), labels[list(short)].rename("group"), ["met", "cause"])
    return table.astype({"met": float}).sort_values("met", kind="stable")


def described(short: pd.DataFrame) -> str:
    worst = "; ".join(
        f"{g!r} got {met:.1%} of its due, as {why}" for g, met, why in short[:LISTED].itertuples()
    )
    return f"{len(short):,} group{'s' * (len(short) > 1)} fell short: {worst}{'; ...' if len(short) > LISTED else '.'}"


def candidates_of(given: Any, catalogue: Catalogue) -> Candidates:
    if isinstance(given, pd.DataFrame):
        return _from_table(given, catalogue)
    if not hasattr(given, "tocsr"):
        given = np.asarray(given)
    if given.ndim != 2 or given.shape[1] != catalogue.n_items or given.dtype.kind not in "biuf":
        raise SimfairError(
            "candidates must be a DataFrame of request, item and score, or a matrix of numbers with a column for "
            f"each of the {catalogue.n_items:,} items. It has shape {given.shape} and dtype {given.dtype}."
        )
    if isinstance(given, np.ndarray):
        offered = given != -np.inf
        sizes, scores = offered.sum(axis=1), given[offered]
        codes = np.broadcast_to(np.arange(catalogue.n_items, dtype=np.int32), given.shape)[offered]
    else:
        matrix = given.tocsr().sorted_indices()
        sizes, scores, codes = np.diff(matrix.indptr), matrix.data, matrix.indices.astype(np.int32)
    requests = np.flatnonzero(sizes)
    stream, fault = checked(
        np.append(0, sizes[requests].cumsum()), scores.astype(np.float64, copy=False), codes, catalogue
    )
    if fault >= 0:
        raise SimfairError(
            f"candidates, row {requests[np.searchsorted(stream.starts, fault, 'right') - 1]}, column {codes[fault]}: "
            f"{scores[fault]} is stored twice or is no finite score. In a dense matrix, -inf marks no candidate."
        )
    return Candidates(stream, catalogue, requests=requests)


def _from_table(frame: pd.DataFrame, catalogue: Catalogue) -> Candidates:
    request, item = (column_of(frame, role, "candidates") for role in ("request", "item"))
    score = column_of(frame, "score", "candidates")
    starts, rows = requests_of(request)
    numbers = score if score.dtype.kind in "biuf" else pd.to_numeric(score, errors="coerce")
    scores, codes = (
        numbers.to_numpy(np.float64, True, np.nan),
        item_codes(item, catalogue.item_ids, "candidates"),
    )
    stream, fault = checked(
        starts, *((scores, codes) if rows is None else (scores[rows], codes[rows])), catalogue
    )
    if fault >= 0:
        bad = np.arange(len(frame)) == (fault if rows is None else rows[fault])
        refuse_rows(
            bad & ~(np.abs(scores) < LARGEST_SCORE),
            score,
            "is no finite score; leave the row out",
            "candidates",
        )
        refuse_rows(bad, item, "is in its request twice; keep one row", "candidates")
    return Candidates(stream, catalogue, frame, rows)


def requests_of(column: pd.Series) -> tuple[Ints, Ints | None]:
    """Where each request starts, and the order that brings its rows together, if they are apart."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        labels = column.to_numpy()
    else:
        labels = column.cat.codes.to_numpy() if column.dtype == "category" else pd.factorize(column)[0]
        refuse_rows(labels < 0, column, "is missing", "candidates")
    firsts = np.append(0, np.flatnonzero(labels[1:] != labels[:-1]) + 1)[: len(labels)]
    if pd.Index(labels[firsts]).is_unique:
        return np.append(firsts, len(labels)), None
    codes = pd.factorize(labels)[0]
    return np.append(0, np.bincount(codes).cumsum()), np.argsort(codes, kind="stable")


def checked(starts: Ints, scores: Floats, codes: Ints, catalogue: Catalogue) -> tuple[Stream, int]:
    """The stream, and the place of its first repeated item or score that is not finite, or -1."""
    stream = Stream(starts, scores, np.empty(len(codes), np.int32), codes)
    return stream, _first_fault(stream, catalogue.group)


@jit
def _first_fault(stream: Stream, group: Ints) -> int:
    marks = np.zeros(len(group) + 1, np.int64)
    for t in range(len(stream.starts) - 1):
        own = slice(stream.starts[t], stream.starts[t + 1])
        fault = first_fault(stream.items[own], stream.scores[own], group, marks, stream.groups[own])
        if fault >= 0:
            return stream.starts[t] + fault
    return -1
