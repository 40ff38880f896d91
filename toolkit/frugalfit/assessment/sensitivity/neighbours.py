"""Guessing which unscored subsets might answer a question better than its leader does."""

from collections.abc import Container, Sequence
from copy import copy

import numpy as np

from frugalfit.assessment.sensitivity.priced import Offers, Question
from frugalfit.scoring.subsets import from_positions, unpack
from frugalfit.selection.optimizers.base import Problem
from frugalfit.selection.optimizers.race.pool import highest
from frugalfit.selection.optimizers.race.surrogate import Surrogate
from frugalfit.studies.payoffs import Payoffs

_MOVES = 16
_LESSONS = 1500


class Scout:
    """The race's guess, for each set of payoffs."""

    def __init__(self, problem: Problem, payoffs: Sequence[Payoffs]) -> None:
        self._problem = problem
        self._guesses = []
        problem.explained(problem.pack([0]))  # so that the copies share its cross-products
        for amounts in payoffs:
            view = copy(problem)
            view.payoffs = amounts
            self._guesses.append(Surrogate(view))
        self._flips = problem.pack([1 << j for j in problem.optional])
        fee_of = problem.costs.fee_of
        optional = problem.constraints.optional
        sharers = [np.flatnonzero(fee_of == fee) for fee in range(problem.costs.fees.size)]
        self._bundles = problem.pack([from_positions(group) & optional for group in sharers])

    def learn(self, offers: Offers) -> None:
        lessons = offers[np.argsort(-offers.rounds, kind="stable")[:_LESSONS]]
        for guess, payoff in zip(self._guesses, lessons.payoff.T, strict=True):
            weights = np.sqrt(lessons.rounds / lessons.rounds.min())
            guess.learn(lessons.packed, guess.theory(lessons.packed), payoff, weights)

    def proposals(
        self, question: Question, column: int, leader: Offers, seen: Container[int], count: int
    ) -> list[int]:
        """The most promising new subsets, a few moves from the leader or up the guess from it."""
        guess = self._guesses[column]
        start = leader.packed
        error = leader.payoff[0, column] - guess.payoff(start, guess.theory(start))[0]

        def guessed(packed: np.ndarray) -> Offers:
            theory = guess.theory(packed, start)
            payoff = guess.payoff(packed, theory) + error
            columns = np.broadcast_to(payoff[:, None], (payoff.size, len(self._guesses)))
            cost = self._problem.constraints.costs(packed)
            return Offers(packed, cost, columns, np.zeros(payoff.size, int))

        # A shared fee is saved only by dropping all its variables, and may pay only with several.
        moves = np.concatenate([self._flips, self._bundles & start, self._bundles & ~start])
        moves = moves[moves.any(axis=1)]
        near = guessed(start ^ moves)
        values = question(near)
        # An addition that breaks the cap may still do well in a swap.
        merit = np.where(np.isfinite(values), values, near.payoff[:, column] - near.cost)
        drops = (moves & start).any(axis=1)
        sides = [highest(np.where(side, merit, -np.inf), _MOVES // 2) for side in (drops, ~drops)]
        moves = moves[np.concatenate(sides)]
        first, second = np.triu_indices(len(moves), 1)
        pairs = guessed(start ^ (moves[first] | moves[second]))
        packed, found = [near.packed, pairs.packed], [values, question(pairs)]
        height = question(leader)[0]
        while found[-1].size and found[-1].max() > height and len(found) < _MOVES:
            height = found[-1].max()
            step = guessed(packed[-1][found[-1].argmax()] ^ moves)
            packed.append(step.packed)
            found.append(question(step))
        ranked = unpack(np.concatenate(packed)[highest(np.concatenate(found), 8 * count)])
        return [subset for subset in dict.fromkeys(ranked) if subset not in seen][:count]
