"""Numbers as people write them: 1,234.5 and 1 234,5, € 12,50, 12% and (3)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from frugalfit.tables.cells import contains, distinct_texts, mark_missing, matches, text_array
from frugalfit.wording import quoted

NO_NUMBER = ("-", "--", "–", "—", "missing", "unknown", "not done")
"""Among numbers these mean a missing value. Elsewhere they can be levels."""
NO_RESULT = (
    *("nd", "n.d.", "n/d", "nt", "not detected", "undetectable", "not tested", "untested"),
    *("not measured", "not recorded", "not available", "not performed", "no result", "pending"),
    *("qns", "tnp", "haemolysed", "hemolyzed"),
)
"""What laboratories write in place of a number. Among many numbers these mean a missing value."""
LIMIT = r"(?:[<>]=?|[≤≥])\pZ*"
"""The sign before a result that is beyond what a test can measure, as in <5."""
LARGEST = 1e100
CURRENCY = r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CAD|AUD|CHF|JPY|DM|kr\.?|zł"
UNIT = f"{CURRENCY}|%"
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
"""Numbers such as 1,250, whose mark could be a decimal point or a thousands separator."""
OTHER_MARK = {".": ",", ",": "."}
_NOTATION_ROWS = 20_000
_DIGITS = r"-?[\d.,]+"
# Full-width digits and typographic signs. NFKC would also turn 10³ into 103.
_ASCII = str.maketrans("−–’\xa0\u202f\u2009", "--'   ") | {
    code + 0xFEE0: code for code in b"0123456789.,-"
}
_REWRITES = [
    (f"^{LIMIT}", ""),
    (r"^\((.+)\)$", r"-\1"),
    (rf"^([+-]?) ?(?:{UNIT}) ?", r"\1"),
    (rf" ?(?:{UNIT})$", ""),
    (r"[.,]-$", ""),
    (r"^(\d[\d.,]*)-$", r"-\1"),
    (r"^([+-]?[1-9]\d{0,2})[ '](\d{3})[ ']?(\d{3})?[ ']?(\d{3})?([.,]\d+)?$", r"\1\2\3\4\5"),
    (r"^\+", ""),
]


class Numbers(NamedTuple):
    """Values with NaN for missing, and a remark on how they were read, if there was a choice."""

    values: np.ndarray
    remark: str = ""


class Notation(NamedTuple):
    """A column's currency or percent sign, and its decimal mark. Either is '' if it shows none."""

    unit: str = ""
    decimal_mark: str = ""


class NumberError(Exception):
    """Rows that cannot be read as numbers, and the rest of a sentence that says why."""

    def __init__(self, faulty: np.ndarray, reason: str) -> None:
        super().__init__(reason)
        self.rows = np.flatnonzero(faulty)


def read_numbers(column: pd.Series, usual_mark: Callable[[str], str]) -> Numbers:
    """Parse a column as numbers, or raise `NumberError`.

    Where the column cannot settle what its own mark, `seen`, means, `usual_mark(seen)` is asked
    for the table's decimal mark. It returns '' if that is unknown.
    """
    if column.dtype.kind in "biuf":
        numbers = Numbers(column.to_numpy(dtype=float, na_value=np.nan))
    elif isinstance(column.dtype, pd.StringDtype) and (plain := _plain(text_array(column))):
        numbers = plain
    else:
        codes, texts = mark_missing(NO_NUMBER + NO_RESULT, *distinct_texts(column))
        try:
            values, remark = _plain(texts) or _formatted(texts, usual_mark)
        except NumberError as fault:
            raise NumberError(np.isin(codes, fault.rows), str(fault)) from None
        numbers = Numbers(np.append(values, np.nan)[codes], remark)
    if (huge := np.abs(numbers.values) > LARGEST).any():
        raise NumberError(huge, "which is infinite or too large. Correct the cell, or empty it.")
    return numbers


def decimal_marks(texts: pa.Array) -> set[str]:
    """The marks that must be decimal marks for some of these texts to be numbers."""
    return _certain_marks(_valid_under(_strip_units(texts)))


def units_of(texts: pa.Array) -> np.ndarray:
    """Each text's currency or percent sign, or ''."""
    units = np.full(len(texts), "", "U4")
    if (rest := ~matches(texts, _DIGITS)).any():
        found = pc.extract_regex(texts.filter(rest), f"(?P<unit>{UNIT})")
        units[rest] = pc.struct_field(found, "unit").fill_null("").to_pylist()
    return units


def unclear_marks(texts: pa.Array) -> np.ndarray:
    """The mark in each text such as 1,250, which could be read in two ways, and otherwise ''."""
    bare = _strip_units(texts)
    return np.where(matches(bare, AMBIGUOUS), np.where(contains(bare, ","), ",", "."), "")


