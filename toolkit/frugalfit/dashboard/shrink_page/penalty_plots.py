"""The pictures that move with the penalty."""

from typing import Any

import panel_material_ui as pmui

from frugalfit.dashboard.shrink_page.jobs import BaseFits, ShrunkFit
from frugalfit.dashboard.shrink_page.penalty_choice import amount_of
from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.shrink_page.widgets import MeasureChoice
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import Collapsible
from frugalfit.dashboard.widgets.fields import Field
from frugalfit.dashboard.widgets.formatting import digits
from frugalfit.dashboard.widgets.layout import card, hide_if_stale, side_by_side, stack
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import DataTable, TableColumn, wrapped
from frugalfit.plots.effects import draw_curves, strongest_variables
from frugalfit.plots.shrinkage import calibration_curves, penalty_trace

_MOST_CURVES = 8


class PenaltyPlots(View):
    def __init__(self, bench: ShrinkPageState) -> None:
        super().__init__(bench.state)
        self._bench = bench
        self.curves = Picture(
            "Fitted curves",
            "Each variable’s effect on the log odds of the event (0 is a risk of 50%, −3 of 5%), "
            "with the others at typical values. The band holds 95% limits.",
        )
        self.trace = Picture(
            "Penalty trace",
            "AIC and BIC are the fit less a charge for each d.f., so higher is better. The star is "
            "the best penalty, and the ring is yours. Click to move it.",
            self._tap,
        )
        self.calibration = Picture(
            "Calibration",
            "On cases left out of the fit. Risk error is the mean gap to the diagonal.",
        )
        self.measure = MeasureChoice(self.draw)
        self.coefficients = DataTable(
            "Coefficients",
            "Log odds per unit, at your penalty. ± is the standard error.",
            "coefficients",
            page_size=10,
        )
        self.trace_table = DataTable(
            "The trace in numbers", "Larger AIC and BIC are better here.", "trace", page_size=10
        )
        picker = pmui.MultiChoice(
            label="Variables to draw",
            placeholder="The strongest",
            max_items=_MOST_CURVES,
            visual_size="small",
            margin=0,
            sizing_mode="stretch_width",
        )
        self._picker = Field(self.state, picker, self._picked, self._pick)
        tables = (stack(self.coefficients), 420), (stack(self.trace_table), 420)
        self.numbers = Collapsible(
            "Choose the variables, and see the numbers",
            lambda: [self._picker, side_by_side(*tables, gap=24)],
        )
        self.layout = stack(
            card(self.curves, self.numbers, min_height=300),
            side_by_side(
                (card(self.trace, self.measure, gap=12, min_height=330), 420),
                (card(self.calibration), 420),
            ),
        )
        self.numbers.param.watch(lambda _: self.draw(), "open")
        bench.on(self.draw, "curves")
        bench.shrunk.param.watch(lambda _: self.draw(), "value", precedence=1)
        bench.shrunk.param.watch(self._fade, "current", precedence=1)
        self.draw()

    def _picked(self) -> list[str]:
        basis = self._bench.basis.answer
        candidates = basis.subject.study.candidates if basis else ()
        return [name for name in self._bench.settings.curves if name in candidates]

    def _pick(self, names: list[str]) -> None:
        self._bench.settings.curves = names

    def _tap(self, x: float, _: float) -> None:
        self._bench.move_penalty(x)

    def _fade(self, _: Any) -> None:
        """On large data the pictures trail the slider. The readout names their penalty."""
        trailing = self._bench.shrunk.value is not None and not self._bench.shrunk.current
        self.layout.styles = self.layout.styles | {"opacity": "0.5" if trailing else "1"}

    def draw(self) -> None:
        basis = self._bench.basis.answer
        shrunk = self._bench.shrunk.value
        hide_if_stale(self.layout, stale=not (basis and shrunk))
        if not (basis and shrunk):
            return
        key = basis.subject.fit_key
        variables = self._picked() or strongest_variables(basis.best.curves)
        self.curves.show(draw_curves(shrunk.curves, variables).opts(height=295), (key, *variables))
        measure = self.measure.among(basis.trace, basis.measure)
        trace = penalty_trace(basis.trace, measure, shrunk.penalty)
        self.trace.show(trace.opts(height=235), (key, basis.measure, measure))
        both = {"Your penalty": shrunk.calibration, "No penalty": basis.plain.calibration}
        self.calibration.show(calibration_curves(both).opts(height=280), "calibration")
        if self.numbers.open:
            self._draw_numbers(basis, shrunk)

    def _draw_numbers(self, basis: BaseFits, shrunk: ShrunkFit) -> None:
        options = list(basis.subject.study.candidates)
        self._picker.widget.param.update(options=options, value=self._picked())
        model = shrunk.model
        short = digits(".3g")
        table = model.coefficients.to_frame().assign(
            se=model.se, unpenalised=basis.plain.model.coefficients
        )
        self.coefficients.show(
            table.reset_index(names="column"),
            [
                TableColumn("column", "Column", wrapped, align="left"),
                TableColumn("coefficient", "Estimate", short, 84),
                TableColumn("se", "±", short, 76),
                TableColumn("unpenalised", "No penalty", short, 90),
            ],
        )
        criteria = {"df": "d.f.", "aic": "AIC", "aicc": "Corrected", "bic": "BIC"}
        self.trace_table.show(
            basis.trace,
            [TableColumn("penalty", "Penalty", amount_of)]
            + [TableColumn(key, title, digits(",.2f")) for key, title in criteria.items()],
        )
