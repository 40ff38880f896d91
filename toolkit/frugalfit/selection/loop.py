"""The one loop that runs any optimizer. It owns the budget, constraints and league table."""

import math
import random
from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.runs.jobs import Steps
from frugalfit.scoring.criteria import CrossValidation
from frugalfit.scoring.scorer import Scorer
from frugalfit.selection.budget import Budget
from frugalfit.selection.fresh import FreshVisit
from frugalfit.selection.journal import Journal
from frugalfit.selection.league import LEAGUE_SIZE, League
from frugalfit.selection.optimizers.base import Context, Optimizer, Request
from frugalfit.selection.problem import Problem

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
        self.problem, self.scorer, self.budget, self._seed = problem, scorer, budget, seed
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
        self._drawn, self._halt = 0, np.zeros(1, np.uint8)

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
                answered, reply = request, (yield from self._answer(request))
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
        reply, visit = [], self._visit_fresh if fresh else self._visit_shared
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
        criterion, subsets = self.scorer.criterion, list(map(int, request.subsets))
        rounds, paid_for, short = criterion.rounds_for(request.splits), [], False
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
        criterion, league = self.scorer.criterion, self.league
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
            self._drawn, had = self._drawn + stop - had, stop
            [utility] = yield from self.journal.recall(1, visit.score(stop))
            if stop < splits and utility <= self.league.bar:
                return utility
        self._enter(subset, utility, at_length=splits > 1, pooled=True)
        return utility

    def _enter(self, subset: int, utility: float, at_length: bool, pooled: bool) -> None:
        if at_length:
            self.scored_at_length.append(subset)
        self.league.offer(subset, utility, pooled)
