"""The lines of a card: which bands to use, and how many whole points each is worth."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from frugalfit.decisions.cases.case_mix import Margin, in_steps
from frugalfit.decisions.predictors import LeafPredictor, Predictor
from frugalfit.studies.codings import Category, Coding

_CUT_SHARES = np.array([0.002, 0.005, 0.01, 0.02, *np.linspace(0.04, 0.96, 24), 0.98, 0.99, 0.998])
_PAIR_SHARES = np.linspace(0.15, 0.85, 5)
_MOST_PAIRS = 6
_MOST_PAIR_LINES = 4
_WORTH_A_LINE = 0.001
"""The share of the variance of the log odds that a further band must explain."""
_FEWEST_POINTS = 3
_TOLERATED = 1.15
"""Smaller points are preferred while their squared error is within this factor of the least."""
_PAIR_HANDICAP = 3
"""A pair is harder to use than a band, and must explain this many times as much."""
_PAIR = -1
"""The owner of a line that has two bands. It indexes the place after the last variable."""


class Band(NamedTuple):
    """A variable's values from `low` to below `high`, or its blanks if those are NaN.

    A category's values are its levels' indexes.
    """

    variable: int
    low: float
    high: float

    @property
    def is_blank(self) -> bool:
        return math.isnan(self.low)

    def holds(self, values: np.ndarray) -> np.ndarray:
        """For cases given as by `Encoding.values`."""
        own = values[self.variable]
        return np.isnan(own) if self.is_blank else (own >= self.low) & (own < self.high)


Bands = tuple[Band, ...]


class CardLine(NamedTuple):
    """Points for a case that is in one band, or in both of two."""

    bands: Bands
    points: int


def inside(bands: Bands, values: np.ndarray) -> np.ndarray:
    """Which cases are in all of these bands."""
    return np.asarray(np.logical_and.reduce([band.holds(values) for band in bands]))


def fit_lines(
    predictor: Predictor,
    margins: Sequence[Margin],
    values: np.ndarray,
    most_bands: int,
    most_points: int,
) -> tuple[CardLine, ...]:
    """The lines whose total best follows the predictor's log odds on these cases."""
    codings = predictor.encoding.codings
    if not codings:
        return ()
    target = predictor.log_odds(predictor.encoding.table_of(values))
    always: list[Bands] = [
        (band,) for j, coding in enumerate(codings) for band in _fixed_bands(j, coding)
    ]
    candidates: list[Bands] = [
        (Band(j, cut, math.inf),)
        for j, coding in enumerate(codings)
        if not isinstance(coding, Category)
        for cut in _cuts(values[j], margins[j], _CUT_SHARES)
    ]
    for pair in _pairs(predictor):
        candidates += product(*(_halves(j, codings[j], values[j], margins[j]) for j in pair))
    chosen = _choose(always, candidates, values, target, most_bands)
    lines: list[Bands] = []
    for j, coding in enumerate(codings):
        if not isinstance(coding, Category):
            cuts = sorted(x[0].low for x in chosen if len(x) == 1 and x[0].variable == j)
            lines += [(Band(j, *ends),) for ends in pairwise([-math.inf, *cuts, math.inf])]
        lines += [(band,) for band in _fixed_bands(j, coding)]
    lines += [bands for bands in chosen if len(bands) == 2]
    points = _whole_points(lines, values, target, most_points)
    return tuple(_merged(list(map(CardLine, lines, points.tolist())), codings))


def _fixed_bands(j: int, coding: Coding) -> list[Band]:
    """Every level has a line, and so have a number's blanks."""
    if isinstance(coding, Category):
        return [Band(j, k, k + 1) for k in range(len(coding.levels))]
    return [Band(j, math.nan, math.nan)]


def _cuts(values: np.ndarray, margin: Margin, shares: np.ndarray) -> list[float]:
    """The roundest number near each quantile."""
    if margin.discrete:
        return list(margin.values[1:])
    if not (known := values[~np.isnan(values)]).size:
        return []
    edges = np.quantile(known, [0, *(shares[1:] + shares[:-1]) / 2, 1])
    cuts = set()
    for low, middle, high in zip(edges, np.quantile(known, shares), edges[1:], strict=False):
        rounded = (
            float(in_steps(np.round(middle / (size * step)) * size * step, step))
            for step in margin.step * 10.0 ** np.arange(6, -1, -1)
            for size in (5, 1)
        )
        cuts.add(
            next((x for x in rounded if low <= x <= high), float(in_steps(middle, margin.step)))
        )
    return sorted(cut for cut in cuts if cut > known.min())


def _pairs(predictor: Predictor) -> list[tuple[int, ...]]:
    """The pairs of variables that the predictor lets interact."""
    encoding = predictor.encoding
    names = [term.variables for term in encoding.terms if len(term.variables) == 2]
    if isinstance(predictor, LeafPredictor):
        names += combinations(encoding.variables, 2)
    pairs = dict.fromkeys(tuple(sorted(map(encoding.variables.index, x))) for x in names)
    return list(pairs)[:_MOST_PAIRS]


