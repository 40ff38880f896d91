"""What Panel 1.9, the last for Python 3.11, lacks. On later versions these do nothing."""

import json
from importlib.resources import files
from typing import Any

import panel as pn
from bokeh.server.views.ws import WSHandler
from panel_material_ui.base import MaterialComponent

from frugalfit.dashboard.sessions import session_context
from frugalfit.runs.bars import in_notebook

_IN_USE = pn.__version__.startswith("1.9.")
_CODE_ADDRESS = "globalThis.frugalfitMaterial"
_open, _get_model = WSHandler.open, MaterialComponent._get_model


def send_with_no_delay() -> None:
    """As the server's later option `websocket_nodelay`."""

    def open_socket(handler: Any) -> None:
        handler.set_nodelay(True)
        _open(handler)

    if _IN_USE:
        WSHandler.open = open_socket


def share_material_code() -> None:
    """In a notebook, every Material widget would bring its own copy of their 1.5 MB of code."""
    if _IN_USE and in_notebook() and not session_context():
        from IPython.display import publish_display_data

        code = (files("panel_material_ui") / "dist/panel-material-ui.bundle.js").read_text("utf-8")
        blob = f"new Blob([{json.dumps(code)}], {{type: 'text/javascript'}})"
        script = f"{_CODE_ADDRESS} ??= URL.createObjectURL({blob})"
        publish_display_data({"application/javascript": script})
        MaterialComponent._get_model = _get_light_model


def _get_light_model(
    widget: Any, doc: Any, root: Any = None, parent: Any = None, comm: Any = None
) -> Any:
    model = _get_model(widget, doc, root, parent, comm)
    if comm is not None and model.bundle:
        model.esm = f"export default (await import({_CODE_ADDRESS})).default"
    return model
