"""Run, Stop and progress for a background job."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from frugalfit.dashboard.background import Background
from frugalfit.dashboard.look import html, tag

COMPILING = (
    "Compiling the engine for this computer. It takes up to half a minute, and later launches "
    "skip it."
)


class RunBar(pn.viewable.Viewer):
    """`start` starts the job, and `describe` says in plain text where it stands."""

    def __init__(
        self, job: Background, start: Callable[[], None], describe: Callable[[], str]
    ) -> None:
        super().__init__()
        self._job, self._describe = job, describe
        look = {"size": "small", "width": 68, "margin": 0, "align": "center"}
        self._run = pmui.Button(label="Run", on_click=lambda _: start(), **look)
        self._stop = pmui.Button(
            label="Stop", variant="outlined", on_click=lambda _: job.stop(), **look
        )
        self._status = html(align="center", margin=(0, 20, 0, 6))
        news = ["running", "fraction", "compiling", "place", "error"]
        job.param.watch(self.refresh, news, precedence=1)
        self.refresh()

    def refresh(self, *_: Any) -> None:
        job = self._job
        self._run.disabled, self._stop.disabled = job.running, not job.running
        bar = f'<div class="progress"><div style="width:{job.fraction:.0%}"></div></div>'
        waiting = f" Sharing the server: number {job.place} in the queue."
        text = self._describe() + waiting * (job.running and job.place > 0)
        status = tag("p", COMPILING if job.compiling else text, "caption")
        self._status.object = (
            tag("p", job.error, "error") if job.error else status + bar * job.running
        )

    def __panel__(self) -> pn.Row:
        parts = (self._run, self._stop, self._status)
        return pn.Row(*parts, sizing_mode="stretch_width", styles={"gap": "8px"}, min_height=30)
