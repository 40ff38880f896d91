"""A list of variables, in which to choose each one's step."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any, ClassVar

import param
from panel.custom import JSComponent


class StepGrid(JSComponent):
    """A row for each variable, with a button for each step and a list of what it may follow."""

    rows = param.List(doc="Each has a name, a price, a step from 1 or else 0, and what it follows.")

    _esm = (files(__package__) / "step_grid.js").read_text("utf-8")
    _stylesheets: ClassVar[list[str]] = [(files(__package__) / "step_grid.css").read_text("utf-8")]

    def __init__(self, receive: Callable[[Mapping[str, Any]], None]) -> None:
        super().__init__(margin=0, sizing_mode="stretch_width")
        self.on_msg(lambda event: receive(event.data))
