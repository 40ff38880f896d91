"""The two ways to turn a subset into a tally."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from frugalfit.kernels.crossval import tally_splits
from frugalfit.kernels.logistic.all_rows import derive_models, fit_models
from frugalfit.kernels.logistic.likelihood import aligned_zeros
from frugalfit.kernels.reference import bin_decay, tally_expected
from frugalfit.kernels.subsets import list_models
from frugalfit.kernels.tallies import BALANCED_ROWS, COUNT_ROWS, CUTOFFS, GENERAL_ROWS
from frugalfit.models.learners.layout import guide_for, lay_out
from frugalfit.models.reference.logistic import reference_risks
from frugalfit.scoring.pricing import DEFAULT_CUTOFF, Pricer
from frugalfit.studies.splits import Rounds, make_rounds
from frugalfit.studies.study import Study

_LABELS_AT_ONCE = 1 << 24
_WARM_TOLERANCE = 0.1
"""Each split's maximum is a decrement of several from that of all rows, so this is near enough."""
REACH = 1.4


class Criterion(ABC):
    """Holds the data in kernel form. It knows nothing of prices, and may be sent to workers."""

    rounds: int
    """How many rounds make a full tally."""
    splits_per_round: int
    tally_rows: int
    identity: tuple[Any, ...]
    """Equal for criteria whose tallies can be mixed."""

    def __init__(self, study: Study, outcomes: np.ndarray, *guesses: np.ndarray) -> None:
        """`guesses` are risks near to most models' own. Failing those, fits start from the mean."""
        self.outcomes = outcomes
        """What models are fitted to."""
        self.data, self.terms = lay_out(study, outcomes)
        self._columns_per_variable = study.design.shape[1] / max(len(study.variables), 1)
        # One case on the wrong side of a cutoff matters more in a small table.
        self._tolerance = float(np.clip(2e-7 * (outcomes.size / 2500) ** 3, 1e-9, 1e-5))
        guesses += (np.full(outcomes.size, outcomes.mean()),)
        self._guides = np.stack([guide_for(self.data, risks) for risks in guesses])
        self._shift = study.log_odds_shift

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.data.ctypes.data % 64 or not self.data.flags.writeable:
            self.terms = self.terms.copy()
            self.data = aligned_zeros(*self.data.shape, self.data[:1].copy())
            self.data[:] = state["data"]

    def blank(self, count: int) -> np.ndarray:
        return np.zeros((count, self.tally_rows, CUTOFFS.size), np.float32)

    def pricer(self, study: Study, cutoff: str | float | None) -> Pricer:
        return Pricer(study, DEFAULT_CUTOFF if cutoff is None else cutoff)

    @property
    def full_splits(self) -> int:
        return self.rounds * self.splits_per_round

    def rounds_for(self, splits: int) -> int:
        return min(max(-(-splits // self.splits_per_round), 1), self.rounds)

    def seconds(self, variables: float, rounds: int) -> float:
        """A rough time for one subset on one core. It is a formula, so that plans repeat."""
        size = 1 + variables * self._columns_per_variable
        rows = self.outcomes.size
        return self._seconds(size, rows, rounds * self.splits_per_round)

    @abstractmethod
    def _seconds(self, size: float, rows: int, splits: int) -> float: ...

    def _fit_all_rows(
        self, subsets: np.ndarray, tolerance: float, halt: np.ndarray
    ) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]:
        """The models with their sizes, their coefficients, and which took the safe path."""
        sizes = np.empty(len(subsets), np.intp)
        rescued = np.zeros(len(subsets), int)
        models = list_models(subsets, self.terms, len(self.data), sizes), sizes
        betas = fit_models(self.data, *models, self._guides, tolerance, rescued, halt)
        return models, betas, rescued

    @abstractmethod
    def add_rounds(
        self, subsets: np.ndarray, tallies: np.ndarray, start: int, stop: int, halt: np.ndarray
    ) -> np.ndarray:
        """Bring tallies of `start` rounds up to `stop`. Returns each subset's safe-path fits.

        Setting `halt[0]` from another thread ends the call early and voids the tallies.
        """


class CrossValidation(Criterion):
    """Fouskakis & Draper (2008): fit on some rows, and count the decisions on the rest."""

    def __init__(self, study: Study, splits: Rounds) -> None:
        super().__init__(study, study.y)
        self._fingerprint = study.fingerprint
        self._thin_levels = _thin_levels(study)
        self._use(splits)

    def _use(self, splits: Rounds) -> None:
        self.splits = splits
        self.rounds = splits.count
        self.splits_per_round = splits.splits
        self.tally_rows = BALANCED_ROWS if splits.balanced else GENERAL_ROWS
        self.identity = ("crossval", self._fingerprint, *splits.identity)

    def on(self, splits: Rounds) -> Self:
        """The same data, not copied, on other splits."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._use(splits)
        return other

    def _seconds(self, size: float, rows: int, splits: int) -> float:
        warm_start = 2e-6 + 1.2e-11 * rows * (size + 6) ** 2
        each_split = 1e-6 + 2e-9 * size**2 + 5e-11 * rows * (size + 4) * (1 + size / 50)
        safe_path = 1e-11 * rows * size**2 * min(self._thin_levels / 2, 3)
        return warm_start + (each_split + safe_path) * splits

    def with_fresh_splits(self, seed: int) -> Self | None:
        """On an endless supply of independent splits, unless the user listed the splits to use."""
        return None if self.splits.listed is not None else self.on(self.splits.fresh(seed))

    def add_rounds(
        self, subsets: np.ndarray, tallies: np.ndarray, start: int, stop: int, halt: np.ndarray
    ) -> np.ndarray:
        data = self.data
        splits = self.splits
        models, betas, _ = self._fit_all_rows(subsets, _WARM_TOLERANCE, halt)
        gradients = np.empty(models[0].shape)
        inverted = np.zeros(len(subsets), bool)
        inverses = derive_models(data, *models, betas, gradients, inverted, halt)
        warm = betas, gradients, inverses, inverted
        rescued = np.zeros(len(subsets), int)
        step = _LABELS_AT_ONCE // self.outcomes.size + 1
        for first in range(start, stop, step):
            rounds = splits.labels(first, min(first + step, stop)), splits.folds, splits.splits
            rescued += tally_splits(
                data, *models, warm, self._shift, self._tolerance, *rounds, first, tallies, halt
            )
            if halt[0]:
                break
        return rescued


def _thin_levels(study: Study) -> int:
    """How many levels have so few cases of an outcome that many splits will have none."""
    count = 0
    for term in study.encoding.terms:
        if term.kind == "category":
            members = study.design.T[term.columns.start : term.columns.stop]
            events = members @ study.y
            count += int((np.minimum(events, members.sum(axis=1) - events) <= 2).sum())
    return count


class Reference(Criterion):
    """Take a shrunken model of all the candidates as the truth, and fit subsets to its risks."""

    rounds = splits_per_round = 1
    tally_rows = COUNT_ROWS

    def __init__(self, study: Study, risks: np.ndarray | None = None) -> None:
        """`risks` stand in for the reference model's, where the truth is known."""
        risks = reference_risks(study) if risks is None else risks
        super().__init__(study, risks, risks)
        # The usual rate for a smoother's reach, so that its bias fades as the luck does.
        self._decay = bin_decay(REACH * study.y.size**-0.2)
        self.identity = ("reference", study.fingerprint, *study.candidates)

    def _seconds(self, size: float, rows: int, splits: int) -> float:
        return 3e-6 + (1.5e-10 * rows * (size + 10) + 4e-9 * size**2) * (1 + size / 100)

    def add_rounds(
        self, subsets: np.ndarray, tallies: np.ndarray, start: int, stop: int, halt: np.ndarray
    ) -> np.ndarray:
        data = self.data
        cases = self.outcomes.size
        models, betas, rescued = self._fit_all_rows(subsets, self._tolerance, halt)
        tally_expected(data, *models, betas, self._shift, cases, self._decay, tallies, halt)
        return rescued


def is_criterion_of(criterion: Criterion, study: Study) -> bool:
    """Whether the criterion's tallies hold for this study."""
    kind, fingerprint, *rest = criterion.identity
    same_fits = (kind, fingerprint) == (study.criterion, study.fingerprint)
    return same_fits and (kind == "crossval" or tuple(rest) == study.candidates)


def make_criterion(
    study: Study, splits: Any, seed: int, earlier: Criterion | None = None
) -> Criterion:
    """The study's criterion. An earlier one for the same study lends its data."""
    if study.criterion == "reference":
        return earlier or Reference(study)
    rounds = splits if isinstance(splits, Rounds) else make_rounds(study, splits, seed)
    return (
        earlier.on(rounds)
        if isinstance(earlier, CrossValidation)
        else CrossValidation(study, rounds)
    )
