"""The price at which each variable, and each shared fee, enters or leaves the best model."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.sensitivity.priced import Offers, Question, need_result
from frugalfit.assessment.sensitivity.query import COVERAGE, Ask, Survey, surveying
from frugalfit.runs.blocking import blocking
from frugalfit.runs.jobs import Job, Steps
from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study

COLUMNS = ("name", "kind", "status", "price", "break_even", "change", "adds", "drops")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BreakEvenPrices(Analysis):
    """A row for each variable and shared fee, those nearest to a change first.

    With all other prices fixed, the best model buys an item below its `break_even` and not above.
    That is NaN for one that is not bought even when free, and infinite for a required one.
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


class _Item(NamedTuple):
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
    """
    need_result(result, "break_even_prices")
    return surveying(result, [result.study.need_payoffs()], _thresholds, workers, executor)


break_even_prices = blocking(break_even_prices_job, "Finding break-even prices")


def _items(study: Study) -> list[_Item]:
    costs = study.costs
    variables = zip(costs.variables, costs.prices.tolist(), strict=True)
    fees = zip(costs.fee_names, costs.fees.tolist(), strict=True)
    return [_Item(name, "variable", price, 1 << j) for j, (name, price) in enumerate(variables)] + [
        _Item(name, "shared fee", price, from_positions(np.flatnonzero(costs.fee_of == fee)))
        for fee, (name, price) in enumerate(fees)
    ]


def _without(survey: Survey, item: _Item) -> Question:
    members = positions_in(item.members)
    return survey.within_cap(
        lambda offers: np.where(offers.buying(members), -np.inf, offers.utility)
    )


def _bearable(survey: Survey, item: _Item) -> Question:
    """The most that each subset could pay for the item, and be allowed, and beat all without it."""
    rival = survey.leader(_without(survey, item)).utility[0]
    cap = survey.constraints.cap
    members = positions_in(item.members)

    def question(offers: Offers) -> np.ndarray:
        room = np.minimum(offers.utility - rival, cap - offers.cost)
        return np.where(offers.buying(members), item.price + room, -np.inf)

    return question


def _thresholds(survey: Survey) -> Steps[BreakEvenPrices]:
    study = survey.result.study
    limits = survey.constraints
    items = _items(study)
    free = [x for x in items if x.members & limits.optional and not x.members & limits.required]
    cheaper = (study.replace(costs={x.name: 0.0}) for x in free if limits.capped)
    yield from survey.cover([study, *cheaper])

    overall = survey.within_cap(lambda offers: offers.utility)
    best = -1
    yield from survey.settle([Ask(overall)])
    for _ in range(2):  # The search for one answer may turn up a better model for all of them.
        if best == (best := survey.leader(overall).subset(0)):
            break
        yield from survey.score(best & ~x.members for x in free)
        yield from survey.score(best | 1 << j for j in positions_in(limits.optional))
        yield from survey.settle([Ask(_without(survey, x)) for x in free if best & x.members])
        yield from survey.settle([Ask(_bearable(survey, x)) for x in free])

    leader = survey.leader(overall)
    best = leader.subset(0)
    movable = set(free)
    rows = [_row(survey, x, best) if x in movable else _fixed(x, limits.required) for x in items]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return BreakEvenPrices(
        study=study,
        table=table.sort_values("change", key=np.abs, kind="stable", ignore_index=True),
        notes=(COVERAGE[survey.coverage], *survey.notes(leader)),
        best=survey.names(best),
        coverage=survey.coverage,
    )


def _fixed(item: _Item, required: int) -> tuple[Any, ...]:
    status, limit = ("required", np.inf) if item.members & required else ("excluded", np.nan)
    return item.name, item.kind, status, item.price, limit, limit, None, None


def _row(survey: Survey, item: _Item, best: int) -> tuple[Any, ...]:
    bearable = _bearable(survey, item)
    buyer = survey.leader(bearable)
    threshold = float(bearable(buyer)[0])
    if best & item.members:
        status = "bought"
        other = survey.leader(_without(survey, item)).subset(0)
        threshold = max(threshold, item.price)
    elif threshold > 1e-12 * survey.result.study.need_payoffs().scale:
        status = "not bought"
        other = buyer.subset(0)
    else:
        return item.name, item.kind, "not even if free", item.price, np.nan, np.nan, None, None
    moves = survey.names(other & ~best), survey.names(best & ~other)
    return item.name, item.kind, status, item.price, threshold, threshold - item.price, *moves
