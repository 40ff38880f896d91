"""The Select page: the answer, the ranking behind it, and the details of any model."""

import math
from typing import Any

import numpy as np
import pandas as pd
import panel_material_ui as pmui

from frugalfit import plots
from frugalfit.dashboard.select_page.pathway_offer import PathwayOffer
from frugalfit.dashboard.select_page.rule_points import RulePoints
from frugalfit.dashboard.select_page.search_settings import SearchSettings
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import Page, View
from frugalfit.dashboard.widgets.controls import RunBar, button
from frugalfit.dashboard.widgets.fields import Field, accessors
from frugalfit.dashboard.widgets.formatting import (
    amount,
    cutoff_in_use,
    described,
    figures,
    outcome_words,
    priced,
)
from frugalfit.dashboard.widgets.headline import Headline
from frugalfit.dashboard.widgets.layout import (
    RESULT_STYLES,
    card,
    growing,
    heading,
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
    Markup,
    TableColumn,
    money_column,
    share_bar,
    wrapped,
)
from frugalfit.display import cutoff_text
from frugalfit.plots.selection import utility_by_cutoff_layers, utility_by_size_layers
from frugalfit.scoring.subsets import Constraints, from_positions
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE
from frugalfit.selection.result import Result
from frugalfit.wording import counted

