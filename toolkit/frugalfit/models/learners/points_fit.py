"""Fitting a points model: a curve for each number, points for each level, and a few products."""

from dataclasses import replace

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

_FIRST_GAIN, _HALVING, _LAST_GAIN = 16.0, 6, 4.0
"""The deviance that a bend or a product must gain, at a dispersion of 1. It is halved once so
many have been found."""
_RELATIVE_GAIN = 0.001
"""The least share of the explained deviance that one must gain."""
_RISE_SD, _LEVEL_SD, _PRODUCT_SD = 6.0, 1.5, 2.0
"""Prior standard deviations, in log odds: of a piece's rise, a level and a product's range."""
_LEAST_DISPERSION = 0.02
_COMMON_LEVELS, _MOST_FACTORS, _SHORTLIST = 8, 600, 60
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
        curves = (coding for coding in self.encoding.codings if isinstance(coding, Curve))
        found = len(self.encoding.products) + sum(max(curve.pieces - 1, 0) for curve in curves)
        # As in controlling false discoveries, each find makes the next one likelier to be real.
        gain = max(_FIRST_GAIN / (1 + (found / _HALVING) ** 2), _LAST_GAIN)
        # A reference model keeps some of the noise that it smooths, hence the root.
        return max(gain * self._dispersion**0.5, _RELATIVE_GAIN * explained)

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
                curves[j] = grid.choose(
                    self._weights, weighted, least_gain, _multiplied_breaks(self.encoding, j)
                )
            if (encoding := _with_curves(self.encoding, curves)) == self.encoding:
                return
            self._refit(encoding)

    def add_products(self, most: int, rounds: int) -> None:
        """Add up to so many products of two variables, some in each round."""
        for _ in range(rounds):
            curves = {
                j: coding
                for j, coding in enumerate(self.encoding.codings)
                if isinstance(coding, Curve)
            }
            fine = _with_curves(
                self.encoding, {j: self.grids[j].finer(x) for j, x in curves.items()}
            )
            room = min(most - len(fine.products), -(-most // rounds))
            if not (found := self._best_products(fine, room)):
                return
            self._refit(_with_curves(replace(fine, products=(*fine.products, *found)), curves))

    def drop_products(self) -> None:
        """Drop the products that others have made needless, by Wald tests."""
        products = list(self.encoding.products)
        last = slice(self._fit.coefficients.size - len(products), None)
        slopes = self._fit.coefficients[last]
        covariance = self._fit.covariance[last, last]
        while products and (gains := slopes**2 / covariance.diagonal()).min() < self._least_gain:
            del products[worst := int(gains.argmin())]
            shares = covariance[worst] / covariance[worst, worst]
            slopes = np.delete(slopes - shares * slopes[worst], worst)
            covariance = covariance - np.outer(shares, covariance[worst])
            covariance = np.delete(np.delete(covariance, worst, 0), worst, 1)
        if len(products) < len(self.encoding.products):
            self._refit(replace(self.encoding, products=tuple(products)))

    def _factors(self, fine: Encoding) -> tuple[list[Factor], np.ndarray]:
        """What a product may multiply, and a row of values for each."""
        offered = [
            (rank, Factor(coding.name, start, stop), term.columns[start:stop])
            for coding, term, own in zip(
                fine.codings, fine.terms, self.encoding.terms, strict=False
            )
            for rank, (start, stop) in enumerate(self._spans(coding, own))
        ]
        kept = sorted(offered, key=lambda offer: offer[0])[:_MOST_FACTORS]
        design = Encoding(fine.codings).columns(self._values)
        values = np.empty((len(kept), self._targets.size), np.float32)
        for row, (_, _, columns) in zip(values, kept, strict=True):
            summed = design[:, columns.start : columns.stop].sum(axis=1)
            row[:] = (summed - summed.min()) / max(np.ptp(summed), 1e-300)
        return [factor for _, factor, _ in kept], values

    def _spans(self, coding: Coding, term: Term) -> list[tuple[int, int]]:
        """The runs of a variable's columns whose sums may enter a product, the likeliest first."""
        width = len(coding.nonlinear)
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

    def _best_products(self, fine: Encoding, count: int) -> list[Product]:
        """The products with the highest score statistics, if they gain enough."""
        factors, values = self._factors(fine)
        weights = self._weights.astype(np.float32)
        residuals = self._residuals.astype(np.float32)
        values -= (values @ weights / weights.sum())[:, None]
        ridge = self._dispersion / _PRODUCT_SD**2
        squares = values**2 * np.sqrt(weights)  # Its product with itself takes half the work.
        rough = ((values * residuals) @ values.T) ** 2 / (squares @ squares.T + ridge)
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
        least_gain = self._least_gain
        waiting = np.array([(factors[a], factors[b]) not in fine.products for a, b in pairs])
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


def _multiplied_breaks(encoding: Encoding, j: int) -> list[float]:
    """The breaks of curve j at which a product's factor begins or ends."""
    curve = encoding.codings[j]
    if not isinstance(curve, Curve):
        return []
    factors = (x for pair in encoding.products for x in pair if x.variable == curve.name)
    return [curve.breaks[k] for x in factors if x.start < curve.pieces for k in (x.start, x.stop)]


def _with_curves(encoding: Encoding, curves: dict[int, Curve]) -> Encoding:
    """The encoding with other curves, which gain the breaks and flags that its products need."""
    factors = {factor for pair in encoding.products for factor in pair}
    codings = list(encoding.codings)
    moved = {}
    for j, curve in curves.items():
        old = codings[j]
        breaks = sorted({*curve.breaks, *_multiplied_breaks(encoding, j)})
        codings[j] = curve = replace(curve, breaks=tuple(breaks))
        for factor in factors:
            if factor.variable != curve.name or not isinstance(old, Curve):
                continue
            if factor.start < old.pieces:
                span = [breaks.index(old.breaks[k]) for k in (factor.start, factor.stop)]
            else:
                span = [curve.pieces, curve.pieces + 1]
                codings[j] = replace(curve, flags_blanks=True)
            moved[factor] = Factor(curve.name, *span)
    products = tuple((moved.get(a, a), moved.get(b, b)) for a, b in encoding.products)
    return replace(encoding, codings=tuple(codings), products=products).with_codes(encoding.codes)
