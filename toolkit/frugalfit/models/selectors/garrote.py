"""Breiman's (1995) non-negative garrote, for whole terms of a logistic model."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.models.design import Anchor, Coefficients, Design, Fitter
from frugalfit.models.penalized.model import FixedPenalty
from frugalfit.models.penalized.penalize import penalize_job
from frugalfit.models.penalized.penalties import Penalty
from frugalfit.models.penalized.tuning import Tuning
from frugalfit.models.selectors.sparse import SparseFitter, SparseModel, SparseProblem, sparse_job
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.blocking import blocking, stage
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.studies.study import Study

_TITLE = "Non-negative garrote"


def garrote_job(
    study: Study,
    penalty: float | str = "cv",
    *,
    initial: Penalty | str | None = None,
    folds: Rows = 10,
    seed: int = 0,
    progress: bool = True,
) -> Job[SparseModel | None]:
    """Multiply each term of an initial fit by a factor c >= 0.

    The factors maximise log-likelihood - penalty * sum(c * the term's columns). "cv" takes the
    penalty of least cross-validated deviance, with the initial fit made again in each fold.
    `initial` is that fit's penalty, as in `penalize`: 0 gives Breiman's own form, which needs
    maximum likelihood to exist.
    """
    first = yield from stage(penalize_job(study, initial, seed=seed), 0, 0.3)
    job = sparse_job(_TITLE, first.design, _Garrote(first.fixed_recipe), penalty, folds, seed)
    model = yield from stage(job, 0.3, 1)
    if isinstance(first.recipe, Tuning) and isinstance(model.recipe, SparseFitter):
        model = replace(model, recipe=_Retuned(first.recipe, model.recipe))
    yield Snapshot(model, 1.0)


garrote = blocking(garrote_job, _TITLE)


@dataclass(frozen=True, eq=False)
class _Garrote:
    initial: Fitter

    def __call__(self, design: Design, weights: np.ndarray) -> SparseProblem:
        slopes = self.initial(design, weights).beta[1:]
        owners = np.repeat(np.arange(len(design.terms)), design.widths)
        return SparseProblem(owners, slopes, design.widths * ~design.required, 0.0)


@dataclass(frozen=True, eq=False)
class _Retuned:
    """The garrote on a resample that also chooses the penalty of its initial fit."""

    tuning: Tuning
    garrote: SparseFitter

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        amounts, fit, *_ = self.tuning.choose(design, weights)
        initial = FixedPenalty(self.tuning.penalties.matrix(amounts), Anchor(design, fit, weights))
        return replace(self.garrote, pose=_Garrote(initial))(design, weights)
