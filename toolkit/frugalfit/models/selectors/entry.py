"""Entering variables in an order that the outcome had no say in; only the stop is chosen."""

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
from frugalfit.runs.blocking import blocking, gathering
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.studies.study import Study
from frugalfit.wording import quoted


def enter_in_order_job(
    study: Study, order: str | Sequence[str] = "cost", *, progress: bool = True
) -> "Job[EntryModel | None]":
    """Add variables one by one, and keep the step with the best corrected AIC.

    `order` is "cost" (the cheapest addition first), a list of variables, or "components": the
    principal components of the standardised columns, each of which needs every variable.
    Required variables are in from the start, and an interaction enters with its second parent.
    With groups, a column is charged as many d.f. as its design effect.
    """
    design = Design(study)
    if isinstance(order, str) and order == "components":
        variances, rotation = np.linalg.eigh(design.matrix[:, 1:].T @ design.matrix[:, 1:])
        rotation = rotation[:, variances > 1e-10 * design.rows][:, ::-1]
        names = [f"component {number + 1}" for number in range(rotation.shape[1])]
        columns = [np.arange(count) for count in range(len(names) + 1)]
        source = Columns(design.matrix[:, 1:] @ rotation, design.y)
        rotation = rotation / source.spread
    else:
        names = (
            _cheapest_first(study)
            if isinstance(order, str) and order == "cost"
            else _checked(study, order)
        )
        bought = np.isin(study.variables, study.required)
        columns = [design.columns_of(~(design.members @ ~bought))]
        for position in study.positions(names):
            bought[position] = True
            columns.append(design.columns_of(~(design.members @ ~bought)))
        rotation = np.eye(design.width)
        source = design.columns
    entry = _Entry(source, rotation, columns)
    fits = yield from gathering(entry.fits(design, np.ones(design.rows)), len(columns))
    estimates, scores = zip(*fits, strict=True)
    models = [_step_model(design, entry, *numbered) for numbered in enumerate(estimates)]
    details = pd.DataFrame(scores).assign(entered=["", *names])[["entered", *Criteria._fields]]
    step = _best(scores)
    chosen = vars(replace(models[step], recipe=entry))
    yield Snapshot(EntryModel(**chosen, step=step, _models=models, _details=details), 1.0)


enter_in_order = blocking(enter_in_order_job, "Entering variables")


def _cheapest_first(study: Study) -> list[str]:
    bought = np.isin(study.variables, study.required)
    names = []
    waiting = np.isin(study.variables, study.candidates) & ~bought
    costs = study.costs
    while waiting.any():
        fees = np.where(
            np.isin(costs.fee_of, costs.fee_of[bought]), 0, np.append(costs.fees, 0)[costs.fee_of]
        )
        position = np.where(waiting, costs.prices + fees, np.inf).argmin()
        bought[position], waiting[position] = True, False
        names.append(study.variables[position])
    return names


def _checked(study: Study, order: str | Sequence[str]) -> list[str]:
    if isinstance(order, str):
        raise InputError(
            f"order is {quoted(order)}. Give 'cost', 'components' or a list of variables."
        )
    study.positions(order)
    for name in set(order) & set(study.excluded):
        raise InputError(f"order names {quoted(name)}, which the study excludes. Leave it out.")
    return [name for name in dict.fromkeys(order) if name not in study.required]


@dataclass(frozen=True, eq=False)
class _Entry:
    """A recipe: the best of nested `columns` of `source`; `rotation` leads to the design's."""

    source: Columns
    rotation: np.ndarray
    columns: list[np.ndarray]

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        estimates, scores = zip(*self.fits(design, weights), strict=True)
        return estimates[_best(scores)]

    def fits(self, design: Design, weights: np.ndarray) -> Iterator[tuple[Coefficients, Criteria]]:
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


def _step_model(design: Design, entry: _Entry, step: int, estimate: Coefficients) -> LogisticModel:
    recipe = replace(entry, columns=entry.columns[step : step + 1])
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
    step: int
    _models: list[LogisticModel]
    _details: pd.DataFrame

    @cached_property
    def path(self) -> Path[LogisticModel]:
        """Every step, with the columns entered, df, aic, aicc and bic."""
        truth = full_model(self.study).fitted
        return Path("Entry in a fixed order", self.design, self._models, self._details, truth)
