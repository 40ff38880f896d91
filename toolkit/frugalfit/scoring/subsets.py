"""A subset of a study's variables is an int: bit j is set if it buys `study.variables[j]`."""

from collections.abc import Iterable, Sequence

import numpy as np

from frugalfit.errors import InputError
from frugalfit.kernels.subsets import subset_costs
from frugalfit.studies.costs import CAP_SLACK
from frugalfit.studies.study import Study


def from_positions(positions: Iterable[int]) -> int:
    return sum(1 << int(position) for position in set(positions))


def positions_in(subset: int) -> list[int]:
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
        if subset & ~self.optional != self.required:
            return False
        return not self.capped or (self.cost(subset) if cost is None else cost) <= self.cap

    def allow_each(self, packed: np.ndarray, costs: np.ndarray) -> np.ndarray:
        required, optional = pack([self.required, self.optional], self.variables)
        packed = packed.reshape(-1, required.size)
        return np.asarray((costs <= self.cap) & (packed & ~optional == required).all(axis=1))
