"""Buttons, and groups of fields, as every page has them."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from frugalfit.dashboard.task import Task
from frugalfit.dashboard.widgets.layout import html, icon, stack, tag


def button(label: str, act: Callable[[], None], **params: Any) -> pmui.Button:
    usual = {"variant": "outlined", "size": "small", "margin": 0, "align": "center"}
    return pmui.Button(
        label=label, on_click=lambda _: act(), sx={"whiteSpace": "nowrap"}, **usual | params
    )


def field_grid(*fields: Any) -> pn.Row:
    columns = "repeat(auto-fill, minmax(190px, 1fr))"
    styles = {"display": "grid", "grid-template-columns": columns, "gap": "14px 12px"}
    return pn.Row(*fields, sizing_mode="stretch_width", styles=styles)


_CLOSED, _OPEN = icon("M9 6l7 6-7 6z"), icon("M6 9l6 7 6-7z")


class Collapsible(pn.viewable.Viewer):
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


COMPILING = (
    "Compiling the engine for this computer. It takes up to half a minute, and later launches "
    "skip it."
)
_BUTTON_CSS = """
:host .bk-btn.bk-btn-default {
  background: none; border: 1px solid currentColor; border-radius: 8px; box-shadow: none;
  color: var(--panel-primary-color, #14639e) !important; font: inherit; font-size: 12px;
  font-weight: 700; opacity: 1; padding: 0; text-transform: none }
:host(.filled) .bk-btn.bk-btn-default:enabled {
  background: var(--panel-primary-color, #14639e); border: none;
  color: var(--panel-on-primary-color, white) !important }
:host .bk-btn.bk-btn-default:disabled { border-color: #8884; color: #8889 !important }
"""


def _button(label: str, act: Callable[[], None], *classes: str) -> pn.widgets.Button:
    """On Panel 1.9, a Material button that is disabled for a moment can stay so."""
    return pn.widgets.Button(
        label=label,
        on_click=lambda _: act(),
        css_classes=list(classes),
        stylesheets=[_BUTTON_CSS],
        width=68,
        height=32,
        margin=0,
        align="center",
    )


class RunBar(pn.viewable.Viewer):
    """`start` starts the job, and `describe` says in plain text where it stands."""

    def __init__(
        self,
        job: Task[Any],
        start: Callable[[], None],
        describe: Callable[[], str],
        stop: Callable[[], None] | None = None,
    ) -> None:
        super().__init__()
        self._job = job
        self._describe = describe
        self._run, self._stop = _button("Run", start, "filled"), _button("Stop", stop or job.stop)
        self._status = html(align="center", margin=(0, 20, 0, 6))
        news = ["running", "fraction", "compiling", "place", "error"]
        job.param.watch(self.refresh, news, precedence=1)
        self.refresh()

    def refresh(self, *_: Any) -> None:
        job = self._job
        self._run.disabled = job.running
        self._stop.disabled = not job.running
        bar = f'<div class="progress"><div style="width:{job.fraction:.0%}"></div></div>'
        waiting = f" Sharing the server: number {job.place} in the queue."
        text = self._describe() + waiting * (job.running and job.place > 0)
        status = tag("p", COMPILING if job.compiling else text, "caption")
        self._status.object = (
            tag("p", job.error, "error") if job.error else status + bar * job.running
        )

    def __panel__(self) -> pn.Row:
        parts = (self._run, self._stop, self._status)
        room = {"sizing_mode": "stretch_width", "min_width": 330, "min_height": 30}
        return pn.Row(*parts, styles={"gap": "8px"}, **room)
