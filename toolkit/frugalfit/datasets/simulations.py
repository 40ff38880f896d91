"""Populations of normal predictors: a general family, and the two of Harrell (2001)."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from frugalfit.datasets.population import DESIGN_STREAM, Population
from frugalfit.errors import InputError
from frugalfit.studies.payoffs import Payoffs

EFFECTS = ("dense", "sparse", "nonlinear")
FEWEST_VARIABLES = 3
MOST_VARIABLES = 300
LOG_ODDS_SD = 1.6
"""The standard deviation of the true log odds, which sets how predictable the outcome is."""
DESIGN_ROWS = 20_000
"""The size of the draw on which the effects and the intercept are calibrated."""
INVENTED = "The data are synthetic, and the prices and payoffs are invented."


@dataclass(frozen=True, eq=False)
class NormalCases:
    """Standard normal predictors x1, x2, ... that share factors.

    The log odds are `intercept + x @ slopes + |x| @ bends`.
    """

    loadings: np.ndarray
    slopes: np.ndarray
    bends: np.ndarray
    intercept: float = 0.0

    @property
    def names(self) -> list[str]:
        return [f"x{number}" for number in range(1, len(self.slopes) + 1)]

    def __call__(
        self, generator: np.random.Generator, rows: int
    ) -> tuple[pd.DataFrame, np.ndarray]:
        variables, factors = self.loadings.shape
        values = generator.standard_normal((variables, rows))
        values *= np.sqrt(1 - (self.loadings**2).sum(axis=1, keepdims=True))
        values += self.loadings @ generator.standard_normal((factors, rows))
        bent = self.bends != 0
        log_odds = self.intercept + self.slopes @ values + self.bends[bent] @ np.abs(values[bent])
        return pd.DataFrame(values.T, columns=self.names, copy=False), log_odds


def simulated(
    variables: int = 14, effects: str = "dense", rate: float = 0.2, seed: int = 0
) -> Population:
    """Make a population of correlated normal variables, of which a handful is worth buying.

    Parameters
    ----------
    variables : int, default 14
        The number of variables, from 3 to 300.
    effects : {"dense", "sparse", "nonlinear"}, default "dense"
        With "dense" every variable matters, most of them little; with "sparse" five at most do;
        "nonlinear" is dense, with the three strongest effects bent.
    rate : float, default 0.2
        The share of events.
    seed : int, default 0
        Fixes the correlations, effects and prices. Each draw has a seed of its own.

    Returns
    -------
    Population
        Its draws have 1,000 rows by default. Its prices and payoffs are invented.
    """
    _check(variables, effects, rate)
    generator = np.random.default_rng([DESIGN_STREAM, seed])
    loadings = generator.normal(size=(variables, 3))
    lengths = generator.uniform(0.3, 0.8, variables)
    loadings *= (lengths / np.linalg.norm(loadings, axis=1))[:, None]

    rank = generator.permutation(variables)
    strength = np.where(rank < 5, 0.8**rank, 0.0) if effects == "sparse" else 2 / (2 + rank)
    # Signs follow the first factor, so that correlated variables overlap more than they cancel.
    slopes = strength * np.sign(loadings[:, 0])
    bends = np.where(rank < 3, 1.5 * strength, 0.0) * (effects == "nonlinear")
    _, signal = NormalCases(loadings, slopes, bends)(generator, DESIGN_ROWS)
    stretch = LOG_ODDS_SD / signal.std()
    intercept = brentq(lambda shift: expit(shift + stretch * signal).mean() - rate, -50, 50)
    cases = NormalCases(loadings, stretch * slopes, stretch * bends, intercept)

    # Flagging everyone and flagging no one both lose 20 a case, whatever the rate.
    payoffs = Payoffs(tp=0, fn=-20 / rate, fp=-20 / (1 - rate), tn=0)
    prices = generator.lognormal(np.log(0.35), 0.6, variables).round(2)
    return Population(
        title=f"{variables} simulated variables, {effects} effects",
        about=INVENTED,
        cases=cases,
        prices=dict(zip(cases.names, prices.tolist(), strict=True)),
        payoffs=payoffs,
        rows=1000,
    )


def _check(variables: int, effects: str, rate: float) -> None:
    if not isinstance(variables, Integral) or not FEWEST_VARIABLES <= variables <= MOST_VARIABLES:
        raise InputError(
            f"variables={variables!r} cannot be simulated. "
            f"Choose a whole number from {FEWEST_VARIABLES} to {MOST_VARIABLES}."
        )
    if effects not in EFFECTS:
        raise InputError(f"effects={effects!r} is unknown. Choose one of {', '.join(EFFECTS)}.")
    if not 1e-6 <= rate <= 1 - 1e-6:
        raise InputError(f"rate={rate!r} is not a share of events. Choose one such as 0.2.")


def harrell_splines() -> Population:
    """Make the first simulation of Harrell (2001): five linear effects, fitted as splines.

    Returns
    -------
    Population
        Five independent variables with four knots each, and 175 rows by default.
    """
    cases = NormalCases(np.zeros((5, 0)), np.array([1, 0.5, 0.25, 0.125, 0]), np.zeros(5))
    population = _harrell_population("spline", cases, price=1.0, rows=175, seed=13)
    return replace(population, settings={"knots": dict.fromkeys(cases.names, 4)})


def harrell_correlated() -> Population:
    """Make the second simulation of Harrell (2001): 15 predictors, five with no effect.

    Returns
    -------
    Population
        Variables that are correlated at 0.4, and 250 rows by default.
    """
    slopes = np.array([8, 4, 4, 3, 2, 2, 2, 1, 1, 0.5, 0, 0, 0, 0, 0]) / 16
    cases = NormalCases(np.full((15, 1), np.sqrt(0.4)), slopes, np.zeros(15))
    return _harrell_population("correlated", cases, price=0.5, rows=250, seed=3)


def _harrell_population(
    name: str, cases: NormalCases, price: float, rows: int, seed: int
) -> Population:
    """One of Harrell's designs. `seed` is the first that gives his count of events, 92 or 119."""
    return Population(
        title=f"Harrell's {name} simulation (synthetic)",
        about=f"A simulation from Harrell (2001). {INVENTED}",
        cases=cases,
        prices=dict.fromkeys(cases.names, price),
        payoffs=Payoffs(tp=0, fn=-100, fp=-100, tn=0),
        rows=rows,
        seed=seed,
    )
