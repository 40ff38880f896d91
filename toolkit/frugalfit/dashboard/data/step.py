"""What the steps of the Data page have in common."""

import panel_material_ui as pmui

from frugalfit.dashboard.data.desk import Desk
from frugalfit.dashboard.fields import Field
from frugalfit.dashboard.view import View

INPUT = {"size": "small", "margin": 0, "sizing_mode": "stretch_width"}
ROWS_PER_PAGE = 100


class Step(View):
    """The page calls `draw` on the step that is shown, and on no other."""

    follows_result = False

    def __init__(self, desk: Desk) -> None:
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
