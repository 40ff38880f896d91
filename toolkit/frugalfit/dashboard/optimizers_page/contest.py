"""The part of the Optimizers page that runs all the methods side by side, on one budget."""

from collections.abc import Hashable

import pandas as pd
import panel as pn

from frugalfit.comparison.watching import contest_job
from frugalfit.dashboard.optimizers_page.base import RunView
from frugalfit.dashboard.widgets.layout import card, html, tag
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    Markup,
    TableColumn,
    money_column,
    one_line,
)
from frugalfit.plots.optimizers import contest, contest_table, method_colour
from frugalfit.plots.style import variable_list
from frugalfit.runs.jobs import Job
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.wording import counted


def method_cell(title: str) -> Markup:
    """A method's name with a dot of its colour, for a table."""
    return Markup(f'<span style="color:{method_colour(title)}">●</span> {one_line(title)}')


class ContestView(RunView[pd.DataFrame]):
    """A live plot of `ff.contest`, with the standings."""

    def build(self) -> pn.Column:
        self.picture = Picture(
            "Each method’s leading model",
            "Higher and sooner is better. Leaders are judged on splits that no method sees, so a "
            "line falls when its method is misled.",
            least_width=560,
        )
        self.standings = DataTable(
            "Standings",
            "Each method’s leader, and the evaluation since which it has led. Gaps can be luck.",
            "contest",
        )
        self.results.objects = [card(self.picture, min_height=385), card(self.standings)]
        about = (
            "Five ways to search for the best variables each get the same number of evaluations: "
            "the four of the paper, and our default, which is called Race. An evaluation scores "
            "one model on one split of the rows."
        )
        fields = (self.field("race_evaluations"), self.field("race_seed", 90))
        return card(html(tag("p", about)), self.controls(*fields))

    def entrants(self) -> list[Optimizer]:
        """Each method at its defaults, except that the Select page's keeps its settings."""
        entrants = {kind.title: kind() for kind in OPTIMIZERS.values()}
        if own := self.state.optimizer:
            entrants[own.title] = own.copy()
        return list(entrants.values())

    def inputs(self) -> Hashable:
        return repr(self.entrants()), self.settings.race_evaluations, self.settings.race_seed

    def make_job(self) -> Job[pd.DataFrame]:
        settings = self.settings
        return contest_job(
            self.study, self.entrants(), settings.race_evaluations, settings.race_seed
        )

    def status(self) -> str:
        if self.job.running:
            return "Running…"
        if self.job.fraction < 1 or self.result is None:
            return "Stopped before the finish. Press Run to start again."
        table = contest_table(self.result)
        own = self.state.optimizer
        first = table.iloc[0]
        level = int((table["behind"] == 0).sum()) - 1
        ties = f", level with {counted(level, 'other')}" * bool(level)
        tuned = f" {own.title} has the Select page’s settings." if own and own.settings() else ""
        if level == len(table) - 1:
            return f"Finished. No method ends highest: all reach the same utility.{tuned}"
        return (
            f"Finished. {first['method']} ends highest{ties}. It found its leader by "
            f"evaluation {first['since']:,}.{tuned}"
        )

    def draw(self, result: pd.DataFrame) -> None:
        study = self.state.study
        table = contest_table(result)
        drawing = contest(result, study, self.settings.race_evaluations).opts(height=310)
        self.picture.show(drawing, (study.currency, *result["method"].unique()))
        self.standings.show(
            table,
            [
                TableColumn("method", "Method", method_cell, 170, "left"),
                TableColumn(
                    "variables", "Leader", lambda x: one_line(variable_list(x)), align="left"
                ),
                money_column("utility", "Utility", study),
                money_column("behind", "Behind", study),
                TableColumn("since", "Since", "{:,}".format, 70),
            ],
        )
