"""Whether a policy's clicks come to pass the system's, and when."""

import numpy as np
import pandas as pd

from simfair.metrics.intervals import ARM, SYSTEM, differences

LATE = 0.75  # the long run begins at this share of the days


def payoff(sweep: pd.DataFrame) -> pd.DataFrame:
    """One row for each multiple of the thresholds and each arm, from their total `clicks` by `seed` and `day`.

    `gain` is in all clicks and `late_gain` in those of the last quarter, as shares of the system's. `low` and `high`
    bound `gain`, and `significant` is Holm-corrected over the arms at one multiple.
    """
    parts = [_payoff(rows).assign(multiple=multiple) for multiple, rows in sweep.groupby("multiple")]
    return pd.concat(parts, ignore_index=True)


def _payoff(rows: pd.DataFrame) -> pd.DataFrame:
    end = rows[rows["day"] == rows["day"].max()]
    table = differences(end, ["clicks"]).set_index(ARM)
    clicks = rows.pivot_table("clicks", "day", [*ARM, "seed"], fill_value=0).T.groupby(ARM).mean().T
    early = clicks[clicks.index <= LATE * clicks.index[-1] * (1 + 1e-9)]
    late, scale = clicks.iloc[-1] - early.tail(1).sum(), table["reference"].replace(0, np.nan)
    columns = {
        "clicks": table["value"],
        "gain": table["difference"] / scale,
        "low": table["low"] / scale,
        "high": table["high"] / scale,
        "significant": table["significant"],
        "late_gain": late / (late[SYSTEM] or np.nan) - 1,
        "overtakes_day": clicks.gt(clicks[SYSTEM], axis=0).apply(_ahead_from),
        "providers_active": end.groupby(ARM)["providers_active"].mean(),
    }
    return pd.DataFrame(columns, index=table.index).reset_index()


def _ahead_from(ahead: pd.Series) -> float:
    """The first day of a lead that lasts to the end."""
    return float(ahead.index[ahead[::-1].cummin()[::-1].to_numpy(bool)].min())
