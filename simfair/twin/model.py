"""The twin: the stand-in system, and users who click as the log's did.

    P(click | look) = σ(the click model's logit + its group's insight × the pair's quirk)

The click model fixes what an item earns from all users. `insight` is fitted so that it earns from the system's
choice of users what it did in the log. The gap between the two is what a group loses as its audience is widened.
"""

from typing import NamedTuple

import numpy as np

from simfair.arrays import Bools, Floats, Ints
from simfair.compiled import jit
from simfair.data.log import Dataset, Log
from simfair.errors import SimfairError
from simfair.metrics.shares import share
from simfair.strategies.slate import Stream
from simfair.twin.system import Requests, System, traffic
from simfair.utility.counts import count
from simfair.utility.inference import Inference
from simfair.utility.merit import Offers
from simfair.utility.pooling import logit, sigmoid
from simfair.utility.preferences import EAGERNESS_VARIANCE, fit_preferences

LOOKS, LOOKS_PER_GROUP, MOST_REQUESTS = 40_000, 40, 80_000  # the size of the sample of requests
MOST_CANDIDATES = 12_000_000
FEWEST_ROWS, FEWEST_CLICKS, FEWEST_USERS = 1000, 50, 20
SLOPE_KEPT = 0.35  # the rest of the system's edge is put down to quirks. It was set on made-up platforms
INSIGHT_SPREAD = 0.1  # between groups
STEEPNESS = 0.5  # logits of the system's score for a unit of standing
ELASTICITY = 2.3  # a unit of standing multiplies a small group's exposure by about e to this power
USUAL_GROWTH = 1.15  # less growth than this teaches the system nothing new
PRIOR_CLICKS = 20


class Shown(NamedTuple):
    """The filled slots of some slates."""

    request: Ints
    user: Ints
    group: Ints
    attention: Floats
    logits: Floats
    quirks: Floats


