"""The one loop that runs any optimizer. It owns the budget, constraints and league table."""

import math
import random
from array import array
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.runs.jobs import SNAPSHOT_SECONDS, Steps
from frugalfit.scoring.criteria import Criterion, CrossValidation
from frugalfit.scoring.scorer import Scorer, TallyTask, perform
from frugalfit.scoring.subsets import pack
from frugalfit.selection.optimizers.base import Budget, Context, Optimizer, Problem, Request

LEAGUE_SIZE = 20
"""How many of the best subsets a run keeps: the paper's league table."""


Watcher = Callable[[Request, list[float], dict[str, Any]], None]
"""Called with each request, its reply, and what the optimizer noted about it."""


class Loop:
    """One run of an optimizer: it answers the requests, charges the budget and keeps the best.

    Given the `replay_log` of an earlier run's utilities, it first replays that run.
    """

    def __init__(
        self,
        problem: Problem,
        scorer: Scorer,
        budget: Budget,
        seed: int,
        replay_log: Sequence[float] = (),
    ) -> None:
        self.problem = problem
        self.scorer = scorer
        self.budget = budget
        self._seed = seed
        self.league = LeagueTable()
        self.visits = 0
        self.scored_at_length: list[int] = []
        """The subset of each visit that took more than one split or round."""
        self.replay_log = ReplayLog(replay_log)
        self._own_choice: list[int] = []
        self._latest: dict[int, tuple[int, float]] = {}
        """The rounds and utility of each subset's last plain request on shared splits."""
        self._first_round: dict[int | None, float] = {}
        """Each league entrant's utility on the first shared round alone."""
        criterion = scorer.criterion
        self._fresh = (
            criterion.with_fresh_splits(seed) if isinstance(criterion, CrossValidation) else None
        )
        self._drawn = 0
        """How many fresh splits have been used."""
        self._halt = np.zeros(1, np.uint8)

    def steps(
        self, optimizer: Optimizer, watcher: Watcher | None = None
    ) -> Generator[bool | None, None, None]:
        """Run the optimizer, yielding True after each request and None within a slow one."""
        optimizer.check_settings(self.problem.payoffs)
        if not self.problem.optional:
            return
        run = Context(random.Random(self._seed), self.budget, watcher is not None)
        proposals = optimizer.propose(self.problem, run)
        try:
            request = next(proposals)
            while True:
                answered = request
                reply = yield from self._reply_to(request)
                try:
                    request = proposals.send(reply)
                finally:
                    if watcher:
                        watcher(answered, reply, run.notes)
                        run.notes = {}
                yield True
        except StopIteration as ending:
            self._own_choice = [] if ending.value is None else list(map(int, ending.value))
        except _OutOfBudget:
            proposals.close()
        finally:
            self._halt[0] = 1

    def run(self, optimizer: Optimizer, watcher: Watcher | None = None) -> "Loop":
        """Run the optimizer to its end, with no pause."""
        for _ in self.steps(optimizer, watcher):
            pass
        return self

    def table(self) -> list[int]:
        """The best subsets so far: the optimizer's own choice if it made one, or the league's."""
        chosen = [s for s in dict.fromkeys(self._own_choice) if self.problem.feasible(s)]
        if not chosen and self._latest:
            known = {subset: utility for subset, (_, utility) in self._latest.items()}
            known |= self.league.utilities
            chosen = sorted(known, key=known.__getitem__, reverse=True)
        return (chosen or self.league.table() or [self.problem.required])[:LEAGUE_SIZE]

    def _spend(self, evaluations: int) -> None:
        if not self.budget.charge(evaluations):
            raise _OutOfBudget

    def _reply_to(self, request: Request) -> Steps[list[float]]:
        if not isinstance(request, Request) or request.splits < 1:
            raise InputError(
                f"The optimizer yielded {request!r}. Yield Request(subsets, splits), where each "
                "subset is an int and splits is at least 1."
            )
        if not len(request.subsets):
            self._spend(1)  # or an optimizer with nothing to ask would never end
        fresh = request.fresh and self._fresh is not None
        if not (fresh or request.adaptive):
            return (yield from self._score_together(request))
        reply = []
        visit = (
            partial(self._visit_fresh, adaptive=request.adaptive) if fresh else self._visit_shared
        )
        for subset in map(int, request.subsets):
            if self.problem.feasible(subset):
                reply.append((yield from visit(subset, request.splits)))
                self.visits += 1
            else:
                self._spend(1)
                reply.append(-math.inf)
            if len(reply) % 8 == 0:
                yield
        return reply

    def _score_together(self, request: Request) -> Steps[list[float]]:
        """Score a request's subsets as one batch, on the shared splits.

        A subset that goes on to more splits is charged for the new ones, and a repeat for all.
        """
        criterion = self.scorer.criterion
        subsets = list(map(int, request.subsets))
        rounds = criterion.rounds_for(request.splits)
        charged = []
        out_of_budget = False
        for subset in subsets:
            had = self._latest.get(subset, (0,))[0]
            added = (rounds - had if had < rounds else rounds) * criterion.splits_per_round
            feasible = self.problem.feasible(subset)
            if out_of_budget := not self.budget.charge(added if feasible else 1):
                break
            if feasible:
                charged.append(subset)
        utilities = dict(
            zip(charged, (yield from self._score_shared(charged, rounds)), strict=True)
        )
        self.visits += len(charged)
        self.scored_at_length += charged * (rounds > 1)
        self._latest.update({subset: (rounds, u) for subset, u in utilities.items()})
        if out_of_budget:
            raise _OutOfBudget
        return [utilities.get(subset, -math.inf) for subset in subsets]

    def _visit_shared(self, subset: int, splits: int) -> Steps[float]:
        """Adaptive N* on shared splits: one round, and the rest only for a likely entrant."""
        criterion = self.scorer.criterion
        league = self.league
        rounds = criterion.rounds_for(splits)
        self._spend(criterion.splits_per_round)
        [utility] = yield from self._score_shared([subset], 1)
        # The one round shifts all models alike, so compare with the table's last on that round.
        if rounds > 1 and utility <= self._first_round.get(league.last, -math.inf):
            return utility
        self._first_round[subset] = utility
        if rounds > 1:
            self._spend((rounds - 1) * criterion.splits_per_round)
            [utility] = yield from self._score_shared([subset], rounds)
        self._offer(subset, utility, at_length=rounds > 1, pooled=False)
        return utility

    def _score_shared(self, subsets: list[int], rounds: int) -> Steps[list[float]]:
        return self.replay_log.recall(len(subsets), self.scorer.score(subsets, rounds))

    def _visit_fresh(self, subset: int, splits: int, adaptive: bool) -> Steps[float]:
        """Score a subset on new splits. If `adaptive`, stop after one unless it would enter."""
        assert self._fresh
        visit = _FreshVisit(subset, self._drawn, self._fresh, self.scorer, self._halt)
        had = 0
        for stop in (1, splits) if adaptive and splits > 1 else (splits,):
            self._spend(stop - had)
            self._drawn += stop - had
            had = stop
            [utility] = yield from self.replay_log.recall(1, visit.score(stop))
            if stop < splits and utility <= self.league.bar:
                return utility
        self._offer(subset, utility, at_length=splits > 1, pooled=True)
        return utility

    def _offer(self, subset: int, utility: float, at_length: bool, pooled: bool) -> None:
        if at_length:
            self.scored_at_length.append(subset)
        self.league.offer(subset, utility, pooled)


