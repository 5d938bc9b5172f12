"""How far a group's curve can be trusted, when scores drift or requests come in bursts.

A group's surprise is about the logarithm of its recent exposure over what its curve foretold. Under drift a surprise
lasts, and a price must allow for it. After a burst it does not, and a price that chased it would waste score. One
group has too little history to tell which, so all of them share one regression of surprises on earlier ones.
"""

from typing import Any

from simfair.compiled import inner

PRIOR = 8.0  # exposure, in top slots, that is taken to have come as foretold
DOUBT = 3.0  # evidence that surprises do not last, with which the regression starts
MOMENTUM = 1.2  # the most of a surprise that is expected to last; above 1, since a drift may go on
CAUTION = 60  # requests of evidence that a price lacks, for each time that errors exceed their noise


@inner
def _surprise(a: Any, top: float) -> float:
    return 2 * (a.got - a.foretold) / (a.got + a.foretold + 2 * PRIOR * top)


@inner
def _factor(surprise: float) -> float:
    """The ratio of exposures that makes this surprise."""
    bounded = min(max(surprise, -1.8), 1.8)
    return (2 + bounded) / (2 - bounded)


@inner
def compare(a: Any, books: Any, got: float, foretold: float, span: float, top: float) -> None:
    """Take in the exposure since the group's last review. About `span` requests count as recent."""
    surprise, fade = _surprise(a, top), span / (span + books.time - a.reviewed)
    allowed = surprise * a.trust
    expected = foretold * _factor(allowed)
    weight = a.earlier * span / (100 * (a.foretold + PRIOR * top))
    pool = max(1 - (books.time - books.pooled) / (1 + min(books.time, books.horizon / 2)), 0.0)
    books.lasted = books.lasted * pool + weight * (min(got - expected, expected) + expected * allowed)
    books.surprised = books.surprised * pool + weight * expected * a.earlier
    books.errors = books.errors * pool + (got - expected) ** 2
    books.noise = books.noise * pool + (got + expected) / 2 * (a.lumps + top**2) / (a.earned + top)
    books.pooled = books.time
    a.got, a.foretold = a.got * fade + got, a.foretold * fade + foretold
    a.earlier += (surprise - a.earlier) * (1 - fade)


@inner
def correction(a: Any, books: Any, top: float) -> float:
    """The exposure to expect, over what the curve foretells."""
    lasting = min(max(books.lasted / (books.surprised + DOUBT), 0.0), MOMENTUM)
    a.trust = min(lasting, 1.0)
    return _factor(_surprise(a, top) * lasting)


@inner
def confidence(books: Any, ahead: float, top: float) -> float:
    """The part of a price to pay. After only a few bursts, a group that seems short may well not be."""
    lacking = min(CAUTION * max(books.errors / (books.noise + top**2) - 1.5, 0.0), ahead / 48)
    return 1 / (1 + (lacking / (books.time + 1)) ** 2)
