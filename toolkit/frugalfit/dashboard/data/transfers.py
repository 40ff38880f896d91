"""Files on their way in. They stay in the session's memory, and a thread reads them."""

from collections.abc import Callable
from typing import Any

import panel as pn

from frugalfit.dashboard.background import Background
from frugalfit.dashboard.data.desk import job_of
from frugalfit.dashboard.look import html, stack, tag
from frugalfit.studies.limits import MAX_UPLOAD_BYTES

UPLOAD_MEGABYTES = MAX_UPLOAD_BYTES // 2**20
_CHUNK_BYTES = 2_000_000
"""Far below the 20 MB at which the server closes a connection, and quick to unpack."""
_DROPPER_CSS = """
.bk-input.filepond--root { background: none; margin: 0; padding: 0; font-size: 16px }
.bk-input.filepond--root .filepond--drop-label { background: none; color: inherit }
.filepond--drop-label, .filepond--drop-label label { cursor: pointer !important }
.filepond--list-scroller { mask: none !important; overflow: visible !important }
.filepond--panel-root { background: #8881 }
.filepond--root { border-radius: 8px; outline: 1px dashed #888; outline-offset: -1px }
.filepond--label-action { color: var(--panel-primary-color); font-weight: 700 }
/* A file that has been sent shows as a success even if refused, and hides the way to another. */
.filepond--root:has([data-filepond-item-state="processing-complete"]) {
  .filepond--list-scroller { opacity: 0; pointer-events: none }
  .filepond--drop-label {
    opacity: 1 !important; pointer-events: auto !important; transform: none !important;
    visibility: visible !important; z-index: 7 }
}
"""


class Upload(pn.viewable.Viewer):
    """A place to drop a file. `read` gets its bytes and name in a thread, and may refuse it.
    `take` then gets what was read, and says in a sentence what it did."""

    def __init__(
        self, name: str, read: Callable[[bytes, str], Any], take: Callable[[Any], str]
    ) -> None:
        super().__init__()
        self._read, self._take, self.reading = read, take, Background()
        self.status = html(visible=False)
        self.dropper = pn.widgets.FileDropper(
            max_file_size=f"{UPLOAD_MEGABYTES}MB",
            chunk_size=_CHUNK_BYTES,
            previews=[],
            stylesheets=[_DROPPER_CSS],
            sizing_mode="stretch_width",
            min_height=80,
            margin=0,
        )
        self._layout = stack(self.dropper, self.status, gap=6, css_classes=[f"upload-{name}"])
        self.dropper.param.watch(self._arrive, "value")
        self.reading.param.watch(self._finish, "running")

    def _arrive(self, event: Any) -> None:
        if event.new:
            name, content = event.new.popitem()
            # Panel decodes text only if it is strict UTF-8, so this gives back the very bytes.
            content = content.encode() if isinstance(content, str) else content
            self.say(f"Reading {name}…")
            self.reading.start(job_of(self._read, content, name))

    def _finish(self, _: Any) -> None:
        if self.reading.running:
            return
        if self.reading.error:
            self.say(f"Not opened, and nothing has changed. {self.reading.error}", "error")
        else:
            self.say(self._take(self.reading.value))

    def say(self, text: str, style: str = "caption") -> None:
        markup = f'<div role="status">{tag("p", text, style)}</div>'
        self.status.param.update(object=markup, visible=bool(text))

    def __panel__(self) -> pn.Column:
        return self._layout
