"""The base class and the controls that the Shrink page's views share."""

from collections.abc import Callable, Iterable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import Field, accessors, choice_field
from frugalfit.plots.measures import MEASURES


class ShrinkView(View):
    """A part of the Shrink page, drawn from its `fits` and `settings`."""

    def __init__(self, fits: ShrinkPageState) -> None:
        super().__init__(fits.state)
        self.fits = fits
        self.settings = fits.settings

    def field(self, name: str, widget: Any = None) -> Field:
        """Tie a widget, by default a drop-down list, to the setting of this name."""
        parameter = self.settings.param[name]
        read, write = accessors(self.settings, name)
        if widget is None:
            label = parameter.label or name
            field = choice_field(self.state, label, parameter.get_range(), read, write)
        else:
            field = Field(self.state, widget, read, write)
        self.follow(field.refresh, name, of=self.settings)
        return field


def slider(label: str, **params: Any) -> pmui.IntSlider:
    """A slider that does not show its value, since its owner does so in other units."""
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
