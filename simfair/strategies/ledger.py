"""What `Guarantee` remembers. Time is counted in requests."""

from typing import Any, NamedTuple

import numpy as np

from simfair.arrays import Floats
from simfair.strategies.curves import BINS

ABSENT, SCARCE, CROWDED, CAPPED = range(4)  # why a group fell short
SLACK = 1e-9  # so that rounding leaves no group just short


def _record(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.float64) for name in names])


# Of a group. Every candidate reads its group's quote, so that is kept apart from the rest, and small.
QUOTE = _record(
    "price",
    "reach",  # candidates that need a higher price than this are not worth recording
    "due",  # the time of its next review
    "candidates",  # since its last review
    "weight",  # of a new candidate in its curve; the old fade because this grows
    "level",  # its part of the average price
)
ACCOUNT = _record(
    "goal",  # the exposure at which it is paid
    "limit",  # the exposure that it may not pass
    "alert",  # the exposure at which it is reviewed early
    "shown",  # in the slate that is being filled
    "earned",  # the sum of its exposure in each slate
    "lumps",  # and of the squares
    "placed",  # its candidates in this horizon that were shown
    "minimum",  # of exposure in a horizon
    "opening",  # its exposure when the horizon began
    "merited",  # and the exposure that it had merited by then
    "need",  # exposure in each request, as far as its candidates allow
    "share",  # of all exposure, that it is paced to get
    "paced",  # its last price that came from its curve
    "steady_price",  # its price and share half way through the horizon, before any rush
    "steady_share",
    "arrived",  # the time of its first candidate
    "reviewed",  # the time of its last review
    "exposure",  # at that time
    "sampled",  # the requests whose candidates had been seen by then
    "memory",  # the candidates in its curve
    "expected",  # exposure for each candidate, at its price; negative where the curve cannot tell
    "got",  # its recent exposure
    "foretold",  # and what its curve foretold of that
    "earlier",  # its surprise, a while ago
    "trust",  # the part of its surprise that its price allows for
    "candidates",  # recently
    "requests",  # in which those came
    "reviews",  # how many it has had
    "waited",  # the sum of the times for which those waited for a candidate
    "waits",  # and of their squares
    "crowded",  # left out for other groups' candidates, although it was desperate for exposure
    "capped",  # left out because of max_loss
    "met",  # the share of its due that it had in the last whole horizon
    "worst",  # and in its worst
    "cause",  # of its last shortfall
)
BOOKS = _record(
    "floor",
    "ceiling",
    "max_loss",
    "horizon",
    "slate",  # the attention of a full slate
    "time",  # requests served, here or elsewhere
    "opened",  # the time at which this horizon began
    "sampled",  # requests whose candidates were seen
    "depth",  # the candidates in one of those, lately
    "offered",  # the attention that they had to give
    "total",  # of the exposure, when it was last added up
    "totalled",  # the time of that
    "range",  # the widest range of scores in a recent request
    "spread",  # log2 of a typical candidate's distance from the best
    "measured",  # the samples of that
    "unit",  # of the curves
    "level",  # the average price
    "load",  # the share of the attention left that is owed
    "tight",  # whether that is nearly all of it
    "queue",  # the requests that it takes to give each unpaid group a last slot or two
    "spare",  # the attention in a request that groups with a price do not need
    "starved",  # how far the others have lately fallen short of a fair part of it
    "churn",  # whether a group has left
    "lasted",  # over all groups lately: their surprises times their earlier ones
    "surprised",  # the squares of the earlier ones
    "errors",  # the squared errors of the forecasts of exposure
    "noise",  # and what those would be if requests were independent
    "pooled",  # the time of the last addition to these four
    "shares",  # the sum of the groups'
    "fallbacks",  # slates that max_loss changed
)


class Ledger(NamedTuple):
    """All that `Guarantee` remembers."""

    quotes: Any
    accounts: Any
    curves: Floats
    books: Any  # one record

    @classmethod
    def empty(cls, n_groups: int) -> "Ledger":
        ledger = cls(
            np.zeros(n_groups, QUOTE),
            np.zeros(n_groups, ACCOUNT),
            np.zeros((n_groups, BINS)),
            np.zeros(1, BOOKS),
        )
        ledger.accounts[["arrived", "met", "worst"]] = -1, 1, 1
        return ledger


class Facts(NamedTuple):
    """The `Setup`'s arrays."""

    attention: Floats
    exposure: Floats
    merit: Floats
    merit_now: Floats
