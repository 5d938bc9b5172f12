"""A plan, as the questions that a product manager would ask, in order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from simfair.metrics.shares import UNDER
from simfair.results.figures import plan as figures
from simfair.results.result import RERANKER, Result
from simfair.results.text import between, figure, named, percent
from simfair.results.view import Chart, Headline, Section, Table, View
from simfair.results.views.audit import answer_of, caveats_of, ratios_chart
from simfair.results.views.backtest import backtest_finding, backtest_tables

LISTED = 8  # groups that gain, and as many that pay
CHARTED = 25  # groups in the first figure
VAGUE = 0.02  # an interval that reaches this far to both sides of 0 is given before its middle
HELD = 0.98  # of the floor
USE = f"""import simfair
reranker = simfair.Reranker.load("{RERANKER}")
def slate(user):
    item_ids, scores = your_model(user)
    return reranker.rank(item_ids, scores)"""
HEADLINE = Headline(
    "the forecast cost",
    "{:.1%}",
    lambda tables, _: {"plan": tables["summary"].query("chosen")["cost"].iloc[0]},
)


def view(result: Result) -> View:
    plan = _Plan(result)
    sections = [
        replace(section, title=f"{number}. {section.title}")
        for number, section in enumerate(plan.sections(), 1)
    ]
    return View(f"Exposure plan for {result.facts['data']}", plan.finding(), [], sections=sections)


class _Plan:
    def __init__(self, result: Result) -> None:
        self.facts, self.tables = result.facts, result.tables
        self.summary, self.audit = result.tables["summary"], result.tables["audit"]
        self.chosen, self.floor = self.summary[self.summary["chosen"]].iloc[0], result.facts["floor"]
        self.costed = bool(self.floor) and not np.isnan(self.chosen["cost"])

    def finding(self) -> str:
        facts, n, worst = self.facts, len(self.audit), self.audit.iloc[0]
        aim = f"{facts['aim']:.0%} of the exposure that"
        lowest = f"{named(worst['group'])} gets the least, {percent(worst['ratio'])} of its due"
        if n == 1:
            return "Nothing needs fixing: all items are in one group."
        if needed := facts["needed"]:
            which = f"1 is under-exposed, with less than {aim} it merits"
            if needed > 1:
                which = f"{needed:,} are under-exposed, with less than {aim} they merit"
            return f"Of {n:,} groups, {which}. {lowest}. {self._price()}"
        lowest += f", which may be anything from {percent(worst['low'])} to {percent(worst['high'])}."
        if worst["ratio"] >= facts["aim"]:
            fine = f"Nothing needs fixing: every group gets at least {aim} it merits. {lowest}"
            return fine if facts["max_cost"] is None else f"{fine} {self._price()}"
        return f"Nothing clearly needs fixing. {lowest} {self._price()}"

    def _price(self) -> str:
        most, floor = self.facts["max_cost"], f"{self.floor:.0%}"
        if most is not None and not self.floor:
            return f"No floor is forecast to cost {most:.1%} of clicks or less. {self._refusal()}".strip()
        if not self.costed:
            return f"A re-ranker can aim every group at {floor}, but its cost cannot be forecast. {self._refusal()}"
        lead = f"Lifting every group to {floor}"
        if most is not None:
            lead = f"For at most {most:.1%} of clicks, the highest floor is {floor}. It"
        cost, low, high = self.chosen[["cost", "cost_low", "cost_high"]]
        span = f"from {_change(low, 'a')} to {_change(high, 'a')}"
        if low > -0.0005 or high < 0:
            span = " to ".join(f"{end:.1%}" for end in sorted(np.abs([low, high])))
        effect = f"is forecast to {_change(cost)} of clicks (95% interval: {span})"
        if low < -VAGUE and high > VAGUE:
            effect = f"has an unclear effect on clicks: anything {span}, most likely {_change(cost, 'a')}"
        return " ".join(filter(None, [f"{lead} {effect}.", self._short(), self._doubt()]))

    def _short(self) -> str:
        if not self.chosen["worst_ratio"] < HELD * self.floor:
            return ""
        groups = self.tables["groups"]
        short = (groups["ratio_after"] < HELD * self.floor).sum()
        return f"In the twin, {_count(short)} stayed under it for want of candidates."

    def _doubt(self) -> str:
        if self.facts["backtest"]["verdict"] == "passed":
            return ""
        return "The twin behind this did not pass a backtest, so the interval was widened."

    def _refusal(self) -> str:
        facts = self.facts
        if facts["obstacle"]:
            return f"The log cannot support a twin: {facts['obstacle']}"
        if facts["backtest"]["verdict"] == "failed":
            return (
                "The platform changed too much within the log for a twin to follow it. "
                "Plan from a steadier period, or measure the cost with an A/B test."
            )
        if self.summary["cost"].isna().any():
            return f"The log says too little of the groups to be lifted. {self._remedy()}"
        return ""

    def _remedy(self) -> str:
        needed, had = self.facts["random_needed"], self.facts["random_records"]
        if had >= needed:
            return f"The {had:,} random exposures measure a typical such group's merit to within 10%."
        return (
            f"About {needed:,} random exposures{f' (there are {had:,})' * bool(had)} would measure "
            "a typical such group's merit to within 10%."
        )

    def sections(self) -> Iterator[Section]:
        under = self.audit[self.audit["verdict"] == UNDER]
        meaning = (
            "A group merits the share of exposure that matches how well its items would do if shown to everyone. "
            * (self.facts["basis"] not in ("size", "equal", "table"))
        )
        paragraphs = [answer_of(self.audit, under), meaning + " ".join(caveats_of(self.facts))]
        if len(self.audit) > CHARTED:
            paragraphs[1] += f" The figure shows the {CHARTED} groups that get the least."
        chart = ratios_chart(self.audit.head(CHARTED).assign(observed_ratio=np.nan))
        yield Section("Who is under-exposed?", paragraphs, [chart])
        yield self._costs()
        lifts = self.floor > self.summary["worst_ratio"][0]
        if lifts and not np.isnan(self.chosen["worst_ratio"]):
            yield self._choice()
        if lifts and "weeks" in self.tables:
            yield self._weeks()
        if self.floor:
            yield self._shipping()
        if lifts and len(self.tables.get("ab_test", ())):
            yield self._ab_test()
        if not self.facts["obstacle"]:
            yield self._trust()

    def _costs(self) -> Section:
        title, summary = "What would a fix cost?", self.summary
        if summary["cost"].count() == 1:
            return Section(title, [f"There is no forecast. {self._refusal()}"])
        cells = {
            "Floor": [f"{row.floor:.0%}" if row.floor else "none" for row in summary.itertuples()],
            "Cost": [figure(cost, "z.1%") for cost in summary["cost"]],
            "95% interval": [*map(partial(between, form="z.1%"), summary["cost_low"], summary["cost_high"])],
            "": np.where(summary["chosen"], "chosen", ""),
        }
        text = (
            "A floor is the least share of its merited exposure that any group gets. Cost is the share of today's "
            "clicks that is given up. It is forecast on a twin: a simulation of this platform, fitted to its log."
        )
        if (summary["cost"] < -0.0005).any():
            text += " A negative cost is a gain, which comes where the system underrates a whole group."
        chart = Chart("cost_against_floor", "Cost against floor", summary, figures.cost_against_floor)
        note = "A dash: too uncertain to forecast." * bool(summary["cost"].isna().any())
        return Section(title, [text], [chart], [Table("", pd.DataFrame(cells), note)])

    def _choice(self) -> Section:
        groups, chosen = self.tables["groups"].dropna(subset="ratio_before"), self.chosen
        moved = groups["exposure_after"] - groups["exposure_before"]
        lifted = groups["ratio_before"] < self.floor
        gain, pay = (moved[rows].abs().nlargest(LISTED).index for rows in (lifted, ~lifted))
        shown = groups.loc[sorted([*gain, *pay])]
        text = "No group is under this floor, so none needs to gain or pay."
        if len(gain) and len(pay):
            text = (
                f"{moved[lifted].sum():.1%} of all exposure moves to the {_count(lifted.sum())} under the floor, and "
                f"{chosen['slates_changed']:.0%} of requests get a different answer. "
                f"{named(groups['group'][gain[0]])} gains the most, and {named(groups['group'][pay[0]])} pays the most."
            )
        paragraphs = [text]
        if chosen["worst_ratio_low"] < HELD * min(chosen["worst_ratio"], self.floor):
            paragraphs += [
                f"The floor is held against merit as estimated. Against true merit, the worst group may get as little "
                f"as {percent(chosen['worst_ratio_low'])}. {self._remedy()}"
            ]
        cells = {"Group": shown["group"].astype(str)}
        for name, column in ("Share of exposure", "exposure"), ("Clicks, per 100 today", "clicks"):
            pairs = 100 * shown[[f"{column}_before", f"{column}_after"]].to_numpy()
            form, unit = ".1f" if len(groups) <= 100 else ".2f", "%" * (column == "exposure")
            cells[name] = [f"{before:{form}}{unit} → {figure(after, form)}{unit}" for before, after in pairs]
        note = f"The {len(shown)} of {len(groups):,} groups that gain or pay the most." * (
            len(shown) < len(groups)
        )
        draw = partial(figures.before_and_after, floor=self.floor)
        chart = Chart("before_and_after", "Each group today and with the floor", shown, draw, note)
        title = f"Who gains and who pays at a floor of {self.floor:.0%}?"
        return Section(title, paragraphs, [chart], [Table("", pd.DataFrame(cells), note)])

    def _weeks(self) -> Section:
        weeks = self.tables["weeks"]
        first, last, least = weeks.iloc[0], weeks.iloc[-1], weeks["worst_ratio"].min()
        text = (
            f"{'Yes, in the twin' if least >= HELD * self.floor else 'Not for every group'}. The system retrained "
            f"weekly on the clicks that the floor caused. Over {len(weeks)} weeks the worst group never got under "
            f"{percent(least)}, and the cost went from {first['cost']:z.1%} to {last['cost']:z.1%}. "
            f"If the re-ranker were then removed, the worst group would get {percent(last['worst_ratio_without'])}"
            + (", so keep it in place." if last["worst_ratio_without"] < HELD * self.floor else ".")
        )
        chart = Chart("over_weeks", "The floor and its cost, week by week", weeks, figures.over_weeks)
        return Section("Does it hold as the system retrains?", [text], [chart])

    def _shipping(self) -> Section:
        slate = self.facts["slate"]
        text = (
            f"An engineer puts {RERANKER} between the ranking model and the page. It takes a request's candidates, "
            f"scored as chances of a click, and returns {'the one' if slate == 1 else f'the {slate}'} to show. "
            f"It holds the floor over every {self.facts['horizon']:,} requests, with nothing to tune."
        )
        return Section("How is it shipped?", [text], code=USE)

    def _ab_test(self) -> Section:
        sizes, effect = self.tables["ab_test"], self.facts["effect"]
        enough = sizes[sizes["users"] <= sizes["available"]]
        best = enough.iloc[0] if len(enough) else sizes.loc[(sizes["users"] / sizes["available"]).idxmin()]
        long = f"{best['days']:.2g} days" if best["days"] > 1.5 else "as long as the log"
        text = (
            f"To see a change of {effect:.1%} in the click rate, it needs {_round(best['users'])} users for {long}, "
            f"half of them with the re-ranker. The log has {best['available']:,.0f} in that time"
            f"{'.' if len(enough) else ', which is too few.'}"
        )
        cells = {
            "Days": [figure(days, ".3g") for days in sizes["days"]],
            "Users needed": sizes["users"].map(_round),
            "Users in the log": sizes["available"].map("{:,.0f}".format),
        }
        table = Table(
            "",
            pd.DataFrame(cells),
            "For a two-sided test at 5%, with a power of 80%. Adjusting for earlier clicks would need fewer.",
            terminal=False,
        )
        return Section("How large an A/B test would confirm the cost?", [text], tables=[table])

    def _trust(self) -> Section:
        paragraphs = [backtest_finding(self.facts["backtest"])]
        if few := self.facts["hardly_shown"]:
            paragraphs += [
                f"Of the groups to be lifted, {few:,} {'was' if few == 1 else 'were'} hardly ever shown, "
                "so the twin judges such groups mostly by the others, and the interval is wider for it."
            ]
        if candidates := self.facts["candidates"]:
            paragraphs += [
                f"The twin takes it that your ranker scores about {candidates:,} candidates a request, drawn from all "
                "groups. It cannot know whether users will come back more or less often, how providers will respond, "
                "or what else will change. The backtest checks the platform as it is; only an A/B test checks the fix."
            ]
        return Section(
            "How far can this be trusted?", paragraphs, tables=backtest_tables(self.tables["backtest"])
        )


def _change(cost: float, article: str = "") -> str:
    word = "gain" if round(cost, 3) < 0 else "cost"
    return f"{article} {word} of {abs(cost):.1%}" if article else f"{word} {abs(cost):.1%}"


def _count(groups: int) -> str:
    return f"{groups:,} group{'' if groups == 1 else 's'}"


def _round(users: float) -> str:
    return f"{float(f'{users:.2g}'):,.0f}"
