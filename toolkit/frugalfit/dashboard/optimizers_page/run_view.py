"""What the page's three parts share: a job whose result belongs to one question."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import panel as pn

from frugalfit.dashboard.optimizers_page.settings import OptimizersSettings
from frugalfit.dashboard.searching import problem_of
from frugalfit.dashboard.server.sharing import work_key
from frugalfit.dashboard.state import State
from frugalfit.dashboard.task import Background
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import RunBar
from frugalfit.dashboard.widgets.fields import Field, parameter_field
from frugalfit.dashboard.widgets.layout import growing, hide_if_stale, in_line, stack
from frugalfit.runs.jobs import Job
from frugalfit.selection.recipe import OPTIMIZERS, Recipe
from frugalfit.selection.search import with_criterion
from frugalfit.studies.study import Study


class RunView(View):
    """Runs by itself while on show, whenever the question has changed."""

    def __init__(self, state: State, settings: OptimizersSettings) -> None:
        super().__init__(state)
        self.settings = settings
        self.job = Background()
        self.shown = False
        self.fields: dict[str, Field] = {}
        self.results = stack()
        self._asked: Hashable = None
        self.run_bar = RunBar(self.job, self.start, lambda: self.status() if self.shown else "")
        self.layout = stack(self.build(), self.results)
        self.job.param.watch(lambda *_: self._redraw(), ["value", "running"])

    def build(self) -> pn.Column:
        """Fill `results`, and return the card of controls that stands above them."""
        raise NotImplementedError

    def inputs(self) -> Hashable:
        """What the result depends on, beside the study."""
        raise NotImplementedError

    def work(self) -> Job[Any]:
        raise NotImplementedError

    def status(self) -> str:
        raise NotImplementedError

    def draw(self, result: Any) -> None:
        raise NotImplementedError

    @property
    def study(self) -> Study:
        return with_criterion(self.state.study, "crossval")

    @property
    def current(self) -> bool:
        """Whether the last run was for the study and the settings as they now are."""
        return self._asked == (problem_of(self.state.study), self.inputs())

    @property
    def result(self) -> Any:
        """What the run has found, or None if that is nothing or is out of date."""
        return self.job.value if self.current else None

    def field(self, name: str, width: int = 140) -> Field:
        tied = (partial(act, self.settings, name) for act in (getattr, setattr))
        field = self.fields[name] = parameter_field(self.state, self.settings.param[name], *tied)
        field.widget.param.update(sizing_mode=None, width=width)
        return field

    def controls(self, *fields: Field, after: Sequence[Any] = ()) -> pn.Row:
        """The fields with Run and Stop, which take a line of their own where room is short."""
        running = growing(stack(in_line(self.run_bar, *after)), 440)
        return in_line(*fields, running, wrap=True, margin=(8, 0, 0, 0))

    def key(self, *what: Hashable) -> Hashable:
        """Lets sessions share work on an example, unless a user's own optimizer may take part."""
        own = (self.state.optimizer, self.settings.stepped)
        ours = all(x is None or type(x) in OPTIMIZERS.values() for x in own)
        return work_key(self.study, Recipe(), *what) if ours else None

    def start(self) -> None:
        self.job.discard()
        self._asked = (problem_of(self.state.study), self.inputs())
        self.job.start(self.work(), self.key(type(self).__name__, self.inputs()))

    def update(self, shown: bool) -> None:
        """Take in any change to the study or the settings."""
        self.shown = shown
        for field in self.fields.values():
            field.refresh()
        self.steer()
        self._redraw()

    def steer(self) -> None:
        if self.shown and not self.current:
            self.start()
        elif not self.shown and self.job.running:
            self._asked = None
            self.job.discard()

    def _redraw(self) -> None:
        if self.shown:
            if (result := self.result) is not None:
                self.draw(result)
            hide_if_stale(self.results, stale=result is None)
            self.run_bar.refresh()
