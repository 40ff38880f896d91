"""Ways to divide a study's rows into modelling and validation rows."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.kernels.folds import BOTH, UNUSED, draw_rounds
from frugalfit.studies.study import Study
from frugalfit.wording import whole_number

MAX_SPLITS = 100_000


@dataclass(frozen=True)
class IndependentSplits:
    """Splits drawn one by one, as Fouskakis & Draper (2008) drew them.

    A plain count gives balanced splits, which reach the same precision with a tenth as many.

    Parameters
    ----------
    count : int
        The number of splits, from 1 to 100,000.
    validation : float, default 1/3
        The share of the rows, or of the groups, that each split validates on.

    Examples
    --------
    >>> splits = ff.IndependentSplits(500, validation=0.25)  # for ff.search(study, splits=splits)
    >>> splits.count
    500
    """

    count: int
    validation: float = 1 / 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", whole_number(self.count, "count", 1, MAX_SPLITS))
        if not (isinstance(self.validation, Real) and 0 < self.validation < 1):
            raise InputError(
                f"validation={self.validation!r} is not a share of the rows. Give a number "
                "between 0 and 1, such as 1/3."
            )


@dataclass(frozen=True, eq=False)
class Rounds:
    """Repeated cross-validation. A round gives each row a fold, and split f validates on fold f.

    Rounds are drawn by a kernel from `key` and their own number, so that any worker can draw any
    round. Stored tallies depend on that stream, which is why `assign_folds` is not used here.
    """

    count: int
    folds: int
    splits: int
    """How many folds of each round are validated: all of them, or just the first."""
    key: int
    """The seed of the random stream, or a hash of the `listed` labels."""
    quotas: tuple[int, int, int] = (0, 0, 0)
    """The number of units (rows or groups) in all, in the first fold and in the second."""
    group_codes: np.ndarray | None = None
    listed: np.ndarray | None = None

    @property
    def balanced(self) -> bool:
        """Whether every round validates each row once."""
        return self.splits == self.folds

    @property
    def identity(self) -> tuple[int, ...]:
        """Equal for two sets of rounds of which one continues the other."""
        return (self.folds, self.splits, self.key, *self.quotas)

    def labels(self, start: int, stop: int) -> np.ndarray:
        """Each row's fold in the rounds from `start` up to `stop`, as (rounds, rows)."""
        if self.listed is not None:
            return self.listed[start:stop]
        drawn = draw_rounds(self.key, start, stop, *self.quotas)
        return drawn if self.group_codes is None else drawn.take(self.group_codes, axis=1)

    def fresh(self, seed: int) -> "Rounds":
        """Other, independent splits that hold out as many units as these do."""
        units, held_out, _ = self.quotas
        key = _key(f"fresh {seed}".encode())
        return Rounds(MAX_SPLITS, 2, 1, key, (units, held_out, units - held_out), self.group_codes)

    def pairs(self, start: int = 0, stop: int | None = None) -> list[tuple[np.ndarray, np.ndarray]]:
        """The splits of these rounds, by default all, as (modelling rows, validation rows)."""
        return [
            (
                np.flatnonzero((labels != fold) & (labels != UNUSED)),
                np.flatnonzero((labels == fold) | (labels == BOTH)),
            )
            for labels in self.labels(start, self.count if stop is None else stop)
            for fold in range(self.splits)
        ]


