"""The tables of a comparison study."""

from functools import lru_cache

import pandas as pd
import panel as pn

from frugalfit.comparison.comparison import Comparison
from frugalfit.dashboard.optimizers_page.base import OptimizersSettings
from frugalfit.dashboard.optimizers_page.contest import method_cell
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import Field
from frugalfit.dashboard.widgets.formatting import digits
from frugalfit.dashboard.widgets.layout import RESULT_STYLES, card, html, in_line, side_by_side, tag
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    Markup,
    TableColumn,
    money_column,
    share_bar,
)
from frugalfit.plots.optimizers import format_setting
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS


def _label(kind: type[Optimizer], setting: str) -> str:
    return kind.param[setting].label or setting


@lru_cache(maxsize=2048)
def _describe_settings(optimizer: Optimizer, names: tuple[str, ...]) -> str:
    """The named settings of an optimizer, as a phrase."""
    labels = (_label(type(optimizer), name) for name in names)
    parts = (
        f"{label[:1].lower()}{label[1:]} {format_setting(getattr(optimizer, name))}"
        for name, label in zip(names, labels, strict=True)
    )
    return ", ".join(parts) or "nothing to set"


class RankedSettings(View):
    """Every setting, best first. A click makes one the Select page's optimizer."""

    def __init__(self, state: State, settings: OptimizersSettings, method_field: Field) -> None:
        super().__init__(state)
        self._settings = settings
        self._inputs = dict[str, tuple[str, ...]]()
        self._optimizers: tuple[Optimizer, ...] = ()
        self._listed = settings.listed
        self.table = DataTable(
            "Settings, best first",
            "Click a row to use it on the Select page. Shortfall: the utility by which a run’s "
            "first model trails the true best.",
            "settings",
            on_click=self.adopt,
            page_size=10,
        )
        self.adopted = html(align="center", styles=RESULT_STYLES)
        self.layout = card(self.table, in_line(method_field, self.adopted))

    def adopt(self, row: int) -> None:
        """Make the Select page search with the settings in this row of the table."""
        if row < len(self.table.frame):
            self.state.optimizer = self._optimizers[self.table.frame.index[row]].copy()

    def show(self, comparison: Comparison) -> None:
        if comparison.settings is not self._optimizers or self._settings.listed != self._listed:
            self._listed = self._settings.listed
            self.table.first_page()
        if comparison.settings is not self._optimizers:
            self._optimizers = comparison.settings
            self._names = [repr(optimizer) for optimizer in comparison.settings]
            self._named = dict(zip(self._names, comparison.settings, strict=True))
            titles = {optimizer.title for optimizer in comparison.settings}
            self._inputs = {title: tuple(comparison.inputs(title).columns) for title in titles}
        frame, naming = self._rows_and_columns(comparison)
        frame.insert(0, "rank", range(1, len(frame) + 1))
        in_use = repr(self.state.optimizer)
        used = (frame["settings"] == in_use).to_numpy().nonzero()[0]
        unequal = not comparison.ranking["adjusted"].equals(comparison.ranking["p20"])
        scores = [
            TableColumn("adjusted", "Adjusted p20" if unequal else "p20", share_bar, 120, "left"),
            TableColumn("se", "±", digits(".0%"), 48),
            money_column("missed", "Shortfall", self.state.study),
            TableColumn("runs", "Runs", digits(".0f"), 50),
        ]
        columns = [TableColumn("rank", "#", width=40), *naming, *scores]
        self.table.show(frame, columns, used[0] if used.size else -1)
        own = self.state.optimizer
        said = ""
        if own and in_use in self._named:
            said = f"The Select page now searches with {own.title}: {self._describe(own)}."
        self.adopted.object = f'<div role="status">{tag("p", said, "name")}</div>' if said else ""

    def _describe(self, optimizer: Optimizer) -> str:
        return _describe_settings(optimizer, self._inputs[optimizer.title])

    def _cell(self, name: str) -> Markup:
        optimizer = self._named[name]
        words = tag("span", f"({self._describe(optimizer)})", "muted")
        return Markup(f'<div class="wrapped">{method_cell(optimizer.title)} {words}</div>')

    def _rows_and_columns(self, comparison: Comparison) -> tuple[pd.DataFrame, list[TableColumn]]:
        """The rows to list, and the columns that name each one's settings.

        Settings that have yet to run come last, so that the table keeps its size.
        """
        ranking = comparison.ranking
        method = self._settings.listed
        waiting = [i for i in range(len(self._optimizers)) if i not in ranking.index]
        frame = ranking.reindex([*ranking.index, *waiting])
        frame["settings"] = [self._names[i] for i in frame.index]
        frame["method"] = [self._optimizers[i].title for i in frame.index]
        if method == "all":
            frame.insert(2, "inputs", [self._describe(self._optimizers[i]) for i in frame.index])
            return frame, [TableColumn("settings", "Method and settings", self._cell, align="left")]
        kind = OPTIMIZERS[method]
        inputs = comparison.inputs(method)
        return frame[frame["method"] == kind.title].join(inputs), [
            TableColumn(name, _label(kind, name), format_setting, align="left")
            for name in self._inputs[kind.title]
        ]


class PaperTables(pn.viewable.Viewer):
    """The paper's Table 10, and its Table 9 where the true best models came from long runs."""

    def __init__(self) -> None:
        super().__init__()
        self.effort = DataTable(
            "Where the evaluations went",
            "The paper’s Table 10. A brief visit scores a model on one split, a long one on more.",
            "effort",
        )
        self.dimensions = DataTable(
            "Who found the best models",
            "The paper’s Table 9: the share that each long run met.",
            "dimensions",
        )
        self._cards = [(card(self.effort), 420), (card(self.dimensions), 420)]
        self._layout = side_by_side(*self._cards)
        self._layout.objects = self._layout.objects[:1]

    def show(self, comparison: Comparison) -> None:
        method = TableColumn("method", "Method", method_cell, align="left")
        dimensions = comparison.dimensions().reset_index()
        self.effort.show(
            comparison.effort().reset_index(),
            [
                method,
                TableColumn("brief_visits", "Brief visits", digits(",.0f"), 80),
                TableColumn("long_visits", "Long visits", digits(",.0f"), 80),
                TableColumn("seconds", "CPU seconds", digits(".2f"), 92),
            ],
        )
        if len(dimensions):
            self.dimensions.show(
                dimensions,
                [
                    method,
                    TableColumn("share", "Met", digits(".0%"), 48),
                    TableColumn("share_long", "At length", digits(".0%"), 70),
                    TableColumn("mean_size", "Mean size", digits(".1f"), 76),
                    TableColumn("sd_size", "SD", digits(".1f"), 42),
                ],
            )
        if len(self._layout) != (wanted := 2 if len(dimensions) else 1):
            self._layout.objects = [item for item, _ in self._cards[:wanted]]

    def __panel__(self) -> pn.Row:
        return self._layout
