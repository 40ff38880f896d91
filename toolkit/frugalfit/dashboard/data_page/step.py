"""What the steps of the Data page have in common."""

from typing import Any

import pandas as pd
import panel_material_ui as pmui

from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import Field
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, one_line
from frugalfit.tables.cells import label_of

INPUT = {"size": "small", "margin": 0, "sizing_mode": "stretch_width"}
ROWS_PER_PAGE = 100


class DataStep(View):
    """The page calls `draw` on the step that is shown, and on no other."""

    follows_result = False

    def __init__(self, desk: DataPageState) -> None:
        super().__init__(desk.state)
        self.desk = desk

    def draw(self) -> None:
        raise NotImplementedError

    def label_field(self, argument: str, label: str, help_text: str) -> Field:
        """A text box for one of the study's labels."""
        return Field(
            self.state,
            pmui.TextInput(label=label, helper_text=help_text, **INPUT),
            lambda: getattr(self.state.study, argument),
            lambda text: self.state.change(**{argument: text.strip()}),
        )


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
