"""How close estimates of utility are to their target."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simfair.arrays import Floats, Ints
from simfair.metrics.intervals import LEVEL, holm


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's; NaN where either side does not vary."""
    if len(first) < 2 or min(np.ptp(first), np.ptp(second)) < 1e-12:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])


@np.errstate(invalid="ignore")  # the best estimator has no test against itself
def accuracy(estimates: Floats, target: Floats) -> pd.DataFrame:
    """A row for each row of `estimates` (estimators × items): Table 2 of Wang et al., with the noise of the items.

    `p_value` is for a paired test of squared errors against the estimator with the lowest, Holm-corrected.
    """
    squares, root_n = (estimates - target) ** 2, np.sqrt(max(len(target) - 1, 1))
    mse = squares.mean(axis=1)
    margin = ndtri((1 + LEVEL) / 2) * squares.std(axis=1) / root_n
    behind = squares - squares[mse.argmin()]
    return pd.DataFrame(
        {
            "rmse": np.sqrt(mse),
            "mae": np.sqrt(squares).mean(axis=1),
            "pcc": [correlation(estimate, target) for estimate in estimates],
            "rmse_low": np.sqrt(np.maximum(mse - margin, 0)),
            "rmse_high": np.sqrt(mse + margin),
            "p_value": holm(2 * ndtr(-behind.mean(axis=1) / behind.std(axis=1) * root_n)),
        }
    )


def noise_limit(ctr: Floats, exposures: Floats | Ints) -> dict[str, float]:
    """What true utility itself would score against a CTR that rests on so few exposures."""
    if not (several := exposures > 1).any() or not ctr.var():
        return {"rmse": np.nan, "pcc": np.nan}
    per_exposure = ctr[several] * (1 - ctr[several]) * exposures[several] / (exposures[several] - 1)
    noise = (per_exposure / exposures[several]).sum() + per_exposure.mean() * np.count_nonzero(~several)
    noise /= len(ctr)
    return {"rmse": float(np.sqrt(noise)), "pcc": float(np.sqrt(max(1 - noise / ctr.var(), 0)))}


def auc(held_out: pd.DataFrame) -> float:
    """The chance that a held-out click was predicted to be likelier than a held-out miss."""
    clicked = held_out["click"].to_numpy() > 0
    hits, misses = int(clicked.sum()), int((~clicked).sum())
    if not hits * misses:
        return np.nan
    return float(held_out["predicted"].rank().to_numpy()[clicked].sum() - hits * (hits + 1) / 2) / (
        hits * misses
    )


def rates(held_out: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
    """The predicted and the actual CTR of each part of the held-out rows."""
    parts = held_out.groupby(by)
    return parts.agg(
        rows=("click", "size"), predicted=("predicted", "mean"), actual=("click", "mean")
    ).reset_index()


def calibration(held_out: pd.DataFrame) -> pd.DataFrame:
    """`rates` in tenths of the rows, from the least likely to the likeliest."""
    order = held_out["predicted"].rank(method="first").astype(np.int64) - 1
    return rates(held_out, (1 + order * 10 // max(len(order), 1)).rename("tenth"))