def make_rounds(study: Study, splits: Any, seed: int, purpose: str = "common") -> Rounds:
    """Rounds from a count, `IndependentSplits`, a scikit-learn splitter or a list of row pairs.

    A count is rounded up to whole rounds of three. Each `purpose` has a random stream of its own.
    """
    if hasattr(splits, "get_n_splits"):
        return _listed(study, _from_splitter(study, splits))
    if isinstance(splits, Sequence) and not isinstance(splits, str):
        return _listed(study, splits)
    codes = study.group_codes
    units = study.y.size if codes is None else int(codes.max()) + 1
    if units < 3:
        what = f"values of {study.groups!r}" if study.groups else "different rows"
        raise InputError(f"There are only {units} {what}, and splitting needs at least 3.")
    key = _key(f"{purpose} {seed}".encode())
    if isinstance(splits, IndependentSplits):
        held_out = min(max(round(units * splits.validation), 1), units - 1)
        return Rounds(splits.count, 2, 1, key, (units, held_out, units - held_out), codes)
    count = -(-whole_number(splits, "splits", 1, MAX_SPLITS) // 3)
    return Rounds(count, 3, 3, key, (units, units // 3, (units + 1) // 3), codes)


def assign_folds(study: Study, count: int, seed: int, stratify: bool = False) -> np.ndarray:
    """Each row's fold, from 0 to at most `count` - 1. The rows of a group share a fold.

    With `stratify`, events are spread over the folds as evenly as the groups allow.
    """
    units = study.units
    sizes = np.bincount(units)
    count = min(count, sizes.size)
    places = np.random.default_rng(seed).permutation(sizes.size)
    if not stratify:
        return places[units] % count
    order = places[np.lexsort((-sizes[places], -np.bincount(units, study.y)[places]))]
    # Dealing back and forth keeps the first fold from taking the largest group of every round.
    turn, place = np.divmod(np.arange(sizes.size), count)
    fold_of = np.empty(sizes.size, np.intp)
    fold_of[order] = np.where(turn % 2, count - 1 - place, place)
    return fold_of[units]


def _key(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


def _from_splitter(study: Study, splitter: Any) -> list[Any]:
    try:
        return list(splitter.split(study.design, study.y, study.group_codes))
    except ValueError as error:
        raise InputError(f"{splitter!r} cannot split this study: {error}") from error


def _listed(study: Study, pairs: Sequence[Any]) -> Rounds:
    """Rounds from the user's own (modelling rows, validation rows)."""
    if not pairs:
        raise InputError("splits is empty. List at least one (modelling rows, validation rows).")
    labels = np.stack([_label(study, pair, number) for number, pair in enumerate(pairs, 1)])
    validated = labels == 0
    # Splits that take turns to validate every row, as KFold's do, make up rounds.
    folds = int(np.searchsorted(validated.sum(axis=1).cumsum(), study.y.size)) + 1
    if 1 < folds < BOTH and len(labels) % folds == 0 and labels.max() == 1:
        by_round = validated.reshape(-1, folds, study.y.size)
        if (by_round.sum(axis=1) == 1).all():
            merged = by_round.argmax(axis=1).astype(np.uint8)
            return Rounds(len(merged), folds, folds, _key(merged.tobytes()), listed=merged)
    return Rounds(len(labels), 2, 1, _key(labels.tobytes()), listed=labels)


def _label(study: Study, pair: Any, number: int) -> np.ndarray:
    """Each row's fold in one listed split: 0 to validate, 1 to model, `BOTH` or `UNUSED`."""
    if not hasattr(pair, "__len__") or len(pair) != 2:
        raise InputError(f"Split {number} is not a pair of (modelling rows, validation rows).")
    modelling, validation = (_mask(rows, study.y.size, number) for rows in pair)
    codes = study.group_codes
    if codes is not None and np.isin(codes[validation], codes[modelling]).any():
        what = f"one value of {study.groups!r}" if study.groups else "copies of one row"
        raise InputError(
            f"Split {number} has {what} on both of its sides. Keep groups "
            "together, as a count of splits or scikit-learn's GroupKFold does."
        )
    return np.array([UNUSED, 0, 1, BOTH], np.uint8)[2 * modelling + validation]


def _mask(rows: Any, count: int, number: int) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (count,):
        rows = np.flatnonzero(rows)
    if (
        rows.ndim == 1
        and rows.size
        and rows.dtype.kind in "iu"
        and rows.min() >= 0
        and rows.max() < count
    ):
        times = np.bincount(rows.astype(np.intp), minlength=count)
        if times.max() == 1:
            return times == 1
    raise InputError(
        f"Each side of split {number} must list at least one row, none of them twice, by "
        f"positions from 0 to {count - 1:,}. Rows with no outcome have no position."
    )
