"""One repetition of a whole search on some of a study's rows."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.models.reference.logistic import reference_job
from frugalfit.scoring.criteria import CrossValidation
from frugalfit.scoring.stock import STOCK
from frugalfit.scoring.subsets import Constraints
from frugalfit.selection.enumeration import enumeration_seconds
from frugalfit.selection.feasible import census
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.result import Result
from frugalfit.selection.search import search_job
from frugalfit.studies.splits import IndependentSplits, Rounds
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

_MANY_SUBSETS = 200
_SLOW_SECONDS = 0.04
_RACING_SHARE = 0.25
_FINALISTS = 16
"""A race gets this share of one round for all subsets, and at least so many full tallies."""


class ComparedRules(NamedTuple):
    """A search's winner, and the two policies that need no search."""

    chosen: Rule
    nothing: Rule
    everything: Rule

    @classmethod
    def of(cls, result: Result) -> "ComparedRules":
        study = result.study
        intercept = np.array([logit(study.prevalence or study.y.mean())])
        nothing = Rule.of(study, (), intercept, study.need_payoffs().break_even)
        return cls(result.rule(), nothing, result.rule(study.candidates))


@dataclass(frozen=True, eq=False)
class Trial:
    """Three rules applied to every row of a table. The arrays have a row for each rule."""

    variables: tuple[str, ...]
    """What the search chose."""
    costs: np.ndarray
    risks: np.ndarray
    flagged: np.ndarray

    @classmethod
    def of(cls, rules: Sequence[Rule], table: Table) -> "Trial":
        risks = np.array([rule.risk(table) for rule in rules])
        flagged = np.array([rule.flags(risk) for rule, risk in zip(rules, risks, strict=True)])
        return cls(rules[0].variables, np.array([rule.cost for rule in rules]), risks, flagged)


@dataclass(frozen=True, eq=False)
class Procedure:
    """All that a worker needs to repeat a search. `splits` are those that the search used."""

    study: Study
    recipe: Recipe
    splits: Rounds | None
    stocked: bool
    """The search's tallies are in the common stock, so its repeats' may be too."""

    @classmethod
    def of(cls, result: Result) -> "Procedure":
        recipe, criterion = result.recipe, result.criterion
        screened = recipe.method == "auto" and result.method.startswith("every subset")
        if screened and (budget := _racing_budget(result)):
            recipe = replace(recipe, method="race", seconds=None, evaluations=budget)
        elif recipe.seconds is not None or not result.finished:
            # The work that was done stands in for the clock, so that the answer repeats.
            budget = None if screened else max(result.evaluations, 1)
            recipe = replace(recipe, seconds=None, evaluations=budget)
        splits = criterion.splits if isinstance(criterion, CrossValidation) else None
        return cls(result.study, recipe, splits, criterion in STOCK)

    def recipe_for(self, rows: np.ndarray) -> Recipe:
        """Splits are drawn again where they can be, and otherwise cut down to these rows."""
        codes = self.study.group_codes
        units = rows.size if codes is None else np.unique(codes[rows]).size
        drawn = isinstance(self.recipe.splits, Real | IndependentSplits)
        if self.splits is None or (drawn and units >= 3):
            return self.recipe
        cut = [
            [np.flatnonzero(np.isin(rows, side)) for side in pair] for pair in self.splits.pairs()
        ]
        if not (usable := [pair for pair in cut if all(side.size for side in pair)]):
            raise InputError(
                "Holding rows out leaves none of the search's splits with both of its sides. "
                "Search with more splits or more groups, or with criterion='reference'."
            )
        return replace(self.recipe, splits=usable)


def _racing_budget(result: Result) -> int | None:
    """A repeat needs only the winner, which a race finds for a small part of a screening's work.

    None where screening is quick in any case.
    """
    criterion = result.criterion
    count = census(Constraints(result.study))
    if count.subsets < _MANY_SUBSETS or enumeration_seconds(criterion, count, 1) < _SLOW_SECONDS:
        return None
    screening = count.subsets * criterion.splits_per_round
    return max(int(_RACING_SHARE * screening), _FINALISTS * result.splits)


def repeat(procedure: Procedure, task: tuple[np.ndarray, np.ndarray]) -> Trial | None:
    """Search the task's rows alone. Setting its flag from another thread abandons the search."""
    (rows, halt) = task
    study = procedure.study
    part = study.take(rows)
    if part.criterion == "reference" and any(halt[0] for _ in reference_job(part)):
        return None
    job = search_job(part, procedure.recipe_for(rows), workers=1, places=1)
    with closing(job):
        for snapshot in job:
            if halt[0]:
                return None
            result = snapshot.value
            if procedure.stocked:
                STOCK.admit(result.criterion)
    return Trial.of(ComparedRules.of(result), Table(study.table))
