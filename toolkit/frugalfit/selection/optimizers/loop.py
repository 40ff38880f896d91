"""The one loop that runs any optimizer. It owns the budget, constraints and league table."""

import math
import random
from array import array
from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.runs.jobs import SNAPSHOT_SECONDS, Steps
from frugalfit.scoring.criteria import Criterion, CrossValidation
from frugalfit.scoring.scorer import Scorer, Task, perform
from frugalfit.scoring.subsets import pack
from frugalfit.selection.optimizers.base import Budget, Context, Optimizer, Problem, Request

LEAGUE_SIZE = 20


class League:
    """Keeps the best few subsets. A member that is scored again has its estimates pooled."""

    def __init__(self) -> None:
        self.utilities: dict[int, float] = {}
        self.last: int | None = None
        """The member that the next entrant would replace, once the table is full."""
        self.bar = -math.inf
        """The utility that an entrant must beat."""
        self._visits: dict[int, int] = {}

    def offer(self, subset: int, utility: float, pooled: bool) -> None:
        """`pooled` says that this estimate is from new splits, and so adds to an earlier one."""
        utilities = self.utilities
        if subset in utilities:
            self._visits[subset] = self._visits[subset] + 1 if pooled else 1
            utilities[subset] += (utility - utilities[subset]) / self._visits[subset]
        elif utility > self.bar:
            if self.last is not None:
                del utilities[self.last], self._visits[self.last]
            utilities[subset] = utility
            self._visits[subset] = 1
        else:
            return
        if len(utilities) == LEAGUE_SIZE:
            self.last = min(utilities, key=utilities.__getitem__)
            self.bar = utilities[self.last]

    def table(self) -> list[int]:
        return sorted(self.utilities, key=self.utilities.__getitem__, reverse=True)


class Journal:
    def __init__(self, earlier: Sequence[float] = ()) -> None:
        self.entries = array("d", earlier)
        self._read = 0

    def recall(self, count: int, measuring: Steps[list[float]]) -> Steps[list[float]]:
        """The next `count` utilities. `measuring` runs only once the earlier ones are used up."""
        start = self._read
        if start == len(self.entries):
            self.entries.extend((yield from measuring))
        self._read += count
        return self.entries[start : self._read].tolist()


class FreshVisit:
    """One subset on an endless criterion's splits from `start`. Setting `halt` ends a slow fit."""

    def __init__(
        self, subset: int, start: int, criterion: Criterion, scorer: Scorer, halt: np.ndarray
    ) -> None:
        self._criterion = criterion
        self._scorer = scorer
        self._size = subset.bit_count()
        self._start = start
        self._done = Task(pack([subset], scorer.constraints.variables), start, start, None, halt)

    def score(self, splits: int) -> Steps[list[float]]:
        """Its utility on this many splits in all, of which those tallied already are kept."""
        packed, _, had, tally, halt = self._done
        task = Task(packed, had, self._start + splits, tally, halt)
        scorer = self._scorer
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


Watcher = Callable[[Request, list[float], dict[str, Any]], None]
"""Told of each request, its reply, and what the optimizer noted about it."""


class _OutOfBudget(Exception):
    pass


