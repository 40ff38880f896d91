"""What the steps of the Data page have in common."""

from typing import Any

import pandas as pd
import panel_material_ui as pmui

from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import Field
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, one_line
from frugalfit.tables.cells import label_of

INPUT_STYLE = {"size": "small", "margin": 0, "sizing_mode": "stretch_width"}
ROWS_PER_PAGE = 100


class DataStep(View):
    """One step of the Data page. The page calls `draw` only on the step that is shown."""

    follows_result = False
    """Whether it is also drawn when the search, the rule or the assessment moves on."""

    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state.state)
        self.page_state = page_state

    def draw(self) -> None:
        raise NotImplementedError

    def label_field(self, argument: str, label: str, help_text: str) -> Field:
        """A text box for one of the study's labels."""
        return Field(
            self.state,
            pmui.TextInput(label=label, helper_text=help_text, **INPUT_STYLE),
            lambda: getattr(self.state.study, argument),
            lambda text: self.state.change(**{argument: text.strip()}),
        )


_MOST_COLUMNS = 100
_MOST_LETTERS = 200


def _cell(value: Any) -> Markup:
    return one_line("" if pd.isna(value) is True else label_of(value)[:_MOST_LETTERS])


def show_rows(sheet: DataTable, frame: pd.DataFrame, wide: str = "") -> None:
    """Preview a user's table. Columns are as wide as their text, and it scrolls sideways.

    The `wide` column has room for a sentence.
    """
    columns = []
    for name, cells in frame.iloc[:, :_MOST_COLUMNS].items():
        letters = max(len(str(text)) for text in [name, *cells.head(20)])
        width = min(24 + 7 * letters, 560) if name == wide else min(24 + 8 * letters, 220)
        columns.append(TableColumn(str(name), str(name), _cell, width, "left"))
    sheet.show(frame.reset_index(drop=True), columns)
