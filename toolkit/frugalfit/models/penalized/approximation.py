"""Simpler models fitted to the penalised model's log odds, so that they inherit its shrinkage."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.models.design import Coefficients, Design, Fitter
from frugalfit.models.logistic_model import LogisticModel
from frugalfit.models.path import Path, PathModel
from frugalfit.models.selectors.deletion import Deletion, StepDown
from frugalfit.studies.study import Study
from frugalfit.wording import finite, known_names

_JITTER = 1e-10
"""Added to the correlation matrix, so that collinear columns still have an inverse."""


class Approximation(Path[Any]):
    """A path of ever simpler approximations to a model.

    Its own columns are deleted, r2, mean_abs_error and q95_abs_error (both in log odds).
    """

    @classmethod
    def of(
        cls,
        title: str,
        full: LogisticModel,
        design: Design,
        models: Sequence[PathModel],
        deleted: list[str],
    ) -> "Approximation":
        """Measure how closely each of `models`, on `design`, follows the `full` model."""
        target = full.log_odds(full.design.matrix)
        rows = []
        variance = target.var()
        for model in models:
            errors = np.abs(target - model.log_odds(design.matrix))
            r2 = max(1 - np.mean(errors**2) / variance, 0.0) if variance > 1e-24 else 1.0
            rows.append((r2, errors.mean(), np.quantile(errors, 0.95)))
        details = pd.DataFrame(rows, columns=["r2", "mean_abs_error", "q95_abs_error"])
        details.insert(0, "deleted", ["", *deleted])
        return cls(title, design, models, details, full.fitted)

    def step_for(self, r2: float) -> int:
        """Find the simplest step that is accurate enough.

        Parameters
        ----------
        r2 : float
            The least share of the variance of the full model's log odds to explain.

        Returns
        -------
        int
            The step, for `model` or `rule`.
        """
        reached = self.details["r2"] >= finite(r2, "r2") - 1e-9
        if not reached.any():
            best = self.details["r2"].max()
            raise InputError(f"No step reaches an R² of {r2:g}. The most is {best:.4f}.")
        return int(reached[reached].index[-1])


def approximate(
    full: LogisticModel,
    variables: Sequence[str] | Mapping[str, float] | None,
    knots: Mapping[str, int] | None,
    interactions: Sequence[Sequence[str]] | None,
    hierarchical: bool,
    by_price: bool | str,
) -> Approximation:
    """The step-down of `PenalizedModel.approximate`."""
    design = full.design
    if variables is not None or knots is not None or interactions is not None:
        design = Design(_study_with(full.study, variables, knots, interactions))
    if by_price not in (True, False, "forward"):
        raise InputError(f'by_price is {by_price!r}. Give True, False or "forward".')
    step_down = StepDown(design, 0.0, hierarchical, by_price)
    steps = list(_steps(design, step_down, full.log_odds(full.design.matrix), np.ones(design.rows)))
    models = [
        LogisticModel(
            title=f"Approximation to the penalised model, step {number}",
            design=design,
            beta=step.beta,
            recipe=partial(_step_down_again, full.design, full.recipe, step_down, number),
            fixed_recipe=partial(
                _refit_columns, full.design, full.fixed_recipe, np.flatnonzero(step.beta)
            ),
        )
        for number, step in enumerate(steps)
    ]
    deleted = [design.terms[step.term].name for step in steps[1:]]
    return Approximation.of("Step-down approximation", full, design, models, deleted)


def _study_with(
    study: Study,
    variables: Sequence[str] | Mapping[str, float] | None,
    knots: Mapping[str, int] | None,
    interactions: Sequence[Sequence[str]] | None,
) -> Study:
    """A study of the same rows, with only these variables as candidates."""
    columns = tuple(study.table.columns)
    names = study.candidates if variables is None else known_names(variables, columns, "variables")
    prices: dict[str, Any] = study.costs.to_data()
    if isinstance(variables, Mapping):
        for name, amount in variables.items():
            shared = prices.get(name)
            prices[name] = shared | {"cost": amount} if isinstance(shared, dict) else amount
    for name in set(names) - set(prices):
        raise InputError(f"{name!r} has no price. Give variables as a dict, as in {{{name!r}: 1}}.")
    knots = study.knots if knots is None else knots
    if interactions is None:
        interactions = [pair for pair in study.interactions if set(pair) <= set(names)]
    changes: dict[str, Any] = {
        "costs": {name: prices[name] for name in names},
        "knots": {name: n for name, n in knots.items() if name in names or name not in columns},
        "interactions": interactions,
        "categorical": [name for name in study.categorical if name in names],
        "required": [name for name in study.required if name in names],
        "excluded": (),
        "groups": study.sample.groups_argument,
    }
    return Study(study.table, **(study.arguments() | changes))


def _normal_equations(
    matrix: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """X'X and X'y of weighted least squares."""
    weighted = matrix.T * weights
    products = weighted @ matrix + _JITTER * weights.sum() * np.eye(matrix.shape[1])
    return products, weighted @ target


def _steps(
    design: Design, step_down: StepDown, target: np.ndarray, weights: np.ndarray
) -> Iterator[Deletion]:
    """The fit of all terms to `target`, as a deletion of nothing, and then each deletion."""
    products, moments = _normal_equations(design.matrix, target, weights)
    beta = np.linalg.solve(products, moments)
    covariance = np.linalg.inv(products)
    study = design.study
    order = []
    limit = np.inf if study.max_cost is None else study.max_cost
    is_over = study.costs.total(study.candidates) > limit
    if step_down.by_price == "forward" or (is_over and not step_down.by_price):
        order = step_down.order_within(limit, products, moments)
    yield Deletion(-1, 0.0, beta)
    yield from step_down(beta, (covariance + covariance.T) / 2, order)


def _step_down_again(
    source: Design,
    fit_full: Fitter,
    step_down: StepDown,
    count: int,
    design: Design,
    weights: np.ndarray,
) -> Coefficients:
    """Refit the full model on `source`, and delete `count` terms from its approximation."""
    beta, ridged = fit_full(source, weights)
    steps = _steps(design, step_down, source.matrix @ beta, weights)
    return Coefficients(next(islice(steps, count, None)).beta, ridged)


def _refit_columns(
    source: Design, fit_full: Fitter, columns: np.ndarray, design: Design, weights: np.ndarray
) -> Coefficients:
    """Refit the full model on `source`, and approximate it with the same columns as before."""
    full, ridged = fit_full(source, weights)
    beta = np.zeros(design.width + 1)
    equations = _normal_equations(design.matrix[:, columns], source.matrix @ full, weights)
    beta[columns] = np.linalg.solve(*equations)
    return Coefficients(beta, ridged)
