"""Buttons, and groups of fields, as every page has them."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui


def button(label: str, act: Callable[[], None], **params: Any) -> pmui.Button:
    usual = {"variant": "outlined", "size": "small", "margin": 0, "align": "center"}
    return pmui.Button(
        label=label, on_click=lambda _: act(), sx={"whiteSpace": "nowrap"}, **usual | params
    )


def field_grid(*fields: Any) -> pn.Row:
    columns = "repeat(auto-fill, minmax(190px, 1fr))"
    styles = {"display": "grid", "grid-template-columns": columns, "gap": "14px 12px"}
    return pn.Row(*fields, sizing_mode="stretch_width", styles=styles)
