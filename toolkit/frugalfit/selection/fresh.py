"""Scoring each visit on splits of its own, as Fouskakis & Draper (2008) do."""

import numpy as np

from frugalfit.runs.jobs import SNAPSHOT_SECONDS, Steps
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.scorer import Scorer, Task, perform
from frugalfit.scoring.subsets import pack


class FreshVisit:
    """One subset on an endless criterion's splits from `start`. Setting `halt` ends a slow fit."""

    def __init__(
        self, subset: int, start: int, criterion: Criterion, scorer: Scorer, halt: np.ndarray
    ) -> None:
        self._criterion, self._scorer, self._size = criterion, scorer, subset.bit_count()
        self._start = start
        self._done = Task(pack([subset], scorer.constraints.variables), start, start, None, halt)

    def score(self, splits: int) -> Steps[list[float]]:
        """Its utility on this many splits in all, of which those tallied already are kept."""
        packed, _, had, tally, halt = self._done
        task, scorer = Task(packed, had, self._start + splits, tally, halt), self._scorer
        if self._criterion.seconds(self._size, task.stop - had) < SNAPSHOT_SECONDS / 8:
            tally, _ = perform(self._criterion, task)
        else:
            for result in scorer.workers.poll(perform, self._criterion, [task]):
                if result is None:
                    yield
                else:
                    tally, _ = result
        assert tally is not None
        self._done = Task(packed, had, task.stop, tally, halt)
        return [scorer.pricer(tally, 1).item(0) - scorer.constraints.costs(packed).item()]
