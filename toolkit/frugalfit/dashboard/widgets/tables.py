"""A table with a title, a caption and a CSV download."""

import math
from collections.abc import Callable, Collection, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import panel as pn
import param

from frugalfit.dashboard.widgets.downloads import Download
from frugalfit.dashboard.widgets.formatting import amount
from frugalfit.dashboard.widgets.layout import RESULT_STYLES, TABLE_CSS, heading, html, stack, tag
from frugalfit.files.tables import to_csv
from frugalfit.plots.style import with_unit
from frugalfit.studies.study import Study
from frugalfit.tables.cells import label_of

_DIGIT_PIXELS = 7.4
_PADDING_PIXELS = 14


class Markup(str):
    """A cell's HTML, in which any user's text has been escaped. Other cells are plain text."""


class TableColumn(NamedTuple):
    """How to show one column of a frame. With no `width` in pixels, it takes the room left.
    A column that is aligned right grows beyond its width, so that no figure is cut short."""

    key: str
    title: str
    text: Callable[[Any], str] = str
    width: int | None = None
    align: str = "right"


def money_column(key: str, title: str, study: Study) -> TableColumn:
    title = with_unit(title, study)
    return TableColumn(key, title, amount, 22 + 6 * len(title))


def wrapped(text: str, aside: str = "") -> Markup:
    """Make a cell that wraps onto as many lines as it needs, and ends with `aside` in grey."""
    more = f" {tag('span', aside, 'muted')}" * bool(aside)
    breakable = escape(text).replace("_", "_<wbr>")
    return Markup(f'<div class="wrapped">{breakable}{more}</div>')


def one_line(text: str, style: str = "") -> Markup:
    """Make a cell of one line, with the whole text in a tooltip."""
    return Markup(f'<span class="{style}" title="{escape(text)}">{escape(text)}</span>')


def share_bar(share: float) -> Markup:
    if math.isnan(share):
        return Markup()
    bar = f'<div><div style="width:{share:.0%}"></div></div>'
    return Markup(f'<div class="share"><span>{share:.0%}</span>{bar}</div>')


class _Grid(pn.widgets.Tabulator):
    # Material restyles a table whose theme is its default, so "simple" must not be that.
    theme: param.Parameter[str] = param.Selector(default="default")

    def _patch(self, patch: Any) -> None:
        if not self._models:
            # Panel patches only what is on screen, and would show the old cells when next drawn.
            self._processed, self._data = self._get_data()
        super()._patch(patch)

    def _get_data(self) -> tuple[Any, dict[str, np.ndarray]]:
        """Our cells are all text. Bokeh's general conversion is slow, and makes pandas warn."""
        frame = self.value
        if frame is None:
            return [], {}
        cells = {name: frame[name].to_numpy(object, copy=True) for name in frame}
        return frame, {"index": np.arange(len(frame)), **cells}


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
    return _Grid(stylesheets=[TABLE_CSS], **usual | params)


def refill(table: pn.widgets.Tabulator, cells: dict[str, list[str]]) -> None:
    """Put text into a grid. If its rows keep their names, only changed cells are sent."""
    old = table.value
    if old is None or old["name"].tolist() != cells["name"]:
        table.value = pd.DataFrame(cells, dtype=object)
        return
    patches = {
        column: [(row, new) for row, new in enumerate(texts) if new != old[column].iat[row]]
        for column, texts in cells.items()
    }
    if patches := {column: changes for column, changes in patches.items() if changes}:
        table.patch(patches)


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
        styles=RESULT_STYLES,
    )
    top = pn.Row(title, download, sizing_mode="stretch_width")
    return stack(top, body, gap=6, css_classes=[f"table-{filename}"])


class DataTable(pn.viewable.Viewer):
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
        self._chosen = -1
        self._grid = grid(
            page_size,
            disabled=True,
            css_classes=["clickable"] if on_click else [],
            styles=RESULT_STYLES,
        )
        if on_click:
            self._grid.on_click(lambda event: on_click(event.row))
        self._layout = downloadable(
            html(heading(title, caption)), self._grid, filename, lambda: self.frame
        )

    def show(
        self,
        frame: pd.DataFrame,
        columns: Sequence[TableColumn],
        chosen: int = -1,
        whole: pd.DataFrame | None = None,
    ) -> None:
        """Show a frame. `chosen` is a row to highlight, and `whole` another frame to download."""
        self.frame = frame if whole is None else whole
        cells = {f"c{i}": _cells(frame[x.key], x.text) for i, x in enumerate(columns)}
        shown = dict(zip(cells, columns, strict=True))
        widths = {field: _width(x, cells[field]) for field, x in shown.items() if x.width}
        if 0 <= chosen < len(frame):
            cells["c0"][chosen] += '<i class="chosen"></i>'
        aligned = {field: column.align for field, column in shown.items()}
        layout = {
            "titles": {field: escape(column.title) for field, column in shown.items()},
            "widths": widths,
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
            self._cells = cells
            changes["value"] = pd.DataFrame(cells, dtype=object)
        if changes:
            self._grid.param.update(**changes)
        if self._grid.page_size and 0 <= chosen != self._chosen:
            self._grid.page = chosen // self._grid.page_size + 1
        self._chosen = chosen

    def first_page(self) -> None:
        """Go back to the top, as a table should when it comes to list other things."""
        self._grid.page = 1

    def __panel__(self) -> pn.Column:
        return self._layout


def _width(column: TableColumn, cells: list[str]) -> int:
    longest = max((len(x) for x in cells if column.align == "right" and "<" not in x), default=0)
    return max(column.width or 0, round(_PADDING_PIXELS + _DIGIT_PIXELS * longest))


def _cells(values: pd.Series, text: Callable[[Any], str]) -> list[str]:
    texts = map(text, values.tolist())
    return [str(cell) if isinstance(cell, Markup) else escape(cell) for cell in texts]


_MOST_COLUMNS = 100
_MOST_LETTERS = 200


def _cell(value: Any) -> Markup:
    return one_line("" if pd.isna(value) is True else label_of(value)[:_MOST_LETTERS])


def show_rows(sheet: DataTable, frame: pd.DataFrame, wide: Collection[str] = ()) -> None:
    """Preview a user's table. Columns are as wide as their text, and it scrolls sideways.

    The `wide` columns have room for a sentence.
    """
    columns = []
    for name, cells in frame.iloc[:, :_MOST_COLUMNS].items():
        letters = max(len(str(text)) for text in [name, *cells.head(20)])
        width = min(24 + 7 * letters, 560) if name in wide else min(24 + 8 * letters, 220)
        columns.append(TableColumn(str(name), str(name), _cell, width, "left"))
    sheet.show(frame.reset_index(drop=True), columns)
