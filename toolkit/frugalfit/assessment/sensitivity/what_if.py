"""Finding the best model for objectives that a search did not have, such as at other prices.

Only full tallies count as answers. Brief ones, which may be high by luck, and surrogate models only
decide what is scored next. The work is planned by formula, so the answers repeat on any machine.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from frugalfit.assessment.sensitivity.neighbours import NeighbourFinder
from frugalfit.assessment.sensitivity.priced import Objective, PricedSubsets
from frugalfit.runs.jobs import Job, Snapshot, Steps, pausing
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.pricing import Pricer
from frugalfit.scoring.scorer import tally
from frugalfit.scoring.subsets import Constraints, census, feasible_subsets, names_in, pack, unpack
from frugalfit.scoring.tallies import CAPACITY, Tallies
from frugalfit.selection.optimizers.base import Problem
from frugalfit.selection.optimizers.race.pool import highest
from frugalfit.selection.result import Result
from frugalfit.selection.screening import foremost, refine, upper_bounds
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.study import Study
from frugalfit.wording import listed

T = TypeVar("T")

COVERAGE = {
    "exact": "Every subset that matters was scored in full.",
    "screened": "Every subset that matters was scored briefly, and the contenders in full.",
    "searched": "Scoring every subset would take too long, so these are the best that were found.",
}
_LISTABLE = 1 << 17
_FULL_SECONDS, _BRIEF_SECONDS, _SEARCH_SECONDS = 0.5, 2.0, 2.0
"""What may be spent on scoring all subsets in full, or all briefly, and on each exploration."""
_STANDARD_ERRORS = 2.5
_SAMPLE = 40
"""How many full tallies show the size of a standard error."""
_FINALISTS = 4
"""For each objective, the brief tallies that go straight to full ones."""
_PROPOSALS, _RECENT = 16, 2000
"""In a pass: the neighbours tried for each goal, and the brief tallies looked at again."""
_TRIES, _PASSES = 2, 12
"""Passes without improvement after which a goal is settled, and passes in all."""
_SHORTLIST = 4
"""The most subsets that a slow learner scores for a goal, of those that its proposer ranks best."""


@dataclass(frozen=True)
class Goal:
    """An objective to maximise."""

    objective: Objective
    column: int = 0
    """Which of the search's payoffs it reads."""


