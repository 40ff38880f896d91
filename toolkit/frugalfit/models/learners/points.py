"""The points learner. It searches on a few columns for each variable, and fits a subset in full."""

from collections.abc import Iterator, Sequence

import numpy as np

from frugalfit.models.boosting import sample_rows
from frugalfit.models.learners.base import FittedSubset
from frugalfit.models.learners.curves import CurveGrid
from frugalfit.models.learners.layout import TermColumns, declared_terms, orthonormal
from frugalfit.models.learners.linear import LinearLearner
from frugalfit.models.learners.points_fit import PointsFit
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.studies.codings import Category, Curve
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

MOST_PRODUCTS = 12
"""In one rule."""
_PRODUCT_ROUNDS = 4
_SEARCH_PRODUCTS = 15
"""Among all the candidates."""
_FIT_ROWS, _FIT_EVENTS = 50_000, 2_500
_SEARCH_ROWS, _SEARCH_EVENTS = 6_000, 400
"""The samples of a large table that are fitted and searched. Risks need fewer than outcomes."""
_MOST_TO_FIT_TOGETHER = 500
"""With more model columns than this, the search knows each variable's curve only by itself."""
_FEWEST_BLANKS = 10
_LEVEL_PRIOR = 8


class PointsLearner(LinearLearner):
    """Scores subsets by the linear kernels, on columns that let each variable bend.

    Under a reference model, a variable is searched as two columns: its curve beside all the other
    candidates, and its curve alone. Each pair that interacts adds one. Under cross-validation no
    column may depend on the outcomes, so a number is cut at its quantiles and no pairs are sought.
    """

    # Variables that repeat each other then stay on the quick path. Only the risks are kept of a
    # search's fits, and those are the same however such variables share their effect.
    _guide_ridge = 2e-3

    def _search_terms(self, study: Study) -> tuple[np.ndarray, Iterator[TermColumns]]:
        if self.reference is None:
            return study.y, _quantile_terms(study)
        risks = self.reference.risks
        rows = self.searched_rows = sample_rows(risks, _SEARCH_ROWS, _SEARCH_EVENTS)
        return risks[rows], _pooled_terms(study, risks, rows)

    def fit_seconds(self, rows: int, variables: float) -> float:
        return 2e-3 + 2e-6 * rows * variables

    def fit(self, study: Study, variables: Sequence[str]) -> FittedSubset:
        return FittedSubset(fit_points(study, variables, self.reference).predictor(self._shift))


def fit_points(study: Study, variables: Sequence[str], reference: ReferenceFit | None) -> PointsFit:
    """The points model of these variables, fitted to the reference model or else the outcomes."""
    targets = study.y if reference is None else reference.rule_targets(study.y)
    rows = sample_rows(targets, _FIT_ROWS, _FIT_EVENTS)
    encoding = study.encoding.select(variables)
    values = encoding.values(Table(study.table))[:, rows]
    fit = PointsFit(encoding, values, targets[rows], study.units[rows])
    fit.choose_bends(3)
    fit.add_products(MOST_PRODUCTS, _PRODUCT_ROUNDS)
    if fit.encoding.products:
        fit.drop_products()
        fit.choose_bends(2)
    return fit


def _pooled_terms(study: Study, risks: np.ndarray, rows: np.ndarray) -> Iterator[TermColumns]:
    encoding = study.encoding.select(study.candidates)
    values = encoding.values(Table(study.table))[:, rows]
    risks = risks[rows]
    effects: dict[tuple[str, ...], np.ndarray] = {}
    grids: dict[int, CurveGrid] = {}
    if len(encoding.column_names) <= _MOST_TO_FIT_TOGETHER:
        together = PointsFit(encoding, values, risks, study.units[rows])
        together.choose_bends(2)
        together.add_products(_SEARCH_PRODUCTS, 3)
        grids = together.grids
        for term in together.encoding.terms:
            effects[term.variables] = effects.get(term.variables, 0) + together.effect(term)
    else:
        for pair in encoding.interactions:
            both = sorted(map(encoding.variables.index, pair))
            fit = PointsFit(encoding.select(pair), values[both], risks, study.units[rows])
            effects[pair] = fit.effect(fit.encoding.terms[-1])
    position = {name: j for j, name in enumerate(study.variables)}
    own = {coding.name: j for j, coding in enumerate(encoding.codings)}
    for name in study.variables:
        columns = np.empty((0, rows.size))
        if (j := own.get(name)) is not None:
            alone = _effect_alone(encoding, j, values[j], risks, grids.get(j))
            columns = np.array([effects.pop((name,), alone), alone])
        yield TermColumns(position[name], position[name], _standardised(columns))
    for (first, second), effect in effects.items():
        yield TermColumns(position[first], position[second], _standardised(effect[None]))


def _effect_alone(
    encoding: Encoding, j: int, values: np.ndarray, risks: np.ndarray, grid: CurveGrid | None
) -> np.ndarray:
    """The least-squares fit of the risks on variable j."""
    coding = encoding.codings[j]
    excess = risks - risks.mean()
    if isinstance(coding, Category):
        codes = values.astype(np.intp)
        return np.asarray((np.bincount(codes, excess) / (np.bincount(codes) + _LEVEL_PRIOR))[codes])
    grid = grid or CurveGrid(coding.name, coding.fill, values, risks)
    curve = grid.choose(np.ones(risks.size), excess, 6 * excess.var())
    columns = _standardised(Encoding((curve,)).columns(values[None]).T)
    return np.asarray(columns @ excess / risks.size @ columns)


def _standardised(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns for the span of these, less any direction that hardly adds to it."""
    from_first = columns - columns[:, :1]  # so that a constant becomes exactly zero
    return orthonormal(from_first - from_first.mean(axis=1, keepdims=True), 1e-4)


def _quantile_terms(study: Study) -> Iterator[TermColumns]:
    """The declared terms, with each plain number cut into two to four pieces."""
    encoding = study.encoding
    fixed = {name for pair in encoding.interactions for name in pair}
    pieces = 2 + (study.y.size > 1000) + (study.y.size > 5000)
    table = Table(study.table)
    for j, declared in enumerate(declared_terms(study)):
        coding = encoding.codings[j] if j < len(encoding.codings) else None
        if coding is None or coding.kind != "number" or coding.name in fixed:
            yield declared
            continue
        values = coding.values(table)
        blank = np.isnan(values)
        known = np.where(blank, coding.fill, values) if blank.all() else values[~blank]
        breaks = np.unique(np.quantile(known, np.linspace(0.01, 0.99, pieces + 1)))
        breaks = breaks if breaks.size > 1 else np.unique([known.min(), known.max()])
        flagged = bool(blank.sum() >= _FEWEST_BLANKS)
        curve = Curve(coding.name, float(coding.fill), tuple(breaks.tolist()), flagged)
        yield TermColumns(j, j, _standardised(Encoding((curve,)).columns(values[None]).T))
