"""The best model over a grid of payoffs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.sensitivity.priced import PricedSubsets
from frugalfit.assessment.sensitivity.what_if import Goal, WhatIfSearch, what_if_job
from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Steps, blocking
from frugalfit.selection.result import Result, need_result
from frugalfit.studies.payoffs import Amount, Payoffs
from frugalfit.studies.study import Study
from frugalfit.wording import counted, finite

MOST_STEPS = 50
_FACTORS = 2 ** (np.arange(-3, 4) / 2)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PayoffMap(Analysis):
    """A row for each `false_alarm` and `miss_ratio`, with the best model there.

    `model` numbers the distinct winners from the cheapest. `regret` is what `best`, the best
    model at the study's own payoffs, would lose there. `current` marks those payoffs.
    """

    title = "Best model by payoffs"
    _MONEY = ("cost",)

    best: tuple[str, ...]
    coverage: str

    @property
    def models(self) -> pd.DataFrame:
        """The distinct winners: model, variables, size, cost and the share of cells won."""
        models = self.table.drop_duplicates("model").sort_values("model", ignore_index=True)
        shares = np.bincount(self.table["model"])[1:] / len(self.table)
        return models[["model", "variables", "size", "cost"]].assign(share=shares)

    @property
    def grid(self) -> pd.DataFrame:
        """The winners' numbers, by miss ratio (rows) and cost of a false alarm (columns)."""
        return self.table.pivot(index="miss_ratio", columns="false_alarm", values="model")

    @property
    def headline(self) -> str:
        held = sum(names == self.best for names in self.table["variables"])
        return (
            f"The best model at the study's payoffs is also the best at {held} of "
            f"{counted(len(self.table), 'payoff')} tried, and loses at most "
            f"{self.study.money(self.table['regret'].max())} a case at the others."
        )

    def _summary(self) -> pd.DataFrame:
        return self.models


def payoff_map_job(
    result: Result,
    false_alarms: Iterable[float] | None = None,
    miss_ratios: Iterable[float] | None = None,
    *,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Job[PayoffMap | None]:
    """The best model for each cost of a false alarm and each ratio of a miss to it.

    The two rewards keep their ratios to the false alarm, as in `Payoffs.from_ratios`. Where a
    payoff is an `Amount`, both figures are means over the cases, and the amounts are scaled.

    Parameters
    ----------
    result : Result
        A search, at the prices and payoffs in question.
    false_alarms, miss_ratios : list of float, optional
        Each defaults to seven steps, from about a third of the study's own to three times it.
    workers, executor, progress
        As for `search`.

    Returns
    -------
    PayoffMap
        `table` has a row for each pair, `models` the distinct winners, and `grid` their places.

    Examples
    --------
    >>> study = ff.example("heart").replace(max_cost=5)
    >>> result = ff.search(study, progress=False)
    >>> ff.payoff_map(result, [1000, 2500], [2, 3, 4], progress=False).grid.shape
    (3, 2)
    """
    need_result(result, "payoff_map")
    anchor, miss, hit, clear = result.study.typical_payoffs.ratios
    usual = miss * _FACTORS
    if miss <= 0 or usual[0] <= -hit:
        # Multiples of the ratio will not do, so vary how far a miss falls short of a hit.
        usual = miss + (miss + hit) * (_FACTORS - 1)
    anchors = _axis(anchor * _FACTORS if false_alarms is None else false_alarms, "false_alarms", 0)
    ratios = _axis(usual if miss_ratios is None else miss_ratios, "miss_ratios", 0.0 - hit)
    # Payoffs are proportional to the false alarm, so one pricing serves a whole row of the map.
    if result.study.amounts:
        payoffs = [_at_miss_ratio(result.study, ratio) for ratio in (miss, *ratios)]
    else:
        payoffs = [Payoffs.from_ratios(anchor, ratio, hit, clear) for ratio in (miss, *ratios)]
    work = partial(_mapping, anchors=anchors, ratios=ratios)
    return what_if_job(result, payoffs, work, workers, executor)


payoff_map = blocking(payoff_map_job, "Mapping payoffs")


def _at_miss_ratio(study: Study, ratio: float) -> Payoffs:
    """The study's payoffs by case, with each miss changed so that their mean has this ratio."""
    payoffs = study.need_payoffs()
    anchor, miss, hit, _ = study.typical_payoffs.ratios
    tp, fn = payoffs.tp, payoffs.fn
    if ratio == miss:
        return payoffs
    if isinstance(fn, Amount):
        if miss <= 0 or ratio <= 0:
            raise InputError(
                "The map scales the Amount of a miss, so a miss must be a loss, and each of "
                "miss_ratios above 0."
            )
        return replace(
            payoffs, fn=Amount(fn.column, fn.times * ratio / miss, fn.plus * ratio / miss)
        )
    if isinstance(tp, Amount):  # Scale how far a miss falls short of a hit.
        rest = 1 - (ratio + hit) / (miss + hit)
        return replace(payoffs, fn=Amount(tp.column, rest * tp.times, fn + rest * (tp.plus - fn)))
    return replace(payoffs, fn=fn - (ratio - miss) * anchor)


def _axis(values: Any, name: str, floor: float) -> list[float]:
    given = list(values) if isinstance(values, Iterable) else [values]
    steps = sorted({finite(value, f"One of {name}") for value in given})
    if not 0 < len(steps) <= MOST_STEPS or steps[0] <= floor:
        raise InputError(f"{name} must be 1 to {MOST_STEPS} numbers, each above {floor:g}.")
    return steps


def _mapping(search: WhatIfSearch, anchors: list[float], ratios: list[float]) -> Steps[PayoffMap]:
    study = search.result.study
    own = study.typical_payoffs.ratios

    def goal(anchor: float, column: int) -> Goal:
        def utility(priced: PricedSubsets) -> np.ndarray:
            return np.asarray(anchor / own.false_alarm * priced.payoff[:, column] - priced.cost)

        return Goal(search.within_cap(utility), column)

    cells = list(product(anchors, ratios))
    goals = [goal(anchor, 1 + ratios.index(ratio)) for anchor, ratio in cells]
    present = goal(own.false_alarm, 0)
    yield from search.score_all([study])
    yield from search.optimize([present, *goals])

    best = search.winner()
    rows = []
    for (anchor, ratio), cell in zip(cells, goals, strict=True):
        leader = search.best(cell.objective)
        names = search.names(leader.subset(0))
        utility = cell.objective(leader)[0]
        rows.append(
            {
                "false_alarm": anchor,
                "miss_ratio": ratio,
                "variables": names,
                "size": len(names),
                "cost": leader.cost[0],
                "utility": utility,
                "regret": max(utility - cell.objective(best)[0], 0.0),
                "current": bool(np.allclose((anchor, ratio), own[:2], rtol=1e-9, atol=0)),
            }
        )
    winners = sorted({(row["cost"], row["variables"]) for row in rows})
    numbers = {names: number for number, (_, names) in enumerate(winners, 1)}
    table = pd.DataFrame(rows)
    table.insert(2, "model", [numbers[row["variables"]] for row in rows])
    return PayoffMap(
        study=study,
        table=table,
        notes=search.notes(),
        best=search.names(best.subset(0)),
        coverage=search.coverage,
    )
