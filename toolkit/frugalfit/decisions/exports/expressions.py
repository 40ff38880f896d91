"""The small language that a policy is translated into. SQL and formulas are printed from it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

_Plain = Literal["+", "-", "*", "/", "=", "<>", "<", "<=", ">", ">=", "and", "or", "not", "exp"]
Operator = Literal[
    _Plain,
    "case",  # condition, value, condition, value, ..., and the value if none holds
    "clip",  # a value, and its lowest and highest
    "in",  # a number, and the constants that it may equal
    "pick",  # a position from 1, and the constants to choose from
    "join",  # texts
    "from",  # a text, and the position from 1 at which to start
    "lower",  # a text
    "text",  # of an input: trimmed, and empty for a blank
    "is number",  # an input, and its text in lower case
    "number",  # of an input that is one
    "largest",  # the greatest absolute value that a column has in any row
]
_TERMS_IN_A_COLUMN = 12
"""A spreadsheet limits the length of a formula, and a database the depth of an expression."""


@dataclass(frozen=True)
class Input:
    """A cell of the user's, which may hold anything."""

    name: str
    levels: tuple[str, ...] = ()
    """What a category may be. A number has none."""
    hint: str = ""


@dataclass(frozen=True, eq=False)
class Computed:
    """A named number or text that is worked out once for each case. It is never a condition."""

    label: str
    expression: "Expression"


@dataclass(frozen=True, eq=False)
class Call:
    """An operator and what it applies to."""

    operator: Operator
    arguments: tuple["Expression", ...]


@dataclass(frozen=True, eq=False)
class Lookup:
    """The number that goes with a text, matched exactly, or 0. No key is empty."""

    text: "Expression"
    numbers: Mapping[str, int]


Expression: TypeAlias = Input | Computed | Call | Lookup | bool | float | str | None
"""None is an empty result."""


def call(operator: Operator, *arguments: Expression) -> Call:
    return Call(operator, arguments)


def case(*branches: tuple[Expression, Expression], otherwise: Expression) -> Expression:
    """The value of the first branch whose condition holds."""
    arguments: list[Expression] = []
    for condition, value in branches:
        if condition is True:
            otherwise = value
            break
        if condition is not False:
            arguments += [condition, value]
    return call("case", *arguments, otherwise) if arguments else otherwise


def all_of(*conditions: Expression) -> Expression:
    return _combined("and", conditions, neutral=True)


def any_of(*conditions: Expression) -> Expression:
    return _combined("or", conditions, neutral=False)


def negated(condition: Expression) -> Expression:
    return not condition if isinstance(condition, bool) else call("not", condition)


def _combined(operator: Operator, conditions: Iterable[Expression], neutral: bool) -> Expression:
    """Constant conditions are settled here, since not every database has them."""
    kept = [x for x in conditions if x is not neutral]
    if any(isinstance(x, bool) for x in kept):
        return not neutral
    if not kept:
        return neutral
    return call(operator, *kept) if len(kept) > 1 else kept[0]


def total(label: str, terms: list[Expression], operator: Operator = "+") -> Computed:
    """A sum, or a joining of texts, with subtotals where it is long."""
    if len(terms) > _TERMS_IN_A_COLUMN:
        starts = range(0, len(terms), _TERMS_IN_A_COLUMN)
        parts = (terms[k : k + _TERMS_IN_A_COLUMN] for k in starts)
        return total(label, [total(f"part of {label}", x, operator) for x in parts], operator)
    return Computed(label, call(operator, *terms) if len(terms) > 1 else terms[0])


def stages(results: Iterable[Expression]) -> list[list[Computed]]:
    """The columns that the results need, grouped so that each group uses only earlier ones."""
    depths: dict[Computed, int] = {}

    def depth(column: Computed) -> int:
        if column not in depths:
            depths[column] = 1 + max(map(depth, _columns_in(column.expression)), default=0)
        return depths[column]

    deepest = max((depth(x) for result in results for x in _columns_in(result)), default=0)
    return [[x for x in depths if depths[x] == k + 1] for k in range(deepest)]


def _columns_in(expression: Expression) -> Iterator[Computed]:
    """The columns that an expression refers to directly."""
    match expression:
        case Computed():
            yield expression
        case Lookup():
            yield from _columns_in(expression.text)
        case Call():
            for argument in expression.arguments:
                yield from _columns_in(argument)
