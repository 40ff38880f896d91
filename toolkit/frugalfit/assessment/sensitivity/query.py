"""Finding the best model for questions that the search was not asked, such as at other prices.

Only full tallies answer a question. A brief one, which may be high by luck, and a guess only
decide what is scored next. The work is planned by formula, so the answers repeat on any machine.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from frugalfit.assessment.sensitivity.neighbours import Scout
from frugalfit.assessment.sensitivity.priced import Offers, Question, kept
from frugalfit.kernels.tallies import COUNT_ROWS
from frugalfit.runs.jobs import Job, Snapshot, Steps, pausing
from frugalfit.runs.workers import Workers
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import Constraints, names_in, pack, unpack
from frugalfit.scoring.tallies import CAPACITY, Tallies
from frugalfit.selection.feasible import census, feasible_subsets
from frugalfit.selection.optimizers.base import Problem
from frugalfit.selection.optimizers.race.pool import highest
from frugalfit.selection.result import Result
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.study import Study
from frugalfit.wording import listed

T = TypeVar("T")

COVERAGE = {
    "exact": "Every subset that matters was scored in full.",
    "screened": "Every subset that matters was scored briefly, and the contenders in full.",
    "searched": "There are too many subsets to score, so these are the best that were found.",
}
_LISTABLE = 1 << 17
_FULL_SECONDS, _BRIEF_SECONDS, _SEARCH_SECONDS = 0.5, 2.0, 2.0
"""What may be spent on scoring all subsets in full, or all briefly, and on each exploration."""
_STANDARD_ERRORS = 2.5
_KEPT_TALLIES = 2 * CAPACITY
_WITNESSES, _RECENT = 40, 2000
_PROPOSALS, _FINALISTS, _PATIENCE, _PASSES = 16, 4, 2, 12


@dataclass(frozen=True)
class Ask:
    question: Question
    column: int = 0
    """Which of the survey's payoffs it reads."""


