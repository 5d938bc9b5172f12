"""What several runs show together, and the report on them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from simfair.results.load import Run
from simfair.results.report import JobEntry, command, report_in, versions, write_report
from simfair.results.sweep import headline, trade_off
from simfair.results.sweep.jobs import Jobs, listed, short
from simfair.results.view import View
from simfair.results.views import headline_of


def sweep_view(runs: Sequence[Run]) -> View:
    """Runs of different procedures are not comparable, so each procedure gets a part of its own."""
    by_procedure = defaultdict(list)
    for run in runs:
        by_procedure[run.record["procedure"]].append(run)
    parts = {name: _part(name, own) for name, own in by_procedure.items()}
    title = f"A sweep of {_experiments(runs)}"
    if len(parts) == 1:
        return replace(*parts.values(), title=title)
    return View(
        title,
        " ".join(f"{part.title}: {part.finding}" for part in parts.values()),
        [replace(t, title=f"{part.title}: {t.title}") for part in parts.values() for t in part.tables],
        [
            replace(chart, name=f"{name}_{chart.name}", title=f"{part.title}: {chart.title}")
            for name, part in parts.items()
            for chart in part.charts
        ],
    )


def _part(procedure: str, runs: Sequence[Run]) -> View:
    jobs, title = Jobs(runs), _experiments(runs)
    if figure := headline_of(procedure) or headline.HEADLINES.get(procedure):
        return headline.view(jobs, title, figure)
    compares_strategies = all("differences.parquet" in run.record["files"] for run in runs)
    return (trade_off.view if compares_strategies else headline.findings)(jobs, title)


def _experiments(runs: Sequence[Run]) -> str:
    return listed([*dict.fromkeys(run.record["experiment"] for run in runs)])


def write_sweep_report(folder: Path, view: View, runs: Sequence[Run], notes: Sequence[str]) -> Path:
    jobs, records = Jobs(runs), [run.record for run in runs]
    entries = []
    for run, label in zip(runs, jobs.labels(list(jobs.varied)), strict=True):
        place = Path(os.path.relpath(run.folder, folder))
        link = (place / page.name).as_posix() if (page := report_in(run.folder)) else None
        entries.append(JobEntry(label or place.as_posix(), run.record["finding"], link))

    def shared(part: str) -> list[str]:
        return [text for text in records[0][part] if all(text in record[part] for record in records)]

    provenance = {
        "Shared command": command(shared("overrides")),
        **{
            f"Values of {short(key)}": ", ".join(filter(None, values.unique()))
            for key, values in jobs.varied.items()
        },
        "Started": min(record["started"] for record in records),
        "Versions": "; or ".join(dict.fromkeys(map(versions, records))),
    }
    constant = jobs.settings.loc[:, jobs.settings.nunique() == 1].iloc[0].to_dict()
    kicker = f"simfair · sweep · {provenance['Started'][:10]}"
    return write_report(folder, view, kicker, [*notes, *shared("notes")], provenance, constant, entries)
