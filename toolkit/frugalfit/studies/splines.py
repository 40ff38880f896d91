"""Restricted cubic splines, with the knots and scaling of Harrell (2001)."""

import numpy as np


def place_knots(values: np.ndarray, count: int) -> tuple[float, ...]:
    """Up to `count` knots at quantiles; none where the values cannot support three."""
    distinct = np.unique(values)
    if distinct.size < 3:
        return ()
    outer = 0.10 if count == 3 else 0.05 if count <= 6 else 0.025
    shares = np.linspace(outer, 1 - outer, count)
    knots = np.quantile(values, shares)
    if 10 <= values.size < 100:
        knots[[0, -1]] = np.sort(values)[[4, -5]]
    # Two knots between neighbouring values would give columns that the data cannot tell apart.
    if (np.diff(np.searchsorted(distinct, knots, side="right")) <= 0).any():
        # Ties have drawn the quantiles together, so let each value count once.
        knots = np.unique(np.quantile(distinct, shares, method="nearest"))
    return tuple(knots.tolist()) if knots.size >= 3 else ()


def nonlinear_columns(values: np.ndarray, knots: tuple[float, ...]) -> list[np.ndarray]:
    """The columns that join `values` itself to make the spline: two fewer than the knots."""
    if not knots:
        return []
    width = knots[-1] - knots[0]

    def cube(knot: float) -> np.ndarray:
        beyond = np.maximum(values - knot, 0.0)
        return beyond * (beyond / width) ** 2

    *inner, last_but_one, last = knots
    near, far, gap = cube(last_but_one), cube(last), last - last_but_one
    return [
        cube(knot) - near * ((last - knot) / gap) + far * ((last_but_one - knot) / gap)
        for knot in inner
    ]
