"""The Data page's own state, with no widget in it."""

from functools import partial
from typing import Any

import param

from frugalfit.dashboard.data_page.columns import Profiles, profile_job
from frugalfit.dashboard.data_page.edits import unpriced_study, with_price_sheet
from frugalfit.dashboard.state import State
from frugalfit.dashboard.state.edit_queue import Edit
from frugalfit.dashboard.task import Task
from frugalfit.studies.cleaning.outcomes import plain_event
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table


class DataPageState(param.Parameterized):
    """The table that the page shows.

    A new table, or a new outcome, is `pending` until its event is known. Until then the
    dashboard keeps its study.
    """

    changed = param.Event(doc="Fires when the page should be drawn again.")
    unfinished: param.Parameter[tuple[Table, str | None] | None] = param.Parameter(
        doc="`table` and `outcome` while they are pending, so that a reload keeps them."
    )
    price_sheet = param.ClassSelector(
        class_=Table, instantiate=False, doc="The prices in a pending table's workbook."
    )

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.profiling = Task[Profiles](on_done=self._announce)
        self.table = state.study.sample.source
        self.outcome: str | None = state.study.outcome
        self.previous: Study | None = None
        """The study that `undo` goes back to."""
        self.wanted: dict[str, Any] = {}
        """Arguments that are on their way into the study, for their fields to show meanwhile."""
        self.price_fault = ""
        """Why the prices in the table's workbook were not read."""
        self._study = state.study
        state.param.watch(self._update, "study")
        state.editing.param.watch(self._update, "running")
        self.param.watch(self._resume, "unfinished")
        state.choices.include(self)
        self._resume()

    @property
    def pending(self) -> bool:
        study = self.state.study
        return self.table is not study.sample.source or self.outcome != study.outcome

    @property
    def busy(self) -> bool:
        return self.state.editing.running

    def profiles(self) -> Profiles | None:
        """Describe the columns of `table`. The first call starts the work, and gives None."""
        self.profiling.request(self.table, partial(profile_job, self.table))
        return self.profiling.value

    def show_table(self, table: Table, price_sheet: Table | None = None) -> None:
        """Show a new table, and ask for its outcome. Its study will start with these prices."""
        self.state.edits.clear()
        self.price_sheet = price_sheet
        self.price_fault = ""
        self.table = table
        self.outcome = None
        self._announce()

    def choose_outcome(self, name: str) -> None:
        """Use this column as the outcome, at once unless its event has to be asked for."""
        self.outcome = name
        values = list((self.profiles() or {})[name].counts)
        if self.pending and (len(values) != 2 or plain_event(values)):
            self.choose_event(None)
        self._announce()

    def choose_event(self, event: str | None) -> None:
        table = self.table
        outcome = str(self.outcome)
        is_new = table is not self.state.study.sample.source
        self.wanted["event"] = event
        self.edit(
            lambda study: (
                study.replace(outcome=outcome, event=event)
                if study.sample.source is table
                else unpriced_study(table, outcome, event)
            )
        )
        if is_new and self.price_sheet is not None:
            self.use_price_sheet(table, self.price_sheet)

    def use_price_sheet(self, table: Table, sheet: Table) -> None:
        """Price a table in an edit of its own, so that refused prices do not hold up the table."""
        self.price_fault = ""
        with self.state.edits.reporting(self.refuse_price_sheet):
            self.edit(lambda x: with_price_sheet(x, sheet) if x.sample.source is table else x)

    def refuse_price_sheet(self, reason: str) -> None:
        self.price_fault = reason
        self._announce()

    def change(self, **changes: Any) -> None:
        self.wanted |= changes
        self.edit(lambda study: study.replace(**changes))

    def edit(self, edit: Edit) -> None:
        """Queue an edit that reads the table again, which is slow on large data."""
        self.state.message = ""
        self.state.edit(edit, slow=True)

    def undo(self) -> None:
        """Drop what is pending, or else take back the last change to the study."""
        was_pending = self.pending
        self.state.edits.clear()
        self.state.message = ""
        if self.previous and not was_pending:
            self.state.study = self.previous
            self.previous = None
        self._show_study()
        self._announce()

    def wait(self) -> None:
        """Block until every edit is made and the table is profiled, for scripts."""
        self.state.editing.wait()
        self.profiles()
        self.profiling.wait()

    def _update(self, *_: Any) -> None:
        """Take in a new study, or the end of the queued edits."""
        old = self._study
        study = self._study = self.state.study
        is_new_table = old.sample.source is not study.sample.source
        if old is not study:
            self.previous = old
        if is_new_table or old.outcome != study.outcome:
            self._show_study()
        if not self.busy:
            if "event" in self.wanted and self.pending:  # the outcome was refused
                self.outcome = study.outcome if study.sample.source is self.table else None
            self.wanted = {}
        self._announce()

    def _show_study(self) -> None:
        self.table = self.state.study.sample.source
        self.outcome = self.state.study.outcome

    def _resume(self, *_: Any) -> None:
        if self.unfinished and self.unfinished != (self.table, self.outcome):
            self.table, self.outcome = self.unfinished
            self._announce()

    def _announce(self) -> None:
        self.unfinished = (self.table, self.outcome) if self.pending else None
        is_new = self.table is not self.state.study.sample.source
        if not is_new:
            self.price_sheet = None
        self.state.pending_file = self.table.name if is_new else ""
        self.param.trigger("changed")