class _OutOfBudget(Exception):
    pass


class LeagueTable:
    """The best subsets of a run. A member that is scored again has its estimates averaged."""

    def __init__(self) -> None:
        self.utilities: dict[int, float] = {}
        self.last: int | None = None
        """The member that the next entrant would replace, once the table is full."""
        self.bar = -math.inf
        """The utility that an entrant must beat."""
        self._visits: dict[int, int] = {}

    def offer(self, subset: int, utility: float, pooled: bool) -> None:
        """Enter a subset if it beats the last member, or update it if it is a member.

        `pooled` says that this estimate is from new splits, and so adds to the earlier ones.
        """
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
        """The members, best first."""
        return sorted(self.utilities, key=self.utilities.__getitem__, reverse=True)


class ReplayLog:
    """Every utility that an optimizer has been given, in order.

    A resumed run starts again from its seed and reads these back, so no optimizer has to save its
    own state.
    """

    def __init__(self, earlier: Sequence[float] = ()) -> None:
        self.entries = array("d", earlier)
        self._read = 0

    def recall(self, count: int, measuring: Steps[list[float]]) -> Steps[list[float]]:
        """The next `count` utilities: from the log while it lasts, and then from `measuring`."""
        start = self._read
        if start == len(self.entries):
            self.entries.extend((yield from measuring))
        self._read += count
        return self.entries[start : self._read].tolist()


class _FreshVisit:
    """Scores one subset on new splits, which are numbered from `start`, in one or two stages.

    It bypasses the scorer's store, since no other subset will see these splits. Setting `halt`
    ends a slow fit.
    """

    def __init__(
        self, subset: int, start: int, criterion: Criterion, scorer: Scorer, halt: np.ndarray
    ) -> None:
        self._criterion = criterion
        self._scorer = scorer
        self._size = subset.bit_count()
        self._packed = pack([subset], scorer.constraints.variables)
        self._start = self._reached = start
        self._tally: np.ndarray | None = None
        self._halt = halt

    def score(self, splits: int) -> Steps[list[float]]:
        """The utility on this many splits in all, of which those tallied already are kept."""
        stop = self._start + splits
        task = TallyTask(self._packed, self._reached, stop, self._tally, self._halt)
        scorer = self._scorer
        if self._criterion.seconds(self._size, stop - self._reached) < SNAPSHOT_SECONDS / 8:
            tally, _ = perform(self._criterion, task)  # too brief to be worth a worker
        else:
            for result in scorer.workers.poll(perform, self._criterion, [task]):
                if result is None:
                    yield
                else:
                    tally, _ = result
        assert tally is not None
        self._tally = tally
        self._reached = stop
        return [scorer.pricer(tally, 1).item(0) - scorer.constraints.costs(self._packed).item()]
