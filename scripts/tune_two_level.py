"""Tune two_level on synthetic logs, then measure its default: `python scripts/tune_two_level.py [KUAIRAND_FOLDER]`"""

import sys
from collections.abc import Sequence
from itertools import product

import pandas as pd

from simfair.cli import settings_for
from simfair.experiments.arms import Arm
from simfair.experiments.replayer import Replayer
from simfair.experiments.trials import read, trials
from simfair.strategies import FairnessOnly, Strategy, System, TwoLevel

THIN = ["train_share=0", "data.random_per_item=0"]
SHAPES = {
    "dense": [],
    "medium": ["data.rows=100000", "data.items=1000", *THIN],
    "sparse": ["data.rows=200000", "data.items=6000", *THIN],
}
GINI_MARGIN = 0.1  # below the system's, on every shape


def final(replayer: Replayer, strategy: Strategy, utility: str) -> dict[str, float]:
    return replayer.run(Arm(strategy, utility, strategy.name), ["final"])["final"][0]


def measure(
    overrides: Sequence[str], candidates: Sequence[TwoLevel], utility: str = "observed"
) -> pd.DataFrame:
    """Each candidate at 20% of the log against system and fairness_only, averaged over the seeds."""
    settings, rows = settings_for("+experiment=online", f"utility={utility}", *overrides), []
    for trial in trials(settings, read(settings).dataset):
        replayer = Replayer(trial, settings)
        system, fair = (final(replayer, strategy, utility) for strategy in (System(), FairnessOnly()))
        for candidate in candidates:
            own = final(replayer, candidate, utility)
            rows.append(
                {**candidate.parameters, "ctr_gain": own["ctr"] / system["ctr"] - 1}
                | {"of_fairness_only": own["inverse_hhi"] / fair["inverse_hhi"]}
                | {"gini": own["item_gini"], "system_gini": system["item_gini"]}
            )
    return pd.DataFrame(rows).groupby(["discount", "prior"]).mean()


if __name__ == "__main__":
    grid = [TwoLevel(*point) for point in product((0, 0.025, 0.05, 0.075, 0.1, 0.15), (10, 30, 100))]
    tuned = pd.concat({name: measure([*shape, "repeats=4"], grid) for name, shape in SHAPES.items()})
    tuned = tuned.assign(margin=tuned["system_gini"] - tuned["gini"]).groupby(["discount", "prior"])
    tuned = tuned.agg({"ctr_gain": "mean", "margin": "min"})
    print(
        tuned.round(3),
        "\nBest (discount, prior):",
        tuned.query(f"margin >= {GINI_MARGIN}")["ctr_gain"].idxmax(),
    )

    logs = {"synthetic": ["seed=1000"], "ml100k": ["data=ml100k"]}
    for folder in sys.argv[1:]:
        logs["kuairand"] = ["data=kuairand", f"data.path='{folder}'"]
        logs |= {f"kuairand, tab {tab}": [*logs["kuairand"], f"data.tab={tab}"] for tab in (0, 1, 2, 4, 6)}
    for utility in ("observed", "predicted"):
        table = pd.concat({name: measure(log, [TwoLevel()], utility) for name, log in logs.items()})
        print(f"\nWith {utility} utility\n{table.round(3).to_string()}")
