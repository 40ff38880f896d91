"""The second step: which columns are candidates, and what each costs."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui

from frugalfit.dashboard.data_page import edits
from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import INPUT_STYLE, DataStep
from frugalfit.dashboard.sidebar.prices_editor import limit_field
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.editors.price_grid import PriceGrid, PriceRow, price_text
from frugalfit.dashboard.widgets.fields import read_number
from frugalfit.dashboard.widgets.layout import card, heading, html, side_by_side, stack
from frugalfit.dashboard.widgets.refusal import Refusal
from frugalfit.dashboard.widgets.tables import downloadable
from frugalfit.dashboard.widgets.upload import Upload
from frugalfit.plots.style import with_unit
from frugalfit.studies.price_lists import SHEETS
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import counted


def full_price_list(study: Study) -> pd.DataFrame:
    """A price file with a line for every column that could have one, blank where it has none."""
    names = [x for x in study.sample.source.columns if x not in (study.outcome, study.groups)]
    return edits.price_list(study).table().set_index("variable").reindex(names).reset_index()


class PricesStep(DataStep):
    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state)
        self.upload = Upload("prices", self._read, self._take)
        self.grid = PriceGrid(
            self.state,
            self._rows,
            edits.with_prices,
            optional=True,
            titles=["Column", "Price", "Shared fee", "Values"],
            columns="minmax(124px, 3fr) 72px minmax(0, 2.5fr) minmax(0, 3fr)",
        )
        self._names: list[str] = []
        self._heading = html()
        self.rest = pmui.TextInput(label="Price for all the rest", **INPUT_STYLE)
        self.fee_name = pmui.TextInput(
            label="Name of the fee", placeholder="blood draw", **INPUT_STYLE
        )
        self.fee_amount = pmui.TextInput(label="Amount of the fee", **INPUT_STYLE)
        self.fee_members = pmui.MultiChoice(
            label="Variables that share it", margin=0, sizing_mode="stretch_width"
        )
        self.fee_name.param.watch(lambda _: self._recall_fee(), "value")
        self.rest_refusal = Refusal(self.state)
        self.fee_refusal = Refusal(self.state)
        self.fields = {
            "currency": self.label_field("currency", "Currency", ""),
            "max_cost": limit_field(self.state),
        }
        sheet = downloadable(
            self._heading, self.grid, "price_list", lambda: full_price_list(self.state.study)
        )
        self.layout = side_by_side((card(sheet), 520), (stack(*self._tools()), 340))

    def _tools(self) -> list[Any]:
        def pair(first: Any, second: Any, share: int = 100) -> Any:
            return side_by_side((stack(first), share), (stack(second), 100), gap=10)

        fill = button("Fill the blanks", self.price_rest, sizing_mode="stretch_width", height=36)
        return [
            card(
                pair(self.fields["currency"], self.fields["max_cost"], 45),
                pair(self.rest, fill, 150),
                self.rest_refusal,
                gap=14,
            ),
            card(
                html(
                    heading(
                        "Or upload the prices",
                        "A file or sheet headed variable and cost, which replaces those here. The "
                        "CSV button gives you one to fill in.",
                    )
                ),
                self.upload,
            ),
            card(
                html(
                    heading(
                        "Shared fees",
                        "Paid once, however many of its variables are bought. Type an existing "
                        "fee’s name to change it; with no variables it is removed.",
                    )
                ),
                pair(self.fee_name, self.fee_amount),
                self.fee_members,
                self.fee_refusal,
                button("Set the fee", self.set_fee, align="start"),
                gap=12,
            ),
        ]

    def price_rest(self) -> None:
        with self.rest_refusal.reporting():
            amount = read_number(self.rest.value, self.rest.label)
            # A faulty column holds up no other: the second edit is refused, and says why.
            for skip in (True, False):
                self.page_state.edit(
                    partial(edits.with_rest_priced, amount=amount, skip_faulty=skip)
                )

    def set_fee(self) -> None:
        with self.fee_refusal.reporting():
            fee = self.fee_name.value
            members = list(self.fee_members.value)
            amount = read_number(self.fee_amount.value, self.fee_amount.label) if members else 0.0
            self.page_state.edit(partial(edits.with_fee, fee=fee, amount=amount, members=members))

    def _recall_fee(self) -> None:
        """Show the fee of that name. A new name clears the variables of the fee before it."""
        costs = edits.price_list(self.state.study)
        if members := edits.fee_members(costs, self.fee_name.value):
            self.fee_amount.value = price_text(next(iter(members.values())))
            self.fee_members.value = [name for name in members if name in self._names]
        elif set(self.fee_members.value) <= set(costs.table().dropna()["variable"]):
            self.fee_members.value = []

    def _read(self, content: bytes, name: str) -> tuple[Table, int]:
        sheet = read_table(content, name, SHEETS)
        priced = edits.with_price_sheet(self.state.study, sheet)  # or it refuses, beside the file
        return sheet, len(edits.price_list(priced).variables)

    def _take(self, read: tuple[Table, int]) -> str:
        sheet, count = read
        self.page_state.use_price_sheet(self.page_state.table, sheet)
        return f"Read {counted(count, 'price')} from {sheet.name}."

    def draw(self) -> None:
        study = self.state.study
        self._heading.object = heading(
            with_unit("What each column costs per case", study),
            "Type a price and press Tab for the next, or paste a column from a spreadsheet. 0 is a "
            "price. Leave blank any column that is not known when you decide.",
        )
        self.fields["max_cost"].widget.label = with_unit("Spending limit per case", study)
        for field in self.fields.values():
            field.refresh()
        names = full_price_list(study)["variable"].tolist()
        if names != self._names:
            self._names = names
            self.upload.say("")
            self.fee_members.param.update(options=names, value=[])
        self.grid.draw()

    def _rows(self) -> Iterator[PriceRow]:
        profiles = self.page_state.profiles() or {}
        for line in full_price_list(self.state.study).to_dict("records"):
            name = line["variable"]
            is_alone = pd.isna(line["shared"])
            fee = "" if is_alone else f"{line['shared']}: {price_text(line['shared_cost'])}"
            values = profiles[name].examples if name in profiles else ""
            yield PriceRow(name, line["cost"], [fee, values])
