"""Run, Stop and progress for a background job."""

from collections.abc import Callable
from typing import Any

import panel as pn

from frugalfit.dashboard.background import Background
from frugalfit.dashboard.look import html, tag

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
        job: Background,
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
