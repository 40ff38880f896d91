"""The top of the Shrink page: which data, which penalty is best, and the slider."""

from functools import partial

from frugalfit.dashboard.shrink_page.jobs import BaseFits
from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.shrink_page.widgets import ShrinkView, slider
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.fields import Field, accessors, parameter_field
from frugalfit.dashboard.widgets.formatting import digits, figures
from frugalfit.dashboard.widgets.layout import (
    ON_A_PHONE,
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
from frugalfit.dashboard.widgets.run_bar import RunBar
from frugalfit.plots.measures import MEASURES, penalty_scale, penalty_ticks
from frugalfit.wording import counted

_SLIDER_STEPS = 100
"""The slider's steps for each factor of ten."""
_PURPOSE = (
    "A penalty pulls every effect toward zero, so that the model follows less of the noise. "
    "Degrees of freedom (d.f.) count how many coefficients’ worth of freedom it leaves."
)
_WAITING = tag("h2", "Keep every variable, and shrink them all.") + tag("p", _PURPOSE, "caption")


def format_penalty(penalty: float) -> str:
    return f"{penalty:,.0f}" if penalty >= 100 else f"{penalty:.3g}"


def _best_penalty_html(base: BaseFits) -> str:
    """The opening sentence, with its caption and the fit's warnings."""
    model = base.best.model
    study = base.data.study
    left = tag("b", f"{model.df:.1f} of {model.design.width}")
    sentence = (
        f"<h2>The best penalty is {tag('b', format_penalty(base.best.penalty))}. "
        f"It leaves the full model {left} degrees of freedom.</h2>"
    )
    size = f"{counted(study.y.size, 'row')} and {counted(int(study.y.sum()), 'event')}"
    caption = f"{_PURPOSE} Chosen on {size}."
    if base.data.population:
        caption += " Synthetic data, with invented prices and payoffs of its own."
    notes = "".join(tag("p", note, "warning") for note in model.notes)
    return sentence + tag("p", caption, "caption") + notes


class PenaltyChoice(ShrinkView):
    """The opening sentence, and the choice of data, splines and criterion."""

    def __init__(self, fits: ShrinkPageState) -> None:
        super().__init__(fits)
        settings = self.settings
        self.sentence = html(min_height=66)
        seed = parameter_field(self.state, settings.param.seed, *accessors(settings, "seed"))
        seed.widget.param.update(helper_text="", sizing_mode=None, width=90)
        self.follow(seed.refresh, "seed", of=settings)
        self._sample_controls = [seed.widget, button("New sample", self.new_sample)]
        choices = [growing(stack(self.field(x)), 170) for x in ("source", "knots", "chosen_by")]
        self._run_bar = RunBar(fits.base, fits.base.restart, self._status)
        self._progress = stack(self._run_bar)
        controls = in_line(
            choices[0], *self._sample_controls, *choices[1:], wrap=True, margin=(6, 0, 0, 0)
        )
        self.layout = card(self.sentence, controls, self._progress)
        self.follow(self.draw, "source", of=settings)
        self.follow(self.draw, "value", "fraction", "running", "compiling", "place", of=fits.base)

    def new_sample(self) -> None:
        settings = self.settings
        settings.seed = ((settings.seed or 0) + 1) % settings.param.seed.bounds[1]

    def _status(self) -> str:
        return "Fitting…" if self.fits.base.running else "Stopped. Press Run to fit."

    def draw(self) -> None:
        task = self.fits.base
        base = task.value
        self.sentence.object = _best_penalty_html(base) if base else _WAITING
        # A quick fit ends before its first report, and should not make the page jump.
        self._progress.visible = not base and bool(
            task.fraction or task.compiling or task.place or not task.running
        )
        for widget in self._sample_controls:
            widget.visible = self.settings.source != "study"


class PenaltySlider(ShrinkView):
    """The slider and its figures. They stay at the top of the window, above any picture."""

    def __init__(self, fits: ShrinkPageState) -> None:
        super().__init__(fits)
        self.slider = Field(
            self.state,
            slider("", start=0, end=3 * _SLIDER_STEPS, styles=RESULT_STYLES),
            self._position,
            self._move,
        )
        self._best = button(
            "Best", partial(setattr, self.settings, "penalty", None), styles=RESULT_STYLES
        )
        self.readout = html(styles=RESULT_STYLES, min_height=48)
        title = html(tag("h3", "Penalty"), sizing_mode=None, width=68, align="center")
        control = stack(
            in_line(title, growing(stack(self.slider), 230), self._best, wrap=True),
            css_classes=["penalty-slider"],
        )
        self.layout = card(side_by_side((control, 410), (stack(self.readout), 395), gap=24))
        self.layout.styles |= {
            "position": "sticky",
            "top": "0",
            "z-index": "5",
            "padding": "6px 16px",
            "background": "var(--mui-palette-background-default, white)",
        }
        unstuck = f"{ON_A_PHONE} {{ :host {{ position: static !important }} }}"
        self.layout.stylesheets = [*self.layout.stylesheets, unstuck]
        self.follow(self._draw_slider, "value", of=fits.base)
        self.follow(self._draw_slider, "penalty", of=self.settings)
        self.follow(self._draw_readout, "last_value", of=fits.shrunk)

    def _position(self) -> int:
        base = self.fits.base.value
        penalty = self.settings.penalty
        if base is None:
            return 0
        position = _SLIDER_STEPS * penalty_scale(base.best.penalty if penalty is None else penalty)
        return min(round(position), self.slider.widget.end)

    def _move(self, position: int) -> None:
        self.fits.move_penalty(position / _SLIDER_STEPS)

    def _draw_slider(self) -> None:
        base = self.fits.base.value
        widget = self.slider.widget
        if base:
            ticks = penalty_ticks(base.trace["penalty"].max())
            marks = [{"value": round(_SLIDER_STEPS * at), "label": text} for at, text in ticks]
            widget.param.update(marks=marks, end=marks[-1]["value"])
            self.slider.refresh()

    def _draw_readout(self) -> None:
        base = self.fits.base.value
        shrunk = self.fits.shrunk.last_value
        hide_if_stale(self.layout, stale=not (base and shrunk))
        if base and shrunk:
            model = shrunk.model
            plain_error = base.unpenalised.calibration.mean_abs_error
            criterion = "aicc" if base.measure == "Q" else base.measure
            pairs = [
                (format_penalty(shrunk.penalty), "penalty"),
                (f"{model.df:.1f}", f"d.f. of {model.design.width}"),
                (
                    digits(",.1f")(getattr(model, criterion)),
                    MEASURES[criterion].replace("Corr", "corr"),
                ),
                (
                    f"{shrunk.calibration.mean_abs_error:.1%}",
                    f"risk error (no penalty: {plain_error:.1%})",
                ),
            ]
            self.readout.object = f'<div class="scores">{figures(pairs)}</div>'
