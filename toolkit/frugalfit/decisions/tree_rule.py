"""A tree as a `Rule`, whose model columns say which leaf a case falls in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.studies.codings import Category
from frugalfit.studies.encoding import Encoding
from frugalfit.tables.table import TableSource
from frugalfit.wording import finite


class Condition(NamedTuple):
    column: int
    limit: float
    above: bool


Leaf = tuple[Condition, ...]


def leaf_indicators(leaves: Sequence[Leaf], matrix: np.ndarray) -> np.ndarray:
    inside = np.ones((len(leaves), len(matrix)), dtype=bool)
    meets = {x: (matrix[:, x.column] > x.limit) == x.above for x in set().union(*leaves)}
    for row, leaf in zip(inside, leaves, strict=True):
        for condition in leaf:
            row &= meets[condition]
    return inside.T


@dataclass(frozen=True)
class LeafEncoding(Encoding):
    """One indicator for each leaf. Conditions are on the columns of the ordinary encoding."""

    leaves: tuple[Leaf, ...] = ()

    @cached_property
    def _ordinary(self) -> Encoding:
        return Encoding(self.codings, self.interactions)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        columns = [
            (coding.name, level)
            for coding in self.codings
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

        return tuple(" and ".join(map(text, leaf)) or "every case" for leaf in self.leaves)

    def encode(self, table: TableSource) -> np.ndarray:
        return leaf_indicators(self.leaves, self._ordinary.encode(table)).astype(float)

    def to_data(self) -> dict[str, Any]:
        leaves = [[condition._asdict() for condition in leaf] for leaf in self.leaves]
        return super().to_data() | {"leaves": leaves}


class TreeRule(Rule):
    """Its `from_json` reads ordinary rules too."""

    @classmethod
    def grown(
        cls, plain: Rule, leaves: tuple[Leaf, ...], log_odds: Sequence[float] | np.ndarray
    ) -> Any:
        """The variables, cutoff and labels of `plain`, with a tree for its model."""
        encoding = LeafEncoding(plain.encoding.codings, plain.encoding.interactions, leaves)
        return replace(plain, encoding=encoding, weights=(0.0, *log_odds))

    def table(self) -> pd.DataFrame:
        """Each leaf's conditions, risk and decision, highest risk first."""
        risk = risk_of(np.array(self.weights[1:]))
        decision = np.where(self.flags(risk), self.action, self.no_action)
        table = pd.DataFrame({"if": self.encoding.column_names, "risk": risk, "decision": decision})
        return table.sort_values("risk", ascending=False, ignore_index=True).round(4)

    @property
    def instructions(self) -> str:
        return "Find the one line whose conditions all hold, and take its decision."

    @classmethod
    def _from_data(cls, data: dict[str, Any]) -> Rule:
        if "leaves" not in data:
            return Rule._from_data(data)
        encoding = Encoding.from_data(data)
        zeros = [{"column": name, "coefficient": 0} for name in encoding.column_names]
        plain = super()._from_data(data | {"coefficients": zeros})
        askable = range(sum(len(coding.nonlinear) for coding in encoding.codings))
        leaves = tuple(
            tuple(
                Condition(
                    askable.index(c["column"]), finite(c["limit"], "A limit"), bool(c["above"])
                )
                for c in leaf
            )
            for leaf in data["leaves"]
        )
        return cls.grown(plain, leaves, [entry["coefficient"] for entry in data["coefficients"]])
