"""A floor on every group's exposure, met online at close to the least possible cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isfinite
from numbers import Real
from typing import Any

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.errors import SimfairError, suggest
from simfair.strategies import filling, pacing
from simfair.strategies.base import parameter
from simfair.strategies.ledger import ABSENT, CAPPED, CROWDED, SCARCE, SLACK, Facts, Ledger
from simfair.strategies.slate import Request, Setup, SlateStrategy, Stream

CAUSES = {
    ABSENT: "it had no candidates",
    SCARCE: "it had too few candidates",
    CROWDED: "other groups needed the same slots",
    CAPPED: "max_loss kept its candidates out",
}


@dataclass
class Requirement(SlateStrategy):
    """In every `horizon` requests, each group gets from `floor` to `ceiling` times the exposure that it merits.

    `minimum` maps groups to the exposure that they must get in a horizon, whatever their merit. `floor` is 0.8 by
    default, or 0 if there are minimums. `horizon` is by default the host's.
    """

    floor: float = parameter(None, high=1)
    ceiling: float | None = parameter(None, low=1)
    minimum: Mapping[Any, float] | None = None
    horizon: int | None = parameter(None, low=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.minimum is not None:
            given: Any = dict(self.minimum.items()) if hasattr(self.minimum, "items") else {None: None}
            if not all(isinstance(v, Real) and isfinite(v) and float(v) >= 0 for v in given.values()):
                raise SimfairError(
                    f"{self.name}'s minimum must map groups to exposures of 0 or more, as in {{'news': 5000}}."
                )
            self.minimum = given
        if self.floor is None:
            self.floor = 0.0 if self.minimum else 0.8

    def minimums(self, setup: Setup) -> Floats:
        """By group code. Labels are compared as text, as a config file gives them."""
        codes = {
            str(label): g
            for g, label in enumerate(setup.labels if len(setup.labels) else range(setup.n_groups))
        }
        amounts = np.zeros(setup.n_groups)
        for label, amount in (self.minimum or {}).items():
            if str(label) not in codes:
                raise SimfairError(
                    f"{self.name}'s minimum names {label!r}, which is no group. {suggest(str(label), [*codes][:20])}"
                )
            amounts[codes[str(label)]] = amount
        return amounts

    def shortfalls(self, ever: bool = False) -> dict[int, tuple[float, str]]:
        """The groups that fell short in the last horizon, or `ever`: the share of their due that they had, and why."""
        raise NotImplementedError


@dataclass
class Guarantee(Requirement):
    """Meet the requirement without knowing the requests to come, and with nothing to tune.

    No slate gives up more than `max_loss`, a share, of its best position-weighted score. That goes before the floor.
    """

    name = "guarantee"
    max_loss: float | None = parameter(None)

    def start(self, setup: Setup) -> None:
        self.facts = Facts(
            np.asarray(setup.attention, np.float64), setup.exposure, setup.merit, setup.merit_now
        )
        self.ledger = Ledger.empty(setup.n_groups)
        self.ledger.accounts["minimum"] = self.minimums(setup) if self.minimum else 0
        books = self.ledger.books
        books["floor"], books["ceiling"] = self.floor, self.ceiling or inf
        books["max_loss"] = inf if self.max_loss is None else self.max_loss
        books["slate"] = self.facts.attention.sum()
        books["horizon"] = max(int(self.horizon or setup.horizon), 1)
        pacing.catch_up(self.ledger, self.facts, 0.0)

    def rank(self, request: Request) -> Ints:
        if not request.slate:
            self.elapse(1)
            return np.zeros(0, np.int64)
        return filling.rank(request.scores, request.groups, request.slate, (*self.ledger, *self.facts))

    def ranked(self, request: Request) -> Ints:
        return self.rank(request) if type(self).rank is Guarantee.rank else super().ranked(request)

    def rank_all(self, setup: Setup, stream: Stream) -> Ints:
        if type(self).rank is not Guarantee.rank:
            return super().rank_all(setup, stream)
        self.start(setup)
        slates = stream.empty_slates(len(setup.attention))
        filling.rank_all(stream[:3], self.ledger, self.facts, slates, True)
        return slates

    @property
    def fallbacks(self) -> int:  # type: ignore[override]
        """The slates that `max_loss` changed."""
        return int(self.ledger.books["fallbacks"][0])

    def elapse(self, requests: int) -> None:
        pacing.catch_up(self.ledger, self.facts, float(requests))

    def boosts(self) -> Floats:
        ledger = self._up_to_date()
        for g in np.flatnonzero(ledger.accounts["arrived"] >= 0).astype(np.uint32):
            pacing.review(g, ledger, self.facts)
        return ledger.quotes["price"].copy()

    def shortfalls(self, ever: bool = False) -> dict[int, tuple[float, str]]:
        accounts = self._up_to_date().accounts
        met, cause = accounts["worst" if ever else "met"], accounts["cause"]
        return {g: (float(met[g]), CAUSES[int(cause[g])]) for g in np.flatnonzero(met < 1 - SLACK).tolist()}

    def _up_to_date(self) -> Ledger:
        """A copy, so that a question changes no slate."""
        ledger = Ledger(*(part.copy() for part in self.ledger))
        pacing.catch_up(ledger, self.facts, 0.0)
        return ledger
