"""The Data page: from a file to a decision rule, one step at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from frugalfit.dashboard.data_page.audit_step import AuditStep
from frugalfit.dashboard.data_page.cases_step import CasesStep
from frugalfit.dashboard.data_page.payoffs_step import PayoffsStep
from frugalfit.dashboard.data_page.prices_step import PricesStep
from frugalfit.dashboard.data_page.rule_step import RuleStep
from frugalfit.dashboard.data_page.state import DataPageState, RuleSource
from frugalfit.dashboard.data_page.step import DataStep
from frugalfit.dashboard.data_page.table_step import TableStep
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.downloads import Download
from frugalfit.dashboard.widgets.layout import card, growing, html, in_line, stack, tag
from frugalfit.decisions.rule import Rule
from frugalfit.files.saving import SUFFIX, to_bytes
from frugalfit.wording import counted, quoted

STEPS = ("Table", "Prices", "Audit", "Payoffs", "Rule", "New cases")


class DataPage(Page):
    step = param.Selector(objects=list(STEPS), doc="The step that is shown.")

    def build(self) -> list[Any]:
        state = self.state
        self.desk, self.rules = desk, rules = DataPageState(state), RuleSource(state)
        self._makers: dict[str, Callable[[], DataStep]] = {
            "Table": partial(TableStep, desk, self._open_rule),
            "Prices": partial(PricesStep, desk),
            "Audit": partial(AuditStep, desk),
            "Payoffs": partial(PayoffsStep, desk),
            "Rule": partial(RuleStep, desk, rules),
            "New cases": partial(CasesStep, desk, rules),
        }
        self.steps: dict[str, Any] = {}
        """Each is built on its first visit."""
        self._tabs = pmui.TabMenu(
            items=[f"{number}. {name}" for number, name in enumerate(STEPS, 1)],
            active=0,
            variant="scrollable",
            margin=(-10, 0, 0, -8),
            sizing_mode="stretch_width",
        )
        self._tabs.param.watch(lambda event: setattr(self, "step", STEPS[event.new]), "active")
        self.guidance = html()
        self._body = stack()
        self._undo = button("Undo", desk.undo, variant="text")
        self._next = button("Next", self._go_on, variant="contained")
        self.save = Download(
            "Save work (holds your data)",
            f"work{SUFFIX}",
            lambda: to_bytes(state.result or state.study),
            state,
            align="center",
        )
        self.param.watch(self._draw, ["step", "shown"])
        desk.param.watch(self._draw, "changed")
        rules.param.watch(self._draw_result, "opened")
        for job in (state.search, rules.fitting):
            job.param.watch(self._draw_result, "running", precedence=2)
        state.assessing.param.watch(self._draw_result, "busy", precedence=2)
        state.assessing.job.param.watch(self._draw_result, "fraction", precedence=2)
        self.follow(self._draw, "study")
        self.follow(self._draw_result, "models", "assessment")
        controls = in_line(
            growing(stack(self.guidance), 190), self._undo, self.save, self._next, wrap=True
        )
        return [card(pn.Row(self._tabs, sizing_mode="stretch_width"), controls), self._body]

    def _open_rule(self, rule: Rule) -> None:
        if self.desk.pending:
            self.desk.undo()
        self.rules.opened = rule
        self.step = "Rule"

    def _go_on(self) -> None:
        self.step = STEPS[min(STEPS.index(self.step) + 1, len(STEPS) - 1)]

    def _guide(self) -> str:
        """What is being done, or the next thing to do."""
        desk = self.desk
        study = self.state.study
        if desk.busy:
            return "Checking the table…"
        if desk.pending:
            if desk.profiles() is None:
                return desk.profiling.error or "Looking through the columns…"
            if desk.outcome:
                return f"Choose the event: which value of {quoted(desk.outcome)} would you act on?"
            return "Choose the outcome: the column that you want to predict."
        if not study.candidates:
            return "Give a price to each column that you could collect, under Prices."
        size = f"{counted(len(study.candidates), 'candidate')} and "
        size += counted(len(study.warnings), "warning")
        if study.payoffs is None:
            return f"{size}. Read the audit, then give the payoffs, which start the search."
        return f"{study.title or study.sample.source.file_name or 'Your table'}: {size}."

    def _draw(self, *_: Any) -> None:
        desk = self.desk
        if not self.shown:
            return
        if desk.pending and self.step != STEPS[0]:
            # The later steps belong to the study in the sidebar, which is not this table's yet.
            self.step = STEPS[0]
        position = STEPS.index(self.step)
        self._tabs.active = position
        if self.step not in self.steps:
            self.steps[self.step] = self._makers[self.step]()
        step = self.steps[self.step]
        step.draw()
        if self._body.objects != [step.layout]:
            self._body.objects = [step.layout]
        self.guidance.object = tag(
            "p", self._guide(), "warning" if desk.pending and not desk.busy else ""
        )
        self._undo.disabled = not (desk.pending or desk.previous)
        self.save.disabled = desk.pending or desk.busy
        last = position == len(STEPS) - 1
        label = "Next" if last else f"Next: {STEPS[position + 1].lower()}"
        self._next.param.update(label=label, disabled=desk.pending, visible=not last)

    def _draw_result(self, *_: Any) -> None:
        if self.shown and (step := self.steps.get(self.step)) and step.follows_result:
            step.draw()
