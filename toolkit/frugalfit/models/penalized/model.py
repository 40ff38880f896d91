"""A penalised full model: its errors, its trace and its approximations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from frugalfit.models.columns import Fit
from frugalfit.models.design import Anchor, Coefficients, Design, Fitter, df_by_column
from frugalfit.models.logistic_model import RIDGED, LogisticModel
from frugalfit.models.penalized.approximation import Approximation, approximate
from frugalfit.models.penalized.penalties import (
    DEFAULT_GRID,
    Grid,
    Penalties,
    Penalty,
    amounts_of,
    as_penalty,
    criteria,
    grid_amounts,
)
from frugalfit.models.penalized.penalty_scores import PenaltyScorer
from frugalfit.models.penalized.trace import tracing
from frugalfit.models.penalized.tree import approximate_by_tree
from frugalfit.models.penalized.tuning import UNFINISHED
from frugalfit.models.sandwich import covariance_of
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.blocking import blocking
from frugalfit.runs.jobs import Job
from frugalfit.tables.table import TableSource


@dataclass(frozen=True, eq=False)
class FixedPenalty:
    matrix: np.ndarray
    anchor: Anchor

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        fit = self.anchor.refit(design, weights, self.matrix)
        return Coefficients(fit.coefficients, fit.ridged)


def model_of(
    design: Design,
    penalties: Penalties,
    amounts: np.ndarray,
    fit: Fit,
    recipe: Fitter | None = None,
    notes: tuple[str, ...] = (),
) -> "PenalizedModel":
    matrix = penalties.matrix(amounts)
    if UNFINISHED not in notes:
        fit = design.polished(fit, matrix)
    fixed_recipe = FixedPenalty(matrix, Anchor(design, fit))
    over_null = fit.log_likelihood - design.null_log_likelihood()
    return PenalizedModel(
        title="Penalised full model" if amounts.any() else "Full model by maximum likelihood",
        design=design,
        beta=fit.coefficients,
        recipe=recipe or fixed_recipe,
        fixed_recipe=fixed_recipe,
        notes=notes + (RIDGED,) * fit.ridged,
        penalty=as_penalty(amounts),
        **criteria(over_null, float(df_by_column(fit, matrix).sum()), design.rows)._asdict(),
        _fit=fit,
        _penalties=penalties,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PenalizedModel(LogisticModel):
    """`df` is effective and leaves out the intercept. Larger `aic`, `aicc` and `bic` are better."""

    penalty: Penalty
    df: float
    aic: float
    aicc: float
    bic: float
    _fit: Fit
    _penalties: Penalties

    @property
    def log_likelihood(self) -> float:
        """At the penalised estimate, with the penalty left out."""
        return self._fit.log_likelihood

    @cached_property
    def _covariance(self) -> np.ndarray:
        penalty = self._penalties.matrix(amounts_of(self.penalty))
        return covariance_of(self.design, self._fit, penalty=penalty)

    @cached_property
    def se(self) -> pd.Series:
        """From the inverse of the information plus the penalty; with groups, from a sandwich."""
        design = self.design
        to_intercept = np.concatenate([[1.0], -design.centre / design.spread])
        errors = np.zeros(len(design.encoding.column_names) + 1)
        errors[0] = np.sqrt(to_intercept @ self._covariance @ to_intercept)
        errors[design.varying + 1] = np.sqrt(np.diag(self._covariance)[1:]) / design.spread
        return pd.Series(errors, index=self.coefficients.index, name="se")

    @property
    def df_by_term(self) -> pd.Series:
        matrix = self._penalties.matrix(amounts_of(self.penalty))
        left = df_by_column(self._fit, matrix)
        totals = np.diff(np.concatenate([[0.0], left.cumsum()])[self.design.bounds - 1])
        return pd.Series(totals, index=[term.name for term in self.design.terms], name="df")

    def with_penalty(self, penalty: Penalty) -> "PenalizedModel":
        """The same model under another fixed penalty, quickly enough for a slider."""
        amounts = amounts_of(penalty)
        matrix = self._penalties.matrix(amounts)
        fit = self.design.columns.fit(penalty=matrix, like=self._fit)
        return model_of(self.design, self._penalties, amounts, fit)

    @cached_property
    def unpenalised(self) -> "PenalizedModel":
        """The same model by maximum likelihood."""
        return model_of(self.design, self._penalties, amounts_of(0), self.design.maximum_likelihood)

    def trace_job(
        self,
        penalties: Grid = DEFAULT_GRID,
        *,
        folds: Rows | None = None,
        fresh_folds: bool = False,
        seed: int = 0,
        test: TableSource | None = None,
        progress: bool = True,
    ) -> Job[pd.DataFrame]:
        """The columns penalty, df, aic, aicc and bic for each of `penalties`.

        A dict of lists by type gives every combination, with a column for each type. `folds` adds
        the cross-validated Q; a `test` table adds its deviance, roc_area and brier.
        """
        held_out = None if test is None else self.design.held_out(test)
        inner = 10 if folds is None else folds
        scorer = PenaltyScorer(self.design, self._penalties, None, inner, fresh_folds, seed)
        return tracing(scorer, grid_amounts(penalties), folds is not None, held_out)

    trace = blocking(trace_job, "Tracing the penalty")

    def approximate(
        self,
        variables: Sequence[str] | Mapping[str, float] | None = None,
        *,
        knots: Mapping[str, int] | None = None,
        interactions: Sequence[Sequence[str]] | None = None,
        hierarchical: bool = False,
        by_price: bool = False,
    ) -> Approximation:
        """Ever simpler models that mimic this one's log odds, by least squares and step-down.

        The step-down starts from the study's own terms, or from other `variables` (a dict also
        prices surrogates that the study lacks), other `knots` or other `interactions`. Each step
        deletes the term that costs the least R², or with `by_price` the least R² for the money
        saved. `hierarchical` keeps a variable for as long as it is in an interaction.
        """
        return approximate(self, variables, knots, interactions, hierarchical, by_price)

    def approximate_by_tree(self, leaves: int = 32) -> Approximation:
        """A regression tree on this model's log odds, pruned from `leaves` leaves down to one."""
        return approximate_by_tree(self, leaves)

    def _facts(self) -> dict[str, str]:
        by_type = self.penalty if isinstance(self.penalty, Mapping) else {"": self.penalty}
        return {
            "Penalty": ", ".join(f"{name} {x:.4g}".strip() for name, x in by_type.items()),
            "Effective d.f.": f"{self.df:.2f} of {self.design.width}",
            "Corrected AIC": f"{self.aicc:.2f}",
        }

    def _summary(self) -> pd.DataFrame:
        return pd.concat([self.coefficients, self.se], axis=1)
