"""The most payoff that each amount of spending can buy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.holdout.cases import Cases, estimate
from frugalfit.assessment.sensitivity.priced import PricedSubsets
from frugalfit.assessment.sensitivity.what_if import Goal, WhatIfSearch, what_if_job
from frugalfit.decisions.utility import case_payoffs
from frugalfit.errors import InputError
from frugalfit.models.selectors.lasso import lasso_job
from frugalfit.models.selectors.stepwise import stepwise_job
from frugalfit.runs.jobs import Job, Steps, blocking
from frugalfit.scoring.pricing import Pricer
from frugalfit.scoring.subsets import from_positions, pack, unpack
from frugalfit.selection.repeats import choose_free
from frugalfit.selection.result import Result, need_result
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table
from frugalfit.wording import listed

Names = tuple[str, ...]

TOLERANCE = 0.1
"""The share of the best model's gain that one which is as good may give up."""
_WEIGHTS = (1, 0, 1 / 16, 1 / 4, 1 / 2, 2, 4, 16)
"""What cost is multiplied by, in looking for the corners of the frontier."""
_BUDGETS = 24
_FITTED: dict[str, Callable[[Study], Job[Any]]] = {"stepwise": stepwise_job, "lasso": lasso_job}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Frontier(Analysis):
    """`table` has the allowed models that no other beats on both cost and payoff, cheapest first.

    `marks` has the models "best", "as good", "full model", "stepwise", "lasso" and "nothing", and
    whether the study's constraints allow each. "nothing" is the best model of the free variables.
    `shortfall` is the utility lost against the best. All are the search's own scores.
    """

    title = "Cost against payoff"
    _MONEY = ("cost", "payoff", "utility", "shortfall")

    marks: pd.DataFrame
    budgets: pd.DataFrame
    """What to collect under a spending limit from `cost` up to, but not including, `below`.

    It leaves out the frontier's models whose extra payoff is not worth their extra cost.
    """
    best: tuple[str, ...]
    as_good: tuple[str, ...]
    """The cheapest model that is as good as the best, which may be the best itself."""
    coverage: str

    @property
    def saves_much(self) -> bool:
        """Whether `as_good` costs at least a quarter less than the best."""
        best, cheap = self.marks["cost"].iloc[:2]
        return bool(cheap < best and cheap <= 0.75 * best)

    @property
    def headline(self) -> str:
        money = self.study.money
        (best, cheap) = self.marks["cost"].iloc[:2]
        if self.as_good == self.best:
            return f"No cheaper model comes close to the best, which costs {money(best)} a case."
        lost = self.marks["shortfall"].iloc[1]
        return (
            f"A cheaper model comes close: collecting {listed(self.as_good) or 'nothing'} costs "
            f"{money(cheap)} a case instead of {money(best)}. After its extra mistakes it is an "
            f"estimated {money(lost)} a case worse, which is within chance. Take it if you would "
            "rather spend less."
        )

    def _summary(self) -> pd.DataFrame:
        return self.marks


def frontier_job(
    result: Result, *, workers: int | None = None, executor: Any = None, progress: bool = True
) -> Job[Frontier | None]:
    """The frontier of cost against payoff, with the usual methods' choices scored beside it.

    A cheaper model on it is as good as the best when its score trails by no more than one
    standard error of their paired per-row differences, those differences do not show it to be
    worse, and it keeps nine tenths of what the best gains over spending the least allowed.

    Parameters
    ----------
    result : Result
        A search, at the prices and payoffs in question.
    workers, executor, progress
        As for `search`.

    Returns
    -------
    Frontier
        `table` lists the frontier, `budgets` what to collect under each spending limit, `marks`
        the named models, and `as_good` the cheaper choice.

    Examples
    --------
    >>> study = ff.example("heart").replace(max_cost=5)
    >>> result = ff.search(study, progress=False)
    >>> ff.frontier(result, progress=False).marks["method"].tolist()
    ['best', 'as good', 'full model', 'stepwise', 'lasso', 'nothing']
    """
    need_result(result, "frontier")
    return what_if_job(result, [result.study.need_payoffs()], _tracing, workers, executor)


frontier = blocking(frontier_job, "Tracing the frontier")


def _tracing(search: WhatIfSearch) -> Steps[Frontier]:
    result = search.result
    study = search.result.study
    yield from search.score_all([study])
    usual = {"full model": from_positions(study.positions(study.candidates))}
    notes = []
    chosen = result.criterion.cached(("usual", study.candidates, study.required), dict[str, Names])
    for method in _FITTED:
        try:
            if method not in chosen:
                chosen[method] = yield from _choice(method, study)
            usual[method] = from_positions(study.positions(chosen[method]))
        except InputError as error:
            notes.append(f"The {method} is left out. {error}")
        yield
    leader = search.winner().subset(0)
    free = yield from choose_free(study, result.recipe, result.criterion, search.names(leader))
    usual["nothing"] = from_positions(study.positions(free))
    yield from search.score(usual.values())
    yield from _complete(search)

    front = _undominated(search)
    best = search.winner()
    as_good = yield from _cheapest_as_good(search, front, best)
    marked = {"best": best.subset(0), "as good": as_good} | usual
    marks = yield from _table(search, list(marked.values()), best)
    marks.insert(0, "method", list(marked))
    packed = pack(list(marked.values()), len(study.variables))
    marks["allowed"] = search.constraints.allow_each(packed, marks["cost"].to_numpy())
    budgets = yield from _table(search, _best_by_budget(search, best), best)
    return Frontier(
        study=study,
        table=(yield from _table(search, unpack(front.packed), best)),
        notes=(*search.notes(), *notes),
        marks=marks,
        budgets=budgets.assign(below=budgets["cost"].shift(-1, fill_value=np.inf)),
        best=search.names(best.subset(0)),
        as_good=search.names(as_good),
        coverage=search.coverage,
    )


