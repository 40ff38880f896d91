"""Turning tallies into money, and ranking their subsets. Nothing here fits a model."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from frugalfit.decisions.utility import payoff_of_cells
from frugalfit.errors import InputError
from frugalfit.kernels.pricing import (
    BASELINE,
    EVEN_PLACE,
    GAIN,
    SQUARES,
    SUMMARY,
    TOTAL_WEIGHT,
    price,
)
from frugalfit.kernels.tallies import CUTOFFS, FP, TP
from frugalfit.scoring.subsets import Constraints, names_in
from frugalfit.scoring.tallies import Tallies, TallyBlock
from frugalfit.studies.study import Study
from frugalfit.wording import named

DEFAULT_CUTOFF = "tuned"

_last_priced = WeakKeyDictionary[TallyBlock, tuple[object, np.ndarray]]()
"""Each block's payoffs, with the settings of the pricer that last made them."""


class Pricer:
    """Applies a study's payoffs to tallies.

    `cutoff` is "tuned", "break-even" or a risk; the last two snap to the nearest in the grid. It is
    raised to meet `max_share`. Under payoffs that differ by case, each case has its own break-even
    risk, and the tallies are of money.
    """

    def __init__(self, study: Study, cutoff: str | float | None) -> None:
        cutoff = DEFAULT_CUTOFF if cutoff is None else cutoff
        self._by_case = bool(study.amounts)
        self._payoffs = payoffs = study.typical_payoffs
        self._amounts = np.array(payoffs.flat)
        self._cap = study.max_share or 1.0
        self._prevalence = study.prevalence or 0.0
        if isinstance(cutoff, Real) and not isinstance(cutoff, bool) and 0 <= float(cutoff) <= 1:
            aim = float(cutoff)
            if self._by_case:
                raise InputError(
                    f"cutoff={aim:g} is one risk for all cases, but the payoffs depend on "
                    f"{named(study.amounts)}, which gives each case its own. Leave cutoff out."
                )
        elif cutoff in ("tuned", "break-even"):
            aim = payoffs.break_even
        else:
            raise InputError(
                f'cutoff={cutoff!r} is not "tuned", "break-even" or a risk from 0 to 1.'
            )
        # Rounded, so that the unit of money cannot decide between two equally near cutoffs.
        nearest_first = np.argsort(np.abs(CUTOFFS - aim).round(12), kind="stable").astype(np.uint8)
        self._tried = nearest_first if cutoff == "tuned" else nearest_first[:1]

    def __call__(self, tallies: np.ndarray, rounds: int) -> np.ndarray:
        """Rows of payoff, standard error and the cutoff's place in the grid."""
        if not self._by_case:
            return price(tallies, rounds, self._amounts, self._prevalence, self._tried, self._cap)
        summary = tallies[:, SUMMARY, : SQUARES + 1].astype(float).T
        payoff = summary[BASELINE] + tallies[:, GAIN, EVEN_PLACE]
        variance = summary[SQUARES] / summary[TOTAL_WEIGHT] / (rounds - 1 or np.nan)
        return np.array([payoff, np.sqrt(variance), np.full(payoff.size, EVEN_PLACE)])

    def of_block(self, block: TallyBlock) -> np.ndarray:
        """As a call, but remembered: later snapshots and edits of prices need the same again."""
        key = self._amounts.tobytes(), self._tried.tobytes(), self._prevalence, self._cap
        if (last := _last_priced.get(block)) is None or last[0] != key:
            last = _last_priced[block] = key, self(block.tallies, block.rounds)
        return last[1]

    def cutoffs(self, places: np.ndarray) -> np.ndarray:
        """The risks at these places in the grid, or NaN where each case has its own."""
        risks = np.interp(places, np.arange(CUTOFFS.size), CUTOFFS)
        return np.full(places.size, np.nan) if self._by_case else risks

    def cutoff_without_cap(self, tally: np.ndarray) -> float:
        """The cutoff that flat payoffs would take if any share of cases could be acted on."""
        priced = price(tally[None], 1, self._amounts, self._prevalence, self._tried, 1.0)
        return float(self.cutoffs(priced[2])[0])

    def by_cutoff(self, tally: np.ndarray) -> pd.DataFrame:
        """The share of cases in each cell of the 2×2 table, and the payoff, at every cutoff.

        Under payoffs that differ by case, the cutoffs are of the weighted risk.
        """
        alarms, hits = tally[FP].astype(float), tally[TP].astype(float)
        negatives = alarms[0]
        positives = hits[0]
        rate = positives / (negatives + positives)
        if self._prevalence and 0 < rate < 1:
            rate = self._prevalence
        with np.errstate(invalid="ignore"):
            sensitivity = hits / positives
            specificity = 1 - alarms / negatives
        caught, cleared = np.nan_to_num(sensitivity), np.nan_to_num(specificity)
        cells = {
            "tp": rate * caught,
            "fn": rate * (1 - caught),
            "fp": (1 - rate) * (1 - cleared),
            "tn": (1 - rate) * cleared,
        }
        if self._by_case:
            payoff = float(tally[SUMMARY, BASELINE]) + tally[GAIN].astype(float)
        else:
            payoff = payoff_of_cells(self._payoffs, np.array(list(cells.values())))
        rates = {"sensitivity": sensitivity, "specificity": specificity}
        return pd.DataFrame({"cutoff": CUTOFFS, **cells, **rates, "payoff": payoff})


@dataclass(frozen=True, eq=False)
class Ranking:
    """Parallel arrays over models. `row` is each one's row among the tallies."""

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
        cls, tallies: Tallies, study: Study, splits_per_round: int, pricer: Pricer
    ) -> "Ranking":
        """Every tally, in the order in which it was made."""
        priced = [pricer.of_block(block) for block in tallies.blocks]
        payoff, se, cutoff = np.concatenate(priced or [np.empty((3, 0))], axis=1)
        cost = Constraints(study).costs(tallies.packed)
        # Rounded, so that neither the unit of money nor the order of sums can break a tie.
        digits = 13 - math.ceil(math.log10(study.typical_payoffs.scale))
        return cls(
            np.arange(cost.size),
            np.bitwise_count(tallies.packed).sum(axis=1, dtype=np.int64),
            cost,
            payoff,
            (payoff - cost).round(digits),
            se,
            pricer.cutoffs(cutoff),
            tallies.rounds * splits_per_round,
        )

    def best_first(self, tallies: Tallies, study: Study, full_splits: int) -> "Ranking":
        """The allowed models. Those with at least `full_splits` go before all others."""
        allowed = Constraints(study).allow_each(tallies.packed, self.cost)
        rows = tallies.latest[allowed[tallies.latest]]
        brief = self.splits[rows] < full_splits
        keys = (*tallies.packed[rows].T, self.size[rows], -self.utility[rows], brief)
        return self[rows[np.lexsort(keys)]]

    def __len__(self) -> int:
        return self.row.size

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> "Ranking":
        return Ranking(*(getattr(self, field.name)[rows] for field in fields(self)))

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of `Result.top`, but for the variables."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    def table(self, tallies: Tallies, study: Study) -> pd.DataFrame:
        variables = np.empty(len(self), object)
        for i, row in enumerate(self.row.tolist()):
            variables[i] = names_in(tallies.subsets[row], study)
        return pd.DataFrame({"variables": variables, **self.columns()})
