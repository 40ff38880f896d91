"""From a search's result to the steps of a pathway."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from frugalfit.decisions.pathway import Step
from frugalfit.decisions.rule import Rule
from frugalfit.decisions.utility import expected_gain, stakes_beyond
from frugalfit.kernels.bands import EDGES
from frugalfit.models.learners.base import FittedSubset, Learner
from frugalfit.models.reference.blend import fit_reference
from frugalfit.pathways.cases import PlanningCases, SubsetBins
from frugalfit.pathways.options import PathwayOptions
from frugalfit.pathways.orders import OrderSearch
from frugalfit.pathways.valuation import Order, Valuation, Valued, known_after
from frugalfit.runs.jobs import Steps
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion, Reference
from frugalfit.scoring.subsets import from_positions, names_in
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.repeats import choose_within
from frugalfit.selection.result import Result
from frugalfit.studies.costs import CAP_SLACK
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

_QUICK_CASES, _FULL_CASES = 4000, 30_000
"""Mixtures of a small table's rows, for searching orders and for setting the final bands."""
_LIMITS = (2, 3, 4, 6, 8)
"""The numbers of steps that are planned for on the way to the most allowed."""


class Finalist(NamedTuple):
    """The best order of at most `limit` steps, its gain over the fixed rule and its mean bill."""

    limit: int
    order: Order
    gain: float
    spending: float


def best_fixed(
    result: Result, options: PathwayOptions, winner: tuple[str, ...]
) -> Steps[tuple[str, ...]]:
    """The variables of the best fixed rule that the options allow, given those of the best."""
    study = result.study
    barred = [later for later, _ in options.after]
    cap = min(np.inf if x is None else x for x in (study.max_cost, options.max_mean_cost))
    if study.costs.total(winner) <= cap * CAP_SLACK and not set(barred) & set(winner):
        return winner
    most = None if cap == np.inf else cap
    return (yield from choose_within(study, result.recipe, result.criterion, barred, max_cost=most))


def reference_key(study: Study) -> Hashable:
    """Under which cross-validation keeps the criterion that pathways are planned on."""
    return "reference criterion", study.candidates


