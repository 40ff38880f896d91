"""A list of prices to type or paste into."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple

import param
from panel.custom import JSComponent

from frugalfit.dashboard.state import State
from frugalfit.dashboard.widgets.fields import read_number
from frugalfit.dashboard.widgets.messages import refusal_text, reworded
from frugalfit.errors import InputError
from frugalfit.studies.costs import price
from frugalfit.studies.study import Study
from frugalfit.wording import quoted

Reprice = Callable[[Study, Mapping[str, Any]], Study]
"""Gives a study some new prices, or raises an `InputError`."""


class PriceRow(NamedTuple):
    """A row of the grid. `amount` is NaN for no price, and `others` fill any further columns."""

    name: str
    amount: float
    others: Sequence[str] = ()
    kind: str = "alone"
    remark: str = ""


def price_text(amount: float) -> str:
    """Write a price with two decimals, or with more if it has them."""
    if math.isnan(amount):
        return ""
    return f"{amount:.2f}" if round(amount, 2) == amount else f"{amount:.12g}"


class PriceGrid(JSComponent):
    """A box for each price. A refused one keeps its text, with the reason, until it is corrected.

    Edits go by name, and `reprice` makes them. With `optional`, an empty box takes a price away.
    That and a first price change the variables, so a thread makes those edits.
    """

    titles = param.List(item_type=str)
    columns = param.String(doc="The widths, as CSS grid-template-columns.")
    statuses = param.List(item_type=str, doc="If any, the third column chooses among them.")
    cells = param.Dict({"rows": [], "answered": 0}, doc="With the last message that they reflect.")

    _esm = (files(__package__) / "price_grid.js").read_text("utf-8")
    _stylesheets: ClassVar[list[str]] = [(files(__package__) / "price_grid.css").read_text("utf-8")]

    def __init__(
        self,
        state: State,
        rows: Callable[[], Iterable[PriceRow]],
        reprice: Reprice,
        *,
        optional: bool = False,
        set_status: Callable[[str, str], None] | None = None,
        **params: Any,
    ) -> None:
        super().__init__(margin=0, sizing_mode="stretch_width", **params)
        self._state = state
        self._rows = rows
        self._reprice = reprice
        self._optional = optional
        self._set_status = set_status
        self._answered = 0
        self._study = state.study
        self._typed: dict[str, str] = {}
        """The text of each box whose price is refused, or is still on its way into the study."""
        self._faults: dict[str, str] = {}
        self._status_fault: dict[str, str] = {}
        """Why the last edit was refused, if it was of a row's status."""
        self._prices: dict[str, str] = {}
        self._beneath: dict[str, str] = {}
        """The price in force under each refused box. If that changes, the box is corrected."""
        self._serials: dict[str, int] = {}
        self.on_msg(lambda event: self._receive(event.data))

    def enter(self, typed: Mapping[str, str]) -> None:
        """Take the text of some boxes."""
        amounts: dict[str, float | None] = {}
        self._typed |= typed
        for name, text in typed.items():
            self._faults.pop(name, None)
            self._beneath.pop(name, None)
            try:
                amounts[name] = self._read(name, text)
            except InputError as error:
                self._faults[name] = str(error)
        if amounts:
            self._state.message = ""
            self._state.edit(partial(self._apply, amounts), slow=self._optional)
        self.draw()

    def draw(self) -> None:
        rows = list(self._rows())
        self._prices = {row.name: price_text(row.amount) for row in rows}
        if (study := self._state.study) is not self._study:
            self._status_fault = {}
            if study.sample.source is not self._study.sample.source:
                self._faults.clear()
            self._study = study
        if not self._state.editing.running:
            for name, text in self._beneath.items():
                if text != self._prices.get(name):
                    self._faults.pop(name, None)
            self._beneath = {name: self._prices.get(name, "") for name in self._faults}
            self._typed = {name: x for name, x in self._typed.items() if name in self._faults}
        texts = self._prices | self._typed
        faults = {name: reworded(fault) for name, fault in self._faults.items()}
        faults |= self._status_fault
        lines = [
            [row.name, row.kind, texts[row.name], faults.get(row.name, ""), *row.others]
            for row in rows
        ]
        remarks = [row.remark for row in rows]
        self.cells = {"rows": lines, "remarks": remarks, "answered": self._answered}

    def _receive(self, message: Mapping[str, Any]) -> None:
        self._status_fault = {}
        if "status" in message and self._set_status:
            name, status = message["status"]
            with self._state.edits.reporting(partial(self._refuse_status, name)):
                self._set_status(name, status)
        self._faults.pop(message.get("forget", ""), None)
        serial = message["serial"]
        typed = {  # Panel may deliver messages out of order
            name: text
            for name, text in message.get("prices", ())
            if name in self._prices and serial > self._serials.get(name, 0)
        }
        self._serials |= dict.fromkeys(typed, serial)
        self._answered = max(self._answered, serial)
        self.enter(typed)

    def _refuse_status(self, name: str, reason: str) -> None:
        self._status_fault = {name: refusal_text(reason)}
        self.draw()

    def _read(self, name: str, text: str) -> float | None:
        if self._optional and not text.strip():
            return None
        return price(read_number(text, f"The price of {quoted(name)}"), name)

    def _apply(self, amounts: Mapping[str, float | None], study: Study) -> Study:
        """Set every price that the study accepts. It may run in a thread, so it draws nothing."""
        try:
            study = self._reprice(study, amounts)
        except InputError as error:
            if len(amounts) == 1:
                self._faults |= dict.fromkeys(amounts, str(error))
                return study
            for name, amount in amounts.items():
                study = self._apply({name: amount}, study)
        return study
