"""Repeating a whole search on part of the data, to learn what its winner is really worth."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from frugalfit.assessment.holdout.assessment import Assessment, Rival, trifle
from frugalfit.assessment.holdout.cases import Cases, measured_in, other_table, outer_folds
from frugalfit.assessment.holdout.judge import CONSTANTS, Judge
from frugalfit.assessment.holdout.measures import Measurer
from frugalfit.assessment.holdout.performance import (
    calibration_table,
    measure_drift,
    performance_table,
)
from frugalfit.assessment.holdout.periods import date_columns, later_period
from frugalfit.assessment.holdout.repeats import (
    Compared,
    PathwayTask,
    RepeatTask,
    Trial,
    compared_policies,
    repeat,
    trees_may_help,
)
from frugalfit.assessment.holdout.rivals import close_rivals
from frugalfit.decisions.pathway import Pathway
from frugalfit.errors import InputError
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.runs.jobs import Job, Snapshot, blocking, pausing
from frugalfit.runs.scheduler import core_count
from frugalfit.runs.workers import Workers
from frugalfit.selection.repeats import free_variables, recall_fits
from frugalfit.selection.result import Result, need_result
from frugalfit.tables.table import Table, TableSource
from frugalfit.wording import counted, listed, named, whole_number

FOLDS, MOST_FOLDS = 6, 100
_NEARLY_DONE = 0.999
_CELLS_AT_ONCE = 50_000_000
"""By default, repeats run side by side only while their tables have no more cells together."""

_UNFINISHED = "The search was unfinished, so its repeats were given the same short budget."
_GIVEN_STEPS = (
    "The steps were held as given, and only their models and risks were learnt again. If they were "
    "chosen with these data in view, the figures flatter them."
)
_PROVISIONAL = (
    "Prices changed after the search. Its repeats ran at the new prices; resume it to be sure "
    "that the winner shown is the best at those."
)


def assess_job(
    result: Result | PlannedPathway,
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
    result : Result or Pathway
        The search to assess, or a pathway, whose planning is then repeated too.
    folds : int, default 6
        The number of outer folds. With `period` or `test` they serve only to measure stability.
    seed : int, default 0
        The same seed gives the same answer with any `workers` or `executor`.
    period : str, optional
        A column of numbers, or of dates in any usual form. Learn from the earlier rows, and judge
        on the later. The figures then belong to the earlier rows' rule, on `chosen.variables`.
    since : number or date, optional
        Where the later period starts. By default it holds the last quarter of the rows.
    test : DataFrame or path, optional
        Judge the rule itself on this table, which may lack priced variables that the rule does
        not use. An unusable value is replaced, and noted.
    workers, executor, progress
        As for `search`, but by default a very large table gets fewer workers, to save memory.

    Returns
    -------
    Assessment
        The `saving` against buying nothing, which is the best rule on the free variables;
        `utility` and its `interval`; `performance`, `calibration` and `by(column)`; `stability`;
        and `verdicts` in words. A pathway's also has `over_fixed`, its gain over a fixed rule.

    Examples
    --------
    >>> study = ff.example("heart").replace(max_cost=5)
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, progress=False)
    >>> assessment.interval[0] < assessment.utility < assessment.interval[1]
    True
    """
    path = result if isinstance(result, PlannedPathway) else None
    result = result.result if isinstance(result, PlannedPathway) else result
    _check(result, period, since, test)
    study = result.study
    winner = path.fixed_variables if path else result.model().variables
    count, seed = whole_number(folds, "folds", 2, MOST_FOLDS), whole_number(seed, "seed", 0)
    fold_of = outer_folds(study, count, seed)
    parts = [np.flatnonzero(fold_of != fold) for fold in range(fold_of.max() + 1)]
    if workers is None and executor is None:
        workers = max(min(core_count(), _CELLS_AT_ONCE // max(study.design.size, 1)), 1)
    pool = Workers(workers, executor)

    held_out: Literal["folds", "period", "test"] = "folds"
    table = Table(study.table)
    cases = all_cases = Cases.of(study, np.arange(study.y.size))
    everything = study.candidates
    table_notes: tuple[str, ...] = ()
    basis = f"in {len(parts)} folds"
    if test is not None:
        held_out = "test"
        free = free_variables(study) if free_variables(study) != study.candidates else ()
        needed = *winner, *free, *(path.variables if path else ())
        table, cases, note = other_table(study, test, needed)
        everything = measured_in(study, table)
        table_notes = (note,) if note else ()
        if absent := [name for name in study.candidates if name not in everything]:
            table_notes += (f"The table lacks {named(absent)}, so everything means all the rest.",)
        basis = "of a separate table"
    elif period is not None:
        held_out = "period"
        earlier, later, basis = later_period(study, period, since)
        cases = Cases.of(study, later)
        parts.append(earlier)

    yield Snapshot(None, 0.0)
    with_trees = not path and trees_may_help(result, winner)
    compared = Compared(everything, with_trees)
    rules = yield from pausing(
        compared_policies(result, winner, compared, path), lambda: Snapshot(None, 0.0)
    )
    own = Trial.of(rules, Table(study.table))
    one_trial = np.zeros(cases.rows.size, np.intp)
    if held_out == "test":  # before the repeats, so that a faulty table is refused at once
        judge = Judge(study, cases, [Trial.of(rules, table)], one_trial, own, own, ())
    planning = PathwayTask(path.options, path.order if path.given else None) if path else None
    trials = yield from _repeats(result, parts, compared, planning, pool)
    fold_trials = trials[: fold_of.max() + 1]
    in_folds = Judge(study, all_cases, fold_trials, fold_of, own, own, fold_trials)
    drift = {}
    if held_out == "period":
        judge = Judge(study, cases, trials[-1:], one_trial, trials[-1], own, trials)
    elif held_out == "folds":
        judge = in_folds
        repeated = [trial.decisions["chosen"] for trial in trials]
        drift = measure_drift(study, own.decisions["chosen"], repeated)

    chosen = judge.policy("chosen")
    # The learnt rule can lose to a constant one, as when later cases have another event rate.
    nothing = judge.best("nothing", *CONSTANTS)
    constant = judge.best(*CONSTANTS)
    choices = tuple(trial.variables["chosen"] for trial in fold_trials)
    rivals: tuple[Rival, ...] = ()
    if path is None:
        least = trifle(study, cases, chosen.utility)
        finding = close_rivals(result, own.decisions["chosen"].acted, choices, least)
        rivals = yield from pausing(finding, lambda: Snapshot(None, _NEARLY_DONE))
    measurer = Measurer(cases, chosen.decisions)
    assessment = Assessment(
        study=study,
        variables=own.variables["chosen"],
        score=path.utility if path else float(result.ranking.utility[0]),
        basis=f"{counted(cases.rows.size, 'held-out case')} {basis}",
        held_out=held_out,
        cases=cases,
        source=table,
        chosen=chosen,
        nothing=judge.policy(nothing),
        everything=judge.policy("everything"),
        over_nothing=judge.gain("chosen", nothing),
        over_everything=judge.gain("chosen", "everything"),
        over_constant=judge.gain("chosen", constant),
        constant_acts=CONSTANTS[constant],
        trees_gain=judge.gain("trees", "chosen") if with_trees else None,
        choices=choices,
        close_rivals=rivals,
        performance=performance_table(measurer, drift),
        calibration=calibration_table(measurer),
        date_columns=date_columns(study),
        saving_in_folds=None,
        notes=_notes(result, path, own.variables["chosen"], chosen.variables) + table_notes,
        fixed=judge.policy("fixed") if path else None,
        over_fixed=judge.gain("chosen", "fixed") if path else None,
    )
    if held_out != "folds":
        baseline = in_folds.best(*["nothing"] * assessment.spends, *CONSTANTS)
        assessment = replace(assessment, saving_in_folds=in_folds.gain("chosen", baseline))
    yield Snapshot(assessment, 1.0)


assess = blocking(assess_job, "Assessing")


def _check(result: Result, period: str | None, since: Any, test: TableSource | None) -> None:
    if isinstance(result, Pathway):
        raise InputError(
            "A pathway that was read from JSON holds no data, so its planning cannot be repeated. "
            "Assess one from ff.pathway, or keep it with ff.save."
        )
    need_result(result, "assess")
    if period is not None and test is not None:
        raise InputError("Both period and test were given. Assess on one of them at a time.")
    if period is None and since is not None:
        raise InputError(f"since={since!r} needs period, the column that it is a value of.")


def _repeats(
    result: Result,
    parts: list[np.ndarray],
    compared: Compared,
    planning: PathwayTask | None,
    pool: Workers,
) -> Generator[Snapshot[None], None, list[Trial]]:
    trials = list[Trial]()
    halt = np.zeros(1, np.uint8)
    fits = recall_fits(result.study, result.criterion, parts)
    tasks = [RepeatTask(*part, compared, halt, planning) for part in zip(parts, fits, strict=True)]
    with pool, closing(pool.poll(repeat, result.procedure(), tasks)) as arrivals:
        try:
            for arrival in arrivals:
                if arrival is not None:
                    trial, fits[len(trials)].reference = arrival
                    trials.append(trial)
                yield Snapshot(None, min(len(trials) / len(parts), _NEARLY_DONE))
        finally:
            halt[0] = 1
    return trials


def _notes(
    result: Result, path: PlannedPathway | None, winner: tuple[str, ...], judged: tuple[str, ...]
) -> tuple[str, ...]:
    notes = []
    if path and path.given:
        notes.append(_GIVEN_STEPS)
    if judged != winner:
        subject = "pathway" if path else "winner"
        notes.append(
            f"These figures belong to the earlier rows' rule. The {subject}, which uses "
            f"{listed(winner) or 'no variable'}, was chosen with the later cases too, so they "
            "cannot judge it."
        )
    if not result.finished:
        notes.append(_UNFINISHED)
    if result.provisional:
        notes.append(_PROVISIONAL)
    return tuple(notes)
