"""What the page's three parts share: its settings, and a base class that runs a job."""

from collections.abc import Hashable
from functools import partial
from typing import Generic, TypeVar

import pandas as pd
import panel as pn
import param

from frugalfit.comparison.presets import RUNS
from frugalfit.dashboard.server.sharing import work_key
from frugalfit.dashboard.state import State
from frugalfit.dashboard.task import Task
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import Field, accessors, parameter_field
from frugalfit.dashboard.widgets.layout import growing, hide_if_stale, in_line, stack
from frugalfit.dashboard.widgets.run_bar import RunBar
from frugalfit.runs.jobs import Job
from frugalfit.selection.optimizers.annealing import Annealing
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS, Recipe
from frugalfit.selection.search import with_criterion
from frugalfit.studies.study import Study

T = TypeVar("T")

PAPER_METHODS = {kind.title: name for name, kind in OPTIMIZERS.items() if name != "race"}
"""The four optimizers of Fouskakis and Draper (2008): each title, with its name."""


def _evaluations(default: int, most: int) -> param.Integer:
    return param.Integer(default, bounds=(100, most), label="Evaluations a run")


def _seed() -> param.Integer:
    return param.Integer(0, bounds=(0, 2**32), label="Seed")


class OptimizersSettings(param.Parameterized):
    """The parameters of `OptimizersPage`, which its parts read and set."""

    part: param.Parameter[str] = param.Selector(
        objects={
            "Watch a contest": "race",
            "Compare settings": "compare",
            "Step through a run": "step",
        }
    )

    race_evaluations = _evaluations(3000, 100_000)
    race_seed = _seed()

    preset: param.Parameter[str] = param.Selector(
        objects={"Quick": "quick", "The paper’s size": "paper"}
    )
    runs = param.Integer(RUNS["quick"], bounds=(1, 100), label="Runs of each setting")
    evaluations = _evaluations(3000, 100_000)
    seed = _seed()
    effects_of: param.Parameter[str] = param.Selector(
        default="tabu", objects=PAPER_METHODS, label="Method"
    )
    listed: param.Parameter[str] = param.Selector(
        objects={"All methods": "all"} | PAPER_METHODS, label="List"
    )

    stepped = param.ClassSelector(class_=Optimizer, default=Annealing())
    step_evaluations = _evaluations(2000, 20_000)
    step_seed = _seed()
    step = param.Integer(1, bounds=(1, None))
    playing = param.Boolean(False)


class RunView(View, Generic[T]):
    """A part of the Optimizers page, which shows the result of one job.

    While it is shown, it runs the job again whenever the study or its `inputs` change.
    """

    def __init__(self, state: State, settings: OptimizersSettings) -> None:
        super().__init__(state)
        self.settings = settings
        self.job = Task[T]()
        self.shown = False
        self.fields: dict[str, Field] = {}
        self.results = stack()
        self.run_bar = RunBar(self.job, self.start, lambda: self.status() if self.shown else "")
        self.layout = stack(self.build(), self.results)
        self.follow(self._redraw, "value", "running", of=self.job)

    def build(self) -> pn.Column:
        """Fill `results`, and return the card of controls that stands above them."""
        raise NotImplementedError

    def inputs(self) -> Hashable:
        """The settings that the result depends on."""
        raise NotImplementedError

    def make_job(self) -> Job[T | None]:
        raise NotImplementedError

    def status(self) -> str:
        """The text beside Run and Stop."""
        raise NotImplementedError

    def draw(self, result: T) -> None:
        raise NotImplementedError

    @property
    def study(self) -> Study:
        return with_criterion(self.state.study, "crossval")

    @property
    def key(self) -> Hashable:
        """The task's key for the study and the settings as they now are."""
        study = self.study
        return study.fit_key, study.price_key, self.inputs()

    @property
    def is_stale(self) -> bool:
        return self.job.key != self.key

    @property
    def result(self) -> T | None:
        """What the run has found, or None if that is nothing or is out of date."""
        found = self.job.value
        is_empty = isinstance(found, pd.DataFrame) and found.empty
        return None if is_empty or self.is_stale else found

    def start(self) -> None:
        """Run the job afresh, as the Run button does."""
        self.job.clear()
        share = partial(self.sharing_key, type(self).__name__, self.inputs())
        self.job.request(self.key, self.make_job, share=share)

    def update(self, shown: bool) -> None:
        """Take in a change to the study, to the settings, or to whether this part is shown."""
        self.shown = shown
        for field in self.fields.values():
            field.refresh()
        self.update_job()
        self._redraw()

    def update_job(self) -> None:
        """Start the job if it is stale and shown. Drop it if it is unfinished and hidden."""
        if self.shown and self.is_stale:
            self.start()
        elif not self.shown and self.job.running:
            self.job.clear()

    def sharing_key(self, *what: Hashable) -> Hashable:
        """A key under which sessions share a job, or None if a user's optimizer may take part."""
        optimizers = (self.state.optimizer, self.settings.stepped)
        built_in = all(x is None or type(x) in OPTIMIZERS.values() for x in optimizers)
        return work_key(self.study, Recipe(), *what) if built_in else None

    def field(self, name: str, width: int = 140) -> Field:
        """An input for the page's setting of this name."""
        read, write = accessors(self.settings, name)
        field = parameter_field(self.state, self.settings.param[name], read, write)
        self.fields[name] = field
        field.widget.param.update(sizing_mode=None, width=width)
        return field

    def controls(self, *fields: Field) -> pn.Row:
        """The fields with Run and Stop, which take a line of their own where room is short."""
        running = growing(stack(self.run_bar), 400)
        return in_line(*fields, running, wrap=True, margin=(8, 0, 0, 0))

    def _redraw(self) -> None:
        if self.shown:
            if (result := self.result) is not None:
                self.draw(result)
            hide_if_stale(self.results, stale=result is None)
            self.run_bar.refresh()
