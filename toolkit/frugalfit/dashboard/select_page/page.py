"""The Select page: the answer, the ranking behind it, and the details of any model."""

import math
from typing import Any

import numpy as np

from frugalfit import plots
from frugalfit.dashboard.select_page.model_details import ModelDetails, OwnPick
from frugalfit.dashboard.select_page.pathway_offer import PathwayOffer
from frugalfit.dashboard.select_page.rule_points import RulePoints
from frugalfit.dashboard.select_page.search_settings import SearchSettings
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.formatting import amount, described
from frugalfit.dashboard.widgets.headline import Headline
from frugalfit.dashboard.widgets.layout import (
    RESULT_STYLES,
    card,
    growing,
    hide_if_stale,
    html,
    in_line,
    side_by_side,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.run_bar import RunBar
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    Markup,
    TableColumn,
    money_column,
    share_bar,
    wrapped,
)
from frugalfit.plots.selection import utility_by_size_layers
from frugalfit.selection.baseline import Baseline
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE
from frugalfit.selection.result import Result
from frugalfit.wording import counted

_LONG_LIST = 80
"""Characters, beyond which a model is given by its difference from the best."""
_SCORING = {
    "crossval": "Savings are averages over the splits. ± is the luck of the splits, not the error "
    "on new cases. A hollow dot above was scored on only some splits.",
    "reference": "Savings are what each model would earn if the risks were those of one cautious "
    "model of all the variables, the reference model.",
}


class SelectPage(Page):
    """The dashboard's Select page: what to collect, the ranking, and the details of any model.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study to search, or an explorer to follow. By default, the heart example.
    **params
        The page's parameters. While `shown` is False, it draws nothing.

    Examples
    --------
    As the last line of a notebook cell, ``page`` displays it. A script has to wait.

    >>> page = ff.SelectPage(ff.example("heart").replace(max_cost=3))
    >>> page.state.wait().finished
    True
    """

    def build(self) -> list[Any]:
        state = self.state
        self.headline = Headline(state, brief=True)
        self.settings = SearchSettings(state)
        self.run_bar = RunBar(state.search, state.run, self._status, is_finished=self._is_finished)
        self.by_size = Picture(
            "Saving by number of variables",
            "Star: the best model. Dot: the best of its size. Box: the middle half of them.",
            self._select_size,
        )
        self.baseline = html(styles=RESULT_STYLES)
        self.frequencies = DataTable(
            "Variables in the best models",
            f"The share of the best {LEAGUE_SIZE} that use each. Prices include any shared fee, "
            "which is paid once.",
            "frequencies",
            page_size=10,
        )
        self.league = DataTable(
            "League table",
            "The best models, with amounts per case. Click a row, or a dot above.",
            "league",
            on_click=self._select_row,
            page_size=15,
        )
        self.details = ModelDetails(state)
        self.points = RulePoints(state)
        self.own_pick = OwnPick(state)
        self.scoring = html(styles=RESULT_STYLES)
        self._results = stack(
            side_by_side(
                (card(self.by_size, self.baseline, gap=0, min_height=400), 500),
                (card(self.frequencies), 350),
            ),
            card(html(tag("h3", "How sure is this?")), self.headline.verdicts, gap=0),
            self.settings.tuning,
            side_by_side((card(self.league, self.scoring), 500), (self.details.layout, 350)),
            side_by_side((self.points.layout, 596), (self.own_pick.layout, 270)),
        )
        self.follow(self.headline.draw, "result", "assessment", "models")
        self.follow(self._draw, "result", "models")
        self.follow(self.points.draw, "running", of=state.search)
        self.pathway_offer = PathwayOffer(state)
        self.follow(self.pathway_offer.draw, "changed", of=state.planning)
        self.follow(self._want_pathway, "assessment")
        self.param.watch(lambda _: self._want_pathway(), "shown")
        self._running = stack(self.run_bar)
        self.follow(self._hide_until_ready, "study")
        controls = in_line(growing(self._running, 320), self.settings.layout.button, wrap=True)
        top = card(self.headline, self.pathway_offer, controls, self.settings.layout.body)
        return [top, self._results]

    def _hide_until_ready(self) -> None:
        """Until a study can be searched, the page shows only what it lacks."""
        self._running.visible = self._results.visible = self.state.study.payoffs is not None

    def _is_finished(self) -> bool:
        return self.state.settled

    def _want_pathway(self) -> None:
        """A pathway is planned last, once this page has all of its own answers."""
        is_due = self.shown and self.state.assessment is not None
        self.state.planning.want(self, is_due, as_hint=True)

    def _status(self) -> str:
        result = self.state.result
        running = self.state.search.running
        if result is None:
            return "Starting the search…" if running else "Stopped. Press Run to search."
        scored = f"{counted(len(result.ranking), 'model')} scored"
        if running:
            doing = "Checking the new prices" if result.provisional else "Searching"
            return f"{doing}: {scored}…"
        if result.next_recipe is not result.recipe:
            return f"Out of evaluations, with {scored}. Press Run to go on with ten times as many."
        if not self.state.settled:
            return f"Unfinished, with {scored}. Press Run to go on."
        return f"Finished: {scored} ({result.method})."

    def _draw(self) -> None:
        result = self.state.result
        self.run_bar.refresh()
        if result is not None:
            baseline = Baseline.of(result)
            self.baseline.object = tag("p", baseline.caption, "caption")
            self._draw_frequencies(result)
            self._draw_sizes(result, baseline.utility)
            self._draw_league(result, baseline.utility)
            self.details.draw(baseline.utility)
            self.own_pick.draw(baseline.utility)
            self.points.draw()
        hide_if_stale(self._results, stale=result is None)

    def _draw_sizes(self, result: Result, baseline: float) -> None:
        marked = None if self.state.selected is None else self.state.models.selected
        self.by_size.refill(
            utility_by_size_layers(result, marked, baseline),
            lambda: plots.utility_by_size(result, marked, baseline).opts(height=300),
            result.study.currency,
        )

    def _draw_frequencies(self, result: Result) -> None:
        study = result.study
        total = study.costs.total
        best = result.top(1)["variables"].iloc[0]

        def with_extra_cost(name: str) -> Markup:
            """Say what a variable adds where the best model has paid its fee already."""
            extra = total([*best, name]) - total(best)
            is_cheaper = name not in best and not math.isclose(extra, total([name]))
            return wrapped(name, f"adds {amount(extra)} to the best" * is_cheaper)

        self.frequencies.show(
            plots.frequencies_table(result, LEAGUE_SIZE),
            [
                TableColumn("variable", "Variable", with_extra_cost, align="left"),
                money_column("price", "Price", study),
                TableColumn("share", "Share", share_bar, 104, "left"),
            ],
        )

    def _draw_league(self, result: Result, baseline: float) -> None:
        study = result.study
        selected = self.state.models.selected
        top = result.top(LEAGUE_SIZE)
        top.insert(0, "rank", range(1, len(top) + 1))
        top["saving"] = top["utility"] - baseline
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
                money_column("saving", "Saving", study),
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
