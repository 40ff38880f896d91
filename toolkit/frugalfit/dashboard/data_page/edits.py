"""Ways to make one study from another. None needs a widget, and each may run in a thread."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from frugalfit.errors import InputError
from frugalfit.studies.cleaning.columns import column_kind
from frugalfit.studies.costs import Costs
from frugalfit.studies.price_lists import SHEETS, read_costs
from frugalfit.studies.study import Study
from frugalfit.tables.disk import WORKBOOK_SUFFIXES, split_sheet
from frugalfit.tables.table import Table, read_table
from frugalfit.tables.workbooks import preferred_sheet, sheet_names
from frugalfit.wording import quoted, spelling_key

_BY_COLUMN = ("costs", "knots", "missing")
_LISTS_OF_COLUMNS = ("categorical", "required", "excluded")


def unpriced_study(table: Table, outcome: str, event: str | None) -> Study:
    """No column is a candidate until it has a price, so none is taken to be free."""
    return Study(table, outcome=outcome, event=event, costs=Costs.of({}))


def price_sheet_of(content: bytes, name: str) -> Table | None:
    """Read the sheet of prices that lies beside a table in its workbook, if there is one."""
    file, chosen = split_sheet(name)
    if not str(file).lower().endswith(WORKBOOK_SUFFIXES):
        return None
    sheets = sheet_names(content, name)
    if len(sheets) == 1 or preferred_sheet(sheets, SHEETS) in ("", chosen):
        return None
    return read_table(content, str(file), SHEETS)


def with_price_sheet(study: Study, sheet: Table) -> Study:
    """The study with a sheet's prices. If it has no currency, it takes one from the headings."""
    signs = set(re.findall(r"(?<![A-Za-z])[A-Z]{0,2}[$£€¥₹]", " ".join(sheet.columns)))
    currency = study.currency or (signs.pop() if len(signs) == 1 else "")
    return study.replace(costs=read_costs(sheet, study.sample.source.columns), currency=currency)


def is_revision(table: Table, study: Study, absent: Collection[str]) -> bool:
    """Whether a table looks like another export of the study's own. Earlier ones had `absent`."""
    before = set(study.sample.source.columns)
    shared = before.union(absent).intersection(table.columns)
    return study.outcome in shared and 2 * len(shared) > max(len(before), len(table.columns))


def column_settings(study: Study) -> dict[str, dict[str, Any]]:
    """What a study says about each of its table's columns, by the argument that says it."""
    arguments = study.arguments() | {"costs": price_list(study).to_data()}
    columns: dict[str, dict[str, Any]] = {name: {} for name in study.sample.source.columns}
    for key in _BY_COLUMN:
        for name, value in arguments[key].items():
            columns[name][key] = value
    for key in _LISTS_OF_COLUMNS:
        for name in arguments[key]:
            columns[name][key] = True
    for pair in study.interactions:
        for name in pair:
            columns[name].setdefault("interactions", []).append(pair)
    for key in study.acknowledged:
        if name := key.partition(":")[2]:
            columns[name].setdefault("acknowledged", []).append(key)
    return columns


def carried_over(study: Study, table: Table, absent: Mapping[str, dict[str, Any]]) -> Study:
    """The study on another table, with the settings of the columns that this one has.

    `absent` has the `column_settings` of earlier tables, for any column that has come back.
    """
    known = {**absent, **column_settings(study)}
    kept = {name: known[name] for name in table.columns if name in known}
    changes: dict[str, Any] = {
        key: {name: x[key] for name, x in kept.items() if key in x}
        for key in (*_BY_COLUMN, *_LISTS_OF_COLUMNS)
    }
    changes |= {key: list(changes[key]) for key in _LISTS_OF_COLUMNS}
    # A fee is paid once, so a column that comes back takes the fee's present amount.
    for name, entry in changes["costs"].items():
        if isinstance(entry, dict) and (now := fee_members(price_list(study), entry["shared"])):
            changes["costs"][name] = entry | {"shared_cost": next(iter(now.values()))}
    changes["costs"] = read_costs(changes["costs"])
    changes["acknowledged"] = [key for key in study.acknowledged if not key.partition(":")[2]]
    changes["acknowledged"] += [key for x in kept.values() for key in x.get("acknowledged", ())]
    pairs = dict.fromkeys(tuple(pair) for x in kept.values() for pair in x.get("interactions", ()))
    interactions = [pair for pair in pairs if kept.keys() >= set(pair)]
    return study.replace(table=table, about="", interactions=interactions, **changes)


def price_list(study: Study) -> Costs:
    """Every price that was given, even for a column that turned out to be unusable."""
    return study.price_list or study.costs


def with_prices(study: Study, prices: Mapping[str, float | None]) -> Study:
    """None takes a price away. A variable keeps its shared fee."""
    entries = price_list(study).to_data()
    for name, amount in prices.items():
        if amount is None:
            entries.pop(name, None)
        elif isinstance(entries.get(name), dict):
            entries[name]["cost"] = amount
        else:
            entries[name] = amount
    return _priced(study, entries)


def with_rest_priced(study: Study, amount: float, *, skip_faulty: bool) -> Study:
    """Identifiers, dates and free text stay without a price."""
    rest = [name for name, why in study.sample.unused.items() if why.kind == "no price"]
    if skip_faulty:
        rest = [name for name in rest if _is_readable(study.sample.source, name)]
    return with_prices(study, dict.fromkeys(rest, amount))


def _is_readable(table: Table, name: str) -> bool:
    try:
        return column_kind(table, name) != "number" or bool(table.read_numbers(name))
    except InputError:
        return False


def with_fee(study: Study, fee: str, amount: float, members: Sequence[str]) -> Study:
    """These variables alone share the fee; with none, it is gone. Unpriced ones are priced 0."""
    costs = price_list(study)
    leaving = fee_members(costs, fee)
    if not fee.strip():
        raise InputError("A shared fee needs a name, such as 'blood draw'.")
    if not members and not leaving:
        raise InputError(f"The fee {quoted(fee)} covers no variable. Choose those that share it.")
    own = dict(zip(costs.variables, costs.prices.tolist(), strict=True))
    entries = costs.to_data() | {name: own[name] for name in leaving}
    for name in members:
        entries[name] = {"cost": own.get(name, 0.0), "shared": fee.strip(), "shared_cost": amount}
    return _priced(study, entries)


def fee_members(costs: Costs, fee: str) -> dict[str, float]:
    """The variables that share a fee, each with the fee's amount."""
    return {
        name: entry["shared_cost"]
        for name, entry in costs.to_data().items()
        if isinstance(entry, dict) and spelling_key(entry["shared"]) == spelling_key(fee)
    }


def without_variable(study: Study, name: str) -> Study:
    required = [x for x in study.required if x != name]
    return study.replace(required=required, excluded=[*study.arguments()["excluded"], name])


def _priced(study: Study, entries: Mapping[str, Any]) -> Study:
    return study.replace(costs=read_costs(entries))
