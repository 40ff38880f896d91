"""A logistic model on a study's declared terms, as Harrell's methods return it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.display import summary_html
from frugalfit.models.curves import fitted_curves
from frugalfit.models.design import Design, Fitter
from frugalfit.models.model import Model
from frugalfit.models.validation.resampling import LinearRefitter
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table
from frugalfit.wording import counted, listed

RIDGED = (
    "The likelihood has no unique maximum (separation or collinearity), so a weak ridge was "
    "added. Do not read the largest coefficients as estimates."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogisticModel(Model):
    """A logistic model on a study's candidates.

    `recipe` repeats the whole method on other row weights. `fixed_recipe` does so with the data's
    choices (penalty, variables) held as they are. `notes` says what was done about awkward data.
    """

    title: str
    design: Design
    beta: np.ndarray
    recipe: Fitter
    fixed_recipe: Fitter
    notes: tuple[str, ...] = ()

    @property
    def study(self) -> Study:
        """The study that the model was fitted to."""
        return self.design.study

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """What must be measured to use the model."""
        return self.design.variables_of(self.design.terms_in(self.beta))

    @property
    def coefficients(self) -> pd.Series:
        """In the table's units and at the study's prevalence; zero for a column left out."""
        names = ["Intercept", *self.design.encoding.column_names]
        return pd.Series(self.design.in_units(self.beta), index=names, name="coefficient")

    @property
    def fitted(self) -> np.ndarray:
        """The risk of each of the study's rows at the sample's own event rate."""
        return risk_of(self._log_odds())

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """The log odds at the sample's own event rate, of rows laid out like `design.matrix`."""
        return matrix @ self.beta

    def rule(self, cutoff: float | None = None) -> Rule:
        """Turn the model into a decision rule.

        Parameters
        ----------
        cutoff : float, optional
            The risk above which to act. By default, the break-even risk of the study's payoffs,
            or each case's own, raised to meet `max_share`.

        Returns
        -------
        Rule
            Needs only the model's variables, and can be saved.
        """
        used = np.concatenate([[0], self.design.encoding.columns_of(self.variables) + 1])
        coefficients = self.design.in_units(self.beta)[used]
        note = " ".join([f"{self.title}.", *self.notes])
        return Rule.of(self.study, self.variables, coefficients, cutoff, note)

    def curves(self) -> pd.DataFrame:
        """Tabulate each candidate's effect, with the others at their median or commonest level.

        Returns
        -------
        DataFrame
            The columns variable, value (numbers), level (categories), log_odds, its 95% limits
            lower and upper (empty after variable selection), and risk.
        """
        return fitted_curves(self.design, self.beta, self._covariance)

    def _log_odds(self) -> np.ndarray:
        return self.log_odds(self.design.matrix)

    def _new_log_odds(self, table: Table) -> np.ndarray:
        return self.log_odds(self.design.encode(table)) + self.study.log_odds_shift

    def _refitter(self, rechoose: bool) -> LinearRefitter:
        return LinearRefitter(self.design, self.recipe if rechoose else self.fixed_recipe)

    @property
    def _covariance(self) -> np.ndarray | None:
        """None where the data chose the variables, since the usual formula is then too narrow."""
        return None

    def _facts(self) -> dict[str, str]:
        """What a subclass adds to the printed summary."""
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
