"""The sizes past which input is refused before it can exhaust memory."""

from collections.abc import Mapping

from frugalfit.errors import InputError
from frugalfit.wording import quoted

MAX_CELLS = 200_000_000
MAX_MODEL_COLUMNS = 2_000
MAX_TABLE_COLUMNS = 20_000
MAX_SHEET_CELLS = 20_000_000
MAX_UPLOAD_BYTES = 200 * 2**20
MAX_FILE_BYTES = 2_000 * 2**20


def check_design(rows: int, widths: Mapping[str, int]) -> None:
    """Refuse a design that is too large, given each term's number of columns."""
    columns = sum(widths.values())
    if columns > MAX_MODEL_COLUMNS:
        widest = max(widths, key=widths.__getitem__)
        cause = f" {quoted(widest)} alone makes {widths[widest]:,}." if widths[widest] > 20 else ""
        raise InputError(
            f"The variables make {columns:,} model columns, and the limit is "
            f"{MAX_MODEL_COLUMNS:,}.{cause} Price fewer variables, or merge rare levels."
        )
    check_table(rows, columns, "The encoded table")


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} is {size / 2**20:,.1f} MB, and the limit is {limit / 2**20:,.0f} MB. Use a "
            "sample of the rows, or Parquet, which is more compact."
        )


def check_table(rows: int, columns: int, what: str) -> None:
    if columns > MAX_TABLE_COLUMNS:
        raise InputError(
            f"{what} has about {columns:,} columns, and the limit is {MAX_TABLE_COLUMNS:,}. Keep "
            "one row for each case, and only the columns that could matter."
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{what} has {rows:,} rows of {columns:,} columns, and the limit is {MAX_CELLS:,} "
            "cells. Use a sample of the rows, or fewer columns."
        )
