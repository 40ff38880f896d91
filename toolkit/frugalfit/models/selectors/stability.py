"""How often a selection keeps each term when it is repeated on bootstrap samples."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from frugalfit.display import summary_html
from frugalfit.models.design import Design
from frugalfit.models.validation.resampling import Refits


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How stepwise selection varies over bootstrap samples.

    Attributes
    ----------
    terms : DataFrame
        Each term, whether the original rows kept it, and the share of resamples that did.
    models : DataFrame
        Each set of terms that was chosen, commonest first.
    same_choice : float
        The share of resamples that kept just what the original rows did.
    resamples, failed : int
        The resamples that were used, and those that had one outcome only.
    finished : bool
        False after Ctrl-C.
    """

    terms: pd.DataFrame
    models: pd.DataFrame
    same_choice: float
    resamples: int
    failed: int
    finished: bool

    def __repr__(self) -> str:
        return f"<Stability: {self._finding()}>"

    def _finding(self) -> str:
        return (
            f"{len(self.models)} different models in {self.resamples} resamples"
            f"{'' if self.finished else ' so far'}; {self.same_choice:.0%} chose the original one"
        )

    def _repr_html_(self) -> str:
        facts = {"Found": self._finding(), "Failed resamples": str(self.failed or "")}
        return summary_html("Stability of stepwise selection", facts, self.terms.round(3))


def terms_kept(design: Design, betas: np.ndarray, *_: np.ndarray) -> np.ndarray:
    """Mark the terms in each resample's coefficients."""
    return np.array([design.terms_in(beta) for beta in betas])


def stability_of(design: Design, beta: np.ndarray, refits: Refits) -> Stability:
    """Compare `beta`, the choice on all rows, with the `terms_kept` by each refit."""
    original = design.terms_in(beta)
    kept = refits.measures
    count = len(refits.measures)
    names = [term.name for term in design.terms]
    terms = pd.DataFrame({"term": names, "kept": original, "share": kept.mean(axis=0)})
    choices = Counter(map(design.names_of, kept))
    return Stability(
        terms.sort_values("share", ascending=False, kind="stable", ignore_index=True),
        pd.DataFrame(
            [(chosen, len(chosen), times / count) for chosen, times in choices.most_common()],
            columns=["terms", "size", "share"],
        ),
        choices[design.names_of(original)] / count,
        count,
        refits.failed,
        refits.finished,
    )
