"""Waiting for a notebook's output to reach the browser, since earlier updates are lost."""

import time
from typing import Any

from panel.custom import JSComponent

_PATIENCE_SECONDS = 30
"""A notebook that is run with no browser never answers."""
_awaited: dict[str, float] = {}


class Beacon(JSComponent):
    """Takes no room. Wherever a notebook displays it, it reports that the output has arrived."""

    _esm = "export function render({model}) { model.send_msg({}) }"

    def __init__(self) -> None:
        super().__init__(margin=0, height=0)
        self.on_msg(lambda _: _awaited.pop(self.name, None))

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        if comm is not None:
            _awaited[self.name] = time.monotonic() + _PATIENCE_SECONDS
        return super()._get_model(doc, root, parent, comm)


def on_its_way() -> bool:
    """Whether a notebook has yet to show a page that was displayed."""
    return time.monotonic() < max(_awaited.values(), default=0)
