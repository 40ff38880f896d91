"""What the lasso and the garrote share: a path of penalties, and choosing one by deviance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.kernels.likelihood import aligned_zeros
from frugalfit.kernels.proximal import fit_sparsely
from frugalfit.models.design import Design, Estimate
from frugalfit.models.model import Model
from frugalfit.models.path import Path
from frugalfit.models.penalized import full_model
from frugalfit.models.penalties import LARGEST
from frugalfit.models.resampling import Folds, Rows
from frugalfit.models.risks import log_likelihoods, risk_of
from frugalfit.models.tuning import UNFINISHED
from frugalfit.runs.jobs import Job, Snapshot, drain
from frugalfit.studies.wording import finite

PATH_LENGTH = 41
PATH_RANGE = 1e-4
_HOPELESS = 20.0
"""A rise in cross-validated deviance that ends the search for lighter penalties."""
_EXACT, _ROUGH = 1e-14, 1e-3


class Problem:
    """Maximise log-likelihood - penalty * sum(charges * |c|) on one weighted sample.

    `to_beta` turns the solution c, whose slopes are at least `lowest`, into the design's terms.
    """

    def __init__(
        self,
        panel: np.ndarray,
        weights: np.ndarray,
        charges: np.ndarray,
        lowest: float = -np.inf,
        to_beta: Callable[[np.ndarray], np.ndarray] = np.copy,
    ) -> None:
        self._panel, self._lowest, self._to_beta = panel, lowest, to_beta
        self._weights = aligned_zeros(1, panel.shape[1], panel)
        self._weights[0, : weights.size] = weights
        self._charges = np.concatenate([[0.0], charges])
        self._solution = np.zeros(self._charges.size)

    def solve(self, penalty: float, tolerance: float = _EXACT) -> np.ndarray:
        """Starts from the solution before, so penalties are best taken from heavy to light."""
        charges = penalty * self._charges
        fit_sparsely(self._panel, self._weights, charges, self._lowest, self._solution, tolerance)
        return self._to_beta(self._solution)

    def penalties(self) -> np.ndarray:
        """From the lightest penalty that leaves every charged slope at zero, downward."""
        self.solve(LARGEST)
        y, columns = self._panel[0], self._panel[1:]
        pulls = columns @ (self._weights[0] * (y - risk_of(self._solution @ columns)))
        pulls, charged = np.abs(pulls) if self._lowest < 0 else pulls, self._charges > 0
        heaviest = np.max(pulls[charged] / self._charges[charged], initial=1e-9)
        return heaviest * (1 + 1e-6) * np.geomspace(1, PATH_RANGE, PATH_LENGTH)


Posing = Callable[[Design, np.ndarray], Problem]


@dataclass(frozen=True, eq=False)
class SparseRecipe:
    """A recipe. With no `penalty`, cross-validation chooses it."""

    pose: Posing
    folds: Folds
    penalty: float | None

    def __call__(self, design: Design, weights: np.ndarray) -> Estimate:
        problem, penalty = self.pose(design, weights), self.penalty
        if penalty is None:
            penalties = problem.penalties()
            penalty = penalties[np.argmin(list(self.deviances(design, weights, penalties)))]
        return Estimate(problem.solve(penalty, _ROUGH))

    def choosing_job(self, design: Design, penalties: np.ndarray) -> Job[tuple[list[float], bool]]:
        """The deviances so far on all rows, and whether the search has ended."""
        found: list[float] = []
        for deviance in self.deviances(design, np.ones(design.rows), penalties):
            found = [*found, deviance]
            yield Snapshot((found, False), len(found) / (len(penalties) + 1))
        yield Snapshot((found, True), 1.0)

    def deviances(
        self, design: Design, weights: np.ndarray, penalties: np.ndarray
    ) -> Iterator[float]:
        """Cross-validated, for as long as a lighter penalty might still be better."""
        splits = self.folds.within(design, weights)
        problems = [self.pose(design, training) for training, _ in splits]
        tests = np.array([test for _, test in splits])
        tested = np.flatnonzero(tests)
        counts, y, best = tests.take(tested), design.y[tested % design.rows], np.inf
        del splits, tests  # each is ten times the length of the table
        for penalty in penalties if problems else ():
            betas = np.array([problem.solve(penalty, _ROUGH) for problem in problems])
            deviance = -2 * (log_likelihoods((betas @ design.matrix.T).take(tested), y) @ counts)
            yield deviance
            best = min(best, deviance)
            if deviance > best + _HOPELESS:
                return
        if not problems:
            yield 0.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SparseModel(Model):
    """A model whose penalty sets some coefficients to exactly zero."""

    settled: SparseRecipe
    penalty: float
    _deviances: list[float] | None

    @classmethod
    def job(
        cls, title: str, design: Design, pose: Posing, penalty: float | str, folds: Rows, seed: int
    ) -> "Job[Callable[[], SparseModel]]":
        """Each snapshot holds a function that fits the model at the best penalty so far."""
        if penalty != "cv" and (isinstance(penalty, str) or finite(penalty, "The penalty") < 0):
            raise InputError(f"The penalty is {penalty!r}. Give 'cv', zero or a positive number.")
        given = None if penalty == "cv" else float(penalty)
        recipe = SparseRecipe(pose, Folds(design, folds, seed), given)
        problem = pose(design, np.ones(design.rows))

        def model(chosen: float, deviances: list[float] | None, finished: bool) -> SparseModel:
            return cls(
                title=title,
                design=design,
                beta=problem.solve(chosen),
                recipe=recipe,
                settled=replace(recipe, penalty=chosen),
                notes=() if finished else (UNFINISHED,),
                penalty=chosen,
                _deviances=deviances,
            )

        if given is not None:
            yield Snapshot(partial(model, given, None, True), 1.0)
            return
        penalties = problem.penalties()
        for snapshot in recipe.choosing_job(design, penalties):
            best = float(penalties[np.argmin(snapshot.value[0])])
            yield Snapshot(partial(model, best, *snapshot.value), snapshot.fraction)

    @cached_property
    def path(self) -> Path[Model]:
        """Models from heavy penalties to light ones, with the columns penalty and cv_deviance.

        cv_deviance is empty from where it has risen too far to recover.
        """
        design, ones = self.design, np.ones(self.design.rows)
        problem = self.settled.pose(design, ones)
        penalties, models = problem.penalties(), []
        for penalty in penalties:
            recipe, beta = replace(self.settled, penalty=penalty), problem.solve(penalty, 1e-8)
            models.append(
                Model(title=self.title, design=design, beta=beta, recipe=recipe, settled=recipe)
            )
        if not (deviances := self._deviances):
            job = self.settled.choosing_job(design, penalties)
            deviances, finished = drain(job, f"{self.title} path")
            if not finished:
                raise KeyboardInterrupt
        details = pd.DataFrame({"penalty": penalties}).assign(cv_deviance=pd.Series(deviances))
        return Path(
            f"{self.title} path",
            design,
            models,
            details,
            full_model(self.study).fitted,
        )

    def _facts(self) -> dict[str, str]:
        return {"Penalty": f"{self.penalty:.4g}"}
