"""The analyses behind the Trust page, with no widget in them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.providers import compare_providers
from frugalfit.assessment.sensitivity.break_even import break_even_prices_job
from frugalfit.assessment.sensitivity.frontier import frontier_job
from frugalfit.assessment.sensitivity.payoff_map import payoff_map_job
from frugalfit.dashboard.server.sharing import result_key
from frugalfit.dashboard.state import State
from frugalfit.dashboard.task import EDIT_PAUSE_SECONDS, RESOURCES, Task, job_of
from frugalfit.runs.jobs import Job
from frugalfit.selection.result import Result

_SENSITIVITY_JOBS: dict[str, Callable[..., Job[Any]]] = {
    "break_even": break_even_prices_job,
    "payoff_map": payoff_map_job,
    "frontier": frontier_job,
}
"""In the order in which they run, the quickest first."""


class AnalysisRequest(NamedTuple):
    """One analysis: a name in `_SENSITIVITY_JOBS`, or "providers" with the column naming them."""

    topic: str
    column: str | None = None

    def job(self, result: Result) -> Job[Analysis | None]:
        if self.column is None:
            return _SENSITIVITY_JOBS[self.topic](result, **RESOURCES)
        return job_of(compare_providers, result, self.column)


class TrustPageState:
    """Analyses the state's result, and keeps each outcome until that result changes.

    The analyses run in turn, since each reuses the tallies of those before it. Each is a job of
    its own, so that it can be shown as soon as it is known.
    """

    def __init__(self, state: State) -> None:
        self.task = Task[Analysis](on_done=self._store)
        self._state = state
        self._version: int | None = None
        """The `result_version` that is being analysed."""
        self._findings: dict[AnalysisRequest, Analysis] = {}
        self._errors: dict[AnalysisRequest, str] = {}
        self._pending: list[AnalysisRequest] = []

    def request(self, provider_column: str | None, force: bool = False) -> None:
        """Start the analyses that are missing, if the search has finished.

        With `force`, analyse an unfinished search too, and try again those that failed.
        """
        state = self._state
        if self._version != state.result_version:
            self._version = state.result_version if state.settled or force else None
            self._findings = {}
            self._errors = {}
        elif force:
            self._errors = {}
        wanted = [AnalysisRequest(topic) for topic in _SENSITIVITY_JOBS]
        if provider_column:
            wanted.append(AnalysisRequest("providers", provider_column))
        self._pending = [x for x in wanted if x not in self._findings and x not in self._errors]
        self._start_next(EDIT_PAUSE_SECONDS)

    @property
    def is_complete(self) -> bool:
        return self._version == self._state.result_version and not (self._pending or self._errors)

    def outcome(self, request: AnalysisRequest) -> tuple[Any, str]:
        """An analysis of the current result or None, and the error if it has failed."""
        if self._version != self._state.result_version:
            return None, ""
        found = self._findings.get(request)
        if found is not None and found.study is not self._state.study:  # only its labels differ
            found = self._findings[request] = replace(found, study=self._state.study)
        return found, self._errors.get(request, "")

    def _start_next(self, pause: float = 0.0) -> None:
        result = self._state.result
        if result and self._pending and self._version == self._state.result_version:
            request = self._pending[0]
            share = partial(result_key, result, *request)
            job = partial(request.job, result)
            self.task.request((self._version, request), job, share=share, pause=pause)
        else:
            self.task.clear()

    def _store(self) -> None:
        if self.task.error:
            self._errors[self._pending.pop(0)] = self.task.error
        elif self.task.value is not None:
            self._findings[self._pending.pop(0)] = self.task.value
        else:  # It was stopped, as when its tab closes.
            self.task.clear()
            return
        self._start_next()
