"""The columns of the reference model: the study's own, and more to bring it nearer the truth.

Every term's columns are uncorrelated and standardised, so units and reference levels play no part.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from frugalfit.kernels.logistic.likelihood import FIRST_COLUMN
from frugalfit.models.learners.layout import lay_out, orthonormal, stretch
from frugalfit.studies.splines import nonlinear_columns, place_knots
from frugalfit.studies.study import Study

_FACTORS, _KNOTS = 3, 3
_MOST_TO_EXTEND = 400
"""With more model columns than this, further ones would cost much and add little."""
_MOST_CELLS = 20_000_000


class Family(IntEnum):
    """Terms of one family are shrunk by one distribution of sizes."""

    MAIN = 0
    BEND = 1
    INTERACTION = 2
    FACTOR = 3


class Terms(NamedTuple):
    columns: np.ndarray
    """One row for each column, term after term."""
    widths: np.ndarray
    families: np.ndarray


def reference_terms(study: Study) -> Terms:
    """The candidates' terms, a bend in each number, and the factors that variables share."""
    data, places = lay_out(study, study.y)
    rows = study.y.size
    candidates = set(study.candidates)
    width = len(data) - FIRST_COLUMN
    extend = width <= _MOST_TO_EXTEND and width * rows <= _MOST_CELLS
    found: list[tuple[Family, np.ndarray]] = []
    for term, (_, _, start, stop) in zip(study.encoding.terms, places, strict=True):
        if start == stop or not candidates.issuperset(term.variables):
            continue
        own = data[start:stop, :rows]
        raw = study.design.T[term.columns.start : term.columns.stop]
        if term.kind in ("category", "interaction"):
            found.append((Family.MAIN if term.kind == "category" else Family.INTERACTION, own))
            continue
        line = (raw[0] - raw[0].mean()) / raw[0].std()
        found.append((Family.MAIN, (line * stretch(line[None])).astype(np.float32)))
        if term.kind == "spline":
            found.append((Family.BEND, _beyond(line, raw[1:])))
        elif extend and (knots := place_knots(raw[0], _KNOTS)):
            found.append((Family.BEND, _beyond(line, nonlinear_columns(raw[0], knots).T)))
    if extend and (main := [columns for family, columns in found if family == Family.MAIN]):
        found += [(Family.FACTOR, scores[None]) for scores in _factors(np.vstack(main))]
    found = [(family, columns) for family, columns in found if len(columns)]
    return Terms(
        np.vstack([np.empty((0, rows), np.float32), *(columns for _, columns in found)]),
        np.array([len(columns) for _, columns in found], np.intp),
        np.array([family for family, _ in found], np.intp),
    )


def _beyond(line: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Orthonormal columns for what the curves add to a straight line."""
    curves = curves - curves.mean(axis=1, keepdims=True)
    rest = curves - np.outer(curves @ line / line.size, line)
    return orthonormal(rest[rest.std(axis=1) > 1e-8 * curves.std(axis=1)]).astype(np.float32)


def _factors(columns: np.ndarray) -> np.ndarray:
    """Scores on the leading principal components, where they are stronger than chance makes them.

    Variables that measure one thing, such as how ill a patient is, tend to share an effect.
    """
    width, rows = columns.shape
    columns = columns / np.sqrt(np.einsum("ij,ij->i", columns, columns) / rows)[:, None]
    variances, axes = np.linalg.eigh((columns @ columns.T).astype(float) / rows)
    strong = np.flatnonzero(variances > (1 + np.sqrt(width / rows)) ** 2)[-_FACTORS:]
    return np.asarray((axes[:, strong] / np.sqrt(variances[strong])).T.astype(np.float32) @ columns)
