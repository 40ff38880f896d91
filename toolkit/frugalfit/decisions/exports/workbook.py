"""A policy as a workbook, whose formulas decide the cases that are typed or pasted into it."""

import io
import re
from collections.abc import Sequence
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from frugalfit.decisions.exports.expressions import (
    Call,
    Computed,
    Expression,
    Input,
    Lookup,
    stages,
)
from frugalfit.decisions.exports.translation import Translation, translate
from frugalfit.decisions.forest import ForestPredictor
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.errors import InputError
from frugalfit.studies.codings import MISSING_LEVEL
from frugalfit.wording import whole_number

# Excel's limits.
_FORMULA_LENGTH = 8192
_HINT_LENGTH = 255
_COLUMNS = 16_384

_MOST_FORMULAS = 5_000_000
_PLAIN_TEXT = re.compile(r"[ a-zA-Z0-9,;'.%-]{0,200}")
"""What may stand in a formula. Any other text gets a cell, where it needs no escaping."""
_ROW = "\0"
"""Stands for the row's number, until a formula is written."""
_TEMPLATES = {
    "not": "NOT({0})",
    "exp": "EXP({0})",
    "clip": "MIN(MAX({0},{1}),{2})",
    "from": "MID({0},{1},32767)",
    "lower": "LOWER({0})",
    "text": 'IF(ISERROR({0}),"",TRIM({0}&""))',
    "is number": "ISNUMBER({0})",
    "number": "{0}",
}
_WIDTHS = {"risk": 9, "step": 7, "decision": 16, "measure": 26, "filled": 20, "reason": 60}


