"""The pictures that move with the penalty."""

import panel_material_ui as pmui

from frugalfit.dashboard.shrink_page.jobs import BaseFits, ShrunkFit
from frugalfit.dashboard.shrink_page.penalty_choice import format_penalty
from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.shrink_page.widgets import MeasureChoice, ShrinkView
from frugalfit.dashboard.widgets.controls import Collapsible
from frugalfit.dashboard.widgets.fields import Field
from frugalfit.dashboard.widgets.formatting import digits
from frugalfit.dashboard.widgets.layout import card, hide_if_stale, side_by_side, stack
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import DataTable, TableColumn, wrapped
from frugalfit.plots.effects import draw_curves, strongest_variables
from frugalfit.plots.shrinkage import calibration_curves, penalty_trace

_MOST_CURVES = 8


class PenaltyPlots(ShrinkView):
    """The fitted curves, the penalty trace and the calibration, with their numbers."""

    def __init__(self, fits: ShrinkPageState) -> None:
        super().__init__(fits)
        self.curves = Picture(
            "Fitted curves",
            "Each variable’s effect on the log odds of the event (0 is a risk of 50%, −3 of 5%), "
            "with the others at typical values. The band holds 95% limits, and a triangle marks "
            "whatever goes on beyond the picture.",
            least_width=600,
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
        self.follow(self.draw, "open", of=self.numbers)
        self.follow(self.draw, "curves", of=self.settings)
        self.follow(self.draw, "last_value", of=fits.shrunk)
        self.follow(self._fade, "value", "last_value", of=fits.shrunk)

    def _picked(self) -> list[str]:
        base = self.fits.base.value
        candidates = base.data.study.candidates if base else ()
        return [name for name in self.settings.curves if name in candidates]

    def _pick(self, names: list[str]) -> None:
        self.settings.curves = names

    def _tap(self, x: float, _: float) -> None:
        self.fits.move_penalty(x)

    def _fade(self) -> None:
        """Dim the plots while they are for an earlier penalty, as happens on large data."""
        trailing = self.fits.shrunk.last_value is not None and self.fits.shrunk.value is None
        self.layout.styles = self.layout.styles | {"opacity": "0.5" if trailing else "1"}

    def draw(self) -> None:
        base = self.fits.base.value
        shrunk = self.fits.shrunk.last_value
        hide_if_stale(self.layout, stale=not (base and shrunk))
        if not (base and shrunk):
            return
        key = base.data.fit_key
        variables = self._picked() or strongest_variables(base.best.curves)
        self.curves.show(draw_curves(shrunk.curves, variables), (key, *variables))
        measure = self.measure.among(base.trace.columns, base.measure)
        trace = penalty_trace(base.trace, measure, shrunk.penalty)
        self.trace.show(trace.opts(height=235), (key, base.measure, measure))
        both = {"Your penalty": shrunk.calibration, "No penalty": base.unpenalised.calibration}
        self.calibration.show(calibration_curves(both).opts(height=280), "calibration")
        if self.numbers.open:
            self._draw_numbers(base, shrunk)

    def _draw_numbers(self, base: BaseFits, shrunk: ShrunkFit) -> None:
        options = list(base.data.study.candidates)
        self._picker.widget.param.update(options=options, value=self._picked())
        model = shrunk.model
        short = digits(".3g")
        table = model.coefficients.to_frame().assign(
            se=model.se, unpenalised=base.unpenalised.model.coefficients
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
            base.trace,
            [TableColumn("penalty", "Penalty", format_penalty)]
            + [TableColumn(key, title, digits(",.2f")) for key, title in criteria.items()],
        )