def _choice(method: str, study: Study) -> Steps[tuple[str, ...]]:
    for snapshot in _FITTED[method](study):
        model = snapshot.value
        yield
    return model.variables


def _undominated(search: WhatIfSearch) -> PricedSubsets:
    priced = search.full[search.full.cost <= search.constraints.cap]
    scale = search.result.study.typical_payoffs.scale
    sizes = np.bitwise_count(priced.packed).sum(1)
    # Rounded, so that the order of sums cannot tell equal amounts apart.
    cost, payoff = (priced.cost / scale).round(12), (priced.payoff[:, 0] / scale).round(12)
    order = np.lexsort((*priced.packed.T, sizes, -payoff, cost))
    record = np.maximum.accumulate(payoff[order])
    return priced[order[np.append(True, record[1:] > record[:-1])]]


def _best_by_budget(search: WhatIfSearch, best: PricedSubsets) -> list[int]:
    """Each subset that some spending limit would rank first, from the cheapest up to `best`."""
    priced = PricedSubsets.joined([best, search.full])
    scale = search.result.study.typical_payoffs.scale
    sizes = np.bitwise_count(priced.packed).sum(1)
    utility = np.append(np.inf, (priced.utility[1:] / scale).round(12))
    order = np.lexsort((*priced.packed.T, sizes, -utility))
    least = np.minimum.accumulate((priced.cost[order] / scale).round(12))
    return unpack(priced.packed[order[np.append(True, least[1:] < least[:-1])]])[::-1]


def _complete(search: WhatIfSearch) -> Steps[None]:
    """Find the frontier's corners by weighting cost, then what lies between them by capping it."""

    def weighted(weight: float) -> Goal:
        return Goal(search.within_cap(lambda priced: priced.payoff[:, 0] - weight * priced.cost))

    def under(budget: float) -> Goal:
        return Goal(lambda priced: np.where(priced.cost < budget, priced.payoff[:, 0], -np.inf))

    def excess(priced: PricedSubsets) -> np.ndarray:
        front = _undominated(search)
        step = np.maximum(np.searchsorted(front.cost, priced.cost, side="right") - 1, 0)
        return np.asarray(priced.payoff[:, 0] - front.payoff[step, 0])

    if search.coverage == "searched":
        yield from search.optimize([weighted(weight) for weight in _WEIGHTS])
        budgets = _undominated(search).cost[1:]
        spread = budgets[:: max(-(-budgets.size // _BUDGETS), 1)]
        yield from search.optimize([under(budget) for budget in spread.tolist()])
    yield from search.refine_brief([search.within_cap(excess)])


def _cheapest_as_good(
    search: WhatIfSearch, front: PricedSubsets, best: PricedSubsets
) -> Steps[int]:
    result = search.result
    study = search.result.study
    top = best.subset(0)
    shortfalls = best.utility[0] - front.utility
    gain = shortfalls[0]  # over the best of the cheapest, which uses whatever is free
    close = np.flatnonzero((front.cost < best.cost[0]) & (shortfalls <= TOLERANCE * gain))
    if not close.size:
        return top
    table = Table(study.table)
    cases = Cases.of(study, np.arange(study.y.size))

    def amounts(subset: int) -> np.ndarray:
        _, acted, spending = result.rule(search.names(subset)).apply(table)
        return np.asarray(case_payoffs(study.case_payoffs, study.y, acted) - spending)

    of_best = amounts(top)
    for row in close.tolist():
        gap = estimate(cases, of_best - amounts(front.subset(row)), np.zeros(2), 0.0)
        error = (gap.interval[1] - gap.value) / 1.96
        if shortfalls[row] <= error and gap.interval[0] <= 0:
            return front.subset(row)
        yield
    return top


def _table(search: WhatIfSearch, subsets: list[int], best: PricedSubsets) -> Steps[pd.DataFrame]:
    result = search.result
    tallies = yield from search.tally(subsets, result.criterion.rounds)
    payoff = Pricer(result.study, result.recipe.cutoff)(tallies, 1)[0]
    cost = search.constraints.costs(pack(subsets, len(result.study.variables)))
    return pd.DataFrame(
        {
            "variables": [search.names(subset) for subset in subsets],
            "size": [subset.bit_count() for subset in subsets],
            "cost": cost,
            "payoff": payoff,
            "utility": payoff - cost,
            "shortfall": best.utility[0] - (payoff - cost),
        }
    )
