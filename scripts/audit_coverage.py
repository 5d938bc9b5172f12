"""How often do the audit's 95% intervals hold the true ratio? `python -m scripts.audit_coverage [SEEDS [FIRST]]`

Each kind of platform is made afresh for each seed by the generators in tests/, which are built unlike the fitted
model, and audited under the defaults from its log and item table alone. `false` is the share of platforms with any
verdict on the wrong side of the truth or, where the platform is fair, with any verdict at all. `found` is the share
of groups truly under 0.5 that are called under-exposed. The model's constants were set on seeds from 1000.
"""

import sys

import numpy as np
import pandas as pd

import simfair
from simfair.compiled import in_threads
from simfair.metrics.shares import OVER, UNDER
from tests import audiences, platforms

ROWS = 200_000
KINDS = {kind: maker for maker in (platforms, audiences) for kind in maker.KINDS}


def trial(kind: str, seed: int) -> pd.DataFrame:
    maker = KINDS[kind]
    platform = maker.made_up(kind, seed, rows=min(ROWS, maker.KINDS[kind].rows))
    groups = simfair.audit(platform.log, platform.items).tables["summary"].set_index("group")
    true, under, over = platform.ratios[groups.index], groups["verdict"] == UNDER, groups["verdict"] == OVER
    false = under | over if maker.KINDS[kind].fair else (under & (true >= 1)) | (over & (true <= 1))
    return pd.DataFrame(
        {
            "kind": kind,
            "seed": seed,
            "covered": true.between(groups["low"], groups["high"]),
            "high/low": groups["high"] / groups["low"],
            "error": np.abs(groups["ratio"] / true - 1),
            "false": false.any(),
            "found": under.astype(float).where(true < 0.5),
        }
    )


def main(seeds: int = 18, first: int = 0) -> None:
    tasks = [(kind, seed) for kind in KINDS for seed in range(first, first + seeds)]
    rows = pd.concat(in_threads(lambda task: trial(*task), tasks))
    summaries = {"seed": "nunique", "covered": "mean", "high/low": "median", "error": "median"}
    table = rows.groupby("kind", sort=False).agg(summaries | {"false": "mean", "found": "mean"})
    print(table.rename(columns={"seed": "platforms"}).round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