def notation(column: pd.Series, usual_mark: Callable[[str], str]) -> Notation:
    """How a column's numbers are written. `usual_mark` is as for `read_numbers`."""
    if column.dtype.kind in "biuf":
        return Notation()
    texts = distinct_texts(column.dropna().iloc[:_NOTATION_ROWS])[1]
    texts = texts.filter(matches(texts, r".*\pN.*"))
    units = set(units_of(texts).tolist()) - {""}
    marks = decimal_marks(texts) or set(map(usual_mark, set(unclear_marks(texts).tolist()) - {""}))
    return Notation(*(found.pop() if len(found) == 1 else "" for found in (units, marks)))


def _plain(texts: pa.Array) -> Numbers | None:
    """The fast path, for numbers that a program wrote. None if the texts need more care."""
    head = texts[:500].drop_null()
    try:
        _floats(head)
        is_unclear = matches(head.filter(contains(head, ".")), AMBIGUOUS).all()
        if is_unclear and contains(texts, ".").any():
            return None
        return Numbers(_floats(texts))
    except pa.ArrowInvalid:
        return None


def _formatted(texts: pa.Array, usual_mark: Callable[[str], str]) -> Numbers:
    """Parse numbers that have units, thousands separators or decimal commas."""
    bare = _strip_units(texts)
    fits = _valid_under(bare)
    if (neither := ~(fits["."] | fits[","])).any():
        raise NumberError(neither, "which is not a number. Correct the cell, or empty it.")
    mark, remark = _decimal_mark(bare, _certain_marks(fits), usual_mark)
    plain = pc.if_else(
        fits[","] if mark == "," else ~fits["."],
        pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", "."),
        pc.replace_substring(bare, ",", ""),
    )
    _check_one_unit(texts)
    return Numbers(_floats(plain), remark)


def _decimal_mark(
    bare: pa.Array, proven: set[str], usual_mark: Callable[[str], str]
) -> tuple[str, str]:
    """Choose the decimal mark for cells such as 1,250, and return it with any remark."""
    unclear = matches(bare, AMBIGUOUS)
    if not unclear.any():
        return ".", ""
    holds = {mark: contains(bare, mark) for mark in ".,"}
    seen = {mark for mark in ".," if (holds[mark] & unclear).any()}
    if len(proven) == 1:
        (mark,) = proven
        grouped = holds[OTHER_MARK[mark]]
        if seen == proven or (grouped & ~unclear).any():
            return mark, ""
        unclear = unclear & grouped
    example = bare[int(unclear.argmax())].as_py()
    whole = example.replace(",", "").replace(".", "")
    fraction = f"{float(example.replace(',', '.')):g}"
    if not proven and len(seen) == 1 and (mark := usual_mark(*seen)):
        reading = fraction if mark in seen else whole
        return mark, "" if seen == {"."} == {mark} else f"{example} was read as {reading}."
    raise NumberError(
        unclear,
        f"which could mean {whole} or {fraction}. Write the column with one decimal mark and no "
        "thousands separator.",
    )


def _check_one_unit(texts: pa.Array) -> None:
    units = pd.Series(units_of(texts))
    kinds = set(units.unique())
    if len(kinds - {""}) > 1 or kinds == {"%", ""}:
        commonest = units.mode().iloc[0]
        others = f"are in {quoted(commonest)}" if commonest else "have no unit"
        raise NumberError(
            (units != commonest).to_numpy(), f"but other cells {others}. Use one unit throughout."
        )


def _strip_units(texts: pa.Array) -> pa.Array:
    """Remove units and the spaces between thousands, and move any minus to the front."""
    if not (dressed := ~matches(texts, _DIGITS)).any():
        return texts
    bare = texts.filter(dressed)
    if not np.asarray(pc.string_is_ascii(bare)).all():
        bare = pa.array([text.translate(_ASCII) for text in bare.to_pylist()], bare.type)
    for pattern, replacement in _REWRITES:
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    return pc.replace_with_mask(texts, pa.array(dressed), bare)


def _valid_under(bare: pa.Array) -> dict[str, np.ndarray]:
    """Which texts are numbers, under each decimal mark."""
    fits = {}
    for mark, other in OTHER_MARK.items():
        # Groups of two are the Indian lakh and crore.
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}})"
        fits[mark] = matches(bare, rf"-?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")
    return fits


def _certain_marks(fits: dict[str, np.ndarray]) -> set[str]:
    return {mark for mark, other in OTHER_MARK.items() if (fits[mark] & ~fits[other]).any()}


def _floats(texts: pa.Array) -> np.ndarray:
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
