"""A linear predictor as a table of points that a person can add up."""

import math
from decimal import Decimal
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.studies.codings import Category, Coding, Curve
from frugalfit.studies.encoding import Encoding, Factor
from frugalfit.studies.splines import cube_weights


class Item(NamedTuple):
    """Something to read off a case, its usual size, and its weight in each model column."""

    text: str
    is_amount: bool
    size: float
    weights: np.ndarray


def scorecard(encoding: Encoding, coefficients: np.ndarray) -> pd.DataFrame:
    """Columns variable, item, points and if_missing. The points add up to the log odds."""
    coefficients = _from_lowest(encoding, coefficients)
    rows = [("", "every case starts with", _rounded(coefficients[0], 1.0), "")]
    for term in encoding.terms[: len(encoding.terms) - len(encoding.products)]:
        slopes = coefficients[1:][term.columns.start : term.columns.stop]
        parents = [encoding.coding(name) for name in term.variables]
        fill = _fill_text(parents[0]) if len(parents) == 1 else ""
        for items in product(*map(_items, parents)):
            weights = items[0].weights if len(items) == 1 else np.kron(*(x.weights for x in items))
            if len(items) == 1 or weights.any():
                rows.append((term.name, *_entry(items, float(weights @ slopes)), fill))
                fill = ""
        curve = parents[0] if len(parents) == 1 else None
        if isinstance(curve, Curve) and curve.flags_blanks and curve.pieces:
            name, item, points, _ = rows[-1]
            item += f" (on top of the points for {_fill_text(curve)})"
            rows[-1] = name, item, points, ""
    last = coefficients[coefficients.size - len(encoding.products) :]
    for factors, slope in zip(encoding.products, last, strict=True):
        items = tuple(_factor_item(encoding.coding(x.variable), x) for x in factors)
        rows.append((" * ".join(x.variable for x in factors), *_entry(items, slope), ""))
    return pd.DataFrame(rows, columns=["variable", "item", "points", "if_missing"])


def _from_lowest(encoding: Encoding, coefficients: np.ndarray) -> np.ndarray:
    """The same model, with each curve of one piece counted from its start as all others are."""
    starts = np.zeros(coefficients.size - 1)
    for coding, term in zip(encoding.codings, encoding.terms, strict=False):
        if isinstance(coding, Curve) and coding.pieces == 1:
            starts[term.columns.start] = coding.breaks[0]
    intercept = coefficients[0] + coefficients[1:] @ starts
    slopes = coefficients[1:].astype(float)
    shared = slopes[slopes.size - len(encoding.multiplied) :]
    for (a, b), slope in zip(encoding.multiplied, shared, strict=True):
        slopes[a] += slope * starts[b].sum()
        slopes[b] += slope * starts[a].sum()
        intercept += slope * starts[a].sum() * starts[b].sum()
    return np.append(intercept, slopes)


def _entry(items: tuple[Item, ...], points: float) -> tuple[str, float]:
    return _item_text(items), _rounded(points, math.prod(item.size for item in items))


def _factor_item(coding: Coding, factor: Factor) -> Item:
    """The item that some columns of a curve or a category add up to."""
    name, start, stop = factor
    weights = np.zeros(len(coding.nonlinear))
    weights[start:stop] = 1
    if isinstance(coding, Category):
        level = coding.levels[stop] if stop - start == 1 else f"not {coding.levels[0]}"
        return Item(f"{name} is {level}", False, 1.0, weights)
    assert isinstance(coding, Curve)
    if start == coding.pieces:
        return Item(f"{name} is blank", False, 1.0, weights)
    low, high = coding.breaks[start], coding.breaks[stop]
    most = float(Decimal(f"{high:.12g}") - Decimal(f"{low:.12g}"))
    units = "unit" if most == 1 else "units"
    return Item(f"{name} above {low:.12g} (at most {most:.12g} {units})", True, most, weights)


def _items(coding: Coding) -> list[Item]:
    if isinstance(coding, Curve):
        factors = (Factor(coding.name, k, k + 1) for k in range(len(coding.nonlinear)))
        return [_factor_item(coding, factor) for factor in factors]
    unit = np.eye(len(coding.column_names) + 1)[:, 1:]
    if isinstance(coding, Category):
        return [
            Item(f"{coding.name} is {level}", False, 1.0, weights)
            for level, weights in zip(coding.levels, unit, strict=True)
        ]
    items = [Item(coding.name, True, abs(coding.fill), unit[1])]
    if coding.knots:
        size = (coding.knots[-1] - coding.knots[0]) ** 3
        for knot, weights in zip(coding.knots, cube_weights(coding.knots), strict=True):
            text = f"max({coding.name} {'−' if knot >= 0 else '+'} {abs(knot):.12g}, 0)³"
            items.append(Item(text, True, size, np.append(0.0, weights)))
    return items


def _item_text(items: tuple[Item, ...]) -> str:
    amounts = " × ".join(item.text for item in items if item.is_amount)
    conditions = " and ".join(item.text for item in items if not item.is_amount)
    parts = [amounts and f"for each unit of {amounts}", conditions and f"if {conditions}"]
    return ", ".join(filter(None, parts))


def _fill_text(coding: Coding) -> str:
    return coding.fill if isinstance(coding, Category) else f"{coding.fill:.12g}"


def _rounded(points: float, size: float) -> float:
    """Four digits, and more where large contributions cancel, as with timestamps."""
    digits = 4 + math.ceil(math.log10(max(abs(points) * size, 1.0)))
    return float(f"{points:.{digits}g}")
