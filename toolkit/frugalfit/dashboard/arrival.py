"""Waiting for a notebook's output to reach the browser, since earlier updates are lost."""

import time
from typing import Any

import panel as pn

_PATIENCE_SECONDS = 30
"""A notebook that is run with no browser never answers."""
_awaited: dict[int, float] = {}


class Beacon(pn.Spacer):
    """Takes no room. Wherever a notebook displays it, it notes when the output has arrived."""

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        if comm is not None:
            key = id(doc)
            _awaited[key] = time.monotonic() + _PATIENCE_SECONDS
            # A notebook sends no event when it is ready, but it does send the theme's changes.
            doc.on_change(lambda change: change.setter and _awaited.pop(key, None))
        return super()._get_model(doc, root, parent, comm)


def on_its_way() -> bool:
    """Whether a notebook has yet to show a page that was displayed."""
    return time.monotonic() < max(_awaited.values(), default=0)
