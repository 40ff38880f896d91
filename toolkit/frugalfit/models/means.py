"""Shrinking the means of several groups toward their common mean (Efron and Morris 1977)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from frugalfit.errors import InputError

FEWEST_GROUPS = 4


def shrink_means(means: Any, variances: Any) -> pd.DataFrame:
    """Shrink several means toward their common mean, the least certain ones the most.

    Equal variances give the James-Stein estimate. Unequal ones extend it by a moment estimate of
    the variance between groups.

    Parameters
    ----------
    means : Series, dict or array-like
        At least four means.
    variances : float, Series, dict or array-like
        The sampling variance of every mean, or of each.

    Returns
    -------
    DataFrame
        The columns mean, se, weight (the share of its own mean that a group keeps) and shrunk.

    Examples
    --------
    >>> ff.shrink_means([1, 2, 4, 5], variances=5)["shrunk"].round(2).tolist()
    [2.0, 2.5, 3.5, 4.0]
    """
    means = pd.Series(means, dtype=float)
    if isinstance(variances, pd.Series | dict):
        variances = pd.Series(variances).reindex(means.index)
    values = means.to_numpy()
    within = np.asarray(variances, dtype=float)
    if values.size < FEWEST_GROUPS or not np.isfinite(values).all():
        raise InputError(f"Shrinkage needs {FEWEST_GROUPS} or more means, none of them missing.")
    if within.shape not in ((), values.shape) or not np.all(np.isfinite(within) & (within > 0)):
        raise InputError("Give one positive variance, or one for each mean.")
    within = np.broadcast_to(within, values.shape)

    def centre(between: float) -> float:
        return float(np.average(values, weights=1 / (between + within)))

    def excess(between: float) -> float:
        return np.sum((values - centre(between)) ** 2 / (between + within)) - (values.size - 3)

    most = values.size * values.var()
    between = brentq(excess, 0, most, xtol=1e-14 * most) if excess(0) > 0 else 0.0
    weight = between / (between + within)
    shrunk = centre(between) + weight * (values - centre(between))
    return pd.DataFrame({"mean": means, "se": np.sqrt(within), "weight": weight, "shrunk": shrunk})


def shrink_group_means(values: Any, groups: Any) -> pd.DataFrame:
    """Shrink the groups' means of a value, with its variance pooled within the groups.

    Parameters
    ----------
    values : array-like
        A number for each case.
    groups : array-like
        Each case's group, of which there must be at least four.

    Returns
    -------
    DataFrame
        A row for each group, with the columns of `shrink_means` and the number of cases.

    Examples
    --------
    >>> table = ff.shrink_group_means([0, 2, 1, 3, 3, 5, 4, 6], list("aabbccdd"))
    >>> table["shrunk"].round(2).to_dict()
    {'a': 1.2, 'b': 2.1, 'c': 3.9, 'd': 4.8}
    """
    if len(values) != len(groups):
        raise InputError(
            f"There are {len(values)} values and {len(groups)} groups. Give one of each per case."
        )
    grouped = pd.Series(np.asarray(values, dtype=float)).groupby(np.asarray(groups))
    cases = grouped.count()
    pooled = (grouped.var() * (cases - 1)).sum() / max((cases - 1).sum(), 1)
    return shrink_means(grouped.mean(), pooled / cases).assign(cases=cases)
