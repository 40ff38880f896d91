"""Racing: guess every subset's utility, test the promising briefly, and the doubtful at length."""

import math
from collections.abc import Generator

import numpy as np

from frugalfit.selection.optimizers.base import Context, Optimizer, Problem, Proposals, Request
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE
from frugalfit.selection.optimizers.race.pool import CandidatePool, highest

_FIRST_BATCH = 24
_GROWTH = 0.3
_PASSES = 8


class Race(Optimizer):
    """Learns as it goes which models are worth scoring, and has nothing to tune."""

    title = "Race"

    def propose(self, problem: Problem, run: Context) -> Proposals:
        field = CandidatePool(problem)
        budget = run.budget
        full = problem.splits // problem.round

        def score(rows: np.ndarray, rounds: int) -> Generator[Request, list[float], None]:
            utilities = yield Request(field.subsets(rows), rounds * problem.round)
            field.record(rows, rounds, np.array(utilities))
            leaders = field.subsets(field.leaders(LEAGUE_SIZE)) if run.watched else []
            run.note(phase="exploring" if rounds == 1 else "refining", accepted=leaders)

        while True:
            reserve = _kept_for_refining(budget.spent + budget.left) if full > 1 else 0
            affordable = (budget.left - reserve) / problem.round
            batch = int(min(max(_FIRST_BATCH, _GROWTH * field.scored), affordable))
            if (batch < 1 and field.scored) or not (
                newcomers := field.most_promising(max(batch, 1))
            ).size:
                break
            yield from score(newcomers, 1)

        for passes_left in range(_PASSES, 0, -1):
            rows, rounds = _most_doubtful(field, full, budget.left / problem.round / passes_left)
            for level in np.unique(rounds).tolist():
                yield from score(rows[rounds == level], level)
        return field.subsets(field.leaders(LEAGUE_SIZE))


def _kept_for_refining(evaluations: float) -> float:
    """Most of a small budget, as the guess finds good models sooner than scores rank them."""
    if math.isinf(evaluations):  # a time limit, before any pace is known
        return 0
    return max(min(0.78 * evaluations, 9000), 0.25 * evaluations)


def _most_doubtful(
    field: CandidatePool, full: int, allowance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The models whose next rounds would do most to settle the table, and how far to take them.

    Worth is the chance of lying at the table's edge, times the doubt removed, for each round.
    """
    leaders = field.leaders(LEAGUE_SIZE + 1)
    rows = np.flatnonzero(field.rounds < full)
    had = field.rounds[rows]
    rounds = np.clip(2 * had, 1, full)
    now = field.variance(had) + 1e-300
    then = field.variance(rounds)
    distance = field.belief[rows] - field.belief[leaders[-2:]].mean()
    with np.errstate(over="ignore"):
        worth = np.log((1 - then / now) / (rounds - had)) - distance**2 / (2 * now)
    chosen = highest(worth, int(min(allowance, rows.size)))
    chosen = chosen[np.cumsum((rounds - had)[chosen]) <= allowance]
    return rows[chosen], rounds[chosen]
