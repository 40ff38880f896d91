"""Controls that several parts of the Shrink page use."""

from collections.abc import Callable, Iterable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from frugalfit.plots.shrinkage import MEASURES


def slider(label: str, **params: Any) -> pmui.IntSlider:
    """Its owner shows the value, in its own units."""
    sx = {"& .MuiSlider-markLabel": {"fontSize": 11}}
    look = {"margin": (0, 12), "sizing_mode": "stretch_width", "tooltips": False, "sx": sx}
    return pmui.IntSlider(label=label, show_value=False, **look | params)


class MeasureChoice(pn.viewable.Viewer):
    """Which column of a table a picture shows. `redraw` is called when the user picks another."""

    def __init__(self, redraw: Callable[[], None]) -> None:
        super().__init__()
        self.widget = pmui.Select(label="Show", size="small", margin=0, width=200)
        self._picked: str | None = None
        self._shown: str | None = None

        def pick(event: Any) -> None:
            if event.new != self._shown:
                self._picked = event.new
                redraw()

        self.widget.param.watch(pick, "value")

    def among(self, measures: Iterable[str], usual: str) -> str:
        """The measure to draw: the user's pick, for as long as it is on offer."""
        present = set(measures)
        options = {label: name for name, label in MEASURES.items() if name in present}
        self._shown = shown = self._picked if self._picked in present else usual
        self.widget.param.update(options=options, value=shown)
        return shown

    def __panel__(self) -> pmui.Select:
        return self.widget
