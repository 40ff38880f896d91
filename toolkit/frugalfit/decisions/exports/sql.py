"""A policy as one SQL query."""

import re
from collections.abc import Iterable
from itertools import count

from frugalfit.decisions.exports.expressions import (
    Call,
    Computed,
    Expression,
    Input,
    Lookup,
    stages,
)
from frugalfit.decisions.exports.translation import translate
from frugalfit.decisions.policy import Policy
from frugalfit.errors import InputError
from frugalfit.wording import quoted

_TEMPLATES = {
    "not": "NOT ({0})",
    "exp": "EXP({0})",
    "clip": "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END",
    "from": "SUBSTR({0}, {1})",
    "lower": "LOWER({0})",
    "text": "COALESCE(TRIM(CAST({0} AS VARCHAR(4000))), '')",
    # SQLite would cast any other text to the number that it starts with, or to zero.
    "is number": "(LTRIM({1}, '0123456789.e+-') = '' AND LTRIM({1}, '.e+-') <> ''"
    " AND {1} NOT LIKE 'e%' AND {1} NOT LIKE '%.%.%' AND {1} NOT LIKE '%e'"
    " AND ({1} NOT LIKE '%_-%' OR {1} LIKE '%e-_%') AND ({1} NOT LIKE '%_+%' OR {1} LIKE '%e+_%'))",
    "number": "CAST({0} AS DOUBLE PRECISION)",
    "largest": "MAX(ABS({0})) OVER ()",
}
_INFIXES = {"and": "AND", "or": "OR", "join": "||"}


def to_sql(policy: Policy, table: str, keep: str | Iterable[str], finished: bool) -> str:
    """See `Policy.to_sql`."""
    inputs, results = translate(policy, finished)
    kept = [keep] if isinstance(keep, str) else list(keep)
    given = list(dict.fromkeys([*kept, *(x.name for x in inputs)]))
    source = ".".join(map(_identifier, table.split(".")))
    printer = _Printer(given)
    named_results = {printer.result_name(name): x for name, x in results.items()}
    # With no table before it, SQLite would take the name of an absent column for text.
    first = [f"source.{_identifier(x)} AS {_identifier(x)}" for x in given]
    queries = [_select(first or ["1 AS one"], f"{source} AS source")]
    prefix = "scoring" if table.lower().startswith("stage_") else "stage"
    for number, stage in enumerate(stages(results.values())):
        columns = [f"{printer(x.expression)} AS {printer.name(x)}" for x in stage]
        if number % 2:
            # A window stops SQLite and PostgreSQL from copying each column into all its uses.
            columns.append(f"ROW_NUMBER() OVER () AS {printer.unused_name('row_number')}")
        queries.append(_select(["*", *columns], f"{prefix}_{number}"))
    shown = [*map(_identifier, given)]
    shown += [f"{printer(x)} AS {_identifier(name)}" for name, x in named_results.items()]
    named = ",\n".join(f"{prefix}_{k} AS (\n{query}\n)" for k, query in enumerate(queries))
    return f"WITH {named}\n{_select(shown, f'{prefix}_{len(queries) - 1}')}\n"


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _identifier(name: str) -> str:
    if not isinstance(name, str) or not name or "\0" in name:
        raise InputError(f"{quoted(name)} cannot be the name of a table or a column in SQL.")
    return '"' + name.replace('"', '""') + '"'


def _literal(value: float | str | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("\0", "").replace("'", "''") + "'"
    if isinstance(value, int):
        return str(int(value))
    # With an exponent it is a float. Without one, DuckDB would reckon in short decimals.
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits.removesuffix('.0')}e0"


class _Printer:
    """Prints expressions, and gives each computed column a name that no other column has."""

    def __init__(self, given: list[str]) -> None:
        self._taken: dict[str, str] = {}
        self._names: dict[Computed, str] = {}
        for name in given:
            if (other := self._taken.setdefault(name.lower(), name)) != name:
                raise InputError(
                    f"Many databases cannot tell the columns {quoted(other)} and {quoted(name)} "
                    "apart. Rename one."
                )

    def result_name(self, name: str) -> str:
        """As in a file of predictions, a name that is taken gets a prefix."""
        while name in self._taken:
            name = f"predicted_{name}"
        self._taken[name] = name
        return name

    def unused_name(self, label: str) -> str:
        # The number keeps it from being a reserved word.
        stem = re.sub(r"[^a-z0-9]+", "_", label.lower())[-40:].lstrip("0123456789_")
        name = next(x for k in count(1) if (x := f"{stem}_{k}") not in self._taken)
        self._taken[name] = name
        return name

    def name(self, column: Computed) -> str:
        if column not in self._names:
            self._names[column] = self.unused_name(column.label)
        return self._names[column]

    def __call__(self, expression: Expression) -> str:
        match expression:
            case Input():
                return _identifier(expression.name)
            case Computed():
                return self.name(expression)
            case Lookup():
                return self._lookup(expression)
            case Call():
                return self._call(expression)
        return _literal(expression)

    def _lookup(self, lookup: Lookup) -> str:
        keys: dict[int, list[str]] = {}
        for key, number in lookup.numbers.items():
            keys.setdefault(number, []).append(_literal(key))
        text = self(lookup.text)
        branches = (f"WHEN {text} IN ({', '.join(x)}) THEN {k}" for k, x in keys.items())
        return f"CASE {' '.join(branches)} ELSE 0 END" if keys else "0"

    def _call(self, expression: Call) -> str:
        operator = expression.operator
        parts = [self(argument) for argument in expression.arguments]
        if operator in _TEMPLATES:
            return _TEMPLATES[operator].format(*parts)
        if operator == "case":
            pairs = zip(parts[::2], parts[1::2], strict=False)
            return f"CASE {' '.join(f'WHEN {a} THEN {b}' for a, b in pairs)} ELSE {parts[-1]} END"
        if operator == "pick":
            branches = (f"WHEN {k} THEN {x}" for k, x in enumerate(parts[1:], 1))
            return f"CASE {parts[0]} {' '.join(branches)} END"
        if operator == "in":
            return f"{parts[0]} IN ({', '.join(parts[1:])})"
        text = f" {_INFIXES.get(operator, operator)} ".join(parts)
        return text if operator in ("=", "<>", "<", "<=", ">", ">=") else f"({text})"