class Twin:
    """`sample` holds requests like the log's, and `today` what they are shown."""

    def __init__(self, dataset: Dataset, seed: int = 0, candidates: int | None = None) -> None:
        if reason := obstacle(dataset):
            raise SimfairError(f"No twin can be built of {dataset.name}: {reason}")
        log, catalogue, rng = dataset.log, dataset.catalogue, np.random.default_rng([seed, 11])
        self.dataset, self.seed, fitted = dataset, seed, fit_preferences(dataset, seed)
        offers, counts = Offers.of(log, catalogue, dataset.timed), count(log, catalogue.n_items)
        offered = share(offers.owed(np.ones(catalogue.n_items), offers.traffic(log))) + 1e-15
        self.utility = Inference(dataset, counts, offered).modelled(fitted.lift).utility
        eagerness = _spread(fitted.eagerness, log, rng)
        self.preferences = fitted._replace(slope=SLOPE_KEPT * fitted.slope, eagerness=eagerness).matched(
            self.utility
        )
        self.system = system = System(dataset, fitted.imitation, candidates, rng)
        self.clicks, self.exposure = map(catalogue.totals, counts)
        self.ctr = min((self.clicks.sum() + 0.5) / (self.exposure.sum() + 1), 0.99)

        looks = system.attention.sum()
        size = int(min(max(LOOKS / looks**0.5, LOOKS_PER_GROUP * catalogue.n_groups / looks), MOST_REQUESTS))
        size = min(size, MOST_CANDIDATES // system.candidates)
        self.sample = system.requests(*traffic(log, size, rng), system.retrieval, rng)
        system.match(self.sample.stream, self.exposure / self.exposure.sum())
        self.slates = system.slates(self.sample.stream)
        self.today = self.shown(self.sample, self.slates)
        self.insight = self.fit_insight()
        self._keenness = eagerness - eagerness[self.sample.user].mean() + float(logit(np.array(self.ctr)))
        self._usual = self.sample.stream.scores[self.slates[:, 0]].mean()

    def shown(self, requests: Requests, slates: Ints) -> Shown:
        request, slot = np.nonzero(slates >= 0)
        user, item, model = (
            requests.user[request],
            requests.stream.items[slates[request, slot]],
            self.preferences,
        )
        logits = model.slope * model.imitation.of_pairs(user, item) + model.eagerness[user] + model.bias[item]
        group, attention = self.system.group[item], self.system.attention[slot]
        return Shown(request, user, group, attention, logits, self.system.quirks(user, item))

    def chances(self, shown: Shown, insight: Floats | None = None, shift: float = 0.0) -> Floats:
        """Of a click on a look. With a `shift` of all logits, give the `insight` that was fitted for it."""
        insight = self.insight if insight is None else insight
        return chance(shown.logits + shift, shown.quirks, insight[shown.group])

    def by_group(self, shown: Shown, values: Floats | Bools | float = 1.0) -> Floats:
        """Sums weighted by attention."""
        return np.bincount(shown.group, shown.attention * values, len(self.exposure)).astype(float)

    def fit_insight(self, shift: float = 0.0) -> Floats:
        """Newton steps on each group's clicks in the log, with the groups drawn towards their common value."""
        today, common, own = self.today, 0.0, np.zeros(len(self.exposure))
        scale = self.exposure / np.maximum(self.by_group(today), 1e-9)
        for _ in range(8):
            chances = self.chances(today, common + own, shift)
            clicks = scale * self.by_group(today, chances) + 1e-9
            slope = (
                scale * self.by_group(today, self.chances(today, common + own + 0.01, shift) - chances) / 0.01
            )
            score, known = (self.clicks / clicks - 1) * slope, slope**2 / clicks
            doubt = 1 / (1 + known * INSIGHT_SPREAD**2)
            pull = score + known * own
            step = float(np.clip((pull @ doubt - common) / (known @ doubt + 1), -0.3, 0.3))
            common += step
            own += np.clip((pull - known * step) * doubt * INSIGHT_SPREAD**2 - own, -0.3, 0.3)
        return common + own

    def scored(self, requests: Requests, lessons: Floats | None = None) -> Stream:
        """The stream with the system's own scores, which read as chances of a click, as a re-ranker would get them."""
        by_request = self._keenness[requests.user] - STEEPNESS * self._usual
        by_group = np.zeros(len(self.exposure)) if lessons is None else lessons
        return requests.stream._replace(scores=_scores(requests.stream, by_request, by_group))

    def lessons(self, history: Log, usual: Floats, age: float) -> Floats:
        """What retraining on `history` adds to each group's logits. `age` is its length over that of the log.

        The logged system has already learnt what it will from its own choices, so only exposure beyond a group's
        `usual` share teaches it. The lesson is how much better the group did than a wider audience should.
        """
        group, n = self.system.group[history.item], len(usual)
        attention = np.ones(len(history)) if history.attention is None else history.attention
        exposure, clicks = np.bincount(group, attention, n), np.bincount(group, history.click, n)
        expected = np.bincount(group, attention * sigmoid(self._keenness[history.user]), n)
        usual = usual * exposure.sum()
        growth = (exposure + 1) / (usual + 1)
        expected *= growth ** (-STEEPNESS / ELASTICITY)
        expected *= clicks.sum() / max(expected.sum(), 1e-9)
        new = np.maximum(exposure - USUAL_GROWTH * usual - 3 * np.sqrt(usual + 1), 0)
        weight = age * new / (age * exposure + usual + 1)
        return weight * np.log((clicks + PRIOR_CLICKS) / (expected + PRIOR_CLICKS))


def chance(logits: Floats, quirks: Floats, insight: Floats) -> Floats:
    """The second term keeps the mean over all quirks at about σ(logits)."""
    return sigmoid(logits + insight**2 * np.tanh(logits / 2) / 2 + insight * quirks)


def obstacle(dataset: Dataset) -> str | None:
    """Why the log cannot support a twin, and what would."""
    rows, clicks = len(dataset.log), int(dataset.log.click.sum())
    if dataset.user_ids is None:
        return "it names no users, so nothing shows who is shown what. Add a user column."
    if rows < FEWEST_ROWS or min(clicks, rows - clicks) < FEWEST_CLICKS:
        return (
            f"it has {rows:,} rows, of which {clicks:,} are clicks. Give at least {FEWEST_ROWS:,} rows, "
            f"with {FEWEST_CLICKS} clicks and {FEWEST_CLICKS} that are not."
        )
    if np.count_nonzero(visits := np.bincount(dataset.log.user)) < FEWEST_USERS or visits.max() == 1:
        return f"it needs {FEWEST_USERS} or more users, some with several rows. Check its user column."
    return None


def _spread(eagerness: Floats, log: Log, rng: np.random.Generator) -> Floats:
    """A draw from each user's posterior. Their means alone would make users more alike than they are."""
    looks = np.bincount(log.user, log.attention, len(eagerness))
    eagerness = np.where(looks > 0, eagerness, eagerness[looks > 0].mean())  # a newcomer is an average user
    ctr = min(log.click.sum() / looks.sum(), 0.95)
    known, variance = looks * ctr * (1 - ctr), EAGERNESS_VARIANCE
    for _ in range(10):
        variance = min(float((looks @ eagerness**2 + 1e-6) / (looks @ (1 - 1 / (1 + variance * known)))), 2.0)
    return (eagerness + rng.normal(0, np.sqrt(variance / (1 + variance * known)))).astype(np.float32)


@jit
def _scores(stream: Stream, by_request: Floats, by_group: Floats) -> Floats:
    scores = np.empty(len(stream.scores))
    for t in range(len(by_request)):
        for i in range(stream.starts[t], stream.starts[t + 1]):
            scores[i] = 1 / (
                1 + np.exp(-STEEPNESS * stream.scores[i] - by_request[t] - by_group[stream.groups[i]])
            )
    return scores
