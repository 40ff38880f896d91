"""Approximation against its rivals: the user picks the R², and sees the price."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.dashboard.shrink_page.jobs import SimplifiedFits
from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.shrink_page.widgets import MeasureChoice, ShrinkView, slider
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.downloads import Download
from frugalfit.dashboard.widgets.fields import Field
from frugalfit.dashboard.widgets.formatting import amount, collect, priced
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
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, money_column, wrapped
from frugalfit.plots.paths import path_steps
from frugalfit.plots.style import per_case, variable_list
from frugalfit.studies.study import Study

_SLIDER_STEPS = 200
_MOST_NAMES = 12
_HEADING = heading(
    "A simpler model that mimics this one",
    "Variables are dropped for how little they add to the penalised model’s predictions, not for "
    "how they fit the outcome. R² is the share of the variation in those predictions that the "
    "simpler model keeps. Under a spending limit, the best value for money is kept longest.",
)


def _offer_html(study: Study, step: Any) -> str:
    """What a step of the approximation collects, at what cost, and how accurate it is."""
    bought = collect(step.variables, priced(study, step.cost), _MOST_NAMES)
    sentence = f"{bought}, to keep {tag('b', f'{step.r2:.1%}')}"
    over = study.max_cost is not None and step.cost > study.max_cost * (1 + 1e-12)
    warning = tag("p", "This is above the spending limit.", "warning") * bool(over)
    return f'<h2 class="many">{sentence} of the full model.</h2>{warning}'


class ApproximationView(ShrinkView):
    """The R² slider, the rule that it chooses, and that rule beside a rival's."""

    def __init__(self, fits: ShrinkPageState) -> None:
        super().__init__(fits)
        settings = self.settings
        self.sentence = html(styles=RESULT_STYLES, min_height=28)
        self._status = html()
        marks = [{"value": _SLIDER_STEPS * x // 100, "label": f"{x}%"} for x in range(0, 101, 25)]
        self.slider = Field(
            self.state,
            slider("", start=0, end=_SLIDER_STEPS, marks=marks),
            lambda: round(_SLIDER_STEPS * settings.accuracy),
            lambda position: setattr(settings, "accuracy", position / _SLIDER_STEPS),
        )
        self._best = button("Best utility", self.choose_best, styles=RESULT_STYLES)
        self._download = Download(
            "Download the rule",
            "rule.json",
            lambda: fits.rule().to_json().encode(),
            self.state,
            variant="contained",
            align="center",
            styles=RESULT_STYLES,
        )
        self.measure = MeasureChoice(self.draw)
        self.picture = Picture(
            "Approximation against selection",
            "Each mark is a model, and the ring is yours. Click to move it.",
            self._tap,
        )
        self.picks = DataTable(
            "Side by side",
            "Utility per case takes the best-penalised model’s risks as true, which favours its "
            "mimics. Only a test sample is neutral.",
            "side_by_side",
        )
        self.steps = DataTable(
            "Step by step",
            "Each row adds a term. Error is in log odds. Click a row.",
            "approximation",
            on_click=self._click,
            page_size=10,
        )
        title = html(tag("h3", "R² to keep"), sizing_mode=None, width=90, align="center")
        self.layout = card(
            html(_HEADING),
            in_line(
                growing(stack(in_line(title, self.slider)), 300),
                self._best,
                self._download,
                wrap=True,
                css_classes=["accuracy-slider"],
            ),
            self.sentence,
            self._status,
            side_by_side(
                (
                    stack(
                        self.picture,
                        in_line(self.measure, self.field("rival"), margin=(6, 0, 0, 0)),
                        stack(self.field("by_price")),
                        min_height=520,
                    ),
                    370,
                ),
                (stack(self.picks, self.steps, gap=16), 430),
                gap=24,
            ),
        )
        self.follow(self.slider.refresh, "accuracy", of=settings)
        self.follow(self.draw, "accuracy", of=settings)
        self.follow(self.draw, "value", of=fits.simplified)
        self.follow(self._draw_status, "error", "fraction", of=fits.simplified)

    def choose(self, step: int) -> None:
        """Set the accuracy to that of a step of the approximation."""
        if (found := self.fits.simplified.value) and step < len(found.steps):
            self.settings.accuracy = float(found.steps["r2"][step])

    def choose_best(self) -> None:
        """Choose the step of best utility within the limit, in any order of deletion."""
        found = self.fits.simplified.value
        if found and (steps := found.best_steps):
            # Of orders that tie, the one in use stays.
            orders = [self.settings.by_price, *steps]
            order = max(orders, key=lambda x: float(f"{steps[x]['utility']:.9g}"))
            self.settings.param.update(accuracy=float(steps[order]["r2"]), by_price=order)

    def _click(self, row: int) -> None:
        if row < len(self.steps.frame):
            self.choose(self.steps.frame["step"].iloc[row])

    def _tap(self, x: float, _: float) -> None:
        if found := self.fits.simplified.value:
            self.choose(int(np.abs(found.steps["size"] - x).argmin()))

    def _draw_status(self) -> None:
        task = self.fits.simplified
        working = tag("p", "Working…", "caption") * (task.running and task.fraction > 0)
        text = tag("p", task.error, "error") if task.error else working
        self._status.param.update(object=text, visible=bool(text))

    def draw(self) -> None:
        found = self.fits.simplified.value
        self._draw_status()
        if found:
            study = found.approximation.design.study
            step = self.fits.step
            self._best.visible = self._download.visible = study.payoffs is not None
            self.sentence.object = _offer_html(study, found.steps.loc[step]) + tag(
                "p", "Give payoffs in the sidebar to get utilities and a rule.", "caption"
            ) * (study.payoffs is None)
            self._draw_picture(found, study, step)
            self._draw_tables(found, study, step)
        hide_if_stale(self.layout, stale=found is None)

    @property
    def _rival(self) -> str:
        labels = {name: label for label, name in self.settings.param.rival.get_range().items()}
        return labels[self.settings.rival]

    def _draw_picture(self, found: SimplifiedFits, study: Study, step: int) -> None:
        offered = found.steps.dropna(axis="columns", how="all").columns.drop("size")
        usual = next(name for name in ("deviance", "utility", "r2") if name in offered)
        measure = self.measure.among(offered, usual)
        tables = {"Approximation": found.steps}
        if measure in found.rival_steps:
            tables[self._rival] = found.rival_steps
        drawing = path_steps(tables, measure, marked=step).opts(height=380)
        if measure in ("utility", "cost"):
            drawing.opts(ylabel=per_case(measure.capitalize(), study))
        self.picture.show(drawing, (measure, study.currency, len(found.steps), *tables))

    def _draw_tables(self, found: SimplifiedFits, study: Study, step: int) -> None:
        money = [money_column("cost", "Cost", study)]
        if study.payoffs:
            money.append(money_column("utility", "Utility", study))
        picks = pd.concat([found.steps.loc[[step], found.picks.columns], found.picks])
        picks.insert(0, "model", ["Your approximation", f"{self._rival}’s own pick", "Full model"])
        tested = [TableColumn("test_utility", "On test", amount, 70)] * ("test_utility" in picks)
        self.picks.show(
            picks,
            [
                TableColumn("model", "", wrapped, align="left"),
                TableColumn("variables", "Variables", _count_cell, 72),
                *money,
                *tested,
            ],
        )
        steps = found.steps.assign(adds=found.steps["deleted"].shift(-1, fill_value=""))
        self.steps.show(
            steps[::-1].reset_index(),
            [
                TableColumn("size", "Size", width=42),
                TableColumn("adds", "Adds", wrapped, align="left"),
                TableColumn("r2", "R²", "{:.1%}".format, 62),
                TableColumn("mean_abs_error", "Error", "{:.2f}".format, 52),
                *money,
            ],
            len(found.steps) - 1 - step,
        )


def _count_cell(names: tuple[str, ...]) -> Markup:
    """The number of variables, with their names as a tooltip."""
    return Markup(f'<span title="{escape(variable_list(names))}">{len(names)}</span>')
