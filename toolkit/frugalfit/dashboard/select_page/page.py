"""The Select page: the answer, the ranking behind it, and a close look at any model."""

from typing import Any

import numpy as np

from frugalfit import plots
from frugalfit.dashboard.select_page.model_views import ModelDetails, OwnPick
from frugalfit.dashboard.select_page.search_settings import SearchSettings
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.controls import RunBar
from frugalfit.dashboard.widgets.formatting import amount, described
from frugalfit.dashboard.widgets.headline import Headline
from frugalfit.dashboard.widgets.layout import (
    RESULT_STYLES,
    card,
    hide_if_stale,
    html,
    in_line,
    side_by_side,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    TableColumn,
    money_column,
    share_bar,
    wrapped,
)
from frugalfit.plots.selection import utility_by_size_layers
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE
from frugalfit.selection.result import Result
from frugalfit.wording import counted

_LONG_LIST = 80
_SCORING = {
    "crossval": "Scores are averages over the splits. ± is the luck of the splits, not the error "
    "on new cases. A hollow dot above was scored on only some splits.",
    "reference": "Scores are what each model would earn at the risks given by one cautious model "
    "of all the variables, the reference model. There are no splits, so they have no ±.",
}


class SelectPage(Page):
    def build(self) -> list[Any]:
        state = self.state
        self.headline = Headline(state)
        self.settings = SearchSettings(state)
        self.run_bar = RunBar(state.search, state.run, self._status)
        self.by_size = Picture(
            "Utility by number of variables",
            "The search’s own scores. Box: the middle half. Dot: a size’s best. Star: the best.",
            self._select_size,
        )
        self.frequencies = DataTable(
            "Variables in the best models",
            "The share of the league table that uses each.",
            "frequencies",
            page_size=10,
        )
        self.league = DataTable(
            "League table",
            "By the search’s own score per case. Click a row, or a dot above.",
            "league",
            on_click=self._select_row,
        )
        self.details = ModelDetails(state)
        self.own_pick = OwnPick(state)
        self.scoring = html(styles=RESULT_STYLES)
        self._results = stack(
            side_by_side((card(self.by_size, min_height=400), 500), (card(self.frequencies), 350)),
            side_by_side(
                (card(self.league, self.scoring), 500), (stack(self.details, self.own_pick), 350)
            ),
        )
        self.follow(self.headline.draw, "result", "assessment")
        self.follow(self._draw, "result", "models")
        running = stack(self.run_bar)
        # Without payoffs there is nothing to run, and the headline says so in plainer words.
        self.follow(lambda: setattr(running, "visible", state.study.payoffs is not None), "study")
        controls = in_line(running, self.settings.fold.button)
        return [card(self.headline, controls, self.settings.fold.body), self._results]

    def _status(self) -> str:
        result = self.state.result
        running = self.state.search.running
        if result is None:
            return "Starting the search…" if running else "Stopped. Press Run to search."
        scored = f"{counted(len(result.ranking), 'model')} scored"
        if running:
            doing = "Checking the new prices" if result.provisional else "Searching"
            return f"{doing}: {scored}…"
        if not result.finished or result.provisional:
            return f"Unfinished, with {scored}. Press Run to go on, or raise the budget."
        return f"Finished: {scored} ({result.method})."

    def _draw(self) -> None:
        result = self.state.result
        self.run_bar.refresh()
        if result is not None:
            self._draw_frequencies(result)
            self._draw_sizes(result)
            self._draw_league(result)
            self.details.draw()
            self.own_pick.draw()
        hide_if_stale(self._results, stale=result is None)

    def _draw_sizes(self, result: Result) -> None:
        marked = None if self.state.selected is None else self.state.models.selected
        self.by_size.refill(
            utility_by_size_layers(result, marked),
            lambda: plots.utility_by_size(result, marked).opts(height=325),
            result.study.currency,
        )

    def _draw_frequencies(self, result: Result) -> None:
        study = result.study
        self.frequencies.show(
            plots.frequencies_table(result, LEAGUE_SIZE),
            [
                TableColumn("variable", "Variable", wrapped, align="left"),
                money_column("price", "Price", study),
                TableColumn("share", "Share", share_bar, 104, "left"),
            ],
        )

    def _draw_league(self, result: Result) -> None:
        study = result.study
        selected = self.state.models.selected
        top = result.top(LEAGUE_SIZE)
        top.insert(0, "rank", range(1, len(top) + 1))
        models = top["variables"].tolist()
        errors = [TableColumn("se", "±", amount, 52)] if study.criterion == "crossval" else []
        self.scoring.object = tag("p", _SCORING[study.criterion], "caption")
        self.league.show(
            top,
            [
                TableColumn("rank", "#", width=32),
                TableColumn(
                    "variables",
                    "Variables",
                    lambda x: wrapped(described(x, models[0], "#1", _LONG_LIST)),
                    align="left",
                ),
                money_column("cost", "Cost", study),
                money_column("utility", "Score", study),
                *errors,
            ],
            models.index(selected.variables) if selected and selected.variables in models else -1,
        )

    def _select_row(self, row: int) -> None:
        if row < len(self.league.frame):
            self.state.selected = self.league.frame["variables"].iloc[row] if row else None

    def _select_size(self, x: float, _: float) -> None:
        if self.state.result is not None:
            sizes = plots.utility_by_size_table(self.state.result)
            nearest = sizes.iloc[np.abs(sizes["size"].to_numpy() - x).argmin()]
            self.state.selected = nearest["variables"] if nearest["rank"] > 1 else None
