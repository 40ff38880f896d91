"""The parts of the Trust page that compare models by the search's own scores."""

import math
from typing import Any, TypeVar

import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.sensitivity.break_even import BreakEvenPrices
from frugalfit.assessment.sensitivity.frontier import Frontier
from frugalfit.assessment.sensitivity.payoff_map import PayoffMap
from frugalfit.dashboard.trust_page.section import Section, analysis_html, item_cells, two_columns
from frugalfit.dashboard.widgets.formatting import amount, described
from frugalfit.dashboard.widgets.layout import stack
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, money_column, wrapped
from frugalfit.plots import decisions
from frugalfit.plots.style import variable_list, with_unit
from frugalfit.wording import listed

F = TypeVar("F", bound=Analysis)

_ONE_LINE = 45
"""How many letters fit on a line of a table's cell."""
_MOST_NAMES = 5


class _ScoreSection(Section[F]):
    """A section whose analysis rests on the search's own scores, and says so."""

    def summary_html(self, found: F) -> str:
        return analysis_html(
            found, "This is by the search’s own scores, which compare but do not promise."
        )


def _variables_column(best: tuple[str, ...], most: int) -> TableColumn:
    """A table column of models. A long one is given by its difference from the `best`."""

    def text(names: tuple[str, ...] | None) -> str:
        if names is None:
            return "The same as the best"
        if names == best and len(variable_list(names)) > 2 * _ONE_LINE:
            return wrapped(listed(names, most))
        return wrapped(described(names, best, "the best", _ONE_LINE, most))

    return TableColumn("variables", "Buys", text, align="left")


class FrontierSection(_ScoreSection[Frontier]):
    def __init__(self) -> None:
        self.picture = Picture(
            "The frontier",
            "What better decisions save per case against buying nothing, before their cost. "
            "Spending more pays only where that rises faster than the cost. A model on the dashes "
            "would tie with the best.",
        )
        self.marks = DataTable(
            "Beside the usual methods",
            "“Close”: the cheapest within chance of the best. Stepwise and lasso ignore prices. "
            "Savings are after the cost.",
            "frontier",
        )
        self.budgets = DataTable(
            "Up to this budget, collect these",
            "What each spending limit recommends, and saves against buying nothing after its cost.",
            "budgets",
            page_size=8,
        )
        body = stack(two_columns(self.picture, self.marks, (400, 430)), self.budgets)
        super().__init__("Would a cheaper model do?", body)

    def draw(self, found: Frontier) -> None:
        study = found.study
        marks = found.marks
        nothing = marks.loc[marks["method"] == "nothing", "utility"].item()
        self.picture.show(decisions.frontier(found, nothing), (study.currency, *marks["method"]))
        labels = marks["method"].replace(decisions.MARK_LABELS)
        labels = labels.where(marks["allowed"], labels + " (not allowed)")
        repeats = marks["variables"].map(found.best.__eq__) & (marks["method"] != "best")
        self.marks.show(
            marks.assign(
                method=labels,
                variables=marks["variables"].mask(repeats, None),
                saving=marks["utility"] - nothing,
            ),
            [
                TableColumn("method", "Model", wrapped, 76, "left"),
                _variables_column(found.best, 2),
                money_column("cost", "Cost", study),
                money_column("saving", "Saving", study),
            ],
            chosen=1,
            whole=pd.concat([marks, found.table.assign(method="frontier", allowed=True)]),
        )
        budgets = found.budgets
        self.budgets.show(
            budgets.assign(
                limit=list(map(_limit_text, budgets["cost"], budgets["below"])),
                saving=budgets["utility"] - nothing,
            ),
            [
                TableColumn("limit", with_unit("Limit", study), width=210, align="left"),
                TableColumn("variables", "Collect", _all_names, align="left"),
                money_column("cost", "Cost", study),
                money_column("saving", "Saving", study),
            ],
            whole=budgets,
        )


def _limit_text(cost: float, below: float) -> str:
    return f"{amount(cost)} " + (f"to under {amount(below)}" if below < math.inf else "or more")


def _all_names(names: tuple[str, ...]) -> str:
    return wrapped(listed(names, 30) or "nothing")


def _changes_text(row: Any) -> str:
    """What the best model adds and drops at a row's break-even price."""
    changes = [("adds", row.adds), ("drops", row.drops)]
    return "; ".join(f"{verb} {listed(names, _MOST_NAMES)}" for verb, names in changes if names)


class BreakEvenSection(_ScoreSection[BreakEvenPrices]):
    def __init__(self) -> None:
        self.table = DataTable(
            "Break-even prices",
            "Changing one price at a time. Those nearest to altering the best model come first.",
            "break_even_prices",
            page_size=10,
        )
        super().__init__("At what price would the answer change?", self.table)

    def draw(self, found: BreakEvenPrices) -> None:
        study = found.study
        table = found.table
        rows = list(found.table.itertuples())
        cells = {
            "move": [found.move_text(row, amount) for row in rows],
            "switch": list(map(_changes_text, rows)),
        }
        self.table.show(
            table.assign(item=item_cells(table), **cells),
            [
                TableColumn("item", "Variable or fee", Markup, align="left"),
                money_column("price", "Price", study),
                TableColumn("move", with_unit("What would change", study), wrapped, 290, "left"),
                TableColumn("switch", "The best model then", wrapped, align="left"),
            ],
            whole=table,
        )


class PayoffMapSection(_ScoreSection[PayoffMap]):
    def __init__(self) -> None:
        self.picture = Picture(
            "The best model at other payoffs",
            "Each cell names its best model. The small figure is what today’s best would lose "
            "there, per case. The frame marks today’s payoffs.",
            least_width=400,
        )
        self.models = DataTable(
            "The models on the map", "Numbered from the cheapest.", "payoff_map", page_size=8
        )
        super().__init__("What if the payoffs are wrong?", two_columns(self.picture, self.models))

    def draw(self, found: PayoffMap) -> None:
        models = found.models
        self.picture.show(decisions.payoff_map(found))
        winners = models["variables"].tolist()
        self.models.show(
            models,
            [
                TableColumn("model", "#", width=32),
                _variables_column(found.best, _MOST_NAMES),
                money_column("cost", "Cost", found.study),
            ],
            winners.index(found.best) if found.best in winners else -1,
            whole=found.table,
        )
