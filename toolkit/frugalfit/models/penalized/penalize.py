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
from frugalfit.models.penalized.tuning import (
    CRITERIA,
    UNFINISHED,
    CriterionSearch,
    PenaltySearch,
    TargetDfSearch,
)
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.jobs import Job, Snapshot, blocking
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
    """Fit a logistic model on all of a study's candidates, shrunk by a quadratic penalty.

    Ctrl-C returns the best model so far, with a note that it is unfinished.

    Parameters
    ----------
    study : Study
        Its candidates enter with their `knots` and `interactions`.
    penalty : float, dict or {"aicc", "aic", "bic", "cv"}, optional
        A fixed penalty, a dict of them by type of term (simple, nonlinear, interaction,
        nonlinear_interaction), or the criterion that chooses it. The default is "aicc", or "cv"
        for grouped rows, which AIC would count as independent. "cv" maximises cross-validated Q.
    df : float, optional
        Choose the penalty that leaves this many effective degrees of freedom. A dict `penalty`
        then gives only the proportions.
    grid : list or dict of lists, optional
        The penalties among which the criterion chooses. By default it chooses freely.
    by_type : bool, default False
        Whether the criterion chooses a separate penalty for each type of term.
    folds : int or list of lists of int, default 10
        For "cv": the number of folds, or the row numbers of each.
    fresh_folds : bool, default False
        Whether "cv" draws new folds for every penalty.
    seed : int, default 0
        Seeds the folds.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    PenalizedModel
        With `penalty`, `df`, `coefficients`, `risk`, `validate` and `approximate`.

    Examples
    --------
    >>> model = ff.penalize(ff.example("heart"), df=8, progress=False)
    >>> round(model.df, 2), len(model.variables)
    (8.0, 13)
    >>> model.approximate().steps.columns[:2].tolist()
    ['deleted', 'r2']
    """
    design = Design(study)
    if penalty is None:
        penalty = 1.0 if df is not None else default_criterion(study)
    _check(penalty, df, grid, by_type)
    penalties = Penalties(design)
    search: PenaltySearch
    if df is not None:
        search = TargetDfSearch(penalties=penalties, shape=amounts_of(penalty), df=finite(df, "df"))
    elif isinstance(penalty, str):
        search = CriterionSearch(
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
    for snapshot in search.job(design):
        if (choice := snapshot.value) is not shown:
            notes = []
            if choice.criterion not in (penalty, "df"):
                notes.append(SEPARATED.format(criterion=penalty))
            if not choice.finished:
                notes.append(UNFINISHED)
            recipe = replace(search, near=choice)
            shown = choice
            model = model_of(design, penalties, choice.amounts, choice.fit, recipe, tuple(notes))
        yield Snapshot(model, snapshot.fraction)


penalize = blocking(penalize_job, "Choosing the penalty")


def full_model(study: Study) -> PenalizedModel:
    """Run `penalize` as a step of other work: Ctrl-C raises, and gives no unfinished model."""
    return deque(penalize_job(study), maxlen=1)[0].value


def default_criterion(study: Study) -> str:
    """AIC would count grouped rows as independent, so they are cross-validated."""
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
