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
    """`terms`: how often each term was kept. `models`: each set of terms chosen, commonest first.

    `same_choice` is the share of resamples that kept just what the original rows did.
    """

    terms: pd.DataFrame
    models: pd.DataFrame
    same_choice: float
    resamples: int
    failed: int
    finished: bool

    def __repr__(self) -> str:
        return f"<Stability: {self._verdict()}>"

    def _verdict(self) -> str:
        return (
            f"{len(self.models)} different models in {self.resamples} resamples"
            f"{'' if self.finished else ' so far'}; {self.same_choice:.0%} chose the original one"
        )

    def _repr_html_(self) -> str:
        facts = {"Found": self._verdict(), "Failed resamples": str(self.failed or "")}
        return summary_html("Stability of stepwise selection", facts, self.terms.round(3))


def terms_kept(design: Design, betas: np.ndarray, *_: np.ndarray) -> np.ndarray:
    return np.array([design.terms_in(beta) for beta in betas])


def stability_of(design: Design, beta: np.ndarray, refits: Refits) -> Stability:
    """`beta` is the choice on all rows, and `refits` measured `terms_kept`."""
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
