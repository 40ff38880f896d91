"""Where tallies are kept. They hold no prices, so they outlive any change of prices."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from cachetools import LRUCache

CAPACITY = 40_000
"""The tallies that a result keeps, at about 3 kB each. A longer search forgets its worst."""
_ROW_BITS = 32


@dataclass(frozen=True, eq=False)
class TallyBlock:
    """Subsets tallied together, on the first `rounds` rounds. Never changed once made."""

    subsets: Sequence[int]
    packed: np.ndarray
    rounds: int
    tallies: np.ndarray
    rescued: np.ndarray
    """How many of each subset's fits took the safe path."""

    def only(self, kept: list[int]) -> "TallyBlock":
        """The block of these distinct rows, which is a copy unless they are all of them."""
        if len(kept) == len(self.subsets):
            return self
        subsets = [self.subsets[row] for row in kept]
        return TallyBlock(
            subsets, self.packed[kept], self.rounds, self.tallies[kept], self.rescued[kept]
        )


@dataclass(frozen=True, eq=False)
class Tallies:
    """The blocks that one search has used, with their rows numbered throughout. Never changed."""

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
            block.only(np.flatnonzero(mask).tolist())
            for block, mask in zip(self.blocks, masks, strict=False)
            if mask.any()
        )
        return Tallies(blocks)


class TallyIndex:
    """Finds a subset's tally among blocks of one criterion and one number of rounds."""

    def __init__(self) -> None:
        self.blocks: list[TallyBlock] = []
        self.bytes = 0
        # Block and row are packed in one int: the garbage collector would halt every thread to
        # walk through so many pairs.
        self._places: dict[int, int] = {}

    def add(self, block: TallyBlock) -> None:
        if all(map(self._places.__contains__, block.subsets)):
            return
        first = len(self.blocks) << _ROW_BITS
        self.blocks.append(block)
        self.bytes += block.tallies.nbytes
        self._places.update(
            zip(block.subsets, range(first, first + len(block.subsets)), strict=True)
        )

    def __contains__(self, subset: int) -> bool:
        return subset in self._places

    def __getitem__(self, subset: int) -> tuple[TallyBlock, int]:
        block, row = divmod(self._places[subset], 1 << _ROW_BITS)
        return self.blocks[block], row

    def take(self, subsets: list[int]) -> tuple[list[TallyBlock], list[int]]:
        """Blocks of those of these distinct subsets that are here, and a list of the others."""
        rows = defaultdict[TallyBlock, list[int]](list)
        missing = []
        for subset in subsets:
            if subset in self._places:
                block, row = self[subset]
                rows[block].append(row)
            else:
                missing.append(subset)
        return [block.only(wanted) for block, wanted in rows.items()], missing


class TallyStore:
    """A cache of tallies, of at most `capacity` bytes, which any number of threads may share.

    A tally depends on its subset, criterion and rounds alone, so the store changes how soon an
    answer comes and never the answer. One that is `shared` among users keeps the tallies of
    repeated searches too, which would weigh down a single result.
    """

    def __init__(self, capacity: int = 128 * 2**20, shared: bool = False) -> None:
        self.shared = shared
        self._indexes = LRUCache[tuple[Hashable, int], TallyIndex](capacity, lambda x: x.bytes)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["TallyStore"], tuple[int, bool]]:
        # Another process starts with it empty.
        return TallyStore, (int(self._indexes.maxsize), self.shared)

    def index(self, identity: Hashable, rounds: int) -> TallyIndex:
        """The tallies of this many rounds, for the criterion with this identity."""
        with self._lock:
            return self._indexes.get((identity, rounds)) or TallyIndex()

    def shorter(self, identity: Hashable, rounds: int) -> list[TallyIndex]:
        """The tallies of fewer rounds, which can be continued, longest first."""
        with self._lock:
            keys = [key for key in self._indexes if key[0] == identity and key[1] < rounds]
            return [self._indexes[key] for key in sorted(keys, key=lambda key: -key[1])]

    def add(self, identity: Hashable, block: TallyBlock) -> None:
        """Keep a block. The least recently used indexes make room, or else its own starts anew."""
        room = self._indexes.maxsize - block.tallies.nbytes
        if room < 0:
            return
        with self._lock:
            index = self._indexes.pop((identity, block.rounds), None)
            if index is None or index.bytes > room:
                index = TallyIndex()
            index.add(block)
            self._indexes[identity, block.rounds] = index
