"""The scripts that a notebook's output needs, with no network and one copy of each."""

import json
import sys
from importlib.resources import files
from typing import Any

from panel.models import esm
from panel_material_ui.base import MaterialComponent

from frugalfit.dashboard.look import load_extensions
from frugalfit.dashboard.sessions import session_context

_ADDRESS = "globalThis.frugalfitMaterial"


def load_scripts() -> None:
    """Call this before anything is displayed."""
    load_extensions()
    ipython = sys.modules.get("IPython")
    in_notebook = ipython and hasattr(ipython.get_ipython(), "kernel") and not session_context()
    if in_notebook and not hasattr(esm, "ESMBundle"):
        _share_material_code()


def _share_material_code() -> None:
    """Panel 1.9 gives every Material widget its own copy of their 1.5 MB of code."""
    from IPython.display import publish_display_data

    code = (files("panel_material_ui") / "dist/panel-material-ui.bundle.js").read_text("utf-8")
    blob = f"new Blob([{json.dumps(code)}], {{type: 'text/javascript'}})"
    publish_display_data({"application/javascript": f"{_ADDRESS} ??= URL.createObjectURL({blob})"})
    MaterialComponent._get_model = _light_model


_full_model = MaterialComponent._get_model


def _light_model(
    self: Any, doc: Any, root: Any = None, parent: Any = None, comm: Any = None
) -> Any:
    model = _full_model(self, doc, root, parent, comm)
    if comm is not None and model.bundle:
        model.esm = f"export default (await import({_ADDRESS})).default"
    return model
