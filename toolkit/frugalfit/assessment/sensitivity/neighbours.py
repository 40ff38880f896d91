"""Finding unscored subsets that may do better on an objective than the best one so far."""

from collections.abc import Container, Sequence
from copy import copy

import numpy as np

from frugalfit.assessment.sensitivity.priced import Objective, PricedSubsets
from frugalfit.scoring.subsets import from_positions, unpack
from frugalfit.selection.optimizers.base import Problem
from frugalfit.selection.optimizers.race.pool import highest
from frugalfit.selection.optimizers.race.surrogate import Surrogate
from frugalfit.studies.payoffs import Payoffs

_MOVES = 16
_TRAINING_SUBSETS = 1500


class NeighbourFinder:
    """Holds a surrogate model, as the race uses, for each set of payoffs."""

    def __init__(self, problem: Problem, payoffs: Sequence[Payoffs]) -> None:
        self._problem = problem
        self._surrogates = []
        problem.explained(problem.pack([0]))  # so that the copies share its cross-products
        for amounts in payoffs:
            view = copy(problem)
            view.payoffs = amounts
            self._surrogates.append(Surrogate(view))
        self._flips = problem.pack([1 << j for j in problem.optional])
        fee_of = problem.costs.fee_of
        optional = problem.constraints.optional
        sharers = [np.flatnonzero(fee_of == fee) for fee in range(problem.costs.fees.size)]
        self._bundles = problem.pack([from_positions(group) & optional for group in sharers])

    def learn(self, priced: PricedSubsets) -> None:
        training = priced[np.argsort(-priced.rounds, kind="stable")[:_TRAINING_SUBSETS]]
        for surrogate, payoff in zip(self._surrogates, training.payoff.T, strict=True):
            weights = np.sqrt(training.rounds / training.rounds.min())
            surrogate.learn(
                training.packed, surrogate.approximate(training.packed), payoff, weights
            )

    def proposals(
        self,
        objective: Objective,
        column: int,
        leader: PricedSubsets,
        seen: Container[int],
        count: int,
    ) -> list[int]:
        """The most promising new subsets, a few moves from the leader or uphill from it."""
        surrogate = self._surrogates[column]
        start = leader.packed
        error = leader.payoff[0, column] - surrogate.payoff(start, surrogate.approximate(start))[0]

        def guessed(packed: np.ndarray) -> PricedSubsets:
            rough = surrogate.approximate(packed, start)
            payoff = surrogate.payoff(packed, rough) + error
            columns = np.broadcast_to(payoff[:, None], (payoff.size, len(self._surrogates)))
            cost = self._problem.constraints.costs(packed)
            return PricedSubsets(packed, cost, columns, np.zeros(payoff.size, int))

        # A shared fee is saved only by dropping all its variables, and may pay only with several.
        moves = np.concatenate([self._flips, self._bundles & start, self._bundles & ~start])
        moves = moves[moves.any(axis=1)]
        near = guessed(start ^ moves)
        values = objective(near)
        # An addition that breaks the cap may still do well in a swap.
        merit = np.where(np.isfinite(values), values, near.payoff[:, column] - near.cost)
        drops = (moves & start).any(axis=1)
        sides = [highest(np.where(side, merit, -np.inf), _MOVES // 2) for side in (drops, ~drops)]
        moves = moves[np.concatenate(sides)]
        first, second = np.triu_indices(len(moves), 1)
        pairs = guessed(start ^ (moves[first] | moves[second]))
        packed, found = [near.packed, pairs.packed], [values, objective(pairs)]
        height = objective(leader)[0]
        while found[-1].size and found[-1].max() > height and len(found) < _MOVES:
            height = found[-1].max()
            step = guessed(packed[-1][found[-1].argmax()] ^ moves)
            packed.append(step.packed)
            found.append(objective(step))
        ranked = unpack(np.concatenate(packed)[highest(np.concatenate(found), 8 * count)])
        return [subset for subset in dict.fromkeys(ranked) if subset not in seen][:count]
