"""The Trust page: what to expect of the winner, and what a decision maker asks next."""

from functools import partial
from typing import Any

import panel as pn
import param

from frugalfit.dashboard.assessing import Deferred
from frugalfit.dashboard.fields import choice_field
from frugalfit.dashboard.headline import Headline
from frugalfit.dashboard.look import card, tag
from frugalfit.dashboard.progress import RunBar
from frugalfit.dashboard.trust.asking import start_comparing, start_questions
from frugalfit.dashboard.trust.held_out import Luck, Thresholds
from frugalfit.dashboard.trust.providers import Providers, likely_provider, provider_columns
from frugalfit.dashboard.trust.what_if import Cheaper, OtherPayoffs, Prices
from frugalfit.dashboard.view import Page
from frugalfit.selection.result import Result

_MODELS = {"The cheap rule": "cheap", "The full model": "full"}
_NO_COLUMN = {"(none)": ""}


class TrustPage(Page):
    provider_column = param.String(None, doc="The column that names each case's provider.")
    funnel_model = param.Selector(objects=_MODELS, doc="Whose expected events the funnel shows.")

    def build(self) -> list[Any]:
        state = self.state
        self.asking, self.comparing = Deferred(), Deferred()
        self._asked: Result | None = None
        self._compared: tuple[Result | None, str | None] = (None, None)
        self._columns: list[str] = []
        self.headline = Headline(state)
        self.run_bar = RunBar(state.assessing.job, self.run, self._status)
        self.luck, self.cheaper, self.prices = Luck(), Cheaper(), Prices()
        self.payoffs, self.thresholds = OtherPayoffs(), Thresholds()
        self.providers = Providers(self._provider_fields())

        self.follow(self._list_columns, "study")
        self.follow(self._ask, "result")
        self.follow(self.headline.draw, "result", "assessment")
        self.follow(self._draw, "result", "assessment")
        for work in (state.assessing, self.asking, self.comparing):
            work.param.watch(self._draw, "busy", precedence=1)
            work.job.param.watch(self._draw, ["value", "error"], precedence=1)
        state.search.param.watch(self._draw, ["running", "error"], precedence=1)
        self.param.watch(self._choose_column, "provider_column")
        self.param.watch(self._choose_model, "funnel_model")
        self.param.watch(self._turn, "shown")
        parts = (
            self.luck,
            self.cheaper,
            self.prices,
            self.payoffs,
            self.thresholds,
            self.providers,
        )
        return [card(self.headline, self.run_bar), *(x.layout for x in parts)]

    def run(self) -> None:
        """Answer everything for the result as it stands, even if its search is unfinished."""
        if self.state.result is None:
            self.state.run()
        else:
            self.state.assess()
            self._pose(self.state.result)

    def wait(self) -> None:
        """Block until every part of the page has its answer."""
        self.state.wait_for_assessment()
        self.asking.wait()
        self.comparing.wait()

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
        return pn.Row(self.column_field, self.model_field, styles={"gap": "12px"}, margin=(6, 0))

    def _list_columns(self) -> None:
        study = self.state.study
        if (columns := provider_columns(study)) != self._columns:
            self._columns, kept = columns, self.provider_column in columns
            column = self.provider_column if kept else likely_provider(study)
            options = _NO_COLUMN | {name: name for name in columns}
            self.column_field.widget.param.update(options=options, value=column or "")
            self.provider_column = column

    def _choose_column(self, _: Any) -> None:
        self.column_field.refresh()
        if self.shown:
            self._pose(self._asked)
            self._draw()

    def _choose_model(self, _: Any) -> None:
        self.model_field.refresh()
        self.providers.use(self.funnel_model)

    def _turn(self, _: Any) -> None:
        if self.shown:
            self._ask()
            self._draw()
        elif self.asking.busy or self.comparing.busy:
            self._pose(None)

    def _ask(self) -> None:
        result = self.state.result
        self._pose(result if self.state.settled or result is self._asked else None)

    def _pose(self, result: Result | None) -> None:
        """Start whatever has not been asked of this result, and forget any other's answers."""
        column = self.provider_column
        if result is None:
            self.asking.cancel()
        elif result is not self._asked:
            self.asking.ask(partial(start_questions, result))
        if result is None or column is None:
            self.comparing.cancel()
        elif (result, column) != self._compared:
            self.comparing.ask(partial(start_comparing, result, column))
        # Last, so that no old answer passes for this result's meanwhile.
        self._asked, self._compared = result, (result, column)

    def _status(self) -> str:
        state = self.state
        if state.assessing.busy:
            return "Repeating the search on parts of the data…"
        if state.assessment:
            return f"Finished: the search was repeated {len(state.assessment.choices)} times."
        if state.search.running:
            return "Waiting for the search…"
        return state.search.error or "Stopped. Press Run to assess what has been found."

    def _absent(self, work: Deferred) -> str:
        """Why this work has no answer to show."""
        if work.job.error:
            return tag("p", work.job.error, "error")
        searching = self.state.search.running
        idle = "Waiting for the search…" if searching else "Not worked out. Press Run, above."
        return tag("p", "Working it out…" if work.busy else idle, "caption")

    def _draw(self, *_: Any) -> None:
        if not self.shown:
            return
        state, current = self.state, self._asked is self.state.result
        self.run_bar.refresh()
        for section in (self.luck, self.thresholds):
            section.show(state.assessment, self._absent(state.assessing))
        answers, absent = (current and self.asking.job.value) or {}, self._absent(self.asking)
        self.cheaper.show(answers.get("frontier"), absent)
        self.prices.show(answers.get("prices"), absent)
        self.payoffs.show(answers.get("payoffs"), absent)
        absent = "" if self.provider_column is None else self._absent(self.comparing)
        self.providers.show(self.comparing.job.value if current else None, absent)
