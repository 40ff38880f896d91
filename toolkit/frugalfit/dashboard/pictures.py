"""A picture with a title and a caption, redrawn in place."""

from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakMethod

import holoviews as hv
import numpy as np
import panel as pn
import param
from bokeh.models import DataRange1d

from frugalfit.dashboard.look import VEILABLE, html, stack, tag


class Picture(pn.viewable.Viewer):
    """Shows any function of `frugalfit.plots`. `on_tap` receives the x and y of a click."""

    def __init__(
        self, title: str, caption: str, on_tap: Callable[[float, float], None] | None = None
    ) -> None:
        super().__init__()
        self._kind: Hashable = None
        self._on_tap = on_tap
        self._pane = pn.pane.HoloViews(
            sizing_mode="stretch_width",
            linked_axes=False,
            margin=0,
            styles=VEILABLE | {"--bokeh-font-size": "13px"},
        )
        heading = html(tag("h3", title) + tag("p", caption, "caption"))
        self._layout = stack(heading, self._pane, gap=6)

    def show(self, drawing: hv.Overlay, kind: Hashable = None) -> None:
        """Drawings of one `kind` differ only in their layers' data, on axes of numbers that fit
        that data. Then only the data is sent, which costs a tenth as much and does not flicker."""
        hooks = [*drawing.opts.get("plot").kwargs.get("hooks", ()), _weakly(self._listen)]
        drawing.opts(hooks=hooks if kind is None else [*hooks, _fit_axes_to_data])
        same_kind, self._kind = kind is not None and kind == self._kind, kind
        if same_kind and all(_refill(plot, drawing) for plot, _ in self._pane._plots.values()):
            with param.discard_events(self._pane):
                self._pane.object = drawing  # for whenever the page is next rendered
        else:
            self._pane.object = drawing

    def _listen(self, plot: Any, _: Any) -> None:
        if on_tap := self._on_tap:
            plot.state.on_event("tap", lambda event: on_tap(event.x, event.y))

    def __panel__(self) -> pn.Column:
        return self._layout


def _weakly(hook: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    """HoloViews keeps options in a global store, from which a method would keep its whole
    session alive for ever."""
    method = WeakMethod(hook)
    return lambda plot, element: alive(plot, element) if (alive := method()) else None


def _fit_axes_to_data(plot: Any, _: Any) -> None:
    """The browser then rescales the axes by itself."""
    plot.state.x_range = DataRange1d(range_padding=0.06, syncable=False)
    plot.state.y_range = DataRange1d(range_padding=0.14, syncable=False)


def _refill(plot: Any, drawing: hv.Overlay) -> bool:
    """Put a drawing's data into a rendered plot, if it has the same layers and columns."""
    layers, subplots = drawing.values(), list(plot.subplots.values())
    if [type(x) for x in layers] != [type(x.current_frame) for x in subplots]:
        return False
    for layer, subplot in zip(layers, subplots, strict=True):
        data, source = subplot.get_data(layer, {}, {})[0], subplot.handles["source"]
        if data.keys() != source.data.keys():
            return False
        if not all(np.array_equal(data[name], source.data[name]) for name in data):
            source.data = data
    plot.push()
    return True
