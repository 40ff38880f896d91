"""A race's candidate subsets, with an estimate of each one's utility."""

import itertools
from collections import defaultdict

import numpy as np

from frugalfit.scoring.subsets import as_masks, unpack
from frugalfit.selection.optimizers.base import Problem
from frugalfit.selection.optimizers.race.surrogate import Surrogate

_NOISE = 0.55
"""The share of a one-round score's variance about the surrogate that more rounds would remove."""
_HOPELESS = 6
"""A neighbour that trails the winner by this many standard deviations is not scored."""
_PROBES = 12
"""About how many of the subsets being expanded try every variable."""
_ADDITIONS = 16
"""How many of the variables that did best in the probes are tried by the other subsets too."""
_FIRST_CLIMBS = 20
"""Steps up the surrogate before anything is scored."""
_LATER_CLIMBS = 3
"""Steps up the surrogate before each batch."""
_WORK_IN_A_CLIMB = 5e6
"""The limit on one step's work, where the neighbours of a model of k columns take about k³."""
_NEIGHBOURS_AT_ONCE = 1 << 17
"""Bounds the memory of one expansion."""


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` highest finite values, highest first."""
    rows = (
        np.argpartition(-values, count)[:count] if values.size > count else np.arange(values.size)
    )
    rows = rows[np.lexsort((rows, -values[rows]))]
    return rows[np.isfinite(values[rows])]


def _capacity(reach: int) -> int:
    """How many candidates to keep, when this many are scored or about to be."""
    return 4 * reach + 500


class CandidatePool:
    """Candidate subsets as rows of parallel arrays. The pool grows outward from its best rows."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._surrogate = Surrogate(problem)
        self._flips = problem.pack([1 << j for j in problem.optional])
        self._packed = problem.pack([problem.required])
        self._seen = {self._packed.tobytes()}
        _, self._approximation, self._cost = self._predict(self._packed)
        self._expanded = np.zeros(1, bool)
        self._score = np.zeros(1)
        self._shifts: defaultdict[int, list[float]] = defaultdict(list)
        """For each number of rounds, how far its scores lay from the estimates before them."""
        self._residual_variance = 0.0
        self.rounds = np.zeros(1, int)
        """How many rounds each has been scored on."""
        self.estimate = self._approximation - self._cost
        """Each one's expected utility, from the surrogate and its score together."""

    @property
    def scored(self) -> int:
        return int(np.count_nonzero(self.rounds))

    def subsets(self, rows: np.ndarray) -> list[int]:
        return unpack(self._packed[rows])

    def leaders(self, count: int) -> np.ndarray:
        """The rows of the best candidates that have been scored."""
        return highest(np.where(self.rounds > 0, self.estimate, -np.inf), count)

    def variance(self, rounds: np.ndarray) -> np.ndarray:
        """The variance of a true utility about its estimate, after this many rounds."""
        return np.asarray(self._residual_variance / (1 / (1 - _NOISE) + rounds / _NOISE))

    def most_promising(self, count: int) -> np.ndarray:
        """The rows of the best unscored candidates, after some hill climbing on the surrogate."""
        if not self.scored:
            self._climb(count, _FIRST_CLIMBS)
            eliminated = self._surrogate.eliminate_backward()
            self._add(eliminated, _capacity(count), eliminated[:1])
        self._climb(self.scored + count, _LATER_CLIMBS)
        return highest(np.where(self.rounds == 0, self.estimate, -np.inf), count)

    def winner(self, rounds: int) -> int:
        """The row with the highest score on this many rounds."""
        return int(np.where(self.rounds == rounds, self._score, -np.inf).argmax())

    def near(self, row: int, rounds: int, count: int) -> np.ndarray:
        """Rows within two changes of this one that lack so many rounds: those that only drop a
        variable from it, and then those that could be the best."""
        centre = self._packed[[row]]
        self._add_neighbours(centre, self._flips, self.rounds.size + 1)
        changes = np.bitwise_count(self._packed ^ centre).sum(axis=1)
        drops = (changes == 1) & ~(self._packed & ~centre).any(axis=1)
        doubt = np.sqrt(self.variance(self.rounds))
        hopeful = (changes <= 2) & (self.estimate + _HOPELESS * doubt > self.estimate[row])
        merit = np.where(hopeful, self.estimate + doubt, -np.inf)
        merit[drops] = self.estimate[drops] + self._problem.payoffs.scale
        return highest(np.where(self.rounds < rounds, merit, -np.inf), count)

    def _climb(self, reach: int, steps: int) -> None:
        """Expand the `reach` best this many times, or more if there are too few candidates."""
        for climbs in itertools.count():
            best = highest(self.estimate, reach)
            unexpanded = best[~self._expanded[best]]
            if not unexpanded.size or (climbs >= steps and reach <= self.rounds.size):
                return
            self._expand(self._affordable(unexpanded), _capacity(reach))

    def _affordable(self, rows: np.ndarray) -> np.ndarray:
        """As many of these rows as one step can expand, since large models' neighbours are slow."""
        columns = as_masks(self._packed[rows], len(self._problem.variables)) @ self._problem.widths
        return rows[: 1 + np.searchsorted(np.cumsum(columns**3.0), _WORK_IN_A_CLIMB)]

    def _expand(self, rows: np.ndarray, capacity: int) -> None:
        """Add these rows' neighbours: the subsets with one variable more or fewer."""
        self._expanded[rows] = True
        parents = self._packed[rows]
        flips = self._flips
        if len(flips) > _ADDITIONS and len(rows) > _PROBES:
            # Most variables help no one. A few parents try them all, to find those that might.
            probes = self._packed[rows[:: -(-len(rows) // _PROBES)]]
            tried = self._add_neighbours(probes, flips, capacity).reshape(len(probes), -1)
            gains = (tried - self._predict(probes)[0][:, None]).max(axis=0)
            masks = as_masks(parents, len(self._problem.variables))[:, self._problem.optional]
            owners, dropped = np.nonzero(masks)
            self._add(parents[owners] ^ flips[dropped], capacity, parents, owners.copy())
            useful = (np.bitwise_or.reduce(probes) & flips).any(axis=1)
            useful[highest(np.where(useful, -np.inf, gains), _ADDITIONS)] = True
            flips = flips[useful]
        step = max(_NEIGHBOURS_AT_ONCE // max(len(flips), 1), 1)
        for start in range(0, len(parents), step):
            self._add_neighbours(parents[start : start + step], flips, capacity)

    def _predict(
        self, packed: np.ndarray, *hints: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The surrogate's utility (minus infinity over the cap), approximation and cost."""
        constraints = self._problem.constraints
        cost = constraints.costs(packed)
        approximation = self._surrogate.approximate(packed, *hints)
        estimate = self._surrogate.payoff(packed, approximation) - cost
        return np.where(cost <= constraints.cap, estimate, -np.inf), approximation, cost

    def _add_neighbours(self, parents: np.ndarray, flips: np.ndarray, capacity: int) -> np.ndarray:
        """`_add` every flip of every parent."""
        packed = (parents[:, None] ^ flips).reshape(-1, parents.shape[1])
        return self._add(packed, capacity, parents, np.arange(len(parents)).repeat(len(flips)))

    def _add(self, packed: np.ndarray, capacity: int, *hints: np.ndarray) -> np.ndarray:
        """Add the new subsets that seem to be among the `capacity` best. Return all estimates."""
        estimate, approximation, cost = self._predict(packed, *hints)
        floor = (
            np.partition(self.estimate, -capacity)[-capacity]
            if self.estimate.size > capacity
            else -np.inf
        )
        contenders = np.flatnonzero(estimate > floor)
        new = []
        as_bytes = packed[contenders].view(f"V{packed.shape[1]}").ravel().tolist()
        for row, subset in zip(contenders.tolist(), as_bytes, strict=True):
            if subset not in self._seen:
                self._seen.add(subset)
                new.append(row)
        self._packed = np.concatenate([self._packed, packed[new]])
        self._approximation = np.append(self._approximation, approximation[new])
        self._cost = np.append(self._cost, cost[new])
        self.estimate = np.append(self.estimate, estimate[new])
        self._expanded = np.append(self._expanded, np.zeros(len(new), bool))
        self._score = np.append(self._score, np.zeros(len(new)))
        self.rounds = np.append(self.rounds, np.zeros(len(new), int))
        return estimate

    def record(self, rows: np.ndarray, rounds: int, utilities: np.ndarray, correct: bool) -> None:
        """Take in new scores and revise the estimates. `correct` goes to `Surrogate.learn`."""
        if rounds > 1:
            self._shifts[rounds] += (utilities - self.estimate[rows]).tolist()
        self._score[rows] = utilities
        self.rounds[rows] = rounds
        scored = np.flatnonzero(self.rounds)
        had = self.rounds[scored]
        scores = self._score[scored]
        # All models share their splits and gain from tuning a cutoff on few of them, so each
        # number of rounds has a level of its own.
        for level, shifts in self._shifts.items():
            scores[had == level] -= np.mean(shifts)
        weights = 1 / (1 - _NOISE + _NOISE / had)
        packed = self._packed[scored]
        approximation = self._approximation[scored]
        cost = self._cost[scored]
        if rounds == 1:
            self._surrogate.learn(packed, approximation, scores + cost, weights, correct)
            self.estimate = self._surrogate.payoff(self._packed, self._approximation) - self._cost
        predictions = self._surrogate.payoff(packed, approximation) - cost
        errors = scores - predictions
        self._residual_variance = float(np.mean(weights * errors**2))
        final = self._problem.splits == self._problem.round  # one round is all that there is
        self.estimate[scored] = scores if final else predictions + weights * (1 - _NOISE) * errors
