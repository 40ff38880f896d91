"""A rule's card as a predictor: whole points, and the risk of each total."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import logit

from frugalfit.decisions.cases.case_mix import Margin
from frugalfit.decisions.cases.readings import Range
from frugalfit.decisions.exports.bands import Band, CardLine, fit_lines, inside
from frugalfit.decisions.predictors import Predictor
from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.studies.codings import MISSING_LEVEL, Category
from frugalfit.tables.table import Table

_FITTED_CASES = 8000
_STRAY_SHARE = 0.01
"""So many of the fitted cases have a blank, or any level, so that every line can be valued."""
_PRIOR_CASES = 30


@dataclass(frozen=True)
class CardPredictor(Predictor):
    """`by_total` has the log odds of each total, from the `lowest` up.

    `flags` has the two values of each number that can take no others.
    """

    lines: tuple[CardLine, ...]
    lowest: int
    by_total: tuple[float, ...]
    flags: Mapping[str, Range] = field(hash=False)

    by_hand = (
        "Add up the points, and look up the total's risk. If it is above {percent:.4g}%, {action}; "
        "otherwise {no_action}."
    )

    @classmethod
    def fit(
        cls,
        rule: Rule,
        margins: tuple[Margin, ...],
        values: np.ndarray,
        weights: np.ndarray,
        reaching: np.ndarray,
        limits: tuple[int, int],
    ) -> Self:
        """Follow a rule on simulated cases, most closely on those of most weight.

        The risks are those of the cases `reaching` it. `limits` are the most bands and points.
        """
        predictor = rule.predictor
        rng = np.random.default_rng(0)
        fitted = values[:, rng.choice(weights.size, _FITTED_CASES, p=weights / weights.sum())]
        for own, coding in zip(fitted, predictor.encoding.codings, strict=True):
            levels = np.arange(len(coding.levels)) if isinstance(coding, Category) else [np.nan]
            count = min(max(int(_STRAY_SHARE * own.size), 10 * len(levels)), own.size // 2)
            own[rng.choice(own.size, count, replace=False)] = np.resize(levels, count)
        lines = fit_lines(predictor, margins, fitted, *limits)
        lowest = sum(min(line.points, 0) for line in lines)
        flags = {name: x.usual for name, x in rule.readings.items() if x.is_flag and x.usual}
        unrated = cls(predictor.encoding, lines, lowest, (), flags)
        log_odds = predictor.log_odds(predictor.encoding.table_of(values))
        places = unrated._totals(values) - lowest
        return replace(unrated, by_total=_rated(places, log_odds, reaching, unrated._span))

    @property
    def _span(self) -> int:
        """How many different totals there could be."""
        variables = groupby(self.lines, lambda line: [band.variable for band in line.bands])
        points = [(len(key), [max(x.points, 0) for x in lines]) for key, lines in variables]
        return sum(max(x) if size == 1 else sum(x) for size, x in points) - self.lowest + 1

    def _totals(self, values: np.ndarray) -> np.ndarray:
        points = (line.points * inside(line.bands, values) for line in self.lines)
        return sum(points, np.zeros(values.shape[1], int))

    def totals(self, table: Table) -> np.ndarray:
        """Each row's total of points."""
        return self._totals(self.encoding.values(table))

    def log_odds(self, table: Table) -> np.ndarray:
        return np.array(self.by_total)[self.totals(table) - self.lowest]

    def rescaled(self, intercept: float, slope: float) -> Self:
        return replace(self, by_total=tuple(intercept + slope * x for x in self.by_total))

    def table(self) -> pd.DataFrame:
        rows = []
        for bands, points in self.lines:
            names = [self.encoding.variables[band.variable] for band in bands]
            texts = [self._text(band) for band in bands]
            if len(bands) > 1:
                texts = [f"{name} is {text}" for name, text in zip(names, texts, strict=True)]
            rows.append((" and ".join(names), ", and ".join(texts), points))
        return pd.DataFrame(rows, columns=["variable", "band", "points"])

    def _text(self, band: Band) -> str:
        coding = self.encoding.codings[band.variable]
        if isinstance(coding, Category):
            level = coding.levels[int(band.low)]
            return (
                "blank" if level == MISSING_LEVEL else level + ", or blank" * (level == coding.fill)
            )
        if band.is_blank:
            return "blank"
        if coding.name in self.flags:
            return " or ".join(
                f"{x:g}" for x in self.flags[coding.name] if band.low <= x < band.high
            )
        low, high = (np.format_float_positional(x, trim="-") for x in band[1:])
        if math.isinf(band.low):
            return "any value" if math.isinf(band.high) else f"under {high}"
        return f"{low} or more" if math.isinf(band.high) else f"{low} to under {high}"

    def to_data(self) -> dict[str, Any]:
        raise InputError("A card is not saved as JSON. Save its rule, which gives the same card.")


def _rated(
    places: np.ndarray, log_odds: np.ndarray, reaching: np.ndarray, span: int
) -> tuple[float, ...]:
    """The log odds of the mean risk at each total. A rare total leans on a straight line."""
    slope, intercept = np.polyfit(places, log_odds, 1) if np.ptp(places) else (0, log_odds.mean())
    line = intercept + slope * np.arange(span)
    counts = np.bincount(places, reaching, span)
    means = np.bincount(places, reaching * risk_of(log_odds), span) / counts.clip(1e-9)
    seen = logit(np.where(counts > 0, means, 0.5).clip(1e-9, 1 - 1e-9))
    blended = (counts * seen + _PRIOR_CASES * line) / (counts + _PRIOR_CASES)
    return tuple(isotonic_regression(blended, weights=counts + 1).x.tolist())
