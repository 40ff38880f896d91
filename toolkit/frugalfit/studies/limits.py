"""The sizes past which input is refused before it can exhaust memory."""

from collections.abc import Mapping

from frugalfit.errors import InputError
from frugalfit.studies.wording import quoted

MAX_CELLS = 200_000_000
MAX_MODEL_COLUMNS = 2_000
MAX_UPLOAD_BYTES = 200_000_000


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
    check_cells(rows, columns, "The encoded table")


def check_cells(rows: int, columns: int, what: str) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{what} has {rows:,} rows of {columns:,} columns, and the limit is {MAX_CELLS:,} "
            "cells. Use a sample of the rows, or fewer columns."
        )
