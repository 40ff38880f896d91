"""The Trust page: what to expect of the winner, and what a decision maker asks next."""

from dataclasses import replace
from functools import partial
from typing import Any

import panel as pn
import param

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.subgroups import Subgroups
from frugalfit.dashboard.state.evidence import HOLDOUT
from frugalfit.dashboard.task import Task, job_of
from frugalfit.dashboard.trust_page.held_out import OptimismSection, ThresholdsSection
from frugalfit.dashboard.trust_page.holdout_choice import HoldoutChoice
from frugalfit.dashboard.trust_page.performance import PerformanceSection, SubgroupsSection
from frugalfit.dashboard.trust_page.providers import (
    ProvidersSection,
    likely_provider,
    provider_columns,
)
from frugalfit.dashboard.trust_page.section import Section
from frugalfit.dashboard.trust_page.state import AnalysisRequest, TrustPageState
from frugalfit.dashboard.trust_page.what_if import (
    BreakEvenSection,
    FrontierSection,
    PayoffMapSection,
)
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.fields import accessors, choice_field
from frugalfit.dashboard.widgets.formatting import priced, signed
from frugalfit.dashboard.widgets.headline import Headline
from frugalfit.dashboard.widgets.layout import card, html, in_line, tag
from frugalfit.dashboard.widgets.run_bar import RunBar

_MODELS = {"The cheap rule": "cheap", "The full model": "full"}
_POLICIES = {"The rule": "rule", "The pathway": "pathway"}
_NO_COLUMN = {"(none)": ""}
_NO_GROUPS = {"(choose a column)": ""}


