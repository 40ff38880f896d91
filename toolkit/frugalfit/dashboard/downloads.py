"""The one download button."""

import asyncio
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import panel as pn
import panel_material_ui as pmui

from frugalfit.dashboard.background import explain
from frugalfit.dashboard.look import icon
from frugalfit.dashboard.state import State

_LOOK = {
    "icon": icon("M11 4h2v8h4l-5 5-5-5h4zM5 19h14v2H5z"),
    "variant": "outlined",
    "size": "small",
    "margin": 0,
}


class Download(pmui.FileDownload):
    """`content` writes the file in a thread, at the click. A refusal goes to the `state`'s page."""

    def __init__(
        self,
        label: str,
        filename: str,
        content: Callable[[], bytes],
        state: State | None = None,
        **params: Any,
    ) -> None:
        params = _LOOK | params
        variant = params.pop("variant")  # as an argument, it draws a false warning from Panel
        super().__init__(label=label, filename=filename, sx={"whiteSpace": "nowrap"}, **params)
        self.variant = variant
        self.content, self._state = content, state

    def _handle_click(self, event: Any = None) -> None:
        pn.state.execute(self._send)

    async def _send(self) -> None:
        # The browser saves a file only when `data` changes, which a second click would not do.
        # `loading` is not set: turned off at once, it can stick there and disable the button.
        self.data = None
        making = asyncio.get_running_loop().run_in_executor(None, self.content)
        await asyncio.wait([making])
        # Scheduled, it holds the page's lock, so the file goes out in order with other updates.
        pn.state.execute(partial(self._deliver, making), schedule=True)

    def _deliver(self, making: asyncio.Future[bytes]) -> None:
        try:
            self._sync_data(BytesIO(making.result()))
        except Exception as error:
            if self._state is None:
                raise
            self._state.message = explain(error)