class Loop:
    """One run of an optimizer. Given an earlier run's `journal`, it first replays that run."""

    def __init__(
        self,
        problem: Problem,
        scorer: Scorer,
        budget: Budget,
        seed: int,
        journal: Sequence[float] = (),
    ) -> None:
        self.problem = problem
        self.scorer = scorer
        self.budget = budget
        self._seed = seed
        self.league = League()
        self.visits = 0
        self.scored_at_length: list[int] = []
        """The subset of each visit that took more than one split or round."""
        self.journal = Journal(journal)
        self._nominated: list[int] = []
        self._latest: dict[int, tuple[int, float]] = {}
        """The rounds and utility of each subset's last plain request on shared splits."""
        self._first_round: dict[int | None, float] = {}
        criterion = scorer.criterion
        self._fresh = (
            criterion.with_fresh_splits(seed) if isinstance(criterion, CrossValidation) else None
        )
        self._drawn = 0
        self._halt = np.zeros(1, np.uint8)

    def steps(
        self, optimizer: Optimizer, watcher: Watcher | None = None
    ) -> Generator[bool | None, None, None]:
        """Pauses with True after each request, and with None within a slow one."""
        if not self.problem.optional:
            return
        run = Context(random.Random(self._seed), self.budget, watcher is not None)
        proposals = optimizer.propose(self.problem, run)
        try:
            request = next(proposals)
            while True:
                answered = request
                reply = yield from self._answer(request)
                try:
                    request = proposals.send(reply)
                finally:
                    if watcher:
                        watcher(answered, reply, run.notes)
                        run.notes = {}
                yield True
        except StopIteration as ending:
            self._nominated = [] if ending.value is None else list(map(int, ending.value))
        except _OutOfBudget:
            proposals.close()
        finally:
            self._halt[0] = 1

    def run(self, optimizer: Optimizer, watcher: Watcher | None = None) -> "Loop":
        for _ in self.steps(optimizer, watcher):
            pass
        return self

    def table(self) -> list[int]:
        """The best subsets so far: the optimizer's own choice if it made one, or the league's."""
        chosen = [s for s in dict.fromkeys(self._nominated) if self.problem.feasible(s)]
        if not chosen and self._latest:
            known = {subset: utility for subset, (_, utility) in self._latest.items()}
            known |= self.league.utilities
            chosen = sorted(known, key=known.__getitem__, reverse=True)
        return (chosen or self.league.table() or [self.problem.required])[:LEAGUE_SIZE]

    def _charge(self, evaluations: int) -> None:
        if not self.budget.charge(evaluations):
            raise _OutOfBudget

    def _answer(self, request: Request) -> Steps[list[float]]:
        if not isinstance(request, Request) or request.splits < 1:
            raise InputError(
                f"The optimizer yielded {request!r}. Yield Request(subsets, splits), where each "
                "subset is an int and splits is at least 1."
            )
        if not len(request.subsets):
            self._charge(1)  # or an optimizer with nothing to ask would never end
        fresh = request.fresh and self._fresh is not None
        if not (fresh or request.adaptive):
            return (yield from self._score_together(request))
        reply = []
        visit = self._visit_fresh if fresh else self._visit_shared
        for subset in map(int, request.subsets):
            if self.problem.feasible(subset):
                reply.append((yield from visit(subset, request.splits, request.adaptive)))
                self.visits += 1
            else:
                self._charge(1)
                reply.append(-math.inf)
            if len(reply) % 8 == 0:
                yield
        return reply

    def _score_together(self, request: Request) -> Steps[list[float]]:
        """A subset that goes on to more splits is charged for the new ones; a repeat, for all."""
        criterion = self.scorer.criterion
        subsets = list(map(int, request.subsets))
        rounds = criterion.rounds_for(request.splits)
        paid_for = []
        short = False
        for subset in subsets:
            had = self._latest.get(subset, (0,))[0]
            added = (rounds - had if had < rounds else rounds) * criterion.splits_per_round
            feasible = self.problem.feasible(subset)
            if short := not self.budget.charge(added if feasible else 1):
                break
            if feasible:
                paid_for.append(subset)
        utilities = dict(zip(paid_for, (yield from self._shared(paid_for, rounds)), strict=True))
        self.visits += len(paid_for)
        self.scored_at_length += paid_for * (rounds > 1)
        self._latest.update({subset: (rounds, u) for subset, u in utilities.items()})
        if short:
            raise _OutOfBudget
        return [utilities.get(subset, -math.inf) for subset in subsets]

    def _visit_shared(self, subset: int, splits: int, adaptive: bool) -> Steps[float]:
        criterion = self.scorer.criterion
        league = self.league
        rounds = criterion.rounds_for(splits)
        self._charge(criterion.splits_per_round)
        [utility] = yield from self._shared([subset], 1)
        # The one round shifts all models alike, so compare with the table's last on that round.
        if rounds > 1 and utility <= self._first_round.get(league.last, -math.inf):
            return utility
        self._first_round[subset] = utility
        if rounds > 1:
            self._charge((rounds - 1) * criterion.splits_per_round)
            [utility] = yield from self._shared([subset], rounds)
        self._enter(subset, utility, at_length=rounds > 1, pooled=False)
        return utility

    def _shared(self, subsets: list[int], rounds: int) -> Steps[list[float]]:
        return self.journal.recall(len(subsets), self.scorer.score(subsets, rounds))

    def _visit_fresh(self, subset: int, splits: int, adaptive: bool) -> Steps[float]:
        """Adaptive N*: one split, and the rest only for a subset that would enter the table."""
        assert self._fresh
        visit = FreshVisit(subset, self._drawn, self._fresh, self.scorer, self._halt)
        had = 0
        for stop in (1, splits) if adaptive and splits > 1 else (splits,):
            self._charge(stop - had)
            self._drawn = self._drawn + stop - had
            had = stop
            [utility] = yield from self.journal.recall(1, visit.score(stop))
            if stop < splits and utility <= self.league.bar:
                return utility
        self._enter(subset, utility, at_length=splits > 1, pooled=True)
        return utility

    def _enter(self, subset: int, utility: float, at_length: bool, pooled: bool) -> None:
        if at_length:
            self.scored_at_length.append(subset)
        self.league.offer(subset, utility, pooled)
