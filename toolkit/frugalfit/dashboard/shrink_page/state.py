"""The Shrink page's settings, and the tasks that keep its fits in step with them."""

from collections.abc import Hashable
from functools import partial
from typing import Any, TypeVar

import pandas as pd
import param

from frugalfit.dashboard.shrink_page.jobs import (
    ORDERS,
    BaseFits,
    DataSource,
    ShrunkFit,
    SimplifiedFits,
    base_job,
    shrunk_job,
    simplified_job,
    stability_job,
    validation_job,
)
from frugalfit.dashboard.state import State
from frugalfit.dashboard.task import Task
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.models.penalized.penalties import LARGEST
from frugalfit.models.selectors.stability import Stability

T = TypeVar("T")

_SLIDER_WAIT_SECONDS = 0.06
"""A refit that is quicker than this is drawn in the same reply as the slider's move."""


class ShrinkSettings(param.Parameterized):
    """The parameters of `ShrinkPage`, which its views read and set."""

    source: param.Parameter[str] = param.Selector(
        objects={
            "The sidebar’s study": "study",
            "Simulation: 5 splines": "splines",
            "Simulation: 15 correlated": "correlated",
        },
        label="Data",
        doc="The study in the sidebar, or a simulation from Harrell (2001).",
    )
    seed = param.Integer(
        None, bounds=(0, 2**32), doc="Draws a simulation. If empty, the talk's count of events."
    )
    knots: param.Parameter[int | str] = param.Selector(
        objects={"As in the study": "study", "Straight lines": 0}
        | {f"Splines, {count} knots": count for count in (3, 4, 5)},
        label="Continuous variables",
        doc="Splines let an effect bend. They apply on this page only.",
    )
    chosen_by: param.Parameter[str] = param.Selector(
        objects={
            "Automatic": "auto",
            "Corrected AIC": "aicc",
            "AIC": "aic",
            "BIC": "bic",
            "Cross-validation": "cv",
        },
        label="Best penalty by",
        doc="Automatic is corrected AIC, or cross-validation where rows are grouped.",
    )
    penalty = param.Number(None, bounds=(0, LARGEST), doc="None follows the best penalty.")
    curves = param.List(item_type=str, doc="The variables to draw. If empty, the strongest.")
    accuracy = param.Number(
        0.95, bounds=(0, 1), doc="The R² with the full model that an approximation must reach."
    )
    by_price: param.Parameter[bool | str] = param.Selector(
        objects=ORDERS, label="Order", doc="As in `PenalizedModel.approximate`."
    )
    rival: param.Parameter[str] = param.Selector(
        objects={
            "Stepwise": "stepwise",
            "Lasso": "lasso",
            "Garrote": "garrote",
            "Cheapest first": "entry",
        },
        label="Compare with",
    )


def finished_value(task: Task[T]) -> T:
    """The value of a task that has ended, or else an `InputError` that says why it has none."""
    if task.value is None:
        raise InputError(task.error or "The fit was stopped. Press Run to fit again.")
    return task.value


class ShrinkPageState:
    """A task for each kind of fit on the Shrink page, with no widget in it.

    `shrunk` and `simplified` start once `base` is known. The two bootstraps, `validation` and
    `stability`, run only on request.
    """

    def __init__(self, state: State, settings: ShrinkSettings) -> None:
        self.state = state
        self.settings = settings
        self.base = Task[BaseFits](on_value=self._request_at_penalty)
        self.shrunk = Task[ShrunkFit](finish_first=True)
        self.simplified = Task[SimplifiedFits](finish_first=True)
        self.automatic_tasks: list[Task[Any]] = [self.base, self.shrunk, self.simplified]
        self.validation = Task[pd.DataFrame]()
        self.stability = Task[Stability]()
        self._data = DataSource(state.study, None, "study")

    @property
    def data(self) -> DataSource:
        """The data in use. The object is kept while it stays equal, since it caches fits."""
        settings = self.settings
        if settings.source == "study":
            data = DataSource(self.state.study, None, settings.knots)
        else:
            data = DataSource(settings.source, settings.seed, settings.knots)
        if data != self._data:
            self._data = data
        return self._data

    def update(self) -> None:
        """Start the fits that are out of date, and clear the bootstraps that are."""
        key = self._base_key()
        if key != self.base.key:
            self.shrunk.clear()
            self.simplified.clear()
        if self.validation.key not in (None, (key, self.settings.penalty)):
            self.validation.clear()
        if self.stability.key not in (None, self.data.stepwise_key):
            self.stability.clear()
        self.base.request(key, partial(base_job, self.data, self.settings.chosen_by))
        if base := self.base.value:
            self._request_at_penalty(base)

    def pause(self) -> None:
        """Drop the unfinished fits, for a hidden page. The bootstraps go on."""
        for task in self.automatic_tasks:
            if task.value is None:
                task.clear()

    def wait(self) -> None:
        """Block until every task has ended."""
        for task in (*self.automatic_tasks, self.validation, self.stability):
            task.wait()

    def validate(self) -> None:
        """Start the bootstrap validation of the model at the slider's penalty."""
        if (base := self.base.value) and (shrunk := self.shrunk.value):
            self.validation.clear()
            key = self._base_key(), self.settings.penalty
            self.validation.request(key, partial(validation_job, base, shrunk.model))

    def repeat_stepwise(self) -> None:
        """Start the bootstrap of stepwise selection."""
        self.stability.clear()
        self.stability.request(self.data.stepwise_key, partial(stability_job, self.data))

    def move_penalty(self, position: float) -> None:
        """Set the penalty from a position on `penalty_scale`, to three digits."""
        self.settings.penalty = float(f"{10 ** max(position, 0) - 1:.3g}")

    @property
    def step(self) -> int:
        """The step of the simplest approximation that is accurate enough. Step 0 always is."""
        found = finished_value(self.simplified)
        return found.approximation.step_for(min(self.settings.accuracy, found.steps["r2"].max()))

    def rule(self) -> Rule:
        """The approximation at `step`."""
        return finished_value(self.simplified).approximation.rule(self.step)

    def _base_key(self) -> Hashable:
        return self.data.fit_key, self.settings.chosen_by

    def _request_at_penalty(self, base: BaseFits) -> None:
        settings = self.settings
        chosen = settings.penalty
        job = partial(shrunk_job, base, chosen)
        self.shrunk.request((self.base.key, chosen), job, block=_SLIDER_WAIT_SECONDS)
        # The approximations hold prices and labels, so their key has the whole study.
        penalty = base.best.penalty if chosen is None else chosen
        inputs = (self.data, penalty, settings.by_price, settings.rival)
        self.simplified.request(inputs, partial(simplified_job, *inputs))