_LONG_LIST = 80
"""Characters, beyond which a model is given by its difference from the best."""
_SCORING = {
    "crossval": "Scores are averages over the splits. ± is the luck of the splits, not the error "
    "on new cases. A hollow dot above was scored on only some splits.",
    "reference": "Scores are what each model would earn at the risks given by one cautious model "
    "of all the variables, the reference model. There are no splits, so they have no ±.",
}
_BASES = {"crossval": "over its splits", "reference": "on reference risks"}
_BY_CASE = (
    "Each case’s cutoff follows from its amounts. The curve weights each risk by the stakes, "
    "so that every cutoff falls at 50%."
)
_TERMS = (
    "It acts when a case’s risk is above the cutoff. Sensitivity is the share of events that it "
    "acts on, and specificity the share of other cases that it leaves alone. Pseudo-R² is its "
    "fit, from 0 to 1."
)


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
        self.run_bar = RunBar(state.search, state.run, self._status)
        self.by_size = Picture(
            "Utility by number of variables",
            "The search’s own scores. Box: the middle half. Dot: a size’s best. Star: the best.",
            self._select_size,
        )
        self.frequencies = DataTable(
            "Variables in the best models",
            f"The share of the best {LEAGUE_SIZE} that use each. Prices include any shared fee, "
            "which is paid once.",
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
        self.points = RulePoints(state)
        self.own_pick = OwnPick(state)
        self.scoring = html(styles=RESULT_STYLES)
        self._results = stack(
            side_by_side((card(self.by_size, min_height=400), 500), (card(self.frequencies), 350)),
            card(html(tag("h3", "How sure is this?")), self.headline.verdicts, gap=0),
            self.settings.tuning,
            side_by_side(
                (stack(card(self.league, self.scoring), self.points), 500),
                (stack(self.details, self.own_pick), 350),
            ),
        )
        self.follow(self.headline.draw, "result", "assessment", "models")
        self.follow(self._draw, "result", "models")
        self.follow(self.points.draw, "running", of=state.search)
        self.pathway_offer = PathwayOffer(state)
        self.follow(self.pathway_offer.draw, "changed", of=state.planning)
        self.follow(self._want_pathway, "assessment")
        self.param.watch(lambda _: self._want_pathway(), "shown")
        running = stack(self.run_bar)
        # Without payoffs there is nothing to run, and the headline says so in plainer words.
        self.follow(lambda: setattr(running, "visible", state.study.payoffs is not None), "study")
        controls = in_line(growing(running, 320), self.settings.layout.button, wrap=True)
        top = card(self.headline, self.pathway_offer, controls, self.settings.layout.body)
        return [top, self._results]

    def _want_pathway(self) -> None:
        """A pathway is planned last, once this page has all of its own answers."""
        self.state.planning.want(self, self.shown and self.state.assessment is not None)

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
            self._draw_frequencies(result)
            self._draw_sizes(result)
            self._draw_league(result)
            self.details.draw()
            self.own_pick.draw()
            self.points.draw()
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


def broken_limits(model: SubsetModel) -> str:
    """A warning, if the search may not choose this model."""
    study = model.study
    if Constraints(study).allow(from_positions(study.positions(model.variables)), model.cost):
        return ""
    return tag("p", "This breaks a “require”, a “never” or the spending limit.", "warning")


class ModelDetails(View):
    """The best model, or the one that was clicked: its figures, decisions and cutoff."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._summary = html(styles=RESULT_STYLES)
        self._back = button(
            "Back to the best",
            lambda: setattr(state, "selected", None),
            variant="text",
            align="start",
            margin=(0, -4),
            visible=False,
        )
        self.decisions = DataTable(
            "Its decisions", "Shares of all cases, as the search scored it.", "decisions"
        )
        self.curve = Picture(
            "Utility by cutoff",
            "The search’s own score. Dot: the cutoff in use. Dashes: break-even.",
        )
        self._body = stack(self.decisions, self.curve, gap=16, margin=(8, 0, 0, 0))
        self.layout = card(self._summary, self._back, self._body)

    def draw(self) -> None:
        model = self.state.models.selected
        best = self.state.models.best
        hide_if_stale(self._body, stale=model is None)
        self._back.visible = self.state.selected is not None
        if model is None:
            self._summary.object = tag("p", "Scoring this model…", "caption")
            return
        study = model.study
        is_best = best is not None and model.variables == best.variables
        names = "".join(tag("span", name, "name") for name in model.variables)
        facts = [
            (priced(study, model.utility), "own score"),
            (priced(study, model.cost), "cost"),
            (cutoff_text(cutoff_in_use(model)), "cutoff"),
        ]
        rates = [
            (f"{model.sensitivity:.1%}", "sensitivity"),
            (f"{model.specificity:.1%}", "specificity"),
            (f"{model.pseudo_r2:z.3f}", "pseudo-R²"),
        ]
        self._summary.object = (
            heading(
                "The best model" if is_best else "The model you clicked",
                f"Per case, as the search scored it {_BASES[study.criterion]}.",
            )
            + f'<div class="names">{names or "No variables"}</div>'
            + figures(facts + rates, "small")
            + f'<div style="margin-top:6px">{tag("p", _TERMS, "caption")}</div>'
            + tag("p", _BY_CASE, "caption") * bool(study.amounts)
            + broken_limits(model)
        )
        decisions = model.table.set_axis(["act", "do_not_act"], axis=1).reset_index(drop=True)
        decisions.insert(0, "actual", outcome_words(study))
        self.decisions.show(
            decisions,
            [
                TableColumn("actual", "Actual outcome", wrapped, align="left"),
                TableColumn("act", study.action, "{:.1%}".format, 90),
                TableColumn("do_not_act", study.no_action, "{:.1%}".format, 90),
            ],
        )
        self.curve.refill(
            utility_by_cutoff_layers(model),
            lambda: plots.utility_by_cutoff(model).opts(height=240),
            (study.currency, bool(study.amounts)),
        )


class OwnPick(View):
    """The variables that the user has ticked, scored beside the best model."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        label = {"margin": 0, "overflowWrap": "anywhere", "flex": "1 0 170px", "maxWidth": "100%"}
        ticks = pmui.CheckBoxGroup(
            label="",
            options=list(state.study.scorable),
            inline=True,
            margin=0,
            sizing_mode="stretch_width",
            sx={
                "maxHeight": 230,
                "overflowY": "auto",
                "& .MuiFormControlLabel-root": label,
                "& .MuiFormControlLabel-label": {"fontSize": 13, "paddingRight": "8px"},
                "& .MuiCheckbox-root": {"padding": "2px 6px 2px 0"},
            },
        )
        self.ticks = Field(state, ticks, *accessors(state, "pick"))
        self.table = DataTable(
            "Try your own pick", "Tick variables to score them beside the best.", "own_pick"
        )
        self._verdict = html(styles=RESULT_STYLES)
        self.layout = card(self.table, self._verdict, self.ticks)
        self.follow(self._draw_ticks, "study", "pick")

    def _draw_ticks(self) -> None:
        options = list(self.state.study.scorable)
        self.ticks.widget.param.update(options=options, value=self.state.pick)

    def draw(self) -> None:
        pick = self.state.models.pick
        best = self.state.models.best
        facts = ["variables", "size", "cost", "payoff", "utility", "se", "cutoff"]
        rows = [
            [label, *(getattr(model, fact) for fact in facts)]
            for label, model in [("Your pick", pick), ("The best", best)]
            if model
        ]
        study = self.state.study
        self.table.show(
            pd.DataFrame(rows, columns=["model", *facts]),
            [
                TableColumn("model", "", align="left"),
                TableColumn("size", "Variables", width=68),
                money_column("cost", "Cost", study),
                money_column("utility", "Score", study),
            ],
        )
        if not (pick and best):
            self._verdict.object = tag("p", "Scoring your pick…", "caption")
            return
        gap = best.utility - pick.utility
        subject = "Your pick" if pick.variables else "Collecting nothing"
        verdict = f"{subject} scores {priced(study, abs(gap))} a case "
        verdict += f"{'below' if gap >= 0 else 'above'} the best, by the search’s own score."
        same = pick.variables == best.variables
        self._verdict.object = tag("p", "That is the best model." if same else verdict) + (
            broken_limits(pick) if pick.variables else ""
        )
