"""Subsets with their costs and payoffs, and a store of the tallies made after a search."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from frugalfit.errors import InputError
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.subsets import as_masks
from frugalfit.selection.result import Result

T = TypeVar("T")

_KEPT: WeakKeyDictionary[Criterion, dict[Hashable, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Offers:
    """Parallel arrays over subsets. `payoff` has a column for each set of payoffs in question."""

    packed: np.ndarray
    cost: np.ndarray
    payoff: np.ndarray
    rounds: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Offers"]) -> "Offers":
        return cls(*map(np.concatenate, zip(*(part._arrays for part in parts), strict=True)))

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.packed, self.cost, self.payoff, self.rounds

    def __len__(self) -> int:
        return self.cost.size

    def __getitem__(self, rows: Any) -> "Offers":
        return Offers(*(array[rows] for array in self._arrays))

    def subset(self, row: int) -> int:
        return int.from_bytes(self.packed[row].tobytes(), "little")

    @cached_property
    def utility(self) -> np.ndarray:
        """Under the first set of payoffs."""
        return np.asarray(self.payoff[:, 0] - self.cost)

    def buying(self, positions: Sequence[int]) -> np.ndarray:
        """Which of them buy any of these variables."""
        return np.asarray(self._by_variable[list(positions)].any(axis=0))

    @cached_property
    def _by_variable(self) -> np.ndarray:
        return np.ascontiguousarray(as_masks(self.packed, 8 * self.packed.shape[1] - 1).T)


Question = Callable[[Offers], np.ndarray]
"""Says how good each offer is, with minus infinity for one that will not do. A higher payoff
must never make an offer worse."""


def kept(result: Result, key: Hashable, make: Callable[[], T]) -> T:
    """Something that no price affects, made once for a search and all its repricings."""
    store = _KEPT.setdefault(result.criterion, {})
    if key not in store:
        store[key] = make()
    value: T = store[key]
    return value


def need_result(result: Any, caller: str) -> None:
    if not isinstance(result, Result):
        raise InputError(
            f"{caller} takes the result of a search, not {type(result).__name__}. Get one with "
            "ff.search(study)."
        )
