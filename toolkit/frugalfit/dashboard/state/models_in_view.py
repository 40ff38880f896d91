"""The models that the pages show in detail: the best, the selected one and the user's own pick."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from frugalfit.dashboard.task import Task
from frugalfit.runs.jobs import drain
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.result import Result

_AT_ONCE_SECONDS = 0.03
"""Models that take longer than this to score are scored in the background."""


class ModelsInView(NamedTuple):
    """The models in view, at the current prices. Each is None until it has been scored."""

    best: SubsetModel | None = None
    selected: SubsetModel | None = None
    pick: SubsetModel | None = None


def models_in_view(
    result: Result,
    selected: Sequence[str] | None,
    pick: Sequence[str],
    scoring: Task[int],
    key: Hashable,
) -> ModelsInView:
    """Price the models that have been scored in full, and ask `scoring` to score the others.

    The request's `key` leaves out the models, so that a search's changing best interrupts nothing.
    """
    criterion = result.criterion
    best = result.top(1)["variables"].iloc[0]
    wanted = [frozenset(names) for names in (best, best if selected is None else selected, pick)]
    missing = [names for names in dict.fromkeys(wanted) if not result.is_ready(names)]
    seconds = sum(
        criterion.seconds(size, criterion.rounds)
        + criterion.learner.fit_seconds(result.study.y.size, size)
        for size in map(len, missing)
    )
    if seconds >= _AT_ONCE_SECONDS:
        scoring.request(key, partial(result.prepare_job, missing))
    elif missing:
        drain(result.prepare_job(missing), "Scoring", progress=False)
        missing = []
    scored = {names: result.model(names) for names in set(wanted).difference(missing)}
    return ModelsInView(*map(scored.get, wanted))
