"""A penalised full model: its errors, its trace and its approximations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from frugalfit.models.columns import Fit
from frugalfit.models.design import Coefficients, Design, Fitter, WarmStart, df_by_column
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
from frugalfit.models.penalized.scorer import PenaltyScorer
from frugalfit.models.penalized.tree import approximate_by_tree
from frugalfit.models.penalized.tuning import UNFINISHED
from frugalfit.models.sandwich import covariance_of
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.jobs import Job, blocking
from frugalfit.tables.table import TableSource


def fixed_penalty(
    design: Design, fit: Fit, matrix: np.ndarray, weights: np.ndarray | float = 1.0
) -> Fitter:
    """The fitter that keeps this penalty matrix, starting from its `fit` under these weights."""
    return partial(_refit, WarmStart(design, fit, weights), matrix)


def _refit(
    warm_start: WarmStart, matrix: np.ndarray, design: Design, weights: np.ndarray
) -> Coefficients:
    fit = warm_start.refit(design, weights, matrix)
    return Coefficients(fit.coefficients, fit.ridged)


def model_of(
    design: Design,
    penalties: Penalties,
    amounts: np.ndarray,
    fit: Fit,
    recipe: Fitter | None = None,
    notes: tuple[str, ...] = (),
) -> "PenalizedModel":
    """Wrap a fit to all rows. `recipe` is the search that chose its penalty, if there was one."""
    matrix = penalties.matrix(amounts)
    if UNFINISHED not in notes:
        fit = design.refined(fit, matrix)
    fixed_recipe = fixed_penalty(design, fit, matrix)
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
    """A logistic model on all of a study's candidates, as `penalize` returns it.

    Attributes
    ----------
    penalty : float or dict
        A dict where the types of term have different penalties.
    df : float
        The effective degrees of freedom, without the intercept.
    aic, aicc, bic : float
        On the chi-square scale, where larger is better.
    """

    penalty: Penalty
    df: float
    aic: float
    aicc: float
    bic: float
    _fit: Fit
    _penalties: Penalties

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at the penalised estimate, with the penalty left out."""
        return self._fit.log_likelihood

    @cached_property
    def _covariance(self) -> np.ndarray:
        penalty = self._penalties.matrix(amounts_of(self.penalty))
        return covariance_of(self.design, self._fit, penalty=penalty)

    @cached_property
    def se(self) -> pd.Series:
        """Standard errors, from the penalised information or, with groups, from a sandwich."""
        design = self.design
        to_intercept = np.concatenate([[1.0], -design.centre / design.spread])
        errors = np.zeros(len(design.encoding.column_names) + 1)
        errors[0] = np.sqrt(to_intercept @ self._covariance @ to_intercept)
        errors[design.varying + 1] = np.sqrt(np.diag(self._covariance)[1:]) / design.spread
        return pd.Series(errors, index=self.coefficients.index, name="se")

    @property
    def df_by_term(self) -> pd.Series:
        """The effective degrees of freedom of each term."""
        matrix = self._penalties.matrix(amounts_of(self.penalty))
        left = df_by_column(self._fit, matrix)
        totals = np.diff(np.concatenate([[0.0], left.cumsum()])[self.design.bounds - 1])
        return pd.Series(totals, index=[term.name for term in self.design.terms], name="df")

    def with_penalty(self, penalty: Penalty) -> "PenalizedModel":
        """Refit the model under another fixed penalty, quickly enough for a slider.

        Parameters
        ----------
        penalty : float or dict
            One penalty, or one for each type of term.

        Returns
        -------
        PenalizedModel
        """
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
        """Tabulate how the model does under each of several penalties.

        Parameters
        ----------
        penalties : list or dict of lists, optional
            By default, 0 and 29 more from 0.5 to about 6,000. A dict of lists by type of term
            gives every combination, with a column for each type.
        folds : int or list of lists of int, optional
            Adds Q, cross-validated on this many folds or on these row numbers.
        fresh_folds : bool, default False
            Whether to draw new folds for every penalty.
        seed : int, default 0
            Seeds the folds.
        test : DataFrame or path, optional
            Adds the deviance, roc_area and brier of this table.
        progress : bool, default True
            Whether to show a progress bar.

        Returns
        -------
        DataFrame
            The columns penalty, df, aic, aicc and bic, and any that were added.
        """
        held_out = None if test is None else self.design.held_out(test)
        inner = 10 if folds is None else folds
        scorer = PenaltyScorer(self.design, self._penalties, None, inner, fresh_folds, seed)
        return scorer.trace_job(grid_amounts(penalties), folds is not None, held_out)

    trace = blocking(trace_job, "Tracing the penalty")

    def approximate(
        self,
        variables: Sequence[str] | Mapping[str, float] | None = None,
        *,
        knots: Mapping[str, int] | None = None,
        interactions: Sequence[Sequence[str]] | None = None,
        hierarchical: bool = False,
        by_price: bool | str = False,
    ) -> Approximation:
        """Fit ever simpler models to this one's log odds, by least squares and step-down.

        Each step deletes the term that costs the least R². If the model exceeds `max_cost`, the
        steps lead instead through the terms that explain the most for their price within it.

        Parameters
        ----------
        variables : list of str or dict, optional
            The columns to start from, if not the study's candidates. A dict also gives prices,
            which surrogates that the study lacks will need.
        knots : dict, optional
            The knots of each spline, if not the study's.
        interactions : list of pairs of str, optional
            The interactions to start from, if not the study's.
        hierarchical : bool, default False
            Whether to keep a variable for as long as it is in an interaction.
        by_price : bool or "forward", default False
            Whether to delete by the least R² lost for the money saved, whatever the `max_cost`.
            "forward" adds terms by value for money and reverses that order, which finds better
            cheap models where dear variables stand in for cheap ones.

        Returns
        -------
        Approximation
            The `steps`, each with its R², cost and utility.
        """
        return approximate(self, variables, knots, interactions, hierarchical, by_price)

    def approximate_by_tree(self, leaves: int = 32) -> Approximation:
        """Fit a regression tree to this model's log odds, and prune it one split at a time.

        Parameters
        ----------
        leaves : int, default 32
            The size of the largest tree, from 2 to 256.

        Returns
        -------
        Approximation
            The `steps`, each with its R², cost and utility.
        """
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