def workbook_bytes(policy: Policy, rows: int = 1000, finished: bool = False) -> bytes:
    """The content of the file that `Policy.to_workbook` writes."""
    if any(isinstance(rule.predictor, ForestPredictor) for rule in policy.rules):
        raise InputError(
            "Boosted trees are too large for a workbook's formulas. Use the rule's SQL or its "
            'card, or search with learner="points".'
        )
    translation = translate(policy, finished)
    working = [column for stage in stages(translation.results.values()) for column in stage]
    rows = whole_number(rows, "rows", 1, min(_MOST_FORMULAS // (len(working) + 6), 1_000_000))
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        cases, about, lists = map(book.add_worksheet, ("Cases", "About", "Lists"))
        printer = _FormulaPrinter(translation, working, lists, rows)
        _write_inputs(book, cases, translation.inputs, printer, rows)
        _write_formulas(book, cases, translation, working, printer, rows)
        _write_about(book, about, policy, translation.inputs, rows, finished)
        lists.protect()
    return content.getvalue()


class _FormulaPrinter:
    """Prints expressions as formulas, and writes the lists that they refer to.

    The sheet has a column for a case's name, then the inputs, the results and the working.
    """

    def __init__(
        self, translation: Translation, working: list[Computed], lists: Any, rows: int
    ) -> None:
        first_result = len(translation.inputs) + 1
        self.first_working = first_result + len(translation.results)
        self._places: dict[Input | Computed, int] = {}
        self._places |= {x: k for k, x in enumerate(translation.inputs, 1)}
        self._places |= {x: k for k, x in enumerate(working, self.first_working)}
        self._lists = lists
        self._ranges: dict[tuple[Any, ...], str] = {}
        self._rows = rows

    def listed(self, values: Sequence[Any]) -> str:
        """A range that holds these values. There, text has no wildcards and no limit."""
        if (key := tuple(values)) not in self._ranges:
            place = len(self._ranges)
            for row, value in enumerate(values):
                write = self._lists.write_string if isinstance(value, str) else self._lists.write
                write(row, place, value)
            letter = xl_col_to_name(place)
            self._ranges[key] = f"Lists!${letter}$1:${letter}${len(values)}"
        return self._ranges[key]

    def __call__(self, expression: Expression) -> str:
        match expression:
            case Input() | Computed():
                return f"{xl_col_to_name(self._places[expression])}{_ROW}"
            case Lookup(text, numbers) if numbers:
                keys, values = self.listed([*numbers]), self.listed([*map(int, numbers.values())])
                return f"SUMPRODUCT(EXACT({self(text)},{keys})*{values})"
            case Lookup():
                return "0"
            case Call():
                return self._call(expression)
            case str() if not _PLAIN_TEXT.fullmatch(expression):
                return self.listed([expression]).partition(":")[0]
            case str() | None:
                return f'"{expression or ""}"'
        return (
            str(int(expression)) if isinstance(expression, int) else repr(float(expression)).upper()
        )

    def _call(self, expression: Call) -> str:
        operator = expression.operator
        if operator == "pick":
            position, *values = expression.arguments
            return f"INDEX({self.listed(values)},{self(position)})"
        parts = [self(argument) for argument in expression.arguments]
        if operator in _TEMPLATES:
            return _TEMPLATES[operator].format(*parts)
        if operator == "case":
            pairs = [f"IF({a},{b}," for a, b in zip(parts[::2], parts[1::2], strict=False)]
            return "".join(pairs) + parts[-1] + ")" * len(pairs)
        if operator == "in":
            return f"OR({','.join(f'{parts[0]}={x}' for x in parts[1:])})"
        if operator == "largest":
            letter = parts[0].removesuffix(_ROW)
            column = f"{letter}$2:{letter}${self._rows + 1}"
            return f"MAX(MAX({column}),-MIN({column}))"
        if operator in ("and", "or"):
            return f"{operator.upper()}({','.join(parts)})"
        return f"({('&' if operator == 'join' else operator).join(parts)})"


def _write_inputs(
    book: Any, sheet: Any, inputs: Sequence[Input], printer: _FormulaPrinter, rows: int
) -> None:
    heading = book.add_format({"bold": True, "bottom": 1})
    # In a cell of text, a level such as 01 or 1-2 stays as it is typed.
    as_text = book.add_format({"num_format": "@"})
    sheet.freeze_panes(1, 1)
    sheet.write_string(0, 0, "case", heading)
    sheet.set_column(0, 0, 12, as_text)
    for place, cell in enumerate(inputs, 1):
        sheet.write_string(0, place, cell.name, heading)
        width = min(max(len(x) + 3 for x in (cell.name, *cell.levels, "1234567")), 32)
        sheet.set_column(place, place, width, as_text if cell.levels else None)
        help_: dict[str, Any] = {"validate": "any", "input_message": cell.hint[:_HINT_LENGTH]}
        if cell.levels:
            source = f"={printer.listed(cell.levels)}"
            help_ = {"validate": "list", "source": source, "show_error": False}
        sheet.data_validation(1, place, rows, place, help_)


def _write_formulas(
    book: Any,
    sheet: Any,
    translation: Translation,
    working: list[Computed],
    printer: _FormulaPrinter,
    rows: int,
) -> None:
    """Every formula is empty in an empty row, so the file is right before any recalculation."""
    inputs, results = translation
    in_use = printer.first_working + len(working)
    if in_use >= _COLUMNS:
        raise InputError("This rule has too many terms for a workbook. Use its SQL or its card.")
    columns = [*results.items(), *((x.label, x.expression) for x in working)]
    unused = f"${xl_col_to_name(in_use)}{_ROW}=0"
    formulas = [(label, f'=IF({unused},"",{printer(x)})') for label, x in columns]
    formulas.append(("cells in use", f"=COUNTA(A{_ROW}:{xl_col_to_name(len(inputs))}{_ROW})"))
    shaded = {"bg_color": "#EEF3F8"}
    heading = book.add_format(shaded | {"bold": True, "bottom": 1})
    plain = book.add_format(shaded)
    percent = book.add_format(shaded | {"num_format": "0.0%"})
    for place, (label, formula) in enumerate(formulas, len(inputs) + 1):
        if len(formula) + 6 * formula.count(_ROW) > _FORMULA_LENGTH:
            raise InputError("This rule's formulas are too long for a workbook. Use its SQL.")
        while label in (x.name for x in inputs):
            label = f"predicted_{label}"
        name = label.replace("predicted_", "") if place < printer.first_working else ""
        sheet.write_string(0, place, label, heading)
        sheet.set_column(place, place, _WIDTHS.get(name, 14), None, {"hidden": not name})
        style = percent if name == "risk" else plain
        value = 0 if place == in_use else ""
        if "EXACT(" in formula:  # not every program compares with a whole range unless told to
            formula = f"{{{formula}}}"
        for row in range(1, rows + 1):
            sheet.write_formula(row, place, formula.replace(_ROW, str(row + 1)), style, value)


def _write_about(
    book: Any, sheet: Any, policy: Policy, inputs: Sequence[Input], rows: int, finished: bool
) -> None:
    blank = (
        "A blank is a missing result. It is filled in as the study did, and named under 'filled'."
    )
    if isinstance(policy, Pathway) and not finished:
        blank = (
            "A blank has yet to be measured: 'measure' says which are due. Write "
            f"{MISSING_LEVEL} for a measurement that gave no result."
        )
    facts = [
        (policy.kind.capitalize(), policy.title),
        ("Predicts", f"{policy.outcome} is {policy.event}"),
        ("Decides", policy.protocol),
        (
            "Use",
            f"On the sheet Cases, type or paste a case in each of the first {rows:,} rows. The "
            "shaded columns give its risk and decision, or the reason why it gets none. The "
            "working is in hidden columns to their right.",
        ),
        ("Blanks", blank),
        ("Note", policy.note),
        ("About", policy.about),
        *((cell.name, cell.hint) for cell in inputs),
    ]
    sheet.set_column(0, 0, 24, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 100, book.add_format({"text_wrap": True, "valign": "top"}))
    for row, fact in enumerate(fact for fact in facts if fact[1]):
        for place, text in enumerate(fact):
            sheet.write_string(row, place, text)
