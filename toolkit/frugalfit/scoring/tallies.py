"""The tallies made so far. They hold no prices, so they outlive any change of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

CAPACITY = 40_000
"""Tallies kept, at about 3 kB each. A longer search forgets its worst."""


@dataclass(frozen=True, eq=False)
class TallyBlock:
    """Subsets tallied together, on the first `rounds` rounds. Never changed once made."""

    subsets: Sequence[int]
    packed: np.ndarray
    rounds: int
    tallies: np.ndarray
    rescued: np.ndarray

    def only(self, kept: np.ndarray) -> "TallyBlock":
        subsets = [self.subsets[row] for row in np.flatnonzero(kept).tolist()]
        return TallyBlock(
            subsets, self.packed[kept], self.rounds, self.tallies[kept], self.rescued[kept]
        )


@dataclass(frozen=True, eq=False)
class Tallies:
    """Blocks, and one index over their rows. Results, snapshots and sessions can share it."""

    blocks: tuple[TallyBlock, ...] = ()

    @cached_property
    def subsets(self) -> list[int]:
        return [subset for block in self.blocks for subset in block.subsets]

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(block.subsets) for block in self.blocks)])

    @cached_property
    def rounds(self) -> np.ndarray:
        return np.repeat(np.array([b.rounds for b in self.blocks], int), np.diff(self._starts))

    @cached_property
    def packed(self) -> np.ndarray:
        return np.concatenate([b.packed for b in self.blocks] or [np.empty((0, 0), np.uint8)])

    @cached_property
    def rescued(self) -> np.ndarray:
        return np.concatenate([b.rescued for b in self.blocks] or [np.empty(0, int)])

    @cached_property
    def row_of(self) -> dict[int, int]:
        """Each subset's row with the most rounds."""
        subsets = self.subsets
        fewest_first = np.argsort(self.rounds, kind="stable").tolist()
        return {subsets[row]: row for row in fewest_first}

    @cached_property
    def latest(self) -> np.ndarray:
        """The rows that no other supersedes."""
        return np.sort(np.fromiter(self.row_of.values(), np.intp, len(self.row_of)))

    def tally(self, row: int) -> np.ndarray:
        block = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self.blocks[block].tallies[row - self._starts[block]]

    def keeping(self, rows: Iterable[int]) -> "Tallies":
        kept = np.zeros(len(self.subsets), bool)
        kept[np.fromiter(rows, np.intp)] = True
        masks = np.split(kept, self._starts[1:-1])
        blocks = tuple(
            block if mask.all() else block.only(mask)
            for block, mask in zip(self.blocks, masks, strict=False)
            if mask.any()
        )
        return Tallies(blocks)
