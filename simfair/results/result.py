"""What an experiment returns, and what a run folder gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Result:
    """Everything that the terminal and the report show derives from this, so a folder can rebuild both."""

    tables: Mapping[str, pd.DataFrame]  # always "summary"; each is stored as <name>.parquet
    facts: Mapping[str, Any] = field(default_factory=dict)  # JSON values that the view needs
    notes: Sequence[str] = ()  # what was dropped, merged or assumed, in sentences
    counts: Mapping[str, int] = field(default_factory=dict)  # dropped rows, fallbacks
    arrays: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # each stored as <name>.npz
    files: Mapping[str, str] = field(default_factory=dict)  # other files, as text by name
    procedure: str | None = None  # whose view shows it

    def _repr_html_(self) -> str | None:
        """A notebook shows what the terminal would."""
        from simfair.results.notebook import as_html

        return as_html(self) if self.procedure else None
