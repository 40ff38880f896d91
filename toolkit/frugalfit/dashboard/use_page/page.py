"""The Use page: the chosen rule or pathway, at work."""

from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from frugalfit.dashboard.task import Task
from frugalfit.dashboard.use_page.cases_step import CasesStep
from frugalfit.dashboard.use_page.rule_step import RuleStep
from frugalfit.dashboard.use_page.state import UsePageState
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.formatting import collect, signed
from frugalfit.dashboard.widgets.headline import audit_warnings
from frugalfit.dashboard.widgets.layout import card, growing, html, in_line, stack, tag
from frugalfit.dashboard.widgets.run_bar import RunBar
from frugalfit.dashboard.work import save_button
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.display import money
from frugalfit.files.answer import expectation
from frugalfit.wording import counted

STEPS = ("Rule", "New cases")
_KINDS = {"Fixed rule": "rule", "Pathway": "pathway"}
_MOST_NAMES = 30


class UsePage(Page):
    """The dashboard's Use page: a rule as a card, a workbook or SQL, and on new cases.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study to search, or an explorer to follow. By default, the heart example.
    **params
        The page's parameters. `step` is the part that is shown: "Rule" or "New cases". `kind` is
        "rule" for the selected model, or "pathway".

    Examples
    --------
    As the last line of a notebook cell, ``page`` displays it. A script has to wait.

    >>> heart = ff.example("heart")
    >>> page = ff.UsePage(heart.replace(excluded=heart.variables[3:]))
    >>> page.wait().outcome
    'disease'
    """

    step: param.Parameter[str] = param.Selector(objects=list(STEPS), doc="The part that is shown.")
    kind: param.Parameter[str] = param.Selector(objects=_KINDS, doc="What to put to work.")

    def build(self) -> list[Any]:
        state = self.state
        self.page_state = page_state = UsePageState(state)
        self.steps: dict[str, RuleStep | CasesStep] = {}
        """Each is built on its first visit."""
        self.summary = html()
        self._run_bar = RunBar(
            state.search, self._run, page_state.origin, is_finished=self._is_finished
        )
        self._running = stack(self._run_bar)
        self._origin = html()
        self._close = button("Close it", lambda: setattr(page_state, "opened", None))
        self._alone = in_line(self._origin, self._close)
        self._kinds = pmui.RadioButtonGroup(
            options=_KINDS,
            value=self.kind,
            size="small",
            margin=0,
            align="center",
            sx={"whiteSpace": "nowrap"},
        )
        self._kinds.param.watch(lambda event: setattr(self, "kind", event.new), "value")
        self._tabs = pmui.TabMenu(items=list(STEPS), active=0, margin=(0, 0, -6, -8))
        self._tabs.param.watch(lambda event: setattr(self, "step", STEPS[event.new]), "active")
        self.save = save_button(state, "Save work (holds your data)", align="center")
        self._body = stack()
        self.param.watch(self._want_pathway, ["shown", "kind"])
        page_state.param.watch(self._want_pathway, "opened")
        self._want_pathway()
        self.follow(self._draw, "step", "kind", of=self)
        self.follow(self._draw, "opened", "cases", "reasons", "finished", of=page_state)
        self.follow(self._draw, "study", "models", "assessment")
        self.follow(self._draw, "changed", of=state.planning)
        for task in (state.search, state.editing, state.assessing, page_state.fitting):
            self.follow(self._draw, "running", of=task)
        tabs = growing(stack(pn.Row(self._tabs)), 220)
        controls = in_line(tabs, self._kinds, self.save, wrap=True)
        return [card(self.summary, self._running, self._alone, controls), self._body]

    def wait(self) -> Policy | None:
        """Block until the page has its rule, its card and the decisions for any new cases.

        Returns
        -------
        Rule or Pathway or None
            The one that is shown. It is None if there can be none, and the page then says why.
        """
        self.state.wait()
        planning = self.state.planning
        tasks: list[Task[Any]] = [planning.searching, planning.arranging, self.page_state.fitting]
        for task in (*tasks, *self.steps[self.step].tasks):
            task.wait()
        return self.page_state.policy()

    def _want_pathway(self, *_: Any) -> None:
        self.page_state.in_steps = in_steps = self.kind == "pathway"
        self.state.planning.want(self, self.shown and in_steps and not self.page_state.opened)

    def _is_finished(self) -> bool:
        planning = self.state.planning
        if self.page_state.in_steps:
            return bool(planning.pathway) or planning.searching.running
        return self.state.settled

    def _run(self) -> None:
        if self.page_state.in_steps and self.state.result:
            self.state.planning.run()
        else:
            self.state.run()

    def _expectation(self) -> str:
        state = self.state
        source = state.planning if self.page_state.in_steps else state
        if source.assessing.running:
            return "Working out what to expect on new cases. Reports lack it so far."
        if source.assessment and (self.page_state.in_steps or state.selected is None):
            return expectation(source.assessment)
        return ""

    def _summary(self, policy: Policy | None) -> str:
        if policy is None:
            return tag("h2", "The decision rule")
        opened = policy is self.page_state.opened
        title = f"{policy.title or policy.kind.capitalize()}: the risk that {policy.outcome} is "
        title = tag("h3", title + policy.event) * opened
        if isinstance(policy, Pathway):
            spending = money(policy.mean_spending, policy.currency)
            bought = f"Measure in {counted(len(policy.steps), 'step')}, for {tag('b', spending)}"
            bought += " a case on average"
        else:
            cost = money(policy.costs.total(policy.variables), policy.currency)
            bought = collect(policy.variables, cost, _MOST_NAMES)
        outlook = "" if opened else signed("p", self._expectation(), policy.currency)
        cautions = tag("p", policy.note, "warning") * bool(policy.note)
        cautions += "" if opened else audit_warnings(self.state.study)
        cautions = f'<div style="margin-top:6px">{cautions}</div>' * bool(cautions)
        return f'{title}<h2 class="many">{bought}.</h2>{outlook}{cautions}'

    def _draw(self) -> None:
        page_state = self.page_state
        policy = page_state.policy()
        opened = page_state.opened is not None
        self.summary.object = self._summary(policy)
        self._run_bar.refresh()
        self._running.visible = not opened and self.state.study.payoffs is not None
        self._alone.visible = not self._running.visible
        self._origin.object = tag("p", page_state.origin(), "caption")
        self._close.visible = opened
        self._kinds.param.update(value=self.kind, visible=not opened)
        self._tabs.active = STEPS.index(self.step)
        self.save.disabled = self.state.editing.running
        if self.step not in self.steps:
            self.steps[self.step] = (RuleStep if self.step == "Rule" else CasesStep)(page_state)
        step = self.steps[self.step]
        step.draw(policy)
        if self._body.objects != [step.layout]:
            self._body.objects = [step.layout]
