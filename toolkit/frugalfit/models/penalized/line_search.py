"""Finding the one penalty of highest score, in as few fits as will do."""

import math
from collections.abc import Callable

from scipy.optimize import minimize_scalar

LIGHTEST = 0.5
"""The lowest rung. A lighter penalty needs maximum likelihood to exist."""
RUNG = 4.0
_FIRST = LIGHTEST * RUNG**5
_LEAST = 1e-3
_PRECISION = 1e-4
_HOPELESS = 10.0
"""A fall from the best score, on the chi-square scale, that ends the search in one direction."""
_FLAT = 0.003
"""Where the score falls less than this to the next rungs, a rough peak is as good as any."""


def heaviest(rows: float) -> float:
    """A rung so high that slopes keep under a fiftieth of their size."""
    return LIGHTEST * RUNG ** math.ceil(math.log(16 * rows / LIGHTEST, RUNG))


class Ladder:
    """Scores rungs at once, and `peak` then looks between them.

    It walks to the light penalties last, which spares wide data its slowest fits. Given a penalty
    that is `near` the best, it sets out from there, and the peak is a rough one.
    """

    def __init__(self, score: Callable[[float], float], rows: float, near: float | None) -> None:
        self._score = score
        self._top = heaviest(rows)
        self._is_rough = near is not None
        most = RUNG * self._top
        start = min(_FIRST, self._top) if near is None else min(max(near, LIGHTEST), most)
        self._scores = scores = {start: score(start)}
        if self._is_rough:
            self._bracket(LIGHTEST)
        else:
            while (last := max(scores)) < self._top and self._has_hope(last):
                self._try(last * RUNG)
        # Splines can give a second, higher peak among the light penalties.
        while (last := min(scores)) > LIGHTEST and self._has_hope(last):
            self._try(max(last / RUNG, LIGHTEST))

    @property
    def best(self) -> float:
        return max(self._scores, key=self._scores.__getitem__)

    def peak(self, may_vanish: bool) -> float:
        """No lighter than the lowest rung, unless the penalty `may_vanish`."""
        lightest = _LEAST if may_vanish else LIGHTEST
        best = self.best
        scores = self._scores
        beside = [scores[x] for x in (best / RUNG, best * RUNG) if x in scores]
        if self._is_rough or scores[best] - min(beside) < _FLAT:
            self._bracket(lightest)
            self._try(self._vertex())
            return self._vertex()
        low = best / RUNG if best > LIGHTEST else lightest
        high = best * RUNG
        # Brent's method would creep up to a bound in twenty fits.
        if best == low and self._scores[low] >= self._score(low * (1 + 10 * _PRECISION)):
            return low
        if best == self._top and self._score(high) >= self._score(high * (1 - 10 * _PRECISION)):
            return high
        found = minimize_scalar(
            lambda power: -self._score(math.exp(power)),
            bounds=(math.log(low), math.log(high)),
            options={"xatol": _PRECISION},
        )
        return math.exp(found.x)

    def _has_hope(self, penalty: float) -> bool:
        return self._scores[penalty] >= self._scores[self.best] - _HOPELESS

    def _try(self, penalty: float) -> None:
        if penalty not in self._scores:
            self._scores[penalty] = self._score(penalty)

    def _bracket(self, lightest: float) -> None:
        """Halve or double until the best has a worse one, or a bound, on each side."""
        scores = self._scores
        most = RUNG * self._top
        while (best := self.best) == min(scores) > lightest or best == max(scores) < most:
            lighter = best == min(scores) > lightest
            self._try(max(best / 2, lightest) if lighter else min(best * 2, most))

    def _vertex(self) -> float:
        """Of the parabola, in the logarithm of the penalty, through the best and its neighbours."""
        penalties = sorted(self._scores)
        best = self.best
        if best in (penalties[0], penalties[-1]):
            return best
        place = penalties.index(best)
        (a, fall_a), (b, fall_b) = (
            (math.log(other / best), self._scores[best] - self._scores[other])
            for other in (penalties[place - 1], penalties[place + 1])
        )
        bend = b * fall_a - a * fall_b
        return best * math.exp((b * b * fall_a - a * a * fall_b) / (2 * bend)) if bend else best
