"""The search over orders of purchase, on the learner's quick fits."""

from collections.abc import Iterable, Iterator
from itertools import chain, cycle, product

import numpy as np

from frugalfit.pathways.valuation import Order, Valuation, Valued, known_after
from frugalfit.runs.jobs import Steps
from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.studies.study import Study

_FEW_ORDERS = 1024
_RESTART_WORK = 1500
"""How many steps of orders may be valued in restarts, for each limit on the steps."""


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
        self._work = 0

    def value(self, order: Order) -> Valued:
        return self._valuation.value(order, self._valuation.cases.bins(known_after(order)))

    def _best(self, current: Valued, orders: Iterable[Order]) -> Valued:
        """The best of these orders that are allowed, if it beats the current one."""
        valuation = self._valuation
        orders = list(dict.fromkeys(orders))
        fresh = {order for order in orders if order not in self._seen and valuation.allows(order)}
        bins = valuation.cases.bins({known for order in fresh for known in known_after(order)})
        for order in orders:
            if order in fresh:
                floor = valuation.merit(current) + valuation.charge(order)
                valued = valuation.value(order, bins, floor)
                self._work += len(order)
                if valued.worth > floor or not valuation.is_capped:
                    self._seen[order] = valued
            else:
                valued = self._seen.get(order, current)
            current = max(current, valued, key=valuation.merit)
        self._work += 1
        return current

    def climb(self, start: Valued, steps: int, held: int = 0) -> Steps[Valued]:
        """Reach an order of at most so many steps that no move improves. `held` does not move."""
        best = start
        items = [item & ~held for item in (*self._singles, *self._bundles) if item & ~held]
        unimproved = 0
        for item in cycle(items):
            before = best
            # Those that share a fee also move together without the ones that are not bought.
            for part in dict.fromkeys([item, item & sum(best.order) or item]):
                best = self._best(best, _placements(best.order, part, steps))
            if item == items[-1]:
                best = self._best(best, _regroupings(best.order))
            yield
            unimproved = unimproved + 1 if best is before else 0
            if unimproved == len(items):
                break
        return best

    def improve(self, start: Valued, steps: int) -> Steps[Valued]:
        """Climb, and then climb again from each variable's other places, while the budget lasts.

        A climb alone cannot exchange two variables, or move a pair that is of no use apart. Where
        there are few orders, all are valued instead.
        """
        valuation = self._valuation
        if (steps + 1) ** len(self._singles) <= _FEW_ORDERS:
            return self._best(start, self._every_order(steps))
        best = yield from self.climb(start, steps)
        budget = self._work + _RESTART_WORK
        tried = set[Order]()
        while self._work < budget:
            restart = next((x for x in self._restarts(best, steps) if x[0] not in tried), None)
            if restart is None:
                break
            order, held = restart
            tried.add(order)
            trial = yield from self.climb(self.value(order), steps, held)
            if valuation.merit(trial) > valuation.merit(best):
                best = yield from self.climb(trial, steps)
        return best

    def _every_order(self, steps: int) -> Iterator[Order]:
        for places in product(range(steps + 1), repeat=len(self._singles)):
            order = [self._valuation.constraints.required] + [0] * steps
            for single, place in zip(self._singles, places, strict=True):
                order[place] |= single
            yield _without(tuple(order[:steps]), 0) or (0,)

    def _restarts(self, best: Valued, steps: int) -> Iterator[tuple[Order, int]]:
        """Orders with one variable dropped, and then with one in another place, with its subset."""
        bought = [single for single in self._singles if single & sum(best.order)]
        dropped = ((_without(best.order, x) or (0,), x) for x in reversed(bought))
        moved = ((order, x) for x in self._singles for order in _placements(best.order, x, steps))
        for order, held in chain(dropped, moved):
            if order != best.order and self._valuation.allows(order):
                yield order, held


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
