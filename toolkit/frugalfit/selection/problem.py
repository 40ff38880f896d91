"""What an optimizer may know about a study."""

import random
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from frugalfit.kernels.guessing import explained
from frugalfit.kernels.likelihood import INTERCEPT, OUTCOME
from frugalfit.scoring.criteria import Criterion, CrossValidation
from frugalfit.scoring.subsets import Constraints, as_masks, names_in, pack, positions_in
from frugalfit.studies.study import Study

_MOMENT_ROWS = 1 << 14
_RIDGE = 1e-6


class Problem:
    """Prices, constraints and summaries of the data, but no way to score a subset.

    A subset is an int whose bit j says that it buys `variables[j]`.
    """

    def __init__(self, study: Study, criterion: Criterion) -> None:
        self._study, self._criterion = study, criterion
        self.constraints = Constraints(study)
        self.variables = study.variables
        self.required = self.constraints.required
        """The smallest allowed subset."""
        self.optional = tuple(positions_in(self.constraints.optional))
        """The positions of the variables that are neither required nor excluded."""
        self.costs, self.payoffs = study.costs, study.need_payoffs()
        self.rate = float(study.y.mean())
        self.prevalence = study.prevalence or self.rate
        self.rows = study.y.size
        self.validated = isinstance(criterion, CrossValidation)
        """Whether scores come from rows that the fit did not see."""
        self.round = criterion.splits_per_round
        """Shared splits come in rounds of this many."""
        self.splits = criterion.full_splits
        """How many shared splits there are."""

    def names(self, subset: int) -> tuple[str, ...]:
        return names_in(subset, self._study)

    def cost(self, subset: int) -> float:
        return self.constraints.cost(subset)

    def feasible(self, subset: int) -> bool:
        return self.constraints.allow(subset)

    def repair(self, subset: int, rng: random.Random) -> int:
        """Make a subset feasible, dropping variables at random until it is within the cap."""
        subset = subset & self.constraints.optional | self.required
        if self.feasible(subset):
            return subset
        extras, smaller = positions_in(subset ^ self.required), []
        rng.shuffle(extras)
        for position in extras:
            subset ^= 1 << position
            smaller.append(subset)
        costs = self.constraints.costs(self.pack(smaller))
        return smaller[int(np.argmax(costs <= self.constraints.cap))]

    def random(self, rng: random.Random) -> int:
        """A subset that takes each optional variable on the toss of a coin, repaired."""
        return self.repair(rng.getrandbits(len(self.variables)), rng)

    def pack(self, subsets: Sequence[int]) -> np.ndarray:
        return pack(subsets, len(self.variables))

    @cached_property
    def correlations(self) -> np.ndarray:
        """Each variable's absolute correlation with the outcome; for several columns, multiple."""
        return np.sqrt(self.explained(self.pack([1 << j for j in range(len(self.variables))])))

    def explained(self, packed: np.ndarray) -> np.ndarray:
        """Each packed subset's R² for the outcome, from the full model's cross-products alone."""
        return explained(packed, self._criterion.terms, *self._cross_products)

    def explained_within(self, packed: np.ndarray) -> np.ndarray:
        """`explained`, from one inverse, where the first subset holds all the others."""
        first, second, starts, stops = self._criterion.terms.T
        masks, widths = as_masks(packed, len(self.variables)), stops - starts
        bought = np.repeat(masks[:, first] & masks[:, second], widths, axis=1)
        columns = np.concatenate(list(map(np.arange, starts, stops)))[bought[0]]
        products, score = self._cross_products
        inverse = np.linalg.inv(products[np.ix_(columns, columns)] + _RIDGE * np.eye(columns.size))
        slopes, gone = inverse @ score[columns], ~bought[:, bought[0]]
        lost = gone @ (slopes**2 / inverse.diagonal())
        for row in np.flatnonzero(gone.sum(axis=1) > 1):
            own = np.flatnonzero(gone[row])
            lost[row] = slopes[own] @ np.linalg.solve(inverse[np.ix_(own, own)], slopes[own])
        return np.asarray(slopes @ score[columns] - lost)

    @property
    def widths(self) -> np.ndarray:
        """Each variable's number of model columns."""
        own = self._criterion.terms[: len(self.variables)]
        return np.asarray(own[:, 3] - own[:, 2])

    @cached_property
    def _cross_products(self) -> tuple[np.ndarray, np.ndarray]:
        panel = self._criterion.panel
        products = np.zeros((len(panel), len(panel)))
        for start in range(0, panel.shape[1], _MOMENT_ROWS):
            block = panel[:, start : start + _MOMENT_ROWS].astype(np.float64)
            products += block @ block.T
        products /= self.rows
        score = products[OUTCOME] / np.sqrt(self.rate * (1 - self.rate))
        score[INTERCEPT] = 0
        return products, score
