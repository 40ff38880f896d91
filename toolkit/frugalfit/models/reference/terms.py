"""The columns of the reference model: the study's own, and more to bring it nearer the truth.

Every term's columns are standardised, so units and reference levels play no part.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from frugalfit.decisions.risks import risk_of
from frugalfit.models.learners.layout import declared_terms, orthonormal, stretch
from frugalfit.models.logistic import Logistic
from frugalfit.studies.splines import nonlinear_columns, place_knots
from frugalfit.studies.study import Study

_FACTORS, _KNOTS = 3, 3
_MOST_TO_EXTEND = 400
"""With more model columns than this, further ones would cost much and add little."""
_MOST_CELLS = 20_000_000
_MOST_PRODUCTS, _RIDGE, _MARGIN = 12, 10.0, 1.0
"""Products are tested beside a fit with this ridge, and must pass chance's best by this much."""
_TAIL = 0.01
"""The share of a number's values at each end that is pulled in to the rest."""
_LEAST_CORRELATION = 0.9
"""With its normal scores, below which a number is so skewed that the scores are the better line."""


class Family(IntEnum):
    """Terms of one family are shrunk by one distribution of sizes."""

    MAIN = 0
    BEND = 1
    INTERACTION = 2
    FACTOR = 3
    SKEWED = 4
    BLANK = 5
    PRODUCT = 6


class Terms(NamedTuple):
    columns: np.ndarray
    """One row for each column, term after term."""
    widths: np.ndarray
    families: np.ndarray


def reference_terms(study: Study, robust: bool = True) -> Terms:
    """The candidates' terms, a bend in each number, and the factors that variables share.

    `robust` terms allow for outliers, skew, telling blanks, rare levels and pairs. Checkpoints of
    format 1 were scored without.
    """
    rows, width = study.design.shape
    candidates = set(study.candidates)
    extend = width <= _MOST_TO_EXTEND and width * rows <= _MOST_CELLS
    found: list[tuple[Family, np.ndarray]] = []
    for term, (_, _, own) in zip(study.encoding.terms, declared_terms(study), strict=True):
        if not (len(own) and candidates.issuperset(term.variables)):
            continue
        raw = study.design.T[term.columns.start : term.columns.stop]
        if term.kind == "interaction":
            found.append((Family.INTERACTION, own.astype(np.float32)))
        elif term.kind == "category":
            levels = _levels(raw) if robust and len(raw) > 1 else own
            found.append((Family.MAIN, levels.astype(np.float32)))
        else:
            found += _number_terms(raw, extend, robust and term.kind == "number")
            if robust and (blank := study.sample.frame[term.name].isna().to_numpy()).any():
                found.append((Family.BLANK, _standard(blank)[None].astype(np.float32)))
    if extend and (main := [columns for family, columns in found if family == Family.MAIN]):
        found += [(Family.FACTOR, scores[None]) for scores in _factors(np.vstack(main))]
        if robust:
            found += [(Family.PRODUCT, column[None]) for column in _products(study, main)]
    found = [(family, columns) for family, columns in found if len(columns)]
    return Terms(
        np.vstack([np.empty((0, rows), np.float32), *(columns for _, columns in found)]),
        np.array([len(columns) for _, columns in found], np.intp),
        np.array([family for family, _ in found], np.intp),
    )


def _number_terms(raw: np.ndarray, bend: bool, robust: bool) -> list[tuple[Family, np.ndarray]]:
    """The line of a number whose model columns are `raw`, and its declared or an added bend."""
    values = raw[0]
    found = []
    if robust:
        clipped = values.clip(*np.quantile(values, [_TAIL, 1 - _TAIL]))
        values = clipped if np.ptp(clipped) else values
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        scores = ndtri((counts.cumsum() - counts / 2) / values.size)[codes]
        if _standard(scores) @ _standard(values) < _LEAST_CORRELATION * values.size:
            found.append((Family.SKEWED, _beyond(_standard(scores), values[None])))
            values = scores
    line = _standard(values)
    found.append((Family.MAIN, (line * stretch(line[None])).astype(np.float32)))
    if len(raw) > 1:
        found.append((Family.BEND, _beyond(line, raw[1:])))
    elif bend and (knots := place_knots(values, _KNOTS)):
        found.append((Family.BEND, _beyond(line, nonlinear_columns(values, knots).T)))
    return found


