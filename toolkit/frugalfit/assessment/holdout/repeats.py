"""The policies that an assessment compares, learnt from all of a study's rows or from some."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from frugalfit.decisions.policy import Policy
from frugalfit.decisions.rule import Rule
from frugalfit.runs.jobs import Steps
from frugalfit.scoring.subsets import names_in
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.repeats import Procedure, choose_subset
from frugalfit.selection.result import Result
from frugalfit.tables.table import Table


@dataclass(frozen=True, eq=False)
class Trial:
    """Policies applied to every row of a table. The arrays have a row for each policy."""

    variables: tuple[str, ...]
    """What the first policy measures."""
    risks: np.ndarray
    flagged: np.ndarray
    costs: np.ndarray

    @classmethod
    def of(cls, policies: Sequence[Policy], table: Table) -> "Trial":
        decisions = zip(*(policy.apply(table) for policy in policies), strict=True)
        return cls(policies[0].variables, *map(np.array, decisions))


def compared_policies(result: Result, which: int | Sequence[str] = 0) -> list[Policy]:
    """A search's winner, and the policies that need no search: buying nothing, and everything."""
    study = result.study
    intercept = np.array([logit(study.prevalence or study.y.mean())])
    nothing = Rule.of(study, (), intercept, study.need_payoffs().break_even)
    return [result.rule(which), nothing, result.rule(study.candidates)]


def repeat(procedure: Procedure, task: tuple[np.ndarray, np.ndarray]) -> Trial | None:
    """Search the task's rows alone. Setting its flag from another thread abandons the search."""
    rows, halt = task
    with closing(_repeating(procedure, rows)) as steps:
        try:
            while not halt[0]:
                next(steps)
        except StopIteration as ending:
            return Trial.of(ending.value, Table(procedure.study.table))
    return None


def _repeating(procedure: Procedure, rows: np.ndarray) -> Steps[list[Policy]]:
    part, recipe, criterion = yield from procedure.prepare(rows)
    winner = yield from choose_subset(part, recipe, criterion)
    unscored = Result(part, recipe, criterion, Tallies(), "", 0, False)
    return compared_policies(unscored, names_in(winner, part))
