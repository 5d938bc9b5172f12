"""The audit's answer, then Table 7 and Figures 2 and 3 of Wang et al."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simfair.metrics.intervals import LEVEL
from simfair.metrics.shares import UNDER
from simfair.results.figures import audit as figures
from simfair.results.result import Result
from simfair.results.text import between, figure, named, percent
from simfair.results.view import Chart, Section, Table, View
from simfair.results.views import audit_slices
from simfair.results.views.findings import ONE_GROUP

NAMED, LISTED = 5, 15  # groups in the finding, and rows in a table of the worst
MOST_GROUPS, BINS = 50, 10  # in a figure
LOWEST, HIGHEST = 25, 5  # the groups in it, if there are more
HEADERS = {
    "exposures": "Exposures",
    "observed_utility": "Observed CTR",
    "fair_utility": "Fair utility",
    "random_exposures": "Random exposures",
    "random_ctr": "Random CTR",
}
GIVEN = {
    "size": "Merit is a group's number of items, each for its time on offer.",
    "equal": "Every group merits the same.",
    "table": "Merit is as given.",
}
# The first release stored none of these.
NO_COLUMNS = {"chance_low": np.nan, "chance_high": np.nan, "cause": ""}
NO_FACTS = {"listed": True, "attention": None, "in_value": False, "by": None}


def view(result: Result) -> View:
    facts, items = NO_FACTS | dict(result.facts), result.tables["items"]
    groups = result.tables["overall" if facts["by"] else "summary"]
    groups = groups.assign(**{name: none for name, none in NO_COLUMNS.items() if name not in groups})
    kept = items[items["exposures"] >= facts["min_exposures"]]
    which = f"the {len(kept):,} items with {facts['min_exposures']:,} or more exposures"
    which = which if len(kept) < len(items) else f"all {len(items):,} items"
    under, many = groups[groups["verdict"] == UNDER], len(groups) > MOST_GROUPS
    table, tables = _groups(groups, facts), [_statistics(result.tables["statistics"], which, facts)]
    if many:
        tables += [replace(table, title="Every group", terminal=False)]
        table = replace(
            table, title=f"The lowest {LISTED} of {len(groups):,}", cells=table.cells.head(LISTED)
        )
    answer = answer_of(groups, under)
    sections = [Section("Exposure against merit, by group", [], [ratios_chart(groups)], [table])]
    if under["cause"].any():
        owed = _owed(items[items["group"].isin(under["group"])])
        sections += [
            Section("Why groups are under-exposed", [], [], [_causes(_foremost(under), facts), owed])
        ]
    if facts["by"]:
        answer = f"{audit_slices.finding(result)} Over the whole log: {answer}"
        sections.insert(0, audit_slices.section(result))
    finding = " ".join([answer, *caveats_of(facts)])
    return View(
        f"Exposure audit of {facts['data']}", finding, tables, _of_items(items, kept, which), sections
    )


def _foremost(under: pd.DataFrame) -> pd.DataFrame:
    """Those below the band of random sets first."""
    return under.iloc[np.argsort(~(under["ratio"] < under["chance_low"]).to_numpy(), kind="stable")]


def answer_of(groups: pd.DataFrame, under: pd.DataFrame) -> str:
    if (n := len(groups)) == 1:
        return ONE_GROUP
    if under.empty:
        lowest = groups.iloc[0]
        return (
            f"None of the {n:,} groups is clearly under-exposed. The lowest, {named(lowest['group'])}, gets "
            f"{percent(lowest['ratio'])} of the exposure that it merits "
            f"({percent(lowest['low'])} to {percent(lowest['high'])})."
        )
    count = f"{len(under):,} of the {n:,} groups {'is' if len(under) == 1 else 'are'} under-exposed"
    if (unshown := (under["exposures"] == 0).sum()) > NAMED:
        count += f" ({unshown:,} never shown)"
    if under["chance_low"].isna().all():
        return f"{count}. {worst_of(under)}"
    beyond = under[under["ratio"] < under["chance_low"]]
    if beyond.empty:
        return (
            f"{count}, but no more than random sets of as many items are: "
            f"it is items that are treated unevenly, whatever their group. {worst_of(under)}"
        )
    which = "" if len(beyond) == len(under) else f"{len(beyond):,} of them "
    by_lot = round((groups["chance_low"] > 0).sum() * (1 - LEVEL) / 2)
    chance = f" (chance alone puts about {by_lot:,} there)" if 3 * by_lot >= len(beyond) else ""
    return f"{count}, {which}more than random sets of as many items would be{chance}. {worst_of(beyond)}"


def worst_of(under: pd.DataFrame) -> str:
    worst = ", ".join(f"{named(row.group)} {percent(row.ratio)}" for row in under.head(NAMED).itertuples())
    lead = "It gets" if len(under) == 1 else "They get" if len(under) <= NAMED else f"The worst {NAMED} get"
    return f"{lead} this much of the exposure merited: {worst}."


def caveats_of(facts: Mapping[str, Any]) -> list[str]:
    """What merit rests on, and only such doubts as could change the finding."""
    caveats = [GIVEN.get(facts["basis"]) or _basis(facts)]
    if facts["attention"] == "default":
        caveats += ["The weights of positions are assumed; give yours as attention."]
    if not facts["listed"]:
        caveats += ["With no item table, the items never shown are only estimated."]
    return caveats


def _basis(facts: Mapping[str, Any]) -> str:
    random = f"{facts['random_records']:,} random exposures"
    merit = "Merit is the value of a click times" if facts["in_value"] else "Merit is"
    if facts["basis"] == "known":
        return f"{merit} true utility, known because the data is synthetic."
    if facts["basis"] == "measured":
        return f"{merit} fair utility, measured on {random}."
    if facts["basis"] == "predicted":
        return (
            f"{merit} fair utility, predicted by a saved estimator, {facts['estimator']}. "
            "It holds only if this system picks audiences as that one did."
        )
    if facts["random_records"]:
        return f"{merit} fair utility, modelled from the log and calibrated on {random}."
    if not facts["has_users"]:
        return f"{merit} smoothed CTR: with no returning users, audiences cannot be corrected for."
    return f"{merit} fair utility, modelled from the log; random exposures would measure it."


def _groups(groups: pd.DataFrame, facts: Mapping[str, Any]) -> Table:
    digits = 1 if len(groups) <= MOST_GROUPS else 3
    cells = {
        "Group": groups["group"].astype(str),
        "Ratio": groups["ratio"].map(figure),
        "95% interval": [*map(between, groups["low"], groups["high"])],
        "Verdict": groups["verdict"],
        "Random sets": [*map(between, groups["chance_low"], groups["chance_high"])],
        "Exposure": groups["exposure_share"].map(f"{{:.{digits}%}}".format),
        "Merit": groups["utility_share"].map(f"{{:.{digits}%}}".format),
        "Items": groups["items"].map("{:,}".format),
    }
    note = "Ratio is the share of exposure over the share of merit. "
    if groups["chance_low"].isna().all():
        del cells["Random sets"]
    else:
        note += "95% of random sets of as many items have ratios in the range shown. "
    note += f"Verdicts allow for the number of groups. 1/HHI is {facts['inverse_hhi']:,.2f} of {facts['n_groups']:,}."
    return Table("", pd.DataFrame(cells), note)


def _causes(under: pd.DataFrame, facts: Mapping[str, Any]) -> Table:
    worst = under.head(LISTED)
    cells = {
        "Group": worst["group"].astype(str),
        "Chief cause": worst["cause"],
        "Items shown": [f"{row.items_shown:,} of {row.items:,}" for row in worst.itertuples()],
        "Reach": worst["reach"].map(figure),
        "Frequency": worst["frequency"].map(figure),
        **({"Prominence": worst["prominence"].map(figure)} if facts["attention"] else {}),
        "Exposures owed": worst["shortfall"].map("{:,.0f}".format),
    }
    factors = "reach (which items are shown at all) × frequency (how often those are)"
    note = f"Ratio = {factors}{' × prominence (how high)' * bool(facts['attention'])}; 1 is as for the whole log."
    return Table(
        "", pd.DataFrame(cells), note + f" These are {LISTED} of {len(under):,}." * (len(under) > LISTED)
    )


def _owed(items: pd.DataFrame) -> Table:
    most = items.nlargest(LISTED, "shortfall")
    cells = {
        "Item": most["item"].astype(str),
        "Group": most["group"].astype(str),
        "Exposures": most["exposures"].map("{:,}".format),
        "Owed besides": most["shortfall"].map("{:,.0f}".format),
    }
    return Table("Items most owed", pd.DataFrame(cells), "Of the under-exposed groups.", terminal=False)


def ratios_chart(groups: pd.DataFrame) -> Chart:
    groups = groups.dropna(subset="ratio")
    many = len(groups) > MOST_GROUPS
    return Chart(
        "exposure_against_utility",
        "Exposure against merit, by group",
        pd.concat([groups.head(LOWEST), groups.tail(HIGHEST)]) if many else groups,
        figures.ratios,
        "Left of 1, a group gets less than it merits."
        + many * f" The lowest {LOWEST} groups and the highest {HIGHEST}.",
    )


def _of_items(items: pd.DataFrame, kept: pd.DataFrame, which: str) -> list[Chart]:
    spread = Chart(
        "exposure_by_item", "How exposure is spread over items", _ranks(items), figures.exposure_curve
    )
    if "fair_utility" not in items:
        return [spread]
    return [
        spread,
        Chart(
            "utility_by_exposure",
            "Observed and fair utility, by exposure",
            _bins(kept),
            figures.utility_by_exposure,
            f"Medians and quartiles of {which}, in bins of equal size.",
        ),
    ]


def _statistics(statistics: pd.DataFrame, which: str, facts: Mapping[str, Any]) -> Table:
    rows = statistics[statistics["statistic"] != "count"]
    cells = {"Statistic": rows["statistic"]}
    for column in rows.columns[1:]:
        form = ",.0f" if "exposures" in column else ".4f"
        cells[HEADERS[column]] = [figure(value, form) for value in rows[column]]
    note = f"Of {which}. The Gini coefficient of all items' exposure is {facts['item_gini']:.2f}."
    if not np.isnan(facts["correlation"]):
        note += f" Observed and random CTR correlate at {facts['correlation']:.2f}."
    return Table("Exposure and utility of items", pd.DataFrame(cells), note, terminal=False)


def _ranks(items: pd.DataFrame) -> pd.DataFrame:
    exposures, n = np.sort(items["exposures"].to_numpy())[::-1], len(items)
    rank = np.unique(np.rint(np.append(np.geomspace(1, n, 200), np.linspace(1, n, 200))).astype(int))
    shares = {
        "share_of_items": rank / n,
        "share_of_exposures": np.cumsum(exposures)[rank - 1] / exposures.sum(),
    }
    return pd.DataFrame({"rank": rank, "exposures": exposures[rank - 1], **shares})


def _bins(items: pd.DataFrame) -> pd.DataFrame:
    ranked = items.sort_values("exposures", ascending=False, kind="stable")
    bins = ranked.groupby(
        pd.Index(1 + np.arange(len(items)) * min(BINS, len(items)) // len(items), name="bin")
    )
    parts = {
        column: bins[column].describe().assign(median_exposures=bins["exposures"].median())
        for column in ("observed_utility", "fair_utility")
    }
    return pd.concat(parts, names=["utility"]).reset_index()
