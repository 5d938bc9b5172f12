"""The published re-rankers in plain Python, from their formulas.

A price rule takes the history, requests × groups of attention shown, and gives the next request's prices.
"""

import numpy as np


def per_merit(history, merit):
    return history.sum(axis=0) / (len(merit) * merit)


def shortfalls(history, merit, floor):
    return floor * np.outer(history.sum(axis=1), merit) - history


def cpfair(history, merit, weight):
    had = per_merit(history, merit)
    return weight * (1 - had / (had.sum() + 1e-5))


def min_regularizer(history, merit, weight, horizon):
    had = per_merit(history, merit)
    return -weight * (had - had.min()) / horizon


def elasticrank(history, merit, weight, tax, anchor):
    v = 1 + per_merit(history, merit)
    v /= v.sum()
    a = np.sort(v)[int(anchor * len(v))]
    return weight * (1 - tax) * (a ** (1 - tax) - v ** (1 - tax)) * v**-tax


def proportional(history, merit, floor, gain, relative):
    short = np.maximum(shortfalls(history, merit, floor).sum(axis=0), 0)
    return gain * short / (len(merit) * merit if relative else 1)


class Adam:
    def __init__(self, decay):
        self.decay, self.m, self.v, self.t = decay, 0, 0, 0

    def __call__(self, gradient):
        self.t += 1
        self.m = self.decay * self.m + (1 - self.decay) * gradient
        self.v = 0.999 * self.v + 0.001 * gradient**2
        return self.m / (1 - self.decay**self.t) / (np.sqrt(self.v / (1 - 0.999**self.t)) + 1e-8)


def stationary(history, merit, floor, step, penalty, adam):
    mu, direction = np.zeros(len(merit)), Adam(0.5) if adam else np.array
    for short in shortfalls(history, merit, floor):
        mu = np.clip(mu + step * direction(short), 0, penalty)
    return mu


def fairsync(history, merit, floor, step, batch):
    mu, direction = np.zeros(len(merit)), Adam(0.9)
    for end in range(batch, len(history) + 1, batch):
        shown = history[end - batch : end].sum(axis=0)
        floors, top = floor * merit * shown.sum(), mu == mu.max()
        mu = mu - step * direction(floors - shown + top / top.sum() * (shown.sum() - floors.sum()))
    return -mu


def offr(history, merit, weight, two_sided, curvature, smoothing, pacing, slate_weight):
    """The objective's gradient, by central differences."""
    if not len(history):
        return np.zeros(len(merit))

    def objective(v):
        if two_sided:
            welfare = (smoothing + v / (slate_weight * merit)) ** (1 - curvature) / (1 - curvature)
            return slate_weight * merit @ welfare * (smoothing + 1) ** curvature
        return -len(v) * np.sqrt(smoothing + np.mean((v - merit * slate_weight) ** 2))

    v = history.sum(axis=0) / history.sum() * slate_weight
    slopes = np.array([objective(v + h) - objective(v - h) for h in 1e-6 * np.eye(len(v))]) / 2e-6
    return weight * min(1, len(history) / pacing if pacing else 1) * slopes


def ranked_by_price(rule, requests, merit, attention):
    history, slates = np.zeros((0, len(merit))), []
    for request in requests:
        prices = rule(history, merit)
        best = np.argsort(-(request.scores + prices[request.groups]), kind="stable")[: len(attention)]
        history = np.vstack([history, np.bincount(request.groups[best], attention[: len(best)], len(merit))])
        slates.append(best.tolist())
    return slates


def detconstsort(scores, groups, merit, slate):
    """Geyik et al.'s Algorithm 3, which walks over the prefixes."""
    queues = [sorted(np.flatnonzero(groups == g), key=lambda i: -scores[i]) for g in range(len(merit))]
    ranked, latest, k = [], {}, 0
    while len(ranked) < slate:
        k += 1
        grown = np.floor(k * merit + 1e-9) > np.floor((k - 1) * merit + 1e-9)
        due = [queues[g].pop(0) for g in np.flatnonzero(grown) if queues[g]]
        for item in sorted(due, key=lambda i: -scores[i])[: slate - len(ranked)]:
            latest[item], place = k, len(ranked)
            while (
                place and latest[ranked[place - 1]] >= place + 1 and scores[ranked[place - 1]] < scores[item]
            ):
                place -= 1
            ranked.insert(place, item)
    return ranked


def fairrec(scores, floor, slate):
    """Patro et al.'s two phases, on a full matrix of scores in which every item is its own producer."""
    n_requests, n_items = scores.shape
    copies, held = np.full(n_items, int(floor * n_requests * slate / n_items)), [set() for _ in scores]
    for turn in range(copies.sum()):
        t = turn % n_requests
        if claims := set(np.flatnonzero(copies)) - held[t]:
            best = max(claims, key=scores[t].__getitem__)
            held[t].add(best)
            copies[best] -= 1
    for own, row in zip(held, scores, strict=True):
        own.update([item for item in np.argsort(-row) if item not in own][: slate - len(own)])
    return [sorted(own, key=lambda item: -row[item]) for own, row in zip(held, scores, strict=True)]
