"""Quadratic penalties by type of term, and the criteria that judge them."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from frugalfit.errors import InputError
from frugalfit.models.design import Design
from frugalfit.wording import finite, quoted, suggestion

TYPES = ("simple", "nonlinear", "interaction", "nonlinear_interaction")
"""The types of term that can have penalties of their own, as in rms."""
DEFAULT_GRID = (0.0, *(0.5 * 1.4**power for power in range(29)))
"""The penalties that `trace` tries unless it is given others."""
LARGEST = 1e15

Penalty = float | Mapping[str, float]
Grid = Iterable[Penalty] | Mapping[str, Iterable[float] | float]


def amounts_of(penalty: Any) -> np.ndarray:
    """A penalty for each of the `TYPES`. One left out takes the value of the type before it."""
    given = penalty if isinstance(penalty, Mapping) else {"simple": penalty}
    for name in given.keys() - set(TYPES):
        raise InputError(f"{quoted(name)} is not a type of term. {suggestion(name, TYPES)}")
    amounts = [0.0]
    for name in TYPES:
        amounts.append(finite(given.get(name, amounts[-1]), "The penalty"))
        if not 0 <= amounts[-1] <= LARGEST:
            raise InputError(f"The penalty is {amounts[-1]:g}. Give one from 0 to {LARGEST:g}.")
    return np.array(amounts[1:])


def grid_amounts(grid: Any) -> np.ndarray:
    """A row of amounts for each penalty of a list, or for each combination of a dict of lists."""
    if isinstance(grid, Mapping):
        choices = (values if isinstance(values, Iterable) else [values] for values in grid.values())
        grid = [dict(zip(grid, values, strict=True)) for values in product(*choices)]
    amounts = [amounts_of(penalty) for penalty in (grid if isinstance(grid, Iterable) else [grid])]
    if not amounts:
        raise InputError("The list of penalties is empty. Give at least one, as in [0, 1, 10].")
    return np.array(amounts)


def as_penalty(amounts: np.ndarray) -> Penalty:
    """The reverse of `amounts_of`: one number if all types have the same, and else a dict."""
    return dict(zip(TYPES, amounts.tolist(), strict=True)) if np.ptp(amounts) else float(amounts[0])


class Penalties:
    """Makes the penalty matrices of one design."""

    def __init__(self, design: Design) -> None:
        nonlinear = np.array([flag for term in design.terms for flag in term.nonlinear], dtype=int)
        self.types = nonlinear[design.varying] + 2 * np.repeat(design.is_interaction, design.widths)
        self._base = np.eye(design.width) * design.rows / (design.rows - 1)
        for term, start, width in zip(design.terms, design.bounds - 1, design.widths, strict=False):
            if term.kind == "category":
                # Levels are drawn toward their mean, whichever of them is the reference.
                block = slice(start, start + width)
                scale = np.outer(design.spread[block], design.spread[block])
                self._base[block, block] = (np.eye(width) - 1 / (width + 1)) / scale

    def matrix(self, amounts: np.ndarray) -> np.ndarray:
        # A block that is not diagonal holds one type only, so scaling its rows keeps it symmetric.
        return amounts[self.types, None] * self._base


class Criteria(NamedTuple):
    """A fit's d.f. and its information criteria, on the chi-square scale (larger is better)."""

    df: float
    aic: float
    aicc: float
    bic: float


def criteria(over_null: float, df: float, rows: float) -> Criteria:
    """Compute the criteria from the unpenalised log-likelihood gained over the intercept alone."""
    gain = 2 * over_null
    corrected = gain - 2 * df * rows / (rows - df - 1) if df < rows - 1 else -math.inf
    return Criteria(df, gain - 2 * df, corrected, gain - df * math.log(rows))
