"""Keeps the Shrink page's results in step with its settings, with no widget in it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from frugalfit.dashboard.shrink_page.jobs import (
    BaseFits,
    DataSource,
    ShrunkFit,
    basis_job,
    shrunk_job,
    simplified_job,
    stability_job,
    validation_job,
)
from frugalfit.dashboard.shrink_page.latest import Latest
from frugalfit.dashboard.shrink_page.settings import ShrinkSettings
from frugalfit.dashboard.state import State
from frugalfit.dashboard.widgets.fields import Field, choice_field
from frugalfit.decisions.rule import Rule

_SLIDER_PATIENCE = 0.06


class ShrinkPageState:
    """Each `Latest` holds one kind of result. `validation` and `stability` wait to be asked."""

    def __init__(self, state: State, settings: ShrinkSettings) -> None:
        self.state = state
        self.settings = settings
        self.basis, self.shrunk, self.simplified = Latest(), Latest(), Latest()
        self.validation, self.stability = Latest(), Latest()
        self._subject = DataSource(state.study, None, "study")
        self._fitted: tuple[Any, ...] = ()
        self._validated: float | None = None
        self.basis.param.watch(lambda _: self._follow_basis(), "current", precedence=0)

    @property
    def subject(self) -> DataSource:
        """The same object for as long as it is the same data, since it keeps what it has drawn."""
        settings = self.settings
        own = self.settings.source == "study"
        origin, seed = (self.state.study, None) if own else (settings.source, settings.seed)
        if (subject := DataSource(origin, seed, settings.knots)) != self._subject:
            self._subject = subject
        return self._subject

    def update(self) -> None:
        """Start whatever the settings have made out of date."""
        subject = self.subject
        chosen_by = self.settings.chosen_by
        if (key := (subject.fit_key, chosen_by)) != self._fitted:
            self._fitted = key
            for result in (self.shrunk, self.simplified, self.validation):
                result.forget()
        if self.stability.key not in (None, self._stepwise_key):
            self.stability.forget()
        self.basis.ask(key, partial(basis_job, subject, chosen_by))
        self._follow_basis()

    def _follow_basis(self) -> None:
        settings = self.settings
        basis = self.basis.answer
        if basis is None:
            return
        if settings.penalty != self._validated:
            self.validation.forget()
        job = partial(shrunk_job, basis, settings.penalty)
        self.shrunk.ask((settings.penalty,), job, _SLIDER_PATIENCE)
        penalty = basis.best.penalty if settings.penalty is None else settings.penalty
        request = (self.subject, penalty, settings.by_price, settings.rival)
        self.simplified.ask(request, partial(simplified_job, *request))

    def move_penalty(self, place: float) -> None:
        """To a place on `penalty_scale`."""
        self.settings.penalty = float(f"{10 ** max(place, 0) - 1:.3g}")

    @property
    def step(self) -> int:
        """The simplest approximation that is accurate enough. Step 0 always is."""
        found = self.simplified.answer
        return found.approximation.step_for(min(self.settings.accuracy, found.steps["r2"].max()))

    def rule(self) -> Rule:
        return self.simplified.answer.approximation.rule(self.step)

    def pause(self) -> None:
        """Drop the unfinished work that nobody asked for by name."""
        for result in (self.basis, self.shrunk, self.simplified):
            if not result.current:
                result.forget()

    def validate(self) -> None:
        basis: BaseFits | None = self.basis.answer
        shrunk: ShrunkFit | None = self.shrunk.answer
        if basis and shrunk:
            self._validated = self.settings.penalty
            self.validation.forget()
            self.validation.ask(True, partial(validation_job, basis, shrunk.model))

    @property
    def _stepwise_key(self) -> tuple[Any, ...]:
        origin = self.subject.origin
        return self.subject.fit_key, () if isinstance(origin, str) else origin.required

    def repeat_stepwise(self) -> None:
        self.stability.forget()
        self.stability.ask(self._stepwise_key, partial(stability_job, self.subject))

    def wait(self) -> None:
        for result in (self.basis, self.shrunk, self.simplified, self.validation, self.stability):
            result.wait()

    def on(self, draw: Callable[[], None], *sources: Latest | str) -> None:
        """Draw after each change to these results, or to the settings of these names."""
        for source in sources:
            if isinstance(source, str):
                self.settings.param.watch(lambda _: draw(), source, precedence=2)
            else:
                source.param.watch(lambda *_: draw(), ["value", "current"], precedence=1)

    def field(self, name: str, widget: Any = None) -> Field:
        """Ties a widget, by default a drop-down list, to the setting of this name."""
        parameter = self.settings.param[name]
        ends = partial(getattr, self.settings, name), partial(setattr, self.settings, name)
        if widget is None:
            field = choice_field(self.state, parameter.label, parameter.get_range(), *ends)
        else:
            field = Field(self.state, widget, *ends)
        self.on(field.refresh, name)
        return field
