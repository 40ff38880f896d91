"""The Data page's own state, with no widget in it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import param

from frugalfit.dashboard.data_page.columns import Profiles, profiling
from frugalfit.dashboard.data_page.edits import unpriced_study
from frugalfit.dashboard.state import State
from frugalfit.dashboard.task import Background
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.selection.model import SubsetModel
from frugalfit.studies.outcomes import plain_event
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

T = TypeVar("T")
Edit = Callable[[Study], Study]


def job_of(work: Callable[..., T], *arguments: Any) -> Job[T]:
    """One call, as a job for a `Background`."""
    yield Snapshot(work(*arguments), 1.0)


def warm(study: Study) -> Study:
    """Work out what every page will ask of a study, in a thread, where the wait freezes none."""
    _ = study.audit, study.fingerprint
    return study


def _applied(study: Study, edits: Sequence[Edit]) -> tuple[Study, str]:
    """The study after every edit that it accepts, and the reasons for refusing the others."""
    faults = []
    for edit in edits:
        try:
            study = edit(study)
        except InputError as fault:
            faults.append(str(fault))
    return warm(study), " ".join(faults)


class DataPageState(param.Parameterized):
    """Edits that read the table again wait their turn here, and are made in a thread.

    A new table, or a new outcome, is `pending` until its event is known. Till then the state
    keeps its study.
    """

    changed = param.Event()

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.editing = Background()
        self.profiling = Background()
        self.table: Table = state.study.sample.source
        self.outcome: str | None = state.study.outcome
        self.previous: Study | None = None
        """What `undo` goes back to."""
        self.wanted: dict[str, Any] = {}
        """Arguments that are on their way into the study, for their fields to show meanwhile."""
        self._profiled: Table | None = None
        self._queue: list[Edit] = []
        self._taken = 0
        self._base = state.study
        state.param.watch(self._follow, "study", precedence=0)
        self.editing.param.watch(self._receive, "running")
        self.profiling.param.watch(lambda _: self.param.trigger("changed"), "running")

    @property
    def pending(self) -> bool:
        study = self.state.study
        return self.table is not study.sample.source or self.outcome != study.outcome

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    def profiles(self) -> Profiles | None:
        """Those of `table`. The first call sets to work on them, and gives None."""
        if self._profiled is not self.table:
            self._profiled = self.table
            self.profiling.start(profiling(self.table))
        profiles: Profiles | None = self.profiling.value
        return profiles

    def offer(self, table: Table) -> None:
        """Show a new table, and ask for its outcome."""
        self._drop_edits()
        self.table = table
        self.outcome = None
        self.param.trigger("changed")

    def choose_outcome(self, name: str) -> None:
        self.outcome = name
        values = list((self.profiles() or {})[name].counts)
        if self.pending and (len(values) != 2 or plain_event(values)):
            self.choose_event(None)
        self.param.trigger("changed")

    def choose_event(self, event: str | None) -> None:
        table = self.table
        outcome = str(self.outcome)
        self.wanted["event"] = event
        self.edit(
            lambda study: (
                study.replace(outcome=outcome, event=event)
                if study.sample.source is table
                else unpriced_study(table, outcome, event)
            )
        )

    def change(self, **changes: Any) -> None:
        self.wanted |= changes
        self.edit(lambda study: study.replace(**changes))

    def edit(self, edit: Edit) -> None:
        self.state.message = ""
        self._queue.append(edit)
        if not self.editing.running:
            self._start()
        self.param.trigger("changed")

    def undo(self) -> None:
        """Drop what is pending, or else take back the last change to the study."""
        self._drop_edits()
        self.state.message = ""
        if self.previous and not self.pending:
            self.state.study = self.previous
            self.previous = None
        self._show_study()

    def wait(self) -> None:
        """Block until the table is profiled and every edit is made, for scripts."""
        while self.editing.running:
            self.editing.wait()
        self.profiles()
        self.profiling.wait()

    def _start(self) -> None:
        self._taken = len(self._queue)
        self._base = self.state.study
        self.editing.start(job_of(_applied, self._base, tuple(self._queue)))

    def _receive(self, _: Any) -> None:
        if self.editing.running or not self._queue:
            return
        # An edit in the sidebar may have come between, and then these are made again on top of it.
        if self._base is self.state.study:
            study, fault = self.editing.value or (self._base, self.editing.error)
            del self._queue[: self._taken]
            if not self._queue:
                self.wanted = {}
            if fault:
                self.state.message = fault
                self.outcome = study.outcome if study.sample.source is self.table else None
            self._base = self.state.study = study
        if self._queue:
            self._start()
        self.param.trigger("changed")

    def _follow(self, event: Any) -> None:
        old, new = event.old, event.new
        if old is new:
            return
        self.previous = old
        if old.sample.source is not new.sample.source and new.sample.source is not self.table:
            self._drop_edits()
            self._show_study()
        elif old.outcome != new.outcome:
            self._show_study()

    def _show_study(self) -> None:
        self.table = self.state.study.sample.source
        self.outcome = self.state.study.outcome
        self.param.trigger("changed")

    def _drop_edits(self) -> None:
        self._queue = []
        self.wanted = {}
        self.editing.discard()


class RuleSource(param.Parameterized):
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
