"""Waiting for a notebook's output to reach the browser, since earlier updates are lost."""

import time
from typing import Any

from panel.custom import JSComponent

_PATIENCE_SECONDS = 30
"""A notebook that is run with no browser never answers."""
_awaited: dict[int, float] = {}


class Beacon(JSComponent):
    """Takes no room. Wherever a notebook displays it, it notes when the output has arrived."""

    # In a notebook Panel sends every update straight back to the kernel. The echo of a whole page
    # passes Jupyter's limit on a message, which closes the connection.
    _esm = """
    export function render({view}) {
      for (const link of view.model.document.roots().filter((root) => root._document_changed)) {
        const send = link._document_changed.bind(link)
        link._document_changed = (event) => event.sync === false || send(event)
      }
    }"""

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
