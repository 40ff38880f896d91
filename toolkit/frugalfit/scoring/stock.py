"""Tallies that all of a process's searches may draw on, for data that is no one's secret."""

import threading
from collections import defaultdict
from collections.abc import Hashable
from weakref import WeakSet

import numpy as np

from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.places import Places
from frugalfit.scoring.tallies import TallyBlock


class Shelf(Places):
    """The blocks of one criterion and one number of rounds."""

    bytes = 0

    def take(self, subsets: list[int]) -> tuple[list[TallyBlock], list[int]]:
        """Blocks of just these subsets, copied only where not wanted whole; and those left."""
        rows = defaultdict[TallyBlock, list[int]](list)
        missing = []
        for subset in subsets:
            if subset in self:
                block, row = self[subset]
                rows[block].append(row)
            else:
                missing.append(subset)
        return [_part(block, wanted) for block, wanted in rows.items()], missing


def _part(block: TallyBlock, rows: list[int]) -> TallyBlock:
    if len(rows) == len(block.subsets):
        return block
    kept = np.zeros(len(block.subsets), bool)
    kept[rows] = True
    return block.only(kept)


class Stock:
    """Holds at most `capacity` bytes of tallies, and only those of criteria that were admitted."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._admitted = WeakSet[Criterion]()
        self._shelves: dict[Hashable, Shelf] = {}

    def admit(self, criterion: Criterion) -> None:
        self._admitted.add(criterion)

    def __contains__(self, criterion: Criterion) -> bool:
        return criterion in self._admitted

    def shelf(self, criterion: Criterion, rounds: int) -> Shelf | None:
        if criterion not in self:
            return None
        with self._lock:
            key = (criterion.identity, rounds)
            self._shelves[key] = shelf = self._shelves.pop(key, None) or Shelf()
            return shelf

    def add(self, shelf: Shelf, block: TallyBlock) -> None:
        """A full shelf takes no more, and the least recently used shelves make room."""
        with self._lock:
            if shelf.bytes + block.tallies.nbytes > self._capacity:
                return
            shelf.add(block)
            shelf.bytes += block.tallies.nbytes
            while sum(x.bytes for x in self._shelves.values()) > self._capacity:
                del self._shelves[next(iter(self._shelves))]


STOCK = Stock(400 * 2**20)
