"""Buttons, collapsible sections, and the bar that runs and stops a task."""

from collections.abc import Callable, Sequence
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from frugalfit.dashboard.task import Task
from frugalfit.dashboard.widgets.layout import html, icon, stack, tag
from frugalfit.dashboard.widgets.messages import reworded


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


def _run_button(label: str, act: Callable[[], None], *classes: str) -> pn.widgets.Button:
    """Make a plain button. On Panel 1.9, a Material one that is briefly disabled can stay so."""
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
    """Run, Stop and a task's progress. `describe` gives the status in plain text.

    Of several tasks, it shows the first that is running, or else the first that has failed.
    """

    def __init__(
        self,
        task: Task[Any] | Sequence[Task[Any]],
        start: Callable[[], None],
        describe: Callable[[], str],
        stop: Callable[[], None] | None = None,
    ) -> None:
        super().__init__()
        self._tasks = [task] if isinstance(task, Task) else task
        self._describe = describe
        self._run = _run_button("Run", start, "filled")
        self._stop = _run_button("Stop", stop or self._tasks[0].stop)
        self._status = html(align="center", margin=(0, 20, 0, 6))
        news = ["running", "fraction", "compiling", "place", "error"]
        for each in self._tasks:
            each.param.watch(self.refresh, news)
        self.refresh()

    def refresh(self, *_: Any) -> None:
        task = max(self._tasks, key=lambda x: (x.running, bool(x.error)))
        self._run.disabled = task.running
        self._stop.disabled = not task.running
        bar = f'<div class="progress"><div style="width:{task.fraction:.0%}"></div></div>'
        waiting = f" Sharing the server: number {task.place} in the queue."
        text = self._describe() + waiting * (task.running and task.place > 0)
        status = tag("p", COMPILING if task.compiling else text, "caption if-current")
        status += tag("p", "Out of date: applying your edit…", "caption if-stale")
        self._status.object = (
            tag("p", reworded(task.error), "error") if task.error else status + bar * task.running
        )

    def __panel__(self) -> pn.Row:
        parts = (self._run, self._stop, self._status)
        room = {"sizing_mode": "stretch_width", "min_width": 330, "min_height": 30}
        return pn.Row(*parts, styles={"gap": "8px"}, **room)
