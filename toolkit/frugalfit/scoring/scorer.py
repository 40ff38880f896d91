"""Scoring subsets on the common splits: each tally is made once, on whichever worker is free."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from frugalfit.runs.jobs import SNAPSHOT_SECONDS, Steps
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.places import Places
from frugalfit.scoring.pricing import Pricer
from frugalfit.scoring.stock import STOCK
from frugalfit.scoring.subsets import Constraints, pack
from frugalfit.scoring.tallies import CAPACITY, Tallies, TallyBlock

_TASK_SECONDS = 0.02
_TASK_SUBSETS = 64
"""A task sorts its columns into folds once, so it pays to give it at least this many subsets."""
_TASK_BYTES = 8_000_000
"""Of tallies to continue. Dask warns of a task much larger."""
_HANDOVER_SECONDS = 0.002
"""Less work than this is done faster than another thread could be woken for it."""
_REMOTE_FACTOR = 10


class Task(NamedTuple):
    """Bring some tallies (None for new ones) from `start` rounds to `stop`."""

    packed: np.ndarray
    start: int
    stop: int
    tallies: np.ndarray | None
    halt: np.ndarray


def perform(criterion: Criterion, task: Task) -> tuple[np.ndarray, np.ndarray]:
    # A cluster may repeat a task, and an executor may deliver its arrays read-only.
    tallies = criterion.blank(len(task.packed)) if task.tallies is None else task.tallies.copy()
    halt = task.halt if task.halt.flags.writeable else task.halt.copy()
    return tallies, criterion.add_rounds(task.packed.copy(), tallies, task.start, task.stop, halt)


class Scorer:
    """A cache in front of a criterion. What it answers never depends on what it already holds."""

    def __init__(
        self,
        criterion: Criterion,
        pricer: Pricer,
        constraints: Constraints,
        workers: Workers,
        ledger: Tallies,
    ) -> None:
        self.criterion = criterion
        self.pricer = pricer
        self.constraints = constraints
        self.tallied = 0
        """(Subset, split) pairs answered so far, from the cache or not."""
        self.workers = workers
        self._open(ledger)

    def _open(self, ledger: Tallies) -> None:
        self._ledger = ledger
        self._added = list[TallyBlock]()
        self._size = 0
        self._places: defaultdict[int, Places] = defaultdict(Places)
        self._utilities: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for block in ledger.blocks:
            self._index(block)

    def _index(self, block: TallyBlock) -> list[float]:
        payoffs = self.pricer(block.tallies, block.rounds)[0]
        utilities = (payoffs - self.constraints.costs(block.packed)).tolist()
        self._utilities[block.rounds].update(zip(block.subsets, utilities, strict=True))
        self._places[block.rounds].add(block)
        self._size += len(utilities)
        return utilities

    @property
    def tallies(self) -> Tallies:
        if self._added:
            self._ledger = Tallies((*self._ledger.blocks, *self._added))
            self._added = []
        return self._ledger

    def score(self, subsets: Sequence[int], rounds: int) -> Steps[list[float]]:
        """The utilities of these subsets on the first `rounds` rounds."""
        known = self._utilities[rounds]
        found = {subset: known[subset] for subset in subsets if subset in known}
        splits = self.criterion.splits_per_round * rounds
        missing = [subset for subset in dict.fromkeys(subsets) if subset not in found]
        self.tallied += (len(subsets) - len(missing)) * splits
        if missing:
            with closing(self._make(missing, rounds)) as blocks:
                for block in blocks:
                    if block is not None:
                        self._added.append(block)
                        found.update(zip(block.subsets, self._index(block), strict=True))
                        self.tallied += len(block.subsets) * splits
                        if self._size > CAPACITY:
                            self._forget_worst()
                    yield
        return [found[subset] for subset in subsets]

    def standard_errors(self, subsets: Sequence[int], rounds: int) -> np.ndarray:
        """For subsets that were just scored on this many rounds."""
        places = [self._places[rounds][subset] for subset in subsets]
        return self.pricer(np.stack([block.tallies[row] for block, row in places]), rounds)[1]

    def _make(self, subsets: list[int], rounds: int) -> Generator[TallyBlock | None, None, None]:
        """Blocks for these subsets, or None while one is awaited. They come from the common
        stock where they can, which changes the time taken and nothing else."""
        if (shelf := STOCK.shelf(self.criterion, rounds)) is None:
            yield from self._tally(subsets, rounds)
            return
        while subsets:
            stocked = len(shelf.blocks)
            blocks, subsets = shelf.take(subsets)
            yield from blocks
            if not subsets:
                return
            done = set[int]()
            with closing(self._tally(subsets, rounds)) as made:
                for block in made:
                    if block is not None:
                        STOCK.add(shelf, block)
                        done.update(block.subsets)
                        stocked += 1
                    yield block
                    # Another search has added some, which may be the very next ones.
                    if done and len(shelf.blocks) > stocked:
                        break
            subsets = [subset for subset in subsets if subset not in done]

    def _tally(self, subsets: list[int], rounds: int) -> Generator[TallyBlock | None, None, None]:
        each = self.criterion.seconds(sum(map(int.bit_count, subsets)) / len(subsets), rounds)
        local = self.workers.executor is None
        halt = np.zeros(1, np.uint8)
        step = max(int(_TASK_SECONDS * (1 if local else _REMOTE_FACTOR) / each), _TASK_SUBSETS)
        step = min(step, _TASK_BYTES // self.criterion.blank(1).nbytes)
        brief = each * len(subsets) < _HANDOVER_SECONDS * (1 if local else _REMOTE_FACTOR)
        if not brief:
            # Equal tasks, and as many for each worker, so that all finish together.
            waves = -(-len(subsets) // (step * self.workers.count))
            step = -(-len(subsets) // (waves * self.workers.count))
        plan = list(self._plan(subsets, rounds, step))
        tasks = (self._task(part, places, rounds, halt) for part, places in plan)
        results: Generator[tuple[np.ndarray, np.ndarray] | None, None, None]
        if brief or (local and self.workers.count == 1 and each * step < SNAPSHOT_SECONDS):
            results = (perform(self.criterion, task) for task in tasks)
        else:
            results = self.workers.poll(perform, self.criterion, tasks)
        parts = iter(plan)
        try:
            for result in results:
                if result is None:
                    yield None
                    continue
                (part, places) = next(parts)
                (tallies, rescued) = result
                if places:
                    rescued = rescued + [block.rescued[row] for block, row in places]
                yield TallyBlock(
                    part, pack(part, self.constraints.variables), rounds, tallies, rescued
                )
        finally:
            halt[0] = 1
            results.close()

    def _plan(
        self, subsets: list[int], rounds: int, step: int
    ) -> Iterator[tuple[list[int], list[tuple[TallyBlock, int]]]]:
        """Parts of at most `step` subsets, each with the shorter tallies that it can continue."""
        for earlier in sorted((level for level in self._places if level < rounds), reverse=True):
            places = self._places[earlier]
            begun = [subset for subset in subsets if subset in places]
            subsets = [subset for subset in subsets if subset not in places] if begun else subsets
            for i in range(0, len(begun), step):
                yield begun[i : i + step], [places[subset] for subset in begun[i : i + step]]
        for i in range(0, len(subsets), step):
            yield subsets[i : i + step], []

    def _task(
        self, part: list[int], places: list[tuple[TallyBlock, int]], rounds: int, halt: np.ndarray
    ) -> Task:
        packed = pack(part, self.constraints.variables)
        if not places:
            return Task(packed, 0, rounds, None, halt)
        tallies = np.stack([block.tallies[row] for block, row in places])
        return Task(packed, places[0][0].rounds, rounds, tallies, halt)

    def _forget_worst(self) -> None:
        ledger = self.tallies
        levels = zip(ledger.subsets, ledger.rounds.tolist(), strict=True)
        utilities = np.array([self._utilities[rounds][subset] for subset, rounds in levels])
        allowed = self.constraints.allow_each(ledger.packed, self.constraints.costs(ledger.packed))
        # Long tallies first: they cost the most, and brief ones owe part of their utility to luck.
        best_first = np.lexsort((-utilities, -ledger.rounds, ~allowed))
        self._open(ledger.keeping(best_first[: CAPACITY // 2]))
