"""Subsets of a study's variables: their forms, their costs, and which of them a study allows.

A subset is an int, whose bit j is set if it buys `study.variables[j]`.
"""

import random
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from frugalfit.errors import InputError
from frugalfit.kernels.subsets import subset_costs
from frugalfit.studies.costs import CAP_SLACK
from frugalfit.studies.study import Study

_WALKING_STEPS = 3000


def from_positions(positions: Iterable[int]) -> int:
    return sum(1 << int(position) for position in set(positions))


def positions_in(subset: int) -> list[int]:
    """The positions of a subset's variables, in order."""
    positions = []
    while subset:
        lowest = subset & -subset
        positions.append(lowest.bit_length() - 1)
        subset ^= lowest
    return positions


def names_in(subset: int, study: Study) -> tuple[str, ...]:
    variables = study.variables
    return tuple([variables[position] for position in positions_in(subset)])


def pack(subsets: Sequence[int], variables: int) -> np.ndarray:
    """One row of bytes for each subset, as kernels take them."""
    if max(subsets, default=0) >> variables:  # kernels check no bounds
        raise InputError(f"A subset sets a bit beyond the study's {variables} variables.")
    width = variables // 8 + 1
    joined = bytearray().join([subset.to_bytes(width, "little") for subset in subsets])
    return np.frombuffer(joined, np.uint8).reshape(len(subsets), width)


def unpack(packed: np.ndarray) -> list[int]:
    joined = packed.tobytes()
    width = packed.shape[1]
    return [int.from_bytes(joined[i : i + width], "little") for i in range(0, len(joined), width)]


def as_masks(packed: np.ndarray, variables: int) -> np.ndarray:
    """A row of booleans for each packed subset, with a column for each variable."""
    packed = packed.reshape(-1, variables // 8 + 1)
    return np.unpackbits(packed, axis=1, count=variables, bitorder="little").view(bool)


class Constraints:
    """What a study's subsets cost, and which of them it allows."""

    def __init__(self, study: Study) -> None:
        self.variables = len(study.variables)
        self.required = from_positions(study.positions(study.required))
        self.optional = from_positions(study.positions(study.candidates)) & ~self.required
        self.cap = np.inf if study.max_cost is None else study.max_cost * CAP_SLACK
        # Copies, since numba would compile its kernels again for read-only arrays.
        self.prices = study.costs.prices.copy()
        self._fees = study.costs.fee_of.copy(), study.costs.fees.copy()
        self.capped = self.cost(self.required | self.optional) > self.cap

    def costs(self, packed: np.ndarray) -> np.ndarray:
        return subset_costs(packed, self.prices, *self._fees)

    def cost(self, subset: int) -> float:
        return self.costs(pack([subset], self.variables)).item()

    def allow(self, subset: int, cost: float | None = None) -> bool:
        """Whether it has all that is required, nothing excluded, and a cost within the cap."""
        if subset & ~self.optional != self.required:
            return False
        return not self.capped or (self.cost(subset) if cost is None else cost) <= self.cap

    def allow_each(self, packed: np.ndarray, costs: np.ndarray) -> np.ndarray:
        required, optional = pack([self.required, self.optional], self.variables)
        packed = packed.reshape(-1, required.size)
        return np.asarray((costs <= self.cap) & (packed & ~optional == required).all(axis=1))


class Census(NamedTuple):
    """How many subsets a study allows, and their mean number of variables."""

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

    A random walk that adds variables, with d1, d2, ... affordable at its steps, gives the unbiased
    estimate d1 d2 ... dk / k! subsets with k optional variables (after Knuth 1975).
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
        estimate = 1.0
        left = optional
        for size in range(len(optional) + 1):
            count = count + estimate
            sizes = sizes + estimate * size
            steps = steps + 1
            costs = constraints.costs(pack([subset | 1 << j for j in left], constraints.variables))
            left = [j for j, fits in zip(left, costs <= constraints.cap, strict=True) if fits]
            if not left:
                break
            estimate = min(estimate * len(left) / (size + 1), 1e300)
            subset |= 1 << left.pop(rng.randrange(len(left)))
    return Census(count / walks, fixed + sizes / count)
