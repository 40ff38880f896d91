"""Approximating the penalised model by a regression tree on its log odds."""

from dataclasses import dataclass

import numpy as np

from frugalfit.decisions.predictors import Condition, Leaf, LeafPredictor, leaf_indicators
from frugalfit.decisions.rule import Rule
from frugalfit.models.design import Design
from frugalfit.models.logistic_model import LogisticModel
from frugalfit.models.penalized.approximation import Approximation
from frugalfit.wording import whole_number

MOST_LEAVES = 256
_GROWING_ROWS = 50_000
"""Log odds have no noise, so a sample of this size places the splits as well as all rows do."""


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A regression tree: leaves with conditions on `design.matrix`, and their mean log odds."""

    design: Design
    leaves: tuple[Leaf, ...]
    values: np.ndarray

    @property
    def variables(self) -> tuple[str, ...]:
        """All that the tree may ask for, though one case needs only those on its branch."""
        asked = np.zeros(self.design.width + 1)
        asked[[condition.column for leaf in self.leaves for condition in leaf]] = 1
        return self.design.variables_of(self.design.terms_in(asked))

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        leaf_of = np.zeros(len(matrix), np.uint8)
        for number, inside in enumerate(leaf_indicators(self.leaves, matrix).T):
            leaf_of += np.uint8(number) * inside
        return self.values[leaf_of]

    def rule(self, cutoff: float | None = None) -> Rule:
        design = self.design
        study = design.study
        variables = self.variables
        columns = design.encoding.columns_of(variables)

        def in_units(condition: Condition) -> Condition:
            slope = condition.column - 1
            limit = design.centre[slope] + condition.limit * design.spread[slope]
            column = np.searchsorted(columns, design.varying[slope])
            return Condition(int(column), float(limit), condition.above)

        note = "A regression tree that approximates the penalised model."
        leaves = tuple(tuple(map(in_units, leaf)) for leaf in self.leaves)
        values = tuple((self.values + study.log_odds_shift).tolist())
        predictor = LeafPredictor(study.encoding.select(variables), leaves, values)
        return Rule.for_study(study, predictor, cutoff, note)


def approximate_by_tree(full: LogisticModel, leaves: int) -> Approximation:
    """Grow one tree on the full model's log odds, and make a step of each of its sizes."""
    from sklearn.tree import DecisionTreeRegressor  # It takes most of a second to import.

    design = full.design
    target = full.log_odds(design.matrix)
    # A spline's other columns, and products, would give questions that nobody can answer.
    owners = {0: ""} | {
        int(column): term.name
        for term, start, stop in zip(design.terms, design.bounds, design.bounds[1:], strict=False)
        for column in range(start, stop)
        if term.kind == "category" or (term.kind != "interaction" and column == start)
    }
    columns = list(owners)
    most = whole_number(leaves, "leaves", 2, MOST_LEAVES)
    grower = DecisionTreeRegressor(max_leaf_nodes=most, min_samples_leaf=5, random_state=0)
    rows = np.sort(np.random.default_rng(0).permutation(design.rows)[:_GROWING_ROWS])
    nodes = grower.fit(design.matrix[rows][:, columns], target[rows]).tree_

    current: dict[int, Leaf] = {0: ()}
    trees = [Tree(design, ((),), nodes.value[:1, 0, 0])]
    asked = []
    # The best split is made first, and its children take the next numbers.
    for node in sorted(
        np.flatnonzero(nodes.children_left > 0).tolist(), key=nodes.children_left.item
    ):
        column = columns[nodes.feature[node]]
        branch = current.pop(node)
        for child, above in [
            (nodes.children_left[node], False),
            (nodes.children_right[node], True),
        ]:
            wider = (c for c in branch if (c.column, c.above) != (column, above))
            current[child] = (*wider, Condition(column, nodes.threshold[node], above))
        trees.append(Tree(design, tuple(current.values()), nodes.value[list(current), 0, 0]))
        asked.append(f"a split on {owners[column]}")
    result = Approximation.of("Tree approximation", full, design, trees[::-1], asked[::-1])
    result.details.insert(1, "leaves", range(len(trees), 0, -1))
    return result
