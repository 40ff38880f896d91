"""The Trust page: what to expect of the winner, and what a decision maker asks next."""

from functools import partial
from typing import Any

import panel as pn
import param

from frugalfit.dashboard.task import Task
from frugalfit.dashboard.trust_page.held_out import OptimismSection, ThresholdsSection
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
from frugalfit.dashboard.widgets.controls import RunBar, button
from frugalfit.dashboard.widgets.fields import accessors, choice_field
from frugalfit.dashboard.widgets.formatting import priced, signed
from frugalfit.dashboard.widgets.headline import Headline
from frugalfit.dashboard.widgets.layout import card, html, in_line, tag

_MODELS = {"The cheap rule": "cheap", "The full model": "full"}
_NO_COLUMN = {"(none)": ""}


class TrustPage(Page):
    """The dashboard's Trust page: what would change the answer, and how much is luck?

    Once the search ends, it shows `break_even_prices`, `payoff_map`, `frontier`, `assess`,
    `decision_curve` and `compare_providers`, each as soon as it is known. End a notebook cell
    with the page to show it. Its parameters and its widgets move each other.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study, or an explorer whose study and search the page follows. By default, the heart
        example.
    **params
        Initial values of the attributes below.

    Attributes
    ----------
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

    provider_column = param.String(None, doc="The column that names each case's provider.")
    funnel_model: param.Parameter[str] = param.Selector(
        objects=_MODELS, doc="Whose expected events the funnel shows."
    )

    def build(self) -> list[Any]:
        state = self.state
        self.analyses = TrustPageState(state)
        self._columns: list[str] = []
        self.headline = Headline(state)
        self.run_bar = RunBar(state.assessing, self.run, self._status, self.stop)
        self.trees_button = button("Use trees", partial(state.change, learner="trees"))
        self.trees_offer = in_line(html(), self.trees_button, visible=False)
        self.optimism = OptimismSection()
        self.frontier = FrontierSection()
        self.break_even = BreakEvenSection()
        self.payoff_map = PayoffMapSection()
        self.thresholds = ThresholdsSection()
        self.providers = ProvidersSection(self._provider_fields())

        self.follow(self._list_columns, "study")
        self.follow(self._update, "result")
        self.follow(self.headline.draw, "result", "assessment")
        self.follow(self._draw, "assessment")
        for task in (state.search, state.assessing, self.analyses.task):
            task.param.watch(self._draw, ["running", "error"])
        self.param.watch(self._update, ["provider_column", "shown"])
        self.param.watch(self._choose_model, "funnel_model")
        # In the order of their answers, so that the first screen fills first.
        sections: list[Section[Any]] = [self.break_even, self.payoff_map, self.frontier]
        sections += [self.optimism, self.thresholds, self.providers]
        return [card(self.headline, self.trees_offer, self.run_bar), *(x.layout for x in sections)]

    def run(self) -> None:
        """Analyse the result as it stands, even if its search is unfinished."""
        if self.state.result is None:
            self.state.run()
        else:
            self.state.assess()
            self.analyses.request(self.provider_column, force=True)

    def stop(self) -> None:
        """Keep the answers so far, and work out no more."""
        self.state.assessing.stop()
        self.analyses.task.clear()

    def wait(self) -> None:
        """Block until every part of the page has its answer."""
        self.state.wait_for_assessment()
        self.analyses.task.wait()

    def _provider_fields(self) -> pn.Row:
        field = partial(choice_field, self.state, sizing_mode="fixed", width=220)
        self.column_field = field(
            "Provider column",
            _NO_COLUMN,
            lambda: self.provider_column if self.provider_column in self._columns else "",
            lambda name: setattr(self, "provider_column", name or None),
        )
        self.model_field = field("Funnel of", _MODELS, *accessors(self, "funnel_model"))
        return in_line(self.column_field, self.model_field, margin=(6, 0))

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

    def _draw(self, *_: Any) -> None:
        if not self.shown:
            return
        assessing = self.state.assessing
        self.run_bar.refresh()
        self._offer_trees()
        for section in (self.optimism, self.thresholds):
            section.show(self.state.assessment, self._placeholder(assessing, assessing.error))
        self._show(self.break_even, "break_even")
        self._show(self.payoff_map, "payoff_map")
        self._show(self.frontier, "frontier")
        if self.provider_column:
            self._show(self.providers, "providers", self.provider_column)
        else:
            self.providers.ask_for_column()
