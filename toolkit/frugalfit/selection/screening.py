"""Screening: score many subsets briefly, and spend further rounds only on those that could win."""

import math
from collections.abc import Callable

import numpy as np

from frugalfit.runs.jobs import Steps, pausing
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import feasible_subsets

TOP_K = 100
"""How many of the best models a screening ranks exactly, unless it is asked for fewer."""
_SPARE_LEADERS = 50
_STANDARD_ERRORS = 3.0
_GROWTH = 4
"""Each stage has this many times the rounds of the one before."""


def upper_bounds(
    scores: np.ndarray, rounds: np.ndarray, full: int, margin: float | np.ndarray
) -> np.ndarray:
    """How high scores from some rounds may be on `full`, if one round can be off by `margin`."""
    return np.asarray(scores + np.multiply.outer(np.sqrt(1 / rounds - 1 / full), margin))


def foremost(leads: np.ndarray, count: int | None = None) -> np.ndarray:
    """Which columns have a positive lead on some line, and one of its `count` largest."""
    ahead = leads > 0
    if count is not None and count < leads.shape[1]:
        ahead &= leads >= np.partition(leads, -count)[:, [-count]]
    return np.asarray(ahead.any(axis=0))


def refine(
    scores: np.ndarray,
    rounds: np.ndarray,
    full: int,
    margin: float | np.ndarray,
    leads: Callable[[np.ndarray, np.ndarray], np.ndarray],
    score: Callable[[np.ndarray, int, int], Steps[np.ndarray]],
    batch: int | None = None,
) -> Steps[None]:
    """Give more rounds to briefly scored subsets, until each has `full` or is out of contention.

    Row i of `scores` comes from `rounds[i]` rounds. `leads(rows, bounds)` says how far those rows
    would be above each bar, one bar to a line, if their scores were at their `upper_bounds`.
    `score(rows, had, wanted)` gives their scores on more rounds.

    Where full scores raise the bars, give a `batch`. Only so many contenders for each bar go on at
    first, and more at each stage, so that the rest may drop out unscored.
    """
    scores = scores.copy()
    rounds = rounds.copy()
    rows = np.arange(rounds.size)
    while (rows := rows[rounds[rows] < full]).size:
        ahead = leads(rows, upper_bounds(scores[rows], rounds[rows], full, margin))
        advancing = rows[foremost(ahead, batch)]
        rows = rows[foremost(ahead)]
        batch = batch and _GROWTH * batch
        for had in np.unique(rounds[advancing])[::-1].tolist():
            part = advancing[rounds[advancing] == had]
            rounds[part] = wanted = min(_GROWTH * had, full)
            scores[part] = yield from score(part, had, wanted)


class Screening:
    """Scores every allowed subset on one round, and refines those that could be in the top k."""

    def __init__(self, scorer: Scorer, top_k: int = TOP_K) -> None:
        self.evaluations = 0
        self.fraction = 0.0
        self._scorer = scorer
        self._top_k = top_k

    def steps(self) -> Steps[None]:
        full = self._scorer.criterion.rounds
        subsets = np.array(list(feasible_subsets(self._scorer.constraints)), object)
        utilities = yield from self._score(subsets, 0, 1, until=0.6)
        if full == 1:
            return
        # The apparent leaders show how high the bar is, and how far one round can mislead.
        order = np.argsort(-utilities, kind="stable")
        leaders, rest = np.split(order, [self._top_k + _SPARE_LEADERS])
        settled = yield from self._score(subsets[leaders], 1, full, until=0.7)
        bar = np.sort(settled)[-min(self._top_k, settled.size)]
        error = self._scorer.standard_errors(subsets[leaders].tolist()).max() * math.sqrt(full)

        def score(rows: np.ndarray, had: int, wanted: int) -> Steps[np.ndarray]:
            return self._score(subsets[rest[rows]], had, wanted, 0.7 + 0.3 * math.log(wanted, full))

        def leads(_: np.ndarray, bounds: np.ndarray) -> np.ndarray:
            return np.asarray(bounds[None] >= bar)

        rounds = np.ones(rest.size, int)
        margin = _STANDARD_ERRORS * error
        yield from refine(utilities[rest], rounds, full, margin, leads, score)

    def _score(self, subsets: np.ndarray, had: int, rounds: int, until: float) -> Steps[np.ndarray]:
        """One stage, during which `fraction` rises to `until`. Only the added rounds count."""
        scorer = self._scorer
        work = max(subsets.size * rounds * scorer.criterion.splits_per_round, 1)
        evaluations, fraction, tallied = self.evaluations, self.fraction, scorer.tallied

        def count() -> None:
            done = scorer.tallied - tallied
            self.evaluations = evaluations + done * (rounds - had) // rounds
            self.fraction = fraction + (until - fraction) * done / work

        utilities = yield from pausing(scorer.score(subsets.tolist(), rounds), count)
        count()
        return np.array(utilities)
