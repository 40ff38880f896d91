"""Simulated populations: a general family, and the two of Harrell (2001)."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral

import numpy as np

from frugalfit.datasets.cases import (
    BlankCases,
    NormalCases,
    PairedCases,
    SimulatedCases,
    SkewedCases,
    ThresholdCases,
)
from frugalfit.datasets.population import DESIGN_STREAM, Population
from frugalfit.errors import InputError
from frugalfit.studies.payoffs import Payoffs

_SHAPED: dict[str, Callable[[np.ndarray, np.ndarray], SimulatedCases]] = {
    "skewed": SkewedCases,
    "thresholds": ThresholdCases,
    "pairs": PairedCases,
    "blanks": BlankCases,
}
EFFECTS = ("dense", "sparse", "nonlinear", *_SHAPED)
FEWEST_VARIABLES = 3
MOST_VARIABLES = 300
INVENTED = "The data are synthetic, and the prices and payoffs are invented."


def simulated(
    variables: int = 14, effects: str = "dense", rate: float = 0.2, seed: int = 0
) -> Population:
    """Make a population of correlated variables, of which a handful is worth buying.

    Parameters
    ----------
    variables : int, default 14
        The number of variables, from 3 to 300.
    effects : str, default "dense"
        With "dense" every variable matters, most of them little; with "sparse" five at most do.
        The rest are dense, with a change. "nonlinear" bends the three strongest effects, and
        "thresholds" makes them steps. "skewed" makes half the variables log-normal. "pairs" adds
        a product, and two variables that matter only together. "blanks" often leaves the three
        strongest variables blank, and a blank says something of the risk.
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
    shaped = _SHAPED.get(effects)
    cases = shaped(loadings, slopes) if shaped else NormalCases(loadings, slopes, bends)
    cases = cases.calibrated(generator, rate)

    # Flagging everyone and flagging no one both lose 20 a case, whatever the rate.
    payoffs = Payoffs(tp=0, fn=-20 / rate, fp=-20 / (1 - rate), tn=0)
    prices = generator.lognormal(np.log(0.35), 0.6, variables).round(2)
    return Population(
        title=f"{variables} simulated variables, {effects}" + " effects" * (shaped is None),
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
