"""Fitting a points model: a curve for each number, points for each level, and a few products."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from frugalfit.decisions.predictors import LinearPredictor
from frugalfit.decisions.risks import log_likelihoods, risk_of
from frugalfit.models.design import null_log_likelihood
from frugalfit.models.learners.curves import CurveGrid
from frugalfit.models.learners.layout import centre, uncentred
from frugalfit.models.logistic import Logistic
from frugalfit.studies.codings import Category, Coding, Curve, Number
from frugalfit.studies.encoding import Encoding, Factor, Product, Term

_NOISE_GAIN, _SURE_GAIN, _RELATIVE_GAIN = 4.0, 1.0, 0.001
"""The deviance that a bend must gain: so much for each unit of dispersion plus a fixed amount, and
at least this share of what the whole model explains."""
_PRODUCT_GAIN = 1.5
"""How many times as much a product must gain, since there are many more to choose from."""
_RISE_SD, _LEVEL_SD, _PRODUCT_SD = 3.0, 0.7, 2.0
"""Prior standard deviations, in log odds: of a piece's rise, a level and a product's range."""
_LEAST_DISPERSION = 0.02
_COMMON_LEVELS, _MOST_FACTORS, _SHORTLIST = 4, 600, 60
"""For products: the levels of a category that are tried, the factors in all, and how many of the
pairs that look best get an exact score test."""


class PointsFit:
    """A logistic fit of `targets`, outcomes or risks, whose encoding is refined in place.

    It starts from a straight line for each number. Variables with declared knots or interactions
    keep their declared columns. `values` are as from `Encoding.values`, and `units` number the
    groups of rows.
    """

    def __init__(
        self, declared: Encoding, values: np.ndarray, targets: np.ndarray, units: np.ndarray
    ) -> None:
        self._values = values
        self._targets = targets
        self._units = units
        fixed = {name for pair in declared.interactions for name in pair}
        self.grids = {
            j: CurveGrid(coding.name, coding.fill, values[j], targets)
            for j, coding in enumerate(declared.codings)
            if isinstance(coding, Number) and not coding.knots and coding.name not in fixed
        }
        self._dispersion = 0.5
        self._refit(_with_curves(declared, {j: grid.line for j, grid in self.grids.items()}))

    def _refit(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self._columns = encoding.columns(self._values)
        self._means = centre(encoding, self._columns)
        blocks = [self._precision(term) for term in encoding.terms if term.columns]
        penalty = self._dispersion * block_diag(np.zeros((0, 0)), *blocks)
        self._fit = Logistic(self._columns, self._targets).fit(penalty=penalty)
        self.log_odds = self._fit.log_odds(self._columns)
        risks = risk_of(self.log_odds)
        self._weights = np.maximum(risks * (1 - risks), 1e-6)
        self._residuals = self._targets - risks
        # Risks scatter less about a fit than outcomes do, and the rows of a group scatter together.
        by_unit = np.bincount(self._units, self._residuals)
        scatter = max(by_unit @ by_unit, self._residuals @ self._residuals) / self._weights.sum()
        self._dispersion = max(scatter, _LEAST_DISPERSION)

    def _precision(self, term: Term) -> np.ndarray:
        """The inverse of the prior covariance of a term's coefficients."""
        width = len(term.columns)
        if term.kind == "category":  # the levels vary about their own mean
            return (np.eye(width) - 1 / (width + 1)) / _LEVEL_SD**2
        columns = self._columns[:, term.columns.start : term.columns.stop]
        if term.kind in ("curve", "product"):
            spread = _RISE_SD if term.kind == "curve" else _PRODUCT_SD
            return np.diag((np.ptp(columns, axis=0) / spread) ** 2 + 1e-12)
        return np.diag(1e-3 * columns.var(axis=0) + 1e-12)

    @property
    def _least_gain(self) -> float:
        targets = self._targets
        null = null_log_likelihood(targets.sum(), np.array(targets.size))
        explained = 2 * float(log_likelihoods(self.log_odds, targets).sum() - null)
        return max(_NOISE_GAIN * self._dispersion + _SURE_GAIN, _RELATIVE_GAIN * explained)

    def effect(self, term: Term) -> np.ndarray:
        """What a term adds to each row's log odds."""
        own = slice(term.columns.start, term.columns.stop)
        return np.asarray(self._columns[:, own] @ self._fit.coefficients[1:][own])

    def choose_bends(self, rounds: int) -> None:
        """Choose each number's curve for its partial residuals, and refit, up to so many times."""
        for _ in range(rounds):
            least_gain = self._least_gain
            curves = {}
            for j, grid in self.grids.items():
                weighted = self._weights * self.effect(self.encoding.terms[j]) + self._residuals
                curves[j] = grid.choose(self._weights, weighted, least_gain)
            if (encoding := _with_curves(self.encoding, curves)) == self.encoding:
                return
            self._refit(encoding)

    def add_products(self, most: int) -> None:
        """Add up to so many products of two variables, a third of them at a time."""
        while (room := most - len(self.encoding.products)) and (
            found := self._best_products(min(room, -(-most // 3)))
        ):
            self._refit(replace(self.encoding, products=(*self.encoding.products, *found)))

    @cached_property
    def _factors(self) -> tuple[list[Factor], np.ndarray]:
        """What a product may multiply, and a row of values for each."""
        offered = [
            (rank, Factor(coding.name, start, stop), term.columns[start:stop])
            for coding, term in zip(self.encoding.codings, self.encoding.terms, strict=False)
            for rank, (start, stop) in enumerate(self._spans(coding, term))
        ]
        kept = sorted(offered, key=lambda offer: offer[0])[:_MOST_FACTORS]
        values = np.empty((len(kept), self._targets.size), np.float32)
        for row, (_, _, columns) in zip(values, kept, strict=True):
            summed = self._columns[:, columns.start : columns.stop].sum(axis=1)
            row[:] = summed / max(np.ptp(summed), 1e-300)
        return [factor for _, factor, _ in kept], values

    def _spans(self, coding: Coding, term: Term) -> list[tuple[int, int]]:
        """The runs of a variable's columns whose sums may enter a product, the likeliest first."""
        width = len(term.columns)
        if isinstance(coding, Category) and width:
            shares = self._means[term.columns.start : term.columns.stop]
            # All the indicators together stand for the first level.
            spans = [(0, width), *((k, k + 1) for k in range(width))]
            commonest = np.argsort(-np.append(1 - shares.sum(), shares), kind="stable")
            return list(dict.fromkeys(spans[k] for k in commonest[:_COMMON_LEVELS]))
        if not isinstance(coding, Curve):
            return []
        pieces = width - coding.flags_blanks
        spans = [(0, pieces)] * bool(pieces) + [(pieces, width)] * coding.flags_blanks
        for k in range(1, pieces):
            spans += [(0, k), (k, pieces), (k, k + 1)]
        return list(dict.fromkeys(spans))

    def _best_products(self, count: int) -> list[Product]:
        """The products with the highest score statistics, if they gain enough."""
        factors, values = self._factors
        weights = self._weights.astype(np.float32)
        residuals = self._residuals.astype(np.float32)
        values = values - (values @ weights / weights.sum())[:, None]
        ridge = self._dispersion / _PRODUCT_SD**2
        squares = values**2
        rough = ((values * residuals) @ values.T) ** 2 / ((squares * weights) @ squares.T + ridge)
        owner = np.array([self.encoding.variables.index(factor.variable) for factor in factors])
        declared = {frozenset(pair) for pair in self.encoding.interactions}
        rough[owner[:, None] >= owner] = 0
        firsts, seconds = np.unravel_index(np.argsort(-rough, axis=None)[:_SHORTLIST], rough.shape)
        pairs = [
            (a, b)
            for a, b in zip(firsts, seconds, strict=True)
            if rough[a, b] > 0 and {factors[a].variable, factors[b].variable} not in declared
        ]
        if not pairs:
            return []
        products = np.array([values[a] * values[b] for a, b in pairs], float)
        weighted = products * self._weights
        shared = np.column_stack([weighted.sum(axis=1), weighted @ self._columns]) @ self._fit.root
        information = weighted @ products.T - shared @ shared.T + ridge * np.eye(len(pairs))
        scores = products @ self._residuals
        found: list[Product] = []
        least_gain = _PRODUCT_GAIN * self._least_gain
        waiting = np.array(
            [(factors[a], factors[b]) not in self.encoding.products for a, b in pairs]
        )
        while len(found) < count:
            gains = waiting * scores**2 / np.maximum(information.diagonal(), ridge)
            if gains[best := int(gains.argmax())] < least_gain:
                break
            found.append((factors[pairs[best][0]], factors[pairs[best][1]]))
            waiting[best] = False
            # The others are now worth only what they add to this one.
            slopes = information[best] / max(information[best, best], ridge)
            scores = scores - slopes * scores[best]
            information = information - np.outer(slopes, information[best])
        return found

    def predictor(self, shift: float) -> LinearPredictor:
        """The fit in the table's units, with `shift` added to its log odds."""
        intercept, *slopes = uncentred(self.encoding, self._means, self._fit.coefficients)
        return LinearPredictor(self.encoding, (intercept + shift, *slopes))


def _with_curves(encoding: Encoding, curves: dict[int, Curve]) -> Encoding:
    codings = tuple(curves.get(j, coding) for j, coding in enumerate(encoding.codings))
    return replace(encoding, codings=codings).with_codes(encoding.codes)
