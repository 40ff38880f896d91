"""The Use page's own state, with no widget in it."""

from functools import partial
from typing import Any

import param

from frugalfit.dashboard.state import State
from frugalfit.dashboard.task import Task, job_of
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.rule import Rule
from frugalfit.tables.table import Table


def open_policy(state: State, policy: Policy) -> None:
    """Put a rule or a pathway from a file on the Use page, and turn to it if there is one."""
    _turn_to(state, policy, step="Rule")


def score_with_pathway(state: State) -> None:
    """Turn to the Use page's new cases, with the study's pathway in use."""
    _turn_to(state, None, step="New cases", kind="pathway")


def _turn_to(state: State, opened: Policy | None, **choices: str) -> None:
    state.choices.restore({"UsePageState": {"opened": opened}, "UsePage": choices})
    if "page" in state.param:
        state.param.update(page="Use")


def has_cases(state: State) -> bool:
    """Whether there are new cases to score, even if the Use page is yet to be built."""
    return state.choices.values().get("UsePageState", {}).get("cases") is not None


class UsePageState(param.Parameterized):
    """Which rule or pathway is in use, and the new cases."""

    opened: param.Parameter[Policy | None] = param.ClassSelector(
        class_=(Rule, Pathway), instantiate=False, doc="One from a file, or a recalibrated one."
    )
    cases = param.ClassSelector(class_=Table, instantiate=False, doc="New cases to score.")
    reasons = param.Boolean(False, doc="Whether scored cases carry their main reasons.")
    finished = param.Boolean(False, doc="Whether a pathway takes a blank for a missing result.")

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.fitting = Task[Rule]()
        self.in_steps = False
        """Whether the study's pathway is wanted, and not its fixed rule."""
        self._table = state.study.sample.source
        state.param.watch(self._follow_study, "study")
        state.choices.include(self)

    def policy(self) -> Policy | None:
        """Give the opened one, or else the study's. The first call starts the fit of a rule.

        It is None while the search, the planning or the fit is under way.
        """
        state = self.state
        if self.opened:
            return self.opened
        model = state.models.selected
        if model is None or state.search.running or state.editing.running:
            self.fitting.clear()
        elif self.in_steps:
            return state.planning.pathway
        else:
            self.fitting.request(model, partial(job_of, model.rule))
        return self.fitting.value

    def origin(self) -> str:
        """Say where the rule comes from, or why there is none."""
        state = self.state
        if self.opened:
            return (
                f"This {self.opened.kind} stands alone, so the sidebar’s prices and payoffs do not "
                "touch it."
            )
        if state.study.payoffs is None:
            return "There is no rule yet: say what mistakes cost, in the sidebar."
        if fault := state.search.error or self.fitting.error:
            return fault
        if state.editing.running:
            return "The rule will appear when your edit has been applied."
        if state.search.running:
            return "The rule will appear when the search ends, or when you stop it."
        if state.result is None:
            return "There is no rule yet: run the search."
        if self.in_steps:
            return self._origin_of_pathway()
        if self.fitting.value is None:
            return "Fitting the rule to all rows…"
        if state.selected is not None:
            return "This is the model that you clicked on the Select page, fitted to all rows."
        if not state.settled:
            return "This is the best model so far, fitted to all rows. The search is unfinished."
        return "This is the search’s best model, fitted to all rows."

    def _origin_of_pathway(self) -> str:
        planning = self.state.planning
        if planning.pathway:
            return "This is the pathway of the Pathway page, fitted to all rows."
        if planning.searching.running or planning.arranging.running:
            return "Planning the pathway…"
        return planning.searching.error or "There is no pathway yet: press Run."

    def _follow_study(self, *_: Any) -> None:
        """A new table brings its own rule."""
        if (table := self.state.study.sample.source) is not self._table:
            self._table = table
            self.opened = None
