"""The cases that a pathway is planned on, and each subset's risks for them. No price enters here.

Bands that are fitted to a few hundred rows follow their accidents. So a small table is planned on
many random mixtures of its rows' log odds, which keep their means and covariances. The fewer the
rows, the less a mixture owes to any one of them, and the nearer it is to a normal random walk.
"""

import copy
import threading
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from cachetools import LRUCache
from scipy.special import logit

from frugalfit.decisions.risks import risk_of
from frugalfit.kernels.bands import mix_rows, risk_bins
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.subsets import pack
from frugalfit.studies.study import Study

_MIXED_BELOW = 4000
"""A table with fewer rows is mixed."""
_HALF_MIXED_ROWS = 300
_PARTNERS = 3
_SURE = 1e-6
_CACHE_BYTES = 16_000_000


class SubsetBins(NamedTuple):
    """A subset's risk bin for each planning case, and for each real row behind them."""

    cases: np.ndarray
    rows: np.ndarray


class PlanningCases:
    """Cases made from some of a study's rows, with the reference model's risk for each.

    A small table gives at least `cases` of them. `origins` holds the row of the study that each
    case owes most to. Subsets' bins are kept, up to a bound, so that new prices repeat no fit.
    """

    def __init__(
        self, study: Study, criterion: Criterion, rows: np.ndarray | slice, cases: int
    ) -> None:
        assert criterion.reference is not None
        self._learner = criterion.learner
        self._variables = len(study.variables)
        self._shift = study.log_odds_shift
        self.rows = np.arange(study.y.size)[rows]
        self._mixed, self._shares = _mixtures(self.rows.size, cases)
        if self._mixed is None:
            self.origins = self.rows
            self.risks = criterion.reference.rule_targets(study.y)[rows]
        else:
            self.origins = self.rows[self._mixed[:, 0]]
            log_odds = logit(criterion.reference.risks[rows].clip(_SURE, 1 - _SURE))
            self.risks = risk_of(self._of_cases(log_odds).astype(float))
        self._known = LRUCache[int, SubsetBins](max(_CACHE_BYTES // self.risks.size, 512))
        self._lock = threading.Lock()
        self._offsets: np.ndarray | None = None
        self._log_odds = LRUCache[int, np.ndarray](max(_CACHE_BYTES // self.rows.size, 512))

    def weighted(self, offsets: np.ndarray) -> Self:
        """These cases, binned by weighted risk: `offsets` is added to the study's rows' log odds.

        All such copies share the log odds that they have fitted.
        """
        other = copy.copy(self)
        other._offsets = offsets
        other._known = LRUCache(self._known.maxsize)
        return other

    def _of_cases(self, log_odds: np.ndarray) -> np.ndarray:
        assert self._mixed is not None
        return mix_rows(np.ascontiguousarray(log_odds, np.float32), self._mixed, self._shares)

    def binned(self, log_odds: np.ndarray) -> SubsetBins:
        """The bins of these log odds of the rows, which are at the table's own event rate."""
        rows = self._bins_of(log_odds, self.rows)
        if self._mixed is None:
            return SubsetBins(rows, rows)
        return SubsetBins(self._bins_of(self._of_cases(log_odds), self.origins), rows)

    def _bins_of(self, log_odds: np.ndarray, origins: np.ndarray) -> np.ndarray:
        if self._offsets is not None:
            log_odds = log_odds + self._offsets[origins]
        return risk_bins(np.ascontiguousarray(log_odds, np.float32), self._shift)

    def _fit(self, subsets: list[int]) -> Iterable[np.ndarray]:
        """The subsets' log odds. Weighted cases keep them, since other payoffs need other bins."""
        if self._offsets is None:
            return self._learner.log_odds(pack(subsets, self._variables))
        with self._lock:
            found = {x: self._log_odds[x] for x in subsets if x in self._log_odds}
        if missing := [subset for subset in subsets if subset not in found]:
            fitted = self._learner.log_odds(pack(missing, self._variables))
            found |= zip(missing, map(np.copy, fitted), strict=True)
            with self._lock:
                self._log_odds.update(found)
        return [found[subset] for subset in subsets]

    def bins(self, subsets: Iterable[int]) -> dict[int, SubsetBins]:
        """These subsets' bins under the learner's quick fits, which are made where needed."""
        with self._lock:
            found = {subset: self._known.get(subset) for subset in subsets}
        if missing := [subset for subset, bins in found.items() if bins is None]:
            fitted = map(self.binned, self._fit(missing))
            made = dict(zip(missing, fitted, strict=True))
            found |= made
            with self._lock:
                self._known.update(made)
        return found  # type: ignore[return-value]


def _mixtures(rows: int, cases: int) -> tuple[np.ndarray | None, np.ndarray]:
    """A line of row numbers for each case, and the share of each place. None for a large table."""
    if rows >= _MIXED_BELOW:
        return None, np.ones(1)
    generator = np.random.default_rng(0)
    # Every row takes every place equally often, so that the means are kept exactly.
    every = np.tile(np.arange(rows, dtype=np.int32), -(-cases // rows))
    lines = np.column_stack([every, *(generator.permutation(every) for _ in range(_PARTNERS))])
    borrowed = _HALF_MIXED_ROWS / (_HALF_MIXED_ROWS + rows)
    # Partners enter with both signs, or every mixture would inherit their skew.
    partners = np.sqrt(borrowed / _PARTNERS) * (-1) ** np.arange(_PARTNERS)
    return lines, np.append(np.sqrt(1 - borrowed), partners)
