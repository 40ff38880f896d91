"""Prices from a dict, a table or a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.costs import Costs, price
from frugalfit.tables.cells import label_of, tidy
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import closest, find_name, named, quoted, spelling_key, suggestion

HEADINGS = {
    "variable": ("variable", "variables", "name", "column"),
    "cost": ("cost", "costs", "price"),
    "shared": ("shared",),
    "shared_cost": ("shared cost", "shared price", "shared fee"),
}


class PriceEntry(NamedTuple):
    """One variable's line of a price list. `place` says where it stands, for messages."""

    variable: str
    cost: Any
    shared: str | None = None
    shared_cost: Any = None
    place: str = ""


def read_costs(
    given: Any, columns: Sequence[str] | None = None, before: Costs | None = None
) -> Costs:
    """Read and check costs from a dict, a table or a file, with names spelt as in `columns`.

    With `before`, a dict holds only the prices and shared fees that change.
    """
    if isinstance(given, pd.Series):
        given = given.to_dict()
    if isinstance(given, Costs):
        if columns is None or set(columns).issuperset(given.variables):
            return given
        given = given.to_data()
    elif isinstance(given, Mapping) and before is not None:
        known = {*before.variables, *before.fee_names}
        changes = {
            name: x for name, x in given.items() if name in known and not isinstance(x, dict)
        }
        if len(changes) == len(given):
            return before.repriced(changes)
        given = before.repriced(changes).to_data() | {
            k: given[k] for k in given if k not in changes
        }
    entries = list(
        _from_dict(given) if isinstance(given, Mapping) else _from_table(read_table(given))
    )
    if columns is not None:
        entries = _match_columns(entries, columns)
    return _to_costs(entries)


def _from_dict(given: Mapping[Any, Any]) -> Iterator[PriceEntry]:
    for name, value in given.items():
        if not isinstance(value, Mapping):
            yield PriceEntry(str(name), value)
        elif "cost" in value and set(value) <= {"cost", "shared", "shared_cost"}:
            shared = str(value["shared"]) if value.get("shared") else None
            yield PriceEntry(str(name), value["cost"], shared, value.get("shared_cost"))
        else:
            raise InputError(
                f"The price of {quoted(name)} has the keys {named(value)}. Give a number, or cost "
                "with shared and shared_cost. In a study file, a name with a dot needs quotes."
            )


def _from_table(table: Table) -> Iterator[PriceEntry]:
    found = _find_headings(table)
    names, fees = (_texts(table, found.get(key)) for key in ("variable", "shared"))
    costs, fee_costs = (_amounts(table, found.get(key), names) for key in ("cost", "shared_cost"))
    for row, entry in enumerate(zip(names, costs, fees, fee_costs, strict=True)):
        name, cost, fee, fee_cost = entry
        place = f" on {table.place([row])} of {table.file_name or 'the prices'}"
        if name is None and cost is not None:
            raise InputError(f"The price{place} has no variable. Name one, or delete the row.")
        # A blank price leaves the variable unpriced, which the audit reports.
        if name is not None and (cost, fee) != (None, None):
            yield PriceEntry(name, cost, fee, fee_cost, place)


def _find_headings(table: Table) -> dict[str, str]:
    # 'Cost (€)' and 'shared_cost' are headed 'cost' and 'shared cost'.
    plain = {spelling_key(re.sub(r"[(\[].*|[_-]", " ", x)): x for x in reversed(table.columns)}
    found = {
        key: matches[0]
        for key, spellings in HEADINGS.items()
        if (matches := [plain[spelling] for spelling in spellings if spelling in plain])
    }
    spare = [name for name in table.columns if name not in found.values()]
    misspelt = any(closest(key, spare) for key in ("shared", "shared_cost") if key not in found)
    if misspelt or not {"variable", "cost"} <= found.keys():
        sheets = "".join(f" {note.action}" for note in table.notes if note.kind == "sheets")
        raise InputError(
            f"The prices in {table.name} are headed {named(table.columns)}. Head them variable "
            "and cost, with shared and shared_cost for any fee that several variables share."
            f"{sheets}"
        )
    return found


def _texts(table: Table, heading: str | None) -> list[str | None]:
    # Not read as levels, since a variable may well be called 'Na'.
    cells = [None] * len(table) if heading is None else table.column(heading).tolist()
    texts = [None if pd.isna(cell) else tidy(label_of(cell)) or None for cell in cells]
    is_fee = heading is not None and spelling_key(heading) == "shared"
    return [None if is_fee and text in ("NA", "-") else text for text in texts]


def _amounts(table: Table, heading: str | None, names: list[str | None]) -> list[float | None]:
    if heading is None:
        return [None] * len(table)
    numbers = table.read_numbers(heading, row_names=names)
    return [None if np.isnan(amount) else amount for amount in numbers.values.tolist()]


def _match_columns(entries: list[PriceEntry], columns: Sequence[str]) -> list[PriceEntry]:
    """Spell each variable as its column does, and drop a last row that is a total."""
    if not entries:
        raise InputError("costs holds no price. Price a variable, or leave costs out.")
    exact = set(columns)
    matched = []
    for entry in entries:
        name = entry.variable if entry.variable in exact else find_name(entry.variable, columns)
        # A downloaded price list has an apostrophe before any name that would run as a formula.
        name = name or find_name(entry.variable.removeprefix("'"), columns)
        if name is not None:
            matched.append(entry._replace(variable=name))
        elif not (entry is entries[-1] and entry.place and _is_total(entry.variable)):
            priced = {other.variable for other in entries}
            near = closest(entry.variable, [x for x in columns if x not in priced])
            hint = f"Did you mean {quoted(near)}, which has no price?" if near else ""
            raise InputError(
                f"{quoted(entry.variable)} has a price{entry.place}, but is not a column of the "
                f"table. {hint or suggestion(entry.variable, columns)}"
            )
    return matched


def _is_total(name: str) -> bool:
    return spelling_key(name).rstrip(":") in ("total", "sum")


def _to_costs(entries: list[PriceEntry]) -> Costs:
    """Check that each variable has one price, and each shared fee one amount."""
    prices: dict[str, float] = {}
    fees: dict[str, tuple[str, float]] = {}
    for name, cost, shared, shared_cost, place in entries:
        if name in prices:
            raise InputError(f"{quoted(name)} has a second price{place}. Keep one.")
        if cost is None:
            raise InputError(f"{quoted(name)} has no price{place}. Give one; 0 is a price.")
        prices[name] = price(cost, name, place)
        if shared is None and shared_cost:
            raise InputError(
                f"{quoted(name)} has a shared_cost{place}, but no fee. Fill in shared."
            )
        if shared is not None and shared_cost is not None:
            amount = price(shared_cost, shared, place)
            if (first := fees.setdefault(spelling_key(shared), (shared, amount))[1]) != amount:
                raise InputError(
                    f"The shared fee {quoted(shared)} is {amount:g} for {quoted(name)}{place}, "
                    f"but {first:g} before that. It is paid once, so give it one amount."
                )
    shares = {}
    for name, _, shared, _, place in entries:
        if shared is None:
            continue
        if spelling_key(shared) not in fees:
            raise InputError(f"The shared fee {quoted(shared)}{place} has no shared_cost. Add it.")
        if shared in prices:
            raise InputError(
                f"The shared fee {quoted(shared)}{place} has the name of a variable. Rename it, "
                f"for example to {quoted(shared + ' fee')}."
            )
        shares[name] = fees[spelling_key(shared)]
    return Costs.of(prices, shares)
