"""The interface of a learner: it scores batches of subsets, and fits one to give a predictor."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from frugalfit.decisions.predictors import Predictor
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.studies.splits import Rounds
from frugalfit.studies.study import Study


class FittedSubset(NamedTuple):
    """A subset fitted to all rows. `ridged` says that the data left a coefficient undetermined."""

    predictor: Predictor
    ridged: bool = False
    held_out: np.ndarray | None = None
    """As from `Learner.held_out`, where the fit made that on its way."""


class FittedModels(NamedTuple):
    """A batch of models on a data matrix, with their fits, as `tally_money` takes them."""

    data: np.ndarray
    models: np.ndarray
    sizes: np.ndarray
    fits: np.ndarray


class Learner(ABC):
    """A kind of model, prepared for one study's rows. It knows no prices, and can be pickled.

    Subsets come as rows of packed bits. The two `tally_` methods write into `tallies`, and return
    how many of each subset's fits needed the safe solver. Setting `halt[0]` from another thread
    ends either early and voids its tallies.
    """

    reference: ReferenceFit | None
    """The model whose risks are fitted. With none, the outcomes are."""
    batch = 1
    """The fewest subsets that it pays to tally in one call."""
    searched_rows: np.ndarray | slice = slice(None)
    """The rows that subsets are scored on: all, or a sample of a large table."""

    @property
    def proposer(self) -> "Learner | None":
        """A quicker learner to search with, if this one is too slow for more than a shortlist."""
        return None

    @property
    @abstractmethod
    def widths(self) -> np.ndarray:
        """Each variable's number of model columns, which shows how much it can overfit."""

    @abstractmethod
    def tally_expected(
        self, subsets: np.ndarray, tallies: np.ndarray, halt: np.ndarray
    ) -> np.ndarray:
        """Fit each subset to all rows, and count the cases that the reference expects by cutoff."""

    @abstractmethod
    def tally_splits(
        self,
        subsets: np.ndarray,
        tallies: np.ndarray,
        splits: Rounds,
        rounds: range,
        halt: np.ndarray,
    ) -> np.ndarray:
        """Fit each subset on each split of these rounds, and add its validation rows' counts."""

    @abstractmethod
    def fits(
        self, subsets: np.ndarray, splits: Rounds | None, rounds: range, halt: np.ndarray
    ) -> list[np.ndarray]:
        """The fits that the `tally_` methods would make, to keep: an array for each subset.

        Its axes are the round, the split, and the fit's numbers, of which the first is 1 if it took
        the safe path. With no `splits` there is one fit, to the reference model.
        """

    @abstractmethod
    def predictions(
        self, subsets: np.ndarray, fits: list[np.ndarray]
    ) -> Iterator[tuple[slice, slice, FittedModels]]:
        """What these `fits` predict, in parts that each cover a slice of subsets and of rounds."""

    @abstractmethod
    def seconds(self, variables: float, splits: int) -> float:
        """A rough time to tally one subset on one core, where 0 splits means `tally_expected`.

        It is a formula and no measurement, so that a search is planned alike on every machine.
        """

    def fit_seconds(self, rows: int, variables: float) -> float:
        """A rough time for `fit`, by formula."""
        return 1e-7 * rows * variables

    @abstractmethod
    def explained(self, subsets: np.ndarray, near: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Each subset's least-squares R² for the targets, with no pass over the rows.

        Subset i is reached from `near[owners[i]]`, which is quick if the two differ little.
        """

    def log_odds(self, subsets: np.ndarray) -> np.ndarray:
        """Each subset's fitted log odds for the `searched_rows`, at the table's event rate."""
        assert self.proposer is not None
        return self.proposer.log_odds(subsets)

    def held_out(self, names: Sequence[str]) -> np.ndarray | None:
        """Each row's log odds at the table's event rate, from a fit that did not see the row.

        None for a kind of model that is too stiff to flatter the rows that it was fitted to.
        """
        return None

    @abstractmethod
    def fit(self, study: Study, variables: Sequence[str]) -> FittedSubset:
        """Fit these variables to all rows of the study that the learner was prepared for."""
