"""What Panel 1.9, the last for Python 3.11, lacks. On later versions these do nothing."""

import json
import time
from importlib.resources import files
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.core.property.descriptors import PropertyDescriptor
from panel.custom import JSComponent
from panel_material_ui.base import MaterialComponent

from frugalfit.dashboard.server.redraw_throttle import session_context
from frugalfit.runs.progress import in_notebook

_IN_USE = pn.__version__.startswith("1.9.")
_CODE_ADDRESS = "globalThis.frugalfitMaterial"
_get_model = MaterialComponent._get_model


def remember_defaults() -> None:
    """Bokeh works out and checks a default at each reading: a fifth of the cost of a session."""
    find, is_unstable = PropertyDescriptor._get_default, PropertyDescriptor.has_unstable_default
    constants = dict[Any, Any]()
    stability = dict[Any, bool]()

    def has_unstable_default(descriptor: Any, model: Any) -> bool:
        if (key := (descriptor, type(model))) not in stability:
            stability[key] = is_unstable(descriptor, model)
        return stability[key]

    def get_default(descriptor: Any, model: Any) -> Any:
        if descriptor.name in (model.themed_values() or ()):
            return find(descriptor, model)
        if (key := (descriptor, type(model))) in constants:
            return constants[key]
        value = find(descriptor, model)
        is_plain = isinstance(value, str | int | float | None)
        if is_plain and not has_unstable_default(descriptor, model):
            constants[key] = value
        return value

    if _IN_USE:
        PropertyDescriptor._get_default = get_default
        PropertyDescriptor.has_unstable_default = has_unstable_default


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


class BrowserPatches(JSComponent):
    """Takes no room. One on a page serves it all.

    A quick job's result tends to arrive while its page is being drawn.
    """

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")

    def __init__(self) -> None:
        super().__init__(margin=0, height=0)


_DISPLAY_TIMEOUT_SECONDS = 30
"""A notebook that is run with no browser never answers."""
_awaited: dict[str, float] = {}


class DisplayProbe(JSComponent):
    """Takes no room. Wherever a notebook displays it, it reports that the output has arrived."""

    _esm = "export function render({model}) { model.send_msg({}) }"

    def __init__(self) -> None:
        super().__init__(margin=0, height=0)
        self.on_msg(lambda _: _awaited.pop(self.name, None))

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        if comm is not None:
            _awaited[self.name] = time.monotonic() + _DISPLAY_TIMEOUT_SECONDS
        return super()._get_model(doc, root, parent, comm)


def awaiting_display() -> bool:
    """Whether a notebook has yet to show a page that was displayed."""
    return time.monotonic() < max(_awaited.values(), default=0)
