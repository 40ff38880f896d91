"""The policies that an assessment compares, learnt from all of a study's rows or from some."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from frugalfit.decisions.policy import Decisions, Policy
from frugalfit.decisions.rule import Rule
from frugalfit.runs.jobs import Steps
from frugalfit.scoring.subsets import names_in
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.repeats import Procedure, choose_free, choose_subset
from frugalfit.selection.result import Result
from frugalfit.tables.table import Table


@dataclass(frozen=True, eq=False)
class Trial:
    """Policies applied to every row of a table. Both mappings go by the policies' names."""

    variables: Mapping[str, tuple[str, ...]]
    decisions: Mapping[str, Decisions]

    @classmethod
    def of(cls, policies: Mapping[str, Policy], table: Table) -> "Trial":
        return cls(
            {name: policy.variables for name, policy in policies.items()},
            {name: policy.apply(table) for name, policy in policies.items()},
        )


def compared_policies(result: Result, winner: tuple[str, ...]) -> Steps[dict[str, Policy]]:
    """The rules that are "chosen", that buy "nothing" and that buy "everything"."""
    study = result.study
    free = yield from choose_free(study, result.recipe, result.criterion, winner)
    intercept = np.array([logit(study.prevalence or study.y.mean())])
    constant = Rule.of(study, (), intercept, study.need_payoffs().break_even)
    policies: dict[str, Policy] = {"nothing": result.rule(free) if free else constant}
    for name, variables in (("chosen", winner), ("everything", study.candidates)):
        yield
        policies[name] = result.rule(variables)
    return policies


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


def _repeating(procedure: Procedure, rows: np.ndarray) -> Steps[dict[str, Policy]]:
    part, recipe, criterion = yield from procedure.prepare(rows)
    winner = yield from choose_subset(part, recipe, criterion)
    unscored = Result(part, recipe, criterion, Tallies(), "", 0, False)
    return (yield from compared_policies(unscored, names_in(winner, part)))
