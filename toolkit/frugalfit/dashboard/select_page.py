"""The Select page: the answer, the ranking behind it, and a close look at any model."""

from typing import Any

import numpy as np
import panel as pn

from frugalfit import plots
from frugalfit.dashboard.headline import Headline
from frugalfit.dashboard.look import card, side_by_side, stack, veil
from frugalfit.dashboard.model_views import ModelDetails, OwnPick
from frugalfit.dashboard.pictures import Picture
from frugalfit.dashboard.progress import RunBar
from frugalfit.dashboard.search_settings import SearchSettings
from frugalfit.dashboard.tables import Column, Markup, Table, one_line, share_bar, wrapped
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.words import amount, with_unit
from frugalfit.plots.style import variable_list
from frugalfit.selection.league import LEAGUE_SIZE
from frugalfit.selection.result import Result
from frugalfit.studies.wording import counted, listed

_LONG_LIST = 80


def _describe(names: tuple[str, ...], best: tuple[str, ...]) -> Markup:
    """A model's variables or, where those would fill many lines, how it differs from the best."""
    whole = variable_list(names)
    added, dropped = [x for x in names if x not in best], [x for x in best if x not in names]
    changes = [
        f"{word} {listed(x, len(x))}" for word, x in [("with", added), ("without", dropped)] if x
    ]
    difference = f"As #1, {'; '.join(changes)}"
    shorter = changes and len(whole) > max(_LONG_LIST, len(difference))
    return wrapped(difference if shorter else whole)


class SelectPage(Page):
    def build(self) -> list[Any]:
        state = self.state
        self.headline, self.settings = Headline(state), SearchSettings(state)
        self.run_bar = RunBar(state.search, state.run, self._status)
        self.by_size = Picture(
            "Utility by number of variables",
            "Boxes: the middle half of scores. Dots: each size’s best, hollow if scored briefly.",
            self._select_size,
        )
        self.frequencies = Table(
            "Variables in the best models",
            "The share of the league table that uses each.",
            "frequencies",
            page_size=10,
        )
        self.league = Table(
            "League table",
            "The search’s own score per case, ± split error. Click a row, or a dot above.",
            "league",
            on_click=self._select_row,
        )
        self.details, self.own_pick = ModelDetails(state), OwnPick(state)
        self._results = stack(
            side_by_side((card(self.by_size, min_height=400), 500), (card(self.frequencies), 350)),
            side_by_side((card(self.league), 500), (stack(self.details, self.own_pick), 350)),
        )
        self.follow(self._draw, "result", "models")
        controls = pn.Row(self.run_bar, self.settings.fold.button, sizing_mode="stretch_width")
        return [card(self.headline, controls, self.settings.fold.body), self._results]

    def _status(self) -> str:
        result, running = self.state.result, self.state.search.running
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
        self.headline.draw()
        self.run_bar.refresh()
        if result is not None:
            self._draw_frequencies(result)
            self._draw_sizes(result)
            self._draw_league(result)
            self.details.draw()
            self.own_pick.draw()
        veil(self._results, stale=result is None)

    def _draw_sizes(self, result: Result) -> None:
        marked = None if self.state.selected is None else self.state.models.selected
        drawing = plots.utility_by_size(result, marked).opts(height=325)
        self.by_size.show(drawing, result.study.currency)

    def _draw_frequencies(self, result: Result) -> None:
        study = result.study
        self.frequencies.show(
            plots.frequencies_table(result, LEAGUE_SIZE),
            [
                Column("variable", "Variable", one_line, align="left"),
                Column("price", with_unit("Price", study), amount, 72),
                Column("share", "Share", share_bar, 104, "left"),
            ],
        )

    def _draw_league(self, result: Result) -> None:
        study, selected = result.study, self.state.models.selected
        top = result.top(LEAGUE_SIZE)
        top.insert(0, "rank", range(1, len(top) + 1))
        models = top["variables"].tolist()
        self.league.show(
            top,
            [
                Column("rank", "#", width=32),
                Column("variables", "Variables", lambda x: _describe(x, models[0]), align="left"),
                Column("cost", with_unit("Cost", study), amount, 72),
                Column("utility", with_unit("Utility", study), amount, 84),
                Column("se", "±", amount, 52),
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
