"""A summary of the cases that a rule was fitted to, from which similar cases can be simulated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from frugalfit.decisions.utility import in_population
from frugalfit.studies.amounts import read_amounts
from frugalfit.studies.codings import Category, Coding, Number
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table
from frugalfit.wording import finite

_MOST_ROWS = 5000
_FEW_VALUES = 12
_SCORES = np.linspace(-3, 3, 21)
"""The normal scores at which a number's quantiles are kept."""
_HIDDEN_ROWS = 3
"""No quantile is nearer than this to either end, so none gives away an extreme case."""


class Margin(NamedTuple):
    """One variable's distribution: the `values` below which these `shares` of cases lie.

    A `discrete` one takes only those values, which for a category are its levels' indexes. Any
    other takes multiples of `step`.
    """

    values: tuple[float, ...]
    shares: tuple[float, ...]
    discrete: bool
    step: float
    blank: float

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The quantiles."""
        if self.discrete:
            return np.array(self.values)[np.searchsorted(self.shares[:-1], shares)]
        return in_steps(np.interp(shares, self.shares, self.values), self.step)


@dataclass(frozen=True)
class CaseMix:
    """A Gaussian copula, in rounded figures. It holds no row.

    `correlations` is the lower triangle for the normal scores of each variable, followed by those
    of being blank, for the variables that can be.
    """

    names: tuple[str, ...]
    margins: tuple[Margin, ...]
    correlations: tuple[float, ...]

    @classmethod
    def of_study(cls, study: Study, encoding: Encoding, amounts: Sequence[str]) -> "CaseMix":
        """Of the encoding's variables, and of these amounts."""
        others = [name for name in amounts if name not in encoding.variables]
        rows = _sampled(study.y, study.prevalence)
        values = [encoding.values(Table(study.table[list(encoding.variables)].take(rows)))]
        values += [read_amounts(study.sample, name)[rows] for name in others]
        codings = [*encoding.codings, *(Number(name, 0.0) for name in others)]
        return cls.learn(codings, np.vstack(values), study.y[rows], None)

    @classmethod
    def learn(
        cls,
        codings: Sequence[Coding],
        values: np.ndarray,
        events: np.ndarray,
        prevalence: float | None,
    ) -> "CaseMix":
        """From cases given as by `Encoding.values`, weighted to the prevalence."""
        rows = _sampled(events, prevalence)
        count = rows.size
        values = values[:, rows]
        margins = []
        ranked = []
        for coding, own in zip(codings, values, strict=True):
            if isinstance(coding, Category):
                margin, own = _of_levels(own.astype(int), events[rows])
            else:
                margin = _of_numbers(own, coding.fill)
            margins.append(margin)
            ranked.append(own)
        ranked += [np.isnan(own) for own, x in zip(values, margins, strict=True) if x.blank]
        scores = np.reshape([_scores(x.astype(float)) for x in ranked], (len(ranked), count))
        # Ties and blanks shrink the scores, and with them the covariances.
        spreads = np.maximum((scores**2).mean(axis=1), 0.01)
        found = (scores @ scores.T / count / np.outer(spreads, spreads)).clip(-1, 1)
        lower = found[np.tril_indices(len(ranked), -1)].round(2) + 0.0
        return cls(tuple(x.name for x in codings), tuple(margins), tuple(lower.tolist()))

    @property
    def _size(self) -> int:
        return len(self.margins) + sum(bool(x.blank) for x in self.margins)

    def simulate(self, encoding: Encoding, count: int, seed: int) -> Table:
        """Cases with the encoding's variables."""
        from scipy.special import ndtr

        matrix = np.eye(self._size)
        matrix[np.tril_indices(self._size, -1)] = self.correlations
        sizes, vectors = np.linalg.eigh(matrix)
        root = vectors * np.sqrt(sizes.clip(0)) @ vectors.T
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        shares = ndtr(root @ np.random.default_rng(seed).normal(size=(self._size, count)))
        values = np.empty((len(self.margins), count))
        blanks = iter(shares[len(self.margins) :])
        for own, margin, drawn in zip(values, self.margins, shares, strict=False):
            own[:] = margin.at(drawn)
            if margin.blank:
                own[next(blanks) > 1 - margin.blank] = np.nan
        return encoding.table_of(values[[self.names.index(name) for name in encoding.variables]])

    def margin(self, name: str) -> Margin:
        return self.margins[self.names.index(name)]

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON."""
        margins = {name: x._asdict() for name, x in zip(self.names, self.margins, strict=True)}
        return {"margins": margins, "correlations": self.correlations}

    @classmethod
    def from_data(cls, data: Mapping[str, Any], encoding: Encoding) -> "CaseMix":
        """The reverse of `to_data`. Damaged data raises KeyError, TypeError or ValueError."""

        def numbers(given: Any) -> tuple[float, ...]:
            return tuple(finite(x, "A figure of the case mix") for x in given)

        margins = tuple(
            Margin(
                numbers(x["values"]),
                numbers(x["shares"]),
                bool(x["discrete"]),
                *numbers([x["step"], x["blank"]]),
            )
            for x in {**data["margins"]}.values()
        )
        found = cls(tuple(data["margins"]), margins, numbers(data["correlations"]))
        sound = len(found.correlations) == math.comb(found._size, 2)
        sound &= all(len(x.values) == len(x.shares) > 0 and x.step > 0 for x in margins)
        for coding in encoding.codings:
            x = found.margin(coding.name)
            if isinstance(coding, Category):
                sound &= x.discrete and not x.blank and {*x.values} <= {*range(len(coding.levels))}
        if not sound:
            raise ValueError("its case mix does not match its variables")
        return found


def in_steps(values: np.ndarray, step: float) -> np.ndarray:
    """The nearest multiples of a power of ten, as they would be typed."""
    return np.asarray(np.round(values, -round(math.log10(step))) + 0.0)


def _sampled(events: np.ndarray, prevalence: float | None) -> np.ndarray:
    """Evenly spaced rows, in which events have their true share."""
    weights, _ = in_population(events, prevalence)
    count = min(events.size, _MOST_ROWS)
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)


def _of_levels(indexes: np.ndarray, events: np.ndarray) -> tuple[Margin, np.ndarray]:
    """The margin, with the levels in order of risk, and each case's place in that order."""
    counts = np.bincount(indexes)
    order = np.argsort((np.bincount(indexes, events) + events.mean()) / (counts + 1), kind="stable")
    shares = counts[order].cumsum() / indexes.size
    margin = Margin(tuple(map(float, order)), tuple(shares.round(4).tolist()), True, 1.0, 0.0)
    return margin, np.argsort(order)[indexes]


