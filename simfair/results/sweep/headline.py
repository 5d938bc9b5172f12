"""A sweep of an experiment that compares no strategies: how its main figure moves from job to job."""

from functools import partial

import pandas as pd

from simfair.results.figures.sweep import by_setting
from simfair.results.sweep.jobs import Jobs, short
from simfair.results.view import Chart, Headline, Table, View

# Of the procedures whose view defines none.
HEADLINES = {
    "audit": Headline("group fairness (1/HHI)", "{:,.2f}", lambda _, facts: {"1/HHI": facts["inverse_hhi"]}),
    "estimate_utility": Headline(
        "the error (RMSE)",
        "{:.4f}",
        lambda tables, _: dict(
            tables["summary"]
            .groupby(["estimator", "window", "steps"], sort=False, dropna=False)["rmse"]
            .mean()
            .groupby("estimator", sort=False)
            .min()
        ),
        "An estimator with windows has its best.",
    ),
}


def findings(jobs: Jobs, title: str) -> View:
    """For an experiment that has no main figure."""
    said = [run.record["finding"] for run in jobs.runs]
    cells = pd.DataFrame({"Setting": jobs.labels(list(jobs.varied)).replace("", "-"), "Finding": said})
    return View(title, f"{jobs.across()}, each has its own finding.", [Table("Each job", cells)])


def view(jobs: Jobs, title: str, headline: Headline) -> View:
    keys = [key for key in jobs.varied if key != "seed"] or list(jobs.varied)
    figures = [
        (job, series, value)
        for job, run in enumerate(jobs.runs)
        for series, value in headline.values(run.tables, run.record["facts"]).items()
    ]
    rows = pd.DataFrame(figures, columns=["job", "series", "value"]).astype({"value": float})
    rows["setting"] = rows["job"].map(jobs.labels(keys))
    means = rows.groupby(["setting", "series"], sort=False, as_index=False)["value"].mean()
    if means["value"].isna().all():
        return View(title, f"{jobs.across()}, {headline.name} has no value. Each job's finding says why.", [])
    axis = short(keys[0]) if len(keys) == 1 else None
    name = headline.name.removeprefix("the ")
    name = name[0].upper() + name[1:]
    note = headline.note + " Means over the seeds." * ("seed" in jobs.varied and keys != ["seed"])
    wide = means.pivot(index="setting", columns="series", values="value")
    wide = wide.loc[means["setting"].unique(), means["series"].unique()]
    cells = wide.map(lambda value: "-" if pd.isna(value) else headline.form.format(value))
    cells = cells.rename_axis(index="Setting", columns=None).reset_index().replace({"Setting": {"": "-"}})
    draw = partial(by_setting, measure=name, axis=axis, percent="%" in headline.form)
    charts = [Chart("by_setting", f"{name}, by setting", means, draw, note)] if len(wide) > 1 else []
    return View(title, _finding(jobs, headline, means), [Table(name, cells, note.strip())], charts)


def _finding(jobs: Jobs, headline: Headline, means: pd.DataFrame) -> str:
    def at(row: pd.Series) -> str:
        where = ", ".join(
            filter(None, (row["series"].lower() * (means["series"].nunique() > 1), row["setting"]))
        )
        return headline.form.format(row["value"]) + (f" ({where})" if where else "")

    low, high = means.loc[means["value"].idxmin()], means.loc[means["value"].idxmax()]
    if headline.form.format(low["value"]) == headline.form.format(high["value"]):
        return f"{jobs.across()}, {headline.name} is {headline.form.format(low['value'])} wherever it has a value."
    return (
        f"{jobs.across()}, {headline.name} runs from {at(low)} to {at(high)}. "
        "The differences between jobs have not been tested against noise."
    )
