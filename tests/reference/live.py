"""Live serving as a plain NumPy loop over requests, with nothing queued, grouped or compiled."""

import numpy as np


def serve(world, record, logits, utility, prices, no_repeat, clicks):
    """Each request's slate and clicks, under fixed scores and with every item on offer throughout.

    `logits(user)` scores the items, `prices(exposure, merit)` prices the groups, and `clicks(request, chances)`
    draws the clicks on a slate.
    """
    weights, k = record.attention, len(record.attention)
    group, n_groups = world.catalogue.group.astype(np.intp), world.catalogue.n_groups
    merit, exposure = np.bincount(group, utility), np.zeros(n_groups)
    recent = [np.empty(0, np.int64)] * len(world.activity)
    slates, clicked = (np.zeros((len(record.traffic.user), k), kind) for kind in (np.int64, np.int8))
    for request, user in enumerate(record.traffic.user.tolist()):
        scores = 1 / (1 + np.exp(-logits(user))) + prices(exposure, merit).take(group)
        scores[recent[user]] = -np.inf
        top = np.argpartition(scores, -k)[-k:]
        slates[request] = slate = top[np.argsort(-scores[top])]
        recent[user] = np.concatenate([slate[::-1], recent[user]])[:no_repeat]
        exposure += np.bincount(group[slate], weights, n_groups)
        appeal = 1 / (1 + np.exp(-world.factors.items[slate] @ world.factors.users[user]))
        clicked[request] = clicks(request, weights * appeal)
    return slates, clicked


def fairco(gain):
    def prices(exposure, merit):
        ratio = exposure / merit
        return gain * (ratio.max() - ratio)

    return prices


def pmmf(policy, slate_weight, project):
    """Xu et al.'s update in their own variable μ. `project(y, λ)` solves their projection for y = ρμ."""
    state = {"t": 0}

    def prices(exposure, merit):
        rho = (1 + policy.slack / len(merit)) * merit / merit.sum()
        if state["t"] % policy.horizon == 0:
            state.update(mu=0 * rho, g=0 * rho, budget=policy.horizon * slate_weight * rho)
        else:
            used = exposure - state["exposure"]
            state["budget"] -= used
            gradient = (state["budget"] / policy.horizon - used) / slate_weight
            state["g"] = policy.momentum * gradient + (1 - policy.momentum) * state["g"]
            moved = state["mu"] - policy.step / np.sqrt(policy.horizon) * state["g"] / rho**2
            state["mu"] = project(rho * moved, policy.weight) / rho
        state.update(t=state["t"] + 1, exposure=exposure.copy())
        return -state["mu"] - 1e4 * (state["budget"] <= 0)

    return prices
