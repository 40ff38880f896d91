"""The jobs behind the Trust page."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from frugalfit.assessment.frontier import frontier_job
from frugalfit.assessment.payoff_map import payoff_map_job
from frugalfit.assessment.providers import ProviderComparison, compare_providers
from frugalfit.assessment.thresholds import break_even_prices_job
from frugalfit.dashboard.background import RESOURCES, Background
from frugalfit.dashboard.examples import result_key
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.selection.result import Result

_QUESTIONS: dict[str, Callable[..., Job[Any]]] = {
    "frontier": frontier_job,
    "prices": break_even_prices_job,
    "payoffs": payoff_map_job,
}


def start_questions(result: Result, background: Background) -> None:
    background.start(_questions(result), result_key(result, "questions"))


def _questions(result: Result) -> Job[dict[str, Any]]:
    """The answers so far, by name. They come in turn, since each reuses the others' tallies."""
    answers: dict[str, Any] = {}
    for done, (name, ask) in enumerate(_QUESTIONS.items()):
        with closing(ask(result, **RESOURCES)) as job:
            for snapshot in job:
                if snapshot.value is not None:
                    answers = answers | {name: snapshot.value}
                yield Snapshot(answers, (done + snapshot.fraction) / len(_QUESTIONS))


def start_comparing(result: Result, column: str, background: Background) -> None:
    background.start(_comparison(result, column), result_key(result, "providers", column))


def _comparison(result: Result, column: str) -> Job[ProviderComparison]:
    yield Snapshot(compare_providers(result, column), 1.0)
