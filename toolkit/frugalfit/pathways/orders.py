"""A local search over orders of purchase, on the learner's quick fits."""

from collections.abc import Iterable, Iterator

import numpy as np

from frugalfit.pathways.valuation import Order, Valuation, Valued, known_after
from frugalfit.runs.jobs import Steps
from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.studies.study import Study


class OrderSearch:
    """Improves an order by inserting, dropping and moving what it buys."""

    def __init__(self, study: Study, valuation: Valuation) -> None:
        self._valuation = valuation
        optional = valuation.constraints.optional
        self._singles = [1 << j for j in positions_in(optional)]
        fee_of = study.costs.fee_of
        sharing = (np.flatnonzero(fee_of == fee) for fee in range(study.costs.fees.size))
        self._bundles = [from_positions(members) & optional for members in sharing]
        self._seen: dict[Order, Valued] = {}

    def value(self, order: Order) -> Valued:
        return self._valuation.value(order, self._valuation.cases.bins(known_after(order)))

    def _best(self, current: Valued, orders: Iterable[Order]) -> Valued:
        """The best of these orders that are allowed, if it beats the current one."""
        valuation = self._valuation
        allowed = [order for order in dict.fromkeys(orders) if valuation.allows(order)]
        fresh = [order for order in allowed if order not in self._seen]
        bins = valuation.cases.bins({known for order in fresh for known in known_after(order)})
        for order in allowed:
            if order not in self._seen:
                floor = valuation.merit(current) + valuation.charge(order)
                self._seen[order] = valuation.value(order, bins, floor)
            current = max(current, self._seen[order], key=valuation.merit)
        return current

    def improve(self, start: Valued, steps: int) -> Steps[Valued]:
        """Climb from `start` to an order of at most so many steps that no move improves."""
        best = start
        while True:
            before = best
            for item in (*self._singles, *self._bundles):
                # Those that share a fee also move together without the ones that are not bought.
                for part in dict.fromkeys([item, item & sum(best.order) or item]):
                    best = self._best(best, _placements(best.order, part, steps))
                yield
            best = self._best(best, _regroupings(best.order))
            if best is before:
                return best


def _without(order: Order, item: int) -> Order:
    return tuple(step & ~item for step in order if step & ~item)


def _placements(order: Order, item: int, steps: int) -> Iterator[Order]:
    """The order without these variables, and with them in each step or as a step of their own."""
    rest = _without(order, item)
    yield rest or (0,)
    for k in range(len(rest)):
        yield (*rest[:k], rest[k] | item, *rest[k + 1 :])
    if item and len(rest) < steps:
        for k in range(len(rest) + 1):
            yield (*rest[:k], item, *rest[k:])


def _regroupings(order: Order) -> Iterator[Order]:
    """The order with two neighbouring steps merged or swapped."""
    for k in range(len(order) - 1):
        yield (*order[:k], order[k] | order[k + 1], *order[k + 2 :])
        yield (*order[:k], order[k + 1], order[k], *order[k + 2 :])
