"""The rule in hand: one that was opened from a file, or else that of the model in view."""

import param

from frugalfit.dashboard.background import Background
from frugalfit.dashboard.data.desk import job_of
from frugalfit.dashboard.state import State
from frugalfit.decisions.rule import Rule
from frugalfit.selection.model import SubsetModel


class Rules(param.Parameterized):
    opened = param.ClassSelector(class_=Rule, instantiate=False, doc="A rule from a file.")

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.fitting = Background()
        self._model: SubsetModel | None = None
        state.param.watch(self._follow, "study", precedence=0)

    def current(self) -> Rule | None:
        """None while the search or the fit is under way. The first call starts the fit."""
        if self.opened:
            opened: Rule = self.opened
            return opened
        model = None if self.state.search.running else self.state.models.selected
        if model is not self._model:
            self._model = model
            if model is None:
                self.fitting.discard()
            else:
                self.fitting.start(job_of(model.rule))
        fitted: Rule | None = self.fitting.value
        return fitted

    def origin(self) -> str:
        """Where the rule comes from, or why there is none."""
        state = self.state
        if self.opened:
            return "This rule is from a file, so the sidebar’s prices and payoffs do not touch it."
        if state.study.payoffs is None:
            return "There is no rule yet: say what mistakes cost, under Payoffs."
        if fault := state.search.error or self.fitting.error:
            return fault
        if state.search.running:
            return "The rule will appear when the search ends, or when you stop it."
        if state.result is None:
            return "There is no rule yet: run the search."
        if self.fitting.value is None:
            return "Fitting the rule to all rows…"
        if state.selected is not None:
            return "This is the model that you clicked on the Select page, fitted to all rows."
        if state.result.provisional or not state.result.finished:
            return "This is the best model so far, fitted to all rows. The search is unfinished."
        return "This is the search’s best model, fitted to all rows."

    def _follow(self, event: param.parameterized.Event) -> None:
        if event.old.sample.source is not event.new.sample.source:
            self.opened = None
