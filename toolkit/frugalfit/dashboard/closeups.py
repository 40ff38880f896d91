"""The few models that a page looks at closely: scored once, and priced at each change."""

from collections.abc import Iterable
from typing import Any

import param

from frugalfit.dashboard.searching import Closeup, Names, closeups_job
from frugalfit.dashboard.task import Background
from frugalfit.runs.jobs import drain
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.result import Result

_AT_ONCE_SECONDS = 0.03
_MOST_KEPT = 200


class Closeups(param.Parameterized):
    """Slow scoring goes to the background, so a model may be missing until `arrived` fires."""

    arrived = param.Event()

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.scoring = Background()
        self.scoring.param.watch(self._receive, "running")
        self._splits: tuple[Any, ...] = ()
        self._made: dict[Names, Closeup] = {}

    def prepare(self, result: Result, models: Iterable[Names]) -> None:
        """Score those of these models that have not been scored on the result's splits."""
        criterion = result.criterion
        models = list(dict.fromkeys(models))
        if (splits := (criterion.identity, criterion.rounds)) != self._splits:
            self.scoring.discard()
            self._splits = splits
            self._made = {}
        if len(self._made) > _MOST_KEPT:
            self._made = {names: self._made[names] for names in models if names in self._made}
        if not (missing := [names for names in models if names not in self._made]):
            return
        job = closeups_job(result, missing)
        seconds = sum(criterion.seconds(len(names), criterion.rounds) for names in missing)
        if seconds < _AT_ONCE_SECONDS:
            self._made |= drain(job, "Scoring", progress=False)
        elif not self.scoring.running:
            self.scoring.start(job)

    def model(self, result: Result, names: Names) -> SubsetModel | None:
        return self._made[names].model(result, names) if names in self._made else None

    def pseudo_r2(self, names: Names) -> float:
        return self._made[names].pseudo_r2

    def _receive(self, _: Any) -> None:
        if not self.scoring.running and self.scoring.value and not self.scoring.error:
            self._made |= self.scoring.value
            self.param.trigger("arrived")
