"""A study's design as the kernels want it: float32, with each term's columns made orthonormal.

That changes no fit, since a term is bought whole. It makes units, reference levels and the
near-collinearity of splines and products irrelevant to float32 and to the weak ridge. A column
whose variance lies in a few outliers is then stretched.
"""

import numpy as np

from frugalfit.kernels.logistic.likelihood import FIRST_COLUMN, OUTCOME, new_data_matrix
from frugalfit.studies.encoding import Term
from frugalfit.studies.study import Study

_NEGLIGIBLE = 1e-11
_BLOCK = 4096
_LEAST_RISK = 1e-6
_TAIL, _LEAST_BULK = 0.02, 1e-7
"""The share of rows at each end that may be outliers, and the spread below which the rest are one
value, as in a rare flag."""


def lay_out(study: Study, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The data matrix, and for each term its two variables and its range of rows there."""
    rows, width = study.design.shape
    data = new_data_matrix(outcomes, width, np.float32)
    position = {name: j for j, name in enumerate(study.variables)}
    terms = np.empty((len(study.encoding.terms), 4), np.intp)
    for t, term in enumerate(study.encoding.terms):
        first, last = position[term.variables[0]], position[term.variables[-1]]
        columns = _centred(study, term)
        if term.kind == "interaction":
            # Its parents always come with it, so only what it adds to them matters.
            parents = [_centred(study, study.encoding.terms[j]) for j in (first, last)]
            basis = orthonormal(np.vstack(parents))
            rest = columns - columns @ basis.T @ basis / rows
            columns = rest[np.abs(rest).max(axis=1) > _NEGLIGIBLE * np.abs(columns).max(axis=1)]
        columns = orthonormal(columns)
        if term.kind != "category":
            columns = columns * stretch(columns)
        start = FIRST_COLUMN + term.columns.start
        data[start : start + len(columns), :rows] = columns
        terms[t] = first, last, start, start + len(columns)
    return data, terms


def guide_for(data: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """The normal equations of a Newton step from these risks, for every model at once.

    A model's rows and columns of it are a guess at its information, and its part of the `OUTCOME`
    column solves to a start. Neither then costs a pass over the table.
    """
    guide = np.zeros((len(data), len(data)))
    for start in range(0, risks.size, _BLOCK):
        risk = risks[start : start + _BLOCK].clip(_LEAST_RISK, 1 - _LEAST_RISK)
        block = data[:, start : start + risk.size]
        spread = np.sqrt(risk * (1 - risk))
        weighted = block * spread.astype(np.float32)
        weighted[OUTCOME] = np.log(risk / (1 - risk)) * spread + (block[OUTCOME] - risk) / spread
        guide += weighted @ weighted.T
    return guide


def _centred(study: Study, term: Term) -> np.ndarray:
    columns = study.design.T[term.columns.start : term.columns.stop]
    from_first = columns - columns[:, :1]  # so that a constant becomes exactly zero
    return from_first - from_first.mean(axis=1, keepdims=True)


def stretch(columns: np.ndarray) -> np.ndarray:
    """What to multiply standardised columns by, so that a few outliers do not set their scale.

    A slope that the other rows support would otherwise look huge, and any penalty would crush it.
    """
    sample = np.sort(columns[:, :: columns.shape[1] // _BLOCK + 1], axis=1)
    tail = int(np.ceil(_TAIL * sample.shape[1]))
    bulk = sample.clip(sample[:, [tail]], sample[:, [-1 - tail]]).std(axis=1, keepdims=True)
    return np.where(bulk > _LEAST_BULK, 0.5 / bulk.clip(_LEAST_BULK, 0.5), 1)


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of variance 1 that span what these centred columns do."""
    spread = np.sqrt(np.einsum("ij,ij->i", columns, columns) / columns.shape[1])
    columns = columns[spread > 0] / spread[spread > 0, None]
    if len(columns) < 2:
        return columns
    variances, axes = np.linalg.eigh(columns @ columns.T / columns.shape[1])
    kept = variances > _NEGLIGIBLE
    return (axes[:, kept] / np.sqrt(variances[kept])).T @ columns
