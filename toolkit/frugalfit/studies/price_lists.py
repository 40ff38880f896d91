"""Prices from a dict, a table or a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.costs import Costs, price
from frugalfit.tables.cells import distinct_texts, label_of, mark_missing, matches, tidy
from frugalfit.tables.codes import Codes, has_accounting_zeros
from frugalfit.tables.findings import Finding
from frugalfit.tables.numerals import LIMIT, NO_NUMBER, UNIT
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import closest, find_name, named, quoted, spelling_key, suggestion

SHEETS = ("prices", "price list", "costs", "price", "cost")
"""The sheets of a workbook that are taken to hold its prices."""
_NAMES = ("variable", "variables", "name", "column")
_PRICES = ("cost", "costs", "price")
_AMOUNTS = (*_PRICES, "fee", "amount")
_GROUPS = ("group", "panel", "bundle")
_SHARED = ("shared", "shared fee")
_WORTH_TELLING = ("hidden rows", "unnamed column")


class Headings(NamedTuple):
    """The column of a price list that holds each part of an entry."""

    variable: str
    cost: str
    shared: str | None
    shared_cost: str | None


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
        known = before.variables + before.fee_names
        spelt = {find_name(str(name), known) or name: x for name, x in given.items()}
        given = spelt if len(spelt) == len(given) else given  # two spellings are refused below
        changes = {k: x for k, x in given.items() if k in known and not isinstance(x, Mapping)}
        if len(changes) == len(given):
            return before.repriced(changes)
        given = before.repriced(changes).to_data() | {
            name: x for name, x in given.items() if name not in changes
        }
    notes: tuple[Finding, ...] = ()
    if isinstance(given, Mapping):
        entries = list(_from_dict(given))
    else:
        table = read_table(given, sheets=SHEETS)
        headings = _find_headings(table)
        entries = list(_from_table(table, headings))
        notes = tuple(_reading_notes(table, headings))
    if columns is not None:
        entries = _match_columns(entries, columns)
    return replace(_to_costs(entries), notes=notes)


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


def _from_table(table: Table, headings: Headings) -> Iterator[PriceEntry]:
    names = _texts(table, headings.variable)
    fees = [None if text in ("NA", "-") else text for text in _texts(table, headings.shared)]
    costs = _amounts(table, headings.cost, names)
    fee_costs = _amounts(table, headings.shared_cost, names)
    for row, entry in enumerate(zip(names, costs, fees, fee_costs, strict=True)):
        name, cost, fee, fee_cost = entry
        place = f" on {table.place([row])} of {table.file_name or 'the prices'}"
        if name is None and cost is not None:
            raise InputError(f"The price{place} has no variable. Name one, or delete the row.")
        # A blank price leaves the variable unpriced, which the audit reports.
        if name is not None and (cost, fee) != (None, None):
            yield PriceEntry(name, cost, fee, fee_cost, place)


def _find_headings(table: Table) -> Headings:
    """Tell the columns apart by their headings, and refuse to choose between two of amounts."""
    # 'Cost (€)' and 'shared_cost' are headed 'cost' and 'shared cost'.
    plain = {x: spelling_key(re.sub(r"[(\[].*|[_-]", " ", x)) for x in table.columns}

    def headed(*spellings: str) -> list[str]:
        return [x for spelling in spellings for x in plain if plain[x] == spelling]

    shared, fees = _fee_headings(table, plain)
    variables = headed(*_NAMES)
    costs = headed(*_PRICES) or [x for x in headed(*_AMOUNTS) if x not in (shared, *fees)]
    if costs and not variables:  # as under 'Test' or 'Item'
        variables = [x for x in list(plain)[:1] if x != shared and not _has_amounts(table, x)]
    spare = [x for x in plain if x not in (*variables, *costs, shared, *fees)]
    lacking = ["shared"] * (not shared) + ["shared_cost"] * (not fees)
    if not variables or not costs or any(closest(key, spare) for key in lacking):
        sheets = "".join(f" {note.action}" for note in table.notes if note.kind == "sheets")
        raise InputError(
            f"The prices in {table.name} are headed {named(table.columns)}. Head them variable "
            "and cost, with shared and shared_cost for any fee that several variables share."
            f"{sheets}"
        )
    for rivals, what in [(costs, "price"), (fees, "shared fee")]:
        if len(rivals) > 1:
            raise InputError(
                f"Which column of {table.name} holds each {what}: {named(rivals)}? Keep the one "
                "that is in the unit of the payoffs, and delete or rename the rest."
            )
    return Headings(variables[0], costs[0], shared, fees[0] if fees else None)


def _fee_headings(table: Table, plain: Mapping[str, str]) -> tuple[str | None, list[str]]:
    """The column that names the shared fees, and those that may hold their amounts.

    Any pair such as 'Group' and 'Group cost' will do, or 'Fee name' and 'Fee'.
    """

    def amounts_of(stems: set[str], but: str | None) -> list[str]:
        wanted = stems | {f"{stem} {word}" for stem in stems for word in _AMOUNTS}
        return [x for x in plain if x != but and plain[x] in wanted]

    for name in sorted(plain, key=lambda x: (plain[x] != "shared", plain[x] not in _SHARED)):
        heading = plain[name]
        if heading == "shared" or (heading in _SHARED and not _has_amounts(table, name)):
            others = {"fee", "amount", "amount of the fee"}
            return name, amounts_of(set(_SHARED), name) or amounts_of(others, name)
        stem = heading.removesuffix(" name")
        is_name = stem not in (*_NAMES, *_PRICES) and not _has_amounts(table, name)
        stems = {stem, "shared"} if stem in _GROUPS else {stem}
        fees = [x for x in amounts_of(stems, name) if _has_amounts(table, x)]
        if fees and (is_name or stem in _GROUPS):
            return name, fees
    return None, amounts_of(set(_SHARED), None)


def _has_amounts(table: Table, heading: str) -> bool:
    """Whether most of a column's filled cells are numbers."""
    texts = mark_missing(NO_NUMBER, *distinct_texts(table.column(heading)))[1]
    is_amount = matches(texts, rf"(?:{UNIT})?\PL*\d\PL*(?:{UNIT})?")
    return bool(is_amount.any() and is_amount.mean() >= 0.5)


