"""How often do the audit's 95% intervals hold the true ratio? `python -m scripts.audit_coverage [SEEDS [FIRST]]`

Each platform comes from a generator built unlike the fitted model (two in tests/, and data=synthetic), and is
audited under the defaults from its log and item table alone. `error` is the median relative error of a ratio.
`false` is the share of platforms with any verdict on the wrong side of the truth or, for a fair kind, with any
verdict at all. `found` is the share of groups truly under 0.5 that are called under-exposed. The model's constants
were set on other seeds.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import simfair
from simfair.cli import settings_for
from simfair.compiled import in_threads
from simfair.data.load import load
from simfair.experiments.audit import Inputs, run
from simfair.metrics.shares import OVER, UNDER
from simfair.settings.audit import Options
from tests import audiences, platforms

ROWS = 200_000
SYNTHETIC = settings_for(
    "+experiment=audit", "data=synthetic", f"data.rows={ROWS}", "data.random_per_item=0"
).data
MAKERS = {kind: maker for maker in (platforms, audiences) for kind in maker.KINDS}
KINDS = [*MAKERS, "synthetic"]


def made_up(kind: str, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """The audit's table and the true ratios, both by group."""
    if kind in MAKERS:
        platform = MAKERS[kind].made_up(kind, seed, rows=min(ROWS, MAKERS[kind].KINDS[kind].rows))
        return simfair.audit(platform.log, platform.items).tables["summary"].set_index(
            "group"
        ), platform.ratios
    data = load(SYNTHETIC, seed)
    modelled, known = (
        run(Options(), Inputs(told)).tables["summary"].set_index("group")
        for told in (replace(data, true_utility=None), data)
    )
    return modelled, known["ratio"]


def trial(kind: str, seed: int) -> pd.DataFrame:
    groups, true = made_up(kind, seed)
    true, under, over = true[groups.index], groups["verdict"] == UNDER, groups["verdict"] == OVER
    false = under | over if kind.startswith("fair") else (under & (true >= 1)) | (over & (true <= 1))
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


def main(seeds: int = 12, first: int = 100) -> None:
    tasks = [(kind, seed) for kind in KINDS for seed in range(first, first + seeds)]
    rows = pd.concat(in_threads(lambda task: trial(*task), tasks))
    summaries = {"seed": "nunique", "covered": "mean", "high/low": "median", "error": "median"}
    table = rows.groupby("kind", sort=False).agg(summaries | {"false": "mean", "found": "mean"})
    print(table.rename(columns={"seed": "platforms"}).round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