class WhatIfSearch:
    """A result's tallies under one or more sets of payoffs, and whatever more must be scored."""

    def __init__(self, result: Result, payoffs: Sequence[Payoffs], pool: Workers) -> None:
        study, tallies = result.study, result.tallies
        self.result = result
        self._payoffs = payoffs
        self._pool = pool
        self.constraints = Constraints(study)
        self._criterion = result.criterion
        paying = [study.replace(payoffs=amounts) for amounts in payoffs]
        self._typical = [x.typical_payoffs for x in paying]
        self._pricers = [Pricer(x, result.recipe.cutoff) for x in paying]
        self._criteria = [self._criterion.for_study(x) for x in paying]
        """Payoffs that differ by case each have tallies of their own."""
        self.coverage = "searched"
        self.seconds = 0.0
        self._studies = [study]
        """Those whose allowed subsets matter."""
        self._proposing: WhatIfSearch | None = None

        nothing = self._priced(pack([], len(study.variables)), self._criterion.blank(0), 1)
        made = [self._priced(block.packed, block.tallies, block.rounds) for block in tallies.blocks]
        priced = PricedSubsets.joined([nothing, *made])[tallies.latest]
        # What a result holds beyond its ranking, and its order, depend on earlier searches.
        priced = priced[self.constraints.allow_each(priced.packed, priced.cost)]
        priced = priced[np.lexsort(priced.packed.T)]
        self._rounds = dict(zip(unpack(priced.packed), priced.rounds.tolist(), strict=True))
        complete = priced.rounds == self._criterion.rounds
        self.full, self._brief = priced[complete], priced[~complete]
        """`full` gains every full tally that meets `required` and `excluded`, at any cost."""

    def _priced(self, packed: np.ndarray, tallies: np.ndarray, rounds: int) -> PricedSubsets:
        payoff = self._payoff(packed, tallies, rounds)
        return PricedSubsets(
            packed, self.constraints.costs(packed), payoff, np.full(len(packed), rounds)
        )

    def _payoff(self, packed: np.ndarray, tallies: np.ndarray, rounds: int) -> np.ndarray:
        return np.column_stack([x[0] for x in self._under_each(packed, tallies, rounds)])

    def _under_each(
        self, packed: np.ndarray, tallies: np.ndarray, rounds: int
    ) -> Iterator[np.ndarray]:
        """What each pricer makes of these subsets, given their tallies under the result's own."""
        for pricer, criterion in zip(self._pricers, self._criteria, strict=True):
            own = tallies
            if criterion is not self._criterion:
                own = criterion.blank(len(packed))
                if len(packed):
                    criterion.add_rounds(packed.copy(), own, 0, rounds, np.zeros(1, np.uint8))
            yield pricer(own, rounds)

    def _eligible(self, priced: PricedSubsets) -> np.ndarray:
        return self.constraints.allow_each(priced.packed, np.zeros(len(priced)))

    def _time(self, subsets: Sequence[int], rounds: int) -> float:
        sizes = np.fromiter(map(int.bit_count, subsets), int, len(subsets))
        counts = enumerate(np.bincount(sizes).tolist())
        return sum(count * self._criterion.seconds(size, rounds) for size, count in counts)

    def names(self, subset: int) -> tuple[str, ...]:
        return names_in(subset, self.result.study)

    def within_cap(self, objective: Objective) -> Objective:
        cap = self.constraints.cap
        return lambda priced: np.where(priced.cost <= cap, objective(priced), -np.inf)

    def best(self, objective: Objective) -> PricedSubsets:
        """The best full tally. Ties go to the smaller subset, as in a search's ranking."""
        values = objective(self.full)
        tied = np.flatnonzero(values >= values.max() - 1e-12 * self._typical[0].scale)
        if tied.size == 1:
            return self.full[tied]
        packed = self.full.packed[tied]
        return self.full[tied[np.lexsort((*packed.T, np.bitwise_count(packed).sum(axis=1)))[:1]]]

    def utility(self, priced: PricedSubsets) -> np.ndarray:
        """The study's own objective."""
        return np.where(priced.cost <= self.constraints.cap, priced.utility, -np.inf)

    def winner(self) -> PricedSubsets:
        """The model that an answer is about: the search's winner once that is final, so that all
        answers agree with it, and until then the best that has been scored."""
        result = self.result
        if not result.finished or result.provisional:
            return self.best(self.utility)
        packed = result.tallies.packed[result.ranking.row[0]]
        return self.full[(self.full.packed == packed).all(axis=1)]

    def tally(self, subsets: Sequence[int], rounds: int) -> Steps[np.ndarray]:
        """These subsets' tallies, in order."""
        found = dict[int, np.ndarray]()
        with closing(tally(self._criterion, subsets, rounds, self._pool)) as blocks:
            for block in blocks:
                if block is not None:
                    found.update(zip(block.subsets, block.tallies, strict=True))
                yield
        return np.array([found[subset] for subset in subsets])

    def score(self, subsets: Iterable[int], rounds: int | None = None) -> Steps[None]:
        """Score these subsets, by default in full, unless they have been."""
        rounds = rounds or self._criterion.rounds
        new = [s for s in dict.fromkeys(subsets) if self._rounds.get(s, 0) < rounds]
        self.seconds += self._time(new, rounds)
        for start in range(0, len(new), CAPACITY // 4):
            part = new[start : start + CAPACITY // 4]
            tallies = yield from self.tally(part, rounds)
            priced = self._priced(pack(part, self.constraints.variables), tallies, rounds)
            self._rounds.update(dict.fromkeys(part, rounds))
            if rounds == self._criterion.rounds:
                self.full = PricedSubsets.joined([self.full, priced[self._eligible(priced)]])
            else:
                self._brief = PricedSubsets.joined([self._brief, priced[self._eligible(priced)]])

    def score_all(self, studies: Sequence[Study]) -> Steps[None]:
        """Score all that these studies allow, if that is quick or no slower than the search was."""
        self._studies = list(studies)
        best = self.result.ranking.row[: _SAMPLE // 2].tolist()
        leaders = [self.result.tallies.subsets[row] for row in best]
        yield from self.score([self.constraints.required, *leaders])
        if census(self.constraints).subsets > _LISTABLE:
            return
        wanted = set[int]()
        for study in studies:
            wanted.update(islice(feasible_subsets(Constraints(study)), _LISTABLE + 1))
            if len(wanted) > _LISTABLE:
                return
            yield
        full = self._criterion.rounds
        held = self._rounds
        settled = [subset for subset, rounds in held.items() if rounds == full]
        spent = 3 * self._time(settled, full)
        levels = ("exact", full, _FULL_SECONDS), ("screened", 1, _BRIEF_SECONDS)
        for coverage, rounds, seconds in levels:
            missing = [subset for subset in wanted if held.get(subset, 0) < rounds]
            if self._time(missing, rounds) <= max(seconds, spent):
                yield from self.score(sorted(missing), rounds)
                self.coverage = coverage if rounds < full else "exact"
                return

    def optimize(self, goals: Sequence[Goal]) -> Steps[None]:
        """Score what is needed for `best` to meet these goals."""
        if self.coverage != "searched":
            yield from self.refine_brief([goal.objective for goal in goals])
        elif (proposer := self._criterion.proposer) is self._criterion:
            yield from self._explore(goals)
        elif goals:
            yield from self._shortlist(goals, proposer)

    def _shortlist(self, goals: Sequence[Goal], proposer: Criterion) -> Steps[None]:
        """Let a quick criterion pursue the goals, and score its best few subsets for each."""
        if self._proposing is None:
            unscored = replace(self.result, criterion=proposer, tallies=Tallies())
            self._proposing = WhatIfSearch(unscored, self._payoffs, self._pool)
            yield from self._proposing.score_all(self._studies)
        quick = self._proposing
        yield from quick.score(unpack(self.full.packed))
        yield from quick.optimize(goals)
        leaders = [quick.best(goal.objective).subset(0) for goal in goals]
        each = self._time(list(set(leaders)), self._criterion.rounds)
        count = int(np.clip(_SEARCH_SECONDS / each, 1, _SHORTLIST))
        for goal in goals:
            leaders += unpack(quick.full.packed[highest(goal.objective(quick.full), count)])
        yield from self.score(leaders)

    def refine_brief(self, objectives: Sequence[Objective], latest: int = 0) -> Steps[None]:
        """Give more rounds to the brief tallies that could, but for luck, beat a leader.

        With `latest`, only that many of the newest are considered.
        """
        if self.coverage == "exact" or not (len(self._brief) and objectives):
            return
        margin = yield from self._margin()
        full = self._criterion.rounds

        def unrefined(brief: PricedSubsets) -> PricedSubsets:
            had = np.fromiter(map(self._rounds.get, unpack(brief.packed)), int, len(brief))
            return brief[had == brief.rounds]

        def leads(rows: Any, bounds: np.ndarray) -> np.ndarray:
            hopes = replace(live[rows], payoff=bounds)
            with np.errstate(invalid="ignore"):  # an objective that nothing meets
                ahead = np.array([x(hopes) - x(self.full).max() for x in objectives])
            return np.where(ahead > 0, ahead, 0)

        def score(rows: np.ndarray, _: int, rounds: int) -> Steps[np.ndarray]:
            yield from self.score(subsets := unpack(live.packed[rows]), rounds)
            return self._payoff(live.packed[rows], (yield from self.tally(subsets, rounds)), rounds)

        # A few go straight to full tallies, which raises the bar for the rest.
        live = unrefined(self._brief[-latest:])
        bounds = upper_bounds(live.payoff, live.rounds, full, margin)
        finalists = foremost(leads(slice(None), bounds), _FINALISTS)
        yield from self.score(unpack(live.packed[finalists]))
        if self.coverage == "screened":
            live = unrefined(live)
            yield from refine(live.payoff, live.rounds, full, margin, leads, score, 4 * _FINALISTS)

    def _margin(self) -> Steps[np.ndarray]:
        """How far one round may understate a model, under each set of payoffs."""
        full = self._criterion.rounds
        sample = self.full.packed[:: -(-len(self.full) // _SAMPLE)]
        tallies = yield from self.tally(unpack(sample), full)
        errors = [np.quantile(x[1], 0.75) for x in self._under_each(sample, tallies, full)]
        return _STANDARD_ERRORS * math.sqrt(full) * np.array(errors)

    @cached_property
    def _neighbours(self) -> NeighbourFinder:
        return NeighbourFinder(Problem(self.result.study, self._criterion), self._typical)

    def _explore(self, goals: Sequence[Goal]) -> Steps[None]:
        """Try each leader's most promising neighbours, until none has beaten it in two passes."""
        limit = self.seconds + _SEARCH_SECONDS
        tries = dict[tuple[int, int], int]()
        yield from self.refine_brief([goal.objective for goal in goals])
        for _ in range(_PASSES):
            self._neighbours.learn(PricedSubsets.joined([self.full, self._brief]))
            proposed = list[int]()
            unsettled = []
            for number, goal in enumerate(goals):
                leader = self.best(goal.objective)
                key = number, leader.subset(0)
                tries[key] = tries.get(key, 0) + 1
                if tries[key] <= _TRIES:
                    unsettled.append(goal.objective)
                    proposed += self._neighbours.proposals(
                        goal.objective, goal.column, leader, self._rounds, _PROPOSALS
                    )
                    yield
            if not unsettled:
                return
            yield from self.score(proposed, 1)
            yield from self.refine_brief(unsettled, max(2 * len(proposed), _RECENT))
            if self.seconds > limit:
                return

    def notes(self) -> tuple[str, ...]:
        """The coverage, and any model that has turned out better than the search's winner."""
        result = self.result
        best = self.best(self.utility)
        winner = self.winner()
        first = [result.tallies.subsets[row] for row in result.ranking.row[:1]]
        model = f"the model that buys {listed(self.names(best.subset(0))) or 'nothing'}"
        notes = [COVERAGE[self.coverage]]
        if best.subset(0) != winner.subset(0):
            lead = result.study.money(best.utility[0] - winner.utility[0])
            notes.append(f"The search missed {model}, which scores {lead} a case above its winner.")
        elif [best.subset(0)] != first:
            notes.append(
                f"Further scoring put {model} ahead of the search's winner so far, so it is taken "
                "as the best here."
            )
        return tuple(notes)


def what_if_job(
    result: Result,
    payoffs: Sequence[Payoffs],
    work: Callable[[WhatIfSearch], Steps[T]],
    workers: int | None,
    executor: Any,
) -> Job[T | None]:
    """Run `work` on a what-if search, as a job. Every value but the last is None."""
    with Workers(workers, executor) as pool:
        search = WhatIfSearch(result, payoffs, pool)

        def so_far() -> Snapshot[None]:
            # How much must be scored is known only at the end.
            return Snapshot(None, search.seconds / (search.seconds + _SEARCH_SECONDS))

        yield so_far()
        yield Snapshot((yield from pausing(work(search), so_far)), 1.0)
