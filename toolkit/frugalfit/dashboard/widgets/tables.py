"""A table with a title, a caption and a CSV download."""

import math
from collections.abc import Callable, Collection, Sequence
from html import escape
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple

import pandas as pd
import panel as pn
import param
from panel.custom import JSComponent

from frugalfit.dashboard.widgets.downloads import Download
from frugalfit.dashboard.widgets.formatting import amount
from frugalfit.dashboard.widgets.layout import RESULT_STYLES, heading, html, stack, tag
from frugalfit.files.tables import to_csv
from frugalfit.plots.style import with_unit
from frugalfit.studies.study import Study
from frugalfit.tables.cells import label_of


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
    words = (
        # A name breaks at its underscores only if it is too long for a line of its own.
        f'<span class="word">{word.replace("_", "_<wbr>")}</span>' if "_" in word else word
        for word in escape(text).split(" ")
    )
    return Markup(f'<div class="wrapped">{" ".join(words)}{more}</div>')


def one_line(text: str, style: str = "") -> Markup:
    """Make a cell of one line, with the whole text in a tooltip."""
    return Markup(f'<span class="{style}" title="{escape(text)}">{escape(text)}</span>')


def share_bar(share: float) -> Markup:
    if math.isnan(share):
        return Markup()
    bar = f'<div><div style="width:{share:.0%}"></div></div>'
    return Markup(f'<div class="share"><span>{share:.0%}</span>{bar}</div>')


def choice_cell(label: str, options: Collection[str], chosen: str) -> Markup:
    """Make a cell with a drop-down list, whose changes go to the table's `on_edit`."""
    listed = (
        f"<option{' selected' * (x == chosen)}>{escape(x)}</option>"
        for x in dict.fromkeys([*options, chosen])
    )
    return Markup(f'<select aria-label="{escape(label)}">{"".join(listed)}</select>')


def text_cell(label: str, text: str) -> Markup:
    """Make a cell with a text box, whose changes go to the table's `on_edit`."""
    return Markup(f'<input aria-label="{escape(label)}" value="{escape(text)}" autocomplete="off">')


class Grid(JSComponent):
    """A plain HTML table, drawn by table.js. Panel's own take a tenth of a second each."""

    cells = param.Dict({"columns": [], "rows": [], "chosen": -1})
    page = param.Integer(1)
    page_size = param.Integer(None)
    clickable = param.Boolean(False)

    _esm = (files(__package__) / "table.js").read_text("utf-8")
    _stylesheets: ClassVar[list[str]] = [(files(__package__) / "table.css").read_text("utf-8")]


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

    `on_click` receives the position of the clicked row. `on_edit` receives the position, the
    column's key and the text of an edited cell, which keeps that text until the next `show`.
    """

    def __init__(
        self,
        title: str,
        caption: str,
        filename: str,
        *,
        on_click: Callable[[int], None] | None = None,
        on_edit: Callable[[int, str, str], None] | None = None,
        page_size: int | None = None,
    ) -> None:
        super().__init__()
        self.frame = pd.DataFrame()
        self.columns: Sequence[TableColumn] = ()
        self._on_click = on_click
        self._on_edit = on_edit
        self._edits = 0
        self.grid = Grid(
            page_size=page_size,
            clickable=bool(on_click),
            sizing_mode="stretch_width",
            margin=0,
            styles=RESULT_STYLES,
        )
        self.grid.on_msg(lambda event: self._receive(**event.data))
        self._layout = downloadable(
            html(heading(title, caption)), self.grid, filename, lambda: self.frame
        )

    def _receive(self, row: int, column: int | None = None, text: str = "") -> None:
        if not 0 <= row < len(self.grid.cells["rows"]):
            return  # The table has become shorter since the click.
        if column is None and self._on_click:
            self._on_click(row)
        elif column is not None and self._on_edit:
            self._edits += 1
            self._on_edit(row, self.columns[column].key, text)

    def show(
        self,
        frame: pd.DataFrame,
        columns: Sequence[TableColumn],
        chosen: int = -1,
        whole: pd.DataFrame | None = None,
    ) -> None:
        """Show a frame. `chosen` is a row to highlight, and `whole` another frame to download."""
        self.frame = frame if whole is None else whole
        self.columns = columns
        grid = self.grid
        if grid.page_size and 0 <= chosen != grid.cells["chosen"]:
            grid.page = chosen // grid.page_size + 1
        texts = [_cells(frame[x.key], x.text) for x in columns]
        grid.cells = {
            "columns": [[x.title, x.width, x.align] for x in columns],
            "rows": [list(row) for row in zip(*texts, strict=True)],
            "chosen": int(chosen),
            "edits": self._edits,  # so that cells are sent again after an edit that is refused
        }

    def first_page(self) -> None:
        """Go back to the top, as a table should when it comes to list other things."""
        self.grid.page = 1

    def __panel__(self) -> pn.Column:
        return self._layout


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
