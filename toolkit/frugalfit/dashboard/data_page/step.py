"""What the steps of the Data page have in common."""

import panel_material_ui as pmui

from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import Field

INPUT_STYLE = {"size": "small", "margin": 0, "sizing_mode": "stretch_width"}
ROWS_PER_PAGE = 100


class DataStep(View):
    """One step of the Data page. The page calls `draw` only on the step that is shown."""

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
