"""A strategy that ranks one request's candidates. The same object runs in `Reranker`, `rerank` and `Platform`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.errors import SimfairError
from simfair.strategies.base import Strategy

EMPTY = -1  # a slot without an item


@dataclass(frozen=True, eq=False)
class Setup:
    """Where a strategy is about to rank. Its host keeps the arrays up to date, in place; a strategy only reads them."""

    merit: Floats  # by group: the share of all exposure so far that it is owed.
    exposure: Floats  # by group: the attention that it has had, whoever ranked
    attention: Floats  # by slot
    rng: np.random.Generator
    horizon: int  # the requests to come, or in a service those over which a promise must hold
    utility: Floats = field(default_factory=lambda: np.ones(2))  # of all items, and of an average one
    labels: Sequence[Any] = ()  # by group: the user's own name for it
    merit_now: Floats = None  # type: ignore[assignment]  # the share that it is owed of the next slate

    def __post_init__(self) -> None:
        if self.merit_now is None:  # where no items come or go
            object.__setattr__(self, "merit_now", self.merit)

    @property
    def n_groups(self) -> int:
        return len(self.merit)


class Request(NamedTuple):
    """The candidates of one request. The host may reuse the arrays, so copy what you keep."""

    scores: Floats  # float64
    groups: Ints  # int32 codes
    slate: int  # how many to choose; never more than there are
    items: Ints  # int32 codes
    user: int | None = None  # a code, where the host knows users


class Feedback(NamedTuple):
    """What became of one slate, by slot."""

    groups: Ints
    clicks: Ints
    attention: Floats  # the chance that the user looked
    items: Ints
    user: int | None = None


class Stream(NamedTuple):
    """Many requests, in order of arrival. Request t has the candidates from `starts[t]` up to `starts[t + 1]`."""

    starts: Ints  # int64
    scores: Floats
    groups: Ints
    items: Ints

    def requests(self, slate: int) -> Iterator[Request]:
        for start, stop in zip(self.starts[:-1].tolist(), self.starts[1:].tolist(), strict=True):
            own = slice(start, stop)
            yield Request(self.scores[own], self.groups[own], min(slate, stop - start), self.items[own])

    def between(self, first: int, stop: int) -> "Stream":
        """The requests from `first` up to `stop`."""
        starts = self.starts[first : stop + 1]
        own = slice(starts[0], starts[-1])
        return Stream(starts - starts[0], self.scores[own], self.groups[own], self.items[own])

    def empty_slates(self, slate: int) -> Ints:
        return np.full((len(self.starts) - 1, slate), EMPTY, np.int64)


class SlateStrategy(Strategy):
    """Write `rank`. Settings are the constructor's arguments, and state is whatever `start` sets."""

    fallbacks = 0  # how often it could not do what it meant to; results report this

    def start(self, setup: Setup) -> None:
        """Forget everything, and make ready for the first request."""

    def rank(self, request: Request) -> Ints:
        """`request.slate` different indices into the candidates, best first."""
        raise SimfairError(f"{self.name} has no `rank`, so it cannot answer requests one at a time.")

    def observe(self, feedback: Feedback) -> None:
        """Learn from a slate's clicks, when they arrive."""

    def refresh(self) -> None:
        """The model behind the scores has been retrained."""

    def elapse(self, requests: int) -> None:
        """So many requests were ranked elsewhere. Their exposure is in the `Setup`. -1: the last was not shown."""

    def boosts(self) -> Floats:
        """By group: what the next request would add to its scores, for a strategy that ranks in that way."""
        raise SimfairError(f"{self.name} does not rank by a boost for each group, as guarantee does.")

    def rank_all(self, setup: Setup, stream: Stream) -> Ints:
        """Requests × slots: indices into the stream's candidates, or EMPTY. It adds to `setup.exposure`.

        Override this with a compiled loop, or in place of `rank` for a method that needs every request at once.
        """
        self.start(setup)
        slates = stream.empty_slates(len(setup.attention))
        for slate, start, request in zip(
            slates, stream.starts, stream.requests(slates.shape[1]), strict=False
        ):
            chosen = self.ranked(request)
            np.add.at(setup.exposure, request.groups[chosen], setup.attention[: request.slate])
            slate[: request.slate] = start + chosen
        return slates

    def ranked(self, request: Request) -> Ints:
        """`rank`, checked. Hosts call this."""
        chosen = np.asarray(self.rank(request))
        if chosen.shape == (request.slate,) and chosen.dtype.kind in "iu":
            places = set(chosen.tolist())
            if len(places) == request.slate and all(0 <= place < len(request.scores) for place in places):
                return chosen
        raise SimfairError(
            f"{self.name} ranked {chosen!r}. Return {request.slate} different indices into the "
            f"{len(request.scores):,} candidates."
        )
