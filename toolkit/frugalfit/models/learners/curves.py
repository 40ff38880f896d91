"""Choosing where a number's points bend, by weighted least squares on a grid of its quantiles."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from frugalfit.studies.codings import Curve

MOST_BENDS = 4
_FACTOR_PARTS = 6
"""For products, a number is also cut into about so many even parts."""
_ROWS_PER_CELL, _FEWEST_CELLS, _MOST_CELLS = 25, 6, 80
_TAIL, _TAIL_ROWS, _LARGEST_TAIL = 0.005, 5, 0.03
"""A curve is flat over this share of rows at each end, or over so many rows, up to the largest."""


class CurveGrid:
    """The places at which one number may bend, and each row's position among them."""

    def __init__(self, name: str, fill: float, values: np.ndarray, targets: np.ndarray) -> None:
        blank = np.isnan(values)
        grid = np.array([fill]) if blank.all() else _grid(values[~blank], targets[~blank])
        self.line = Curve(name, fill, tuple(np.unique(grid[[0, -1]]).tolist()))
        """The curve with no bend."""
        self._grid = grid
        # A row lies between two nodes, of which the last is for the blanks.
        position = np.interp(np.where(blank, fill, values), grid, np.arange(grid.size))
        self._node = np.where(blank, grid.size, np.minimum(position, grid.size - 1.5).astype(int))
        self._fraction = np.where(blank, 0, position - self._node)
        nodes = np.append(grid, np.clip(fill, grid[0], grid[-1]))
        hinges = np.maximum(nodes[:, None] - grid[:-1], 0) / (grid[-1] - grid[:-1])
        is_blank = np.arange(nodes.size) == grid.size
        self._basis = np.column_stack([np.ones(nodes.size), hinges, is_blank])
        """At each node: a constant, the line, a hinge at each inner place, and the blank flag."""

    def finer(self, curve: Curve) -> Curve:
        """The curve with more breaks, at evenly spaced places not close to one of its own."""
        own = np.searchsorted(self._grid, curve.breaks)
        step = self._grid.size / _FACTOR_PARTS
        even = (np.arange(1, _FACTOR_PARTS) * step).astype(int)
        added = even[np.abs(even[:, None] - own).min(axis=1) > step / 3]
        return replace(curve, breaks=tuple(np.union1d(curve.breaks, self._grid[added]).tolist()))

    def choose(
        self,
        weights: np.ndarray,
        weighted: np.ndarray,
        least_gain: float,
        kept: Collection[float] = (),
    ) -> Curve:
        """The curve that fits `weighted / weights`, whose every bend gains at least so much.

        Bends are added one at a time and then dropped, and after each change all move to their
        best places. Blanks get points of their own if that gains half as much. The curve bends
        at the `kept` places in any case.
        """
        fit = _LeastSquares(self._cross_products(weights, weighted))
        blank = len(self._basis) - 1
        hinges = np.arange(2, blank)
        is_kept = np.isin(self._grid[hinges - 1], list(kept))
        for column in sorted({0, min(1, blank), blank, *hinges[is_kept]}):
            if fit.is_usable(column):
                fit.toggle(column)
        hinges = hinges[~is_kept]
        most = MOST_BENDS - is_kept.sum() // 2
        # A step needs two bends, of which the first may gain little alone.
        while hinges.size and fit.used[hinges].sum() <= most:
            gains = np.where(fit.used[hinges], 0, fit.gains()[hinges])
            if gains.max() <= least_gain / 3:
                break
            fit.toggle(hinges[gains.argmax()])
            fit.relocate(hinges)
        while (bends := hinges[fit.used[hinges]]).size:
            gains = fit.gains()[bends]
            if gains.min() > least_gain and bends.size <= most:
                break
            fit.toggle(bends[gains.argmin()])
            fit.relocate(hinges)
        breaks = np.union1d(self.line.breaks, self._grid[bends - 1])
        flagged = bool(fit.used[blank] and fit.gains()[blank] > least_gain / 2)
        return replace(self.line, breaks=tuple(breaks.tolist()), flags_blanks=flagged)

    def _cross_products(self, weights: np.ndarray, weighted: np.ndarray) -> np.ndarray:
        """Of the basis, bordered by the response. Sums by node stand in for the rows."""

        def by_node(amounts: np.ndarray) -> np.ndarray:
            return np.bincount(self._node, amounts, len(self._basis))

        upper = weights * self._fraction
        on_upper = by_node(upper * self._fraction)
        between = by_node(upper) - on_upper
        on_lower = by_node(weights) - 2 * between - on_upper
        products = np.diag(on_lower + np.roll(on_upper, 1))
        products += np.diag(between[:-1], 1) + np.diag(between[:-1], -1)
        lifted = by_node(weighted * self._fraction)
        response = self._basis.T @ (by_node(weighted) - lifted + np.roll(lifted, 1))
        return np.block(
            [[self._basis.T @ products @ self._basis, response[:, None]], [response, 0]]
        )


