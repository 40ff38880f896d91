"""Predictors turn a table of cases into log odds. A `Rule` holds one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.scorecard import scorecard
from frugalfit.errors import InputError
from frugalfit.studies.codings import Category
from frugalfit.studies.encoding import Encoding
from frugalfit.tables.table import Table
from frugalfit.wording import finite


@dataclass(frozen=True)
class Predictor(ABC):
    """A fitted model as plain data. `encoding` says how each of its variables is read."""

    encoding: Encoding

    by_hand: ClassVar[str]
    """How to use `table`, with places for the threshold, percent, action and no_action."""

    @abstractmethod
    def log_odds(self, table: Table) -> np.ndarray:
        """Each row's log odds of the event, at the study's prevalence."""

    @abstractmethod
    def rescaled(self, intercept: float, slope: float) -> Self:
        """The predictor whose log odds are the intercept plus the slope times this one's."""

    @property
    def coefficients(self) -> pd.Series:
        """The intercept, then the log odds for each unit of each named column."""
        raise InputError(
            "Boosted trees and classifiers have no coefficients. Search with "
            'learner="points" for a rule that has.'
        )

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The predictor in a form that a person can read."""

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON, which `Rule.from_json` reads."""
        intercept, *slopes = self.coefficients.items()
        return {
            "intercept": intercept[1],
            "coefficients": [{"column": name, "coefficient": x} for name, x in slopes],
            **self.encoding.to_data(),
        }


def _coefficients(names: Sequence[str], weights: Sequence[float]) -> pd.Series:
    return pd.Series(weights, index=["Intercept", *names], name="coefficient")


def rescaled_weights(weights: Sequence[float], intercept: float, slope: float) -> tuple[float, ...]:
    """`Predictor.rescaled`, for weights that have their own intercept first."""
    return (intercept + slope * weights[0], *(slope * x for x in weights[1:]))


def _weights_in(data: Mapping[str, Any]) -> tuple[float, ...]:
    given = (data["intercept"], *(entry["coefficient"] for entry in data["coefficients"]))
    return tuple(finite(weight, "A coefficient") for weight in given)


@dataclass(frozen=True)
class LinearPredictor(Predictor):
    """A weighted sum of the encoding's columns. `weights` has the intercept first."""

    weights: tuple[float, ...]

    by_hand = (
        "Add up the points. If the total is above {threshold:.3f}, which is a risk of "
        "{percent:.4g}%, {action}; otherwise {no_action}."
    )

    def __post_init__(self) -> None:
        weights = tuple(finite(weight, "A coefficient") for weight in self.weights)
        object.__setattr__(self, "weights", weights)
        if len(weights) != (needed := len(self.encoding.column_names) + 1):
            raise InputError(f"The rule needs {needed} coefficients, and has {len(weights)}.")

    def log_odds(self, table: Table) -> np.ndarray:
        return self.weights[0] + self.encoding.encode(table) @ np.array(self.weights[1:])

    def rescaled(self, intercept: float, slope: float) -> Self:
        return replace(self, weights=rescaled_weights(self.weights, intercept, slope))

    @property
    def coefficients(self) -> pd.Series:
        return _coefficients(self.encoding.column_names, self.weights)

    def table(self) -> pd.DataFrame:
        return scorecard(self.encoding, np.array(self.weights))

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        encoding = Encoding.from_data(data)
        if tuple(entry["column"] for entry in data["coefficients"]) != encoding.column_names:
            raise ValueError("its coefficients do not match its variables")
        return cls(encoding, _weights_in(data))


class Condition(NamedTuple):
    """That a column of an encoding is above a limit, or that it is not."""

    column: int
    limit: float
    above: bool


Leaf = tuple[Condition, ...]


def leaf_indicators(leaves: Sequence[Leaf], matrix: np.ndarray) -> np.ndarray:
    """For each row of the matrix, which leaves' conditions it meets."""
    inside = np.ones((len(leaves), len(matrix)), dtype=bool)
    meets = {x: (matrix[:, x.column] > x.limit) == x.above for x in set().union(*leaves)}
    for row, leaf in zip(inside, leaves, strict=True):
        for condition in leaf:
            row &= meets[condition]
    return inside.T


@dataclass(frozen=True)
class LeafPredictor(Predictor):
    """One decision tree, as a list of leaves. `values` holds the log odds of each."""

    leaves: tuple[Leaf, ...]
    values: tuple[float, ...]

    by_hand = "Find the one line whose conditions all hold, and take its decision."

    def log_odds(self, table: Table) -> np.ndarray:
        return leaf_indicators(self.leaves, self.encoding.encode(table)) @ np.array(self.values)

    def rescaled(self, intercept: float, slope: float) -> Self:
        return replace(self, values=tuple(intercept + slope * x for x in self.values))

    @cached_property
    def _descriptions(self) -> list[str]:
        columns = [
            (coding.name, level)
            for coding in self.encoding.codings
            for level in (
                coding.levels[1:]
                if isinstance(coding, Category)
                else [None] * len(coding.nonlinear)
            )
        ]

        def text(condition: Condition) -> str:
            name, level = columns[condition.column]
            if level is None:
                return f"{name} {'>' if condition.above else '≤'} {condition.limit:.7g}"
            return f"{name} {'is' if condition.above else 'is not'} {level}"

        return [" and ".join(map(text, leaf)) or "every case" for leaf in self.leaves]

    @property
    def coefficients(self) -> pd.Series:
        return _coefficients(self._descriptions, (0.0, *self.values))

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame({"if": self._descriptions, "risk": risk_of(np.array(self.values))})
        return table.sort_values("risk", ascending=False, ignore_index=True)

    def to_data(self) -> dict[str, Any]:
        leaves = [[condition._asdict() for condition in leaf] for leaf in self.leaves]
        return super().to_data() | {"leaves": leaves}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        encoding = Encoding.from_data(data)
        columns = range(sum(len(coding.nonlinear) for coding in encoding.codings))
        leaves = tuple(
            tuple(
                Condition(
                    columns.index(c["column"]), finite(c["limit"], "A limit"), bool(c["above"])
                )
                for c in leaf
            )
            for leaf in data["leaves"]
        )
        if len(values := _weights_in(data)[1:]) != len(leaves):
            raise ValueError("its coefficients do not match its leaves")
        return cls(encoding, leaves, values)
