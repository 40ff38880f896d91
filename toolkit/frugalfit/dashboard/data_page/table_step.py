"""The first step: a table, its outcome, and the types of its columns."""

from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd

from frugalfit.dashboard.data_page.columns import (
    TYPES,
    Profiles,
    missing_codes_text,
    outcome_options,
    retyped,
    type_of,
    with_missing_codes,
)
from frugalfit.dashboard.data_page.edits import (
    carried_over,
    column_settings,
    is_revision,
    price_list,
    price_sheet_of,
)
from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import ROWS_PER_PAGE, DataStep
from frugalfit.dashboard.state.edit_queue import Edit, warm_up
from frugalfit.dashboard.use_page.state import has_cases, open_policy
from frugalfit.dashboard.widgets.controls import field_grid
from frugalfit.dashboard.widgets.fields import Field, choice_field, number_field
from frugalfit.dashboard.widgets.layout import card, heading, html, side_by_side, stack
from frugalfit.dashboard.widgets.refusal import Refusal
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    Markup,
    TableColumn,
    choice_cell,
    one_line,
    show_rows,
    text_cell,
    wrapped,
)
from frugalfit.dashboard.widgets.upload import UPLOAD_MEGABYTES, Upload
from frugalfit.dashboard.work import OpenedWork
from frugalfit.decisions.policy import Policy
from frugalfit.errors import InputError
from frugalfit.files.loading import load_upload
from frugalfit.files.saving import SUFFIX
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study
from frugalfit.tables.codes import Codes
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import counted, listed, named, quoted

_PREVIEW_ROWS = 6
_UNCHOSEN = ""
_EVENT_HELP = "The value that you would act on."


class UploadedTable(NamedTuple):
    """A table that has been read. If it revises the study's own, `carry_over` moves the study's
    settings to it, or else `fault` says why they do not fit."""

    table: Table
    carry_over: Edit | None = None
    fault: str = ""
    price_sheet: Table | None = None
    price_fault: str = ""
    """Why its workbook's sheet of prices could not be read."""


