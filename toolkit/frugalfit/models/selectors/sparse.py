"""What the lasso and the garrote share: a path of penalties, and choosing one by deviance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import log_likelihoods
from frugalfit.errors import InputError
from frugalfit.kernels.logistic.likelihood import INTERCEPT, OUTCOME
from frugalfit.kernels.logistic.proximal import GRADIENT, LOSS, SOLUTION, STATE_ROWS, fit_sparsely
from frugalfit.models.design import Coefficients, Design
from frugalfit.models.logistic_model import LogisticModel
from frugalfit.models.path import Path
from frugalfit.models.penalized.penalize import full_model
from frugalfit.models.penalized.penalties import LARGEST
from frugalfit.models.validation.resampling import Folds, Rows
from frugalfit.runs.jobs import Job, Snapshot, collect, gathering
from frugalfit.wording import finite

PATH_LENGTH = 41
PATH_RANGE = 1e-4
"""The lightest penalty of a path, as a share of the heaviest."""
_HOPELESS = 20.0
"""A rise in cross-validated deviance that ends the search for lighter penalties."""
_EXACT, _ROUGH = 1e-14, 1e-3
"""The solver's tolerances for the final model, and for resamples and folds."""
_SETTLED = 0.01
"""Along a fold's path, a fit ends when a step is this small a share of the one before."""
_LARGE = 100_000
"""For data of fewer cells, float32 would not repay the time to compile its kernels."""


class SparseProblem(NamedTuple):
    """Maximise log-likelihood - penalty * sum(factors * |c|), where each c is at least `lowest`.

    The slope of the design's column j is `scales[j] * c[owners[j]]`.
    """

    owners: np.ndarray
    scales: np.ndarray
    factors: np.ndarray
    lowest: float


ProblemMaker = Callable[[Design, np.ndarray], SparseProblem]
"""States the problem for a design and its row weights."""


class SparseSolver:
    """Solves a `SparseProblem` on one weighted sample, at any number of penalties.

    Each solution starts from the one before, so penalties are best taken from heavy to light.
    """

    def __init__(
        self, design: Design, make_problem: ProblemMaker, weights: np.ndarray, tolerance: float
    ) -> None:
        columns = design.columns
        problem = make_problem(design, weights)
        rough = tolerance >= _ROUGH and columns.sparse is None and columns.data.size > _LARGE
        data = columns.single if rough else columns.data
        self._owners = np.append(0, problem.owners + 1)
        self._scales = np.append(1, problem.scales)
        row = columns.weight_row(weights, data)
        self._sample = data, columns.sparse, row, self._owners, self._scales
        self._factors = np.append(0.0, problem.factors)
        self._lowest = problem.lowest
        self._tolerance = tolerance
        self._information = np.empty((0, 0))
        self._state = np.zeros((STATE_ROWS, self._factors.size))
        self._state[SOLUTION, 0] = columns.null_log_odds(row)
        self._state[LOSS] = np.inf

    def solve(self, penalty: float, share: float = 0.0) -> np.ndarray:
        """The design's coefficients at this penalty. A `share` stops early, as `_SETTLED` says."""
        factors = penalty * self._factors
        state = self._state
        renewed = fit_sparsely(
            self._sample, factors, self._lowest, state, self._information, self._tolerance, share
        )
        self._information = renewed if renewed.size else self._information
        return self._scales * state[SOLUTION][self._owners]

    def penalties(self) -> np.ndarray:
        """The path's penalties, down from the lightest that holds every penalised slope at zero."""
        self.solve(LARGEST)
        gradient = self._state[GRADIENT]
        penalised = self._factors > 0
        gradient = np.abs(gradient) if self._lowest < 0 else gradient
        heaviest = np.max(gradient[penalised] / self._factors[penalised], initial=1e-9)
        return heaviest * (1 + 1e-6) * np.geomspace(1, PATH_RANGE, PATH_LENGTH)


