"""What an experiment returns, and what a run folder gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import fill
from typing import TYPE_CHECKING, Any

import pandas as pd

from simfair.errors import SimfairError

if TYPE_CHECKING:
    from simfair.serving.reranker import Reranker

RERANKER = "reranker.json"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Everything that the terminal and the report show derives from this, so a folder can rebuild both."""

    tables: Mapping[str, pd.DataFrame]  # always "summary"; each is stored as <name>.parquet
    facts: Mapping[str, Any] = field(default_factory=dict)  # JSON values that the view needs
    notes: Sequence[str] = ()  # what was dropped, merged or assumed, in sentences
    counts: Mapping[str, int] = field(default_factory=dict)  # dropped rows, fallbacks
    arrays: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # each stored as <name>.npz
    files: Mapping[str, str] = field(default_factory=dict)  # other files, as text by name
    procedure: str | None = None  # whose view shows it

    @cached_property
    def reranker(self) -> "Reranker":
        """The one that the run chose, ready to rank."""
        from simfair.serving.reranker import Reranker

        if RERANKER not in self.files:
            raise SimfairError("This result has no re-ranker. `plan` gives one for any floor=.")
        return Reranker.from_json(self.files[RERANKER])

    def __repr__(self) -> str:
        """The finding and the summary, and the names of the rest."""
        from simfair.results.text import visible
        from simfair.results.views import view_of

        finding = [fill(visible(view_of(self.procedure, self).finding), 100)] if self.procedure else []
        summary = [repr(self.tables["summary"])] if "summary" in self.tables else []
        return "\n\n".join([*finding, *summary, f"Result with the tables {', '.join(self.tables)}"])

    def _repr_html_(self) -> str | None:
        """A notebook shows what the terminal would."""
        from simfair.results.notebook import as_html

        return as_html(self) if self.procedure else None
