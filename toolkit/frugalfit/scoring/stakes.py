"""Tallies of money, for payoffs that differ by case.

Such a tally holds for one set of payoffs and one `max_share`, though for any prices. So the fits
behind it are kept, and other payoffs cost a pass over the rows and no fit.
"""

import threading
from collections import defaultdict
from collections.abc import Hashable

import numpy as np
from cachetools import LRUCache

from frugalfit.decisions.utility import case_payoffs, error_losses, in_population
from frugalfit.kernels.logistic.likelihood import new_data_matrix
from frugalfit.kernels.pricing import ALARM, EVENT, IDLE, MISS, WEIGHT, tally_money
from frugalfit.models.learners.base import Learner
from frugalfit.models.learners.linear import smoothing_decay
from frugalfit.studies.splits import Rounds
from frugalfit.studies.study import Study

_KEPT_BYTES = 128 * 2**20
_ENTRY_BYTES = 400
"""What Python adds to each array that is kept."""


class KeptFits:
    """A cache of each subset's fits on the first so many rounds. Threads may share it."""

    def __init__(self) -> None:
        self._fits = LRUCache[Hashable, np.ndarray](_KEPT_BYTES, _size)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["KeptFits"], tuple[()]]:
        # Another process starts with it empty.
        return KeptFits, ()

    def has(self, identity: Hashable, subset: np.ndarray, rounds: int) -> bool:
        """Whether this packed subset's fits on so many rounds are kept."""
        with self._lock:
            return len(self._fits.get((identity, subset.tobytes()), ())) >= rounds

    def get(
        self,
        identity: Hashable,
        learner: Learner,
        subsets: np.ndarray,
        splits: Rounds | None,
        rounds: range,
        halt: np.ndarray,
    ) -> list[np.ndarray]:
        """As `Learner.fits`, which makes only those that are not kept."""
        keys = [(identity, subset.tobytes()) for subset in subsets]
        with self._lock:
            kept = [self._fits.get(key, _NONE) for key in keys]
        found = [fit[rounds.start : rounds.stop] for fit in kept]
        lacking = defaultdict[int, list[int]](list)
        for m, fit in enumerate(kept):
            if len(fit) < rounds.stop:
                lacking[max(len(fit), rounds.start)].append(m)
        for first, members in lacking.items():
            made = learner.fits(subsets[members], splits, range(first, rounds.stop), halt)
            if halt[0]:
                break
            with self._lock:
                for m, fit in zip(members, made, strict=True):
                    found[m] = _joined(found[m], fit)
                    if (
                        len(kept[m]) == first
                        and _size(whole := _joined(kept[m], fit)) <= _KEPT_BYTES
                    ):
                        self._fits[keys[m]] = whole
        return found


_NONE = np.empty(0)


def _size(fit: np.ndarray) -> int:
    return fit.nbytes + _ENTRY_BYTES


def _joined(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    return np.concatenate([earlier, later]) if len(earlier) else later


class Stakes:
    """A study's payoffs and `max_share`, laid out for the rows that a learner scores."""

    def __init__(self, study: Study, learner: Learner) -> None:
        self.key = study.amounts_key
        self._learner = learner
        self._cap = study.max_share or 1.0
        reference = learner.reference
        payoffs = study.case_payoffs
        weights, events = in_population(
            study.y if reference is None else reference.risks, study.prevalence
        )
        alarm, miss = error_losses(payoffs)
        idle = case_payoffs(payoffs, events, False)
        if reference is not None:
            # A sample of the rows may miss the largest amounts. It shows well enough what mistakes
            # lose, so only that is taken from it, and the payoff of no mistakes from all rows.
            idle = weights @ (idle + events * miss) - events * miss
        rows = {ALARM: alarm, MISS: miss, EVENT: events, WEIGHT: weights * weights.size, IDLE: idle}
        searched = np.array([rows[row][learner.searched_rows] for row in sorted(rows)])
        self._rows = searched.shape[1]
        width = new_data_matrix(searched[EVENT], 0, np.float32).shape[1]
        self._matrix = np.pad(searched, [(0, 0), (0, width - self._rows)]).astype(np.float32, "C")
        self._decay = np.empty(0) if reference is None else smoothing_decay(self._rows)

    def tally(
        self,
        subsets: np.ndarray,
        fits: list[np.ndarray],
        splits: Rounds | None,
        rounds: range,
        tallies: np.ndarray,
        halt: np.ndarray,
    ) -> np.ndarray:
        """Add what these fits earn in these rounds. Returns each subset's safe-path fits."""
        matrix = np.require(self._matrix, requirements="W")  # An executor may deliver it read-only.
        decay = np.require(self._decay, requirements="W")
        for members, part, predictions in self._learner.predictions(subsets, fits):
            some = rounds[part]
            if splits is None:
                labels = np.zeros((1, self._rows), np.uint8)
            else:
                labels = splits.labels(some.start, some.stop)
            tally_money(*predictions, labels, matrix, self._cap, decay, tallies[members], halt)
        return np.array([int(fit[..., 0].sum()) for fit in fits])
