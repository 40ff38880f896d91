"""Workarounds for faults and costs in Panel, above all in 1.9, the last for Python 3.11."""

import json
import time
import warnings
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.core.property.descriptors import PropertyDescriptor
from bokeh.util.warnings import BokehUserWarning
from panel.custom import JSComponent
from panel.io import location, resources
from panel_material_ui.base import DIST_PATH, MaterialComponent

from frugalfit.dashboard.server.redraw_throttle import session_context
from frugalfit.runs.progress import in_notebook

_IS_PANEL_1_9 = pn.__version__.startswith("1.9.")
_CODE_ADDRESS = "globalThis.frugalfitMaterial"
_get_model = MaterialComponent._get_model
_patch_stylesheet = resources.patch_stylesheet


def accept_any_address() -> None:
    """Let Panel read an IPv6 host, or a link with a second "?". It splits both naively."""
    read = location._get_location_params

    def read_location(protocol: str | None, host: str | None, uri: str | None) -> Any:
        path, mark, query = (uri or "").partition("?")
        # The browser reports its own host as soon as it connects.
        host = "localhost" if host and host.startswith("[") else host
        return read(protocol, host, path + mark + query.replace("?", "%3F"))

    location._get_location_params = read_location


def remember_defaults() -> None:
    """Cache Bokeh's defaults. Working them out at each reading is a fifth of a session's cost."""
    find = PropertyDescriptor._get_default
    is_unstable = PropertyDescriptor.has_unstable_default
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

    if _IS_PANEL_1_9:
        PropertyDescriptor._get_default = get_default
        PropertyDescriptor.has_unstable_default = has_unstable_default


def ignore_resent_models() -> None:
    """Keep a harmless warning out of the log, as Panel does in some notebooks.

    Bokeh's browser end sends a newly drawn component back whole with its first click. The server
    then uses the one that it has, and warns.
    """
    warnings.filterwarnings("ignore", "reference already known", BokehUserWarning)


def keep_stylesheets_local() -> None:
    """Stop Panel from pointing a page's shared stylesheets at its CDN.

    It does so whenever it updates a component that has just been taken off the page.
    """
    if _IS_PANEL_1_9:
        resources.patch_stylesheet = pn.reactive.patch_stylesheet = _patch_for_this_page


def _patch_for_this_page(stylesheet: Any, dist_url: str) -> None:
    variables = pn.state.curdoc.template_variables if pn.state.curdoc else {}
    _patch_stylesheet(stylesheet, variables.get("dist_url", dist_url))


def page_css() -> str:
    """Keep Material's spinner from dimming the answer, and ask for the Latin fonts first.

    Its own list of fonts has the browser try nine alphabets, and lay the page out after each.
    """
    # The cover stays, unseen: Panel loses what a click draws before the page is ready.
    rules = ["#loader { background: none; cursor: progress } #loader .spinner { display: none }"]
    folder = f"{pn.state.rel_path or '.'}/static/extensions/panel-material-ui"
    for weight in (400, 700):
        for file in DIST_PATH.glob(f"roboto-latin-{weight}-normal-*.woff2"):
            face = f"font-family: Roboto; font-weight: {weight}; src: url({folder}/{file.name})"
            rules.append(f"@font-face {{ {face} }}")
    return "\n".join(rules)


def share_material_code() -> None:
    """Send a notebook the Material widgets' 1.5 MB of code once, and not with each widget."""
    if _IS_PANEL_1_9 and in_notebook() and not session_context():
        from IPython.display import publish_display_data

        code = (DIST_PATH / "panel-material-ui.bundle.js").read_text("utf-8")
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
    """Runs panel_patches.js in the browser. It takes no room, and one serves a whole page.

    The script makes a widget that is still being drawn keep an update, which Panel would
    lose. A quick job's result tends to arrive just then.
    """

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    _esm = _esm.replace("IS_PANEL_1_9", json.dumps(_IS_PANEL_1_9))

    def __init__(self) -> None:
        super().__init__(margin=0, height=0)


_DISPLAY_TIMEOUT_SECONDS = 30
"""A notebook that is run with no browser never answers."""
_awaited: dict[str, float] = {}


class DisplayProbe(JSComponent):
    """Reports when a notebook's output has reached the browser, since earlier updates are lost."""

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
