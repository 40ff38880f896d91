"""Why a case got its risk: what each variable adds, against an average case."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from frugalfit.decisions.predictors import Predictor
from frugalfit.studies.codings import Category, Coding
from frugalfit.tables.table import Table

if TYPE_CHECKING:
    from frugalfit.decisions.rule import Rule

REASONS = ("reason_1", "reason_2", "reason_3")
_NEGLIGIBLE = 0.01
_AVERAGED_CASES = 2000


def contributions(predictor: Predictor, table: Table) -> np.ndarray:
    """The log odds that each variable (rows) adds to each case (columns).

    A typical case has each number's median and each category's commonest level. A contribution
    is the mean of giving the typical case this value, and of taking it from the case itself. For
    points, pairs included, that is the Shapley value, and they add up to the whole difference.
    """
    encoding = predictor.encoding
    values = encoding.values(table)
    typical = np.array([_typical(coding) for coding in encoding.codings])[:, None]

    def log_odds(cases: np.ndarray) -> np.ndarray:
        return predictor.log_odds(encoding.table_of(cases))

    found = np.empty(values.shape)
    whole = log_odds(values) - log_odds(typical) if values.size else 0
    for j, own in enumerate(values):
        is_own = (np.arange(len(values)) == j)[:, None]
        distinct, which = np.unique(own, return_inverse=True)
        alone = log_odds(np.where(is_own, distinct, typical))[which]
        found[j] = (alone + whole - log_odds(np.where(is_own, typical, values))) / 2
    return found


def main_reasons(rule: "Rule", table: Table, directions: np.ndarray) -> np.ndarray:
    """Three texts (rows) for each case (columns), some of which may be empty.

    A case's direction is 1 if it is acted on, -1 if it is not, and 0 if that is still open. What
    speaks for its decision comes first, largest first. Anything against it starts with "although".
    """
    predictor = rule.predictor
    added = contributions(predictor, table)
    if rule.case_mix and len(table):
        # Against the typical case alone, the commonest level could never be a reason.
        others = rule.case_mix.simulate(rule.encoding, _AVERAGED_CASES, 0)
        added -= contributions(predictor, others).mean(axis=1, keepdims=True)
    values = predictor.encoding.values(table)
    sizes = np.abs(added)
    against = added * directions < 0
    order = np.lexsort((-sizes, against, sizes < _NEGLIGIBLE), axis=0)
    texts = np.full((len(REASONS), len(table)), "", object)
    for row, ranked in zip(texts, order, strict=False):
        for j, coding in enumerate(predictor.encoding.codings):
            cases = np.flatnonzero((ranked == j) & (sizes[j] >= _NEGLIGIBLE))
            starts = np.array(["", "although "], object)[against[j, cases].astype(int)]
            row[cases] = starts + _stated(coding, values[j, cases]) + _effects(added[j, cases])
    return texts


def with_reasons(predictions: pd.DataFrame, texts: np.ndarray) -> pd.DataFrame:
    """The table of `predict` with the reasons of those cases that have a risk."""
    scored = predictions["risk"].notna().to_numpy()
    columns = (pd.array(np.where(scored, x, ""), dtype="str") for x in texts)
    return predictions.assign(**dict(zip(REASONS, columns, strict=True)))


def _typical(coding: Coding) -> float:
    return coding.levels.index(coding.commonest) if isinstance(coding, Category) else coding.fill


def _stated(coding: Coding, values: np.ndarray) -> np.ndarray:
    def text(value: float) -> str:
        if isinstance(coding, Category):
            return coding.levels[int(value)]
        return "blank" if math.isnan(value) else f"{value:.10g}"

    distinct, which = np.unique(values, return_inverse=True)
    return np.array([f"{coding.name} is {text(x)}" for x in distinct.tolist()], object)[which]


def _effects(added: np.ndarray) -> np.ndarray:
    def text(amount: float) -> str:
        if (factor := math.exp(min(abs(amount), 20))) > 1000:
            return f" (odds {'×' if amount > 0 else '÷'} more than 1,000)"
        digits = 2 if factor < 1.1 else 1 if factor < 10 else 0
        return f" (odds {'×' if amount > 0 else '÷'} {factor:.{digits}f})"

    distinct, which = np.unique(added.round(4), return_inverse=True)
    return np.array([text(x) for x in distinct.tolist()], object)[which]
