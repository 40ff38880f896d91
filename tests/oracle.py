"""Utility worked out the slow, plain way with statsmodels, and small studies to try it on."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit, logit

import frugalfit as ff

TAIL = np.concatenate([np.arange(1, 10) * step for step in (1e-5, 1e-4, 1e-3)])
GRID = np.concatenate([[-1], TAIL, np.arange(1, 100) / 100, 1 - TAIL[::-1], [1]])
PAYOFFS = ff.Payoffs(tp=10, fn=-100, fp=-40, tn=2)
FEES = pd.DataFrame(
    {
        "variable": [f"x{j}" for j in range(6)],
        "cost": [0.1, 0.2, 0.1, 0.3, 0.1, 0.0],
        "shared": ["lab", None, "lab", "scan", "scan", None],
        "shared_cost": [0.5, None, 0.5, 0.25, 0.25, None],
    }
)
"""Prices with shared fees, for `toy_study`."""


def toy_study(variables=6, rows=400, seed=0, intercept=-1.0, **changes):
    """Correlated normal predictors x0, x1, ..., of which the first few matter most."""
    rng = np.random.default_rng(seed)
    values = 0.4 * rng.normal(size=(rows, 1)) + rng.normal(size=(rows, variables))
    risk = expit(intercept + values @ (1.2 * 0.6 ** np.arange(variables)))
    table = pd.DataFrame(values).add_prefix("x").assign(y=(rng.random(rows) < risk).astype(int))
    costs = dict(zip(table.columns, rng.uniform(0.1, 0.9, variables).round(3), strict=False))
    settings = {"costs": costs, "payoffs": PAYOFFS, "criterion": "crossval"}
    return ff.Study(table, outcome="y", **settings | changes)


def thirds(rows, rounds, seed=0):
    rng, splits = np.random.default_rng(seed), []
    for _ in range(rounds):
        fold = rng.permutation(rows) % 3
        splits += [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(3)]
    return splits


def design_of(study, variables):
    """Built from the table, so that the study's own encoding is under test too."""
    table = study.table[list(variables)]
    table = table.fillna(table.median(numeric_only=True))
    columns = [np.ones(len(table))]
    for _, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.astype(object).fillna("(none)")
            columns.append(pd.get_dummies(levels, drop_first=True).to_numpy(float))
        else:
            columns.append(column.to_numpy(float))
    return np.column_stack(columns)


def held_out_risks(design, y, splits):
    """Pooled over splits, with the outcomes. None if maximum likelihood fails on any of them."""
    risks, outcomes = [], []
    for modelling, validation in splits:
        if np.linalg.matrix_rank(design[modelling]) < design.shape[1]:
            return None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                fit = sm.Logit(y[modelling], design[modelling]).fit(disp=0)
            except np.linalg.LinAlgError:
                return None
        if not fit.mle_retvals["converged"]:
            return None
        risks.append(fit.predict(design[validation]))
        outcomes.append(y[validation])
    return np.concatenate(risks), np.concatenate(outcomes)


def payoffs_by_cutoff(study, risks, outcomes):
    pay, weights = study.payoffs, np.ones(outcomes.size)
    if prevalence := study.prevalence:
        risks = expit(logit(risks) + logit(prevalence) - logit(study.y.mean()))
        weights = np.where(outcomes, prevalence, 1 - prevalence)
        weights /= np.where(outcomes, outcomes.mean(), 1 - outcomes.mean())
    flagged, cleared = np.where(outcomes, pay.tp, pay.fp), np.where(outcomes, pay.fn, pay.tn)
    gains = (flagged - cleared) * weights
    # A group's risk can be a cutoff exactly, and then it does not exceed it.
    totals = [gains[risks * (1 - 1e-9) > cutoff].sum() for cutoff in GRID]
    return (cleared @ weights + np.array(totals)) / weights.sum()


def utility(study, variables, splits, design=None):
    design = design_of(study, variables) if design is None else design
    found = held_out_risks(design, study.y, splits)
    return found and payoffs_by_cutoff(study, *found).max() - study.costs.total(variables)
