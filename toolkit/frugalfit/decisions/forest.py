"""Boosted trees as plain data, which predict with numpy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from frugalfit.decisions.predictors import LinearPredictor, Predictor, rescaled_weights
from frugalfit.studies.codings import Category
from frugalfit.studies.encoding import Encoding
from frugalfit.tables.table import Table
from frugalfit.wording import finite

_ROWS_AT_ONCE, _ANSWERS_AT_ONCE = 1 << 15, 1 << 26
"""So many rows stay in the processor's cache, and so many answers to tests are kept in memory."""
_MOST_LEAVES = 256


class Split(NamedTuple):
    """Moves some of one leaf's cases to a new leaf.

    For a number they are those above `test`, and blanks too if `blank_moves`. For a category they
    are those whose level's index is among `test`.
    """

    leaf: int
    variable: int
    test: float | tuple[int, ...]
    blank_moves: bool

    def moves(self, values: np.ndarray) -> np.ndarray:
        """Which cases would move if they were in the leaf."""
        column = values[self.variable]
        if isinstance(self.test, tuple):
            return np.isin(column.astype(np.intp), self.test, kind="table")
        return ~(column <= self.test) if self.blank_moves else column > self.test


class BoostedTree(NamedTuple):
    """Every case starts in leaf 0, and split k makes leaf k + 1. A leaf's value is in log odds."""

    splits: tuple[Split, ...]
    values: tuple[float, ...]


def sum_trees(trees: Sequence[BoostedTree], values: np.ndarray) -> np.ndarray:
    """The log odds that the trees add up to, for cases given as by `Encoding.values`."""
    # Trees share most of their tests, so each is made once.
    tests = {split[1:]: split for tree in trees for split in tree.splits}
    step = min(_ROWS_AT_ONCE, _ANSWERS_AT_ONCE // (len(tests) + 1) + 1)
    total = np.zeros(values.shape[1])
    for start in range(0, total.size, step):
        part = total[start : start + step]
        moving = {key: x.moves(values[:, start : start + step]) for key, x in tests.items()}
        for tree in trees:
            leaf_of = np.zeros(part.size, np.uint8)
            for new, split in enumerate(tree.splits, 1):
                moves = moving[split[1:]] & (leaf_of == split.leaf)
                leaf_of += moves.view(np.uint8) * np.uint8(new - split.leaf)
            part += np.array(tree.values).take(leaf_of)
    return total


@dataclass(frozen=True)
class ForestPredictor(Predictor):
    """The points of `weights`, as in a `LinearPredictor`, plus the values of boosted trees."""

    weights: tuple[float, ...]
    trees: tuple[BoostedTree, ...]

    by_hand = (
        "Boosted trees cannot be applied by hand: use the rule's predict. If the risk is above "
        "{percent:.4g}%, {action}; otherwise {no_action}."
    )

    def log_odds(self, table: Table) -> np.ndarray:
        values = self.encoding.values(table)
        points = self.weights[0] + self.encoding.columns(values) @ np.array(self.weights[1:])
        return np.asarray(points + sum_trees(self.trees, values))

    def rescaled(self, intercept: float, slope: float) -> Self:
        trees = tuple(x._replace(values=tuple(slope * y for y in x.values)) for x in self.trees)
        return replace(self, weights=rescaled_weights(self.weights, intercept, slope), trees=trees)

    def table(self) -> pd.DataFrame:
        """Each variable's share of the trees' splits, highest first."""
        used = [split.variable for tree in self.trees for split in tree.splits]
        counts = np.bincount(used, minlength=len(self.encoding.variables))
        shares = (counts / max(len(used), 1)).round(3)
        table = pd.DataFrame({"variable": self.encoding.variables, "share_of_splits": shares})
        return table.sort_values("share_of_splits", ascending=False, ignore_index=True)

    def to_data(self) -> dict[str, Any]:
        trees = [tree._asdict() for tree in self.trees]
        return LinearPredictor(self.encoding, self.weights).to_data() | {"trees": trees}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        points = LinearPredictor.from_data(data)
        trees = tuple(_tree_from(entry, points.encoding) for entry in data["trees"])
        return cls(points.encoding, points.weights, trees)


def _tree_from(entry: Mapping[str, Any], encoding: Encoding) -> BoostedTree:
    values = tuple(finite(value, "The value of a leaf") for value in entry["values"])
    if not len(values) == len(entry["splits"]) + 1 <= _MOST_LEAVES:
        raise ValueError("a tree's leaves do not match its splits")
    splits = []
    for new, (leaf, variable, test, blank_moves) in enumerate(entry["splits"], 1):
        if leaf not in range(new) or variable not in range(len(encoding.codings)):
            raise ValueError("a split names a leaf or a variable that does not exist")
        coding = encoding.codings[variable]
        if isinstance(coding, Category):
            test = tuple(map(range(len(coding.levels)).index, test))
        else:
            test = finite(test, "The limit of a split")
        splits.append(Split(int(leaf), variable, test, bool(blank_moves)))
    return BoostedTree(tuple(splits), values)
