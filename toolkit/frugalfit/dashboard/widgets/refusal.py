"""A place for the reason why an edit was refused, beside controls that have none of their own."""

from contextlib import AbstractContextManager
from typing import Any

import panel as pn

from frugalfit.dashboard.state import State
from frugalfit.dashboard.widgets.layout import html, tag
from frugalfit.dashboard.widgets.messages import refusal_text

_IN_VIEW = {"position": "sticky", "top": "8px", "z-index": "5"}
"""The controls may be far down a long list."""


class Refusal(pn.viewable.Viewer):
    """Shows the refusal of an edit that is made under `reporting`, until the next edit."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self.text = ""
        self._state = state
        self._pane = html(visible=False, styles=_IN_VIEW)
        state.param.watch(lambda _: self.show(""), "study")

    def reporting(self) -> AbstractContextManager[None]:
        self.show("")
        return self._state.edits.reporting(self.show)

    def show(self, reason: str) -> None:
        self.text = reason and refusal_text(reason)
        markup = f'<div role="alert">{tag("p", self.text, "error")}</div>'
        self._pane.param.update(object=markup * bool(reason), visible=bool(reason))

    def __panel__(self) -> Any:
        return self._pane
