"""Finding the one penalty of highest score, in as few fits as will do."""

import math
from collections.abc import Callable

from scipy.optimize import minimize_scalar

LIGHTEST = 0.5
"""The lightest penalty of the grid. Lighter ones are tried only if maximum likelihood exists."""
GRID_RATIO = 4.0
"""The ratio between neighbouring penalties of the grid."""
_FIRST = LIGHTEST * GRID_RATIO**5
"""Where the search starts, unless it is given a guess."""
_LEAST = 1e-3
"""How far below the grid the search goes, when it may."""
_PRECISION = 1e-4
"""The relative precision of the best penalty."""
_HOPELESS = 10.0
"""A fall from the best score, on the chi-square scale, that ends the search in one direction."""
_FLAT = 0.003
"""Where the score falls less than this to both neighbours, a rough maximum is as good as any."""


def heaviest(rows: float) -> float:
    """The top of the grid: a penalty at which slopes keep under a fiftieth of their size."""
    return LIGHTEST * GRID_RATIO ** math.ceil(math.log(16 * rows / LIGHTEST, GRID_RATIO))


class LineSearch:
    """Maximises a score of the penalty: on a geometric grid when built, then finely in `maximum`.

    Light penalties come last and are skipped once the score has fallen far, since they are the
    slowest fits on wide data. Given a penalty `near` the best, the search starts there and
    settles for a rough maximum.
    """

    def __init__(self, score: Callable[[float], float], rows: float, near: float | None) -> None:
        self._score = score
        self._top = heaviest(rows)
        self._is_rough = near is not None
        most = GRID_RATIO * self._top
        start = min(_FIRST, self._top) if near is None else min(max(near, LIGHTEST), most)
        self._scores = scores = {start: score(start)}
        if self._is_rough:
            self._bracket(LIGHTEST)
        else:
            while (last := max(scores)) < self._top and self._is_promising(last):
                self._try(last * GRID_RATIO)
        # Splines can give a second, higher peak among the light penalties.
        while (last := min(scores)) > LIGHTEST and self._is_promising(last):
            self._try(max(last / GRID_RATIO, LIGHTEST))

    @property
    def best(self) -> float:
        """The best penalty that has been scored."""
        return max(self._scores, key=self._scores.__getitem__)

    def maximum(self, below_grid: bool) -> float:
        """The penalty of highest score. It can be under `LIGHTEST` only with `below_grid`."""
        lightest = _LEAST if below_grid else LIGHTEST
        best = self.best
        scores = self._scores
        beside = [scores[x] for x in (best / GRID_RATIO, best * GRID_RATIO) if x in scores]
        if self._is_rough or scores[best] - min(beside) < _FLAT:
            self._bracket(lightest)
            self._try(self._vertex())
            return self._vertex()
        low = best / GRID_RATIO if best > LIGHTEST else lightest
        high = best * GRID_RATIO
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

    def _is_promising(self, penalty: float) -> bool:
        return self._scores[penalty] >= self._scores[self.best] - _HOPELESS

    def _try(self, penalty: float) -> None:
        if penalty not in self._scores:
            self._scores[penalty] = self._score(penalty)

    def _bracket(self, lightest: float) -> None:
        """Halve or double until the best has a worse one, or a bound, on each side."""
        scores = self._scores
        most = GRID_RATIO * self._top
        while (best := self.best) == min(scores) > lightest or best == max(scores) < most:
            lighter = best == min(scores) > lightest
            self._try(max(best / 2, lightest) if lighter else min(best * 2, most))

    def _vertex(self) -> float:
        """The top of the parabola in log(penalty) through the best score and its neighbours."""
        penalties = sorted(self._scores)
        best = self.best
        if best in (penalties[0], penalties[-1]):
            return best
        place = penalties.index(best)
        (a, fall_a), (b, fall_b) = (
            (math.log(other / best), self._scores[best] - self._scores[other])
            for other in (penalties[place - 1], penalties[place + 1])
        )
        curvature = b * fall_a - a * fall_b
        return (
            best * math.exp((b * b * fall_a - a * a * fall_b) / (2 * curvature))
            if curvature
            else best
        )
