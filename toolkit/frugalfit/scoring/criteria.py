"""The two criteria by which a subset becomes a tally: cross-validation, and a reference model."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, Self, TypeVar, cast

import numpy as np
from cachetools import LRUCache

from frugalfit.kernels.pricing import MONEY_ROWS
from frugalfit.kernels.tallies import BALANCED_ROWS, COUNT_ROWS, CUTOFFS, GENERAL_ROWS
from frugalfit.models.learners.base import Learner
from frugalfit.models.learners.registry import make_learner
from frugalfit.models.reference.blend import fit_reference
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.scoring.stakes import KeptFits, Stakes
from frugalfit.scoring.tallies import TallyStore
from frugalfit.studies.splits import Rounds, make_rounds
from frugalfit.studies.study import Study

T = TypeVar("T")

_CACHED_ITEMS = 512


class Criterion(ABC):
    """Says which rows a learner is fitted to and judged on. It knows nothing of prices.

    It keeps what has been computed from it, so that a change of prices repeats no fit: tallies in
    `store`, and anything else through `cached`. Neither goes with it to another process.

    Payoffs that differ by case are the exception: its tallies are then of money, and `for_study`
    gives a criterion for other payoffs that shares its fits.
    """

    rounds: int
    """How many rounds make a full tally."""
    splits_per_round: int
    splits: Rounds | None = None
    _count_rows: int
    _rows_key: tuple[Any, ...]
    """Identifies the data, and the rows that are fitted and judged."""

    def __init__(self, study: Study, reference: ReferenceFit | None) -> None:
        self.learner: Learner = make_learner(study, reference)
        # Files of format 1 hold identities with no learner, and their fits are still made alike.
        as_format_1 = study.learner_name == "linear" and (reference is None or reference.format_1)
        self._learner_key: tuple[str, ...] = () if as_format_1 else (study.learner_key,)
        self._clear()
        self._kept = KeptFits()
        self._pay_as(study)

    def _pay_as(self, study: Study) -> None:
        self._paying = study if study.amounts else None
        self._stakes = Stakes(study, self.learner) if study.amounts else None

    def for_study(self, study: Study) -> Self:
        """This criterion, with tallies that the payoffs of a study of the same fits can price."""
        if study.amounts_key == self.amounts_key:
            return self
        other = self._copy()
        other._pay_as(study)
        return other

    @property
    def amounts_key(self) -> str:
        """That of the studies whose payoffs can price its tallies."""
        return self._stakes.key if self._stakes else ""

    @property
    def identity(self) -> tuple[Any, ...]:
        """Equal for criteria whose tallies can be mixed."""
        return self.fit_identity + ((self.amounts_key,) if self._stakes else ())

    @property
    def fit_identity(self) -> tuple[Any, ...]:
        """Equal for criteria that make the same fits."""
        return self._rows_key + self._learner_key

    @property
    def tally_rows(self) -> int:
        return MONEY_ROWS if self._stakes else self._count_rows

    @property
    def reference(self) -> ReferenceFit | None:
        return self.learner.reference

    @property
    def proposer(self) -> Self:
        """This criterion with a learner quick enough to search with, which may be its own."""
        if (learner := self.learner.proposer) is None:
            return self
        other = self._copy()
        other.learner = learner
        other._learner_key += ("proposer",)
        if self._paying:
            other._pay_as(self._paying)
        other._cache = self.cached("proposer", lambda: LRUCache[Hashable, Any](_CACHED_ITEMS))
        return other

    def with_store(self, store: TallyStore) -> Self:
        """The same learner and cached fits, with their tallies kept elsewhere."""
        other = self._copy()
        other.store = store
        return other

    def _copy(self) -> Self:
        """A criterion that shares this one's learner, store and cache."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def _clear(self) -> None:
        self.store = TallyStore()
        self._cache = LRUCache[Hashable, Any](_CACHED_ITEMS)
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"store": None, "_cache": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._clear()

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value of `make()`, computed once for this key. No price may affect it."""
        with self._lock:
            if key in self._cache:
                return cast(T, self._cache[key])
        value = make()
        with self._lock:
            self._cache[key] = value
        return value

    def peek(self, key: Hashable) -> Any:
        """What `cached` holds for this key, or None."""
        with self._lock:
            return self._cache.get(key)

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._cache.pop(key, None)

    def has_cached(self, key: Hashable) -> bool:
        return key in self._cache

    def blank(self, count: int) -> np.ndarray:
        """This many empty tallies."""
        return np.zeros((count, self.tally_rows, CUTOFFS.size), np.float32)

    @property
    def full_splits(self) -> int:
        return self.rounds * self.splits_per_round

    def rounds_for(self, splits: int) -> int:
        """The fewest rounds that hold this many splits, up to a full tally's."""
        return min(max(-(-splits // self.splits_per_round), 1), self.rounds)

    @abstractmethod
    def seconds(self, variables: float, rounds: int) -> float:
        """A rough time to tally one subset of this size on one core, by formula."""

    def has_fits(self, subset: np.ndarray, rounds: int) -> bool:
        """Whether this packed subset can be tallied on so many rounds with no fit."""
        return bool(self._stakes) and self._kept.has(self.fit_identity, subset, rounds)

    def add_rounds(
        self, subsets: np.ndarray, tallies: np.ndarray, start: int, stop: int, halt: np.ndarray
    ) -> np.ndarray:
        """Bring tallies of `start` rounds up to `stop`. Returns each subset's safe-path fits.

        Setting `halt[0]` from another thread ends the call early and voids the tallies.
        """
        rounds = range(start, stop)
        if self._stakes:
            fits = self._kept.get(
                self.fit_identity, self.learner, subsets, self.splits, rounds, halt
            )
            if halt[0]:
                return np.zeros(len(subsets), int)
            return self._stakes.tally(subsets, fits, self.splits, rounds, tallies, halt)
        if self.splits is None:
            return self.learner.tally_expected(subsets, tallies, halt)
        return self.learner.tally_splits(subsets, tallies, self.splits, rounds, halt)


class CrossValidation(Criterion):
    """Fouskakis & Draper (2008): fit on some rows, and count the decisions on the rest."""

    splits: Rounds

    def __init__(self, study: Study, splits: Rounds) -> None:
        super().__init__(study, None)
        self._fingerprint = study.fingerprint
        self._use(splits)

    def _use(self, splits: Rounds) -> None:
        self.splits = splits
        self.rounds = splits.count
        self.splits_per_round = splits.splits
        self._count_rows = BALANCED_ROWS if splits.balanced else GENERAL_ROWS
        self._rows_key = ("crossval", self._fingerprint, *splits.identity)

    def on(self, splits: Rounds) -> Self:
        """The same learner and caches, not copied, on other splits."""
        other = self._copy()
        other._use(splits)
        return other

    def with_fresh_splits(self, seed: int) -> Self | None:
        """On an endless supply of independent splits, unless the user listed the splits to use."""
        return None if self.splits.listed is not None else self.on(self.splits.fresh(seed))

    def seconds(self, variables: float, rounds: int) -> float:
        return self.learner.seconds(variables, rounds * self.splits_per_round)


class Reference(Criterion):
    """Take the best model of all the candidates as the truth, and fit subsets to its risks."""

    rounds = splits_per_round = 1
    _count_rows = COUNT_ROWS

    def __init__(self, study: Study, reference: ReferenceFit) -> None:
        super().__init__(study, reference)
        self._rows_key = ("reference", study.fingerprint, *study.candidates)

    def seconds(self, variables: float, rounds: int) -> float:
        return self.learner.seconds(variables, 0)


def make_criterion(
    study: Study,
    splits: Any,
    seed: int,
    earlier: Criterion | None = None,
    reference: ReferenceFit | None = None,
) -> Criterion:
    """The study's criterion. An `earlier` one for the same fits is reused as far as it can be.

    `reference` is the study's reference model, where that has been fitted or stored.
    """
    if study.criterion == "reference":
        if earlier:
            return earlier.for_study(study)
        return Reference(study, reference or fit_reference(study))
    rounds = splits if isinstance(splits, Rounds) else make_rounds(study, splits, seed)
    if isinstance(earlier, CrossValidation):
        return earlier.on(rounds).for_study(study)
    return CrossValidation(study, rounds)
