"""The reference model: the penalised logistic model, blended with boosted trees where they help."""

from collections.abc import Generator
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from frugalfit.decisions.risks import log_likelihoods, risk_of
from frugalfit.models.boosting import Booster, can_grow_trees
from frugalfit.models.logistic import Logistic
from frugalfit.models.reference.logistic import fit_logistic
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.models.reference.terms import reference_terms
from frugalfit.runs.jobs import Job, Snapshot, Steps, finish, pausing
from frugalfit.studies.sample import Sample
from frugalfit.studies.splits import assign_folds
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

_FOLDS, _RATE = 5, 0.06
_LARGE_ROWS, _LARGE_FOLDS, _LARGE_RATE = 30_000, 3, 0.15
"""Above so many rows, fewer and bolder trees do as well."""
_LEAST_EVIDENCE = 3.0
"""The held-out log likelihood that the variables must add to the event rate, and trees to them."""
_SHARES = np.linspace(0, 1, 11)


# Studies that differ only in prices share a sample, and so need only one fit.
_latest: WeakKeyDictionary[Sample, tuple[tuple[str, ...], ReferenceFit]] = WeakKeyDictionary()


def fit_reference(study: Study) -> ReferenceFit:
    """The last value of `reference_job`."""
    *_, last = reference_job(study)
    assert last.value is not None
    return last.value


def reference_job(study: Study) -> Job[ReferenceFit | None]:
    """Fit the reference model, or recall its last fit. The value is None until the end."""
    known = _latest.get(study.sample)
    if known is None or known[0] != study.candidates:
        known = _latest[study.sample] = study.candidates, (yield from _reported(_fit(study)))
        known[1].risks.flags.writeable = False
    yield Snapshot(known[1], 1.0)


def format_1_reference(study: Study) -> ReferenceFit:
    """The reference model that the tallies in a checkpoint of format 1 were made with."""
    log_odds, _ = finish(fit_logistic(study, reference_terms(study, robust=False)))
    return ReferenceFit(risk_of(log_odds), format_1=True)


def _reported(steps: Steps[ReferenceFit]) -> Generator[Snapshot[None], None, ReferenceFit]:
    pauses = count()
    # How many trees will be grown is known only at the end.
    return pausing(steps, lambda: Snapshot(None, 1 - 50 / (50 + next(pauses))))


def _fit(study: Study) -> Steps[ReferenceFit]:
    y = study.y
    smooth, smooth_held_out = yield from fit_logistic(study, reference_terms(study))
    flat = np.full(y.size, logit(y.mean()))
    trees = flat
    share = 0.0
    if study.candidates and can_grow_trees(study):
        encoding = study.encoding.select(study.candidates)
        booster = Booster(encoding.codings, encoding.values(Table(study.table)), y, flat)
        folds, rate = (_FOLDS, _RATE) if y.size <= _LARGE_ROWS else (_LARGE_FOLDS, _LARGE_RATE)
        yield from booster.fit(assign_folds(study, folds, 0, stratify=True), rate)
        trees = booster.held_out
        share = _tree_share(study, trees, smooth_held_out)
    held_out = share * trees + (1 - share) * smooth_held_out
    # The flat model has seen every row, which flatters it by about 1.
    if log_likelihoods(held_out, y).sum() - log_likelihoods(flat, y).sum() + 1 < _LEAST_EVIDENCE:
        return ReferenceFit(risk_of(flat))
    if not share:
        return ReferenceFit(risk_of(smooth))
    # Trees that stop early are too timid, so the blend is calibrated on held-out log odds.
    calibration = Logistic(held_out[:, None], y).fit(penalty=np.ones((1, 1)))
    blend = calibration.log_odds((share * trees + (1 - share) * smooth)[:, None])
    # Tallies count the events that these risks expect, which must be the table's own.
    shift = brentq(lambda shift: risk_of(blend + shift).mean() - y.mean(), -20, 20)
    return ReferenceFit(risk_of(blend + shift), share)


def _tree_share(study: Study, trees: np.ndarray, smooth: np.ndarray) -> float:
    """The share with the least held-out log loss, or 0 unless its gain is clear."""

    def fit_at(share: float) -> np.ndarray:
        return log_likelihoods(share * trees + (1 - share) * smooth, study.y)

    best = float(max(_SHARES, key=lambda share: fit_at(share).sum()))
    gains = np.bincount(study.units, fit_at(best) - fit_at(0))
    return best if gains.sum() > max(gains.std() * np.sqrt(gains.size), _LEAST_EVIDENCE) else 0.0