@dataclass(frozen=True, eq=False)
class SparseRecipe:
    """The `Fitter` of a lasso or a garrote. With no `penalty`, cross-validation chooses it."""

    make_problem: ProblemMaker
    folds: Folds
    penalty: float | None

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        solver = SparseSolver(design, self.make_problem, weights, _ROUGH)
        penalty = self.penalty
        if penalty is None:
            penalties = solver.penalties()
            penalty = penalties[np.argmin(list(self.deviances(design, weights, penalties)))]
        return Coefficients(solver.solve(penalty))

    def deviances(
        self, design: Design, weights: np.ndarray, penalties: np.ndarray
    ) -> Iterator[float]:
        """Each penalty's cross-validated deviance, for as long as a lighter one might be better."""
        folds = []
        counts = []
        best = np.inf
        for training, test in self.folds.within(weights):
            tested = np.flatnonzero(test)
            held_out = design.columns.single.take(tested, axis=1)
            folds.append((SparseSolver(design, self.make_problem, training, _ROUGH), held_out))
            counts.append(test[tested])
        if not folds:
            yield 0.0
            return
        y = np.concatenate([x[OUTCOME] for _, x in folds])
        count = np.concatenate(counts)
        for penalty in penalties:
            log_odds = [
                solver.solve(penalty, _SETTLED).astype(np.float32) @ held_out[INTERCEPT:]
                for solver, held_out in folds
            ]
            yield (deviance := -2 * (log_likelihoods(np.concatenate(log_odds), y) @ count))
            best = min(best, deviance)
            if deviance > best + _HOPELESS:
                return


def sparse_job(
    title: str,
    design: Design,
    make_problem: ProblemMaker,
    penalty: float | str,
    folds: Rows,
    seed: int,
) -> "Job[SparseModel | None]":
    """Fit the model at this penalty, or first choose the penalty by cross-validation."""
    if penalty != "cv" and (isinstance(penalty, str) or finite(penalty, "The penalty") < 0):
        raise InputError(f"The penalty is {penalty!r}. Give 'cv', zero or a positive number.")
    chosen = None if penalty == "cv" else float(penalty)
    recipe = SparseRecipe(make_problem, Folds(design.study, folds, seed), chosen)
    ones = np.ones(design.rows)
    solver = SparseSolver(design, make_problem, ones, _EXACT)
    deviances = None
    if chosen is None:
        penalties = solver.penalties()
        deviances = yield from gathering(recipe.deviances(design, ones, penalties), PATH_LENGTH)
        chosen = float(penalties[np.argmin(deviances)])
    model = SparseModel(
        title=title,
        design=design,
        beta=solver.solve(chosen),
        recipe=recipe,
        fixed_recipe=replace(recipe, penalty=chosen),
        penalty=chosen,
        _deviances=deviances,
    )
    yield Snapshot(model, 1.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SparseModel(LogisticModel):
    """A model whose penalty sets some coefficients to exactly zero."""

    fixed_recipe: SparseRecipe
    penalty: float
    _deviances: list[float] | None

    @cached_property
    def path(self) -> Path[LogisticModel]:
        """Models from heavy penalties to light ones, with the columns penalty and cv_deviance.

        cv_deviance is empty from where it has risen too far to recover.
        """
        design = self.design
        ones = np.ones(design.rows)
        title = f"{self.title} path"
        solver = SparseSolver(design, self.fixed_recipe.make_problem, ones, 1e-8)

        def model(penalty: float) -> LogisticModel:
            recipe = replace(self.fixed_recipe, penalty=penalty)
            beta = solver.solve(penalty)
            return LogisticModel(
                title=self.title, design=design, beta=beta, recipe=recipe, fixed_recipe=recipe
            )

        penalties = solver.penalties()
        models = collect(map(model, penalties), PATH_LENGTH, title)
        deviances = self._deviances or collect(
            self.fixed_recipe.deviances(design, ones, penalties), PATH_LENGTH, title
        )
        details = pd.DataFrame({"penalty": penalties}).assign(cv_deviance=pd.Series(deviances))
        return Path(title, design, models, details, full_model(self.study).fitted)

    def _facts(self) -> dict[str, str]:
        return {"Penalty": f"{self.penalty:.4g}"}
