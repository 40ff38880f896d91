"""Boosted trees, cross-fitted: each fold's rows are predicted by trees that never saw them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.decisions.forest import BoostedTree, Split
from frugalfit.decisions.risks import log_likelihoods
from frugalfit.kernels.boosting import add_trees, cut_numbers
from frugalfit.runs.jobs import Steps
from frugalfit.studies.codings import Category, Coding
from frugalfit.studies.study import Study

_FEWEST_CASES = 15
"""Of each outcome, and of groups, below which no trees are grown."""
_ROWS_PER_LEAF, _FEWEST_LEAVES, _MOST_LEAVES = 200, 12, 24
_STEP, _MOST_TREES = 8, 600
"""Trees are added so many at a time, up to this limit."""
_PATIENCE, _LEAST_GAIN = 2, 1e-4
"""Growing stops after so many steps that cut the held-out log loss by less than this share."""
_TRAINING_ROWS, _TRAINING_EVENTS = 40_000, 2_000
"""A large table's folds train on a sample of this many rows, or enough to hold so many events."""
_ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS = 10, 16, 254
_LEVEL_PRIOR = 10
"""A level's mean is shrunk as by so many average rows. A level with fewer counts as average."""


def can_grow_trees(study: Study) -> bool:
    """Whether the table is large enough to judge trees on held-out rows."""
    events = study.y.sum()
    return bool(min(events, study.y.size - events, study.units.max() + 1) >= _FEWEST_CASES)


def sample_rows(targets: np.ndarray, rows: int, events: int) -> np.ndarray:
    """All rows, or about `rows` of them, or as many as hold `events` of the rarer outcome.

    They are evenly spaced in order of their targets, so the sample's risks are like the table's.
    """
    rate = float(targets.mean())
    count = int(max(rows, events / max(min(rate, 1 - rate), 1e-9)))
    if count >= targets.size:
        return np.arange(targets.size)
    places = ((np.arange(count) + 0.5) * targets.size / count).astype(np.intp)
    return np.sort(np.argsort(targets, kind="stable")[places])


