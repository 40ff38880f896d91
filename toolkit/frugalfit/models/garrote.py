"""Breiman's (1995) non-negative garrote, for whole terms of a logistic model."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.models.design import Anchor, Design, Estimate, Recipe
from frugalfit.models.penalized import FixedPenalty, penalize
from frugalfit.models.penalties import Penalty
from frugalfit.models.resampling import Rows
from frugalfit.models.sparse import Problem, SparseModel, SparseRecipe
from frugalfit.models.tuning import UNFINISHED, Tuning
from frugalfit.runs.jobs import drain
from frugalfit.studies.study import Study


def garrote(
    study: Study,
    penalty: float | str = "cv",
    *,
    initial: Penalty | str | None = None,
    folds: Rows = 10,
    seed: int = 0,
    progress: bool = True,
) -> SparseModel:
    """Multiply each term of an initial fit by a factor c >= 0.

    The factors maximise log-likelihood - penalty * sum(c * the term's columns). "cv" takes the
    penalty of least cross-validated deviance, with the initial fit made again in each fold.
    `initial` is that fit's penalty, as in `penalize`: 0 gives Breiman's own form, which needs
    maximum likelihood to exist.
    """
    first = penalize(study, initial, seed=seed, progress=progress)
    if UNFINISHED in first.notes:
        raise KeyboardInterrupt
    title, pose = "Non-negative garrote", _Garrote(first.settled)
    job = SparseModel.job(title, first.design, pose, penalty, folds, seed)
    model = drain(job, title, progress)()
    if isinstance(first.recipe, Tuning) and isinstance(model.recipe, SparseRecipe):
        return replace(model, recipe=_Retuned(first.recipe, model.recipe))
    return model


@dataclass(frozen=True, eq=False)
class _Garrote:
    initial: Recipe

    def __call__(self, design: Design, weights: np.ndarray) -> Problem:
        slopes = self.initial(design, weights).beta[1:]
        by_term = np.repeat(np.eye(len(design.terms)), design.widths, axis=0) * slopes[:, None]
        panel = design.panel(design.matrix[:, 1:] @ by_term)

        def to_beta(factors: np.ndarray) -> np.ndarray:
            return np.concatenate([factors[:1], by_term @ factors[1:]])

        return Problem(panel, weights, design.widths * ~design.required, 0.0, to_beta)


@dataclass(frozen=True, eq=False)
class _Retuned:
    """The garrote on a resample that also chooses the penalty of its initial fit."""

    tuning: Tuning
    garrote: SparseRecipe

    def __call__(self, design: Design, weights: np.ndarray) -> Estimate:
        amounts, fit, *_ = self.tuning.choose(design, weights)
        initial = FixedPenalty(self.tuning.penalties.matrix(amounts), Anchor(design, fit, weights))
        return replace(self.garrote, pose=_Garrote(initial))(design, weights)
