"""The table of what each penalty does to a model."""

import numpy as np
import pandas as pd

from frugalfit.models.penalized.penalties import TYPES
from frugalfit.models.penalized.penalty_scores import PenaltyScorer
from frugalfit.models.validation.indexes import accuracy
from frugalfit.runs.jobs import Job, Pace, Snapshot

_MANY_EVENTS = 200
"""From here on, polishing a fit moves its d.f. by about a ten-millionth."""


def tracing(
    scorer: PenaltyScorer,
    grid: np.ndarray,
    cross_validate: bool,
    held_out: tuple[np.ndarray, np.ndarray] | None,
) -> Job[pd.DataFrame]:
    names = TYPES if np.ptp(grid, axis=1).any() else ("penalty",)
    rows = []
    pace = Pace()
    y = scorer.design.y
    polish = min(y.sum(), y.size - y.sum()) < _MANY_EVENTS
    for amounts in grid:
        fit, scores = scorer.fit(amounts, polish)
        row = dict(zip(names, amounts, strict=False)) | scores._asdict()
        if cross_validate:
            row["Q"] = scorer.cross_validated_q(amounts, fit)
        if held_out is not None:
            matrix, outcomes = held_out
            row |= accuracy(
                matrix @ fit.coefficients + scorer.design.study.log_odds_shift, outcomes
            )
        rows.append(row)
        if (finished := len(rows) == len(grid)) or pace.due():
            table = pd.DataFrame(rows)
            table.attrs["finished"] = finished
            yield Snapshot(table, len(rows) / len(grid))
