"""The policies that an assessment compares, learnt from all of a study's rows or from some."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from frugalfit.decisions.policy import Decisions, Policy
from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.models.learners.registry import make_learner
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.pathways.options import PathwayOptions
from frugalfit.pathways.planned import plan
from frugalfit.pathways.planner import Planner, best_fixed
from frugalfit.pathways.valuation import Order
from frugalfit.runs.jobs import Steps
from frugalfit.runs.scheduler import yield_core
from frugalfit.runs.workers import Workers
from frugalfit.scoring.subsets import names_in
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.repeats import PartFits, Procedure, choose_free, choose_subset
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


class PathwayTask(NamedTuple):
    """Plan a pathway with these options. `given` holds steps that the user chose."""

    options: PathwayOptions
    given: Order | None


class Compared(NamedTuple):
    """The variables of the rule that buys "everything", and whether "trees" are tried."""

    everything: tuple[str, ...]
    with_trees: bool = False


class RepeatTask(NamedTuple):
    """Search these rows alone. Setting `halt[0]` from another thread abandons the search."""

    rows: np.ndarray
    fits: PartFits
    compared: Compared
    halt: np.ndarray
    pathway: PathwayTask | None = None


def trees_may_help(result: Result, winner: tuple[str, ...]) -> bool:
    """Whether the rule adds up points, though the reference model found a use for trees."""
    reference = result.criterion.reference
    additive = result.study.learner in ("points", "linear")
    return bool(winner and additive and reference is not None and reference.tree_share)


def compared_policies(
    result: Result, winner: tuple[str, ...], compared: Compared, path: Policy | None = None
) -> Steps[dict[str, Policy]]:
    """The rules that are "chosen", that buy "nothing" and "everything", and perhaps "trees".

    Given a pathway, that is "chosen" and the winner is "fixed".
    """
    study = result.study
    free = yield from choose_free(study, result.recipe, result.criterion, winner)
    intercept = np.array([logit(study.prevalence or study.y.mean())])
    constant = Rule.of(study, (), intercept, None)
    policies: dict[str, Policy] = {"nothing": result.rule(free) if free else constant}
    for name, variables in (("chosen", winner), ("everything", compared.everything)):
        yield
        policies[name] = result.rule(variables)
    if compared.with_trees:
        yield
        policies["trees"] = _trees_rule(result, winner)
    return policies | ({"chosen": path, "fixed": policies["chosen"]} if path else {})


def _trees_rule(result: Result, variables: tuple[str, ...]) -> Rule:
    """Boosted trees on these variables. Their risks can be trusted, so no cutoff is tuned."""
    study = result.study.replace(learner="trees")
    criterion = result.criterion
    fitted = criterion.cached(
        ("trees", variables), lambda: make_learner(study, criterion.reference).fit(study, variables)
    )
    cutoff = result.recipe.cutoff
    rule = Rule.for_study(
        study, fitted.predictor, cutoff if isinstance(cutoff, float) else None, capped=False
    )
    if not study.max_share:
        return rule
    assert fitted.held_out is not None
    return rule.within_share(study, risk_of(fitted.held_out + study.log_odds_shift))


def repeat(procedure: Procedure, task: RepeatTask) -> tuple[Trial, ReferenceFit | None] | None:
    """The part's policies on all rows, and its reference model for the caller to keep."""
    with closing(_repeating(procedure, task)) as steps:
        try:
            while not task.halt[0]:
                next(steps)
                yield_core()
        except StopIteration as ending:
            return Trial.of(ending.value, Table(procedure.study.table)), task.fits.reference
    return None


def _repeating(procedure: Procedure, task: RepeatTask) -> Steps[dict[str, Policy]]:
    study, recipe, criterion = yield from procedure.prepare(task.rows, task.fits)
    winner = names_in((yield from choose_subset(study, recipe, criterion)), study)
    unscored = Result(study, recipe, criterion, Tallies(), "", 0, False)
    path = None
    if task.pathway:
        options, given = task.pathway
        winner = yield from best_fixed(unscored, options, winner)
        planner = Planner(unscored, options, winner)
        with Workers(1) as workers:
            path = yield from plan(planner, workers, given)
        planner.forget_cases()
    return (yield from compared_policies(unscored, winner, task.compared, path))
