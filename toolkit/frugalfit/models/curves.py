"""What a model says about each variable, with the others held at their median or commonest."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from frugalfit.decisions.risks import risk_of
from frugalfit.models.design import Design
from frugalfit.studies.codings import Category

POINTS = 40
_Z_95 = 1.959964
_GRIDS: WeakKeyDictionary[Design, tuple[pd.DataFrame, np.ndarray]] = WeakKeyDictionary()
"""Each design's grid is kept, since a slider asks for its curves many times over."""


def fitted_curves(design: Design, beta: np.ndarray, covariance: np.ndarray | None) -> pd.DataFrame:
    """The table of `LogisticModel.curves`. Without a covariance, its limits are empty."""
    if design not in _GRIDS:
        _GRIDS[design] = _grid(design)
    labels, matrix = _GRIDS[design]
    log_odds = matrix @ beta + design.study.log_odds_shift
    margin = np.nan
    if covariance is not None:
        codes = design.study.group_codes
        quantile = _Z_95 if codes is None else stdtrit(max(codes.max(), 1), 0.975)
        margin = quantile * np.sqrt(np.vecdot(matrix @ covariance, matrix))
    return labels.assign(
        log_odds=log_odds, lower=log_odds - margin, upper=log_odds + margin, risk=risk_of(log_odds)
    )


def _grid(design: Design) -> tuple[pd.DataFrame, np.ndarray]:
    """The variable and value of each point on the curves, and the points as encoded cases."""
    codings = design.encoding.codings
    labels: list[tuple] = []
    settings: list[list] = []
    first_columns = {term.name: term.columns.start for term in design.study.encoding.terms}
    for coding in codings:
        if isinstance(coding, Category):
            settings.append(list(coding.levels))
            labels += [(coding.name, np.nan, level) for level in coding.levels]
        else:
            settings.append(_values(design.study.design[:, first_columns[coding.name]]))
            labels += [(coding.name, value, None) for value in settings[-1]]
    cases = dict[str, Any]()
    start = 0
    for coding, values in zip(codings, settings, strict=True):
        if isinstance(coding, Category):
            codes = np.full(len(labels), coding.levels.index(coding.commonest))
            cases[coding.name] = pd.Categorical.from_codes(codes, pd.Index(coding.levels))
        else:
            cases[coding.name] = np.full(len(labels), coding.fill)
        cases[coding.name][start : start + len(values)] = values
        start += len(values)
    table = pd.DataFrame(labels, columns=["variable", "value", "level"])
    return table, design.encode(pd.DataFrame(cases, copy=False))


def _values(column: np.ndarray) -> list:
    """A number's distinct values if they are few, or else even steps over its middle 98%."""
    distinct = np.unique(column)
    if distinct.size <= POINTS:
        return distinct.tolist()
    low, high = np.quantile(column, [0.01, 0.99])
    if low == high:
        low, high = distinct[[0, -1]]
    return np.linspace(low, high, POINTS).tolist()
