"""Scoring every subset: all in full, or all briefly and the contenders in full."""

import math
from itertools import islice

import numpy as np

from frugalfit.errors import InputError
from frugalfit.runs.jobs import Steps, pausing
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.selection.feasible import Census, feasible_subsets
from frugalfit.selection.optimizers.base import Budget

MAX_SECONDS = 30 * 86_400
"""An enumeration that would keep the workers longer than this is refused."""
SCREEN_SUBSETS = 2**15
SCREEN_SECONDS = 8.0
"""The most that "auto" screens, rather than races: in subsets, and in seconds of one core."""

_BATCH = 8192
_BATCH_SECONDS = 20.0
EXACT_PLACES = 100
"""How many of the best models a screening settles, unless it is asked for fewer."""
_STANDARD_ERRORS = 3.0


def enumeration_seconds(criterion: Criterion, census: Census, rounds: int | None = None) -> float:
    return census.subsets * criterion.seconds(census.mean_size, rounds or criterion.rounds)


def refuse_if_endless(criterion: Criterion, census: Census, workers: int) -> None:
    seconds = enumeration_seconds(criterion, census) / workers
    if seconds > MAX_SECONDS:
        days = seconds / 86_400
        time = f"{days:.0f} days" if days < 730 else f"{days / 365:.2g} years"
        raise InputError(
            f"Scoring all of about {census.subsets:.2g} subsets would take some {time}. Use "
            'method="race", which needs seconds, or narrow the choice with required, excluded or '
            "max_cost."
        )


class Enumeration:
    """Gives every feasible subset its full tally, after skipping the first `done`."""

    def __init__(self, scorer: Scorer, budget: Budget, census: Census, done: int = 0) -> None:
        self._scorer = scorer
        self._budget = budget
        self.done = done
        self.complete = False
        self._splits = scorer.criterion.full_splits
        self._total = census.subsets * self._splits
        each = scorer.criterion.seconds(census.mean_size, scorer.criterion.rounds)
        self._batch = min(_BATCH, 1 + int(_BATCH_SECONDS * scorer.workers.count / each))
        self._skipped = done * self._splits

    @property
    def evaluations(self) -> int:
        return self._skipped + self._scorer.tallied

    @property
    def fraction(self) -> float:
        return max(self.evaluations / self._total, self._budget.fraction)

    def steps(self) -> Steps[None]:
        waiting = islice(feasible_subsets(self._scorer.constraints), self.done, None)
        while batch := list(islice(waiting, self._batch)):
            self._budget.spent = self.evaluations
            room = (self._budget.evaluations - self.evaluations) / self._splits
            affordable = batch[: int(min(max(room, 0 if self.done else 1), len(batch)))]
            for _ in self._scorer.score(affordable, self._scorer.criterion.rounds):
                if self._budget.seconds and self._budget.fraction >= 1 and self._scorer.tallied:
                    return
                yield
            self.done += len(affordable)
            if len(affordable) < len(batch):
                return
        self.complete = True


class Screening:
    """Scores every feasible subset on one round, and goes on with those that could still rank."""

    def __init__(self, scorer: Scorer, places: int = EXACT_PLACES) -> None:
        self._scorer = scorer
        self._places = places
        self.evaluations = 0
        self._stage = (0.0, 0.0)
        self._stage_work = 1
        self._stage_began = 0

    @property
    def fraction(self) -> float:
        done = (self._scorer.tallied - self._stage_began) / self._stage_work
        return self._stage[0] + (self._stage[1] - self._stage[0]) * done

    def steps(self) -> Steps[None]:
        full = self._scorer.criterion.rounds
        subsets = np.array(list(feasible_subsets(self._scorer.constraints)), object)
        utilities = yield from self._score(subsets, 0, 1, until=0.6)
        if full == 1:
            return
        # The apparent leaders show how high the bar is, and how far one round can mislead.
        leaders, rest = np.split(np.argsort(-utilities, kind="stable"), [self._places + 50])
        settled = yield from self._score(subsets[leaders], 1, full, until=0.7)
        bar = np.sort(settled)[-min(self._places, settled.size)]
        spread = self._scorer.standard_errors(subsets[leaders].tolist(), full).max() * math.sqrt(
            full
        )
        subsets = subsets[rest]
        utilities = utilities[rest]
        had = 1
        while had < full:
            doubt = _STANDARD_ERRORS * spread * math.sqrt(1 / had - 1 / full)
            subsets = subsets[utilities + doubt >= bar]
            rounds = min(4 * had, full)
            until = 0.7 + 0.3 * math.log(rounds, full)
            utilities = yield from self._score(subsets, had, rounds, until)
            had = rounds

    def _score(self, subsets: np.ndarray, had: int, rounds: int, until: float) -> Steps[np.ndarray]:
        splits = self._scorer.criterion.splits_per_round
        before = self.evaluations
        self._stage = (self._stage[1], until)
        self._stage_began = self._scorer.tallied
        self._stage_work = max(subsets.size * rounds * splits, 1)

        def count() -> None:
            tallied = self._scorer.tallied - self._stage_began
            self.evaluations = before + tallied * (rounds - had) // rounds

        utilities = yield from pausing(self._scorer.score(subsets.tolist(), rounds), count)
        count()
        return np.array(utilities)
