"""Restricted cubic splines, with the knots and scaling of Harrell (2001)."""

import numpy as np


def place_knots(values: np.ndarray, count: int) -> tuple[float, ...]:
    """Up to `count` knots at quantiles; none where the values cannot support three."""
    values = np.sort(values)
    distinct = values[np.diff(values, prepend=-np.inf) > 0]
    if distinct.size < 3:
        return ()
    outer = 0.10 if count == 3 else 0.05 if count <= 6 else 0.025
    shares = np.linspace(outer, 1 - outer, count)
    knots = np.quantile(values, shares)
    if 10 <= values.size < 100:
        knots[[0, -1]] = values[[4, -5]]
    # Two knots between neighbouring values would give columns that the data cannot tell apart.
    if (np.diff(np.searchsorted(distinct, knots, side="right")) <= 0).any():
        # Ties have drawn the quantiles together, so let each value count once.
        knots = np.unique(np.quantile(distinct, shares, method="nearest"))
    return tuple(knots.tolist()) if knots.size >= 3 else ()


def cube_weights(knots: tuple[float, ...]) -> np.ndarray:
    """The weight of each knot's max(x - knot, 0)**3 (rows) in each nonlinear column."""
    inner = np.array(knots[:-2])
    last_but_one, last = knots[-2:]
    gap = last - last_but_one
    weights = np.vstack([np.eye(inner.size), (inner - last) / gap, (last_but_one - inner) / gap])
    return weights / (last - knots[0]) ** 2


def nonlinear_columns(values: np.ndarray, knots: tuple[float, ...]) -> np.ndarray:
    """The columns that join `values` itself to make the spline: two fewer than the knots."""
    inside = np.minimum(values, knots[-1])
    past = values - inside
    cubes = np.empty((values.size, len(knots)))
    # Past the last knot the cubes cancel to a straight line; following it loses no digits.
    slopes = 3 * (knots[-1] - np.array(knots)) ** 2
    for column, knot, slope in zip(cubes.T, knots, slopes, strict=True):
        beyond = np.maximum(inside - knot, 0.0)
        column[:] = beyond * beyond * beyond + past * slope
    return cubes @ cube_weights(knots)
