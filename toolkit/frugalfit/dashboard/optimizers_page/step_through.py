"""The part of the Optimizers page that shows one run, a step at a time."""

from collections.abc import Hashable
from contextlib import closing

import pandas as pd
import panel as pn
import panel_material_ui as pmui

from frugalfit.comparison.watching import step_job
from frugalfit.dashboard.optimizers_page.base import RunView
from frugalfit.dashboard.optimizers_page.narration import introduce, narrate
from frugalfit.dashboard.optimizers_page.step_tables import annotate_steps, proposal_log
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.fields import accessors, choice_field
from frugalfit.dashboard.widgets.layout import (
    RESULT_STYLES,
    card,
    growing,
    html,
    in_line,
    side_by_side,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.optimizer_settings import OptimizerSettings
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    Markup,
    TableColumn,
    money_column,
    one_line,
    wrapped,
)
from frugalfit.plots import stepping
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.wording import counted

_PLAY_MILLISECONDS = 700
_LOG_ROWS = 12
"""A page of the log, which holds three whole families."""
_MOST_LOG_ROWS = 400
_STATE_PLOTS = {
    "temperature": (
        stepping.temperature,
        "Temperature",
        "The hotter it is, the likelier a worse model is accepted.",
    ),
    "tabu": (
        stepping.tabu_list,
        "Current model and tabu list",
        "Filled: in the model. Crossed: tabu for the next step.",
    ),
    "population": (
        stepping.population,
        "Population",
        "A column is a model, with its variables filled.",
    ),
    "variables": (
        stepping.population,
        "This step’s models",
        "A column is a model, with its variables filled.",
    ),
}
"""The plot, title and caption of a method's state. The first whose column is filled is shown."""


def _annotated_when_done(job: Job[pd.DataFrame]) -> Job[pd.DataFrame | None]:
    """Yield only progress until the run ends, and then its annotated steps."""
    with closing(job):
        for snapshot in job:
            yield Snapshot(None, snapshot.fraction)
    yield Snapshot(annotate_steps(snapshot.value), 1.0)


def _verdict_cell(verdict: str) -> Markup:
    is_kept = verdict in ("Accepted", "Aspiration", "Survives")
    return Markup(tag("b", f"✓ {verdict}")) if is_kept else one_line(verdict, "muted")


