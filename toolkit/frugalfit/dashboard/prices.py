"""The editable price list."""

from typing import Any

import pandas as pd

from frugalfit.dashboard.fields import Field, number_field, read_number
from frugalfit.dashboard.look import heading, html, stack, tag
from frugalfit.dashboard.state import State
from frugalfit.dashboard.tables import downloadable, grid, one_line, refill
from frugalfit.dashboard.view import View
from frugalfit.dashboard.words import with_unit
from frugalfit.studies.study import Study
from frugalfit.wording import quoted

USE, REQUIRE, NEVER = "use", "require", "never"


def price_rows(study: Study) -> pd.DataFrame:
    """A row for each variable, below the row of any fee that it shares. `covers` lists the
    variables that a row's status applies to."""
    costs = study.costs
    rows = []
    statuses = dict.fromkeys(study.variables, USE)
    statuses |= dict.fromkeys(study.required, REQUIRE) | dict.fromkeys(study.excluded, NEVER)
    groups: dict[int | str, list[tuple[str, float]]] = {}
    for name, price, fee in zip(costs.variables, costs.prices, costs.fee_of.tolist(), strict=True):
        groups.setdefault(fee if fee >= 0 else name, []).append((name, price))
    for key, members in groups.items():
        if isinstance(key, int):
            covers = [name for name, _ in members]
            first, *others = {statuses[name] for name in covers}
            status = "mixed" if others else first
            rows.append((costs.fee_names[key], "fee", costs.fees[key], status, covers))
        kind = "member" if isinstance(key, int) else "alone"
        rows += [(name, kind, price, statuses[name], [name]) for name, price in members]
    return pd.DataFrame(rows, columns=["name", "kind", "price", "status", "covers"])


def _label(name: str, kind: str) -> str:
    if kind == "fee":
        return f"<b>{one_line(name)}</b> {tag('span', 'shared', 'muted')}"
    return str(one_line(name, kind))


def price_text(price: float) -> str:
    """Cents at least, and every digit that was typed."""
    return f"{price:.2f}" if round(price, 2) == price else f"{price:.12g}"


def cap_field(state: State) -> Field:
    return number_field(
        state,
        "",
        lambda: state.study.max_cost,
        lambda cap: state.change(max_cost=cap),
        optional=True,
        placeholder="No limit",
    )


class Prices(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._heading = html()
        self.grid = grid(
            titles={"name": "Variable", "price": "Price", "status": "Use?"},
            widths={"price": 70, "status": 68},
            text_align={"price": "right"},
            header_align={"price": "right"},
            css_classes=["wrapping"],
            formatters={"name": {"type": "html"}},
            editors={
                "name": None,
                "price": {"type": "input", "selectContents": True},
                "status": {"type": "list", "values": [USE, REQUIRE, NEVER]},
            },
        )
        self.grid.on_edit(lambda event: self.edit(event.row, event.column, event.value))
        self._cap = cap_field(state)
        table = downloadable(self._heading, self.grid, "prices", lambda: state.study.costs.table())
        self.layout = stack(self._cap, table, gap=14)
        self.follow(self._draw, "study")

    def edit(self, row: int, column: str, value: Any) -> None:
        study = self.state.study
        line = self._rows.iloc[row]
        with self.state.reporting():
            if column == "price":
                price = read_number(str(value or ""), f"The price of {quoted(line['name'])}")
                self.state.change(costs={line["name"]: price})
            elif value in (USE, REQUIRE, NEVER):
                covers = line["covers"]
                required = [x for x in study.required if x not in covers]
                excluded = [x for x in study.arguments()["excluded"] if x not in covers]
                self.state.change(
                    required=required + covers * (value == REQUIRE),
                    excluded=excluded + covers * (value == NEVER),
                )
        self._draw()  # which undoes a refused edit

    def _draw(self) -> None:
        study = self.state.study
        self._rows = rows = price_rows(study)
        hint = "Click to edit." + " Shared fees count once." * bool(study.costs.fee_names)
        self._heading.object = heading(
            with_unit("Prices per case", study),
            hint if len(rows) else "Give some on the Data page.",
        )
        self._cap.widget.label = with_unit("Spending limit per case", study)
        self._cap.refresh()
        cells = {
            "name": list(map(_label, rows["name"], rows["kind"])),
            "price": list(map(price_text, rows["price"].tolist())),
            "status": rows["status"].tolist(),
        }
        refill(self.grid, cells)
