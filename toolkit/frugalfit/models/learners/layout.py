"""A study's design as the kernels want it: float32, with each term's columns made orthonormal.

That changes no fit, since a term is bought whole. It makes units, reference levels and the
near-collinearity of splines and products irrelevant to float32 and to the weak ridge. A column
whose variance lies in a few outliers is then stretched.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from frugalfit.kernels.logistic.likelihood import FIRST_COLUMN, OUTCOME, new_data_matrix
from frugalfit.studies.encoding import Encoding, Term
from frugalfit.studies.study import Study

_NEGLIGIBLE = 1e-11
_BLOCK = 4096
_LEAST_RISK = 1e-6
_TAIL, _LEAST_BULK = 0.02, 1e-7
"""The share of rows at each end that may be outliers, and the spread below which the rest are one
value, as in a rare flag."""


class TermColumns(NamedTuple):
    """A term's columns, one in each row. A model has them if it has both variables."""

    first: int
    last: int
    columns: np.ndarray


def declared_terms(study: Study) -> Iterator[TermColumns]:
    """The terms of the study's own encoding."""
    position = {name: j for j, name in enumerate(study.variables)}
    for term in study.encoding.terms:
        first, last = position[term.variables[0]], position[term.variables[-1]]
        columns = _centred(study, term)
        if term.kind == "interaction":
            # Its parents always come with it, so only what it adds to them matters.
            parents = [_centred(study, study.encoding.terms[j]) for j in (first, last)]
            basis = orthonormal(np.vstack(parents))
            rest = columns - columns @ basis.T @ basis / study.y.size
            columns = rest[np.abs(rest).max(axis=1) > _NEGLIGIBLE * np.abs(columns).max(axis=1)]
        columns = orthonormal(columns)
        yield TermColumns(
            first, last, columns * (1 if term.kind == "category" else stretch(columns))
        )


def lay_out(terms: Iterable[TermColumns], targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The data matrix, and for each term its two variables and its range of rows there."""
    narrow = [term._replace(columns=term.columns.astype(np.float32)) for term in terms]
    data = new_data_matrix(targets, sum(len(term.columns) for term in narrow), np.float32)
    places = np.empty((len(narrow), 4), np.intp)
    start = FIRST_COLUMN
    for place, (first, last, columns) in zip(places, narrow, strict=True):
        place[:] = first, last, start, (stop := start + len(columns))
        data[start:stop, : targets.size] = columns
        start = stop
    return data, places


def centre(encoding: Encoding, design: np.ndarray) -> np.ndarray:
    """Centre a design's own columns in place, multiply them anew, and return their means.

    A product of uncentred columns, such as dates, is nearly a multiple of one of them.
    """
    means = design.mean(axis=0)
    means[means.size - len(encoding.multiplied) :] = 0
    design -= means
    encoding.multiply(design)
    return np.asarray(means)


def uncentred(encoding: Encoding, means: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The coefficients of a design that `centre` changed, as those of the original."""
    slopes = coefficients[1:].copy()
    intercept = coefficients[0] - slopes @ means
    shared = slopes[slopes.size - len(encoding.multiplied) :]
    for slope, (a, b) in zip(shared, encoding.multiplied, strict=True):
        slopes[a] -= slope * means[b].sum()
        slopes[b] -= slope * means[a].sum()
        intercept += slope * means[a].sum() * means[b].sum()
    return np.append(intercept, slopes)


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


def orthonormal(columns: np.ndarray, least_variance: float = _NEGLIGIBLE) -> np.ndarray:
    """Uncorrelated columns of variance 1 that span what these centred columns do."""
    spread = np.sqrt(np.einsum("ij,ij->i", columns, columns) / columns.shape[1])
    columns = columns[spread > 0] / spread[spread > 0, None]
    if len(columns) < 2:
        return columns
    variances, axes = np.linalg.eigh(columns @ columns.T / columns.shape[1])
    kept = variances > least_variance
    return (axes[:, kept] / np.sqrt(variances[kept])).T @ columns
