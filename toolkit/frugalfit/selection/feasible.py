"""Listing and counting the subsets that a study allows."""

import random
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from frugalfit.scoring.subsets import Constraints, pack, positions_in

_WALKING_STEPS = 3000


class Census(NamedTuple):
    subsets: float
    mean_size: float


def feasible_subsets(constraints: Constraints) -> Iterator[int]:
    """Every allowed subset once, in a fixed order, without visiting those over the cap."""
    required, optional = constraints.required, constraints.optional
    if not constraints.capped:
        extra = 0
        while True:
            yield required | extra
            if not (extra := (extra - optional) & optional):
                return
    cheapest_first = sorted(positions_in(optional), key=constraints.prices.__getitem__)
    prices = constraints.prices[cheapest_first].tolist()
    waiting = [(required, constraints.cost(required), 0)]
    while waiting:
        subset, cost, first = waiting.pop()
        yield subset
        if affordable := range(first, bisect_right(prices, constraints.cap - cost)):
            larger = [subset | 1 << cheapest_first[rank] for rank in affordable]
            costs = constraints.costs(pack(larger, constraints.variables)).tolist()
            children = zip(larger, costs, (rank + 1 for rank in affordable), strict=True)
            waiting += [child for child in children if child[1] <= constraints.cap]


def census(constraints: Constraints) -> Census:
    """How many subsets are allowed. Under a cap it is an estimate, the same one every time.

    A random walk that adds variables, with d1, d2, ... affordable at its steps, is an unbiased
    witness of d1 d2 ... dk / k! subsets with k optional variables (after Knuth 1975).
    """
    fixed = constraints.required.bit_count()
    optional = positions_in(constraints.optional)
    if not constraints.capped:
        return Census(2.0 ** min(len(optional), 1000), fixed + len(optional) / 2)
    rng = random.Random(0)
    count = 0.0
    sizes = 0.0
    walks = 0
    steps = 0
    while steps < _WALKING_STEPS:
        walks += 1
        subset = constraints.required
        witnessed = 1.0
        left = optional
        for size in range(len(optional) + 1):
            count = count + witnessed
            sizes = sizes + witnessed * size
            steps = steps + 1
            costs = constraints.costs(pack([subset | 1 << j for j in left], constraints.variables))
            left = [j for j, fits in zip(left, costs <= constraints.cap, strict=True) if fits]
            if not left:
                break
            witnessed = min(witnessed * len(left) / (size + 1), 1e300)
            subset |= 1 << left.pop(rng.randrange(len(left)))
    return Census(count / walks, fixed + sizes / count)