def _reading_notes(table: Table, headings: Headings) -> Iterator[Finding]:
    """What a study's audit should say of the price list, such as amounts that were not used."""
    yield from (
        x._replace(severity="warning", kind="price list")
        for x in table.notes
        if x.kind in _WORTH_TELLING
    )
    if spare := [x for x in table.columns if x not in headings and _has_amounts(table, x)]:
        finding = f"The prices were read from {quoted(headings.cost)}, not from {named(spare)}."
        action = "If those amounts count, add them to the prices, or head them shared_cost."
        yield Finding("warning", "price list", "", finding, action)


def _texts(table: Table, heading: str | None) -> list[str | None]:
    # Not read as levels, since a variable may well be called 'Na'.
    cells = [None] * len(table) if heading is None else table.column(heading).tolist()
    return [None if pd.isna(cell) else tidy(label_of(cell)) or None for cell in cells]


def _amounts(table: Table, heading: str | None, names: list[str | None]) -> list[float | None]:
    if heading is None:
        return [None] * len(table)
    column = table.column(heading)
    codes, texts = distinct_texts(column)
    if (vague := np.append(matches(texts, f"{LIMIT}.*"), False)[codes]).any():
        raise InputError(
            f"{quoted(heading)} is {named(column[vague])} on {table.place(np.flatnonzero(vague))} "
            f"of {table.name}, which is not a number. Give one amount."
        )
    table = table.decoded(heading, Codes(dash_is_zero=has_accounting_zeros(column)))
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
