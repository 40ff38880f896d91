"""A ledger's tallies as money, best first."""

import math
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from frugalfit.kernels.tallies import CUTOFFS
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.pricing import Pricer
from frugalfit.scoring.subsets import Constraints, names_in
from frugalfit.scoring.tallies import Tallies
from frugalfit.studies.study import Study


@dataclass(frozen=True, eq=False)
class Ranking:
    """Parallel arrays over models. `row` is each one's place in the ledger."""

    row: np.ndarray
    size: np.ndarray
    cost: np.ndarray
    payoff: np.ndarray
    utility: np.ndarray
    se: np.ndarray
    cutoff: np.ndarray
    splits: np.ndarray

    @classmethod
    def unsorted(
        cls, ledger: Tallies, study: Study, criterion: Criterion, pricer: Pricer
    ) -> "Ranking":
        """Every row of the ledger."""
        priced = [pricer(block.tallies, block.rounds) for block in ledger.blocks]
        payoff, se, cutoff = np.concatenate(priced or [np.empty((3, 0))], axis=1)
        cost = Constraints(study).costs(ledger.packed)
        # Rounded, so that neither the unit of money nor the order of sums can break a tie.
        digits = 13 - math.ceil(math.log10(study.need_payoffs().scale))
        return cls(
            np.arange(cost.size),
            np.bitwise_count(ledger.packed).sum(axis=1, dtype=np.int64),
            cost,
            payoff,
            (payoff - cost).round(digits),
            se,
            CUTOFFS[cutoff.astype(np.intp)],
            ledger.rounds * criterion.splits_per_round,
        )

    def best_first(self, ledger: Tallies, study: Study, full_splits: int) -> "Ranking":
        """The allowed models. Those with at least `full_splits` go before all others."""
        allowed = Constraints(study).allow_each(ledger.packed, self.cost)
        rows = ledger.latest[allowed[ledger.latest]]
        brief = self.splits[rows] < full_splits
        keys = (*ledger.packed[rows].T, self.size[rows], -self.utility[rows], brief)
        return self[rows[np.lexsort(keys)]]

    def __len__(self) -> int:
        return self.row.size

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> "Ranking":
        return Ranking(*(getattr(self, field.name)[rows] for field in fields(self)))

    def columns(self) -> dict[str, np.ndarray]:
        """Those of `Result.top`, but for the variables."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    def table(self, ledger: Tallies, study: Study) -> pd.DataFrame:
        variables = np.empty(len(self), object)
        for i, row in enumerate(self.row.tolist()):
            variables[i] = names_in(ledger.subsets[row], study)
        return pd.DataFrame({"variables": variables, **self.columns()})
