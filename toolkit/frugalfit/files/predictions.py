"""A table of new cases with a rule's predictions beside them, as a file."""

import pandas as pd

from frugalfit.files.tables import to_csv, to_xlsx
from frugalfit.tables.table import Table

# A leading zero or a 16th digit marks a code, which a number would not keep.
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"


def predictions_csv(cases: Table, predictions: pd.DataFrame) -> bytes:
    """The table as it was written, followed by the columns that `Rule.predict` gave for it."""
    return to_csv(_joined(cases.frame, predictions))


def predictions_xlsx(cases: Table, predictions: pd.DataFrame) -> bytes:
    """As `predictions_csv`. The numbers of a text file become a workbook's numbers."""
    frame = cases.frame.copy(deep=False)
    for name, column in cases.frame.items():
        # Between semicolons, 1.250 may well be a thousand and more.
        is_text = column.dtype == "str" and cases.delimiter not in ("", ";")
        if is_text and column.dropna().str.fullmatch(_PLAIN_NUMBER).all():
            frame[name] = column.astype(float)
    return to_xlsx(_joined(frame, predictions))


def _joined(cases: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """Append the predictions. A name that is taken gets a prefix, as in `predicted_risk`."""
    frame = cases.reset_index(drop=True)
    for name, column in predictions.items():
        while name in frame.columns:
            name = f"predicted_{name}"
        frame[name] = column.array
    return frame
