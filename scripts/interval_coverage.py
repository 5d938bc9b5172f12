"""How often do the 95% intervals cover a known answer? `python scripts/interval_coverage.py [TRIALS [SETTING ...]]`

The population is one large synthetic platform. A trial draws a log of some of its users, with no true utility
and no random log, so that fair utility is fitted as on a user's own log. The answer is the mean difference from
`system` over many further logs. `width` is the mean half-width over the narrowest that would cover 95%.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from simfair.cli import settings_for
from simfair.compiled import in_threads
from simfair.data.load import load
from simfair.experiments.arms import arms, run_arms
from simfair.experiments.replay import compare, subsample
from simfair.experiments.replayer import Replayer
from simfair.experiments.trials import Trial
from simfair.metrics.intervals import differences

TRIALS = int(sys.argv[1]) if sys.argv[1:] else 1000
POPULATION, USERS, SEEDS = 200_000, 2000, 8
METRICS = ["ctr", "inverse_hhi"]

settings = settings_for(
    "+experiment=online",
    "utility=observed",
    "strategies=[fairness_only,linear,two_level]",
    "repeats=1",
    *f"data.rows={10 * POPULATION} data.users={POPULATION} data.items=120 data.groups=10".split(),
    "data.random_per_item=0",
    *(sys.argv[2:] or ["warmup_per_item=10"]),
)
compared = list(arms(settings.compared, settings))
population = load(settings.data, 1000)
rows_of_user = list(pd.Series(population.log.user).groupby(population.log.user).indices.values())


def draw(seed: int) -> Trial:
    users = np.random.default_rng(seed).choice(len(rows_of_user), USERS, replace=False)
    log = population.log.take(np.sort(np.concatenate([rows_of_user[user] for user in users])))
    log = replace(log, user=np.unique(log.user, return_inverse=True)[1].astype(np.int32))
    dataset = replace(population, log=log, user_ids=pd.RangeIndex(USERS), true_utility=None)
    return Trial(dataset, log, settings.chosen_warmup, seed)


def summary(seed: int) -> pd.DataFrame:
    return run_arms(Replayer(draw(seed), settings), compared, ["final"])["final"].assign(seed=seed)


def from_halves(seed: int) -> pd.DataFrame:
    return compare(settings, summary(seed), METRICS, subsample(draw(seed), compared, settings, settings.seed))


def report(title: str, trials: list[pd.DataFrame], answer: pd.DataFrame) -> None:
    rows = pd.concat(trials).merge(answer).query("strategy != 'system'")
    rows = rows.assign(
        covered=rows["answer"].between(rows["low"], rows["high"]),
        half_width=rows["high"] - rows["difference"],
        error=(rows["difference"] - rows["answer"]).abs(),
    ).groupby(["strategy", "metric"])
    table = (
        rows[["answer", "covered"]]
        .mean()
        .assign(width=rows["half_width"].mean() / rows["error"].quantile(0.95))
    )
    print(f"{title}, {len(trials):,} trials\n{table.round(3)}\n", flush=True)


if __name__ == "__main__":
    independent = in_threads(summary, range(10**6, 10**6 + 4 * TRIALS))
    answer = differences(pd.concat(independent), METRICS)[["strategy", "metric", "difference"]]
    answer = answer.rename(columns={"difference": "answer"})
    report("Half-samples of one log", [from_halves(seed) for seed in range(TRIALS)], answer)
    logs = in_threads(summary, range(2 * 10**6, 2 * 10**6 + SEEDS * TRIALS))
    paired = [differences(pd.concat(logs[n::TRIALS]), METRICS) for n in range(TRIALS)]
    report(f"Paired over {SEEDS} seeds", paired, answer)
