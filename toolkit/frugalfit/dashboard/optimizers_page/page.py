"""The Optimizers page: a race, the comparison study, and one run stepped through."""

from typing import Any

import panel_material_ui as pmui
import param

from frugalfit.comparison.presets import RUNS
from frugalfit.dashboard.optimizers_page.compare import CompareView
from frugalfit.dashboard.optimizers_page.race import RaceView
from frugalfit.dashboard.optimizers_page.run_view import RunView
from frugalfit.dashboard.optimizers_page.settings import OptimizersSettings
from frugalfit.dashboard.optimizers_page.step_through import StepView
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.fields import Field
from frugalfit.dashboard.widgets.layout import html, in_line, stack, tag

_PARTS = {"race": RaceView, "compare": CompareView, "step": StepView}
_CRITERION = (
    "This page always scores models by cross-validation, as Fouskakis and Draper (2008) did, "
    "whatever the study’s own criterion."
)


class OptimizersPage(Page, OptimizersSettings):
    """`part` is "race", "compare" or "step", and `current.result` is what that part shows."""

    def build(self) -> list[Any]:
        self.parts: dict[str, RunView] = {}
        """Each is built on its first visit."""
        switch = pmui.RadioButtonGroup(
            options=self.param.part.get_range(), size="small", margin=0, sx={"whiteSpace": "nowrap"}
        )
        self._switch = Field(
            self.state, switch, lambda: self.part, lambda part: setattr(self, "part", part)
        )
        self._main = stack()
        self._update()
        self.state.param.watch(self._update, ["study", "optimizer"], precedence=1)
        names = [name for name in OptimizersSettings.param if name != "name"]
        self.param.watch(self._update, ["shown", *names], precedence=1)
        self.param.watch(self._use_the_presets_runs, ["preset", "runs"])
        note = html(tag("p", _CRITERION, "caption"), align="center")
        return [
            in_line(switch, note),
            self._main,
        ]

    @property
    def current(self) -> RunView:
        return self.parts[self.part]

    def _use_the_presets_runs(self, *events: Any) -> None:
        if [event.name for event in events] == ["preset"]:
            self.runs = RUNS[self.preset]

    @param.depends("stepped.param", watch=True)
    def _update(self, *_: Any) -> None:
        if self.part not in self.parts:
            self.parts[self.part] = _PARTS[self.part](self.state, self)
        self._switch.refresh()
        for name, part in self.parts.items():
            part.update(shown=self.shown and name == self.part)
        if self._main.objects != [self.current.layout]:
            self._main.objects = [self.current.layout]
