"""Cells that stand for something else: a column's codes for missing, and the accountant's dash."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.tables.cells import distinct_texts, label_of, matches, non_numerals
from frugalfit.tables.numerals import CURRENCY
from frugalfit.wording import spelling_key

_DASH = rf"(?:{CURRENCY})?\pZ*[-–—]\pZ*(?:{CURRENCY})?"
_CENTS = r"\D*[\d.,'\pZ]*[.,]\d\d\D*"
_HUNDREDS = r".*\d[.,'\pZ]?\d{3}[.,]\d\d\D*|.*\d{3}[.,]\d\d\D*"


class Codes(NamedTuple):
    """How to read one column: the cells that mean missing, and whether a lone dash means zero."""

    missing: tuple[str, ...] = ()
    dash_is_zero: bool = False

    @property
    def numbers(self) -> tuple[float, ...]:
        """The codes for missing that are numbers."""
        return tuple(key for key in map(_key, self.missing) if isinstance(key, float))

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON, with nothing for a column that has no codes."""
        entries = {"missing_codes": list(self.missing), "dash_is_zero": self.dash_is_zero}
        return {key: value for key, value in entries.items() if value}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Codes":
        """The reverse of `to_data`."""
        return cls(tuple(map(str, data.get("missing_codes", ()))), bool(data.get("dash_is_zero")))

    def decoded(self, column: pd.Series) -> pd.Series:
        """The column with its codes for missing emptied, and its dashes replaced."""
        if self.missing:
            if column.dtype.kind in "iu" and isinstance(column.dtype, np.dtype):
                column = column.convert_dtypes()  # as floats, long identifiers would lose digits
            column = column.mask(self.is_missing(column))
        if self.dash_is_zero and column.dtype.kind == "O" and (zero := dashes(column)).any():
            column = column.astype(object).mask(zero, "0")
        return column

    def is_missing(self, column: pd.Series) -> np.ndarray:
        """Which cells hold a code for missing. A number matches however it is spelt."""
        wanted = {_key(code) for code in self.missing}
        if column.dtype.kind in "iuf":
            values = column.to_numpy(dtype=float, na_value=np.nan)
            numbers = self.numbers
            # A float32 column holds 99.9 only to seven digits.
            slack = 1e-7 * (str(column.dtype).lower() == "float32")
            return np.asarray(np.isclose(values[:, None], numbers, rtol=slack, atol=0).any(axis=1))
        codes, texts = distinct_texts(column)
        return np.array([*(_key(text) in wanted for text in texts.to_pylist()), False])[codes]


NO_CODES = Codes()


def _key(text: str) -> float | str:
    key = spelling_key(text).replace("−", "-").removesuffix("%")
    whole, _, decimals = key.partition(",")
    with suppress(ValueError):
        # The comma of 9,999 separates thousands, and that of 99,9 is a decimal mark.
        return float(key.replace(",", "" if len(decimals) == 3 and whole != "0" else "."))
    return key


def dashes(column: pd.Series) -> np.ndarray:
    """Which cells hold only a dash, with or without a currency."""
    codes, texts = distinct_texts(column)
    return np.append(matches(texts, _DASH), False)[codes]


def has_accounting_zeros(column: pd.Series) -> bool:
    """Whether a column's dashes are zeros, as the accounting format of spreadsheets writes them.

    That format never writes a zero. It pads its dash, or names a currency, or gives cents.
    """
    if column.dtype.kind != "O" or column.dtype == "category":
        return False
    if not dashes(non_numerals(column)).any():
        return False
    codes, texts = distinct_texts(column)
    is_dash = matches(texts, _DASH)
    amounts = texts.filter(matches(texts, r".*\d.*"))
    if matches(amounts, r"[^1-9]*").any():
        return False
    first = label_of(column.iloc[int(np.argmax(codes == is_dash.argmax()))])
    has_cents = matches(amounts, _CENTS).all() and matches(amounts, _HUNDREDS).any()
    return bool(first.endswith("  ") or has_cents or matches(texts, f".*(?:{CURRENCY}).*").any())
