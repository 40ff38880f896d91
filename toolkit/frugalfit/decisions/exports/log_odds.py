"""A predictor's log odds, as an expression of the variables."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from frugalfit.decisions.exports.expressions import (
    Computed,
    Expression,
    all_of,
    any_of,
    call,
    case,
    negated,
    total,
)
from frugalfit.decisions.exports.inputs import Variable
from frugalfit.decisions.forest import BoostedTree, ForestPredictor, Split
from frugalfit.decisions.predictors import LeafPredictor, LinearPredictor, Predictor
from frugalfit.errors import InputError
from frugalfit.studies.codings import Category, Coding, Curve, Number
from frugalfit.studies.splines import cube_weights


def log_odds_of(predictor: Predictor, variables: Mapping[str, Variable]) -> Computed:
    """The expression that gives what `predictor.log_odds` does."""
    codings = predictor.encoding.codings
    own = [_OwnColumns(coding, variables[coding.name]) for coding in codings]
    if isinstance(predictor, LeafPredictor):
        return total("log odds", _leaves(predictor, own))
    if not isinstance(predictor, LinearPredictor | ForestPredictor):
        raise InputError(
            "This rule holds a scikit-learn classifier, which is code and cannot be written as SQL "
            'or formulas. Search with learner="points" for a rule that can, or use its card.'
        )
    terms = _points(predictor, own)
    if isinstance(predictor, ForestPredictor):
        terms += [_tree(tree, own) for tree in predictor.trees]
    return total("log odds", terms)


class _OwnColumns:
    """Sums of the model columns of one variable, as its coding writes them."""

    def __init__(self, coding: Coding, variable: Variable) -> None:
        self.coding = coding
        self.variable = variable
        self.width = len(coding.nonlinear)
        self.span = cache(self._span)
        if isinstance(coding, Category):
            self.indexes = np.array(coding.indexes(variable.levels))
        else:
            filled = case((variable.usable, variable.value), otherwise=coding.fill)
            self.filled = Computed(f"{coding.name} filled", filled)

    def weighted(self, weights: Iterable[float]) -> list[Expression]:
        """The terms of the sum of the columns, each times its weight."""
        if isinstance(self.coding, Category):
            return [call("pick", self.variable.value, *np.array([0, *weights])[self.indexes])]
        return [call("*", x, self.span(k, k + 1)) for k, x in enumerate(weights) if x]

    def _span(self, start: int, stop: int) -> Expression:
        """The sum of the columns from `start` up to `stop`."""
        coding = self.coding
        if isinstance(coding, Category):
            return case((self.level_is(range(start + 1, stop + 1)), 1), otherwise=0)
        if isinstance(coding, Number):
            return self._spline_column(coding.knots, start - 1) if start else self.filled
        if stop > coding.pieces:
            blank = case((self.variable.usable, 0), otherwise=1)
            pieces = coding.pieces
            return blank if start == pieces else call("+", self.span(start, pieces), blank)
        return self._piece(coding, start, stop)

    def level_is(self, indexes: Iterable[int]) -> Expression:
        """Whether a category's level has one of these indexes."""
        positions = np.flatnonzero(np.isin(self.indexes, list(indexes))) + 1
        return call("in", self.variable.value, *positions.tolist()) if positions.size else False

    def _piece(self, curve: Curve, start: int, stop: int) -> Expression:
        low = curve.breaks[start]
        clipped = call("clip", self.filled, low, curve.breaks[stop])
        return call("-", clipped, low) if curve.pieces > 1 and low else clipped

    def _spline_column(self, knots: tuple[float, ...], column: int) -> Computed:
        """As `nonlinear_columns`, which follows the straight line past the last knot."""
        last = knots[-1]
        weights = cube_weights(knots)[:, column]
        slope = float(3 * (last - np.array(knots)) ** 2 @ weights)
        past = case((call(">", self.filled, last), call("-", self.filled, last)), otherwise=0)
        terms = [call("*", slope, past)]
        for knot, weight in zip(knots[:-1], weights, strict=False):
            beyond = call("-", call("clip", self.filled, knot, last), knot)
            terms += [call("*", weight, beyond, beyond, beyond)] * bool(weight)
        return Computed(f"{self.coding.name} spline {column + 1}", call("+", *terms))


def _points(
    predictor: LinearPredictor | ForestPredictor, own: list[_OwnColumns]
) -> list[Expression]:
    """The intercept, and a column of points for each term."""
    encoding = predictor.encoding
    intercept, *slopes = predictor.weights
    places = [(columns, k) for columns in own for k in range(columns.width)]

    def factor(run: slice) -> Expression:
        columns, start = places[run.start]
        return columns.span(start, start + run.stop - run.start)

    found: list[Expression] = [intercept]
    for number, term in enumerate(encoding.terms):
        if number < len(own):
            terms = own[number].weighted(slopes[k] for k in term.columns)
        else:
            pairs = ((slopes[k], encoding.multiplied[k - len(places)]) for k in term.columns)
            terms = [call("*", x, factor(a), factor(b)) for x, (a, b) in pairs if x]
        if terms:
            found.append(total(f"{term.name} points", terms))
    return found


def _leaves(predictor: LeafPredictor, own: list[_OwnColumns]) -> list[Expression]:
    columns = [x.span(k, k + 1) for x in own for k in range(x.width)]
    terms = []
    for leaf, value in zip(predictor.leaves, predictor.values, strict=True):
        tests = (call(">" if x.above else "<=", columns[x.column], x.limit) for x in leaf)
        terms.append(case((all_of(*tests), value), otherwise=0))
    return terms


def _tree(tree: BoostedTree, own: list[_OwnColumns]) -> Expression:
    """A flat list of leaves, since databases limit nesting.

    A leaf is tried only after those that split off from it, so it need not test for them.
    """

    def branches(leaf: int, path: tuple[Expression, ...]) -> list[tuple[Expression, Expression]]:
        found = []
        for new, split in enumerate(tree.splits, 1):
            if split.leaf == leaf:
                found += branches(new, (*path, _moves(split, own[split.variable])))
        return [*found, (all_of(*path), tree.values[leaf])]

    return case(*branches(0, ()), otherwise=0)


def _moves(split: Split, columns: _OwnColumns) -> Expression:
    if isinstance(split.test, tuple):
        return columns.level_is(split.test)
    assert not isinstance(columns.coding, Category)
    above = call(">", columns.filled, split.test)
    if (columns.coding.fill > split.test) == split.blank_moves:
        return above
    usable = columns.variable.usable
    return any_of(above, negated(usable)) if split.blank_moves else all_of(above, usable)
