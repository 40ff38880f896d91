"""The Optimizers page: a contest, the comparison study, and one run stepped through."""

from typing import Any

import panel_material_ui as pmui
import param

from frugalfit.comparison.presets import RUNS
from frugalfit.dashboard.optimizers_page.base import OptimizersSettings, RunView
from frugalfit.dashboard.optimizers_page.compare import CompareView
from frugalfit.dashboard.optimizers_page.contest import ContestView
from frugalfit.dashboard.optimizers_page.step_through import StepView
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.fields import Field, accessors
from frugalfit.dashboard.widgets.layout import growing, html, in_line, stack, tag

_PARTS: dict[str, type[RunView[Any]]] = {
    "race": ContestView,
    "compare": CompareView,
    "step": StepView,
}
_CRITERION = (
    "This page always scores models by cross-validation, as Fouskakis and Draper (2008) did, "
    "whatever the study’s own criterion."
)


class OptimizersPage(Page, OptimizersSettings):
    """The dashboard's Optimizers page: how do the search methods compare?

    It holds a contest, repeats the comparison study of Fouskakis and Draper (2008), or steps
    through one run. Models are always scored by cross-validation. End a notebook cell with the
    page to show it. Its parameters and its widgets move each other, and `current.result` is
    what the screen shows.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study, or an explorer whose study and search the page follows. By default, the heart
        example.
    **params
        Initial values of the attributes below.

    Attributes
    ----------
    part : {"race", "compare", "step"}
        The part that is shown, where "race" is the contest. Only a comparison waits for
        `current.start()`.
    race_evaluations, race_seed : int
        Each method's evaluations in the contest, and the contest's seed.
    preset : {"quick", "paper"}
        Which settings to compare. Choosing one also sets `runs`.
    runs, evaluations, seed : int
        As in `compare`.
    effects_of, listed : str
        The method whose effects are plotted, and the one whose settings are listed, or "all".
    stepped : Optimizer
        The optimizer to step through.
    step_evaluations, step_seed : int
        The evaluations and the seed of its run.
    step : int
        The step that is shown, from 1.
    playing : bool
        Whether the steps advance by themselves.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> page = ff.OptimizersPage(study, race_evaluations=200)
    >>> page.current.job.wait()
    >>> page.current.result["method"].nunique()
    5
    """

    def build(self) -> list[Any]:
        self.parts: dict[str, RunView[Any]] = {}
        """Each is built on its first visit."""
        switch = pmui.RadioButtonGroup(
            options=self.param.part.get_range(), size="small", margin=0, sx={"whiteSpace": "nowrap"}
        )
        self._switch = Field(self.state, switch, *accessors(self, "part"))
        self._main = stack()
        self._update()
        self.state.param.watch(self._update, ["study", "optimizer"])
        names = [name for name in OptimizersSettings.param if name != "name"]
        self.param.watch(self._take_settings, ["shown", *names])
        note = growing(stack(html(tag("p", _CRITERION, "caption"))), 300)
        return [in_line(switch, note, wrap=True), self._main]

    @property
    def current(self) -> RunView[Any]:
        """The part that is shown. It has `result`, `start()` and `job.wait()`."""
        return self.parts[self.part]

    def _take_settings(self, *events: Any) -> None:
        changed = {event.name for event in events}
        if "preset" in changed and "runs" not in changed:
            self.runs = RUNS[self.preset]
        self._update()

    @param.depends("stepped.param", watch=True)
    def _update(self, *_: Any) -> None:
        if self.part not in self.parts:
            self.parts[self.part] = _PARTS[self.part](self.state, self)
        self._switch.refresh()
        for name, part in self.parts.items():
            part.update(shown=self.shown and name == self.part)
        if self._main.objects != [self.current.layout]:
            self._main.objects = [self.current.layout]
