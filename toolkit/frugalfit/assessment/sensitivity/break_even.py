"""The price at which each variable, and each shared fee, enters or leaves the best model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.sensitivity.priced import Objective, PricedSubsets
from frugalfit.assessment.sensitivity.what_if import Goal, WhatIfSearch, what_if_job
from frugalfit.runs.jobs import Job, Steps, blocking
from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.selection.result import Result, need_result
from frugalfit.studies.study import Study
from frugalfit.wording import listed

COLUMNS = ("name", "kind", "status", "price", "break_even", "change", "adds", "drops")
_STATUS_NOTES = {
    "in doubt": "“In doubt”: the winner and that model disagree about it at today's prices.",
    "no gain found": "“No gain found”: at a price of 0, no model that was tried would buy it.",
    "not worth its fee": "“Not worth its fee”: at a price of 0, its shared fee would keep it out.",
    "no gain as a line": (
        "“No gain as a line”: a straight line in it would not help even if free. A curve might, "
        "which the points learner would find."
    ),
    "not even if free": "“Not even if free” holds for {rules}; another learner might use it.",
}
_RANGES = (
    "Each break-even price is the far end of a range: there a known model takes over, and one "
    "that was not tried may do so sooner."
)
_MOVES = {"bought": ("dropped", "rises above"), "not bought": ("bought", "falls below")}
_RULES = {"linear": "the study's own terms", "points": "points rules", "trees": "boosted trees"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BreakEvenPrices(Analysis):
    """A row for each variable and shared fee, those nearest to a change first.

    With all other prices fixed, the best model buys an item below its `break_even` and not above.
    That is infinite for a required one, and NaN for one that would not be bought at a price of 0,
    whose `status` says how far that was shown.
    `change` is its distance from `price`; `adds` and `drops` lead from the best model to the one
    just beyond it. Where `coverage` is "searched", the change comes somewhere between `price` and
    `break_even`.
    """

    title = "Break-even prices"
    _MONEY = ("price", "break_even", "change")

    best: tuple[str, ...]
    coverage: str

    def move_text(self, row: Any, money: Callable[[float], str]) -> str:
        """Say at what price a row of `table` changes the best model, or else give its status."""
        if row.status not in _MOVES:
            return str(row.status)
        verb, side = _MOVES[row.status]
        low, high = map(money, sorted([row.price, row.break_even]))
        if self.coverage == "searched" and low != high:
            return f"{verb} at some price from {low} to {high}"
        return f"{verb} if the price {side} {money(row.break_even)}"

    @property
    def headline(self) -> str:
        table = self.table
        money = self.study.money
        if doubtful := table.loc[table["status"] == "in doubt", "name"].tolist():
            return f"Even at today's prices, the choice of {listed(doubtful, 5)} is in doubt."
        movable = table[np.isfinite(table["change"])]
        if movable.empty:
            return "No change in a single price would alter the best model."
        row = movable.iloc[0]
        return (
            f"The price nearest to changing the best model is that of {row['name']}: now "
            f"{money(row.price)}, it is {self.move_text(row, money)}."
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

    overall = search.utility
    best = -1
    yield from search.optimize([Goal(overall)])
    for _ in range(2):  # The search for one answer may turn up a better model for all of them.
        if best == (best := search.best(overall).subset(0)):
            break
        yield from search.score(best & ~x.members for x in free)
        yield from search.score(best | 1 << j for j in positions_in(limits.optional))
        yield from search.optimize([Goal(_without(search, x)) for x in free if best & x.members])
        yield from search.optimize([Goal(_highest_price(search, x)) for x in free])

    best = search.winner().subset(0)
    movable = set(free)
    rows = [_row(search, x, best) if x in movable else _fixed(x, limits.required) for x in items]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return BreakEvenPrices(
        study=study,
        table=table.sort_values("change", key=np.abs, kind="stable", ignore_index=True),
        notes=(*search.notes(), *_notes(search, table)),
        best=search.names(best),
        coverage=search.coverage,
    )


def _fixed(item: _PricedItem, required: int) -> tuple[Any, ...]:
    status, limit = ("required", np.inf) if item.members & required else ("excluded", np.nan)
    return item.name, item.kind, status, item.price, limit, limit, None, None


def _row(search: WhatIfSearch, item: _PricedItem, best: int) -> tuple[Any, ...]:
    highest_price = _highest_price(search, item)
    buyer = search.best(highest_price)
    leader = search.best(search.utility).subset(0)
    threshold = float(highest_price(buyer)[0])
    if (is_bought := bool(best & item.members)) != bool(leader & item.members):
        status = "in doubt"
        other = leader
        threshold = threshold if threshold > 0 else np.nan
    elif is_bought:
        status = "bought"
        other = search.best(_without(search, item)).subset(0)
        threshold = max(threshold, item.price)
    elif threshold > 1e-12 * search.result.study.typical_payoffs.scale:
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


def _notes(search: WhatIfSearch, table: pd.DataFrame) -> list[str]:
    learner = search.result.study.learner
    rules = _RULES[learner] if isinstance(learner, str) else "this classifier"
    statuses = set(table["status"])
    notes = [x.format(rules=rules) for status, x in _STATUS_NOTES.items() if status in statuses]
    return notes + [_RANGES] * (search.coverage == "searched")
