"""Subsets with their costs and payoffs, and objectives by which to compare them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from frugalfit.scoring.subsets import as_masks
from frugalfit.selection.result import need_result as need_result


@dataclass(frozen=True, eq=False)
class PricedSubsets:
    """Parallel arrays over subsets. `payoff` has a column for each set of payoffs in question."""

    packed: np.ndarray
    cost: np.ndarray
    payoff: np.ndarray
    rounds: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["PricedSubsets"]) -> "PricedSubsets":
        return cls(*map(np.concatenate, zip(*(part._arrays for part in parts), strict=True)))

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.packed, self.cost, self.payoff, self.rounds

    def __len__(self) -> int:
        return self.cost.size

    def __getitem__(self, rows: Any) -> "PricedSubsets":
        return PricedSubsets(*(array[rows] for array in self._arrays))

    def subset(self, row: int) -> int:
        return int.from_bytes(self.packed[row].tobytes(), "little")

    @cached_property
    def utility(self) -> np.ndarray:
        """Under the first set of payoffs."""
        return np.asarray(self.payoff[:, 0] - self.cost)

    def buying(self, positions: Sequence[int]) -> np.ndarray:
        """Which subsets buy any of these variables."""
        return np.asarray(self._by_variable[list(positions)].any(axis=0))

    @cached_property
    def _by_variable(self) -> np.ndarray:
        return np.ascontiguousarray(as_masks(self.packed, 8 * self.packed.shape[1] - 1).T)


Objective = Callable[[PricedSubsets], np.ndarray]
"""Says how good each subset is, with minus infinity for one that will not do. A higher payoff
must never make a subset worse."""
