"""Tabu search (Fouskakis & Draper 2008, sections 2.3 and 3.1.1)."""

import math
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterable, Mapping
from typing import TypeAlias

import param

from frugalfit.selection.optimizers.adaptive import AdaptiveOptimizer
from frugalfit.selection.optimizers.base import Context, Problem, Proposals, Request, setting

Stage: TypeAlias = Generator[Request, list[float], bool]
"""A stretch of the search, which returns whether it found a new best."""


def choose_move(utilities: Mapping[int, float], tabu: Collection[int], aspiration: float) -> int:
    """The best flip that is not tabu or that beats `aspiration`; if there is none, the best."""
    allowed = [j for j, utility in utilities.items() if j not in tabu or utility > aspiration]
    return max(allowed or utilities, key=utilities.__getitem__)


class Tabu(AdaptiveOptimizer):
    """Tabu search, as in Fouskakis & Draper (2008).

    It always moves to the best neighbour, but does not undo a recent move. Each repetition has
    three stages: a preliminary search, intensification and diversification.

    Examples
    --------
    >>> optimizer = ff.Tabu(n_star=5, list_size=5)
    >>> ff.search(ff.example("heart"), optimizer, evaluations=300, progress=False).method
    'tabu search'
    """

    title = "Tabu search"

    n_star: int = setting(param.Integer, default=10)
    repetitions: int | None = setting(
        param.Integer,
        default=None,
        bounds=(1, None),
        doc="Runs of all three stages. If empty, until the evaluations run out.",
    )
    preliminary: int = setting(
        param.Integer, default=10, bounds=(1, None), doc="Steps from a random start."
    )
    intensification: int = setting(
        param.Integer, default=6, bounds=(0, None), doc="Steps from the best model so far."
    )
    restarts: int = setting(
        param.Integer,
        default=3,
        bounds=(0, None),
        doc="How often intensification may begin again at a new best.",
    )
    diversification: int = setting(
        param.Integer,
        default=3,
        bounds=(0, None),
        doc="Steps from a random start, with the commonest moves tabu.",
    )
    list_size: int = setting(
        param.Integer, default=7, bounds=(0, None), doc="How many recent moves are tabu."
    )
    aspiration: bool = setting(
        param.Boolean, default=True, doc="Allow a tabu move that beats the best model so far."
    )

    def inactive_settings(self, criterion: str = "crossval") -> dict[str, str]:
        inactive = super().inactive_settings(criterion)
        if not self.intensification:
            inactive["restarts"] = "There is no intensification to begin again."
        if not self.list_size:
            inactive["aspiration"] = "No move is tabu."
        return inactive

    def propose(self, problem: Problem, run: Context) -> Proposals:
        yield self.opening(problem, run)
        search = _TabuRun(self, problem, run)
        repetition = 0
        while repetition != self.repetitions:
            repetition += 1
            yield from search.stage("preliminary", problem.random(run.rng), self.preliminary)
            for restart in range(self.restarts + 1):
                improved = yield from search.stage(
                    "intensification",
                    search.best,
                    self.intensification,
                    until_better=restart < self.restarts,
                    start="restart" if restart else "jump",
                )
                if not improved:
                    break
            commonest = [move for move, _ in search.moves.most_common(self.list_size)]
            yield from search.stage(
                "diversification", problem.random(run.rng), self.diversification, commonest
            )
        return None


class _TabuRun:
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
        start: str = "jump",
    ) -> Stage:
        """Make up to `steps` moves from `current`, with the `banned` moves tabu at first.

        `start` names the event that the first move is noted with.
        """
        settings = self._settings
        problem = self._problem
        before = self._best_utility
        tabu = deque(banned, min(settings.list_size, len(problem.optional) - 1))
        for step in range(steps):
            # With no affordable neighbour, one is asked for anyway, so that the budget runs down.
            flips = [j for j in problem.optional if problem.feasible(current ^ 1 << j)]
            replies = yield settings.visit([current ^ 1 << j for j in flips] or [current])
            if not flips:
                break
            utilities = dict(zip(flips, replies, strict=True))
            aspiration = self._best_utility if settings.aspiration else math.inf
            move = choose_move(utilities, tabu, aspiration)
            events = [] if step else [start]
            if move in tabu:
                events.append("aspiration" if utilities[move] > aspiration else "forced")
            self._run.note(phase=phase, events=events, origin=current, barred=list(tabu))
            current ^= 1 << move
            tabu.append(move)
            self.moves[move] += 1
            self._run.note(accepted=[current], current=current, tabu=list(tabu))
            if utilities[move] > self._best_utility:
                self.best = current
                self._best_utility = utilities[move]
                if until_better:
                    break
        return self._best_utility > before
