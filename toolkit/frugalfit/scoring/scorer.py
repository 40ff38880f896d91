"""Getting subsets' tallies, from the store or from the workers, and pricing them for a search."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from frugalfit.runs.jobs import SNAPSHOT_SECONDS, Steps
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.pricing import Pricer, Ranking
from frugalfit.scoring.subsets import Constraints, pack
from frugalfit.scoring.tallies import CAPACITY, Tallies, TallyBlock, TallyStore
from frugalfit.studies.study import Study

_TASK_SECONDS = 0.02
_TASK_BYTES = 8_000_000
"""The most that a task may carry of tallies to continue. Dask warns of a task much larger."""
_HANDOVER_SECONDS = 0.002
"""Less work than this is done faster than another thread could be woken for it."""
_REMOTE_FACTOR = 10
"""How much longer a task must be to be worth sending to another process."""

Blocks = Generator[TallyBlock | None, None, None]
"""Blocks as they arrive, with None for each short wait, so that the caller can report or stop."""
_Earlier = list[tuple[TallyBlock, int]]
"""The block and row of each shorter tally that a task continues."""


class TallyTask(NamedTuple):
    """Bring some tallies (None for new ones) from `start` rounds to `stop`."""

    packed: np.ndarray
    start: int
    stop: int
    tallies: np.ndarray | None
    halt: np.ndarray


def perform(criterion: Criterion, task: TallyTask) -> tuple[np.ndarray, np.ndarray]:
    """The task's tallies, and each one's count of safe-path fits. This runs on a worker."""
    # A cluster may repeat a task, and an executor may deliver its arrays read-only.
    tallies = criterion.blank(len(task.packed)) if task.tallies is None else task.tallies.copy()
    halt = task.halt if task.halt.flags.writeable else task.halt.copy()
    return tallies, criterion.add_rounds(task.packed.copy(), tallies, task.start, task.stop, halt)


def tally(
    criterion: Criterion,
    subsets: Sequence[int],
    rounds: int,
    workers: Workers,
    store: TallyStore | None = None,
) -> Blocks:
    """One tally for each distinct subset. Only those that the store lacks are made."""
    store = store or criterion.store
    missing = list(dict.fromkeys(subsets))
    while missing:
        index = store.index(criterion.identity, rounds)
        expected = len(index.blocks)
        blocks, missing = index.take(missing)
        yield from blocks
        if not missing:
            return
        done = set[int]()
        with closing(_make(criterion, missing, rounds, workers, store)) as made:
            for block in made:
                if block is not None:
                    store.add(criterion.identity, block)
                    done.update(block.subsets)
                    expected += 1
                yield block
                # Another search has added some, which may be the very next ones.
                if done and len(store.index(criterion.identity, rounds).blocks) > expected:
                    break
        missing = [subset for subset in missing if subset not in done]


def retally(criterion: Criterion, earlier: Tallies, rows: np.ndarray) -> Tallies:
    """The criterion's tallies for these rows of another's, on as many rounds as each had."""
    blocks: list[TallyBlock] = []
    with Workers(1) as workers:
        for rounds in np.unique(earlier.rounds[rows]).tolist():
            subsets = [earlier.subsets[row] for row in rows[earlier.rounds[rows] == rounds]]
            blocks += filter(None, tally(criterion, subsets, rounds, workers))
    return Tallies(tuple(blocks))


def _make(
    criterion: Criterion, subsets: list[int], rounds: int, workers: Workers, store: TallyStore
) -> Blocks:
    """Divide the subsets into tasks, and run those here or on the workers."""
    each = criterion.seconds(sum(map(int.bit_count, subsets)) / len(subsets), rounds)
    local = workers.executor is None
    factor = 1 if local else _REMOTE_FACTOR
    size = max(int(_TASK_SECONDS * factor / each), criterion.learner.batch)
    size = min(size, _TASK_BYTES // criterion.blank(1).nbytes)
    brief = each * len(subsets) < _HANDOVER_SECONDS * factor
    if not brief:
        # Equal tasks, and as many for each worker, so that all finish together.
        waves = -(-len(subsets) // (size * workers.count))
        size = -(-len(subsets) // (waves * workers.count))
    parts = list(_parts(criterion, subsets, rounds, size, store))
    packed = [pack(part, criterion.learner.widths.size) for part, _ in parts]
    halt = np.zeros(1, np.uint8)
    tasks = (
        TallyTask(bits, earlier[0][0].rounds, rounds, _stacked(earlier), halt)
        if earlier
        else TallyTask(bits, 0, rounds, None, halt)
        for bits, (_, earlier) in zip(packed, parts, strict=True)
    )
    results: Generator[tuple[np.ndarray, np.ndarray] | None, None, None]
    if brief or (local and workers.count == 1 and each * size < SNAPSHOT_SECONDS):
        results = (perform(criterion, task) for task in tasks)
    else:
        results = workers.poll(perform, criterion, tasks)
    waiting = zip(packed, parts, strict=True)
    try:
        for result in results:
            if result is None:
                yield None
                continue
            bits, (part, earlier) = next(waiting)
            tallies, rescued = result
            if earlier:
                rescued = rescued + [block.rescued[row] for block, row in earlier]
            yield TallyBlock(part, bits, rounds, tallies, rescued)
    finally:
        halt[0] = 1
        results.close()


def _parts(
    criterion: Criterion, subsets: list[int], rounds: int, size: int, store: TallyStore
) -> Iterator[tuple[list[int], _Earlier]]:
    """Lists of at most `size` subsets, each with the shorter tallies that it can continue."""
    for index in store.shorter(criterion.identity, rounds) if rounds > 1 else ():
        if begun := [subset for subset in subsets if subset in index]:
            taken = set(begun)
            subsets = [subset for subset in subsets if subset not in taken]
        for i in range(0, len(begun), size):
            yield begun[i : i + size], [index[subset] for subset in begun[i : i + size]]
    for i in range(0, len(subsets), size):
        yield subsets[i : i + size], []


def _stacked(places: _Earlier) -> np.ndarray:
    return np.stack([block.tallies[row] for block, row in places])


class Scorer:
    """Gives one search the utilities of subsets, and collects their tallies for its result.

    `tallies` are those of an earlier search to go on from. `store` replaces the criterion's own.
    """

    def __init__(
        self,
        criterion: Criterion,
        study: Study,
        cutoff: str | float | None,
        workers: Workers,
        tallies: Tallies | None = None,
        store: TallyStore | None = None,
    ) -> None:
        assert criterion.amounts_key == study.amounts_key
        self.criterion = criterion
        self.study = study
        self.pricer = Pricer(study, cutoff)
        self.constraints = Constraints(study)
        self.workers = workers
        self.tallied = 0
        """The (subset, split) pairs answered so far, whether or not they needed a fit."""
        self._store = store or criterion.store
        self._start_from(tallies or Tallies())
        for block in self._tallies.blocks:
            self._store.add(criterion.identity, block)

    def _start_from(self, tallies: Tallies) -> None:
        self._tallies = tallies
        self._added: list[TallyBlock] = []
        self._size = 0
        self._utilities: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for block in tallies.blocks:
            self._price(block)

    def _price(self, block: TallyBlock) -> list[float]:
        payoffs = self.pricer.of_block(block)[0]
        utilities: list[float] = (payoffs - self.constraints.costs(block.packed)).tolist()
        self._utilities[block.rounds].update(zip(block.subsets, utilities, strict=True))
        self._size += len(utilities)
        return utilities

    @property
    def tallies(self) -> Tallies:
        """All that the search has used so far."""
        if self._added:
            self._tallies = Tallies((*self._tallies.blocks, *self._added))
            self._added = []
        return self._tallies

    def ranking(self) -> Ranking:
        """The allowed subsets so far, best first, with those scored in full before the rest."""
        criterion = self.criterion
        priced = Ranking.unsorted(self.tallies, self.study, criterion.splits_per_round, self.pricer)
        return priced.best_first(self.tallies, self.study, criterion.full_splits)

    def score(self, subsets: Sequence[int], rounds: int) -> Steps[list[float]]:
        """The utilities of these subsets on the first `rounds` rounds."""
        known = self._utilities[rounds]
        found = {subset: known[subset] for subset in subsets if subset in known}
        splits = self.criterion.splits_per_round * rounds
        missing = [subset for subset in dict.fromkeys(subsets) if subset not in found]
        self.tallied += (len(subsets) - len(missing)) * splits
        if missing:
            blocks = tally(self.criterion, missing, rounds, self.workers, self._store)
            with closing(blocks):
                for block in blocks:
                    if block is not None:
                        self._added.append(block)
                        found.update(zip(block.subsets, self._price(block), strict=True))
                        self.tallied += len(block.subsets) * splits
                        if self._size > CAPACITY:
                            self._forget_worst()
                    yield
        return [found[subset] for subset in subsets]

    def standard_errors(self, subsets: Sequence[int]) -> np.ndarray:
        """Of the payoffs of subsets that were just scored in full."""
        tallies = self.tallies
        stacked = np.stack([tallies.tally(tallies.row_of[subset]) for subset in subsets])
        return self.pricer(stacked, self.criterion.rounds)[1]

    def _forget_worst(self) -> None:
        tallies = self.tallies
        levels = zip(tallies.subsets, tallies.rounds.tolist(), strict=True)
        utilities = np.array([self._utilities[rounds][subset] for subset, rounds in levels])
        costs = self.constraints.costs(tallies.packed)
        allowed = self.constraints.allow_each(tallies.packed, costs)
        # Long tallies first: they cost the most, and brief ones owe part of their utility to luck.
        best_first = np.lexsort((-utilities, -tallies.rounds, ~allowed))
        self._start_from(tallies.keeping(best_first[: CAPACITY // 2]))