class Survey:
    """A result's tallies under one or more sets of payoffs, and whatever more must be scored."""

    def __init__(self, result: Result, payoffs: Sequence[Payoffs], pool: Workers) -> None:
        study, ledger = result.study, result.tallies
        self.result = result
        self._payoffs = payoffs
        self._pool = pool
        self.constraints = Constraints(study)
        self._criterion = result.criterion
        self._pricers = [
            self._criterion.pricer(study.replace(payoffs=amounts), result.recipe.cutoff)
            for amounts in payoffs
        ]
        self.coverage = "searched"
        self.seconds = 0.0
        self._tallies = kept(result, "tallies", dict[tuple[int, int], np.ndarray])
        nothing = self._offers(pack([], len(study.variables)), self._criterion.blank(0), 1)
        made = [self._offers(block.packed, block.tallies, block.rounds) for block in ledger.blocks]
        offers = Offers.joined([nothing, *made])[ledger.latest]
        self._rounds = dict(zip(unpack(offers.packed), offers.rounds.tolist(), strict=True))
        offers = offers[self._eligible(offers)]
        complete = offers.rounds == self._criterion.rounds
        self.full, self._brief = offers[complete], offers[~complete]
        """`full` has every full tally that meets `required` and `excluded`, over the cap or not."""

    def _offers(self, packed: np.ndarray, tallies: np.ndarray, rounds: int) -> Offers:
        payoff = np.column_stack([pricer(tallies, 1)[0] for pricer in self._pricers])
        return Offers(packed, self.constraints.costs(packed), payoff, np.full(len(packed), rounds))

    def _eligible(self, offers: Offers) -> np.ndarray:
        return self.constraints.allow_each(offers.packed, np.zeros(len(offers)))

    def _time(self, subsets: Sequence[int], rounds: int) -> float:
        sizes = np.fromiter(map(int.bit_count, subsets), int, len(subsets))
        counts = enumerate(np.bincount(sizes).tolist())
        return sum(count * self._criterion.seconds(size, rounds) for size, count in counts)

    def names(self, subset: int) -> tuple[str, ...]:
        return names_in(subset, self.result.study)

    def within_cap(self, question: Question) -> Question:
        cap = self.constraints.cap
        return lambda offers: np.where(offers.cost <= cap, question(offers), -np.inf)

    def leader(self, question: Question) -> Offers:
        """The best full tally. Ties go to the smaller subset, as in a search's ranking."""
        values = question(self.full)
        tied = np.flatnonzero(values >= values.max() - 1e-12 * self._payoffs[0].scale)
        if tied.size == 1:
            return self.full[tied]
        packed = self.full.packed[tied]
        return self.full[tied[np.lexsort((*packed.T, np.bitwise_count(packed).sum(axis=1)))[:1]]]

    def tally(self, subsets: Sequence[int], rounds: int) -> Steps[np.ndarray]:
        """Each is made once, however often prices change."""
        found = {subset: self._tallies.get((subset, rounds)) for subset in subsets}
        if missing := [subset for subset, tally in found.items() if tally is None]:
            if len(self._tallies) > _KEPT_TALLIES:
                self._tallies.clear()
            pricer = self._pricers[0]
            scorer = Scorer(self._criterion, pricer, self.constraints, self._pool, Tallies())
            yield from scorer.score(missing, rounds)
            # No standard error is asked of a brief tally, so its counts are enough to keep.
            rows = None if rounds == self._criterion.rounds else COUNT_ROWS
            for block in scorer.tallies.blocks:
                for subset, tally in zip(block.subsets, block.tallies[:, :rows], strict=True):
                    found[subset] = self._tallies[subset, rounds] = tally.copy()
        return np.array([found[subset] for subset in subsets])

    def score(self, subsets: Iterable[int], rounds: int | None = None) -> Steps[None]:
        """Take in these subsets, by default in full."""
        rounds = rounds or self._criterion.rounds
        new = [s for s in dict.fromkeys(subsets) if self._rounds.get(s, 0) < rounds]
        self.seconds += self._time(new, rounds)
        for start in range(0, len(new), CAPACITY // 4):
            part = new[start : start + CAPACITY // 4]
            tallies = yield from self.tally(part, rounds)
            offers = self._offers(pack(part, self.constraints.variables), tallies, rounds)
            self._rounds.update(dict.fromkeys(part, rounds))
            if rounds == self._criterion.rounds:
                self.full = Offers.joined([self.full, offers[self._eligible(offers)]])
            else:
                self._brief = Offers.joined([self._brief, offers[self._eligible(offers)]])

    def cover(self, studies: Iterable[Study]) -> Steps[None]:
        """Score all that these studies allow, if that is quick or no slower than the search was."""
        best = self.result.ranking.row[: _WITNESSES // 2].tolist()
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

    def settle(self, asks: Sequence[Ask]) -> Steps[None]:
        """Score what is needed for `leader` to answer these questions."""
        if self.coverage == "searched":
            yield from self._explore(asks)
        else:
            yield from self.confirm([ask.question for ask in asks])

    def confirm(self, questions: Sequence[Question], latest: int = 0) -> Steps[None]:
        """Give more rounds to the brief tallies that could, but for luck, beat a leader.

        With `latest`, only that many of the newest are considered.
        """
        if self.coverage == "exact" or not len(self._brief):
            return
        luck = yield from self._luck()
        full = self._criterion.rounds
        screened = self.coverage == "screened"
        live = self._brief[-latest:]
        count = _FINALISTS
        while True:
            had = np.fromiter(map(self._rounds.get, unpack(live.packed)), int, len(live))
            live = live[had == live.rounds]
            doubt = np.outer(np.sqrt(1 / live.rounds - 1 / full), luck)
            hopes = replace(live, payoff=live.payoff + doubt)
            chosen = np.zeros(len(live), bool)
            contending = chosen.copy()
            for question in questions:
                values = question(hopes)
                ahead = np.flatnonzero(values > question(self.full).max())
                contending[ahead] = chosen[ahead[highest(values[ahead], count)]] = True
            # The first few go straight to full tallies, which raises the bar for the rest.
            levels = np.minimum(live.rounds * (full if count == _FINALISTS else 4), full)
            known = len(self._brief)
            for level in np.unique(levels[chosen]).tolist():
                yield from self.score(unpack(live.packed[chosen & (levels == level)]), level)
            if not (screened and chosen.any()):
                return
            live = Offers.joined([live[contending], self._brief[known:]])
            count = 4 * count

    def _luck(self) -> Steps[np.ndarray]:
        """How far one round may understate a model, under each set of payoffs."""
        full = self._criterion.rounds
        witnesses = self.full.packed[:: -(-len(self.full) // _WITNESSES)]
        tallies = yield from self.tally(unpack(witnesses), full)
        errors = [np.quantile(pricer(tallies, full)[1], 0.75) for pricer in self._pricers]
        return _STANDARD_ERRORS * math.sqrt(full) * np.array(errors)

    @cached_property
    def _scout(self) -> Scout:
        return Scout(Problem(self.result.study, self._criterion), self._payoffs)

    def _explore(self, asks: Sequence[Ask]) -> Steps[None]:
        """Try each leader's most promising neighbours, until it has seen them off twice."""
        limit = self.seconds + _SEARCH_SECONDS
        tries = dict[tuple[int, int], int]()
        yield from self.confirm([ask.question for ask in asks])
        for _ in range(_PASSES):
            self._scout.learn(Offers.joined([self.full, self._brief]))
            proposed = list[int]()
            open_questions = []
            for number, ask in enumerate(asks):
                leader = self.leader(ask.question)
                key = number, leader.subset(0)
                tries[key] = tries.get(key, 0) + 1
                if tries[key] <= _PATIENCE:
                    open_questions.append(ask.question)
                    proposed += self._scout.proposals(
                        ask.question, ask.column, leader, self._rounds, _PROPOSALS
                    )
                    yield
            if not open_questions:
                return
            yield from self.score(proposed, 1)
            yield from self.confirm(open_questions, max(2 * len(proposed), _RECENT))
            if self.seconds > limit:
                return

    def notes(self, best: Offers) -> tuple[str, ...]:
        """Says so if this model, the best at the study's own prices, is not the search's winner."""
        ranking = self.result.ranking
        subset = best.subset(0)
        if len(ranking) and self.result.tallies.subsets[ranking.row[0]] == subset:
            return ()
        return (
            f"Further scoring put the model that buys {listed(self.names(subset)) or 'nothing'} "
            "ahead of the search's winner, so it is taken as the best here.",
        )


def surveying(
    result: Result,
    payoffs: Sequence[Payoffs],
    work: Callable[[Survey], Steps[T]],
    workers: int | None,
    executor: Any,
) -> Job[T | None]:
    """Work on a survey as a job. Every value but the last is None."""
    with Workers(workers, executor) as pool:
        survey = Survey(result, payoffs, pool)

        def so_far() -> Snapshot[None]:
            # How much must be scored is known only at the end.
            return Snapshot(None, survey.seconds / (survey.seconds + _SEARCH_SECONDS))

        yield so_far()
        yield Snapshot((yield from pausing(work(survey), so_far)), 1.0)
