"""Tabu search (Fouskakis & Draper 2008, sections 2.3 and 3.1.1)."""

import math
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterable, Mapping
from typing import TypeAlias

import param

from frugalfit.selection.optimizers.adaptive import AdaptiveOptimizer
from frugalfit.selection.optimizers.base import Context, Problem, Proposals, Request

Stage: TypeAlias = Generator[Request, list[float], bool]
"""A stretch of the search, which returns whether it found a new best."""


def choose_move(utilities: Mapping[int, float], tabu: Collection[int], aspiration: float) -> int:
    """The best flip that is not tabu or that beats `aspiration`; if there is none, the best."""
    allowed = [j for j, utility in utilities.items() if j not in tabu or utility > aspiration]
    return max(allowed or utilities, key=utilities.__getitem__)


class Tabu(AdaptiveOptimizer):
    """Always move to the best neighbour, but do not undo a recent move."""

    title = "Tabu search"

    n_star = param.Integer(10)
    repetitions = param.Integer(
        None, bounds=(1, None), doc="Runs of all three stages. If empty, until the budget ends."
    )
    preliminary = param.Integer(10, bounds=(1, None), doc="Steps from a random start.")
    intensification = param.Integer(6, bounds=(0, None), doc="Steps from the best model so far.")
    restarts = param.Integer(
        3, bounds=(0, None), doc="How often intensification may begin again at a new best."
    )
    diversification = param.Integer(
        3, bounds=(0, None), doc="Steps from a random start, with the commonest moves tabu."
    )
    list_size = param.Integer(7, bounds=(0, None), doc="How many recent moves are tabu.")
    aspiration = param.Boolean(True, doc="Allow a tabu move that beats the best model so far.")

    def propose(self, problem: Problem, run: Context) -> Proposals:
        yield self.opening(problem, run)
        walk = _Walk(self, problem, run)
        repetition = 0
        while repetition != self.repetitions:
            repetition += 1
            yield from walk.stage("preliminary", problem.random(run.rng), self.preliminary)
            for restart in range(self.restarts + 1):
                again = restart < self.restarts
                if not (
                    yield from walk.stage(
                        "intensification", walk.best, self.intensification, until_better=again
                    )
                ):
                    break
            commonest = [move for move, _ in walk.moves.most_common(self.list_size)]
            yield from walk.stage(
                "diversification", problem.random(run.rng), self.diversification, commonest
            )
        return None


class _Walk:
    """What the stages of one run remember. A move is the position of the variable that it flips."""

    def __init__(self, settings: Tabu, problem: Problem, run: Context) -> None:
        self._settings = settings
        self._problem = problem
        self._run = run
        self.best = problem.required
        self._best_utility = -math.inf
        self.moves = Counter[int]()

    def stage(
        self,
        phase: str,
        current: int,
        steps: int,
        banned: Iterable[int] = (),
        until_better: bool = False,
    ) -> Stage:
        settings = self._settings
        problem = self._problem
        before = self._best_utility
        tabu = deque(banned, min(settings.list_size, len(problem.optional) - 1))
        for _ in range(steps):
            # With no affordable neighbour, one is asked for anyway, so that the budget runs down.
            flips = [j for j in problem.optional if problem.feasible(current ^ 1 << j)]
            replies = yield settings.visit([current ^ 1 << j for j in flips] or [current])
            if not flips:
                break
            utilities = dict(zip(flips, replies, strict=True))
            move = choose_move(
                utilities, tabu, self._best_utility if settings.aspiration else math.inf
            )
            current ^= 1 << move
            tabu.append(move)
            self.moves[move] += 1
            self._run.note(phase=phase, accepted=[current], current=current, tabu=list(tabu))
            if utilities[move] > self._best_utility:
                self.best = current
                self._best_utility = utilities[move]
                if until_better:
                    break
        return self._best_utility > before