class _LeastSquares:
    """A regression whose columns enter and leave by the sweep operator (Goodnight 1979)."""

    def __init__(self, cross_products: np.ndarray) -> None:
        self._matrix = cross_products
        self._negligible = 1e-7 * cross_products.diagonal()[:-1] + 1e-9
        self.used = np.zeros(len(cross_products) - 1, bool)

    def is_usable(self, column: int) -> bool:
        return bool(self._matrix[column, column] > self._negligible[column])

    def toggle(self, column: int) -> None:
        matrix = self._matrix
        pivot = matrix[column, column]
        row = matrix[column].copy()
        matrix -= np.multiply.outer(row, row / pivot)
        matrix[column] = matrix[:, column] = row / abs(pivot)
        matrix[column, column] = -1 / pivot
        self.used[column] ^= True

    def gains(self) -> np.ndarray:
        """What each column takes, or would take, off the weighted sum of squares."""
        pivots = self._matrix.diagonal()[:-1]
        usable = self.used | (pivots > self._negligible)
        return np.where(usable, self._matrix[-1, :-1] ** 2 / (np.abs(pivots) + 1e-300), 0)

    def relocate(self, columns: np.ndarray) -> None:
        """Exchange each of these columns that is in use for the best of them that is not."""
        for column in columns[self.used[columns]]:
            self.toggle(column)
            gains = np.where(self.used[columns], 0, self.gains()[columns])
            if gains.max() > 0:
                self.toggle(columns[gains.argmax()])


def _grid(values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Round numbers across the bulk of the values, closest where either outcome is dense."""
    cells = int(np.clip(values.size // _ROWS_PER_CELL, _FEWEST_CELLS, _MOST_CELLS))
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if distinct.size == 1:
        return distinct
    # A value that many rows share counts as one cell, which leaves the rest to the other values.
    capped = np.minimum(counts, max(values.size / cells, 1)).cumsum()
    tail = min(max(_TAIL, _TAIL_ROWS / values.size), _LARGEST_TAIL)
    tail = max(tail * capped[-1], min(_TAIL_ROWS, tail * values.size) if counts.max() == 1 else 0)
    first, last = np.searchsorted(capped, [tail, capped[-1] - tail], side="right")
    first, last = (first, min(last, distinct.size - 1)) if first < last else (0, distinct.size - 1)
    contrast = np.bincount(codes, np.abs(targets - targets.mean()) + 1e-12)
    mass = np.minimum(counts / values.size + contrast / contrast.sum(), 2 / cells)[first : last + 1]
    places = np.searchsorted(mass.cumsum(), np.arange(1, cells) * mass.sum() / cells)
    return _rounded(distinct[first + np.unique([0, *places, last - first])])


def _rounded(grid: np.ndarray) -> np.ndarray:
    """Each value with no more digits than tell it clearly from its neighbours."""
    if grid.size < 2:
        return grid
    gaps = np.diff(grid)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    pairs = zip(grid.tolist(), nearest.tolist(), strict=True)
    return np.unique([round(value, -math.floor(math.log10(gap / 3))) for value, gap in pairs])
