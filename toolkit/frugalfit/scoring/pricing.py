"""A study's payoffs and choice of cutoff, applied to tallies."""

from numbers import Real

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.kernels.pricing import price
from frugalfit.kernels.tallies import CUTOFFS, FP, TP
from frugalfit.studies.study import Study

DEFAULT_CUTOFF = "tuned"


class Pricer:
    """`cutoff` is "tuned", "break-even" or a risk; the last two snap to the nearest in the grid."""

    def __init__(self, study: Study, cutoff: str | float) -> None:
        payoffs = study.need_payoffs()
        self._payoffs = np.array([payoffs.tp, payoffs.fn, payoffs.fp, payoffs.tn])
        self._prevalence = study.prevalence or 0.0
        if isinstance(cutoff, Real) and not isinstance(cutoff, bool) and 0 <= float(cutoff) <= 1:
            aim = float(cutoff)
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
        return price(tallies, rounds, self._payoffs, self._prevalence, self._tried)

    def by_cutoff(self, tally: np.ndarray) -> pd.DataFrame:
        """The share of cases in each cell of the 2×2 table, and the payoff, at every cutoff."""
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
        payoff = self._payoffs @ np.array(list(cells.values()))
        rates = {"sensitivity": sensitivity, "specificity": specificity}
        return pd.DataFrame({"cutoff": CUTOFFS, **cells, **rates, "payoff": payoff})
