"""Numbers as people write them: 1,234.5 and 1 234,5, € 12,50, 12% and (3)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from frugalfit.studies.cells import distinct_texts, without
from frugalfit.studies.wording import named

# Among numbers these can only mean that there is none. Elsewhere they can be levels.
NO_NUMBER = ("-", "--", "–", "—", "none", "missing", "unknown", "not done", "nd", "n/d")
LARGEST = 1e100
UNIT = r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺₪%]|USD|EUR|GBP|CAD|AUD|CHF|JPY|DM|kr\.?|zł"
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
OTHER_MARK = {".": ",", ",": "."}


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
        codes, texts = distinct_texts(column)
        codes, texts = without(texts.str.lower().isin(NO_NUMBER).to_numpy(), codes, texts)
        try:
            values, remark = _plain(texts) or _written(texts, usual_mark)
        except NumberFault as fault:
            raise NumberFault(np.isin(codes, fault.rows), str(fault)) from None
        numbers = Numbers(np.append(values, np.nan)[codes], remark)
    if (huge := np.abs(numbers.values) > LARGEST).any():
        raise NumberFault(huge, "which is infinite or too large. Correct the cell, or empty it.")
    return numbers


def decimal_marks(texts: pd.Series) -> set[str]:
    """The decimal marks that some of these texts prove."""
    bare = _bare(texts)
    point, comma = _matches(bare, _pattern(".")), _matches(bare, _pattern(","))
    return {mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if only.any()}


def _plain(texts: pd.Series) -> Numbers | None:
    """The quick way, for columns that a program wrote."""
    head = texts.iloc[:500]
    try:
        _floats(head)
        dotted = head[head.str.contains(".", regex=False)]
        if _matches(dotted, AMBIGUOUS).all() and texts.str.contains(".", regex=False).any():
            return None
        return Numbers(_floats(texts))
    except pa.ArrowInvalid:
        return None


def _written(texts: pd.Series, usual_mark: Callable[[str], str]) -> Numbers:
    bare = _bare(texts)
    fits = {mark: _matches(bare, _pattern(mark)) for mark in ".,"}
    if (neither := ~(fits["."] | fits[","])).any():
        raise NumberFault(neither, "which is not a number. Correct the cell, or empty it.")
    mark, remark = _decimal_mark(bare, fits, usual_mark)
    by_comma = fits[","] if mark == "," else ~fits["."]
    plain = bare.str.replace(",", "").mask(
        by_comma, bare.str.replace(".", "").str.replace(",", ".")
    )
    return Numbers(_floats(plain) / _divisor(texts), remark)


def _decimal_mark(
    bare: pd.Series, fits: dict[str, np.ndarray], usual_mark: Callable[[str], str]
) -> tuple[str, str]:
    """What to make of cells such as 1,250, which either mark can read."""
    unclear = _matches(bare, AMBIGUOUS)
    if not unclear.any():
        return ".", ""
    seen = {mark for mark in ".," if bare[unclear].str.contains(mark, regex=False).any()}
    proven = {mark for mark in ".," if (fits[mark] & ~fits[OTHER_MARK[mark]]).any()}
    example = bare[unclear].iloc[0]
    if len(proven) == 1:
        (mark,) = proven
        grouped = bare.str.contains(OTHER_MARK[mark], regex=False).to_numpy()
        if seen == proven or (grouped & ~unclear).any():
            return mark, ""
        unclear = unclear & grouped
        example = bare[unclear].iloc[0]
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


def _divisor(texts: pd.Series) -> float:
    """100 for percentages, which spreadsheets hold as fractions; otherwise 1."""
    marked = texts.str.contains(UNIT).to_numpy()
    if not marked.any():
        return 1.0
    units = texts.str.replace(f"^.*?({UNIT}).*$", r"\1", regex=True).where(marked, "")
    found = units[marked].unique().tolist()
    if len(found) > 1 or (found == ["%"] and not marked.all()):
        commonest = units.mode().iloc[0]
        raise NumberFault(
            (units != commonest).to_numpy(),
            f"but other cells {f'are in {named([commonest])}' if commonest else 'have no unit'}. "
            "Use one unit throughout.",
        )
    return 100.0 if found == ["%"] else 1.0


def _bare(texts: pd.Series) -> pd.Series:
    """Without currency signs and spaces between thousands, and with any minus in front."""
    if not _matches(texts, r"-?[\d.,]+").all():
        # Not NFKC, which would also turn 10³ into 103.
        texts = texts.str.translate(_PLAIN) if not texts.str.isascii().all() else texts
        for pattern, replacement in _REWRITES:
            texts = texts.str.replace(pattern, replacement, regex=True)
    return texts


_PLAIN = str.maketrans("０１２３４５６７８９．，−–\xa0\u202f\u2009’", "0123456789.,--   '")  # noqa: RUF001
_REWRITES = [
    (r"^\((.+)\)$", r"-\1"),
    (rf"^([+-]?) ?(?:{UNIT}) ?", r"\1"),
    (rf" ?(?:{UNIT})$", ""),
    (r"[.,]-$", ""),
    (r"^(\d[\d.,]*)-$", r"-\1"),
    (r"^([+-]?[1-9]\d{0,2})[ '](\d{3})[ ']?(\d{3})?[ ']?(\d{3})?([.,]\d+)?$", r"\1\2\3\4\5"),
    (r"^\+", ""),
]


def _pattern(mark: str) -> str:
    # Groups of two are the Indian lakh and crore.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{OTHER_MARK[mark]}]\d{{2,3}})*[{OTHER_MARK[mark]}]\d{{3}})"
    return rf"-?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


def _matches(texts: pd.Series, pattern: str) -> np.ndarray:
    return texts.str.fullmatch(pattern).to_numpy(dtype=bool)


def _floats(texts: pd.Series) -> np.ndarray:
    return np.asarray(pa.array(texts).cast(pa.float64()))
