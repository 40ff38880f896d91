"""The spending limit, the prices, and which variables may be used."""

from functools import partial
from typing import Any

import pandas as pd

from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.editors.price_grid import PriceGrid, PriceRow
from frugalfit.dashboard.widgets.fields import Field, number_field
from frugalfit.dashboard.widgets.formatting import amount
from frugalfit.dashboard.widgets.layout import heading, html, stack
from frugalfit.dashboard.widgets.tables import downloadable
from frugalfit.plots.style import with_unit
from frugalfit.studies.study import Study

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


def limit_field(state: State) -> Field:
    return number_field(
        state,
        "",
        lambda: state.study.max_cost,
        lambda limit: state.change(max_cost=limit),
        optional=True,
        placeholder="No limit",
    )


def _with_status(study: Study, names: list[str], status: str) -> Study:
    required = [x for x in study.required if x not in names]
    excluded = [x for x in study.arguments()["excluded"] if x not in names]
    return study.replace(
        required=required + names * (status == REQUIRE),
        excluded=excluded + names * (status == NEVER),
    )


class PricesEditor(View):
    """The spending limit and the editable price list."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._heading = html()
        self.grid = PriceGrid(
            state,
            self._rows,
            lambda study, amounts: study.replace(costs=amounts),
            set_status=self.set_status,
            titles=["Variable", "Price", "Use?"],
            columns="minmax(0, 1fr) 70px 70px",
            statuses=[USE, REQUIRE, NEVER],
        )
        self._limit = limit_field(state)
        table = downloadable(self._heading, self.grid, "prices", lambda: state.study.costs.table())
        self.layout = stack(self._limit, table, gap=14)
        self.follow(self._draw, "study")
        self.follow(self.grid.draw, "running", of=state.editing)

    def set_status(self, name: str, status: str) -> None:
        """Use, require or exclude a variable, or all those that share a fee."""
        rows = price_rows(self.state.study)
        for covers in rows["covers"][rows["name"] == name]:
            self.state.edit(partial(_with_status, names=covers, status=status))

    def _rows(self) -> list[PriceRow]:
        study = self.state.study

        def remark(row: dict[Any, Any]) -> str:
            if row["kind"] != "member":
                return ""
            return f"{amount(study.costs.total([row['name']]))} with the fee"

        rows = price_rows(study).to_dict("records")
        return [PriceRow(x["name"], x["price"], [x["status"]], x["kind"], remark(x)) for x in rows]

    def _draw(self) -> None:
        study = self.state.study
        hint = "Type or paste." + " Shared fees count once." * bool(study.costs.fee_names)
        self._heading.object = heading(
            with_unit("Prices per case", study),
            hint if study.variables else "Give some on the Data page.",
        )
        self._limit.widget.label = with_unit("Spending limit per case", study)
        self._limit.refresh()
        self.grid.draw()
