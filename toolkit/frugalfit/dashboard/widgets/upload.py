"""Uploading a file. It stays in the session's memory, and a thread reads it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import panel as pn
import panel_material_ui as pmui

from frugalfit.dashboard.task import Task, job_of
from frugalfit.dashboard.widgets.layout import html, stack, tag
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.tables.disk import WORKBOOK_SUFFIXES
from frugalfit.tables.limits import MAX_UPLOAD_BYTES
from frugalfit.tables.workbooks import sheet_names

UPLOAD_MEGABYTES = MAX_UPLOAD_BYTES // 2**20
_CHUNK_BYTES = 2_000_000
"""Far below the 20 MB at which the server closes a connection, and quick to unpack."""
_DEFAULT_SHEET = {"The first large one": ""}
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


class _Dropper(pn.widgets.FileDropper):
    """Gathers a file piece by piece. Panel would join the pieces and decode them all at once, and
    every session would wait."""

    def _process_event(self, event: Any) -> None:
        if event.event_name != "upload_event":
            return
        piece = event.data
        if piece["chunk"] == 1:
            self._file_buffer = {piece["name"]: BytesIO()}
        if (file := self._file_buffer.get(piece["name"])) is None:
            return  # Another file has taken its place.
        file.write(piece["data"])
        if piece["chunk"] == piece["total_chunks"]:
            self._file_buffer = {}
            self.value = {piece["name"]: file.getvalue()}


@dataclass
class _UploadedFile:
    content: bytes
    name: str
    sheets: list[str] | None = None
    """Known once the thread has looked."""


class Upload(pn.viewable.Viewer):
    """A place to drop a file. `read` gets its bytes and name in a thread, and may refuse it.
    `take` then gets what was read, and says in a sentence what it did.

    A workbook with several sheets is kept, so that `sheet` can choose among them.
    """

    def __init__(
        self, name: str, read: Callable[[bytes, str], Any], take: Callable[[Any], str]
    ) -> None:
        super().__init__()
        self._read = read
        self._take = take
        self.reading = Task[Any](on_done=self._finish)
        self.status = html(visible=False)
        self.dropper = _Dropper(
            max_file_size=f"{UPLOAD_MEGABYTES}MB",
            chunk_size=_CHUNK_BYTES,
            # An empty list never reaches the browser, whose PDF preview then raises errors.
            previews=["image"],
            stylesheets=[_DROPPER_CSS],
            sizing_mode="stretch_width",
            min_height=80,
            margin=0,
        )
        self.sheet = pmui.Select(
            label="Sheet",
            options=_DEFAULT_SHEET,
            size="small",
            margin=(8, 0, 0, 0),
            sizing_mode="stretch_width",
        )
        self._chooser = stack(gap=0)
        self._file: _UploadedFile | None = None
        self.sheet.param.watch(self._choose_sheet, "value")
        self._layout = stack(
            self.dropper, self._chooser, self.status, gap=6, css_classes=[f"upload-{name}"]
        )
        self.dropper.param.watch(self._receive_file, "value")

    def _receive_file(self, event: Any) -> None:
        if event.new:
            name, content = event.new.popitem()
            self._file = None
            self._chooser.objects = []
            self.sheet.value = ""
            self._file = _UploadedFile(content, name)
            self._start(self._file, name)

    def _choose_sheet(self, event: Any) -> None:
        if file := self._file:
            self._start(file, f"{file.name}#{event.new}" if event.new else file.name)

    def _start(self, file: _UploadedFile, name: str) -> None:
        def read() -> Any:
            if file.sheets is None and name.lower().endswith(WORKBOOK_SUFFIXES):
                file.sheets = sheet_names(file.content, name)
            return self._read(file.content, name)

        self.say(f"Reading {name}…")
        self.reading.submit(partial(job_of, read))

    def _finish(self) -> None:
        if self._file and len(sheets := self._file.sheets or []) > 1:
            self.sheet.options = _DEFAULT_SHEET | {x: x for x in sheets}
            self._chooser.objects = [self.sheet]
        elif self._file:
            self._file.content = b""  # the task still refers to the file
            self._file = None
        if self.reading.error:
            self.say(f"Not opened, and nothing has changed. {self.reading.error}", "error")
        else:
            self.say(self._take(self.reading.value))

    def say(self, text: str, style: str = "caption") -> None:
        markup = f'<div role="status">{tag("p", reworded(text), style)}</div>'
        self.status.param.update(object=markup, visible=bool(text))

    def __panel__(self) -> pn.Column:
        return self._layout
