"""A picture with a title and a caption, redrawn in place."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any
from weakref import WeakMethod

import holoviews as hv
import numpy as np
import panel as pn
from bokeh.models import DataRange1d
from holoviews.core.data import disable_pipeline

from frugalfit.dashboard.server.redraw_throttle import (
    draw_after_answers,
    other_sessions_wait,
    page_is_loading,
)
from frugalfit.dashboard.widgets.layout import RESULT_STYLES, heading, html, scrolling, stack
from frugalfit.plots.style import Columns


class Picture(pn.viewable.Viewer):
    """Shows any function of `frugalfit.plots`. `on_tap` receives the x and y of a click.

    Below `least_width` pixels it scrolls. Without `fit_axes`, each drawing given to `show` must
    state its `height` and `ylim`, and keeps them.
    """

    def __init__(
        self,
        title: str,
        caption: str,
        on_tap: Callable[[float, float], None] | None = None,
        least_width: int = 0,
        fit_axes: bool = True,
    ) -> None:
        super().__init__()
        self._kind: Hashable = None
        self._on_tap = on_tap
        self._fit_axes = fit_axes
        self._draw: Callable[[], hv.Overlay] | None = None
        self._plots: list[Any] = []
        self._pane = pn.pane.HoloViews(
            sizing_mode="stretch_width",
            linked_axes=False,
            margin=0,
            styles=RESULT_STYLES | {"--bokeh-font-size": "13px"},
        )
        body = scrolling(self._pane, least_width) if least_width else self._pane
        self._layout = stack(html(heading(title, caption)), body, gap=6)

    def show(self, drawing: hv.Overlay, kind: Hashable = None) -> None:
        """Show a drawing in place of the last.

        Drawings of one `kind` differ only in their layers' data, on numeric axes that fit that
        data. Then only the data is sent, which costs a tenth as much and does not flicker.
        """
        self.refill(lambda plot: _columns(plot, drawing), lambda: drawing, kind)
        if not self._fit_axes:
            options = drawing.opts.get("plot").kwargs
            self._pane.height = options["height"]
            low, high = options["ylim"]
            for plot in self._plots:
                plot.state.y_range.update(start=low, end=high, reset_start=low, reset_end=high)
                plot.push()

    def refill(
        self,
        layers: Sequence[Columns] | Callable[[Any], Sequence[Columns]],
        draw: Callable[[], hv.Overlay],
        kind: Hashable,
    ) -> None:
        """As `show`, given the data of each layer, so that `draw` is seldom needed."""
        same_kind = kind is not None and kind == self._kind
        self._kind = kind
        is_first = self._draw is None
        self._draw = cache(draw)
        if is_first and (page_is_loading() or other_sessions_wait()):
            draw_after_answers(self._render)
        elif is_first or self._pane.object is not None:
            with pn.io.unlocked():  # or a picture's new data can overtake the picture
                if same_kind and all(
                    _fill(x, layers(x) if callable(layers) else layers) for x in self._plots
                ):
                    self._pane.object.reset()  # a later rendering then asks for the latest drawing
                else:
                    self._render()

    def _render(self) -> None:
        self._plots = []
        with disable_pipeline():  # pictures need no history, and it is slow to keep
            self._pane.object = hv.DynamicMap(_weakly(self._latest))

    def _latest(self) -> hv.Overlay:
        assert self._draw is not None
        drawing = self._draw()
        hooks = [*drawing.opts.get("plot").kwargs.get("hooks", ()), _weakly(self._adopt)]
        if self._kind is not None and self._fit_axes:
            hooks.append(_fit_axes_to_data)
        return drawing.opts(hooks=hooks, clone=True)

    def _adopt(self, plot: Any, _: Any) -> None:
        self._plots = [*(x for x in self._plots if x.state.document), plot]
        figure = plot.state
        for part in (figure, figure.title, *figure.axis, *figure.grid):
            part.syncable = False  # or the browser reports each colour and size that it gives them
        if on_tap := self._on_tap:
            figure.on_event("tap", lambda event: on_tap(event.x, event.y))

    def __panel__(self) -> pn.Column:
        return self._layout


def _weakly(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a method in a weak reference. HoloViews keeps hooks in a global store, from which a
    method would keep its whole session alive."""
    method = WeakMethod(hook)
    return lambda *arguments: alive(*arguments) if (alive := method()) else None


def _fit_axes_to_data(plot: Any, _: Any) -> None:
    """Let the browser rescale the axes whenever the data change."""
    plot.state.x_range = DataRange1d(range_padding=0.06, syncable=False)
    plot.state.y_range = DataRange1d(range_padding=0.14, syncable=False)


def _columns(plot: Any, drawing: hv.Overlay) -> list[Columns]:
    """A drawing's data as a rendered plot would hold it, or nothing if their layers differ."""
    layers = drawing.values()
    subplots = list(plot.subplots.values())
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
