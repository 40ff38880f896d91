"""A study's design as the kernels want it: float32, with each term's columns made orthonormal.

That changes no fit, since a term is bought whole. It makes units, reference levels and the
near-collinearity of splines and products irrelevant to float32 and to the weak ridge. A column
whose variance lies in a few outliers is then stretched.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from frugalfit.kernels.levels import ThinLevels
from frugalfit.kernels.logistic.likelihood import FIRST_COLUMN, OUTCOME, new_data_matrix
from frugalfit.studies.encoding import Encoding, Term
from frugalfit.studies.study import Study

_NEGLIGIBLE = 1e-11
_BLOCK = 4096
_KEPT_PATTERNS = 4096
_LEAST_RISK = 1e-6
_THIN = 12
"""With more cases of each outcome than this, a level has both in nearly every split."""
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


class SpareColumns:
    """Finds the columns that a model could do without, because its others determine them exactly.

    Two categories that share a level, such as "no internet service", are the usual cause.
    `products` are the mean cross products of the data matrix's rows.
    """

    def __init__(self, products: np.ndarray, rows: int) -> None:
        self._products = products
        self._involved = np.zeros(len(products), bool)
        self._known: dict[bytes, np.ndarray] = {}
        if len(products) < rows:  # or else every column is involved, though few models are affected
            null = self._null_space(np.arange(FIRST_COLUMN, len(products)))
            self._involved[FIRST_COLUMN:] = np.linalg.norm(null, axis=1) > 1e-6

    def of(self, models: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """A mask for each model's list of columns."""
        spare = np.zeros(models.shape, bool)
        for m in range(len(models) if self._involved.any() else 0):
            model = models[m, : sizes[m]]
            places = np.flatnonzero(self._involved[model])
            spare[m, places[self._among(model[places])]] = True
        return spare

    def _among(self, columns: np.ndarray) -> np.ndarray:
        if (spare := self._known.get(columns.tobytes())) is None:
            null = self._null_space(columns)
            # Pivoting picks those that leave the rest best conditioned.
            order = qr(null.T, mode="r", pivoting=True)[1] if null.size else np.empty(0, int)
            spare = order[: null.shape[1]]
            if len(self._known) < _KEPT_PATTERNS:
                self._known[columns.tobytes()] = spare
        return spare

    def _null_space(self, columns: np.ndarray) -> np.ndarray:
        products = self._products[np.ix_(columns, columns)]
        spread = np.sqrt(products.diagonal())
        variances, axes = np.linalg.eigh(products / spread / spread[:, None])
        return axes[:, variances < _NEGLIGIBLE]


def thin_levels(study: Study, data: np.ndarray, places: np.ndarray) -> ThinLevels:
    """The thin levels of the study's categories and flags, given the two results of `lay_out`."""
    rows = study.y.size
    columns = []
    directions = []
    groups: list[np.ndarray] = []
    for term, (start, stop) in zip(study.encoding.terms, places[:, 2:], strict=False):
        own = data[start:stop, :rows]
        for cases in _thin_cases(study, term):
            # The columns are orthogonal, so each slope of the level's indicator is a projection.
            sums = own[:, cases].sum(axis=1, dtype=float)
            slopes = sums / np.einsum("ij,ij->i", own[:1], own[:1], dtype=float)
            if np.isclose(slopes @ sums, cases.size * (1 - cases.size / rows), rtol=1e-4):
                columns.append((start, stop))
                directions.append([cases.size / rows, *slopes])
                groups += [cases[study.y[cases] == outcome] for outcome in (0, 1)]
    matrix = np.zeros((len(directions), max(map(len, directions), default=1)))
    for row, direction in zip(matrix, directions, strict=True):
        row[: len(direction)] = direction
    return ThinLevels(
        np.array(columns, np.intp).reshape(-1, 2),
        matrix,
        np.concatenate([np.empty(0, np.intp), *groups]),
        np.cumsum([0, *map(len, groups)], dtype=np.intp),
    )


def _thin_cases(study: Study, term: Term) -> Iterator[np.ndarray]:
    """The cases of each thin level, if the term is a category or a number with two values."""
    design = study.design.T[term.columns.start : term.columns.stop]
    if term.kind == "category":
        codes = (np.arange(1, len(design) + 1) @ design).astype(np.intp)
    elif term.kind == "number" and np.isin(design, [design.min(), design.max()]).all():
        codes = (design[0] > design.min()).astype(np.intp)
    else:
        return
    counts = np.bincount(codes)
    events = np.bincount(codes, study.y)
    thin = (np.minimum(events, counts - events) <= _THIN) & (counts > 0) & (counts < codes.size)
    for level in np.flatnonzero(thin):
        yield np.flatnonzero(codes == level)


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
