"""Fast backward stepwise selection, and a bootstrap of how unstable its choice is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from frugalfit.errors import InputError
from frugalfit.models.columns import Fit
from frugalfit.models.design import Coefficients, Design, Fitter, WarmStart
from frugalfit.models.logistic_model import RIDGED, LogisticModel
from frugalfit.models.path import Path
from frugalfit.models.penalized.penalize import full_model
from frugalfit.models.sandwich import covariance_of
from frugalfit.models.selectors.deletion import Deletion, StepDown
from frugalfit.models.selectors.stability import Stability, stability_of, terms_kept
from frugalfit.models.validation.resampling import Bootstrap, Resampling, Rows
from frugalfit.runs.jobs import Job, Snapshot, blocking, collect
from frugalfit.studies.study import Study
from frugalfit.wording import finite

_RANKING_PENALTY = 1.0
"""The light penalty under which terms are ranked when maximum likelihood does not exist."""
RANKED = "The full model has no unique maximum, so a lightly penalised fit ranked the terms."


def stepwise_job(
    study: Study, *, alpha: float | None = None, hierarchical: bool = False, progress: bool = True
) -> "Job[StepwiseModel | None]":
    """Select terms by fast backward deletion from the full model, then refit those that are left.

    Terms are ranked by Wald statistics, which with groups come from a sandwich estimate.

    Parameters
    ----------
    study : Study
        Its required variables are never deleted.
    alpha : float, optional
        Delete for as long as the deleted terms together are not significant at this level. By
        default, for as long as AIC favours deleting them.
    hierarchical : bool, default False
        Whether to keep a variable for as long as it is in an interaction.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    StepwiseModel
        With the terms `kept`, the `steps` taken, the whole `path` and `stability`.

    Examples
    --------
    >>> model = ff.stepwise(ff.example("heart"), progress=False)
    >>> model.kept
    ('sex', 'chest_pain', 'st_slope', 'vessels_coloured', 'thallium_scan')
    """
    if alpha is not None and not 0 < finite(alpha, "alpha") < 1:
        raise InputError(f"alpha is {alpha:g}. Give a level between 0 and 1, such as 0.05.")
    design = Design(study)
    full = design.maximum_likelihood
    yield Snapshot(None, 0.4)
    backward = _BackwardSelection(
        StepDown(design, 2.0, hierarchical), WarmStart(design, full), alpha
    )
    deletions = list(backward.deletions(design, None, full))
    stop = len(list(backward.until_stopped(design, deletions, design.is_separated(full))))
    yield Snapshot(None, 0.7)
    model = _refitted(design, backward, deletions[:stop])
    model = replace(model, notes=(RANKED,) * full.ridged + model.notes)
    yield Snapshot(StepwiseModel(**vars(model), _deletions=deletions, _stop=stop), 1.0)


stepwise = blocking(stepwise_job, "Deleting terms")


@dataclass(frozen=True, eq=False)
class _BackwardSelection:
    """The `Fitter` of stepwise selection. `steps` deletes that many terms, whatever `alpha`."""

    step_down: StepDown
    warm_start: WarmStart
    alpha: float | None
    steps: int | None = None

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        full = self.warm_start.refit(design, weights)
        ranked = self.deletions(design, weights, full)
        deletions = list(self.until_stopped(design, ranked, design.is_separated(full, weights)))
        if not deletions:
            return Coefficients(full.coefficients, full.ridged)
        return _columns_left(design, deletions)(design, weights)

    def deletions(
        self, design: Design, weights: np.ndarray | None, full: Fit
    ) -> Iterator[Deletion]:
        """Every deletion from the `full` fit, in order, down to the required terms."""
        if full.ridged:
            # Wald statistics vanish under separation, which would delete the best terms first.
            full = design.columns.fit(weights, penalty=_RANKING_PENALTY * np.eye(design.width))
        return self.step_down(full.coefficients, covariance_of(design, full, weights))

    def until_stopped(
        self, design: Design, deletions: Iterable[Deletion], separated: bool
    ) -> Iterator[Deletion]:
        """The deletions that the stopping rule allows."""
        if self.steps is not None:
            yield from islice(deletions, self.steps)
            return
        residual = 0.0
        df = 0
        for deletion in deletions:
            if separated:  # Among so many weak statistics, a pooled test would pass them all.
                residual = 0.0
                df = 0
            residual += deletion.statistic
            df += int(design.widths[deletion.term])
            if residual > (2 * df if self.alpha is None else chdtri(df, self.alpha)):
                return
            yield deletion


@dataclass(frozen=True, eq=False)
class _FixedColumns:
    """Fits chosen slopes by maximum likelihood. `start` and the result span all the slopes."""

    columns: np.ndarray
    start: np.ndarray

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        used = np.append(0, self.columns + 1)
        fit = design.columns.fit(weights, columns=self.columns, start=self.start[used])
        beta = np.zeros(design.width + 1)
        beta[used] = fit.coefficients
        return Coefficients(beta, fit.ridged)


def _columns_left(design: Design, deletions: list[Deletion]) -> _FixedColumns:
    """The fitter of the terms that these deletions leave."""
    kept = np.ones(len(design.terms), dtype=bool)
    kept[[deletion.term for deletion in deletions]] = False
    start = deletions[-1].beta if deletions else design.maximum_likelihood.coefficients
    return _FixedColumns(design.columns_of(kept), start)


def _refitted(design: Design, recipe: Fitter, deletions: list[Deletion]) -> LogisticModel:
    fixed_recipe = _columns_left(design, deletions)
    beta, ridged = fixed_recipe(design, np.ones(design.rows))
    return LogisticModel(
        title="Backward stepwise model",
        design=design,
        beta=beta,
        recipe=recipe,
        fixed_recipe=fixed_recipe,
        notes=(RIDGED,) * ridged,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StepwiseModel(LogisticModel):
    """The terms that backward deletion kept, refitted by maximum likelihood."""

    recipe: _BackwardSelection
    _deletions: list[Deletion]
    _stop: int

    @property
    def kept(self) -> tuple[str, ...]:
        """The terms left. Their `variables` include both parents of any interaction."""
        return self.design.names_of(self.design.terms_in(self.beta))

    @property
    def steps(self) -> pd.DataFrame:
        """The deletions made: deleted, chi2, df, residual_chi2, residual_df, p and aic."""
        return self._details().iloc[1 : self._stop + 1]

    @property
    def approximate_coefficients(self) -> pd.Series:
        """The estimates before the refit, as rms's fastbw prints them."""
        start = _columns_left(self.design, self._deletions[: self._stop]).start
        return replace(self, beta=start).coefficients

    @cached_property
    def path(self) -> Path[LogisticModel]:
        """Every step down to no terms, refitted, with its price and utility."""
        steps = range(len(self._deletions) + 1)
        refits = (
            _refitted(self.design, replace(self.recipe, steps=count), self._deletions[:count])
            for count in steps
        )
        models = collect(refits, len(steps), "Refitting each step")
        truth = full_model(self.study).fitted
        return Path("Backward stepwise", self.design, models, self._details(), truth)

    def _details(self) -> pd.DataFrame:
        design = self.design
        rows = [(design.terms[t].name, chi2, design.widths[t]) for t, chi2, _ in self._deletions]
        table = pd.DataFrame([("", 0.0, 0), *rows], columns=["deleted", "chi2", "df"])
        chi2 = table["chi2"].cumsum()
        df = table["df"].cumsum()
        return table.assign(
            residual_chi2=chi2, residual_df=df, p=chdtrc(df, chi2), aic=chi2 - 2 * df
        ).rename_axis("step")

    def stability_job(
        self,
        resamples: Rows = 200,
        seed: int = 0,
        *,
        workers: int | None = None,
        executor: Any = None,
        progress: bool = True,
    ) -> Job[Stability]:
        """Repeat the selection on bootstrap samples, to see how much its choice varies.

        Parameters
        ----------
        resamples, seed, workers, executor, progress
            As in `validate`.

        Returns
        -------
        Stability
            How often each term, and each set of terms, was kept.
        """
        plan = Bootstrap(self.study, resamples, seed)
        resampling = Resampling(self.study, partial(self.recipe, self.design), plan)
        summarise = partial(stability_of, self.design, self.beta)
        return resampling.job(partial(terms_kept, self.design), summarise, workers, executor)

    stability = blocking(stability_job, "Selecting again")
