"""The price at which each variable, and each shared fee, enters or leaves the best model."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.sensitivity.priced import Objective, PricedSubsets
from frugalfit.assessment.sensitivity.what_if import COVERAGE, Goal, WhatIfSearch, what_if_job
from frugalfit.runs.jobs import Job, Steps, blocking
from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.selection.result import Result, need_result
from frugalfit.studies.study import Study

COLUMNS = ("name", "kind", "status", "price", "break_even", "change", "adds", "drops")
_NO_GAIN = {
    "no gain found": "“No gain found”: at a price of 0, no model that was tried would buy it.",
    "not worth its fee": "“Not worth its fee”: at a price of 0, its shared fee would keep it out.",
    "no gain as a line": (
        "“No gain as a line”: a straight line in it would not help even if free. A curve might, "
        "which the points learner would find."
    ),
    "not even if free": "“Not even if free” holds for {rules}; another learner might use it.",
}
"""The statuses of an item that would not be bought at a price of 0, and what each has shown."""
_RULES = {"linear": "the study's own terms", "points": "points rules", "trees": "boosted trees"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BreakEvenPrices(Analysis):
    """A row for each variable and shared fee, those nearest to a change first.

    With all other prices fixed, the best model buys an item below its `break_even` and not above.
    That is infinite for a required one, and NaN for one that would not be bought at a price of 0,
    whose `status` says how far that was shown.
    `change` is its distance from `price`; `adds` and `drops` lead from the best model to the one
    just beyond it.
    """

    title = "Break-even prices"
    _MONEY = ("price", "break_even", "change")

    best: tuple[str, ...]
    coverage: str

    @property
    def headline(self) -> str:
        movable = self.table[np.isfinite(self.table["change"])]
        money = self.study.money
        if movable.empty:
            return "No change in a single price would alter the best model."
        row = movable.iloc[0]
        move = "leave above" if row.status == "bought" else "enter below"
        return (
            f"The price nearest to changing the best model is that of {row['name']}: now "
            f"{money(row.price)}, it would {move} {money(row.break_even)}."
        )


class _PricedItem(NamedTuple):
    """Something with a price, which is paid by a subset that has any of `members`."""

    name: str
    kind: str
    price: float
    members: int


def break_even_prices_job(
    result: Result, *, workers: int | None = None, executor: Any = None, progress: bool = True
) -> Job[BreakEvenPrices | None]:
    """For each variable and shared fee, the price at which it enters or leaves the best model.

    Models that the search skipped or scored briefly are scored as needed, those too that only a
    lower price would bring under `max_cost`.

    Parameters
    ----------
    result : Result
        A search, at the prices and payoffs in question.
    workers, executor, progress
        As for `search`.

    Returns
    -------
    BreakEvenPrices
        `table` has a row for each price, those nearest to changing the best model first.

    Examples
    --------
    >>> study = ff.example("heart").replace(max_cost=5)
    >>> result = ff.search(study, progress=False)
    >>> ff.break_even_prices(result, progress=False).table.columns[:5].tolist()
    ['name', 'kind', 'status', 'price', 'break_even']
    """
    need_result(result, "break_even_prices")
    return what_if_job(result, [result.study.need_payoffs()], _break_even, workers, executor)


break_even_prices = blocking(break_even_prices_job, "Finding break-even prices")


def _items(study: Study) -> list[_PricedItem]:
    costs = study.costs
    variables = zip(costs.variables, costs.prices.tolist(), strict=True)
    fees = zip(costs.fee_names, costs.fees.tolist(), strict=True)
    return [
        _PricedItem(name, "variable", price, 1 << j) for j, (name, price) in enumerate(variables)
    ] + [
        _PricedItem(name, "shared fee", price, from_positions(np.flatnonzero(costs.fee_of == fee)))
        for fee, (name, price) in enumerate(fees)
    ]


def _without(search: WhatIfSearch, item: _PricedItem) -> Objective:
    """The utility of each allowed subset that does not pay for the item."""
    members = positions_in(item.members)
    return search.within_cap(
        lambda priced: np.where(priced.buying(members), -np.inf, priced.utility)
    )


def _highest_price(search: WhatIfSearch, item: _PricedItem) -> Objective:
    """The most that each subset could pay for the item, and be allowed, and beat all without it."""
    rival = search.best(_without(search, item)).utility[0]
    cap = search.constraints.cap
    members = positions_in(item.members)

    def objective(priced: PricedSubsets) -> np.ndarray:
        room = np.minimum(priced.utility - rival, cap - priced.cost)
        return np.where(priced.buying(members), item.price + room, -np.inf)

    return objective


def _break_even(search: WhatIfSearch) -> Steps[BreakEvenPrices]:
    study = search.result.study
    limits = search.constraints
    items = _items(study)
    free = [x for x in items if x.members & limits.optional and not x.members & limits.required]
    cheaper = (study.replace(costs={x.name: 0.0}) for x in free if limits.capped)
    yield from search.score_all([study, *cheaper])

    overall = search.within_cap(lambda priced: priced.utility)
    best = -1
    yield from search.optimize([Goal(overall)])
    for _ in range(2):  # The search for one answer may turn up a better model for all of them.
        if best == (best := search.best(overall).subset(0)):
            break
        yield from search.score(best & ~x.members for x in free)
        yield from search.score(best | 1 << j for j in positions_in(limits.optional))
        yield from search.optimize([Goal(_without(search, x)) for x in free if best & x.members])
        yield from search.optimize([Goal(_highest_price(search, x)) for x in free])

    leader = search.best(overall)
    best = leader.subset(0)
    movable = set(free)
    rows = [_row(search, x, best) if x in movable else _fixed(x, limits.required) for x in items]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return BreakEvenPrices(
        study=study,
        table=table.sort_values("change", key=np.abs, kind="stable", ignore_index=True),
        notes=(COVERAGE[search.coverage], *search.notes(leader), *_notes(study, table)),
        best=search.names(best),
        coverage=search.coverage,
    )


def _fixed(item: _PricedItem, required: int) -> tuple[Any, ...]:
    status, limit = ("required", np.inf) if item.members & required else ("excluded", np.nan)
    return item.name, item.kind, status, item.price, limit, limit, None, None


def _row(search: WhatIfSearch, item: _PricedItem, best: int) -> tuple[Any, ...]:
    highest_price = _highest_price(search, item)
    buyer = search.best(highest_price)
    threshold = float(highest_price(buyer)[0])
    if best & item.members:
        status = "bought"
        other = search.best(_without(search, item)).subset(0)
        threshold = max(threshold, item.price)
    elif threshold > 1e-12 * search.result.study.need_payoffs().scale:
        status = "not bought"
        other = buyer.subset(0)
    else:
        status = _no_gain(search, item, best)
        return item.name, item.kind, status, item.price, np.nan, np.nan, None, None
    moves = search.names(other & ~best), search.names(best & ~other)
    return item.name, item.kind, status, item.price, threshold, threshold - item.price, *moves


def _no_gain(search: WhatIfSearch, item: _PricedItem, best: int) -> str:
    """The most that can be said of an item that no model scored would buy at a price of 0."""
    study = search.result.study
    names = search.names(item.members)
    if search.coverage == "searched":
        return "no gain found"
    if item.kind == "variable":
        fee = study.costs.fee_of[positions_in(item.members)[0]]
        paid = study.costs.fee_of[positions_in(best)]
        if fee >= 0 and study.costs.fees[fee] > 0 and fee not in paid:
            return "not worth its fee"
    if study.learner == "linear":
        codings = study.encoding.select(names).codings
        if any(x.kind == "number" and study.table[x.name].nunique() > 2 for x in codings):
            return "no gain as a line"
    return "not even if free"


def _notes(study: Study, table: pd.DataFrame) -> list[str]:
    rules = _RULES[study.learner] if isinstance(study.learner, str) else "this classifier"
    statuses = set(table["status"])
    return [note.format(rules=rules) for status, note in _NO_GAIN.items() if status in statuses]
