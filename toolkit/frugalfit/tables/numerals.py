"""Numbers as people write them: 1,234.5 and 1 234,5, € 12,50, 12% and (3)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from frugalfit.tables.cells import contain, distinct_texts, matches, without
from frugalfit.wording import quoted

# Among numbers these can only mean that there is none. Elsewhere they can be levels.
NO_NUMBER = ("-", "--", "–", "—", "missing", "unknown", "not done")
LARGEST = 1e100
UNIT = r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺₪%]|USD|EUR|GBP|CAD|AUD|CHF|JPY|DM|kr\.?|zł"
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
OTHER_MARK = {".": ",", ",": "."}
_DIGITS = r"-?[\d.,]+"
# Full-width digits and typographic signs. NFKC would also turn 10³ into 103.
_ASCII = str.maketrans("−–’\xa0\u202f\u2009", "--'   ") | {
    code + 0xFEE0: code for code in b"0123456789.,-"
}
_REWRITES = [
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


class NumberFault(Exception):
    """Rows that cannot be read as numbers, and the rest of a sentence that says why."""

    def __init__(self, faulty: np.ndarray, reason: str) -> None:
        super().__init__(reason)
        self.rows = np.flatnonzero(faulty)


def read_numbers(column: pd.Series, usual_mark: Callable[[str], str]) -> Numbers:
    """`usual_mark(seen)` gives the table's decimal mark, or '' if it is unknown. It is asked
    only where the column cannot settle what `seen`, its own mark, means."""
    if column.dtype.kind in "biuf":
        numbers = Numbers(column.to_numpy(dtype=float, na_value=np.nan))
    else:
        codes, texts = without(NO_NUMBER, *distinct_texts(column))
        try:
            values, remark = _plain(texts) or _written(texts, usual_mark)
        except NumberFault as fault:
            raise NumberFault(np.isin(codes, fault.rows), str(fault)) from None
        numbers = Numbers(np.append(values, np.nan)[codes], remark)
    if (huge := np.abs(numbers.values) > LARGEST).any():
        raise NumberFault(huge, "which is infinite or too large. Correct the cell, or empty it.")
    return numbers


def decimal_marks(texts: pa.Array) -> set[str]:
    """The decimal marks that some of these texts prove."""
    return _proven(_fits(_bare(texts)))


def _plain(texts: pa.Array) -> Numbers | None:
    """The quick way, for columns that a program wrote."""
    head = texts[:500]
    try:
        _floats(head)
        if matches(head.filter(contain(head, ".")), AMBIGUOUS).all() and contain(texts, ".").any():
            return None
        return Numbers(_floats(texts))
    except pa.ArrowInvalid:
        return None


def _written(texts: pa.Array, usual_mark: Callable[[str], str]) -> Numbers:
    bare = _bare(texts)
    fits = _fits(bare)
    if (neither := ~(fits["."] | fits[","])).any():
        raise NumberFault(neither, "which is not a number. Correct the cell, or empty it.")
    mark, remark = _decimal_mark(bare, _proven(fits), usual_mark)
    plain = pc.if_else(
        fits[","] if mark == "," else ~fits["."],
        pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", "."),
        pc.replace_substring(bare, ",", ""),
    )
    divisor = _divisor(texts)
    percent = "Percentages were read as fractions: 12% as 0.12." if divisor > 1 else ""
    return Numbers(_floats(plain) / divisor, f"{remark} {percent}".strip())


def _decimal_mark(
    bare: pa.Array, proven: set[str], usual_mark: Callable[[str], str]
) -> tuple[str, str]:
    """What to make of cells such as 1,250, which either mark can read; and a remark."""
    unclear = matches(bare, AMBIGUOUS)
    if not unclear.any():
        return ".", ""
    holds = {mark: contain(bare, mark) for mark in ".,"}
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
    raise NumberFault(
        unclear,
        f"which could mean {whole} or {fraction}. Write the column with one decimal mark and no "
        "thousands separator.",
    )


def _divisor(texts: pa.Array) -> float:
    """100 for percentages, which spreadsheets hold as fractions; otherwise 1."""
    if matches(texts, _DIGITS).all():
        return 1.0
    found = pc.struct_field(pc.extract_regex(texts, f"(?P<unit>{UNIT})"), "unit")
    units = found.to_pandas().fillna("")
    kinds = set(units.unique())
    if len(kinds - {""}) > 1 or kinds == {"%", ""}:
        commonest = units.mode().iloc[0]
        others = f"are in {quoted(commonest)}" if commonest else "have no unit"
        raise NumberFault(
            (units != commonest).to_numpy(), f"but other cells {others}. Use one unit throughout."
        )
    return 100.0 if "%" in kinds else 1.0


def _bare(texts: pa.Array) -> pa.Array:
    """Without units and spaces between thousands, and with any minus in front."""
    if matches(texts, _DIGITS).all():
        return texts
    if not np.asarray(pc.string_is_ascii(texts)).all():
        texts = pa.array([text.translate(_ASCII) for text in texts.to_pylist()], texts.type)
    for pattern, replacement in _REWRITES:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _fits(bare: pa.Array) -> dict[str, np.ndarray]:
    """Which texts are numbers, under each decimal mark."""
    fits = {}
    for mark, other in OTHER_MARK.items():
        # Groups of two are the Indian lakh and crore.
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}})"
        fits[mark] = matches(bare, rf"-?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")
    return fits


def _proven(fits: dict[str, np.ndarray]) -> set[str]:
    return {mark for mark, other in OTHER_MARK.items() if (fits[mark] & ~fits[other]).any()}


def _floats(texts: pa.Array) -> np.ndarray:
    return np.asarray(texts.cast(pa.float64()))
