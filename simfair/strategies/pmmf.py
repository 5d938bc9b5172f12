"""P-MMF (Xu et al., WWW 2023), with the update and the defaults of its authors' release."""

from dataclasses import dataclass

import numpy as np

from simfair.arrays import Floats
from simfair.compiled import inner
from simfair.strategies.base import parameter
from simfair.strategies.priced import LARGEST, PriceStrategy, State


@dataclass
class PMMF(PriceStrategy):
    """Max-min fairness of weight `weight` (λ), by dual prices and budgets.

    Both start afresh every `horizon` (T) requests. Of n groups, each may take 1 + `slack` / n times its share.
    `step` (η) and `momentum` (α, the weight of the newest gradient) move the prices.
    """

    name = "pmmf"
    memory_rows = 4
    weight: float = parameter(0.1)
    slack: float = parameter(1.0, high=LARGEST)
    horizon: int = parameter(256, low=1)
    step: float = parameter(0.001, high=LARGEST)
    momentum: float = parameter(0.1, high=1)

    @staticmethod
    def price(state: State) -> None:
        """Step for the last slate. The price is then -μ, or for a group past its budget one below any other."""
        weight, slack, horizon, step, momentum = state.settings
        exposure, merit, slate = state.exposure, state.merit, state.slate_weight
        dual, gradient, last, first = state.memory[0], state.memory[1], state.memory[2], state.memory[3]
        allowed = 1 + slack / np.count_nonzero(merit)  # times its merit, this is a group's ρ; `dual` is ρμ
        if state.age[0] % horizon == 0:
            for g in range(len(merit)):
                dual[g], gradient[g], last[g], first[g] = 0.0, 0.0, exposure[g], exposure[g]
        else:
            for g in range(len(merit)):
                if merit[g] > 0:
                    left = allowed * merit[g] - (exposure[g] - first[g]) / (horizon * slate)
                    gradient[g] += momentum * (left - (exposure[g] - last[g]) / slate - gradient[g])
                    dual[g] -= step / np.sqrt(horizon) * gradient[g] / (allowed * merit[g])
                last[g] = exposure[g]
        limit_subsidies(dual, weight)
        for g in range(len(merit)):
            spent = exposure[g] - first[g] >= horizon * slate * allowed * merit[g]
            state.prices[g] = -dual[g] / (allowed * merit[g]) - 1e6 * spent if merit[g] > 0 else 0.0


@inner
def limit_subsidies(values: Floats, limit: float) -> None:
    """Project onto the set in which no subset sums to less than `-limit`: raise the negative values alike."""
    lift = 0.0
    while True:
        count, total = 0, 0.0
        for g in range(len(values)):
            count += values[g] < -lift
            total -= values[g] if values[g] < -lift else 0.0
        if count == 0 or (total - limit) / count <= lift:
            break
        lift = (total - limit) / count
    for g in range(len(values)):
        if values[g] < 0:
            values[g] = min(values[g] + lift, 0.0)
