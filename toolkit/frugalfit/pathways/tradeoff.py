"""Mistakes against mean spending, for fixed rules and for pathways."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from frugalfit.decisions.utility import mean_payoff
from frugalfit.pathways.orders import OrderSearch
from frugalfit.pathways.planner import Planner
from frugalfit.pathways.valuation import Order, known_after
from frugalfit.runs.jobs import Job, Snapshot, paced
from frugalfit.scoring.subsets import names_in
from frugalfit.studies.study import Study

_PRICE_FACTORS = ((1.5, 2.2, 3.3, 5, 8, 16, 32), (0.6, 0.3, 0.1))
"""Pathways are planned as if prices were so many times as high, each from the one before."""


def best_payoff(study: Study) -> float:
    """The payoff per case if every decision were right."""
    return mean_payoff(study.case_payoffs, study.y, study.y == 1, study.prevalence)


def tradeoff_job(
    planner: Planner, order: Order, utility: float, spending: float
) -> Job[pd.DataFrame | None]:
    """The table of `PlannedPathway.tradeoff`, around the pathway with these figures."""
    study = planner.study
    cases = planner.quick.cases
    points = [(spending, utility + spending, order)]
    # Quick fits value the differences between pathways, and the given one sets their level.
    level = utility - planner.search.value(order).worth
    count = sum(map(len, _PRICE_FACTORS))
    for factors in _PRICE_FACTORS:
        start = order
        for factor in factors:
            valuation = planner.valuation(cases, factor)
            search = OrderSearch(study, valuation)
            climb = search.climb(search.value(start), planner.options.steps)
            best = yield from paced(climb, lambda: Snapshot(None, (len(points) - 1) / count))
            start = best.order
            bins = cases.bins(known_after(start))
            spent = valuation.spending(best, bins)
            points.append((spent, level + valuation.worth_at_par(best, bins) + spent, start))
    ranking = planner.result.ranking
    subsets = planner.result.tallies.subsets
    rows = np.flatnonzero(ranking.splits == ranking.splits.max(initial=0))
    rows = rows[_efficient(ranking.cost[rows], ranking.payoff[rows])]
    fixed = [(ranking.cost[i], ranking.payoff[i], (subsets[ranking.row[i]],)) for i in rows]
    kept = {0, *_efficient(*np.array([point[:2] for point in points]).T)}
    staged = sorted(points[i] for i in kept)
    table = pd.concat([_table(study, "fixed rule", fixed), _table(study, "pathway", staged)])
    yield Snapshot(table.reset_index(drop=True), 1.0)


def _efficient(spending: np.ndarray, payoff: np.ndarray) -> np.ndarray:
    """The places of the points that earn more than any which spends no more, cheapest first."""
    by_spending = np.lexsort((-payoff, spending))
    records = np.maximum.accumulate(payoff[by_spending])
    return by_spending[np.diff(records, prepend=-np.inf) > 0]


def _table(study: Study, kind: str, points: Iterable[tuple[float, float, Order]]) -> pd.DataFrame:
    best = best_payoff(study)
    rows = [
        (kind, spent, best - payoff, payoff - spent, tuple(names_in(x, study) for x in order))
        for spent, payoff, order in points
    ]
    return pd.DataFrame(rows, columns=["kind", "spending", "mistakes", "utility", "variables"])
