"""The top of the Shrink page: which data, which penalty is best, and the slider."""

from functools import partial

from frugalfit.dashboard.shrink_page.jobs import BaseFits
from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.shrink_page.widgets import slider
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import RunBar, button
from frugalfit.dashboard.widgets.fields import Field, parameter_field
from frugalfit.dashboard.widgets.formatting import digits, figures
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
from frugalfit.plots.shrinkage import MEASURES, penalty_scale, penalty_ticks
from frugalfit.wording import counted

_NOTCHES = 100
"""The slider's steps for each factor of ten."""
_PURPOSE = (
    "A penalty pulls every effect toward zero, so that the model follows less of the noise. "
    "Degrees of freedom (d.f.) count how many coefficients’ worth of freedom it leaves."
)


def amount_of(penalty: float) -> str:
    return f"{penalty:,.0f}" if penalty >= 100 else f"{penalty:.3g}"


def verdict(basis: BaseFits) -> str:
    model = basis.best.model
    study = basis.subject.study
    left = tag("b", f"{model.df:.1f} of {model.design.width}")
    sentence = (
        f"<h2>The best penalty is {tag('b', amount_of(basis.best.penalty))}. "
        f"It leaves the full model {left} degrees of freedom.</h2>"
    )
    size = f"{counted(study.y.size, 'row')} and {counted(int(study.y.sum()), 'event')}"
    origin = " Synthetic data, with invented prices and payoffs of its own." * bool(
        basis.subject.population
    )
    caption = f"{_PURPOSE} Chosen on {size}.{origin}"
    notes = "".join(tag("p", note, "warning") for note in model.notes)
    return sentence + tag("p", caption, "caption") + notes


class PenaltyChoice(View):
    def __init__(self, bench: ShrinkPageState) -> None:
        super().__init__(bench.state)
        self._bench = bench
        settings = bench.settings
        self.sentence = html(min_height=66)
        seed = parameter_field(
            self.state,
            settings.param.seed,
            lambda: settings.seed,
            partial(setattr, settings, "seed"),
        )
        seed.widget.param.update(helper_text="", sizing_mode=None, width=90)
        bench.on(seed.refresh, "seed")
        self._drawing = [seed.widget, button("New sample", self.redraw)]
        choices = [bench.field(name) for name in ("source", "knots", "chosen_by")]
        self._run_bar = RunBar(bench.basis.job, bench.basis.begin, self._status)
        self._progress = stack(self._run_bar)
        controls = in_line(choices[0], *self._drawing, *choices[1:], margin=(6, 0, 0, 0))
        self.layout = card(self.sentence, controls, self._progress)
        bench.on(self.draw, bench.basis, "source")
        bench.basis.job.param.watch(
            lambda *_: self.draw(), ["fraction", "running", "compiling", "place"], precedence=1
        )
        self.draw()

    def redraw(self) -> None:
        settings = self._bench.settings
        settings.seed = ((settings.seed or 0) + 1) % settings.param.seed.bounds[1]

    def _status(self) -> str:
        return "Fitting…" if self._bench.basis.job.running else "Stopped. Press Run to fit."

    def draw(self) -> None:
        basis, job = self._bench.basis.answer, self._bench.basis.job
        waiting = tag("h2", "Keep every variable, and shrink them all.") + tag(
            "p", _PURPOSE, "caption"
        )
        self.sentence.object = verdict(basis) if basis else waiting
        # A quick fit ends before its first report, and should not make the page jump.
        self._progress.visible = not basis and bool(
            job.fraction or job.compiling or job.place or not job.running
        )
        for widget in self._drawing:
            widget.visible = self._bench.settings.source != "study"


class PenaltySlider(View):
    """Stays at the top of the window, so that it can move whichever picture is in view."""

    def __init__(self, bench: ShrinkPageState) -> None:
        super().__init__(bench.state)
        self._bench = bench
        self.slider = Field(
            self.state,
            slider("", start=0, end=3 * _NOTCHES, styles=RESULT_STYLES),
            self._notch,
            self._move,
        )
        self._best = button(
            "Best", partial(setattr, bench.settings, "penalty", None), styles=RESULT_STYLES
        )
        self.readout = html(styles=RESULT_STYLES, min_height=48)
        title = html(tag("h3", "Penalty"), sizing_mode=None, width=68, align="center")
        control = stack(in_line(title, self.slider, self._best), css_classes=["penalty-slider"])
        self.layout = card(side_by_side((control, 410), (stack(self.readout), 395), gap=24))
        self.layout.styles |= {
            "position": "sticky",
            "top": "0",
            "z-index": "5",
            "padding": "6px 16px",
            "background": "var(--mui-palette-background-default, white)",
        }
        bench.on(self._draw_slider, bench.basis, "penalty")
        bench.on(self._draw_readout, bench.shrunk)
        self._draw_readout()

    def _notch(self) -> int:
        basis = self._bench.basis.answer
        penalty = self._bench.settings.penalty
        if basis is None:
            return 0
        notch = _NOTCHES * penalty_scale(basis.best.penalty if penalty is None else penalty)
        return min(round(notch), self.slider.widget.end)

    def _move(self, notch: int) -> None:
        self._bench.move_penalty(notch / _NOTCHES)

    def _draw_slider(self) -> None:
        basis = self._bench.basis.answer
        widget = self.slider.widget
        if basis:
            ticks = penalty_ticks(basis.trace["penalty"].max())
            marks = [{"value": round(_NOTCHES * at), "label": text} for at, text in ticks]
            widget.param.update(marks=marks, end=marks[-1]["value"])
            self.slider.refresh()

    def _draw_readout(self) -> None:
        basis = self._bench.basis.answer
        shrunk = self._bench.shrunk.value
        hide_if_stale(self.layout, stale=not (basis and shrunk))
        if basis and shrunk:
            model = shrunk.model
            plain = basis.plain.calibration.mean_abs_error
            criterion = "aicc" if basis.measure == "Q" else basis.measure
            pairs = [
                (amount_of(shrunk.penalty), "penalty"),
                (f"{model.df:.1f}", f"d.f. of {model.design.width}"),
                (
                    digits(",.1f")(getattr(model, criterion)),
                    MEASURES[criterion].replace("Corr", "corr"),
                ),
                (
                    f"{shrunk.calibration.mean_abs_error:.1%}",
                    f"risk error (no penalty: {plain:.1%})",
                ),
            ]
            self.readout.object = f'<div class="scores">{figures(pairs)}</div>'