class TableStep(DataStep):
    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state)
        self._title = html(margin=(0, 0, 8, 0))
        self.upload = Upload("data", self._read, self._take)
        self.fields = self._fields()
        self.preview = DataTable(
            "First rows", "As written in the file. Scroll sideways for more columns.", "first_rows"
        )
        self.types = DataTable(
            "Column types",
            "Correct any type. Codes, such as ward 1 to 4, are a category. A curve (a spline) lets "
            "a number’s effect bend. Type any codes for a missing value, such as 998, 999.",
            "columns",
            on_edit=self._edit_column,
            page_size=ROWS_PER_PAGE,
        )
        self.refusal = Refusal(self.state)
        self._previewed: Table | None = None
        upload_heading = html(
            heading(
                "Upload your table, or open saved work or a rule",
                f"CSV, TSV, xlsx or Parquet, up to {UPLOAD_MEGABYTES} MB: a row for each past "
                "case, with a yes/no outcome. Nobody else sees it.",
            )
        )
        self.layout = stack(
            side_by_side(
                (card(upload_heading, self.upload), 340),
                (card(self._title, field_grid(*self.fields.values())), 460),
            ),
            card(self.preview),
            card(self.refusal, self.types),
        )

    def _fields(self) -> dict[str, Field]:
        page_state = self.page_state
        state = self.state

        def choice(label: str, help_text: str, read: Any, write: Any) -> Field:
            return choice_field(state, label, {}, read, write, helper_text=help_text)

        def set_groups(name: str) -> None:
            page_state.change(groups=name or False)

        return {
            "outcome": choice(
                "Outcome",
                "The yes/no column to predict.",
                lambda: page_state.outcome or _UNCHOSEN,
                lambda name: page_state.choose_outcome(name) if name else None,
            ),
            "event": choice(
                "Event",
                _EVENT_HELP,
                partial(self._argument, "event"),
                lambda value: page_state.choose_event(value) if value else None,
            ),
            "groups": choice(
                "Groups",
                "If several rows are of one patient or customer, the column that says whose.",
                partial(self._argument, "groups"),
                set_groups,
            ),
            "prevalence": number_field(
                state,
                "True prevalence (%)",
                lambda: (
                    None
                    if page_state.pending or not (share := state.study.prevalence)
                    else 100 * share
                ),
                self._set_prevalence,
                optional=True,
                helper_text="If events were oversampled, their share of real cases.",
            ),
        }

    def _argument(self, name: str) -> str:
        current = None if self.page_state.pending else getattr(self.state.study, name)
        return self.page_state.wanted.get(name, current) or _UNCHOSEN

    def _set_prevalence(self, percent: float | None) -> None:
        if percent is not None and not 0 < percent < 100:
            raise InputError(
                f"The true prevalence cannot be {percent:g}%. Give a percentage above 0 and below "
                "100, or empty the box to use the table’s own."
            )
        self.state.change(prevalence=None if percent is None else percent / 100)

    def _edit_column(self, row: int, key: str, text: str) -> None:
        edit = self.retype if key == "type" else self.set_missing_codes
        edit(self.types.frame["column"][row], text)

    def set_missing_codes(self, name: str, text: str) -> None:
        with self.refusal.reporting():
            self.page_state.edit(partial(with_missing_codes, name=name, text=text))

    def retype(self, name: str, wanted: str) -> None:
        if wanted in TYPES:
            with self.refusal.reporting():
                self.page_state.edit(partial(retyped, name=name, wanted=wanted))
        self.draw()

    def _read(self, content: bytes, name: str) -> UploadedTable | OpenedWork | Policy:
        suffix = PurePath(name).suffix.lower()
        if suffix == ".toml":
            raise InputError(
                f"{name} is a study file, which names a table but does not hold it. Upload the "
                f"table, or start with: frugalfit serve {name}"
            )
        if suffix in (SUFFIX, ".json"):
            opened = load_upload(content, name)
            if isinstance(opened, Result | Study | PlannedPathway):
                return OpenedWork.of(opened)
            return opened
        uploaded = self._compared_with_study(read_table(content, name))
        try:
            return uploaded._replace(price_sheet=price_sheet_of(content, name))
        except InputError as fault:
            return uploaded._replace(price_fault=str(fault))

    def _compared_with_study(self, table: Table) -> UploadedTable:
        study = self.state.study
        absent = self.state.studies.current.absent
        if self.state.example or not is_revision(table, study, absent):
            return UploadedTable(table)
        try:
            revised = warm_up(carried_over(study, table, absent))
        except InputError as fault:
            return UploadedTable(table, fault=str(fault))
        # The study may be edited while the file is being read.
        return UploadedTable(
            table, lambda now: revised if now is study else carried_over(now, table, absent)
        )

    def _take(self, opened: UploadedTable | OpenedWork | Policy) -> str:
        self.state.message = ""
        if isinstance(opened, Policy):
            if self.page_state.pending:
                self.page_state.undo()
            open_policy(self.state, opened)
            return f"Opened the {opened.kind}, on the Use page."
        if isinstance(opened, OpenedWork):
            opened.show(self.state)
            beside = {
                "its search": isinstance(opened.work, Result),
                "the model that you chose": self.state.selected is not None,
                "its new cases": opened.choices and has_cases(self.state),
            }
            brought = listed(name for name, has in beside.items() if has)
            return f"Opened the saved work{f', with {brought}' * bool(brought)}."
        if opened.carry_over:
            said = self._revise(opened.table, opened.carry_over, opened.price_sheet)
        else:
            said = self._start_afresh(opened)
        if opened.price_fault:
            self.page_state.refuse_price_sheet(opened.price_fault)
        return said

    def _start_afresh(self, uploaded: UploadedTable) -> str:
        table = uploaded.table
        self.page_state.show_table(table, uploaded.price_sheet)
        if uploaded.fault:
            self.state.message = (
                f"{uploaded.fault} Upload a corrected file, press Undo to go back to your study, "
                "or choose an outcome to start afresh with this one."
            )
        lines = [f"Read {table.name}{', with its price sheet' * bool(uploaded.price_sheet)}."]
        return "\n".join([*lines, *(f"{x.finding} {x.action}" for x in table.notes)])

    def _revise(self, table: Table, carry_over: Edit, price_sheet: Table | None) -> str:
        """Move the study to a later export. Its sheet of prices counts only if there are none."""
        study = self.state.study
        priced = price_list(study).variables
        studies = self.state.studies
        studies.current.absent = studies.current.absent | column_settings(study)
        studies.expect_revision(table)
        with self.state.edits.reporting():
            self.state.edit(carry_over)
        if price_sheet is not None and not priced:
            self.page_state.use_price_sheet(table, price_sheet)
            return f"Read {table.name}, with its price sheet, and kept your other settings."
        lines = [f"Read {table.name}, and kept your prices, payoffs and other settings."]
        if gone := [name for name in priced if name not in table.columns]:
            lines.append(f"It lacks {named(gone)}, whose prices wait for a later file.")
        if price_sheet is not None:
            lines.append("To use its price sheet instead, upload it again under Prices.")
        return "\n".join(lines)

    def draw(self) -> None:
        table = self.page_state.table
        profiles = self.page_state.profiles() or {}
        size = f"{counted(len(table), 'row')} and {counted(len(table.columns), 'column')}."
        if not self.page_state.pending:
            size += f" The event is in {self.state.study.y.mean():.1%} of those with an outcome."
        self._title.object = heading(table.file_name or "The table", size)
        if self._previewed is not table:
            self._previewed = table
            self.upload.say("")
            show_rows(self.preview, table.frame.head(_PREVIEW_ROWS))
        self._draw_fields(profiles)
        if not self.page_state.busy:
            self._draw_types(profiles)

    def _draw_fields(self, profiles: Profiles) -> None:
        page_state = self.page_state
        ask = {"Choose…": _UNCHOSEN}
        # The same options in a new order would not reach the browser, so none come before these.
        names = outcome_options(profiles) or filter(None, [page_state.outcome])
        counts = profiles[page_state.outcome].counts if page_state.outcome in profiles else {}
        event = self._argument("event")
        events = {x: x for x in [*counts, event] if x}
        counts_text = listed(
            f"{quoted(x)} has {counted(rows, 'row')}" for x, rows in counts.items()
        )
        self.fields["event"].widget.helper_text = _EVENT_HELP + f" {counts_text}." * (
            len(counts) == 2
        )
        others = {x: x for x in page_state.table.columns if x != page_state.outcome}
        choices = {
            "outcome": (
                ({} if page_state.outcome else ask) | {x: x for x in names},
                bool(profiles),
            ),
            "event": (({} if event else ask) | events, len(counts) == 2),
            "groups": ({"None": _UNCHOSEN} | others, not page_state.pending),
        }
        for name, (options, enabled) in choices.items():
            widget = self.fields[name].widget
            value = page_state.outcome or _UNCHOSEN if name == "outcome" else self._argument(name)
            widget.param.update(options=options, value=value, disabled=not enabled)
        self.fields["prevalence"].widget.disabled = page_state.pending
        for field in self.fields.values():
            field.refresh()

    def _draw_types(self, profiles: Profiles) -> None:
        study = self.state.study
        pending = self.page_state.pending
        rows = [
            (name, x.kind if pending else type_of(study, name, x), x.missing, x.examples)
            for name, x in profiles.items()
        ]
        frame = pd.DataFrame(rows, columns=["column", "type", "missing", "values"])
        for name in () if pending else study.missing:
            coded = Codes(study.missing[name]).is_missing(study.sample.source.column(name))
            frame.loc[frame["column"] == name, "missing"] += int(coded.sum())
        shown = frame.assign(codes="")
        if not pending:
            shown["type"] = [choice_cell(f"Type of {x}", TYPES, kind) for x, kind, *_ in rows]
            shown["codes"] = [
                text_cell(f"Missing codes of {x}", missing_codes_text(study, x)) for x in profiles
            ]
        cell = str if pending else Markup
        columns = [
            TableColumn("column", "Column", wrapped, align="left"),
            TableColumn("type", "Read as", cell, 150, "left"),
            TableColumn("missing", "Missing", lambda x: f"{x:,}" if x else "", 80),
            TableColumn("codes", "Missing codes", cell, 130, "left"),
            TableColumn("values", "Values", lambda x: one_line(x, "muted"), align="left"),
        ]
        self.types.show(shown, columns, whole=frame)
