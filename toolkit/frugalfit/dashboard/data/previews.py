"""The first rows of a user's table, whatever its width."""

from typing import Any

import pandas as pd

from frugalfit.dashboard.tables import DataTable, Markup, TableColumn, one_line
from frugalfit.tables.cells import label_of

_MOST_COLUMNS, _MOST_LETTERS = 100, 200


def _cell(value: Any) -> Markup:
    return one_line("" if pd.isna(value) is True else label_of(value)[:_MOST_LETTERS])


def show_rows(sheet: DataTable, frame: pd.DataFrame) -> None:
    """Each column is as wide as its text needs, and the sheet scrolls sideways."""
    columns = []
    for name, cells in frame.iloc[:, :_MOST_COLUMNS].items():
        letters = max(len(str(text)) for text in [name, *cells.head(20)])
        columns.append(TableColumn(str(name), str(name), _cell, min(24 + 8 * letters, 220), "left"))
    sheet.show(frame.reset_index(drop=True), columns)
