"""Racing: score the promising subsets briefly, and then the doubtful ones at length."""

import math
from collections.abc import Generator

import numpy as np

from frugalfit.selection.optimizers.base import Context, Problem, Proposals, Request, TypedOptimizer
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE
from frugalfit.selection.optimizers.race.pool import CandidatePool, highest

_FIRST_BATCH = 24
"""Candidates in the first batch, and the fewest in any other that the budget allows."""
_GROWTH = 0.3
"""A batch's size, as a share of the candidates scored so far."""
_UNCORRECTED_SHARE = 0.4
"""Of exploring, before the surrogate is corrected. Corrections from the first few subsets would
keep the race near them, and away from others that the approximation rates as highly."""
_PASSES = 8
"""Refining spends its budget in this many parts, and revises the estimates after each."""
_CHECKING_SHARE, _FEWEST_CHECKS, _MOST_CHECKS = 0.15, 40, 160
"""The budget's share for the winner's neighbours, and its limits in full scores."""


class Race(TypedOptimizer):
    """The default optimizer for large problems, which has nothing to tune.

    A surrogate model estimates any subset's utility with no fit. The race scores the most promising
    subsets on one round of splits, and corrects the surrogate after each batch. It spends the rest
    of its budget on more rounds for the subsets whose place in the best 20 is in doubt.
    Last, it scores its winner's neighbours in full, and moves to any that is better.

    Examples
    --------
    >>> optimizer = ff.Race()
    >>> ff.search(ff.example("heart"), optimizer, evaluations=300, progress=False).method
    'race'
    """

    title = "Race"

    def propose(self, problem: Problem, run: Context) -> Proposals:
        pool = CandidatePool(problem)
        budget = run.budget
        full_rounds = problem.splits // problem.round

        def score(
            rows: np.ndarray, rounds: int, correct: bool = True
        ) -> Generator[Request, list[float], None]:
            utilities = yield Request(pool.subsets(rows), rounds * problem.round)
            pool.record(rows, rounds, np.array(utilities), correct)
            leaders = pool.subsets(pool.leaders(LEAGUE_SIZE)) if run.watched else []
            run.note(phase="exploring" if rounds == 1 else "refining", accepted=leaders)

        while True:
            total = budget.spent + budget.left
            checking = _checking_reserve(total, problem.splits)
            reserve = checking + (_refining_reserve(total) if full_rounds > 1 else 0)
            affordable = (budget.left - reserve) / problem.round
            batch = int(min(max(_FIRST_BATCH, _GROWTH * pool.scored), affordable))
            if batch < 1 and pool.scored:
                break
            newcomers = pool.most_promising(max(batch, 1))
            if not newcomers.size:
                break
            explored = (pool.scored + newcomers.size) / (pool.scored + max(affordable, 1))
            yield from score(newcomers, 1, correct=explored > _UNCORRECTED_SHARE)

        for passes_left in range(_PASSES, 0, -1):
            allowance = max(budget.left - checking, 0) / problem.round / passes_left
            rows, rounds = _most_doubtful(pool, full_rounds, allowance)
            for level in np.unique(rounds).tolist():
                yield from score(rows[rounds == level], level)

        if checking:
            rows = pool.leaders(LEAGUE_SIZE)
            if (rows := rows[pool.rounds[rows] < full_rounds]).size:
                yield from score(rows, full_rounds)
            while count := int(min(_FIRST_BATCH, budget.left / problem.splits)):
                if not (rows := pool.near(pool.winner(full_rounds), full_rounds, count)).size:
                    break
                yield from score(rows, full_rounds)
        return pool.subsets(pool.leaders(LEAGUE_SIZE))


def _checking_reserve(evaluations: float, splits: int) -> float:
    """The evaluations to keep for the winner's neighbours. A small budget can spare none."""
    checks = min(_CHECKING_SHARE * evaluations / splits, _MOST_CHECKS)
    return checks * splits if checks >= _FEWEST_CHECKS else 0


def _refining_reserve(evaluations: float) -> float:
    """The evaluations to keep for refining.

    That is most of a small budget, since the surrogate finds good models sooner than noisy scores
    can rank them.
    """
    if math.isinf(evaluations):  # a time limit, before any pace is known
        return 0
    return max(min(0.78 * evaluations, 9000), 0.25 * evaluations)


def _most_doubtful(
    pool: CandidatePool, full_rounds: int, allowance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose next rounds would do most to settle the league table, and their new rounds.

    A row's priority is the probability that it lies at the table's edge, times the share of its
    variance that each added round removes. The added rounds total at most `allowance`.
    """
    leaders = pool.leaders(LEAGUE_SIZE + 1)
    rows = np.flatnonzero(pool.rounds < full_rounds)
    had = pool.rounds[rows]
    rounds = np.clip(2 * had, 1, full_rounds)
    now = pool.variance(had) + 1e-300
    then = pool.variance(rounds)
    distance = pool.estimate[rows] - pool.estimate[leaders[-2:]].mean()
    with np.errstate(over="ignore"):
        priority = np.log((1 - then / now) / (rounds - had)) - distance**2 / (2 * now)
    chosen = highest(priority, int(min(allowance, rows.size)))
    chosen = chosen[np.cumsum((rounds - had)[chosen]) <= allowance]
    return rows[chosen], rounds[chosen]