def _halves(j: int, coding: Coding, values: np.ndarray, margin: Margin) -> list[Band]:
    """The bands that one variable of a pair may have."""
    if isinstance(coding, Category):
        commonest = np.argsort(-np.bincount(values.astype(int)), kind="stable")[:10]
        return [Band(j, k, k + 1) for k in commonest.tolist()]
    cuts = _cuts(values, margin, _PAIR_SHARES)
    bands = [band for x in cuts for band in (Band(j, x, math.inf), Band(j, -math.inf, x))]
    return bands + _fixed_bands(j, coding) * bool(margin.blank)


def _owners(lines: list[Bands]) -> np.ndarray:
    """Each line's variable, or `_PAIR`."""
    return np.array([bands[0].variable if len(bands) == 1 else _PAIR for bands in lines])


def _choose(
    always: list[Bands], candidates: list[Bands], values: np.ndarray, target: np.ndarray, most: int
) -> list[Bands]:
    """Forward selection by least squares. Each column taken is projected out of the others.

    A column's `lengths` entry is what is left of its sum of squares: about a count of cases.
    """
    columns = np.array([inside(x, values) for x in always + candidates], np.float32)
    columns -= columns.mean(axis=1, keepdims=True)
    residual = (target - target.mean()).astype(np.float32)
    least_gain = _WORTH_A_LINE * float(residual @ residual) + 1e-6
    lengths = np.einsum("ij,ij->i", columns, columns)
    basis = np.empty((0, target.size), np.float32)

    def take(index: int) -> None:
        nonlocal basis
        if lengths[index] > 0.5:
            direction = columns[index] - (basis @ columns[index]) @ basis
            direction /= np.linalg.norm(direction)
            basis = np.vstack([basis, direction])
            residual[:] -= (direction @ residual) * direction
            lengths[:] -= (columns @ direction) ** 2

    for index in range(len(always)):
        take(index)
    owners = _owners(always + candidates)
    room = np.append(np.full(len(values), most - 1), _MOST_PAIR_LINES)
    chosen: list[Bands] = []
    while True:
        is_open = (room[owners] > 0) & (lengths > 2)
        gains = np.where(is_open, (columns @ residual) ** 2 / lengths.clip(1), 0)
        gains[owners == _PAIR] /= _PAIR_HANDICAP
        if gains[best := int(gains.argmax())] < least_gain:
            return chosen
        take(best)
        room[owners[best]] -= 1
        chosen.append(candidates[best - len(always)])


def _whole_points(
    lines: list[Bands], values: np.ndarray, target: np.ndarray, most: int
) -> np.ndarray:
    """Points from 0 to about `most` for each variable, on the coarsest scale that loses little."""
    columns = np.array([inside(x, values) for x in lines], float)
    columns -= columns.mean(axis=1, keepdims=True)
    gram = columns @ columns.T
    moments = columns @ (target - target.mean())
    variance = target.size * target.var()
    owners = _owners(lines)
    exact = np.linalg.solve(gram + 1e-3 * np.eye(len(lines)), moments)

    def from_zero(points: np.ndarray) -> np.ndarray:
        return points - [0 if j == _PAIR else points[owners == j].min() for j in owners]

    exact = from_zero(exact)
    if (largest := np.abs(exact).max()) < 1e-6:
        return np.zeros(len(lines), int)
    found = []
    for top in range(min(_FEWEST_POINTS, most), most + 1):
        unit = largest / top
        lowest = np.where(owners == _PAIR, -top, 0)
        points = _polished((exact / unit).round(), gram, moments / unit, lowest, top)
        error = variance - (moments @ points) ** 2 / max(points @ gram @ points, 1e-9)
        found.append((error, from_zero(points)))
    enough = _TOLERATED * max(min(error for error, _ in found), 0) + 1e-4 * variance
    return next(points for error, points in found if error <= enough).astype(int)


def _polished(
    points: np.ndarray, gram: np.ndarray, moments: np.ndarray, lowest: np.ndarray, highest: int
) -> np.ndarray:
    """Move one line at a time by one point, while that cuts the squared error."""
    for _ in range(10 * points.size):
        slopes = moments - gram @ points
        moves = np.sign(slopes)
        allowed = (points + moves >= lowest) & (points + moves <= highest)
        gains = np.where(allowed, 2 * np.abs(slopes) - gram.diagonal(), 0)
        if gains[best := gains.argmax()] <= 1e-6:
            break
        points[best] += moves[best]
    return points


def _merged(lines: list[CardLine], codings: Sequence[Coding]) -> Iterator[CardLine]:
    """The lines, with neighbouring bands of equal points joined and idle pairs left out."""
    last = lines[0]
    for line in lines[1:]:
        first, *others = line.bands
        if others and not line.points:
            continue
        follows = last.bands[0].high == first.low and last.bands[0].variable == first.variable
        is_range = not others and not isinstance(codings[first.variable], Category)
        if follows and is_range and line.points == last.points:
            last = CardLine((last.bands[0]._replace(high=first.high),), line.points)
        else:
            yield last
            last = line
    yield last
