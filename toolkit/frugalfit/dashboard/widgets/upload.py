"""Uploading a file. It stays in the session's memory, and a thread reads it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from io import BytesIO
from typing import Any, ClassVar

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import JSComponent

from frugalfit.dashboard.task import Task, job_of
from frugalfit.dashboard.widgets.layout import html, stack, tag
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.tables.disk import WORKBOOK_SUFFIXES
from frugalfit.tables.limits import MAX_UPLOAD_BYTES
from frugalfit.tables.workbooks import sheet_names

UPLOAD_MEGABYTES = MAX_UPLOAD_BYTES // 2**20
_DEFAULT_SHEET = {"Automatic": ""}
_DROPPER_CSS = """
:host { --accent: var(--panel-primary-color, #14639e) }
label {
  background: #8881; border: 1px dashed #888; border-radius: 8px; cursor: pointer; display: block;
  font-size: 14px; overflow-wrap: anywhere; padding: 22px 12px; text-align: center }
label:hover, label:has(:focus-visible), .over { background: #2b8acb22; border-color: var(--accent) }
b { color: var(--accent) }
input { height: 1px; opacity: 0; position: absolute; width: 1px }
"""


class Dropper(JSComponent):
    """Gathers a file piece by piece, and gives its bytes and name to `take`.

    Panel's own would decode a large file all at once, while every session waited.
    """

    piece_bytes = param.Integer(2_000_000, doc="The server closes a connection at 20 MB.")

    _esm = (files(__package__) / "dropper.js").read_text("utf-8")
    _stylesheets: ClassVar[list[str]] = [_DROPPER_CSS]

    def __init__(self, take: Callable[[bytes, str], None], refuse: Callable[[str], None]) -> None:
        super().__init__(margin=0, sizing_mode="stretch_width")
        self._take = take
        self._refuse = refuse
        self._pieces: dict[float, BytesIO] = {}
        """What has come of the latest file, under its id."""
        self.on_msg(lambda event: self.receive(**event.data))

    def receive(self, id: float, name: str, size: int, start: int, content: bytes | None) -> None:
        """Take a piece, and ask for the next, or with a start of 0 for no more."""
        if start == 0:
            self._pieces = {id: BytesIO()}
        if (file := self._pieces.pop(id, None)) is None:
            return  # Another file has taken its place.
        file.write(content or b"")
        if max(size, file.tell()) > MAX_UPLOAD_BYTES:
            self._refuse(f"{name} is larger than {UPLOAD_MEGABYTES} MB, the most for an upload.")
        elif content is None:
            self._refuse(f"The browser could not read {name}. Choose a file, not a folder.")
        elif file.tell() >= size:
            self._take(file.getvalue(), name)
        else:
            self._pieces[id] = file
        self._send_msg({"id": id, "start": file.tell() if self._pieces else 0})


@dataclass
class _UploadedFile:
    content: bytes
    name: str
    sheets: list[str] | None = None
    """Known once the thread has looked."""


class Upload(pn.viewable.Viewer):
    """A place to drop a file. `read` gets its bytes and name in a thread, and may refuse it.
    `take` then gets what was read, and says in a few lines what it did.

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
        self.dropper = Dropper(self._receive_file, self._refuse)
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

    def _receive_file(self, content: bytes, name: str) -> None:
        self._file = None
        self._chooser.objects = []
        self.sheet.value = ""
        self._file = _UploadedFile(content, name)
        self._start(self._file, name)

    def _refuse(self, reason: str) -> None:
        self.say(f"Not opened, and nothing has changed. {reason}", "error")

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
            self._refuse(self.reading.error)
        else:
            self.say(self._take(self.reading.value))

    def say(self, text: str, style: str = "caption") -> None:
        lines = "".join(tag("p", reworded(line), style) for line in text.splitlines())
        markup = f'<div role="status">{lines}</div>'
        self.status.param.update(object=markup, visible=bool(text))

    def __panel__(self) -> pn.Column:
        return self._layout
