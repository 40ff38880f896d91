"""The Trust page: what to expect of the winner, and what a decision maker asks next."""

from functools import partial
from typing import Any

import panel as pn
import param

from frugalfit.dashboard.assessing import Deferred
from frugalfit.dashboard.trust_page.held_out import OptimismSection, ThresholdsSection
from frugalfit.dashboard.trust_page.providers import (
    ProvidersSection,
    likely_provider,
    provider_columns,
)
from frugalfit.dashboard.trust_page.state import AnalysisRequest, TrustPageState, same_search
from frugalfit.dashboard.trust_page.what_if import (
    BreakEvenSection,
    FrontierSection,
    PayoffMapSection,
)
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.controls import RunBar
from frugalfit.dashboard.widgets.fields import choice_field
from frugalfit.dashboard.widgets.headline import Headline
from frugalfit.dashboard.widgets.layout import card, in_line, tag

_MODELS = {"The cheap rule": "cheap", "The full model": "full"}
_NO_COLUMN = {"(none)": ""}


class TrustPage(Page):
    provider_column = param.String(None, doc="The column that names each case's provider.")
    funnel_model = param.Selector(objects=_MODELS, doc="Whose expected events the funnel shows.")

    def build(self) -> list[Any]:
        state = self.state
        self.inquiry = TrustPageState()
        self._columns: list[str] = []
        self.headline = Headline(state)
        self.run_bar = RunBar(state.assessing.job, self.run, self._status, self.stop)
        self.luck = OptimismSection()
        self.cheaper = FrontierSection()
        self.prices = BreakEvenSection()
        self.payoffs = PayoffMapSection()
        self.thresholds = ThresholdsSection()
        self.providers = ProvidersSection(self._provider_fields())

        self.follow(self._list_columns, "study")
        self.follow(self._ask, "result")
        self.follow(self.headline.draw, "result", "assessment")
        self.follow(self._draw, "result", "assessment")
        self.inquiry.param.watch(self._draw, "answered")
        for work in (state.assessing, self.inquiry.work):
            work.param.watch(self._draw, "busy", precedence=1)
        state.search.param.watch(self._draw, ["running", "error"], precedence=1)
        self.param.watch(self._choose_column, "provider_column")
        self.param.watch(self._choose_model, "funnel_model")
        self.param.watch(self._turn, "shown")
        # In the order of their answers, so that the first screen fills first.
        parts = self.prices, self.payoffs, self.cheaper, self.luck, self.thresholds, self.providers
        return [card(self.headline, self.run_bar), *(x.layout for x in parts)]

    def run(self) -> None:
        """Answer everything for the result as it stands, even if its search is unfinished."""
        if self.state.result is None:
            self.state.run()
        else:
            self.state.assess()
            self.inquiry.errors.clear()
            self.inquiry.ask(self.state.result, self.provider_column)

    def stop(self) -> None:
        """Keep the answers so far, and work out no more."""
        self.state.assessing.job.stop()
        self.inquiry.work.cancel()

    def wait(self) -> None:
        """Block until every part of the page has its answer."""
        self.state.wait_for_assessment()
        self.inquiry.wait()

    def _provider_fields(self) -> pn.Row:
        field = partial(choice_field, self.state, sizing_mode="fixed", width=220)
        self.column_field = field(
            "Provider column",
            _NO_COLUMN,
            lambda: self.provider_column if self.provider_column in self._columns else "",
            lambda name: setattr(self, "provider_column", name or None),
        )
        self.model_field = field(
            "Funnel of", _MODELS, lambda: self.funnel_model, partial(setattr, self, "funnel_model")
        )
        return in_line(self.column_field, self.model_field, margin=(6, 0))

    def _list_columns(self) -> None:
        study = self.state.study
        if (columns := provider_columns(study)) != self._columns:
            self._columns = columns
            kept = self.provider_column in columns
            column = self.provider_column if kept else likely_provider(study)
            options = _NO_COLUMN | {name: name for name in columns}
            self.column_field.widget.param.update(options=options, value=column or "")
            self.provider_column = column

    def _choose_column(self, _: Any) -> None:
        self.column_field.refresh()
        if self.shown:
            self._ask()
            self._draw()

    def _choose_model(self, _: Any) -> None:
        self.model_field.refresh()
        self.providers.use(self.funnel_model)

    def _turn(self, _: Any) -> None:
        if self.shown:
            self._ask()
            self._draw()
        else:
            self.inquiry.work.cancel()

    def _ask(self) -> None:
        result = self.state.result
        wanted = self.state.settled or same_search(result, self.inquiry.result)
        self.inquiry.ask(result if wanted else None, self.provider_column)

    def _status(self) -> str:
        state = self.state
        if state.assessing.busy:
            return "Repeating the search on parts of the data…"
        if state.assessment:
            return f"Finished: the search was repeated {len(state.assessment.choices)} times."
        if state.search.running:
            return "Waiting for the search…"
        if state.study.payoffs is None:
            return "Waiting for the payoffs."
        return state.search.error or "Stopped. Press Run to assess what has been found."

    def _absent(self, work: Deferred, error: str | None) -> str:
        """Why there is no answer to show."""
        if error:
            return tag("p", error, "error")
        if self.state.search.error:
            return tag(
                "p", "This needs a search. The message above says what is missing.", "caption"
            )
        searching = self.state.search.running
        idle = "Waiting for the search…" if searching else "Not worked out. Press Run, above."
        return tag("p", "Working it out…" if work.busy else idle, "caption")

    def _answer(self, question: AnalysisRequest) -> tuple[Any, str]:
        inquiry = self.inquiry
        if inquiry.result is not self.state.result:
            return None, self._absent(inquiry.work, None)
        return inquiry.findings.get(question), self._absent(
            inquiry.work, inquiry.errors.get(question)
        )

    def _draw(self, *_: Any) -> None:
        if not self.shown:
            return
        assessing = self.state.assessing
        column = self.provider_column
        self.run_bar.refresh()
        for section in (self.luck, self.thresholds):
            section.show(self.state.assessment, self._absent(assessing, assessing.job.error))
        self.prices.show(*self._answer(AnalysisRequest("prices")))
        self.payoffs.show(*self._answer(AnalysisRequest("payoffs")))
        self.cheaper.show(*self._answer(AnalysisRequest("frontier")))
        self.providers.show(
            *self._answer(AnalysisRequest("providers", column)) if column else (None, "")
        )