def _of_numbers(values: np.ndarray, fill: float) -> Margin:
    known = np.sort(values[~np.isnan(values)])
    blank = round(1 - known.size / values.size, 4)
    distinct, counts = np.unique(known if known.size else [fill], return_counts=True)
    if distinct.size <= _FEW_VALUES:
        shares = (counts.cumsum() / counts.sum()).round(4)
        return Margin(tuple(distinct.tolist()), tuple(shares.tolist()), True, 1.0, blank)
    low, high = np.quantile(distinct, [0.1, 0.5])
    finest = max((high - low) / 100, np.diff(distinct).min() * 1.001)
    step = 10.0 ** math.floor(math.log10(finest))
    edge = _HIDDEN_ROWS / known.size
    shares = np.array([(1 + math.erf(x / math.sqrt(2))) / 2 for x in _SCORES])
    shares = shares.clip(edge, 1 - edge).round(4)
    quantiles = in_steps(np.interp(shares, np.linspace(0, 1, known.size), known), step)
    return Margin(tuple(quantiles.tolist()), tuple(shares.tolist()), False, step, blank)


def _scores(values: np.ndarray) -> np.ndarray:
    """Each value's mean normal score, given its rank. A blank's is 0."""
    from scipy.special import ndtri

    known = ~np.isnan(values)
    _, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    shares = np.append(0, counts.cumsum()) / max(known.sum(), 1)
    density = np.exp(-(ndtri(shares) ** 2) / 2) / math.sqrt(2 * math.pi)
    scores = np.zeros(values.size)
    scores[known] = (-np.diff(density) / np.diff(shares))[which]
    return scores
