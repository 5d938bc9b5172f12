"""Sweep each live policy over its own parameters, and compare their clicks at equal group fairness.

    python scripts/compare_policies.py [OVERRIDE ...]

Overrides are those of +experiment=live. Every policy believes the same source of utility.
"""

import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import t

from simfair.cli import settings_for
from simfair.data.load import load
from simfair.experiments.bench import Arm, arms
from simfair.experiments.stage import Stage
from simfair.metrics.live import snapshots
from simfair.progress import tracked
from simfair.strategies import (
    PMMF,
    FairCo,
    FairnessEnsured,
    FairnessOnly,
    Linear,
    Price,
    QualityEnsured,
    Random,
    System,
    TwoLevel,
)

GAPS = (0.5, 0.8, 0.95)
PAPERS = [
    Random(),
    FairnessOnly(),
    *map(Linear, (0.2, 0.45, 0.7)),
    *map(QualityEnsured, (0.3, 0.6, 0.7, 0.8)),
    *map(FairnessEnsured, (0.6, 0.85, 0.95, 1.0)),
]
SWEPT = [
    System(),
    *PAPERS,
    *(TwoLevel(discount=discount) for discount in (0.0, 0.01, 0.05, 0.15)),
    *map(FairCo, (2e-4, 3e-4, 4e-4, 6e-4, 1e-3, 1.5e-3, 2.5e-3, 4e-3, 1e-2)),
    # P-MMF's published budgets allow only near-perfect fairness, so its slack and horizon are swept too.
    *(PMMF(weight=weight) for weight in (0.003, 0.1)),
    *(PMMF(slack=slack) for slack in (4, 9, 18, 27, 36, 54, 80)),
    *(PMMF(weight=0.03, slack=slack, horizon=4096) for slack in (9, 18, 27, 36, 54, 80)),
    *map(Price, (0.03, 0.04, 0.055, 0.08, 0.11, 0.16, 0.25, 0.4, 1.0)),
]


def final(stage: Stage, arm: Arm) -> dict[str, object]:
    *_, last = snapshots(stage.scenario, stage.play(arm).slates)
    return {"setting": repr(arm.strategy), "seed": stage.scenario.seed, **last}


def cheapest(fairness: pd.DataFrame, clicks: pd.DataFrame, target: float) -> pd.Series:
    """Each seed's clicks on the best line between two settings, at a mean fairness of `target` or more.

    Both tables are seeds × settings. The pair and its weights are chosen once, on the means.
    """
    mean, mixtures = fairness.mean(), [pd.Series(np.nan, clicks.index)]
    for low, high in product(mean.index, mean.index[mean >= target]):
        share = (target - mean[low]) / (mean[high] - mean[low]) if mean[low] < target else 1.0
        mixtures.append((1 - share) * clicks[low] + share * clicks[high])
    return max(mixtures, key=pd.Series.sum)


def interval(percent: pd.Series) -> str:
    if percent.isna().any():
        return "not reached"
    margin = t.ppf(0.975, len(percent) - 1) * percent.sem()
    return f"{percent.mean():+.2f}% ({percent.mean() - margin:+.2f} to {percent.mean() + margin:+.2f})"


def report(runs: pd.DataFrame) -> None:
    """Clicks are each slate's true expectation, which has the mean of the clicks drawn and less noise."""
    means = runs.groupby("setting", sort=False)[
        ["expected_clicks", "inverse_hhi", "inverse_max_diff", "item_gini"]
    ]
    print(means.mean().round(3).to_string())
    fairness, clicks = (
        runs.pivot(index="seed", columns="setting", values=value)
        for value in ("inverse_hhi", "expected_clicks")
    )
    system = repr(System())
    families = {"the paper's best": PAPERS} | {
        kind.name: [strategy for strategy in SWEPT if isinstance(strategy, kind)]
        for kind in (TwoLevel, FairCo, PMMF, Price)
    }
    for gap in GAPS:
        target = (1 - gap) * fairness[system].mean() + gap * fairness.mean().max()
        reached = {}
        for name, family in families.items():
            columns = [system, *map(repr, family)]
            reached[name] = cheapest(fairness[columns], clicks[columns], target)
        print(f"\n{gap:.0%} of the gap closed (1/HHI = {target:.2f})\n")
        print("| Policy | Clicks against system | price against it |\n|---|---|---|")
        for name, own in reached.items():
            lead = "" if name == "price" else interval(100 * (reached["price"] / own - 1))
            print(f"| {name} | {interval(100 * (own / clicks[system] - 1))} | {lead} |")


def main(overrides: list[str]) -> None:
    settings, rows = settings_for("+experiment=live", "seed=1000", "repeats=10", *overrides), []
    if len(settings.sources) > 1:
        sys.exit("Give one source of utility: observed, predicted or fair.")
    for seed in tracked("Seeds", settings.seeds):
        stage = Stage(settings, load(settings.data, seed), seed)
        rows += stage.each(partial(final, stage), list(arms(SWEPT, settings)))
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    print(__doc__) if {"-h", "--help"} & set(sys.argv) else main(sys.argv[1:])