def _standard(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean()) / values.std())


def _levels(indicators: np.ndarray) -> np.ndarray:
    """A column for every level, scaled so that all share one prior, however rare they are."""
    every = np.vstack([1 - indicators.sum(axis=0), indicators])
    return np.asarray((every - every.mean(axis=1, keepdims=True)) * np.sqrt(len(every)))


def _beyond(line: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Orthonormal columns for what the curves add to a straight line."""
    curves = curves - curves.mean(axis=1, keepdims=True)
    rest = curves - np.outer(curves @ line / line.size, line)
    return orthonormal(rest[rest.std(axis=1) > 1e-8 * curves.std(axis=1)]).astype(np.float32)


def _products(study: Study, main: list[np.ndarray]) -> list[np.ndarray]:
    """The products of two variables' columns whose score tests stand out among all such pairs.

    Trees find a pair only if one of the two matters alone.
    """
    columns = np.vstack(main)
    owner = np.repeat(np.arange(len(main)), [len(own) for own in main])
    y = study.y
    inflation = design_effect(study, columns)
    logistic = Logistic(columns.T, y)
    risks = risk_of(
        logistic.log_odds(logistic.fit(penalty=inflation * _RIDGE * np.eye(len(columns))))
    )
    weights = (risks * (1 - risks)).astype(np.float32)
    residuals = (y - risks).astype(np.float32)
    columns = columns - (columns @ weights / weights.sum())[:, None]
    squares = columns**2
    # A rare combination makes either estimate of the variance too small now and then.
    variances = np.maximum(*((squares * x) @ squares.T for x in (weights, residuals**2)))
    is_pair = owner[:, None] < owner
    tests = is_pair * ((columns * residuals) @ columns.T) ** 2 / (inflation * variances + 1e-9)
    best = np.argsort(-tests, axis=None)[:_MOST_PRODUCTS]
    clear = best[tests.flat[best] > 2 * np.log(max(is_pair.sum(), 1)) + _MARGIN]
    pairs = zip(*np.unravel_index(clear, tests.shape), strict=True)
    return [_standard(columns[a] * columns[b]) for a, b in pairs]


def _factors(columns: np.ndarray) -> np.ndarray:
    """Scores on the leading principal components, where they are stronger than chance makes them.

    Variables that measure one thing, such as how ill a patient is, tend to share an effect.
    """
    width, rows = columns.shape
    columns = columns / np.sqrt(np.einsum("ij,ij->i", columns, columns) / rows)[:, None]
    variances, axes = np.linalg.eigh((columns @ columns.T).astype(float) / rows)
    strong = np.flatnonzero(variances > (1 + np.sqrt(width / rows)) ** 2)[-_FACTORS:]
    return np.asarray((axes[:, strong] / np.sqrt(variances[strong])).T.astype(np.float32) @ columns)


def design_effect(study: Study, columns: np.ndarray) -> float:
    """How many rows are worth one independent case, given that rows of a group may be alike.

    It compares the variance of the slopes' scores when summed by group with that by row.
    """
    if study.group_codes is None:
        return 1.0
    residuals = study.y - study.y.mean()
    by_group = 0.0
    by_row = 1e-300
    for column in columns:
        scores = column * residuals
        scores -= scores.mean()
        by_group += np.square(np.bincount(study.group_codes, scores)).sum()
        by_row += scores @ scores
    return max(by_group / by_row, 1.0)
