"""The Select page's cards for one model: the one in view, and the user's own pick."""

import pandas as pd
import panel_material_ui as pmui

from frugalfit import plots
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.fields import Field, accessors
from frugalfit.dashboard.widgets.formatting import (
    cutoff_in_use,
    figures,
    outcome_words,
    priced,
)
from frugalfit.dashboard.widgets.layout import (
    RESULT_STYLES,
    card,
    heading,
    hide_if_stale,
    html,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    TableColumn,
    money_column,
    wrapped,
)
from frugalfit.display import cutoff_text
from frugalfit.plots.selection import utility_by_cutoff_layers
from frugalfit.scoring.subsets import Constraints, from_positions
from frugalfit.selection.model import SubsetModel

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
            "Saving by cutoff",
            "Dot: the cutoff in use. Dashes: the risk at which acting just pays.",
        )
        self._body = stack(self.decisions, self.curve, gap=16, margin=(8, 0, 0, 0))
        self.layout = card(self._summary, self._back, self._body)

    def draw(self, baseline: float) -> None:
        """Savings are over the utility `baseline`."""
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
            (priced(study, model.utility - baseline), "saving"),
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
            utility_by_cutoff_layers(model, baseline),
            lambda: plots.utility_by_cutoff(model, baseline).opts(height=240),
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
                "maxHeight": 400,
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

    def draw(self, baseline: float) -> None:
        """Savings are over the utility `baseline`."""
        pick = self.state.models.pick
        best = self.state.models.best
        facts = ["variables", "size", "cost", "payoff", "utility", "se", "cutoff"]
        rows = [
            [label, *(getattr(model, fact) for fact in facts)]
            for label, model in [("Your pick", pick), ("The best", best)]
            if model
        ]
        study = self.state.study
        table = pd.DataFrame(rows, columns=["model", *facts])
        self.table.show(
            table.assign(saving=table["utility"] - baseline),
            [
                TableColumn("model", "", width=76, align="left"),
                money_column("cost", "Cost", study),
                money_column("saving", "Saving", study),
            ],
        )
        if not (pick and best):
            self._verdict.object = tag("p", "Scoring your pick…", "caption")
            return
        gap = best.utility - pick.utility
        subject = "Your pick" if pick.variables else "Collecting nothing"
        verdict = f"{subject} does {priced(study, abs(gap))} a case "
        verdict += f"{'worse' if gap >= 0 else 'better'} than the best, by the search’s own score."
        same = pick.variables == best.variables
        self._verdict.object = tag("p", "That is the best model." if same else verdict) + (
            broken_limits(pick) if pick.variables else ""
        )
