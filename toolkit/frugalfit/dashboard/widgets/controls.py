"""Buttons, grids of fields, and collapsible sections."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from frugalfit.dashboard.widgets.layout import icon, stack


def button(label: str, act: Callable[[], None], **params: Any) -> pmui.Button:
    usual = {"variant": "outlined", "size": "small", "margin": 0, "align": "center"}
    return pmui.Button(
        label=label, on_click=lambda _: act(), sx={"whiteSpace": "nowrap"}, **usual | params
    )


def field_grid(*fields: Any, width: int = 190) -> pn.Row:
    columns = f"repeat(auto-fill, minmax({width}px, 1fr))"
    styles = {"display": "grid", "grid-template-columns": columns, "gap": "14px 12px"}
    return pn.Row(*fields, sizing_mode="stretch_width", styles=styles)


_CLOSED = icon("M9 6l7 6-7 6z")
_OPEN = icon("M6 9l6 7 6-7z")


class Collapsible(pn.viewable.Viewer):
    """A section that opens at a click. Show it whole, or place its `button` and `body` apart.

    `build` makes the contents when it is first opened, which keeps a session cheap to start.
    """

    open = param.Boolean(False)

    def __init__(self, title: str, build: Callable[[], list[Any]]) -> None:
        super().__init__()
        self._build = build
        self.button = button(
            title,
            lambda: setattr(self, "open", not self.open),
            icon=_CLOSED,
            variant="text",
            align=("start", "center"),
            margin=(0, -6),
        )
        self.body = stack(gap=14, margin=(8, 0, 4, 0), visible=False)

    @param.depends("open", watch=True)
    def _toggle(self) -> None:
        self.button.icon = _OPEN if self.open else _CLOSED
        self.body.param.update(objects=self.body.objects or self._build(), visible=self.open)

    def __panel__(self) -> pn.Column:
        return stack(self.button, self.body, gap=0)
