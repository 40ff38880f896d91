"""Synthetic pneumonia patients with the facts published by Fouskakis and Draper (2008).

Each variable is a normal score cut or stretched into its units. The scores share a severity factor
and five body-system factors. The effects on death are then solved for, so that the death rate and
each published correlation with death hold in the population. Nothing is fitted to the paper's
winning models.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import root
from scipy.special import expit, ndtri

from frugalfit.datasets.population import DESIGN_STREAM, Population
from frugalfit.studies.payoffs import Payoffs

PATIENTS = 2532
DEATH_RATE = 0.158
SYSTEMS = ["circulation", "breathing", "brain", "frailty", "infection"]
# Loading on severity per unit of correlation with death. It sets how far the variables overlap,
# and was chosen to give the 14-variable scale its published pseudo-R² of .289.
OVERLAP = 1.38
LARGEST_LOADING = 0.75
HOSPITALS = 36
HOSPITAL_EFFECT_SD = 0.2
CASE_MIX_SD = 0.2
CALIBRATION_ROWS = 100_000


class Patients:
    """Draws the variables of `specification`, a hospital, and the log odds of death."""

    def __init__(self, specification: pd.DataFrame) -> None:
        self.specification = specification
        generator = np.random.default_rng([DESIGN_STREAM, 0])
        sizes = generator.lognormal(sigma=0.6, size=HOSPITALS)
        self.hospital_shares = sizes / sizes.sum()
        self.case_mix = generator.normal(scale=CASE_MIX_SD, size=HOSPITALS)
        self.hospital_effects = pd.Series(
            generator.normal(scale=HOSPITAL_EFFECT_SD, size=HOSPITALS),
            index=[f"H{number:02}" for number in range(1, HOSPITALS + 1)],
        )
        self.loadings = _loadings(specification)
        self.intercept, self.effects = self._solve_effects(generator)

    def __call__(
        self, generator: np.random.Generator, rows: int
    ) -> tuple[pd.DataFrame, np.ndarray]:
        values, hospital = self._measure(generator, rows)
        log_odds = self.intercept + values @ self.effects + self.hospital_effects.values[hospital]
        columns = {
            variable.variable: _as_recorded(variable, column)
            for variable, column in zip(self.specification.itertuples(), values.T, strict=True)
        }
        return pd.DataFrame(columns | {"hospital": self.hospital_effects.index[hospital]}), log_odds

    def _measure(self, generator: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw each patient's variables, in their units, and hospital."""
        hospital = generator.choice(HOSPITALS, size=rows, p=self.hospital_shares)
        factors = generator.standard_normal((self.loadings.shape[1], rows))
        factors[0] += self.case_mix[hospital]
        scores = generator.standard_normal((len(self.loadings), rows))
        scores *= np.sqrt(1 - (self.loadings**2).sum(axis=1, keepdims=True))
        scores += self.loadings @ factors
        for variable, score in zip(self.specification.itertuples(), scores, strict=True):
            score[:] = _in_units(variable, score)
        return scores.T, hospital

    def _solve_effects(self, generator: np.random.Generator) -> tuple[float, np.ndarray]:
        """Solve for the intercept and effects that give the published rate and correlations.

        Invented variables get no effect of their own; they predict only through the factors.
        """
        values, hospital = self._measure(generator, CALIBRATION_ROWS)
        published = (self.specification.source != "invented").to_numpy()
        values = values[:, published]
        mean = values.mean(axis=0)
        spread = values.std(axis=0)
        design = np.column_stack([np.ones(len(values)), (values - mean) / spread])
        offset = self.hospital_effects.values[hospital]
        death_sd = np.sqrt(DEATH_RATE * (1 - DEATH_RATE))
        moments = np.r_[DEATH_RATE, self.specification.correlation[published] * death_sd]

        def gap(effects: np.ndarray) -> np.ndarray:
            return expit(design @ effects + offset) @ design / len(design) - moments

        solved = root(gap, np.zeros(design.shape[1]), tol=1e-12).x
        effects = np.zeros(len(published))
        effects[published] = solved[1:] / spread
        return solved[0] - effects[published] @ mean, effects


def _in_units(variable: Any, score: np.ndarray) -> np.ndarray:
    """Turn standard normal scores into the values of one row of the specification."""
    if variable.kind == "normal":
        return np.round(variable.centre + variable.spread * score, int(variable.digits))
    if variable.kind == "skewed":
        bounded = np.clip(score, -3, 3)
        return np.round(variable.centre * np.exp(variable.spread * bounded), int(variable.digits))
    shares = np.array(variable.shares.split(), dtype=float)
    return np.searchsorted(ndtri(shares.cumsum()[:-1]), score).astype(float)


def _as_recorded(variable: Any, column: np.ndarray) -> np.ndarray:
    if variable.kind == "flag":
        return np.where(column > 0, "yes", "no")
    return column if variable.digits > 0 else column.astype(int)


def _loadings(specification: pd.DataFrame) -> np.ndarray:
    # Cutting a score into a few levels weakens its correlations, so its loading makes up for that.
    score = ndtri(np.linspace(0, 1, 2001)[1:-1])
    kept = [np.corrcoef(score, _in_units(row, score))[0, 1] for row in specification.itertuples()]
    severity = np.minimum(OVERLAP * specification.correlation / kept, LARGEST_LOADING)
    return np.column_stack([severity, specification[SYSTEMS]])


@cache
def pneumonia() -> Population:
    """Make synthetic patients with the 14 variables of the RAND sickness scale.

    Returns
    -------
    Population
        Its default draw is the "pneumonia" example.
    """
    return _population(14, seed=7320)


@cache
def pneumonia83() -> Population:
    """Make synthetic patients with 31 published variables and 52 invented ones.

    Returns
    -------
    Population
        Its default draw is the "pneumonia83" example.
    """
    return _population(83, seed=1046)


def _population(variables: int, seed: int) -> Population:
    with (files("frugalfit.data") / "pneumonia_population.csv").open() as file:
        specification = pd.read_csv(file, nrows=variables)
    return Population(
        title=f"Pneumonia, {variables} variables (synthetic)",
        about="Synthetic patients with the published facts of Fouskakis and Draper (2008). "
        "The payoffs are illustrative.",
        cases=Patients(specification),
        prices=dict(zip(specification.variable, specification.cost, strict=True)),
        payoffs=Payoffs(tp=34.8, fn=-139.2, fp=-69.6, tn=8.7),
        rows=PATIENTS,
        seed=seed,
        outcome="died",
        settings={
            "currency": "$",
            "action": "flag",
            "no_action": "clear",
            "excluded": ["hospital"],
        },
    )