@dataclass(frozen=True, eq=False)
class _Bins:
    """How one variable is cut: at `edges` for a number, or by the `ranks` of its levels."""

    edges: np.ndarray | None = None
    ranks: np.ndarray | None = None

    @classmethod
    def of_number(cls, values: np.ndarray) -> "_Bins":
        known = np.sort(values[~np.isnan(values)][:: values.size // _TRAINING_ROWS + 1])
        distinct = np.unique(known)
        count = int(np.clip(values.size // _ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS))
        last = np.arange(distinct.size - 1)
        if distinct.size > count:
            quantiles = known[np.arange(1, count) * known.size // count]
            last = np.intersect1d(last, np.searchsorted(distinct, quantiles))
        return cls(edges=distinct[last] / 2 + distinct[last + 1] / 2)

    @classmethod
    def of_category(cls, codes: np.ndarray, targets: np.ndarray, levels: int) -> "_Bins":
        """In order of their mean targets, which is the order of the best splits."""
        counts = np.bincount(codes, minlength=levels)
        excess = np.bincount(codes, targets - targets.mean(), levels) / (counts + _LEVEL_PRIOR)
        distinct, ranks = np.unique(np.where(counts < _LEVEL_PRIOR, 0, excess), return_inverse=True)
        return cls(ranks=1 + ranks * min(distinct.size, _MOST_BINS) // distinct.size)

    def cells(self, values: np.ndarray) -> np.ndarray:
        if self.edges is None:
            return np.take(np.asarray(self.ranks, np.uint8), values.astype(np.intp))
        return cut_numbers(np.ascontiguousarray(values), self.edges)

    def test(self, last_bin: int) -> float | tuple[int, ...]:
        """What lies above this bin, as in a `Split`."""
        if self.edges is None:
            return tuple(np.flatnonzero(np.asarray(self.ranks) > last_bin).tolist())
        largest = np.finfo(float).max
        return float(np.concatenate([[-largest], self.edges, [largest]])[last_bin])


class _Fold:
    """The trees of one fold, with the log odds of its training rows and then its `judged` rows."""

    def __init__(
        self, booster: "Booster", training: np.ndarray, judged: np.ndarray, seed: int
    ) -> None:
        training = training[
            sample_rows(booster.targets[training], _TRAINING_ROWS, _TRAINING_EVENTS)
        ]
        rows = np.concatenate([training, judged])
        self._targets = booster.targets[training]
        self.bins = [
            _Bins.of_category(x[training].astype(np.intp), self._targets, len(coding.levels))
            if isinstance(coding, Category)
            else booster.number_bins[j][0]
            for j, (coding, x) in enumerate(zip(booster.codings, booster.values, strict=True))
        ]
        self._by_column = np.array(
            [
                booster.number_bins[j][1][rows]
                if j in booster.number_bins
                else self.bins[j].cells(booster.values[j, rows])
                for j in booster.order
            ]
        )
        self._by_row = np.ascontiguousarray(self._by_column[:, : training.size].T)
        self._sizes = self._by_column.max(axis=1).astype(np.intp) + 1
        self._log_odds = booster.start[rows]
        self._state = np.array([seed], np.uint64)
        self.steps: list[tuple[np.ndarray, np.ndarray]] = []

    def grow(self, rate: float) -> np.ndarray:
        """Add one step of trees, and return the judged rows' log odds."""
        leaves = int(np.clip(self._targets.size // _ROWS_PER_LEAF, _FEWEST_LEAVES, _MOST_LEAVES))
        self.steps.append((np.empty((_STEP, leaves - 1, 4), np.intp), np.zeros((_STEP, leaves))))
        cells = self._by_row, self._by_column, self._sizes
        add_trees(*cells, self._targets, self._log_odds, rate, self._state, *self.steps[-1])
        return self._log_odds[self._targets.size :]


class Booster:
    """Fits `targets`, which are outcomes or risks, by trees added to the log odds `start`.

    `values` are as from `Encoding.values`. All folds grow together, and stop when their held-out
    log loss does. After `fit`, `held_out` has each row's log odds from the fold that left it out.
    """

    def __init__(
        self, codings: Sequence[Coding], values: np.ndarray, targets: np.ndarray, start: np.ndarray
    ) -> None:
        self.codings = codings
        self.values = values
        self.targets = targets
        self.start = start
        self.held_out = start
        # By name, so that the table's order of columns changes no tree.
        self.order = sorted(range(len(codings)), key=lambda j: codings[j].name)
        self.number_bins = {
            j: (bins := _Bins.of_number(values[j]), bins.cells(values[j]))
            for j, coding in enumerate(codings)
            if not isinstance(coding, Category)
        }
        self._folds: list[_Fold] = []
        self._steps = 0

    def fit(self, folds: np.ndarray, rate: float) -> Steps[None]:
        """`folds` gives each row's fold, and `rate` the share of each tree that is added."""
        judged = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        for fold, rows in enumerate(judged):
            self._folds.append(_Fold(self, np.flatnonzero(folds != fold), rows, fold + 1))
            yield
        best = -log_likelihoods(self.start, self.targets).sum()
        for step in range(1, _MOST_TREES // _STEP + 1):
            log_odds = np.empty(self.targets.size)
            for fold_trees, rows in zip(self._folds, judged, strict=True):
                log_odds[rows] = fold_trees.grow(rate)
                yield
            loss = -log_likelihoods(log_odds, self.targets).sum()
            if loss < best * (1 - _LEAST_GAIN):
                best = loss
                self.held_out = log_odds
                self._steps = step
            elif step - self._steps >= _PATIENCE:
                return

    def trees(self) -> tuple[BoostedTree, ...]:
        """The trees of all folds, scaled so that their sum is the folds' mean."""
        trees = []
        for fold in self._folds:
            for splits, values in fold.steps[: self._steps]:
                for rows, leaves in zip(splits.tolist(), values / len(self._folds), strict=True):
                    used = tuple(
                        Split(leaf, (j := self.order[column]), fold.bins[j].test(last), bool(blank))
                        for leaf, column, last, blank in rows
                        if leaf >= 0
                    )
                    trees.append(
                        BoostedTree(used, tuple(leaves[: len(used) + 1].round(7).tolist()))
                    )
        return tuple(trees)
