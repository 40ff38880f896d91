"""The subsets in a race, and what is believed about each."""

import itertools
from collections import defaultdict

import numpy as np

from frugalfit.scoring.subsets import as_masks, unpack
from frugalfit.selection.optimizers.base import Problem
from frugalfit.selection.optimizers.race.descent import descend
from frugalfit.selection.optimizers.race.surrogate import Surrogate

_NOISE = 0.55
"""The share of a one-round score's scatter about the guess that more rounds would remove."""
_SCOUTS, _ADDITIONS = 12, 16
_FIRST_CLIMBS, _LATER_CLIMBS = 20, 3
_WORK_IN_A_CLIMB = 5e6
"""Guessing at the neighbours of a model of k columns takes about k³ steps."""
_NEIGHBOURS_AT_ONCE = 1 << 17


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest finite values, in order."""
    rows = (
        np.argpartition(-values, count)[:count] if values.size > count else np.arange(values.size)
    )
    rows = rows[np.lexsort((rows, -values[rows]))]
    return rows[np.isfinite(values[rows])]


def _room(reach: int) -> int:
    """How many candidates to keep, when this many are scored or about to be."""
    return 4 * reach + 500


class CandidatePool:
    """Parallel arrays over candidates, which grow outward from the best ones."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._guess = Surrogate(problem)
        self._flips = problem.pack([1 << j for j in problem.optional])
        self._packed = problem.pack([problem.required])
        self._known = {self._packed.tobytes()}
        _, self._theory, self._cost = self._believe(self._packed)
        self._expanded, self._score = np.zeros(1, bool), np.zeros(1)
        self._surprises: defaultdict[int, list[float]] = defaultdict(list)
        self._scatter = 0.0
        self.rounds = np.zeros(1, int)
        """How many rounds each has been scored on."""
        self.belief = self._theory - self._cost
        """Each one's expected utility, from its guess and its score together."""

    @property
    def scored(self) -> int:
        return int(np.count_nonzero(self.rounds))

    def subsets(self, rows: np.ndarray) -> list[int]:
        return unpack(self._packed[rows])

    def leaders(self, count: int) -> np.ndarray:
        return highest(np.where(self.rounds > 0, self.belief, -np.inf), count)

    def variance(self, rounds: np.ndarray) -> np.ndarray:
        """How far the truth may lie from the belief after this many rounds."""
        return np.asarray(self._scatter / (1 / (1 - _NOISE) + rounds / _NOISE))

    def most_promising(self, count: int) -> np.ndarray:
        """The best unscored candidates, after some climbing of the guess alone."""
        if not self.scored:
            self._climb(count, _FIRST_CLIMBS)
            descended = descend(self._problem, self._guess)
            self._admit(descended, _room(count), descended[:1])
        self._climb(self.scored + count, _LATER_CLIMBS)
        return highest(np.where(self.rounds == 0, self.belief, -np.inf), count)

    def _climb(self, reach: int, steps: int) -> None:
        """Expand the `reach` best this many times, or more if there are too few candidates."""
        for climbs in itertools.count():
            best = highest(self.belief, reach)
            unexpanded = best[~self._expanded[best]]
            if not unexpanded.size or (climbs >= steps and reach <= self.rounds.size):
                return
            self._expand(self._affordable(unexpanded), _room(reach))

    def _affordable(self, rows: np.ndarray) -> np.ndarray:
        """The first of these rows, since guessing at a large model's neighbours is slow."""
        columns = as_masks(self._packed[rows], len(self._problem.variables)) @ self._problem.widths
        return rows[: 1 + np.searchsorted(np.cumsum(columns**3.0), _WORK_IN_A_CLIMB)]

    def _expand(self, rows: np.ndarray, room: int) -> None:
        """Add these rows' neighbours: the subsets with one variable more or fewer."""
        self._expanded[rows] = True
        parents = self._packed[rows]
        flips = self._flips
        if len(flips) > _ADDITIONS and len(rows) > _SCOUTS:
            # Most variables help no one. A few parents try them all, to find those that might.
            scouts = self._packed[rows[:: -(-len(rows) // _SCOUTS)]]
            tried = self._admit_all(scouts, flips, room).reshape(len(scouts), -1)
            gains = (tried - self._believe(scouts)[0][:, None]).max(axis=0)
            masks = as_masks(parents, len(self._problem.variables))[:, self._problem.optional]
            owners, dropped = np.nonzero(masks)
            self._admit(parents[owners] ^ flips[dropped], room, parents, owners.copy())
            useful = (np.bitwise_or.reduce(scouts) & flips).any(axis=1)
            useful[highest(np.where(useful, -np.inf, gains), _ADDITIONS)] = True
            flips = flips[useful]
        step = max(_NEIGHBOURS_AT_ONCE // max(len(flips), 1), 1)
        for start in range(0, len(parents), step):
            self._admit_all(parents[start : start + step], flips, room)

    def _believe(
        self, packed: np.ndarray, *hints: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The guessed utility (minus infinity over the cap), with its theory and cost."""
        constraints = self._problem.constraints
        cost = constraints.costs(packed)
        theory = self._guess.theory(packed, *hints)
        belief = self._guess.payoff(packed, theory) - cost
        return np.where(cost <= constraints.cap, belief, -np.inf), theory, cost

    def _admit_all(self, parents: np.ndarray, flips: np.ndarray, room: int) -> np.ndarray:
        """`_admit` every flip of every parent."""
        packed = (parents[:, None] ^ flips).reshape(-1, parents.shape[1])
        return self._admit(packed, room, parents, np.arange(len(parents)).repeat(len(flips)))

    def _admit(self, packed: np.ndarray, room: int, *hints: np.ndarray) -> np.ndarray:
        """Add the new ones that are believed to be among the `room` best. Returns all beliefs."""
        belief, theory, cost = self._believe(packed, *hints)
        floor = np.partition(self.belief, -room)[-room] if self.belief.size > room else -np.inf
        hopeful = np.flatnonzero(belief > floor)
        new = []
        as_bytes = packed[hopeful].view(f"V{packed.shape[1]}").ravel().tolist()
        for row, subset in zip(hopeful.tolist(), as_bytes, strict=True):
            if subset not in self._known:
                self._known.add(subset)
                new.append(row)
        self._packed = np.concatenate([self._packed, packed[new]])
        self._theory, self._cost = (
            np.append(self._theory, theory[new]),
            np.append(self._cost, cost[new]),
        )
        self.belief = np.append(self.belief, belief[new])
        self._expanded, self._score, self.rounds = (
            np.append(column, np.zeros(len(new), column.dtype))
            for column in (self._expanded, self._score, self.rounds)
        )
        return belief

    def record(self, rows: np.ndarray, rounds: int, utilities: np.ndarray) -> None:
        """Take in new scores, and revise every belief."""
        if rounds > 1:
            self._surprises[rounds] += (utilities - self.belief[rows]).tolist()
        self._score[rows], self.rounds[rows] = utilities, rounds
        scored = np.flatnonzero(self.rounds)
        had = self.rounds[scored]
        scores = self._score[scored]
        # All models share their splits and gain from tuning a cutoff on few of them, so each
        # number of rounds has a level of its own.
        for level, surprises in self._surprises.items():
            scores[had == level] -= np.mean(surprises)
        weights = 1 / (1 - _NOISE + _NOISE / had)
        if rounds == 1:
            self._guess.learn(
                self._packed[scored], self._theory[scored], scores + self._cost[scored], weights
            )
            self.belief = self._guess.payoff(self._packed, self._theory) - self._cost
        guesses = (
            self._guess.payoff(self._packed[scored], self._theory[scored]) - self._cost[scored]
        )
        errors = scores - guesses
        self._scatter = float(np.mean(weights * errors**2))
        final = self._problem.splits == self._problem.round  # one round is all that there is
        self.belief[scored] = scores if final else guesses + weights * (1 - _NOISE) * errors