class TrustPage(Page):
    """The dashboard's Trust page: what would change the answer, and how much is luck?

    Once the search ends, it shows `break_even_prices`, `payoff_map`, `frontier`, `assess`,
    `decision_curve` and `compare_providers`, each as soon as it is known. End a notebook cell
    with the page to show it. Its parameters and its widgets move each other, and so do its
    state's `period`, `since`, `test` and `subgroup`.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study, or an explorer whose study and search the page follows. By default, the heart
        example.
    **params
        Initial values of the attributes below.

    Attributes
    ----------
    policy : {"rule", "pathway"}
        Whose performance is shown, overall and by group.
    provider_column : str or None
        The column that names each case's provider. One with a name like "hospital" is guessed.
    funnel_model : {"cheap", "full"}
        Whose expected events the funnel plot shows.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> page = ff.TrustPage(heart.replace(excluded=heart.variables[5:]))
    >>> page.wait()
    >>> page.state.assessment.variables == page.state.result.model().variables
    True
    """

    policy: param.Parameter[str] = param.Selector(
        objects=_POLICIES, doc="Whose performance to show."
    )
    provider_column = param.String(None, doc="The column that names each case's provider.")
    funnel_model: param.Parameter[str] = param.Selector(
        objects=_MODELS, doc="Whose expected events the funnel shows."
    )

    def build(self) -> list[Any]:
        state = self.state
        self.analyses = TrustPageState(state)
        self._columns: list[str] = []
        self.headline = Headline(state)
        self.run_bar = RunBar(state.assessing, self.run, self._status, self.stop, self._is_finished)
        self.trees_button = button("Use trees", partial(state.change, learner="trees"))
        self.trees_offer = in_line(html(), self.trees_button, visible=False)
        self.cheaper = html(visible=False)
        self.holdout = HoldoutChoice(state)
        self.comparing = Task[Subgroups]()
        self.policy_field = choice_field(
            state,
            "Performance of",
            _POLICIES,
            *accessors(self, "policy"),
            sizing_mode="fixed",
            width=220,
        )
        self.performance = PerformanceSection(in_line(self.policy_field, margin=(6, 0)))
        self.subgroups = SubgroupsSection(self._subgroup_field())
        self.optimism = OptimismSection()
        self.frontier = FrontierSection()
        self.break_even = BreakEvenSection()
        self.payoff_map = PayoffMapSection()
        self.thresholds = ThresholdsSection()
        self.providers = ProvidersSection(self._provider_fields())

        self.follow(self._list_columns, "study")
        self.follow(self._update, "result")
        self.follow(self.headline.draw, "result", "assessment")
        self.follow(self.holdout.draw, "study", *HOLDOUT)
        self.follow(self._compare_groups, "study", "assessment", "subgroup")
        self.follow(self._compare_groups, "changed", of=state.planning)
        self.param.watch(self._choose_policy, ["policy", "shown"])
        self._choose_policy()
        self.comparing.param.watch(self._draw, "value")
        for task in (state.search, state.assessing, self.analyses.task, self.comparing):
            task.param.watch(self._draw, ["running", "error"])
        self.param.watch(self._update, ["provider_column", "shown"])
        self.param.watch(self._choose_model, "funnel_model")
        sections: list[Section[Any]] = [self.performance, self.subgroups, self.frontier]
        sections += [self.break_even, self.payoff_map, self.optimism, self.thresholds]
        top = card(self.headline, self.cheaper, self.trees_offer, self.holdout, self.run_bar)
        return [top, *(x.layout for x in [*sections, self.providers])]

    def run(self) -> None:
        """Analyse the result as it stands, even if its search is unfinished."""
        if self.state.result is None:
            self.state.run()
        else:
            self.state.assess()
            self.state.planning.run()
            self.analyses.request(self.provider_column, force=True)

    def stop(self) -> None:
        """Keep the answers so far, and work out no more."""
        self.state.assessing.stop()
        self.analyses.task.clear()

    def wait(self) -> None:
        """Block until every part of the page has its answer."""
        self.state.wait_for_assessment()
        self.analyses.task.wait()
        if self.policy == "pathway":
            self.state.planning.wait()
        self.comparing.wait()

    def _choose_policy(self, *_: Any) -> None:
        self.policy_field.refresh()
        self.state.planning.want(self, self.shown and self.policy == "pathway", in_full=True)
        if self.shown:
            self._compare_groups()

    def _assessed(self) -> tuple[Assessment | None, Task[Any]]:
        """The chosen policy's assessment, and the task that says why there is none."""
        state = self.state
        if self.policy == "rule":
            return state.assessment, state.assessing
        planning = state.planning
        busy = (task for task in planning.tasks if task.running or task.error)
        return planning.assessment, next(busy, planning.assessing)

    def _subgroup_field(self) -> pn.Row:
        state = self.state
        self.group_field = choice_field(
            state,
            "Compare by",
            {name: name for name in state.subgroups} or _NO_GROUPS,
            lambda: next(iter(state.subgroups), ""),
            lambda name: setattr(state, "subgroup", name or None),
            sizing_mode="fixed",
            width=220,
        )
        return in_line(self.group_field, margin=(6, 0))

    def _compare_groups(self) -> None:
        """Offer the held-out cases' columns, and compare the groups of the chosen one."""
        state = self.state
        column = next(iter(state.subgroups), "")
        options = ({} if column else _NO_GROUPS) | {x: x for x in state.subgroup_choices}
        self.group_field.widget.param.update(options=options, value=column)
        if column and (assessment := self._assessed()[0]):
            key = assessment.cases, column  # new labels keep the cases
            self.comparing.request(key, partial(job_of, assessment.by, column))
        else:
            self.comparing.clear()
        self._draw()

    def _provider_fields(self) -> pn.Row:
        field = partial(choice_field, self.state, sizing_mode="fixed", width=220)
        self.column_field = field(
            "Provider column",
            _NO_COLUMN,
            lambda: self.provider_column if self.provider_column in self._columns else "",
            lambda name: setattr(self, "provider_column", name or None),
        )
        self.model_field = field("Funnel of", _MODELS, *accessors(self, "funnel_model"))
        return in_line(self.column_field, self.model_field, wrap=True, margin=(6, 0))

    def _list_columns(self) -> None:
        """Offer the study's columns. Keep the chosen one if it is among them, or else guess."""
        study = self.state.study
        if (columns := provider_columns(study)) != self._columns:
            self._columns = columns
            kept = self.provider_column in columns
            column = self.provider_column if kept else likely_provider(study)
            options = _NO_COLUMN | {name: name for name in columns}
            self.column_field.widget.param.update(options=options, value=column or "")
            self.provider_column = column

    def _choose_model(self, _: Any) -> None:
        self.model_field.refresh()
        self.providers.use(self.funnel_model)

    def _update(self, *_: Any) -> None:
        """Start the analyses that are missing. A hidden page drops the unfinished one."""
        self.column_field.refresh()
        if self.shown:
            self.analyses.request(self.provider_column)
            self._draw()
        else:
            self.analyses.task.clear()

    def _is_finished(self) -> bool:
        """Whether Run would add nothing, since every answer is there or on its way."""
        assessment, task = self._assessed()
        analyses = self.analyses
        has_analyses = analyses.task.running or analyses.is_complete
        return bool(self.state.assessment and (assessment or task.running) and has_analyses)

    def _status(self) -> str:
        state = self.state
        if state.assessing.running:
            return "Repeating the search on parts of the data…"
        if state.assessment:
            return f"Finished: the search was repeated {len(state.assessment.choices)} times."
        if state.search.running:
            return "Waiting for the search…"
        if state.study.payoffs is None:
            return "Waiting for the payoffs."
        return state.search.error or "Stopped. Press Run to assess what has been found."

    def _placeholder(self, task: Task[Any], error: str) -> str:
        """Markup that says why a section has nothing to show."""
        if error:
            return tag("p", error, "error")
        if self.state.search.error:
            text = "This needs a search. The message above says what is missing."
        elif task.running:
            text = "Working it out…"
        elif self.state.search.running:
            text = "Waiting for the search…"
        else:
            text = "Not worked out. Press Run, above."
        return tag("p", text, "caption")

    def _show(self, section: Section[Any], topic: str, column: str | None = None) -> None:
        found, error = self.analyses.outcome(AnalysisRequest(topic, column))
        section.show(found, self._placeholder(self.analyses.task, error))

    def _offer_trees(self) -> None:
        found = self.state.assessment
        self.trees_offer.visible = bool(found and found.trees_are_better)
        if found and found.trees_gain:
            text = f"Trees would save {priced(found.study, found.trees_gain.value)} a case more."
            self.trees_offer[0].object = signed("p", text, found.study.currency)

    def _offer_cheaper(self) -> None:
        """Say beside the answer, and not only far below it, that a cheaper model comes close."""
        found, _ = self.analyses.outcome(AnalysisRequest("frontier"))
        is_close = found is not None and found.saves_much
        markup = signed("p", found.headline, found.study.currency, "warning") if is_close else ""
        self.cheaper.param.update(object=markup, visible=is_close)

    def _draw_performance(self) -> None:
        assessment, task = self._assessed()
        self.performance.show(assessment, self._placeholder(task, task.error))
        if not self.state.subgroups:
            self.subgroups.ask_for_column()
            return
        task = self.comparing if assessment else task
        found = self.comparing.value
        if found is not None and found.study is not self.state.study:  # only its labels differ
            found = replace(found, study=self.state.study)
        self.subgroups.show(found, self._placeholder(task, task.error))

    def _draw(self, *_: Any) -> None:
        if not self.shown:
            return
        assessing = self.state.assessing
        self.run_bar.refresh()
        self._offer_trees()
        self._offer_cheaper()
        self._draw_performance()
        for section in (self.optimism, self.thresholds):
            section.show(self.state.assessment, self._placeholder(assessing, assessing.error))
        self._show(self.break_even, "break_even")
        self._show(self.payoff_map, "payoff_map")
        self._show(self.frontier, "frontier")
        if self.provider_column:
            self._show(self.providers, "providers", self.provider_column)
        else:
            self.providers.ask_for_column()
