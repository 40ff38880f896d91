"""The Data page: from a file to a study, one step at a time."""

from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from frugalfit.dashboard.data_page.audit_step import AuditStep
from frugalfit.dashboard.data_page.payoffs_step import PayoffsStep
from frugalfit.dashboard.data_page.prices_step import PricesStep
from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import DataStep
from frugalfit.dashboard.data_page.table_step import TableStep
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.layout import (
    STEP_TABS_SX,
    card,
    html,
    in_line,
    side_by_side,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.dashboard.work import save_button
from frugalfit.wording import counted, quoted

_STEP_VIEWS: dict[str, type[DataStep]] = {
    "Table": TableStep,
    "Prices": PricesStep,
    "Audit": AuditStep,
    "Payoffs": PayoffsStep,
}
STEPS = tuple(_STEP_VIEWS)


class DataPage(Page):
    """The dashboard's Data page, which leads from a file to a study.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study to open, or an explorer to follow. By default, the heart example.
    **params
        The page's parameters. `step` is the step that is shown: "Table", "Prices", "Audit" or
        "Payoffs". The rule and new cases are on `UsePage`.

    Examples
    --------
    As the last line of a notebook cell, ``page`` displays it.

    >>> page = ff.DataPage(ff.example("heart").replace(payoffs=None))
    >>> page.step = "Prices"
    >>> page.state.study.outcome
    'disease'
    """

    step: param.Parameter[str] = param.Selector(objects=list(STEPS), doc="The step that is shown.")

    def build(self) -> list[Any]:
        state = self.state
        self.page_state = page_state = DataPageState(state)
        self.steps: dict[str, DataStep] = {}
        """Each is built on its first visit."""
        self._tabs = pmui.TabMenu(
            items=[f"{number}. {name}" for number, name in enumerate(STEPS, 1)],
            active=0,
            variant="scrollable",
            sx=STEP_TABS_SX,
            margin=(-10, 0, 0, -8),
            sizing_mode="stretch_width",
        )
        self._tabs.param.watch(lambda event: setattr(self, "step", STEPS[event.new]), "active")
        self.guidance = html(margin=(6, 0))
        self._body = stack()
        self._undo = button("Undo", page_state.undo, variant="text")
        self._next = button("Next", self._go_on, variant="contained")
        self.save = save_button(state, "Save work (holds your data)", align="center")
        self.follow(self._draw, "step", of=self)
        self.follow(self._draw, "changed", of=page_state)
        right = {"justify-content": "flex-end"}
        buttons = in_line(self._undo, self.save, self._next, wrap=True, styles=right)
        controls = side_by_side((stack(self.guidance), 400), (stack(buttons), 390))
        return [card(pn.Row(self._tabs, sizing_mode="stretch_width"), controls), self._body]

    def _go_on(self) -> None:
        if self.step == STEPS[-1]:
            self.state.param.update(page="Select")
        else:
            self.step = STEPS[STEPS.index(self.step) + 1]

    def _guide(self) -> str:
        """Say what is being done, or what the user should do next."""
        page_state = self.page_state
        study = self.state.study
        if page_state.busy:
            return "Checking the table…"
        if page_state.pending:
            if page_state.profiles() is None:
                return page_state.profiling.error or "Looking through the columns…"
            if outcome := page_state.outcome:
                return f"Choose the event: which value of {quoted(outcome)} would you act on?"
            return "Choose the outcome: the column that you want to predict."
        if not study.candidates:
            if page_state.price_fault:
                return f"The price sheet was not read. {reworded(page_state.price_fault)}"
            where = ", under Prices" * (self.step != "Prices")
            return f"Give a price to each column that you could collect{where}."
        size = f"{counted(len(study.candidates), 'variable')} to choose from, and "
        size += counted(len(study.warnings), "warning")
        if study.payoffs is None:
            if self.step == "Payoffs":
                return "Say what mistakes cost. That starts the search."
            return f"{size}. Check the prices and the audit, then give the payoffs."
        return f"{study.title or study.sample.source.file_name or 'Your table'}: {size}."

    def _draw(self) -> None:
        page_state = self.page_state
        if page_state.pending and self.step != STEPS[0]:
            # The later steps belong to the study in the sidebar, which is not this table's yet.
            self.step = STEPS[0]
        position = STEPS.index(self.step)
        self._tabs.active = position
        if self.step not in self.steps:
            self.steps[self.step] = _STEP_VIEWS[self.step](page_state)
        step = self.steps[self.step]
        step.draw()
        if self._body.objects != [step.layout]:
            self._body.objects = [step.layout]
        is_unpriced = page_state.price_fault and not self.state.study.candidates
        is_urgent = (page_state.pending or is_unpriced) and not page_state.busy
        self.guidance.object = tag("p", self._guide(), "warning" if is_urgent else "")
        self._undo.disabled = not (page_state.pending or page_state.previous)
        self.save.disabled = page_state.pending or page_state.busy
        last = position == len(STEPS) - 1
        label = "Next: select" if last else f"Next: {STEPS[position + 1].lower()}"
        has_next = not last or "page" in self.state.param
        self._next.param.update(label=label, disabled=page_state.pending, visible=has_next)
