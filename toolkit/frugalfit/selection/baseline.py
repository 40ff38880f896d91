"""The model from which the search's own scores are measured, to show them as savings."""

from typing import NamedTuple

import numpy as np

from frugalfit.selection.repeats import free_variables
from frugalfit.selection.result import Result
from frugalfit.wording import listed

_MOST_NAMES = 5


class Baseline(NamedTuple):
    """The best model that buys nothing, and its utility by the search's own score."""

    variables: tuple[str, ...]
    utility: float

    @classmethod
    def of(cls, result: Result) -> "Baseline":
        """Take the first free model in the ranking, or else the model of no variable.

        In a study with no prices it is always the latter, as in `assess`.
        """
        study = result.study
        ranking = result.ranking
        has_prices = free_variables(study) != study.candidates
        free = np.flatnonzero(ranking.cost == 0 if has_prices else ranking.size == 0)
        if not free.size:
            return cls((), result.model(()).utility)
        first = ranking[free[:1]].table(result.tallies, study).iloc[0]
        return cls(first["variables"], first["utility"])

    @property
    def label(self) -> str:
        """What savings are against, as in "against ..."."""
        if not self.variables:
            return "using no variable"
        return f"the best free model ({listed(self.variables, _MOST_NAMES)})"

    @property
    def caption(self) -> str:
        return (
            f"Savings are against {self.label}, after each model’s cost. They are the search’s own "
            "scores, which may flatter: the sentence at the top says what to expect."
        )
