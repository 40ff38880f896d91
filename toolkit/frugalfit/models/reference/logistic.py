"""The model whose risks the reference criterion takes as the truth.

It is a logistic regression with a ridge penalty for each term. The penalties are those at which
the fit matches the posterior mean under the adaptive prior of `shrinkage`.
"""

from collections.abc import Generator
from weakref import WeakKeyDictionary

import numpy as np

from frugalfit.decisions.risks import risk_of
from frugalfit.models.logistic import Logistic
from frugalfit.models.reference.shrinkage import kept_shares
from frugalfit.models.reference.terms import Family, Terms, reference_terms
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.studies.sample import Sample
from frugalfit.studies.study import Study

_REFITS = 2
_UPDATES = 4
_STEP = 0.7
_FIRST_PENALTY = 10.0
_LEAST_PENALTY, _MOST_PENALTY = 1e-2, 1e7

# Studies that differ only in prices share a sample, and so need only one fit.
_latest: WeakKeyDictionary[Sample, tuple[tuple[str, ...], np.ndarray]] = WeakKeyDictionary()


def reference_risks(study: Study) -> np.ndarray:
    """Each row's risk, at the event rate of the table itself."""
    *_, last = reference_job(study)
    assert last.value is not None
    return last.value.copy()


def reference_job(study: Study) -> Job[np.ndarray | None]:
    """Fit the reference model, or recall its last fit. The value is None until the end."""
    known = _latest.get(study.sample)
    if known is None or known[0] != study.candidates:
        known = _latest[study.sample] = study.candidates, (yield from _fit(study))
    yield Snapshot(known[1], 1.0)


def adopt_risks(study: Study, risks: np.ndarray) -> None:
    """Take saved risks for those of the study's reference model."""
    if risks.shape != study.y.shape or not ((risks >= 0) & (risks <= 1)).all():
        raise ValueError("its risks do not fit its study")
    _latest[study.sample] = study.candidates, risks.astype(float)


def _fit(study: Study) -> Generator[Snapshot[None], None, np.ndarray]:
    terms = reference_terms(study)
    if not terms.widths.size:
        return np.full(study.y.size, study.y.mean())
    logistic = Logistic(terms.columns.T, study.y)
    inflation = design_effect(study, terms.columns)
    penalties = _FIRST_PENALTY * terms.widths * np.where(terms.families == Family.MAIN, 1, 10)
    start = None
    for refit in range(_REFITS + 1):
        yield Snapshot(None, (refit + 1) / (_REFITS + 2))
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
    return risk_of(logistic.log_odds(fit))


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


def design_effect(study: Study, columns: np.ndarray) -> float:
    """How many rows are worth one independent case, given that rows of a group may be alike.

    It compares the variance of the slopes' scores when summed by group with that by row.
    """
    if study.group_codes is None:
        return 1.0
    residuals = study.y - study.y.mean()
    by_group = 0.0
    by_row = 1e-300
    for column in columns:
        scores = column * residuals
        scores -= scores.mean()
        by_group += np.square(np.bincount(study.group_codes, scores)).sum()
        by_row += scores @ scores
    return max(by_group / by_row, 1.0)
