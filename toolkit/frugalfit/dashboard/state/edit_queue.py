"""Edits of the study: made in order, in a thread if they are slow, and refused with a reason."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from param.parameterized import batch_call_watchers

from frugalfit.dashboard.task import Task, job_of
from frugalfit.errors import InputError
from frugalfit.runs.scheduler import SCHEDULER
from frugalfit.studies.study import Study

if TYPE_CHECKING:
    from frugalfit.dashboard.state import State

Edit = Callable[[Study], Study]
"""Makes one study from another, or raises an `InputError`."""
Refuse = Callable[[str], None]
"""Shows why an edit was refused, beside the control that asked for it."""


class _Queued(NamedTuple):
    edit: Edit
    refuse: Refuse | None


class EditQueue:
    """Applies edits to a state's study. Those that follow a slow one wait until it has ended."""

    def __init__(self, state: "State") -> None:
        self.task = Task[tuple[Study, list[str]]](on_done=self._finish)
        self._state = state
        self._base = state.study
        """The study that `task` started from."""
        self._running: list[_Queued] = []
        self._waiting: list[_Queued] = []
        self._refuse: Refuse | None = None

    @contextmanager
    def reporting(self, refuse: Refuse | None = None) -> Iterator[None]:
        """Wrap a user's edit, so that its refusal goes to `refuse`, whether it comes now or later.

        Without `refuse` it goes to the state's `message`, which any other outcome clears.
        """
        outer = self._refuse
        self._refuse = refuse or outer
        message = ""
        try:
            yield
        except InputError as error:
            if self._refuse:
                self._refuse(str(error))
            else:
                message = str(error)
        finally:
            self._refuse = outer
        self._state.message = message

    def add(self, edit: Edit, slow: bool) -> None:
        """Make an edit at once, unless it is slow or follows a slow one that has not ended."""
        if not (slow or self.task.running):
            with SCHEDULER.paused():
                self._state.study = edit(self._state.study)
            return
        self._waiting.append(_Queued(edit, self._refuse))
        if not self.task.running:
            self._start(self._state.study)

    def clear(self) -> None:
        """Forget the edits that have not been made yet."""
        self._waiting = []
        self.task.clear()

    def follow_study(self) -> None:
        """Forget the edits if the study that they were meant for has been replaced."""
        if self._state.study is not self._base:
            self._base = self._state.study
            self.clear()

    def _start(self, study: Study) -> None:
        self._running = self._waiting
        self._waiting = []
        self._base = study
        if edits := [queued.edit for queued in self._running]:
            self.task.submit(partial(job_of, _apply, study, edits))

    def _finish(self) -> None:
        state = self._state
        made = self._running
        study, reasons = self.task.value or (state.study, [self.task.error] * len(made))
        refused = [(x.refuse, reason) for x, reason in zip(made, reasons, strict=True) if reason]
        self._start(study)
        with batch_call_watchers(state):
            if study is not state.study:
                state.study = study
            if unplaced := dict.fromkeys(reason for refuse, reason in refused if not refuse):
                state.message = " ".join(unplaced)
        # Last, since a new study clears the refusals that are on show.
        for refuse, reason in refused:
            if refuse:
                refuse(reason)


def warm_up(study: Study) -> Study:
    """Compute what every page asks of a study. Call it in a thread, where it freezes no page."""
    _ = study.audit, study.fingerprint
    return study


def _apply(study: Study, edits: list[Edit]) -> tuple[Study, list[str]]:
    """Give the study after every edit that it accepts, and each edit's refusal, or else ''."""
    reasons = []
    for edit in edits:
        try:
            study = edit(study)
        except InputError as error:
            reasons.append(str(error))
        else:
            reasons.append("")
    return warm_up(study), reasons
