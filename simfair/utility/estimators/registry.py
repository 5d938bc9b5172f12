"""Estimators by name, and as files."""

from pathlib import Path

import numpy as np
import pandas as pd

from simfair.data.log import Catalogue, Log
from simfair.errors import SimfairError
from simfair.storage import UNREADABLE, Arrays, load_arrays, save_arrays
from simfair.utility.estimators.audience import Audience
from simfair.utility.estimators.base import Estimator
from simfair.utility.estimators.baselines import Constant, RecalibratedCtr
from simfair.utility.estimators.gru import Gru
from simfair.utility.estimators.regressions import BoostedTrees, LinearRegression

CLASSES: list[type[Estimator]] = [Constant, RecalibratedCtr, LinearRegression, BoostedTrees, Gru, Audience]
ESTIMATORS = {kind.name: kind for kind in CLASSES}
FORMAT = 1  # raise it when saved parameters would be read differently, as after a change to the click model
REMEDY = "Give a file estimator_*.npz from the run folder of +experiment=estimate_utility."


def to_arrays(estimator: Estimator) -> Arrays:
    return {"simfair_estimator": np.array(estimator.name), "format": np.array(FORMAT), **estimator.parameters}


def save_estimator(estimator: Estimator, path: str | Path) -> None:
    """Write an `.npz` file of plain arrays. It names no user and no item."""
    save_arrays(Path(path), to_arrays(estimator))


def load_estimator(path: str | Path) -> Estimator:
    """Read a saved estimator. Nothing in the file is run."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise SimfairError(f"There is no file {path}. {REMEDY}")
    try:
        parameters = dict(load_arrays(file))
        name, version = str(parameters.pop("simfair_estimator")), int(parameters.pop("format"))
        if version == FORMAT:
            return _tried(ESTIMATORS[name](parameters))
    except (*UNREADABLE, LookupError, TypeError, ArithmeticError):
        raise SimfairError(f"{path} is damaged or is not a saved estimator. {REMEDY}") from None
    raise SimfairError(
        f"{path} has format {version}, and this simfair reads {FORMAT}. Fit the estimator again."
    )


def _tried(estimator: Estimator) -> Estimator:
    """Fail now, on a small log, if parameters are missing, misshapen or not numbers."""
    codes = np.zeros(1000, np.int32)
    log = Log(codes, codes, np.zeros(len(codes)), (np.arange(len(codes)) % 3 == 0).view(np.int8))
    utility = estimator.estimate(log, Catalogue(pd.RangeIndex(1), codes[:1], pd.Index([""])), 1)
    numbers = [part for part in estimator.parameters.values() if part.dtype.kind == "f"]
    if utility.shape != (1,) or not all(np.isfinite(part).all() for part in (utility, *numbers)):
        raise ValueError
    return estimator
