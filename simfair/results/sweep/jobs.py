"""Several runs, and the settings that tell them apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from simfair.results.load import Run
from simfair.results.record import release
from simfair.results.tables import read_arrow, stack
from simfair.results.text import as_typed


class Jobs:
    """`settings` has a row of text for each run, and `varied` the fewest of its columns that tell them apart."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        typed = [{key: as_typed(value) for key, value in run.settings.items()} for run in runs]
        self.settings = pd.DataFrame(typed).fillna("")
        self.varied = self._varied()

    def _varied(self) -> pd.DataFrame:
        settings = self.settings.assign(
            fingerprint=[run.record["fingerprint"][:6] for run in self.runs],
            version=[release(run.record) for run in self.runs],
        )
        given = (text.partition("=")[0].lstrip("+") for run in self.runs for text in run.record["overrides"])
        keys = [key for name in dict.fromkeys(given) for key in (f"{name}.name", name) if key in settings]
        keys += sorted(settings, key=lambda key: not (key == "experiment" or key.endswith(".name")))
        kept: list[str] = []
        told_apart = 1
        for key in filter(lambda key: settings[key].nunique() > 1, dict.fromkeys(keys)):
            count = len(settings[[*kept, key]].drop_duplicates())
            if count > told_apart:
                kept, told_apart = [*kept, key], count
        return settings[kept]

    def labels(self, keys: Sequence[str]) -> pd.Series:
        """Each job's values of `keys`, as on the command line."""
        rows = self.varied[list(keys)].to_numpy()
        return pd.Series([_label(dict(zip(keys, row, strict=True))) for row in rows], dtype=object)

    def across(self) -> str:
        """The first words of a finding."""
        count = f"Across {len(self.runs):,} job{'s' * (len(self.runs) > 1)}"
        return f"{count} that vary {listed([*map(short, self.varied)])}" if self.varied.shape[1] else count

    def table(self, name: str) -> pd.DataFrame:
        """That table of every run, with the run's number in `job`."""
        parts = [read_arrow(run.folder / f"{name}.parquet") for run in self.runs]
        return stack(parts).assign(job=self.varied.index.repeat([*map(len, parts)]))


def short(key: str) -> str:
    return key.removesuffix(".name")


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def _label(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{short(key)}={value}" for key, value in settings.items() if value)
