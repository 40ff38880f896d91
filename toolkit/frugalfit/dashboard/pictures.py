"""A picture with a title and a caption, redrawn in place."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any
from weakref import WeakMethod

import holoviews as hv
import numpy as np
import panel as pn
import param
from bokeh.models import DataRange1d

from frugalfit.dashboard.look import VEILABLE, html, stack, tag
from frugalfit.plots.style import Columns


class _Pane(pn.pane.HoloViews):
    """Rendered plots get their data directly, so `object` catches up only for a new rendering."""

    priority = 0
    latest: Callable[[], hv.Overlay] | None = None

    def _get_model(self, *arguments: Any, **options: Any) -> Any:
        if self.latest:
            with param.discard_events(self):
                self.object, self.latest = self.latest(), None
        return super()._get_model(*arguments, **options)


class Picture(pn.viewable.Viewer):
    """Shows any function of `frugalfit.plots`. `on_tap` receives the x and y of a click."""

    def __init__(
        self, title: str, caption: str, on_tap: Callable[[float, float], None] | None = None
    ) -> None:
        super().__init__()
        self._kind: Hashable = None
        self._on_tap = on_tap
        self._pane = _Pane(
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
        self.refill(lambda plot: _columns(plot, drawing), lambda: drawing, kind)

    def refill(
        self,
        layers: Sequence[Columns] | Callable[[Any], Sequence[Columns]],
        draw: Callable[[], hv.Overlay],
        kind: Hashable,
    ) -> None:
        """As `show`, given the data of each layer, so that `draw` is seldom needed."""
        pane = self._pane
        same_kind, self._kind = kind is not None and kind == self._kind, kind
        with pn.io.unlocked():  # or a picture's new data can overtake the picture
            if same_kind and all(
                _fill(plot, layers(plot) if callable(layers) else layers)
                for plot, _ in pane._plots.values()
            ):
                pane.latest = lambda: self._hooked(draw())
            else:
                pane.latest = None
                pane.object = self._hooked(draw())

    def _hooked(self, drawing: hv.Overlay) -> hv.Overlay:
        hooks = [*drawing.opts.get("plot").kwargs.get("hooks", ()), _weakly(self._listen)]
        return drawing.opts(hooks=hooks if self._kind is None else [*hooks, _fit_axes_to_data])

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


def _columns(plot: Any, drawing: hv.Overlay) -> list[Columns]:
    """A drawing's data as a rendered plot would hold it, or nothing if their layers differ."""
    layers, subplots = drawing.values(), list(plot.subplots.values())
    if [type(x) for x in layers] != [type(x.current_frame) for x in subplots]:
        return []
    return [x.get_data(layer, {}, {})[0] for layer, x in zip(layers, subplots, strict=True)]


def _fill(plot: Any, layers: Sequence[Columns]) -> bool:
    """Put data into a rendered plot, if it has the same layers and columns."""
    sources = [subplot.handles["source"] for subplot in plot.subplots.values()]
    if [x.keys() for x in layers] != [x.data.keys() for x in sources]:
        return False
    for data, source in zip(layers, sources, strict=True):
        if not all(np.array_equal(data[name], source.data[name]) for name in data):
            source.data = data
    plot.push()
    return True
