"""The download button."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

import panel as pn
import param
from panel.custom import JSComponent

from frugalfit.dashboard.state import State
from frugalfit.dashboard.task import error_message
from frugalfit.errors import InputError

T = TypeVar("T")

_CSS = """
button {
  --ink: var(--panel-primary-color, #14639e);
  align-items: center; background: none; border: 1px solid transparent; border-radius: 8px;
  color: var(--ink); cursor: pointer; display: flex; font: inherit; font-size: 12px;
  font-weight: 700; gap: 6px; height: 32px; padding: 0 8px; white-space: nowrap }
button:hover { background: color-mix(in srgb, var(--ink) 8%, transparent) }
.outlined { border-color: color-mix(in srgb, currentColor 50%, transparent) }
button.contained { background: var(--ink); color: var(--panel-on-primary-color, white) }
button:disabled { background: none; color: #8889; cursor: default }
svg { fill: currentColor; height: 17px; width: 17px }
circle { fill: none; stroke: currentColor; stroke-dasharray: 40 20; stroke-width: 3 }
[aria-busy=true] svg { animation: spin 1s linear infinite }
[aria-busy=true] path, [aria-busy=false] circle { display: none }
@keyframes spin { to { rotate: 1turn } }
"""


def require_current(thing: T | None) -> T:
    """Refuse a download that was clicked just after a change made it out of date."""
    if thing is None:
        raise InputError("That file is out of date. Download it when the new result is shown.")
    return thing


class Download(JSComponent):
    """A button that calls `content` in a thread when clicked. An error goes to `state.message`.

    Panel's own button cannot refuse, keeps each file in the page, and shows no wait.
    """

    label = param.String()
    filename = param.String()
    variant: param.Parameter[str] = param.Selector(objects=["outlined", "contained", "text"])
    disabled = param.Boolean(False)
    prints = param.Boolean(False, doc="Print the content, which is SVG, in place of saving it.")

    _stylesheets: ClassVar[list[str]] = [_CSS]
    _esm = """
    const ARROW = "M11 4h2v8h4l-5 5-5-5h4zM5 19h14v2H5z"
    const PRINTER = "M6 3h12v4H6zM2 8h20v9h-4v4H6v-4H2zm6 6v5h8v-5z"
    const ONE_PAGE = "body { margin: 0 } svg { display: block; height: 99vh; width: 100% }"

    async function print(file) {
      document.querySelector("iframe.printed")?.remove()
      const frame = Object.assign(document.createElement("iframe"), {className: "printed"})
      frame.style = "border: 0; height: 0; position: fixed; width: 0"
      frame.srcdoc = `<!DOCTYPE html><style>${ONE_PAGE}</style>${await new Blob([file]).text()}`
      frame.onload = () => frame.contentWindow.print()
      document.body.append(frame)
    }

    export function render({model}) {
      const button = document.createElement("button"), label = new Text()
      button.innerHTML = `<svg viewBox="0 0 24 24"><circle cx="12" cy="12" r="9"/>
        <path d="${model.prints ? PRINTER : ARROW}"/></svg>`
      button.append(label)
      let awaited = 0
      function draw() {
        label.data = model.label
        const {variant: className, disabled} = model
        Object.assign(button, {className, disabled, ariaBusy: String(awaited > 0)})
      }
      button.onclick = () => { awaited++; draw(); model.send_msg({}) }
      model.on("msg:custom", ({file}) => {
        if (!awaited) return  // the click was on another view of this button
        awaited--
        draw()
        if (!file) return
        if (model.prints) return print(file)
        const href = URL.createObjectURL(new Blob([file]))
        Object.assign(document.createElement("a"), {href, download: model.filename}).click()
        setTimeout(() => URL.revokeObjectURL(href), 60_000)
      })
      model.on(["label", "variant", "disabled"], draw)
      draw()
      return button
    }"""

    def __init__(
        self,
        label: str,
        filename: str,
        content: Callable[[], bytes | str],
        state: State | None = None,
        on_sent: Callable[[], None] | None = None,
        **params: Any,
    ) -> None:
        super().__init__(label=label, filename=filename, **{"margin": 0} | params)
        self._content = content
        self._state = state
        self._on_sent = on_sent
        self.on_msg(self._make)

    def content(self) -> bytes:
        """Write the file."""
        content = self._content()
        return content.encode() if isinstance(content, str) else content

    async def _make(self, _: Any) -> None:
        making = asyncio.get_running_loop().run_in_executor(None, self.content)
        await asyncio.wait([making])
        # Scheduled, it holds the page's lock, so the file goes out in order with other updates.
        pn.state.execute(partial(self._deliver, making), schedule=True)

    def _deliver(self, making: asyncio.Future[bytes]) -> None:
        file = None
        try:
            file = making.result()
        except Exception as error:
            reason = error_message(error)
            if self._state:
                self._state.message = reason
        self._send_msg({"file": file})
        if self._on_sent and file is not None:
            self._on_sent()
