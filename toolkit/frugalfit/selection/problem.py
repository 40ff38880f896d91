"""What an optimizer may know about a study."""

import random
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from frugalfit.kernels.guessing import explained
from frugalfit.kernels.likelihood import INTERCEPT, OUTCOME
from frugalfit.scoring.criteria import Criterion, CrossValidation
from frugalfit.scoring.subsets import Constraints, names_in, pack, positions_in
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

    def explained(
        self, packed: np.ndarray, near: np.ndarray | None = None, owners: np.ndarray | None = None
    ) -> np.ndarray:
        """Each packed subset's R² for the outcome, from the full model's cross-products alone.

        It is far quicker for large subsets if each is a few variables from one in `near`: the
        first, or the one that `owners` gives.
        """
        near = self.pack([0]) if near is None else near
        owners = np.zeros(len(packed), np.intp) if owners is None else owners
        return explained(packed, near, owners, self._criterion.terms, self._cross_products)

    @property
    def widths(self) -> np.ndarray:
        """Each variable's number of model columns."""
        own = self._criterion.terms[: len(self.variables)]
        return np.asarray(own[:, 3] - own[:, 2])

    @cached_property
    def _cross_products(self) -> np.ndarray:
        """Of the panel's rows, bordered by those with the standardised outcome."""
        panel = self._criterion.panel
        products = np.zeros((len(panel), len(panel)))
        for start in range(0, panel.shape[1], _MOMENT_ROWS):
            block = panel[:, start : start + _MOMENT_ROWS].astype(np.float64)
            products += block @ block.T
        products /= self.rows
        score = products[OUTCOME] / np.sqrt(self.rate * (1 - self.rate))
        score[INTERCEPT] = 0
        products += _RIDGE * np.eye(len(panel))
        return np.block([[products, score[:, None]], [score, 0]])