class StepView(RunView[pd.DataFrame]):
    """A player for the table of `ff.step_through`, which explains each step."""

    def build(self) -> pn.Column:
        settings = self.settings
        kinds = {kind.title: kind for kind in OPTIMIZERS.values()}
        self.tuning = OptimizerSettings(self.state, *accessors(settings, "stepped"))
        self.about = html()
        self._logged: tuple[pd.DataFrame, pd.DataFrame] | None = None
        """The last result that was drawn, and its `proposal_log`."""
        self.fields["stepped"] = choice_field(
            self.state,
            "Method",
            kinds | {settings.stepped.title: type(settings.stepped)},
            lambda: type(settings.stepped),
            lambda kind: setattr(settings, "stepped", kind()),
            sizing_mode=None,
            width=190,
        )
        self.proposals = Picture(
            "Proposals so far", "Solid: kept. Hollow: not kept. The band marks this step."
        )
        self.state_plots = {
            name: Picture(title, text) for name, (_, title, text) in _STATE_PLOTS.items()
        }
        self._state_card = card()
        self.log = DataTable(
            "The latest proposals",
            "As reported to the method, often from one noisy split. The CSV has the whole run.",
            "proposals",
            page_size=_LOG_ROWS,
        )
        self.results.objects = [
            self._player(),
            side_by_side((card(self.proposals, min_height=385), 450), (self._state_card, 400)),
            self.tuning,
            card(self.log),
        ]
        fields = (
            self.fields["stepped"],
            self.field("step_evaluations"),
            self.field("step_seed", 90),
        )
        return card(self.about, self.controls(*fields))

    def _player(self) -> pn.Column:
        self._back = button("Back", lambda: self._go_to(self.settings.step - 1), width=76)
        self._play = button("Play", self._play_or_pause, variant="contained", width=76)
        self._forward = button("Forward", lambda: self._go_to(self.settings.step + 1), width=76)
        self.slider = pmui.IntSlider(
            start=1, end=2, value=1, show_value=False, sizing_mode="stretch_width", margin=(0, 16)
        )
        self.slider.param.watch(lambda event: self._go_to(event.new), "value_throttled")
        self._timer = pn.io.PeriodicCallback(callback=self.advance, period=_PLAY_MILLISECONDS)
        self.narration = html(min_height=64, styles=RESULT_STYLES)
        parts = (self._back, self._play, self._forward, growing(stack(self.slider), 200))
        return card(in_line(*parts, wrap=True, styles=RESULT_STYLES), self.narration)

    def inputs(self) -> Hashable:
        return repr(self.settings.stepped), self.settings.step_evaluations, self.settings.step_seed

    def make_job(self) -> Job[pd.DataFrame | None]:
        settings = self.settings
        job = step_job(
            self.study, settings.stepped.copy(), settings.step_evaluations, settings.step_seed
        )
        return _annotated_when_done(job)

    def start(self) -> None:
        """Run again from step 1. The first run keeps the step that a link asked for."""
        is_first = self.job.key is None
        super().start()
        if not is_first:
            self.settings.param.update(step=1, playing=False)

    @property
    def last_step(self) -> int:
        return 1 if self.result is None else int(self.result["step"].iloc[-1])

    def status(self) -> str:
        if self.job.running:
            return "Running…"
        if self.result is not None:
            return f"{counted(self.last_step, 'step')}, {counted(len(self.result), 'proposal')}."
        if self.job.value is None:
            return "Stopped. Press Run to try again."
        return "No step was made. Allow more evaluations, or leave some variable free to choose."

    def update_job(self) -> None:
        """Also match the method's fields and the player's timer to the settings."""
        super().update_job()
        settings = self.settings
        self.about.object = tag("p", introduce(settings.stepped))
        self.tuning.refresh("crossval")
        if not self.shown:
            settings.playing = False
        self._play.label = "Pause" if settings.playing else "Play"
        if settings.playing != self._timer.running:
            self._timer.start() if settings.playing else self._timer.stop()

    def _go_to(self, step: int, playing: bool = False) -> None:
        self.settings.param.update(step=max(min(step, self.last_step), 1), playing=playing)

    def _play_or_pause(self) -> None:
        step = self.settings.step
        playing = self.settings.playing
        self._go_to(step if playing or step < self.last_step else 1, not playing)

    def advance(self) -> None:
        """Play one step, and pause at the last."""
        step = self.settings.step + 1
        self._go_to(step, playing=step < self.last_step)

    def draw(self, result: pd.DataFrame) -> None:
        study = self.state.study
        last = self.last_step
        step = min(self.settings.step, last)
        rows = result[result["step"] == step]
        self.slider.param.update(end=max(last, 2), value=step)
        self._back.disabled = step == 1
        self._forward.disabled = step == last
        place = f"Step {step:,} of {last:,}, after {rows['evaluations'].iloc[0]:,} evaluations"
        self.narration.object = tag("h3", place) + tag("p", narrate(rows, study))

        self.proposals.show(
            stepping.proposals(result, study, step).opts(height=310), study.currency
        )
        name = next(column for column in _STATE_PLOTS if result[column].notna().any())
        drawing = _STATE_PLOTS[name][0](result, study, step).opts(height=310)
        self.state_plots[name].show(drawing, (study.currency, study.candidates))
        if self._state_card.objects != (wanted := [self.state_plots[name].__panel__()]):
            self._state_card.objects = wanted
        self._draw_log(result, step)

    def _draw_log(self, result: pd.DataFrame, step: int) -> None:
        """List a generation by family, or else the latest proposals, best first."""
        study = self.state.study
        if self._logged is None or self._logged[0] is not result:
            self._logged = result, proposal_log(result)
        log = self._logged[1]
        rows = log[log["step"] == step]
        utility = money_column("utility", "Utility", study)
        if "pair" in rows and rows["pair"].notna().any():
            columns = [
                TableColumn("pair", "Family", "{:.0f}".format, 60),
                TableColumn("role", "Member", width=84, align="left"),
                TableColumn("move", "Model", wrapped, align="left"),
                utility,
            ]
        else:
            if "pair" not in log:
                rows = log[log["step"] <= step].tail(max(len(rows), 4 * _LOG_ROWS))
            rows = rows.sort_values(["step", "utility"], ascending=False)
            columns = [
                TableColumn("step", "Step", width=52),
                TableColumn("move", "Proposal", one_line, align="left"),
                utility,
                *[money_column("gain", "Gain", study)] * ("gain" in log),
            ]
        columns.append(TableColumn("verdict", "Verdict", _verdict_cell, 110, "left"))
        self.log.first_page()
        self.log.show(rows.head(_MOST_LOG_ROWS), columns, whole=log)
