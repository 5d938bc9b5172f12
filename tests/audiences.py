"""More made-up platforms with a known truth, for the audit: niche groups, thin logs and many groups.

Unlike those of `platforms`, clicks are logistic, the system sees the true logit, and its noise is heavy-tailed.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit


@dataclass(frozen=True)
class Design:
    rows: int = 200_000
    users: int = 5_000
    items: int = 600
    groups: int = 10
    candidates: int = 40
    noise: float = 0.5  # of the system's scores, in logits
    taste: float = 1.0  # the spread of a pair's logit about its user's and item's
    ctr: float = 0.1
    fair: bool = False  # exposure is in proportion to utility, item by item, whatever the audience


KINDS = {
    "niches": Design(),
    "sharp niches": Design(noise=0.15, candidates=100),
    "five rows a user": Design(users=40_000, items=300),
    "200 groups": Design(items=2_000, groups=200, users=3_000),
    "2,000 groups": Design(items=5_000, groups=2_000, users=2_000),
    "fair niches": Design(fair=True),
    "fair, 50 clicks": Design(fair=True, rows=10_000, users=1_000, items=200, ctr=0.002),
}


class Platform(NamedTuple):
    log: pd.DataFrame
    items: pd.DataFrame
    ratios: pd.Series


def made_up(kind="niches", seed=0, **changes):
    """Even seeds have clusters of users × topics, and odd ones ten Gaussian factors."""
    design, rng = replace(KINDS[kind], **changes), np.random.default_rng([seed, 11])
    group = np.append(
        np.arange(design.groups), rng.integers(design.groups, size=design.items - design.groups)
    )
    niche = design.taste * rng.uniform(0.4, 1.4, design.groups)[group]
    quality = rng.normal(0, 0.3, design.groups)[group] + rng.normal(0, 0.4, design.items)
    logits = (_factors if seed % 2 else _topics)(design, group, rng) * niche + quality
    logits = (logits + rng.normal(logit(design.ctr), 0.6, (design.users, 1))).astype(np.float32)
    utility = expit(logits).mean(axis=0, dtype=float)
    user, item = (_by_merit if design.fair else _by_score)(design, logits, utility, rng)
    click = rng.random(design.rows) < expit(logits[user, item])
    names = pd.Index([f"g{code}" for code in range(design.groups)])
    ratios = np.bincount(group[item], minlength=design.groups) / design.rows
    ratios /= np.bincount(group, utility) / utility.sum()
    return Platform(
        pd.DataFrame({"user": user, "item": item, "click": click.astype(np.int8)}),
        pd.DataFrame({"item": np.arange(design.items), "group": names[group]}),
        pd.Series(ratios, names),
    )


def _topics(design, group, rng):
    topic = np.where(rng.random(design.items) < 0.7, group % 10, rng.integers(10, size=design.items))
    return rng.normal(size=(8, 10))[rng.integers(8, size=design.users)][:, topic]


def _factors(design, group, rng):
    items = rng.normal(size=(design.groups, 10))[group] + rng.normal(size=(design.items, 10))
    return rng.normal(size=(design.users, 10)) @ items.T / 20**0.5


def _by_score(design, logits, utility, rng):
    """The best of a few candidates."""
    user = rng.integers(design.users, size=design.rows)
    first = rng.integers(design.items, size=design.rows)
    offered = rng.permutation(design.items)[
        (first[:, None] + rng.choice(design.items, design.candidates, replace=False)) % design.items
    ]
    noise = design.noise * rng.standard_t(5, (4096, design.candidates)).astype(np.float32)
    score = logits[user[:, None], offered] + noise[rng.integers(4096, size=design.rows)]
    return user, offered[np.arange(design.rows), score.argmax(axis=1)]


def _by_merit(design, logits, utility, rng):
    """Items are drawn by utility, and each goes to the keenest of four users."""
    item = rng.choice(design.items, design.rows, p=utility / utility.sum())
    users = rng.integers(design.users, size=(design.rows, 4))
    score = logits[users, item[:, None]] + rng.normal(0, design.noise, users.shape)
    return users[np.arange(design.rows), score.argmax(axis=1)], item
