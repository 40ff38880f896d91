"""Synthetic loans, and oracles for payoffs by case that share no code with the library."""

import numpy as np
import pandas as pd
from scipy.special import expit

import frugalfit as ff

PAYOFFS = ff.Payoffs(tp=-20, fn=ff.Amount("loan", times=-0.5), fp=-20, tn=0)
COSTS = {"a": 0.2, "b": 0.5, "c": 1.0, "noise": 0.5}


def loans(rows: int = 600, seed: int = 0, spread: float = 1.0) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.normal(size=(rows, 4)), columns=list(COSTS))
    table["loan"] = generator.lognormal(5, spread, rows).round(2)
    table["y"] = (generator.random(rows) < true_risk(table)).astype(int)
    return table


def true_risk(table: pd.DataFrame) -> np.ndarray:
    return expit(-1.6 + 0.9 * table["a"] + 0.7 * table["b"] + 0.8 * table["c"]).to_numpy()


def loan_study(table: pd.DataFrame | None = None, **settings) -> ff.Study:
    settings = {"costs": COSTS, "payoffs": PAYOFFS} | settings
    return ff.Study(loans() if table is None else table, outcome="y", **settings)


def earned(table: pd.DataFrame, acted: np.ndarray, events=None, times: float = 0.5) -> np.ndarray:
    """Each case's payoff under `PAYOFFS`: a review costs 20, and a miss part of the loan."""
    events = table["y"].to_numpy() if events is None else events
    return np.where(acted, -20.0, -times * table["loan"].to_numpy() * events)


def best_cases(gains: np.ndarray, share: float | None, weights=None) -> np.ndarray:
    """Take the cases in order of gain, while it is positive and there is room."""
    weights = np.full(gains.size, 1 / gains.size) if weights is None else weights
    acted = np.zeros(gains.size, bool)
    room = (share or 1) + 1e-9
    for i in np.argsort(-gains):
        room -= weights[i]
        if gains[i] <= 0 or room < 0:
            break
        acted[i] = True
    return acted
