"""Made-up candidates, and plain measures of the slates made from them."""

import numpy as np
import pandas as pd

WEIGHTS = 1 / np.log2(np.arange(2, 12))


def made_up(requests=3000, groups=8, depth=40, seed=0):
    """The last groups score lowest. Item i is in group i % groups."""
    rng, n_items = np.random.default_rng(seed), max(400, 2 * groups)
    item = rng.random((requests, n_items)).argpartition(depth, axis=1)[:, :depth].ravel()
    score = rng.lognormal(-1.2 * (item % groups) / groups, 0.5)
    candidates = pd.DataFrame({"request": np.arange(requests).repeat(depth), "item": item, "score": score})
    return candidates, pd.DataFrame({"item": range(n_items), "group": np.arange(n_items) % groups})


def exposure(slates, items, weights=WEIGHTS):
    group = slates["item"].map(items.set_index("item")["group"]).to_numpy()
    totals = pd.Series(np.asarray(weights)[slates["position"] - 1]).groupby(group).sum()
    return totals.reindex(np.unique(items["group"]), fill_value=0)


def ratios(slates, items, merit=None, weights=WEIGHTS):
    merit, own = items["group"].value_counts() if merit is None else merit, exposure(slates, items, weights)
    return own / own.sum() / (merit / merit.sum())


def worth(slates, weights=WEIGHTS):
    """By request."""
    return (slates["score"] * np.asarray(weights)[slates["position"] - 1]).groupby(slates["request"]).sum()


def requests_of(candidates):
    edges = np.flatnonzero(np.diff(candidates["request"])) + 1
    return list(zip(*(np.split(candidates[key].to_numpy(), edges) for key in ("item", "score")), strict=True))
