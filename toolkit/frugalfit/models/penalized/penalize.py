"""The full model, shrunk by penalised maximum likelihood (Harrell 2001)."""

from collections import deque
from dataclasses import replace

import numpy as np

from frugalfit.errors import InputError
from frugalfit.models.design import Design
from frugalfit.models.penalized.model import PenalizedModel, model_of
from frugalfit.models.penalized.penalties import (
    Grid,
    Penalties,
    Penalty,
    amounts_of,
    grid_amounts,
)
from frugalfit.models.penalized.tuning import CRITERIA, UNFINISHED, Chooser, TargetDf, Tuning
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.blocking import blocking
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.studies.study import Study
from frugalfit.wording import finite, quoted, suggestion

SEPARATED = (
    "The variables separate the outcomes, which misleads {criterion}, so cross-validation chose "
    "the penalty."
)


def penalize_job(
    study: Study,
    penalty: Penalty | str | None = None,
    *,
    df: float | None = None,
    grid: Grid | None = None,
    by_type: bool = False,
    folds: Rows = 10,
    fresh_folds: bool = False,
    seed: int = 0,
    progress: bool = True,
) -> Job[PenalizedModel]:
    """Fit all of a study's candidates with a quadratic penalty.

    `penalty` is a number, a dict by type of term (simple, nonlinear, interaction,
    nonlinear_interaction), or what should choose it: "aicc", "aic", "bic" or "cv". The default is
    "aicc", or "cv" for grouped rows, which AIC would count as independent. The choice is free, or
    among the penalties in `grid`; `by_type` frees each type's penalty too.

    `df` asks for that many effective d.f. instead; a dict `penalty` then gives only proportions.
    "cv" maximises Q over `folds`, drawn once or, with `fresh_folds`, for every penalty.
    Ctrl-C returns the best model so far, with a note that it is unfinished.
    """
    design = Design(study)
    if penalty is None:
        penalty = 1.0 if df is not None else default_criterion(study)
    _check(penalty, df, grid, by_type)
    penalties = Penalties(design)
    chooser: Chooser
    if df is not None:
        chooser = TargetDf(penalties=penalties, shape=amounts_of(penalty), df=finite(df, "df"))
    elif isinstance(penalty, str):
        chooser = Tuning(
            penalties=penalties,
            criterion=penalty,
            grid=None if grid is None else grid_amounts(grid),
            by_type=by_type,
            folds=folds,
            fresh_folds=fresh_folds,
            seed=seed,
        )
    else:
        amounts = amounts_of(penalty)
        fit = design.columns.fit(penalty=penalties.matrix(amounts))
        yield Snapshot(model_of(design, penalties, amounts, fit), 1.0)
        return
    shown = None
    for snapshot in chooser.job(design):
        if (choice := snapshot.value) is not shown:
            notes = (SEPARATED.format(criterion=penalty),) * (
                choice.criterion not in (penalty, "df")
            )
            notes += (UNFINISHED,) * (not choice.finished)
            recipe = replace(chooser, near=choice)
            shown = choice
            model = model_of(design, penalties, choice.amounts, choice.fit, recipe, notes)
        yield Snapshot(model, snapshot.fraction)


penalize = blocking(penalize_job, "Choosing the penalty")


def full_model(study: Study) -> PenalizedModel:
    """`penalize` as a part of other work, which Ctrl-C must stop and not leave to go on wrong."""
    return deque(penalize_job(study), maxlen=1)[0].value


def default_criterion(study: Study) -> str:
    return "aicc" if study.groups is None else "cv"


def _check(penalty: Penalty | str, df: float | None, grid: Grid | None, by_type: bool) -> None:
    chooses = isinstance(penalty, str)
    if isinstance(penalty, list | tuple | range | np.ndarray):
        raise InputError("The penalty is a list. To choose the best of several, pass it as grid=.")
    if chooses and penalty not in CRITERIA:
        raise InputError(
            f"The penalty {quoted(penalty)} is unknown. {suggestion(penalty, CRITERIA)}"
        )
    if chooses and df is not None:
        raise InputError(f"df and penalty={penalty!r} would both set the penalty. Give only one.")
    if not chooses and (grid is not None or by_type):
        raise InputError("grid and by_type need a criterion to choose by, such as penalty='aicc'.")
    if grid is not None and by_type:
        raise InputError(
            "Leave out by_type: a grid by type is a dict, as in {'nonlinear': [1, 9]}."
        )
