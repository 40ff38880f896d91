"""The questions behind the Trust page. They run in turn, since each reuses the others' tallies."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import param

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.providers import compare_providers
from frugalfit.assessment.sensitivity.break_even import break_even_prices_job
from frugalfit.assessment.sensitivity.frontier import frontier_job
from frugalfit.assessment.sensitivity.payoff_map import payoff_map_job
from frugalfit.dashboard.assessing import Deferred
from frugalfit.dashboard.searching import problem_of
from frugalfit.dashboard.server.sharing import result_key
from frugalfit.dashboard.task import RESOURCES, Background
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.selection.result import Result

_SURVEYS: dict[str, Callable[..., Job[Any]]] = {
    "prices": break_even_prices_job,
    "payoffs": payoff_map_job,
    "frontier": frontier_job,
}
"""The quickest first."""


class AnalysisRequest(NamedTuple):
    topic: str
    column: str | None = None
    """For the topic "providers", the column that names them."""

    def job(self, result: Result) -> Job[Analysis | None]:
        if self.column is None:
            yield from _SURVEYS[self.topic](result, **RESOURCES)
        else:
            yield Snapshot(compare_providers(result, self.column), 1.0)


def same_search(one: Result | None, other: Result | None) -> bool:
    """Whether they differ at most in their studies' title, currency and other words."""
    if one is None or other is None or one is other:
        return one is other
    parts = (field.name for field in fields(Result) if field.name != "study")
    return (
        all(getattr(one, name) is getattr(other, name) for name in parts)
        and one.study.sample is other.study.sample
        and problem_of(one.study) == problem_of(other.study)
    )


class TrustPageState(param.Parameterized):
    """Each question is a job of its own, so that its answer is shown as soon as it is known."""

    answered = param.Event()

    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        self.findings: dict[AnalysisRequest, Any] = {}
        self.errors: dict[AnalysisRequest, str] = {}
        self.work = Deferred()
        self._wanted: list[AnalysisRequest] = []
        self.work.job.param.watch(self._collect, "running")

    def ask(self, result: Result | None, provider_column: str | None) -> None:
        """Start whatever is not yet known of this result, and forget any other's answers."""
        if not same_search(result, self.result):
            self.findings, self.errors = {}, {}
            self.work.cancel()
        self.result = result
        self.findings = {question: self._labelled(x) for question, x in self.findings.items()}
        self._wanted = [AnalysisRequest(topic) for topic in _SURVEYS if result]
        if result and provider_column:
            self._wanted.append(AnalysisRequest("providers", provider_column))
        if not self._next():
            self.work.cancel()
        elif not self.work.busy:
            self.work.ask(self._start)

    def wait(self) -> None:
        while self.work.busy:
            self.work.wait()

    def _next(self) -> AnalysisRequest | None:
        return next((x for x in self._wanted if x not in self.findings | self.errors), None)

    def _labelled(self, found: Any) -> Any:
        study = self.result and self.result.study
        return found if found.study is study else replace(found, study=study)

    def _start(self, background: Background) -> None:
        if self.result and (question := self._next()):
            self._asked = question
            background.start(question.job(self.result), result_key(self.result, *question))

    def _collect(self, _: Any) -> None:
        job = self.work.job
        if job.running or not (job.error or job.value):
            return
        if job.error:
            self.errors[self._asked] = job.error
        else:
            self.findings[self._asked] = self._labelled(job.value)
        self._start(job)
        self.param.trigger("answered")