class Planner:
    """Plans pathways for one result and one set of options, from the best fixed rule's variables.

    Orders are searched on the learner's quick fits, and the bands of the chosen one are set on its
    full fits. Nothing is fitted until it is needed.
    """

    def __init__(self, result: Result, options: PathwayOptions, fixed: Iterable[str]) -> None:
        self.result = result
        self.study = result.study
        self.options = options
        self.fixed_order = (from_positions(self.study.positions(fixed)),)
        self.fraction = 0.0
        """Roughly how much of `finalists` is done."""

    @cached_property
    def criterion(self) -> Criterion:
        """The search's, or one with a reference model if that has none: bands need risks."""
        own = self.result.criterion
        if own.reference is not None:
            return own
        study = self.study
        return own.cached(reference_key(study), lambda: Reference(study, fit_reference(study)))

    @cached_property
    def quick(self) -> Valuation:
        quick = self.criterion.proposer
        make = partial(PlanningCases, self.study, quick, quick.learner.searched_rows, _QUICK_CASES)
        return self.valuation(self._weighted(self.criterion.cached("searched cases", make)))

    @cached_property
    def full(self) -> Valuation:
        make = partial(PlanningCases, self.study, self.criterion, slice(None), _FULL_CASES)
        return self.valuation(self._weighted(self.criterion.cached("all cases", make)))

    def forget_cases(self) -> None:
        """Free the subsets' bins, which take megabytes and spare a later plan little time."""
        for key in ("searched cases", "all cases"):
            self.criterion.forget(key)

    @cached_property
    def min_gain(self) -> float:
        """The gain that the fixed rule asks of a case, to meet `max_share`."""
        if not self.study.max_share:
            return 0.0
        rule = self.fixed.rule()
        if rule.min_gain is not None:
            return rule.min_gain
        gain = float(expected_gain(self.study.case_payoffs, np.array(rule.cutoff)))
        return max(gain, 0.0) if self.fixed.capacity_value > 0 else 0.0

    def _weighted(self, cases: PlanningCases) -> PlanningCases:
        """Under payoffs that differ by case, bands are of the weighted risk."""
        if not self.study.amounts:
            return cases
        alarm, miss = stakes_beyond(self.study.case_payoffs, self.min_gain)
        with np.errstate(divide="ignore", invalid="ignore"):
            return cases.weighted(np.where(miss > 0, np.log(miss / alarm), -np.inf))

    @cached_property
    def search(self) -> OrderSearch:
        return OrderSearch(self.study, self.quick)

    def valuation(self, cases: PlanningCases, price_factor: float = 1.0) -> Valuation:
        cutoff = self.result.recipe.cutoff
        return Valuation(self.study, self.options, cutoff, cases, price_factor, self.min_gain)

    @cached_property
    def fixed(self) -> SubsetModel:
        return self.result.model(names_in(self.fixed_order[0], self.study))

    def finalist(self, limit: int, valued: Valued) -> Finalist:
        gain = valued.worth - self.search.value(self.fixed_order).worth
        bins = self.quick.cases.bins(known_after(valued.order))
        return Finalist(limit, valued.order, gain, self.quick.spending(valued, bins))

    def finalists(self) -> Steps[list[Finalist]]:
        """The best order for each of some limits on the steps, from one up to the most allowed."""
        most = self.options.steps
        limits = [*(limit for limit in _LIMITS if limit < most), most] if most > 1 else []
        best = self.search.value(self.fixed_order)
        found = [Finalist(1, self.fixed_order, 0.0, self.fixed.cost)]
        for done, limit in enumerate(limits):
            self.fraction = done / len(limits)
            best = yield from self.search.improve(best, limit)
            # Among single steps, the search has already chosen, and on better evidence.
            if len(best.order) == 1:
                found.append(found[0]._replace(limit=limit))
            else:
                found.append(self.finalist(limit, best))
        self.fraction = 1.0
        return found

    def worth(self, order: Order, workers: Workers) -> Steps[float]:
        """What an order is worth on the learner's full fits."""
        fits = yield from self._fits(known_after(order), workers)
        return self.full.value(order, {x: bins for x, (_, bins) in fits.items()}, exact=True).worth

    def steps(self, order: Order, workers: Workers) -> Steps[tuple[Step, ...]]:
        """Fit each step's model in full, set the bands, and drop steps that no row reaches."""
        fits = yield from self._fits(known_after(order), workers)
        bins = {subset: bins for subset, (_, bins) in fits.items()}
        while True:
            valued = self.full.value(order, bins, exact=True)
            shares = self.full.shares(valued, bins)
            if shares[-1].any():
                break
            order = order[:-1]
        reaching = np.append(1.0, (1 - shares.sum(axis=1).cumsum()).clip(0).round(12))
        steps = []
        for k, known in enumerate(known_after(order)):
            fitted, _ = fits[known]
            low, high = EDGES[valued.bands[k]].tolist()
            study = self.study
            rule = Rule.for_study(study, fitted.predictor, None, "", study.learner_name, False)
            min_gain = self.min_gain if study.amounts else None
            rule = replace(rule, cutoff=high, min_gain=min_gain, max_share=study.max_share)
            names = names_in(order[k], self.study)
            steps.append(Step(names, rule, low, reaching[k].item(), *shares[k].tolist()))
        return tuple(steps)

    def single_step(self, model: SubsetModel) -> tuple[Step, ...]:
        """A fixed rule as the only step."""
        rule = model.rule()
        flagged = rule.apply(Table(self.study.table)).acted
        acted = min(float(self.full.row_weights @ flagged), 1.0)
        return (Step(model.variables, rule, rule.cutoff, 1.0, 1 - acted, acted),)

    def _fits(
        self, subsets: Sequence[int], workers: Workers
    ) -> Steps[dict[int, tuple[FittedSubset, SubsetBins]]]:
        criterion = self.criterion
        models = [names_in(subset, self.study) for subset in subsets]
        found = {names: criterion.peek(("step", names)) for names in models}
        tasks = [(names, criterion.peek(("fit", names))) for names in models if not found[names]]
        waiting = iter(tasks)
        with closing(workers.poll(_fit_step, (criterion.learner, self.study), tasks)) as results:
            for result in results:
                if result is not None:
                    names, _ = next(waiting)
                    found[names] = self._keep(names, *result)
                yield
        return {x: self._binned(*found[names]) for x, names in zip(subsets, models, strict=True)}

    def _keep(
        self,
        names: tuple[str, ...],
        fitted: FittedSubset,
        own: np.ndarray,
        held_out: np.ndarray | None,
    ) -> tuple[FittedSubset, np.ndarray, np.ndarray | None]:
        self.criterion.cached(("fit", names), lambda: fitted)
        return self.criterion.cached(("step", names), lambda: (fitted, own.astype("f4"), held_out))

    def _binned(
        self, fitted: FittedSubset, own: np.ndarray, held_out: np.ndarray | None
    ) -> tuple[FittedSubset, SubsetBins]:
        cases = self.full.cases
        bins = cases.binned(own)
        if held_out is not None:
            bins = bins._replace(cases=cases.binned(held_out).cases)
        return fitted, bins


def _fit_step(
    shared: tuple[Learner, Study], task: tuple[tuple[str, ...], FittedSubset | None]
) -> tuple[FittedSubset, np.ndarray, np.ndarray | None]:
    """A subset's fit, unless that is given, its log odds for the rows, and any held-out ones."""
    learner, study = shared
    names, fitted = task
    fitted = fitted or learner.fit(study, names)
    own = fitted.predictor.log_odds(Table(study.table)) - study.log_odds_shift
    return fitted, own, learner.held_out(names) if fitted.held_out is None else fitted.held_out
