"""Repeating a whole search on part of the data, to learn what its winner is really worth."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from frugalfit.assessment.holdout.assessment import Assessment, HeldOutPolicy
from frugalfit.assessment.holdout.cases import (
    Cases,
    Estimate,
    estimate,
    later_period,
    other_table,
    outer_folds,
)
from frugalfit.assessment.holdout.repeats import (
    Trial,
    compared_policies,
    repeat,
)
from frugalfit.decisions.utility import case_payoffs, error_losses
from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Snapshot, blocking
from frugalfit.runs.workers import Workers
from frugalfit.selection.result import Result, need_result
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table, TableSource
from frugalfit.wording import counted, whole_number

FOLDS, MOST_FOLDS = 6, 100
RUNNERS_UP = 9
_CONTRASTS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, -1, 0], [1, 0, -1]])
"""What gets an interval: each of the three rules, and the chosen one's gain over the others."""

_UNFINISHED = "The search was unfinished, so its repeats were given the same short budget."
_PROVISIONAL = (
    "Prices changed after the search. Its repeats ran at the new prices; resume it to be sure "
    "that the winner shown is the best at those."
)


def assess_job(
    result: Result,
    *,
    folds: int = FOLDS,
    seed: int = 0,
    period: str | None = None,
    since: Any = None,
    test: TableSource | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Job[Assessment | None]:
    """The utility to expect from `result.rule()` on new cases, which the search's score is not.

    Everything that was learnt from the data (fills, reference model, subset, coefficients and
    cutoff) is learnt again without each of `folds` outer folds, and judged on that fold.

    Parameters
    ----------
    result : Result
        The search to assess.
    folds : int, default 6
        The number of outer folds. With `period` or `test` they serve only to measure stability.
    seed : int, default 0
        The same seed gives the same answer with any `workers` or `executor`.
    period : str, optional
        A column of numbers or dates. Learn from the earlier rows, and judge on the later.
    since : number or date, optional
        Where the later period starts. By default it holds the last quarter of the rows.
    test : DataFrame or path, optional
        Judge the rule itself on this table.
    workers, executor, progress
        As for `search`.

    Returns
    -------
    Assessment
        `utility` and its `interval`, the gains over buying nothing and everything, `stability`,
        and `verdicts` in words.

    Examples
    --------
    >>> study = ff.example("heart").replace(max_cost=5)
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, progress=False)
    >>> assessment.interval[0] < assessment.utility < assessment.interval[1]
    True
    """
    _check(result, period, since, test)
    study = result.study
    rules = compared_policies(result)
    own = Trial.of(rules, Table(study.table))
    count, seed = whole_number(folds, "folds", 2, MOST_FOLDS), whole_number(seed, "seed", 0)
    fold_of = outer_folds(study, count, seed)
    parts = [np.flatnonzero(fold_of != fold) for fold in range(fold_of.max() + 1)]
    pool = Workers(workers, executor)

    if test is not None:
        table, cases = other_table(study, test)
        judged = [Trial.of(rules, table)]
        judge_of = np.zeros(cases.rows.size, np.intp)
        trials = yield from _repeats(result, parts, pool)
        basis = "of a separate table"
        drifts = np.zeros(len(_CONTRASTS))
    elif period is not None:
        earlier, later, basis = later_period(study, period, since)
        *trials, on_earlier = yield from _repeats(result, [*parts, earlier], pool)
        cases = Cases.of(study, later)
        judged = [on_earlier]
        judge_of = np.zeros_like(later)
        drifts = _drifts(study, own, [*trials, on_earlier])
    else:
        trials = yield from _repeats(result, parts, pool)
        cases = Cases.of(study, np.arange(study.y.size))
        judged = trials
        judge_of = fold_of
        basis = f"in {len(parts)} outer folds"
        drifts = _drifts(study, own, trials) + _overlaps(study, trials)

    assessment = Assessment(
        study,
        own.variables,
        float(result.ranking.utility[0]),
        f"{counted(cases.rows.size, 'held-out case')} {basis}",
        cases,
        *_judge(study, cases, judged, judge_of, drifts),
        tuple(trial.variables for trial in trials),
        _rivals(result, own.flagged[0]),
        (_UNFINISHED,) * (not result.finished) + (_PROVISIONAL,) * result.provisional,
    )
    yield Snapshot(assessment, 1.0)


assess = blocking(assess_job, "Assessing")


def _check(result: Result, period: str | None, since: Any, test: TableSource | None) -> None:
    need_result(result, "assess")
    if period is not None and test is not None:
        raise InputError("Both period and test were given. Assess on one of them at a time.")
    if period is None and since is not None:
        raise InputError(f"since={since!r} needs period, the column that it is a value of.")


def _repeats(
    result: Result, parts: list[np.ndarray], pool: Workers
) -> Generator[Snapshot[None], None, list[Trial]]:
    trials = list[Trial]()
    halt = np.zeros(1, np.uint8)
    tasks = [(rows, halt) for rows in parts]
    with pool, closing(pool.poll(repeat, result.procedure(), tasks)) as arrivals:
        try:
            yield Snapshot(None, 0.0)
            for trial in arrivals:
                trials += [] if trial is None else [trial]
                yield Snapshot(None, min(len(trials) / len(parts), 0.999))
        finally:
            halt[0] = 1
    return trials


def _drifts(study: Study, own: Trial, trials: Sequence[Trial]) -> np.ndarray:
    """Each contrast's mean squared change from the rules in use to a repeat's, on all rows."""
    payoffs = study.need_payoffs()
    weights = Cases.of(study, np.arange(study.y.size)).weights
    utilities = [
        (case_payoffs(payoffs, study.y, x.flagged) - x.costs) @ weights for x in (own, *trials)
    ]
    return np.asarray(np.mean(((utilities[1:] - utilities[0]) @ _CONTRASTS.T) ** 2, axis=0))


def _overlaps(study: Study, trials: Sequence[Trial]) -> np.ndarray:
    """Each contrast's allowance for the covariance between folds.

    Every case helps to make the rules that judge the others. That covariance can be as large as
    the part of the variance that comes from the rules' disagreeing, so that part counts twice.
    """
    cases = Cases.of(study, np.arange(study.y.size))
    weights = cases.weights
    mean = 0.0
    squares = np.zeros(len(_CONTRASTS))
    for count, trial in enumerate(trials, 1):
        shares = _CONTRASTS @ case_payoffs(study.need_payoffs(), study.y, trial.flagged)
        shares -= (shares @ weights)[:, None]
        shares *= weights
        if cases.groups is not None:
            shares = np.array([np.bincount(cases.groups, row) for row in shares])
        # Welford's update, so that memory does not grow with the folds.
        shares -= mean
        squares += np.vecdot(shares, shares) * (count - 1) / count
        mean += shares / count
    return squares / (len(trials) - 1)


def _judge(
    study: Study, cases: Cases, trials: Sequence[Trial], judge_of: np.ndarray, drifts: np.ndarray
) -> tuple[HeldOutPolicy, HeldOutPolicy, HeldOutPolicy, Estimate, Estimate]:
    """Case i is decided by the rules of trial `judge_of[i]`."""
    risks, costs = np.empty((2, _CONTRASTS.shape[1], cases.rows.size))
    flagged = np.empty(risks.shape, bool)
    for number, trial in enumerate(trials):
        own = np.flatnonzero(judge_of == number)
        for judged, made in ((risks, trial.risks), (flagged, trial.flagged), (costs, trial.costs)):
            judged[:, own] = made[:, cases.rows[own]]
    amounts = case_payoffs(study.need_payoffs(), cases.y, flagged) - costs
    errors = error_losses(study.need_payoffs())

    def policy(k: int) -> HeldOutPolicy:
        found = estimate(cases, amounts[k], errors, drifts[k])
        return HeldOutPolicy(found.value, found.interval, risks[k], flagged[k], costs[k])

    def gain(k: int) -> Estimate:
        differ = (flagged[0] != flagged[k]).any()
        return estimate(cases, amounts[0] - amounts[k], errors * differ, drifts[2 + k])

    return policy(0), policy(1), policy(2), gain(1), gain(2)


def _rivals(result: Result, winner: np.ndarray) -> tuple[tuple[str, ...], ...]:
    """The runners-up whose scores trail by less than the paired differences vary by chance.

    `winner` marks the rows that the best model flags.
    """
    study = result.study
    scores = result.ranking.utility[: RUNNERS_UP + 1]
    table = Table(study.table)
    cases = Cases.of(study, np.arange(study.y.size))
    of_winner = case_payoffs(study.need_payoffs(), study.y, winner)
    rivals = []
    for k in range(1, scores.size):
        flagged = (rule := result.rule(k)).decide(table)
        lead = of_winner - case_payoffs(study.need_payoffs(), study.y, flagged)
        gap = estimate(
            cases, lead, error_losses(study.need_payoffs()) * (winner != flagged).any(), 0.0
        )
        if scores[0] - scores[k] <= gap.interval[1] - gap.value:
            rivals.append(rule.variables)
    return tuple(rivals)
