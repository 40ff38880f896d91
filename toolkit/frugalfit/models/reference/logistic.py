"""The smooth part of the reference model: a logistic regression with a ridge for each term.

The penalties are those at which the fit matches the posterior mean under the adaptive prior of
`shrinkage`.
"""

import numpy as np
from scipy import sparse
from scipy.special import logit

from frugalfit.decisions.risks import risk_of
from frugalfit.models.logistic import Fit, Logistic
from frugalfit.models.reference.shrinkage import kept_shares
from frugalfit.models.reference.terms import Family, Terms, design_effect
from frugalfit.runs.jobs import Steps
from frugalfit.studies.study import Study

_REFITS = 2
_UPDATES = 4
_STEP = 0.7
_FIRST_PENALTY = 10.0
_LEAST_PENALTY, _MOST_PENALTY = 1e-2, 1e7
_MOST_LEVERAGE = 0.9
_ROWS_AT_ONCE = 1 << 16


def fit_logistic(study: Study, terms: Terms) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Each row's log odds from the fit, and about what they would be had it been left out."""
    if not terms.widths.size:
        flat = np.full(study.y.size, logit(study.y.mean()))
        return flat, flat
    logistic = Logistic(terms.columns.T, study.y)
    inflation = design_effect(study, terms.columns)
    penalties = _FIRST_PENALTY * terms.widths * np.where(terms.families == Family.MAIN, 1, 10)
    start = None
    for refit in range(_REFITS + 1):
        yield
        diagonal = np.repeat(penalties, terms.widths)
        fit = logistic.fit(penalty=np.diag(inflation * diagonal), start=start)
        if refit == _REFITS:
            break
        # Near the fit the likelihood is a normal one, on which updates need no pass over the rows.
        precision = np.linalg.inv(fit.covariance[1:, 1:]) / inflation
        information = precision - np.diag(diagonal)
        weighted_estimate = precision @ fit.coefficients[1:]
        for _ in range(_UPDATES):
            penalties = _updated(penalties, terms, information, weighted_estimate)
        start = fit.coefficients
    log_odds = logistic.log_odds(fit)
    return log_odds, log_odds - _own_pull(study, terms.columns, fit, risk_of(log_odds))


def _own_pull(study: Study, columns: np.ndarray, fit: Fit, risks: np.ndarray) -> np.ndarray:
    """How far each row's group moved its log odds, by one Newton step (Pregibon 1981)."""
    root = fit.root.astype(np.float32)
    parts = np.array_split(columns.T, study.y.size // _ROWS_AT_ONCE + 1)
    blocks = (part @ root[1:] + root[0] for part in parts)
    variances = np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])
    residuals = study.y - risks
    pull = variances * residuals
    if (codes := study.group_codes) is not None:
        whitened = columns.T @ root[1:] + root[0]
        members = sparse.csr_array((residuals.astype(np.float32), (codes, np.arange(codes.size))))
        pull = np.einsum("ij,ij->i", whitened, (members @ whitened)[codes])
    return np.asarray(pull / (1 - np.minimum(variances * risks * (1 - risks), _MOST_LEVERAGE)))


def _updated(
    penalties: np.ndarray, terms: Terms, information: np.ndarray, weighted_estimate: np.ndarray
) -> np.ndarray:
    """New penalties: each term's estimate without its own penalty is shrunk by `kept_shares`."""
    widths = terms.widths
    starts = np.cumsum(terms.widths) - terms.widths
    covariance = np.linalg.inv(information + np.diag(np.repeat(penalties, widths)))
    variance = np.add.reduceat(covariance.diagonal(), starts) / widths
    kept = np.maximum(1 - penalties * variance, 1e-9)
    squares = np.add.reduceat((covariance @ weighted_estimate) ** 2, starts) / kept**2
    noise = variance / kept
    for family in np.unique(terms.families):
        own = terms.families == family
        kept[own] = kept_shares(squares[own], noise[own], widths[own], family == Family.MAIN)
    wanted = np.clip((1 - kept) / (kept * noise), _LEAST_PENALTY, _MOST_PENALTY)
    return np.asarray(penalties * (wanted / penalties) ** _STEP)
