"""Entering variables in an order fixed without the outcome, which decides only where to stop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.models.columns import Columns
from frugalfit.models.design import Coefficients, Design
from frugalfit.models.logistic_model import RIDGED, LogisticModel
from frugalfit.models.path import Path
from frugalfit.models.penalized.penalize import full_model
from frugalfit.models.penalized.penalties import Criteria, criteria
from frugalfit.models.sandwich import df_spent
from frugalfit.runs.jobs import Job, Snapshot, blocking, gathering
from frugalfit.studies.study import Study
from frugalfit.wording import quoted


def enter_in_order_job(
    study: Study, order: str | Sequence[str] = "cost", *, progress: bool = True
) -> "Job[EntryModel | None]":
    """Add variables one by one in a fixed order, and keep the step with the best corrected AIC.

    Required variables are in from the start, and an interaction enters with its second parent.
    With groups, a column counts as many degrees of freedom as its design effect.

    Parameters
    ----------
    study : Study
        Its candidates enter with their `knots` and `interactions`.
    order : "cost", "components" or list of str, default "cost"
        "cost" takes the cheapest addition first. "components" enters the principal components of
        the standardised columns, each of which needs every variable.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    EntryModel
        With the chosen `step`, and the `path` of all steps.

    Examples
    --------
    >>> model = ff.enter_in_order(ff.example("heart"), ["sex", "age"], progress=False)
    >>> model.step, model.variables
    (2, ('age', 'sex'))
    """
    design = Design(study)
    if isinstance(order, str) and order == "components":
        names, nested = _by_components(design)
    else:
        names = _ordered(study, order)
        nested = _by_variables(design, names)
    fits = yield from gathering(nested.fits(design, np.ones(design.rows)), len(nested.columns))
    estimates, scores = zip(*fits, strict=True)
    models = [_step_model(design, nested, *numbered) for numbered in enumerate(estimates)]
    details = pd.DataFrame(scores).assign(entered=["", *names])[["entered", *Criteria._fields]]
    step = _best(scores)
    chosen = vars(replace(models[step], recipe=nested))
    yield Snapshot(EntryModel(**chosen, step=step, _models=models, _details=details), 1.0)


enter_in_order = blocking(enter_in_order_job, "Entering variables")


def _by_components(design: Design) -> "tuple[list[str], _NestedModels]":
    """The principal components' names, and the models that enter them by falling variance."""
    slopes = design.matrix[:, 1:]
    variances, rotation = np.linalg.eigh(slopes.T @ slopes)
    rotation = rotation[:, variances > 1e-10 * design.rows][:, ::-1]
    names = [f"component {number + 1}" for number in range(rotation.shape[1])]
    columns = [np.arange(count) for count in range(len(names) + 1)]
    source = Columns(slopes @ rotation, design.y)
    return names, _NestedModels(source, rotation / source.spread, columns)


def _by_variables(design: Design, names: list[str]) -> "_NestedModels":
    study = design.study
    bought = np.isin(study.variables, study.required)
    columns = [design.columns_of(~(design.members @ ~bought))]
    for position in study.positions(names):
        bought[position] = True
        columns.append(design.columns_of(~(design.members @ ~bought)))
    return _NestedModels(design.columns, np.eye(design.width), columns)


def _cheapest_first(study: Study) -> list[str]:
    """Order the candidates by what each adds to the bill, with a shared fee paid only once."""
    bought = np.isin(study.variables, study.required)
    names = []
    waiting = np.isin(study.variables, study.candidates) & ~bought
    costs = study.costs
    while waiting.any():
        fees = np.where(
            np.isin(costs.fee_of, costs.fee_of[bought]), 0, np.append(costs.fees, 0)[costs.fee_of]
        )
        position = np.where(waiting, costs.prices + fees, np.inf).argmin()
        bought[position] = True
        waiting[position] = False
        names.append(study.variables[position])
    return names


def _ordered(study: Study, order: str | Sequence[str]) -> list[str]:
    """The variables to enter after the required ones."""
    if isinstance(order, str):
        if order == "cost":
            return _cheapest_first(study)
        raise InputError(
            f"order is {quoted(order)}. Give 'cost', 'components' or a list of variables."
        )
    study.positions(order)
    for name in set(order) & set(study.excluded):
        raise InputError(f"order names {quoted(name)}, which the study excludes. Leave it out.")
    return [name for name in dict.fromkeys(order) if name not in study.required]


@dataclass(frozen=True, eq=False)
class _NestedModels:
    """The `Fitter` that takes the best of several nested sets of `columns` of `source`.

    `rotation` turns slopes of `source` into those of the design.
    """

    source: Columns
    rotation: np.ndarray
    columns: list[np.ndarray]

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        estimates, scores = zip(*self.fits(design, weights), strict=True)
        return estimates[_best(scores)]

    def fits(self, design: Design, weights: np.ndarray) -> Iterator[tuple[Coefficients, Criteria]]:
        """Fit each set in turn, starting from the fit before."""
        null = design.null_log_likelihood(weights)
        known = np.zeros(self.rotation.shape[1] + 1)
        for columns in self.columns:
            places = np.concatenate([[0], columns + 1])
            fit = self.source.fit(weights, columns=columns, start=known[places])
            known[places] = fit.coefficients
            beta = np.concatenate([known[:1], self.rotation @ known[1:]])
            # Counting columns keeps a separated fit, whose effective d.f. vanish, from winning.
            df: float = columns.size
            if design.study.group_codes is not None:
                df = df_spent(design, self.source.matrix[:, places], fit, weights)
            yield (
                Coefficients(beta, fit.ridged),
                criteria(fit.log_likelihood - null, df, weights.sum()),
            )


def _best(scores: Sequence[Criteria]) -> int:
    return int(np.argmax([score.aicc for score in scores]))


def _step_model(
    design: Design, nested: _NestedModels, step: int, estimate: Coefficients
) -> LogisticModel:
    recipe = replace(nested, columns=nested.columns[step : step + 1])
    return LogisticModel(
        title=f"Entry in a fixed order, step {step}",
        design=design,
        beta=estimate.beta,
        recipe=recipe,
        fixed_recipe=recipe,
        notes=(RIDGED,) * estimate.ridged,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EntryModel(LogisticModel):
    """The model at the `step` of ordered entry that has the best corrected AIC."""

    step: int
    _models: list[LogisticModel]
    _details: pd.DataFrame

    @cached_property
    def path(self) -> Path[LogisticModel]:
        """Every step, with the columns entered, df, aic, aicc and bic."""
        truth = full_model(self.study).fitted
        return Path("Entry in a fixed order", self.design, self._models, self._details, truth)
