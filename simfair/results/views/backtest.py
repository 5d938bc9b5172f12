"""A twin's backtest, as every run on a twin shows it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from simfair.results.text import figure
from simfair.results.view import Table

LISTED = 15
VERDICTS = {"passed": "passed", "doubtful": "did not pass", "failed": "failed"}


def backtest_finding(facts: Mapping[str, Any]) -> str:
    """Of a backtest's own facts."""
    if facts["verdict"] not in VERDICTS:
        return "The log is too short for a backtest of the twin."
    misplaced, ctr = facts["limits"]
    fitted, rest = ("the first", "the next") if facts["timed"] else ("a random", "another")
    return (
        f"The twin {VERDICTS[facts['verdict']]} its backtest. Fitted to {fitted} {facts['earlier_rows']:,} rows, it "
        f"simulated {rest} {facts['later_rows']:,}. It gave a click rate of {facts['ctr_twin']:.1%}, and the real one "
        f"was {facts['ctr_logged']:.1%}. It put {facts['total_variation']:.1%} of exposure in the wrong group, where "
        f"chance alone misplaces {facts['noise']:.1%}. Beyond chance, the pass marks are {misplaced:.0%} of exposure "
        f"and {ctr:.0%} of the click rate."
    )


def backtest_caveat(facts: Mapping[str, Any]) -> str:
    """The same, for the end of a simulation's finding."""
    return f" {backtest_finding(facts)}" + " So these figures are no forecast." * (
        facts["verdict"] != "passed"
    )


def backtest_tables(groups: pd.DataFrame) -> list[Table]:
    if "exposure_twin" not in groups:
        return []
    largest = groups.nlargest(LISTED, "exposure_logged")
    cells = {"Group": largest["group"].astype(str)}
    for name, column in ("Exposure", "exposure"), ("CTR", "ctr"):
        for whose, source in ("real", "logged"), ("twin", "twin"):
            cells[f"{name}, {whose}"] = [figure(value, ".1%") for value in largest[f"{column}_{source}"]]
    note = f"The {LISTED} most shown of {len(groups):,} groups." * (len(groups) > LISTED)
    return [Table("The backtest, by group", pd.DataFrame(cells), note, terminal=False)]
