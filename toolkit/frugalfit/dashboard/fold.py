"""Settings that stay folded away."""

from collections.abc import Callable
from typing import Any

import panel as pn
import param

from frugalfit.dashboard.controls import button
from frugalfit.dashboard.look import icon, stack

_CLOSED, _OPEN = icon("M9 6l7 6-7 6z"), icon("M6 9l6 7 6-7z")


class Fold(pn.viewable.Viewer):
    """`build` makes the contents at the first unfolding, which keeps a session cheap to open.

    Show it whole, or place its `button` and `body` apart.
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
    def _turn(self) -> None:
        self.button.icon = _OPEN if self.open else _CLOSED
        self.body.param.update(objects=self.body.objects or self._build(), visible=self.open)

    def __panel__(self) -> pn.Column:
        return stack(self.button, self.body, gap=0)
