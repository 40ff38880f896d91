"""A table with a title, a caption and a CSV download."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

import pandas as pd
import panel as pn
import param

from frugalfit.dashboard.downloads import Download
from frugalfit.dashboard.look import TABLE_CSS, VEILABLE, html, stack, tag
from frugalfit.files.tables import to_csv


class Markup(str):
    """A cell's HTML, in which any user's text has been escaped. Other cells are plain text."""


class Column(NamedTuple):
    """How to show one column of a frame. With no `width` in pixels, it takes the room left."""

    key: str
    title: str
    text: Callable[[Any], str] = str
    width: int | None = None
    align: str = "right"


def wrapped(text: str) -> Markup:
    return Markup(tag("div", text, "wrapped"))


def one_line(text: str, style: str = "") -> Markup:
    """Cut short if need be, and whole in a tooltip."""
    return Markup(f'<span class="{style}" title="{escape(text)}">{escape(text)}</span>')


def share_bar(share: float) -> Markup:
    bar = f'<div><div style="width:{share:.0%}"></div></div>'
    return Markup(f'<div class="share"><span>{share:.0%}</span>{bar}</div>')


def grid(page_size: int | None = None, **params: Any) -> pn.widgets.Tabulator:
    """A Tabulator in the dashboard's look. Paging cannot be turned on once it is drawn, so a
    `page_size` always pages, and table.css hides the buttons while there is one page."""
    usual = {
        "show_index": False,
        "sortable": False,
        "selectable": False,
        "layout": "fit_columns",
        "theme": "simple",
        "sizing_mode": "stretch_width",
        "margin": 0,
        "pagination": "local" if page_size else None,
        "page_size": page_size,
        "configuration": {"columnDefaults": {"resizable": False}, "renderVertical": "basic"},
    }
    return pn.widgets.Tabulator(stylesheets=[TABLE_CSS], **usual | params)


def downloadable(
    title: pn.pane.HTML, body: Any, filename: str, frame: Callable[[], pd.DataFrame]
) -> pn.Column:
    """`body` under a heading, whose button downloads whatever `frame` gives at that moment."""
    download = Download(
        "CSV",
        f"{filename}.csv",
        lambda: to_csv(frame()),
        variant="text",
        margin=(-4, -6, -4, 6),
        styles=VEILABLE,
    )
    heading = pn.Row(title, download, sizing_mode="stretch_width")
    return stack(heading, body, gap=6, css_classes=[f"table-{filename}"])


class Table(pn.viewable.Viewer):
    """Shows chosen columns of a frame as text, and downloads all of them as they are.

    `on_click` receives the position of the clicked row.
    """

    def __init__(
        self,
        title: str,
        caption: str,
        filename: str,
        *,
        on_click: Callable[[int], None] | None = None,
        page_size: int | None = None,
    ) -> None:
        super().__init__()
        self.frame = pd.DataFrame()
        self._cells: dict[str, list[str]] = {}
        self._grid = grid(
            page_size, disabled=True, css_classes=["clickable"] if on_click else [], styles=VEILABLE
        )
        if on_click:
            self._grid.on_click(lambda event: on_click(event.row))
        heading = html(tag("h3", title) + tag("p", caption, "caption"))
        self._layout = downloadable(heading, self._grid, filename, lambda: self.frame)

    def show(self, frame: pd.DataFrame, columns: Sequence[Column], chosen: int = -1) -> None:
        """`chosen` is the position of a row to highlight."""
        self.frame = frame
        cells = {f"c{i}": _cells(frame[x.key], x.text) for i, x in enumerate(columns)}
        if 0 <= chosen < len(frame):
            cells["c0"][chosen] += '<i class="chosen"></i>'
        shown = dict(zip(cells, columns, strict=True))
        aligned = {field: column.align for field, column in shown.items()}
        layout = {
            "titles": {field: escape(column.title) for field, column in shown.items()},
            "widths": {field: column.width for field, column in shown.items() if column.width},
            "formatters": {field: {"type": "html"} for field in shown},
            "text_align": aligned,
            "header_align": aligned,
        }
        changes: dict[str, Any] = {}
        if any(getattr(self._grid, name) != x for name, x in layout.items()):
            # Each of these would rebuild all the columns, so only one is announced.
            with param.discard_events(self._grid):
                self._grid.param.update(**layout | {"titles": {}})
            changes["titles"] = layout["titles"]
        if cells != self._cells:
            self._cells, changes["value"] = cells, pd.DataFrame(cells, dtype=object)
        if changes:
            self._grid.param.update(**changes)

    def __panel__(self) -> pn.Column:
        return self._layout


def _cells(values: pd.Series, text: Callable[[Any], str]) -> list[str]:
    texts = map(text, values.tolist())
    return [str(cell) if isinstance(cell, Markup) else escape(cell) for cell in texts]
