"""What every fitted model can do: predict, validate itself and become a `Rule`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.display import summary_html
from frugalfit.models.curves import fitted_curves
from frugalfit.models.design import Design, Fitter
from frugalfit.models.validation.calibration import Calibration, calibration_job, calibration_of
from frugalfit.models.validation.optimism import validate_on, validation_job
from frugalfit.models.validation.resampling import Bootstrap, Folds, Rows
from frugalfit.runs.blocking import blocking
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.studies.study import Study
from frugalfit.tables.table import TableSource
from frugalfit.wording import counted, listed

RIDGED = (
    "The likelihood has no unique maximum (separation or collinearity), so a weak ridge was "
    "added. Do not read the largest coefficients as estimates."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """A logistic model on a study's candidates.

    `recipe` makes it again from scratch, and `settled` with the data's choices (penalty,
    variables) held as they are. `notes` says what was done about awkward data.
    """

    title: str
    design: Design
    beta: np.ndarray
    recipe: Fitter
    settled: Fitter
    notes: tuple[str, ...] = ()

    @property
    def study(self) -> Study:
        return self.design.study

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """What must be measured to use the model."""
        return self.design.variables_of(self.design.terms_in(self.beta))

    @property
    def cost(self) -> float:
        return self.study.costs.total(self.variables)

    @property
    def coefficients(self) -> pd.Series:
        """In the table's units and at the study's prevalence; zero for a column left out."""
        names = ["Intercept", *self.design.encoding.column_names]
        return pd.Series(self.design.in_units(self.beta), index=names, name="coefficient")

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """At the sample's own event rate, for rows laid out like `design.matrix`."""
        return matrix @ self.beta

    @property
    def fitted(self) -> np.ndarray:
        """The risk of each of the study's rows at the sample's own event rate."""
        return risk_of(self.log_odds(self.design.matrix))

    def risk(self, table: TableSource) -> np.ndarray:
        """Each row's probability of the event, at the study's prevalence."""
        return self.rule(cutoff=0.5).risk(table)

    def rule(self, cutoff: float | None = None) -> Rule:
        """The model as a decision rule, by default with the break-even cutoff."""
        if cutoff is None:
            cutoff = self.study.need_payoffs().break_even
        used = np.concatenate([[0], self.design.encoding.columns_of(self.variables) + 1])
        coefficients = self.design.in_units(self.beta)[used]
        note = " ".join([f"{self.title}.", *self.notes])
        return Rule.of(self.study, self.variables, coefficients, cutoff, note)

    @property
    def _covariance(self) -> np.ndarray | None:
        """None where the data chose the variables, since the usual formula is then too hopeful."""
        return None

    def curves(self) -> pd.DataFrame:
        """Each candidate's effect, with the others at their median or commonest level.

        The columns are variable, value (numbers), level (categories), log_odds, its 95% limits
        lower and upper (empty after variable selection), and risk.
        """
        return fitted_curves(self.design, self.beta, self._covariance)

    def validate_job(
        self,
        resamples: Rows = 200,
        seed: int = 0,
        *,
        folds: Rows | None = None,
        test: TableSource | None = None,
        rechoose: bool = True,
        workers: int | None = None,
        executor: Any = None,
        progress: bool = True,
    ) -> Job[pd.DataFrame]:
        """Dxy, R2, Intercept, Slope, Emax, D, U, Q and B (Brier): apparent, optimism, corrected.

        Uses the bootstrap, or cross-validation if `folds` is given, or a separate `test` table.
        Whatever the data chose is chosen again in each resample unless `rechoose` is false.
        """
        if test is not None:
            yield Snapshot(validate_on(self.design, self.beta, test), 1.0)
            return
        recipe = self.recipe if rechoose else self.settled
        plan = self._plan(resamples, folds, seed)
        yield from validation_job(self.design, self.beta, recipe, plan, workers, executor)

    validate = blocking(validate_job, "Validating")

    def calibration_job(
        self,
        resamples: Rows = 200,
        seed: int = 0,
        *,
        folds: Rows | None = None,
        test: TableSource | None = None,
        rechoose: bool = True,
        workers: int | None = None,
        executor: Any = None,
        progress: bool = True,
    ) -> Job[Calibration]:
        """Observed against predicted risk: corrected by the bootstrap, or on a `test` table.

        `folds` gives one curve of the risks that each row got while it was left out.
        `resamples=0` gives the apparent curve alone, at once.
        """
        if test is not None:
            matrix, y = self.design.held_out(test)
            log_odds = self.log_odds(matrix) + self.study.log_odds_shift
            yield Snapshot(calibration_of(log_odds, y), 1.0)
        elif folds is None and isinstance(resamples, int) and resamples == 0:
            yield Snapshot(calibration_of(self.log_odds(self.design.matrix), self.design.y), 1.0)
        else:
            recipe = self.recipe if rechoose else self.settled
            plan = self._plan(resamples, folds, seed)
            yield from calibration_job(self.design, self.beta, recipe, plan, workers, executor)

    calibration = blocking(calibration_job, "Calibrating")

    def _plan(self, resamples: Rows, folds: Rows | None, seed: int) -> Bootstrap | Folds:
        if folds is None:
            return Bootstrap(self.design, resamples, seed)
        return Folds(self.design, folds, seed)

    def _facts(self) -> dict[str, str]:
        return {}

    def _summary(self) -> pd.DataFrame:
        return self.coefficients[lambda slope: slope != 0].to_frame()

    def __repr__(self) -> str:
        facts = "".join(f"; {label} {text}" for label, text in self._facts().items())
        size = counted(len(self.variables), "variable")
        return " ".join([f"<{self.title}: {size}{facts}>", *self.notes])

    def _repr_html_(self) -> str:
        facts = self._facts() | {
            "Collect": listed(self.variables, most=30) or "nothing",
            "Cost per case": self.study.money(self.cost),
            "Note": " ".join(self.notes),
            "About": self.study.about,
        }
        table = self._summary().map("{:.4g}".format).reset_index(names="column")
        return summary_html(self.title, facts, table)
