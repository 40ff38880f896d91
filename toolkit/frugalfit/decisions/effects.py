"""What each variable, and each pair, adds to the log odds of a linear predictor."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.decisions.predictors import LinearPredictor
from frugalfit.studies.codings import Category, Coding, Curve, Number
from frugalfit.tables.table import Table

BLANK = "blank"
_COLUMNS = ["variable", "given", "value", "level", "points", "marked", "flat"]
_STEPS_BETWEEN_KNOTS = 8
_NEGLIGIBLE = 1e-7


class _ShownValues(NamedTuple):
    """The values at which to show a variable, as by `Encoding.values`. The first has no points."""

    coding: Coding
    values: np.ndarray
    marked: np.ndarray

    def rows(self, points: np.ndarray, given: str = "") -> Iterator[tuple[Any, ...]]:
        coding = self.coding
        kept = np.ones(points.size, bool)
        if given and isinstance(coding, Curve) and coding.pieces > 1:  # a pair has fewer bends
            slopes = np.diff(points[: coding.pieces + 1]) / np.diff(coding.breaks)
            kept[1 : coding.pieces] = np.abs(np.diff(slopes)) > 1e-6 * np.abs(slopes).max()
        shown = self.values[kept], points[kept], self.marked[kept]
        for value, amount, marked in zip(*shown, strict=True):
            if isinstance(coding, Category):
                setting = np.nan, coding.levels[int(value)]
            else:
                setting = value, BLANK if np.isnan(value) else ""
            yield coding.name, given, *setting, amount, marked, isinstance(coding, Curve)


def effects(predictor: LinearPredictor, cases: Table | None) -> pd.DataFrame:
    """Points at each setting, counted from a case that has every variable at its first."""
    encoding = predictor.encoding
    settings = [_settings(coding, cases) for coding in encoding.codings]
    first = np.array([x.values[0] for x in settings])

    def log_odds(*varied: int) -> np.ndarray:
        """With an axis for each of these variables."""
        grids = np.meshgrid(*(settings[j].values for j in varied), indexing="ij")
        values = np.repeat(first[:, None], grids[0].size, axis=1)
        values[list(varied)] = [grid.ravel() for grid in grids]
        columns = encoding.columns(values)
        return ((columns - columns[0]) @ np.array(predictor.weights[1:])).reshape(grids[0].shape)

    rows = [row for j, own in enumerate(settings) for row in own.rows(log_odds(j))]
    pairs = (term.variables for term in encoding.terms[len(settings) :])
    for pair in dict.fromkeys(tuple(sorted(map(encoding.variables.index, x))) for x in pairs):
        # A number goes along the axis, and a category sets the condition.
        a, b = sorted(pair, key=lambda j: isinstance(encoding.codings[j], Category))
        both = log_odds(a, b)
        extra = both - both[:, :1] - both[:1]
        for k, given in _conditions(settings[b], extra):
            rows += settings[a].rows(extra[:, k], given)
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"value": float, "points": float})


def _conditions(other: _ShownValues, extra: np.ndarray) -> Iterator[tuple[int, str]]:
    """The settings of a pair's other variable that are worth showing, and each in words."""
    coding = other.coding
    sizes = np.abs(extra).max(axis=0)
    matters = sizes > _NEGLIGIBLE
    if isinstance(coding, Category):
        kept = np.flatnonzero(matters)
        if matters[1:].all() and kept.size > 1 and np.allclose(extra[:, 1:], extra[:, 1:2]):
            yield 1, f"if {coding.name} is not {coding.levels[0]}"
        else:
            yield from ((int(k), f"if {coding.name} is {coding.levels[k]}") for k in kept)
        return
    blank = np.isnan(other.values)
    sizes = np.where(other.marked & ~blank, sizes, 0)
    if sizes.max() > _NEGLIGIBLE:
        k = int(np.argmax(sizes > sizes.max() - _NEGLIGIBLE))
        stays = isinstance(coding, Curve) and np.allclose(extra[:, ~blank][:, k:], extra[:, [k]])
        yield k, f"if {coding.name} {'≥' if stays else 'is'} {other.values[k]:.10g}"
    if blank[-1] and matters[-1] and isinstance(coding, Curve) and coding.flags_blanks:
        yield blank.size - 1, f"if {coding.name} is {BLANK}"


def _settings(coding: Coding, cases: Table | None) -> _ShownValues:
    if isinstance(coding, Category):
        values = np.arange(len(coding.levels), dtype=float)
    elif isinstance(coding, Curve):
        values = np.array([*coding.breaks, *[np.nan] * coding.flags_blanks])
    elif coding.knots:
        steps = np.arange((len(coding.knots) - 1) * _STEPS_BETWEEN_KNOTS + 1)
        marked = steps % _STEPS_BETWEEN_KNOTS == 0
        knots = [_short(knot, np.diff(coding.knots).min()) for knot in coding.knots]
        return _ShownValues(coding, np.interp(steps, steps[marked], knots), marked)
    else:
        low, high = _usual_range(coding, cases)
        values = np.array([_short(low, high - low), _short(high, high - low)])
    return _ShownValues(coding, values, np.ones(values.size, bool))


def _usual_range(coding: Number, cases: Table | None) -> tuple[float, float]:
    """The bulk of the cases' values. Without cases, a straight line knows only its median."""
    values = np.empty(0) if cases is None else coding.values(cases)
    values = values[~np.isnan(values)]
    for tail in (0.02, 0) if values.size else ():
        low, high = np.quantile(values, [tail, 1 - tail], method="nearest")
        if low < high:
            return low, high
    reach = abs(coding.fill) / 2 or 1
    return coding.fill - reach, coding.fill + reach


def _short(value: float, span: float) -> float:
    """The value with only as many digits as place it within a span."""
    return round(float(value), 1 - math.floor(math.log10(span)))
