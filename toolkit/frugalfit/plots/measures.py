"""The axes that traces and paths share: their measures, and the scale of penalties."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.wording import quoted, suggestion

MEASURES = {
    "aicc": "Corrected AIC",
    "aic": "AIC",
    "bic": "BIC",
    "Q": "Cross-validated Q",
    "df": "Effective d.f.",
    "deviance": "Test deviance",
    "roc_area": "Test ROC area",
    "brier": "Test Brier score",
    "r2": "R² with the full model",
    "mean_abs_error": "Mean error in log odds",
    "q95_abs_error": "0.95 error in log odds",
    "cv_deviance": "Cross-validated deviance",
    "utility": "Utility per case",
    "test_utility": "Test utility per case",
    "cost": "Cost per case",
    "size": "Number of variables",
}
"""The columns of traces and paths that can be drawn, with their axis labels."""
LOSSES = ("deviance", "brier", "mean_abs_error", "q95_abs_error", "cv_deviance", "cost")
"""The measures of which less is better."""


def by_name(things: Any) -> dict[str, Any]:
    """A dict of things to compare. A lone thing gets an empty name."""
    return dict(things) if isinstance(things, Mapping) else {"": things}


def measure_column(table: pd.DataFrame, measure: str) -> np.ndarray:
    """A column of a trace or a path. If it is missing, the error says how to get it."""
    present = [name for name in MEASURES if name in table]
    if measure not in present:
        needs = (
            "folds=" if measure == "Q" else "test=" * MEASURES.get(measure, "").startswith("Test")
        )
        advice = f"Give {needs} to measure it." if needs else suggestion(measure, present)
        raise InputError(f"There is no {quoted(measure)} to draw. {advice}")
    return table[measure].to_numpy(float)


def penalty_scale(penalty: Any) -> Any:
    """A penalty's position on an axis that is logarithmic, but includes zero."""
    return np.log10(1 + np.asarray(penalty, float))


def penalty_ticks(heaviest: float) -> list[tuple[float, str]]:
    """Positions on `penalty_scale` with their labels, up to the `heaviest` penalty."""
    leads = (1, 3) if heaviest < 2000 else (1,)
    ticks = [0, *(lead * 10**power for power in range(16) for lead in leads)]
    return [(float(penalty_scale(x)), f"{x:,}") for x in ticks if x <= heaviest]
